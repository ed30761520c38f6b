//! Calls to one S3 bucket, in whichever region it turns out to be.

use std::sync::{Mutex, PoisonError};

use aws_sdk_s3::Client;
use aws_sdk_s3::operation::get_object::builders::GetObjectFluentBuilder;
use bytes::Bytes;

use super::retry::{bounded, retry};
use super::signed::read_body;
use super::{CallError, Session};

pub struct Bucket {
    name: String,
    session: Mutex<Session>,
}

impl Bucket {
    pub fn new(session: &Session, name: impl Into<String>) -> Self {
        Self { name: name.into(), session: Mutex::new(session.clone()) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn session(&self) -> Session {
        self.session.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Retries the call, and follows S3 to the bucket's region.
    pub async fn call<T, E, F>(&self, call: impl Fn(&Client) -> F) -> Result<T, CallError>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        let session = self.session();
        match retry(|| bounded(call(session.s3_once()))).await {
            Err(CallError { bucket_region: Some(region), .. }) if region != *session.region() => {
                let moved = session.in_region(&region);
                *self.session.lock().unwrap_or_else(PoisonError::into_inner) = moved.clone();
                retry(|| bounded(call(moved.s3_once()))).await
            }
            reply => reply,
        }
    }

    /// The bytes and the ETag of the object that `choose` names. A download that breaks off is retried.
    pub async fn download(
        &self,
        choose: impl Fn(GetObjectFluentBuilder) -> GetObjectFluentBuilder,
    ) -> Result<(Bytes, Option<String>), CallError> {
        let download = |s3: &Client| {
            let request = choose(s3.get_object().bucket(&self.name));
            async move {
                let object = request.send().await?;
                Ok::<_, CallError>((read_body(object.body).await?, object.e_tag))
            }
        };
        self.call(download).await
    }
}
