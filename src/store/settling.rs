//! Riding out the first minutes of a bucket, in which S3 may deny that it or an object exists.

use std::time::Duration;

use tokio::time::Instant;

use crate::aws::{CallError, wait_for};

const PATIENCE: Duration = Duration::from_secs(30);

/// Makes the call again while its error is in doubt, which only a "not found" can be.
pub(super) async fn until_settled<T, F, D>(
    call: impl Fn() -> F,
    is_doubtful: impl Fn(Missing) -> D,
) -> Result<T, CallError>
where
    F: Future<Output = Result<T, CallError>>,
    D: Future<Output = bool>,
{
    let (started, call, is_doubtful) = (Instant::now(), &call, &is_doubtful);
    wait_for(move || async move {
        let error = match call().await {
            Ok(reply) => return Ok(Some(reply)),
            Err(error) => error,
        };
        let missing = match error.code.as_deref() {
            Some("NoSuchBucket") => Missing::Bucket,
            Some("NoSuchKey") => Missing::Object,
            _ => return Err(error),
        };
        match (is_doubtful(missing).await, started.elapsed() < PATIENCE) {
            (true, true) => Ok(None),
            // Without its code, so that nobody takes it for an absence.
            (true, false) => Err(CallError::new(error.fault, format!("it exists, but S3 keeps answering: {error}"))),
            (false, _) => Err(error),
        }
    })
    .await
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Missing {
    Bucket,
    Object,
}
