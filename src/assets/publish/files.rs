//! Uploads file assets to S3.

use std::io::SeekFrom;
use std::path::Path;

use aws_sdk_s3::Client;
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::Progress;
use super::targets::Target;
use crate::assets::asset::{FileSource, StoreKind};
use crate::assets::package::Package;
use crate::aws::{CallError, Fault};
use crate::error::{Error, Result};
use crate::files::{blocking, unreadable};

/// A larger file goes in parts, so that little of it is in memory and a retry repeats little.
pub const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

pub async fn publish(label: &str, source: &FileSource, targets: Vec<Target<'_>>, progress: Progress<'_>) -> Result<()> {
    let mut absent = Vec::new();
    for target in targets {
        let object = Object { s3: target.session.s3(), target };
        if !object.exists().await? {
            absent.push(object);
        }
    }
    if absent.is_empty() {
        return Ok(());
    }
    let source = source.clone();
    let package = blocking(move || Package::of(&source)).await?;
    for object in absent {
        progress(&format!("uploading {label} to {}", object.address()));
        object.upload(package.path()).await?;
    }
    Ok(())
}

pub async fn exists(target: Target<'_>) -> Result<bool> {
    Object { s3: target.session.s3(), target }.exists().await
}

/// Every call names the bucket's owner, because anyone can make a bucket of the expected name.
struct Object<'a> {
    s3: Client,
    target: Target<'a>,
}

impl Object<'_> {
    async fn exists(&self) -> Result<bool> {
        let head = self.s3.head_object().bucket(self.target.store).key(self.target.key);
        match head.set_expected_bucket_owner(self.owner()).send().await.map_err(CallError::from) {
            Ok(_) => Ok(true),
            // A caller that may not list the bucket gets 403 for an absent key. The upload will tell.
            Err(error) if matches!(error.status, Some(403 | 404)) => Ok(false),
            Err(error) => Err(self.explain(error)),
        }
    }

    async fn upload(&self, file: &Path) -> Result<()> {
        let size = tokio::fs::metadata(file).await.map_err(|cause| unreadable(file, cause))?.len();
        if size > PART_BYTES {
            return self.upload_in_parts(file, size).await;
        }
        let put = self.s3.put_object().bucket(self.target.store).key(self.target.key);
        let put = put.set_expected_bucket_owner(self.owner()).body(read_range(file, 0, size).await?);
        put.send().await.map(drop).map_err(|error| self.explain(error))
    }

    async fn upload_in_parts(&self, file: &Path, size: u64) -> Result<()> {
        let create = self.s3.create_multipart_upload().bucket(self.target.store).key(self.target.key);
        let created =
            create.set_expected_bucket_owner(self.owner()).send().await.map_err(|error| self.explain(error))?;
        let id =
            created.upload_id().ok_or_else(|| Error::failed(format!("S3 began no upload of {}", self.address())))?;
        let outcome = self.send_parts(id, file, size).await;
        if outcome.is_err() {
            // The parts are billed until they are removed, but the first failure is the one to report.
            let abort = self.s3.abort_multipart_upload().bucket(self.target.store).key(self.target.key).upload_id(id);
            let _ = abort.set_expected_bucket_owner(self.owner()).send().await;
        }
        outcome
    }

    async fn send_parts(&self, id: &str, file: &Path, size: u64) -> Result<()> {
        let part_bytes = PART_BYTES.max(size.div_ceil(MOST_PARTS));
        let sending = stream::iter((1..).zip(0..size.div_ceil(part_bytes))).map(|(number, index)| async move {
            let body = read_range(file, index * part_bytes, part_bytes).await?;
            let part = self.s3.upload_part().bucket(self.target.store).key(self.target.key).upload_id(id);
            let sent = part.part_number(number).set_expected_bucket_owner(self.owner()).body(body).send().await;
            let e_tag = sent.map_err(|error| self.explain(error))?.e_tag;
            Ok::<_, Error>(CompletedPart::builder().part_number(number).set_e_tag(e_tag).build())
        });
        let parts = sending.buffered(PARTS_AT_ONCE).try_collect().await?;
        let complete = self.s3.complete_multipart_upload().bucket(self.target.store).key(self.target.key).upload_id(id);
        let complete = complete.multipart_upload(CompletedMultipartUpload::builder().set_parts(Some(parts)).build());
        complete.set_expected_bucket_owner(self.owner()).send().await.map(drop).map_err(|error| self.explain(error))
    }

    /// A bucket that the user named may be in any account.
    fn owner(&self) -> Option<String> {
        (self.target.kind != StoreKind::Named).then(|| self.target.home.account.to_string())
    }

    fn address(&self) -> String {
        format!("s3://{}/{}", self.target.store, self.target.key)
    }

    fn explain(&self, error: impl Into<CallError>) -> Error {
        match error.into() {
            error if error.is("NoSuchBucket") => self.target.lacks_store("bucket"),
            error if error.fault == Fault::Denied && self.target.kind == StoreKind::Bootstrapped => {
                error.during(self.address()).help(format!(
                    "check that account {} owns the bucket, and that the caller may assume the CDK's file-publishing \
                 role or has s3:PutObject itself",
                    self.target.home.account
                ))
            }
            error => error.during(self.address()),
        }
    }
}

async fn read_range(path: &Path, start: u64, most_bytes: u64) -> Result<ByteStream> {
    let failed = |cause| unreadable(path, cause);
    let mut file = tokio::fs::File::open(path).await.map_err(failed)?;
    file.seek(SeekFrom::Start(start)).await.map_err(failed)?;
    let mut bytes = Vec::new();
    file.take(most_bytes).read_to_end(&mut bytes).await.map_err(failed)?;
    Ok(bytes.into())
}
