//! `AWS::CloudFormation::WaitConditionHandle`: a presigned URL in the state bucket, for signals.

use std::time::Duration;

use async_trait::async_trait;

use super::{Created, DirectProvider, Job};
use crate::names::Identifier;
use crate::provider::{Failure, Responses};
use crate::value::Json;

const KEY_PREFIX: &str = "responses/signal-";
/// Twice the longest `Timeout` of a wait condition.
const URL_LIFETIME: Duration = Duration::from_hours(24);

pub struct WaitHandle;

/// The key in the state store of the object that a handle's URL writes.
pub fn key_of(url: &str) -> Option<String> {
    let (_, token) = url.split('?').next()?.rsplit_once(KEY_PREFIX)?;
    Some(format!("{KEY_PREFIX}{token}"))
}

#[async_trait]
impl DirectProvider for WaitHandle {
    fn create_only(&self) -> &[&'static str] {
        &[]
    }

    /// The state bucket's own permissions cover it.
    fn permissions(&self) -> &[&'static str] {
        &[]
    }

    /// As in CloudFormation, the URL is the handle's id.
    async fn create(&self, job: &Job<'_>, _: &Json) -> Result<Created, Failure> {
        let key = format!("{KEY_PREFIX}{}", job.request.token);
        let url = match job.responses {
            Responses::Bucket(store) => {
                // No signal can come to a handle whose URL nothing reads.
                if !job.request.wanted.is_empty() {
                    store.make_keys_last(URL_LIFETIME).await;
                }
                store.presign_put(&key, URL_LIFETIME).await.map_err(|error| Failure::rejected(error.to_string()))?
            }
            Responses::Simulated => format!("https://cloud.invalid/{key}"),
        };
        Ok(Identifier::new(url).into())
    }

    async fn update(&self, _: &Job<'_>, _: &Json, _: &Json) -> Result<(), Failure> {
        Ok(())
    }

    async fn delete(&self, job: &Job<'_>, _: &Json) -> Result<(), Failure> {
        if let Responses::Bucket(store) = job.responses
            && let Some(key) = key_of(job.identifier()?)
            && let Err(error) = store.purge(&key).await
        {
            tracing::warn!("a wait handle's signals may remain in the state bucket: {error}");
        }
        Ok(())
    }
}
