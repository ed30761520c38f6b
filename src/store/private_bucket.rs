//! Making a bucket that is private, encrypted and versioned.

use aws_sdk_s3::error::BuildError;
use aws_sdk_s3::types::{
    AbortIncompleteMultipartUpload, BucketLifecycleConfiguration, BucketVersioningStatus, CreateBucketConfiguration,
    ExpirationStatus, LifecycleRule, LifecycleRuleFilter, NoncurrentVersionExpiration, PublicAccessBlockConfiguration,
    ServerSideEncryption, ServerSideEncryptionByDefault, ServerSideEncryptionConfiguration, ServerSideEncryptionRule,
    VersioningConfiguration,
};
use serde_json::json;

use super::settling::{Missing, until_settled};
use crate::aws::{Bucket, CallError, Fault, Session};
use crate::error::Result;
use crate::names::Environment;

pub(super) struct PrivateBucket<'a> {
    pub bucket: &'a Bucket,
    pub environment: &'a Environment,
    pub lifecycle: fn() -> Result<BucketLifecycleConfiguration, BuildError>,
}

/// For a CDK app's files. One that the account has already keeps its settings.
pub async fn make_asset_bucket(session: &Session, name: &str, environment: &Environment) -> Result<()> {
    let bucket = PrivateBucket { bucket: &Bucket::new(session, name), environment, lifecycle: asset_lifecycle };
    let make = async {
        bucket.create().await?;
        until_settled(|| bucket.configure_unless_done(), |missing| async move { missing == Missing::Bucket }).await
    };
    make.await.map_err(|error| error.during(format!("cannot make the bucket s3://{name}")))
}

fn asset_lifecycle() -> Result<BucketLifecycleConfiguration, BuildError> {
    let rule = LifecycleRule::builder()
        .id("expire-leftovers")
        .status(ExpirationStatus::Enabled)
        .filter(LifecycleRuleFilter::builder().prefix("").build())
        .noncurrent_version_expiration(NoncurrentVersionExpiration::builder().noncurrent_days(30).build())
        .abort_incomplete_multipart_upload(AbortIncompleteMultipartUpload::builder().days_after_initiation(1).build());
    BucketLifecycleConfiguration::builder().rules(rule.build()?).build()
}

impl PrivateBucket<'_> {
    /// It is no error if the account has the bucket.
    pub async fn create(&self) -> Result<(), CallError> {
        // S3 refuses us-east-1 as a constraint.
        let region = Some(self.environment.region.as_str()).filter(|region| *region != "us-east-1");
        let place =
            region.map(|region| CreateBucketConfiguration::builder().location_constraint(region.into()).build());
        let created = self.bucket.call(|s3| {
            s3.create_bucket().bucket(self.bucket.name()).set_create_bucket_configuration(place.clone()).send()
        });
        match created.await {
            Err(error) if !error.is("BucketAlreadyOwnedByYou") => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn configure_unless_done(&self) -> Result<(), CallError> {
        let (name, owner) = (self.bucket.name(), self.environment.account.as_str());
        let versioning =
            self.bucket.call(|s3| s3.get_bucket_versioning().bucket(name).expected_bucket_owner(owner).send());
        if versioning.await?.status.is_none() { self.configure().await } else { Ok(()) }
    }

    /// One call at a time, as S3 requires. Versioning comes last, so it marks the work as done.
    pub async fn configure(&self) -> Result<(), CallError> {
        let (bucket, name, owner) = (self.bucket, self.bucket.name(), self.environment.account.as_str());
        let invalid = |error: BuildError| CallError::new(Fault::Refused, error.to_string());
        let (encryption, lifecycle) = (encryption().map_err(invalid)?, (self.lifecycle)().map_err(invalid)?);
        let versioning = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
        let made_private = bucket.call(|s3| {
            let put = s3.put_public_access_block().bucket(name).expected_bucket_owner(owner);
            put.public_access_block_configuration(no_public_access()).send()
        });
        made_private.await?;
        let encrypted = bucket.call(|s3| {
            let put = s3.put_bucket_encryption().bucket(name).expected_bucket_owner(owner);
            put.server_side_encryption_configuration(encryption.clone()).send()
        });
        encrypted.await?;
        let policy = self.tls_only_policy();
        bucket
            .call(|s3| s3.put_bucket_policy().bucket(name).expected_bucket_owner(owner).policy(&policy).send())
            .await?;
        let expiring = bucket.call(|s3| {
            let put = s3.put_bucket_lifecycle_configuration().bucket(name).expected_bucket_owner(owner);
            put.lifecycle_configuration(lifecycle.clone()).send()
        });
        expiring.await?;
        let versioned = bucket.call(|s3| {
            let put = s3.put_bucket_versioning().bucket(name).expected_bucket_owner(owner);
            put.versioning_configuration(versioning.clone()).send()
        });
        versioned.await.map(drop)
    }

    fn tls_only_policy(&self) -> String {
        let arn = format!("arn:{}:s3:::{}", self.environment.region.partition().name, self.bucket.name());
        let statement = json!({
            "Sid": "TlsOnly",
            "Effect": "Deny",
            "Principal": "*",
            "Action": "s3:*",
            "Resource": [arn, format!("{arn}/*")],
            "Condition": {"Bool": {"aws:SecureTransport": "false"}},
        });
        json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
    }
}

fn no_public_access() -> PublicAccessBlockConfiguration {
    let acls = PublicAccessBlockConfiguration::builder().block_public_acls(true).ignore_public_acls(true);
    acls.block_public_policy(true).restrict_public_buckets(true).build()
}

fn encryption() -> Result<ServerSideEncryptionConfiguration, BuildError> {
    let default = ServerSideEncryptionByDefault::builder().sse_algorithm(ServerSideEncryption::Aes256).build()?;
    let rule = ServerSideEncryptionRule::builder().apply_server_side_encryption_by_default(default).build();
    ServerSideEncryptionConfiguration::builder().rules(rule).build()
}
