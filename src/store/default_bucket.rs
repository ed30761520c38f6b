//! The bucket that holds state unless the user names one.

use std::sync::atomic::{AtomicBool, Ordering};

use aws_sdk_s3::error::BuildError;
use aws_sdk_s3::types::{
    BucketLifecycleConfiguration, BucketVersioningStatus, CreateBucketConfiguration, ExpirationStatus,
    LifecycleExpiration, LifecycleRule, LifecycleRuleFilter, NoncurrentVersionExpiration,
    PublicAccessBlockConfiguration, ServerSideEncryption, ServerSideEncryptionByDefault,
    ServerSideEncryptionConfiguration, ServerSideEncryptionRule, VersioningConfiguration,
};
use serde_json::json;
use tokio::sync::OnceCell;

use super::S3Place;
use super::settling::{Missing, until_settled};
use crate::aws::{Bucket, CallError, Fault};
use crate::error::Result;
use crate::names::Environment;

/// Locks, journals and custom resources' responses, whose old versions are of no use.
const SHORT_LIVED_FOLDERS: [&str; 2] = ["runs/", "responses/"];

pub struct DefaultBucket {
    environment: Environment,
    set_up: OnceCell<()>,
    is_new: AtomicBool,
}

impl DefaultBucket {
    pub fn new(environment: Environment) -> Self {
        Self { environment, set_up: OnceCell::new(), is_new: AtomicBool::new(false) }
    }

    /// Whether this process has made the bucket.
    pub fn is_new(&self) -> bool {
        self.is_new.load(Ordering::Relaxed)
    }

    pub fn name(&self) -> String {
        S3Place::default_for(&self.environment).bucket
    }

    /// Anyone can guess the name and take it first, so every call names the owner that it expects.
    pub fn owner(&self) -> String {
        self.environment.account.to_string()
    }

    pub async fn create(&self, bucket: &Bucket) -> Result<()> {
        // S3 refuses us-east-1 as a constraint.
        let region = Some(self.environment.region.as_str()).filter(|region| *region != "us-east-1");
        let place =
            region.map(|region| CreateBucketConfiguration::builder().location_constraint(region.into()).build());
        let create = || async {
            let created = bucket.call(|s3| {
                s3.create_bucket().bucket(bucket.name()).set_create_bucket_configuration(place.clone()).send()
            });
            match created.await {
                Err(error) if !error.is("BucketAlreadyOwnedByYou") => Err(error),
                _ => {
                    self.is_new.store(true, Ordering::Relaxed);
                    until_settled(|| self.configure(bucket), |missing| async move { missing == Missing::Bucket }).await
                }
            }
        };
        self.set_up.get_or_try_init(create).await.copied().map_err(|error| {
            let help = "allow the caller to create and configure it, or name a bucket of your own with --state";
            error.during(format!("cannot make the state bucket s3://{}", bucket.name())).help(help)
        })
    }

    /// For a bucket whose maker was stopped halfway. One whose owner has suspended versioning is
    /// left alone. The write that showed the need has landed, so a failure here is only a warning.
    pub async fn finish_setting_up(&self, bucket: &Bucket) {
        let finish = async {
            let versioning = bucket
                .call(|s3| s3.get_bucket_versioning().bucket(bucket.name()).expected_bucket_owner(self.owner()).send());
            if versioning.await?.status.is_none() { self.configure(bucket).await } else { Ok(()) }
        };
        let finish_or_warn = || async {
            if let Err(error) = finish.await {
                tracing::warn!("the state bucket s3://{} keeps no old versions: {error}", bucket.name());
            }
        };
        self.set_up.get_or_init(finish_or_warn).await;
    }

    /// One call at a time, as S3 requires. Versioning comes last, so it marks the work as done.
    async fn configure(&self, bucket: &Bucket) -> Result<(), CallError> {
        let (name, owner) = (bucket.name(), &self.owner());
        let invalid = |error: BuildError| CallError::new(Fault::Refused, error.to_string());
        let (encryption, lifecycle) = (encryption().map_err(invalid)?, lifecycle().map_err(invalid)?);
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
        let arn = format!("arn:{}:s3:::{}", self.environment.region.partition().name, self.name());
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

fn lifecycle() -> Result<BucketLifecycleConfiguration, BuildError> {
    let rules = SHORT_LIVED_FOLDERS.into_iter().map(|folder| {
        LifecycleRule::builder()
            .id(format!("expire-old-{}", folder.trim_end_matches('/')))
            .status(ExpirationStatus::Enabled)
            .filter(LifecycleRuleFilter::builder().prefix(folder).build())
            .noncurrent_version_expiration(NoncurrentVersionExpiration::builder().noncurrent_days(1).build())
            .expiration(LifecycleExpiration::builder().expired_object_delete_marker(true).build())
            .build()
    });
    BucketLifecycleConfiguration::builder().set_rules(Some(rules.collect::<Result<_, _>>()?)).build()
}
