//! The bucket that holds state unless the user names one.

use std::sync::atomic::{AtomicBool, Ordering};

use aws_sdk_s3::error::BuildError;
use aws_sdk_s3::types::{
    BucketLifecycleConfiguration, ExpirationStatus, LifecycleExpiration, LifecycleRule, LifecycleRuleFilter,
    NoncurrentVersionExpiration,
};
use tokio::sync::OnceCell;

use super::S3Place;
use super::private_bucket::PrivateBucket;
use super::settling::{Missing, until_settled};
use crate::aws::Bucket;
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
        let create = || async {
            let bucket = self.private(bucket);
            bucket.create().await?;
            self.is_new.store(true, Ordering::Relaxed);
            until_settled(|| bucket.configure(), |missing| async move { missing == Missing::Bucket }).await
        };
        self.set_up.get_or_try_init(create).await.copied().map_err(|error| {
            let help = "allow the caller to create and configure it, or name a bucket of your own with --state";
            error.during(format!("cannot make the state bucket s3://{}", bucket.name())).help(help)
        })
    }

    /// For a bucket whose maker was stopped halfway. One whose owner has suspended versioning is
    /// left alone. The write that showed the need has landed, so a failure here is only a warning.
    pub async fn finish_setting_up(&self, bucket: &Bucket) {
        let finish_or_warn = || async {
            if let Err(error) = self.private(bucket).configure_unless_done().await {
                tracing::warn!("the state bucket s3://{} keeps no old versions: {error}", bucket.name());
            }
        };
        self.set_up.get_or_init(finish_or_warn).await;
    }

    fn private<'a>(&'a self, bucket: &'a Bucket) -> PrivateBucket<'a> {
        PrivateBucket { bucket, environment: &self.environment, lifecycle }
    }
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
