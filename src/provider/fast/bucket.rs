//! `AWS::S3::Bucket`

use async_trait::async_trait;
use aws_sdk_s3::error::BuildError;
use aws_sdk_s3::types as s3;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, Called, unless_missing};
use super::resource::{Evidence, Kind, Resource, Tag, TagMap, Tags, TakenName, parse, tag_map};
use crate::aws::{self, CallError, Fault};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::S3::Bucket",
    parse: parse::<Bucket>,
    on_taken_name: TakenName::Accepted,
    set_later: &["BucketEncryption", "PublicAccessBlockConfiguration", "VersioningConfiguration"],
    permissions: &[
        "s3:CreateBucket",
        "s3:DeleteBucket",
        "s3:GetBucketTagging",
        "s3:PutBucketPublicAccessBlock",
        "s3:PutBucketTagging",
        "s3:PutBucketVersioning",
        "s3:PutEncryptionConfiguration",
        "s3:TagResource",
    ],
};

/// The one region that must not be named as a location.
const FIRST_REGION: &str = "us-east-1";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Bucket {
    #[serde(rename = "BucketName")]
    name: String,
    #[serde(rename = "BucketEncryption")]
    encryption: Option<Encryption>,
    public_access_block_configuration: Option<PublicAccessBlock>,
    versioning_configuration: Option<Versioning>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Encryption {
    server_side_encryption_configuration: [EncryptionRule; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct EncryptionRule {
    bucket_key_enabled: Option<bool>,
    server_side_encryption_by_default: DefaultEncryption,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DefaultEncryption {
    #[serde(rename = "SSEAlgorithm")]
    algorithm: String,
    #[serde(rename = "KMSMasterKeyID")]
    key: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct PublicAccessBlock {
    block_public_acls: Option<bool>,
    block_public_policy: Option<bool>,
    ignore_public_acls: Option<bool>,
    restrict_public_buckets: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Versioning {
    status: String,
}

fn built<T>(built: Result<T, BuildError>) -> Called<T> {
    built.map_err(|error| CallError::new(Fault::Refused, format!("the call could not be made: {error}")))
}

fn tag_set(tags: TagMap) -> Called<Vec<s3::Tag>> {
    built(tags.into_iter().map(|(key, value)| s3::Tag::builder().key(key).value(value).build()).collect())
}

impl Encryption {
    fn configuration(&self) -> Called<s3::ServerSideEncryptionConfiguration> {
        let [EncryptionRule { bucket_key_enabled, server_side_encryption_by_default: default }] =
            &self.server_side_encryption_configuration;
        let default = s3::ServerSideEncryptionByDefault::builder()
            .sse_algorithm(default.algorithm.as_str().into())
            .set_kms_master_key_id(default.key.clone());
        let rule = s3::ServerSideEncryptionRule::builder()
            .apply_server_side_encryption_by_default(built(default.build())?)
            .set_bucket_key_enabled(*bucket_key_enabled);
        built(s3::ServerSideEncryptionConfiguration::builder().rules(rule.build()).build())
    }
}

impl PublicAccessBlock {
    /// What is left out is off.
    fn configuration(&self) -> s3::PublicAccessBlockConfiguration {
        s3::PublicAccessBlockConfiguration::builder()
            .block_public_acls(self.block_public_acls.unwrap_or_default())
            .block_public_policy(self.block_public_policy.unwrap_or_default())
            .ignore_public_acls(self.ignore_public_acls.unwrap_or_default())
            .restrict_public_buckets(self.restrict_public_buckets.unwrap_or_default())
            .build()
    }
}

/// Names are shared by all accounts, so every call on an existing bucket says whose it must be.
impl Bucket {
    fn calls(&self, api: &Api) -> aws::Bucket {
        aws::Bucket::new(&api.session, &self.name)
    }

    async fn live_tags(&self, api: &Api) -> Called<TagMap> {
        let (name, owner) = (&self.name, api.account.as_str());
        match self.calls(api).call(|s3| s3.get_bucket_tagging().bucket(name).expected_bucket_owner(owner).send()).await
        {
            Err(error) if error.is("NoSuchTagSet") => Ok(TagMap::new()),
            reply => Ok(reply?.tag_set.into_iter().map(|tag| (tag.key, tag.value)).collect()),
        }
    }
}

#[async_trait]
impl Resource for Bucket {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(self.name.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        Ok(unless_missing(self.live_tags(api).await)?.map(Evidence::Tags))
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let (name, region) = (&self.name, api.session.region());
        let configuration = s3::CreateBucketConfiguration::builder()
            .set_location_constraint((region.as_str() != FIRST_REGION).then(|| region.as_str().into()))
            .set_tags(Some(tag_set(tag_map(&self.tags.with(mark)))?))
            .build();
        let bucket = self.calls(api);
        bucket
            .call(|s3| s3.create_bucket().bucket(name).create_bucket_configuration(configuration.clone()).send())
            .await?;
        let partition = region.partition();
        Ok(json!({
            "Arn": format!("arn:{}:s3:::{name}", partition.name),
            "RegionalDomainName": format!("{name}.s3.{region}.{}", partition.url_suffix),
        }))
    }

    /// One at a time, since S3 refuses changes to a bucket that overlap.
    async fn complete(&self, api: &Api) -> Called<()> {
        let (bucket, name, owner) = (self.calls(api), &self.name, api.account.as_str());
        if let Some(block) = &self.public_access_block_configuration {
            let put = |s3: &aws_sdk_s3::Client| {
                let put = s3.put_public_access_block().bucket(name).expected_bucket_owner(owner);
                put.public_access_block_configuration(block.configuration()).send()
            };
            bucket.call(put).await?;
        }
        if let Some(encryption) = self.encryption.as_ref().map(Encryption::configuration).transpose()? {
            let put = |s3: &aws_sdk_s3::Client| {
                let put = s3.put_bucket_encryption().bucket(name).expected_bucket_owner(owner);
                put.server_side_encryption_configuration(encryption.clone()).send()
            };
            bucket.call(put).await?;
        }
        if let Some(Versioning { status }) = &self.versioning_configuration {
            let put = |s3: &aws_sdk_s3::Client| {
                let versioning = s3::VersioningConfiguration::builder().status(status.as_str().into()).build();
                s3.put_bucket_versioning()
                    .bucket(name)
                    .expected_bucket_owner(owner)
                    .versioning_configuration(versioning)
                    .send()
            };
            bucket.call(put).await?;
        }
        Ok(())
    }

    /// The call replaces all the tags, so those that are there go with it.
    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let (name, owner) = (&self.name, api.account.as_str());
        let mut tags = self.live_tags(api).await?;
        tags.insert(mark.key.clone(), mark.value.clone());
        let tagging = built(s3::Tagging::builder().set_tag_set(Some(tag_set(tags)?)).build())?;
        let put = |s3: &aws_sdk_s3::Client| {
            s3.put_bucket_tagging().bucket(name).expected_bucket_owner(owner).tagging(tagging.clone()).send()
        };
        self.calls(api).call(put).await.map(|_| true)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        let (name, owner) = (&self.name, api.account.as_str());
        self.calls(api).call(|s3| s3.delete_bucket().bucket(name).expected_bucket_owner(owner).send()).await.map(drop)
    }
}
