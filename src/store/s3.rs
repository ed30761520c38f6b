//! Objects in an S3 bucket, written with `If-Match` and `If-None-Match`.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::operation::put_object::PutObjectOutput;
use aws_sdk_s3::presigning::PresigningConfig;
use bytes::Bytes;

use super::default_bucket::DefaultBucket;
use super::place::{S3Place, as_folder};
use super::settling::{Missing, until_settled};
use super::{Condition, Object, Store, Version, Written};
use crate::aws::{Bucket, CallError, Fault, Session};
use crate::error::{Error, Result};
use crate::names::Environment;

pub struct S3Store {
    bucket: Bucket,
    /// Empty, or ends in `/`.
    prefix: String,
    /// `None` for a bucket that the user named, which is never made or changed.
    default: Option<DefaultBucket>,
}

impl S3Store {
    pub fn at(session: &Session, address: &str) -> Result<Self> {
        let S3Place { bucket, prefix } = address.parse()?;
        Ok(Self { bucket: Bucket::new(session, &bucket), prefix, default: None })
    }

    /// The first write makes the bucket.
    pub fn default_for(session: &Session, environment: &Environment) -> Self {
        let default = DefaultBucket::new(environment.clone());
        let bucket = Bucket::new(&session.in_region(&environment.region), default.name());
        Self { bucket, prefix: String::new(), default: Some(default) }
    }

    /// Renews the keys that sign addresses, if they would expire sooner.
    pub async fn make_keys_last(&self, needed: Duration) {
        self.bucket.session().make_keys_last(needed).await;
    }

    /// An address to which anyone may PUT the object for a while, with any `Content-Type`.
    pub async fn presign_put(&self, key: &str, lifetime: Duration) -> Result<String> {
        let settings = PresigningConfig::expires_in(lifetime).map_err(|error| Error::failed(error.to_string()))?;
        let signed = self
            .bucket
            .call(|s3| s3.put_object().bucket(self.bucket.name()).key(self.path(key)).presigned(settings.clone()));
        Ok(signed.await.map_err(|error| self.failed("sign an upload to", key, error))?.uri().to_owned())
    }

    /// Removes the object with all its versions. If versions may not be listed or removed, it is
    /// still deleted in the plain way.
    pub async fn purge(&self, key: &str) -> Result<()> {
        match self.delete_versions(&self.path(key)).await {
            Ok(()) => Ok(()),
            Err(error) => self.delete(key, None).await.and(Err(self.failed("remove the versions of", key, error))),
        }
    }

    /// The bodies that the object has had, oldest first. Only a versioned bucket keeps more than one.
    pub async fn versions(&self, key: &str) -> Result<Vec<Bytes>> {
        let (path, unread) = (self.path(key), |error| self.failed("read the versions of", key, error));
        let listed = self.bucket.call(|s3| {
            let list = s3.list_object_versions().bucket(self.bucket.name()).prefix(&path);
            list.set_expected_bucket_owner(self.owner()).send()
        });
        let versions = listed.await.map_err(unread)?.versions.into_iter().flatten().rev();
        let downloads = versions.filter(|version| version.key.as_ref() == Some(&path)).map(|version| {
            let (path, id) = (&path, version.version_id.filter(|id| id != "null"));
            self.bucket
                .download(move |get| get.key(path).set_version_id(id.clone()).set_expected_bucket_owner(self.owner()))
        });
        let downloaded = futures::future::try_join_all(downloads).await.map_err(unread)?;
        Ok(downloaded.into_iter().map(|(body, _)| body).collect())
    }

    async fn delete_versions(&self, path: &str) -> Result<(), CallError> {
        let name = self.bucket.name();
        let listed = self.bucket.call(|s3| {
            s3.list_object_versions().bucket(name).prefix(path).set_expected_bucket_owner(self.owner()).send()
        });
        let listed = listed.await?;
        let versions = listed.versions.into_iter().flatten().map(|version| (version.key, version.version_id));
        let markers = listed.delete_markers.into_iter().flatten().map(|marker| (marker.key, marker.version_id));
        for (_, id) in versions.chain(markers).filter(|(key, _)| key.as_deref() == Some(path)) {
            // An unversioned bucket lists the id "null", and naming it would take another permission.
            let id = id.filter(|id| id != "null");
            let deleted = self.bucket.call(|s3| {
                let delete = s3.delete_object().bucket(name).key(path).set_version_id(id.clone());
                delete.set_expected_bucket_owner(self.owner()).send()
            });
            deleted.await?;
        }
        Ok(())
    }

    async fn upload(&self, key: &str, body: &Bytes, condition: Condition<'_>) -> Result<PutObjectOutput, CallError> {
        let upload = || {
            self.bucket.call(move |s3| {
                let put = s3.put_object().bucket(self.bucket.name()).key(self.path(key)).body(body.clone().into());
                let put = match condition {
                    Condition::Absent => put.if_none_match("*"),
                    Condition::At(Version(etag)) => put.if_match(etag),
                };
                put.set_expected_bucket_owner(self.owner()).send()
            })
        };
        // Nobody can have removed an object from a bucket that was made a moment ago.
        let was_just_written = self.is_new() && matches!(condition, Condition::At(_));
        until_settled(upload, |missing| async move { was_just_written || self.doubts(missing, key).await }).await
    }

    fn is_new(&self) -> bool {
        self.default.as_ref().is_some_and(DefaultBucket::is_new)
    }

    /// The default bucket may be minutes old, whoever made it, so a listing must confirm that an object is absent.
    async fn doubts(&self, missing: Missing, key: &str) -> bool {
        if missing == Missing::Bucket || self.default.is_none() {
            return self.is_new();
        }
        let path = self.path(key);
        let listed = self.bucket.call(|s3| {
            let list = s3.list_objects_v2().bucket(self.bucket.name()).prefix(&path).max_keys(1);
            list.set_expected_bucket_owner(self.owner()).send()
        });
        listed.await.is_ok_and(|page| page.contents().iter().any(|object| object.key() == Some(&path)))
    }

    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn owner(&self) -> Option<String> {
        self.default.as_ref().map(DefaultBucket::owner)
    }

    fn is_yet_to_be_made(&self, error: &CallError) -> bool {
        self.default.is_some() && error.is("NoSuchBucket")
    }

    fn version(&self, key: &str, etag: Option<String>) -> Result<Version> {
        let lacking = || format!("{} came without an ETag, so it cannot be written safely", self.address(key));
        etag.map(Version).ok_or_else(|| Error::failed(lacking()))
    }

    fn failed(&self, verb: &str, key: &str, error: CallError) -> Error {
        if error.is("NoSuchBucket") {
            return Error::failed(format!("the state bucket s3://{} does not exist", self.bucket.name()))
                .help("create it, or leave out --state and CLOUDLANE_STATE to have a bucket made");
        }
        let denied = error.fault == Fault::Denied;
        let error = error.during(format!("cannot {verb} {}", self.address(key)));
        let needs = "the caller needs s3:ListBucket, s3:GetObject, s3:PutObject and s3:DeleteObject there";
        match &self.default {
            Some(_) if denied => error.help(format!("{needs}; if another account has taken the name, pass --state")),
            None if denied => error.help(needs),
            _ => error,
        }
    }
}

#[async_trait]
impl Store for S3Store {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        let download =
            || self.bucket.download(move |get| get.key(self.path(key)).set_expected_bucket_owner(self.owner()));
        match until_settled(download, |missing| self.doubts(missing, key)).await {
            Ok((body, etag)) => Ok(Some(Object { body, version: self.version(key, etag)? })),
            Err(error) if error.is("NoSuchKey") || self.is_yet_to_be_made(&error) => Ok(None),
            Err(error) => Err(self.failed("read", key, error)),
        }
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        let mut reply = self.upload(key, &body, condition).await;
        if let Some(default) = &self.default {
            if reply.as_ref().is_err_and(|error| self.is_yet_to_be_made(error)) {
                default.create(&self.bucket).await?;
                reply = self.upload(key, &body, condition).await;
            } else if reply.as_ref().is_ok_and(|stored| stored.version_id.is_none()) {
                default.finish_setting_up(&self.bucket).await;
            }
        }
        match reply {
            Ok(stored) => Ok(Written::Stored(self.version(key, stored.e_tag)?)),
            Err(error) if error.is("NoSuchKey") => Ok(Written::Conflict),
            // The object in the way may be this very write, from an attempt whose reply was lost.
            Err(error) if error.status == Some(412) => Ok(match self.get(key).await? {
                Some(current) if current.body == body => Written::Stored(current.version),
                _ => Written::Conflict,
            }),
            Err(error) => Err(self.failed("write", key, error)),
        }
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        let delete = || {
            self.bucket.call(move |s3| {
                let delete = s3.delete_object().bucket(self.bucket.name()).key(self.path(key));
                delete
                    .set_if_match(version.map(|Version(etag)| etag.clone()))
                    .set_expected_bucket_owner(self.owner())
                    .send()
            })
        };
        match until_settled(delete, |missing| self.doubts(missing, key)).await {
            Err(error) if !matches!(error.status, Some(404 | 412)) => Err(self.failed("delete", key, error)),
            _ => Ok(()),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let prefix = self.path(&as_folder(folder));
        let (mut names, mut next) = (BTreeSet::new(), None);
        loop {
            let page = || {
                self.bucket.call(|s3| {
                    let list = s3.list_objects_v2().bucket(self.bucket.name()).prefix(&prefix).delimiter("/");
                    list.set_continuation_token(next.clone()).set_expected_bucket_owner(self.owner()).send()
                })
            };
            let page = match until_settled(page, |_| async { self.is_new() }).await {
                Err(error) if self.is_yet_to_be_made(&error) => return Ok(Vec::new()),
                page => page.map_err(|error| self.failed("list", folder, error))?,
            };
            let objects = page.contents().iter().filter_map(|object| object.key());
            let paths = objects.chain(page.common_prefixes().iter().filter_map(|folder| folder.prefix()));
            names.extend(paths.filter_map(|path| Some(path.strip_prefix(&prefix)?.trim_end_matches('/').to_owned())));
            next = page.next_continuation_token.filter(|token| !token.is_empty());
            if next.is_none() {
                return Ok(names.into_iter().filter(|name| !name.is_empty()).collect());
            }
        }
    }

    fn address(&self, key: &str) -> String {
        format!("s3://{}/{}", self.bucket.name(), self.path(key))
    }
}
