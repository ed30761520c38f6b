//! Where state is kept: named objects with conditional writes, in S3 or in a folder.

mod default_bucket;
mod folder;
#[cfg(any(test, feature = "internals"))]
mod memory;
mod place;
mod private_bucket;
mod s3;
mod settling;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::error::Result;

pub use folder::FolderStore;
#[cfg(any(test, feature = "internals"))]
pub use memory::MemoryStore;
pub use place::S3Place;
pub use private_bucket::make_asset_bucket;
pub use s3::S3Store;

/// Keys are relative paths with `/` between their parts. Passing failures are retried inside.
#[async_trait]
pub trait Store: Send + Sync {
    /// `None` only if the object, or a default bucket that is yet to be made, is known not to exist.
    async fn get(&self, key: &str) -> Result<Option<Object>>;

    /// A write whose reply was lost is recognised by its bytes, so no two writers may send the same.
    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written>;

    /// Does nothing if the object is gone, or is no longer at `version`.
    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()>;

    /// The names directly under `folder`, of objects and of folders, sorted.
    async fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// How a user would write the place of `key`: an `s3://` address or a path.
    fn address(&self, key: &str) -> String;
}

pub struct Object {
    pub body: Bytes,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(pub String);

impl Version {
    /// Like an ETag, it is the same for the same bytes.
    fn of(body: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(body)))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Condition<'a> {
    Absent,
    At(&'a Version),
}

impl Condition<'_> {
    fn holds_for(self, current: Option<&Object>) -> bool {
        match self {
            Self::Absent => current.is_none(),
            Self::At(version) => current.is_some_and(|object| object.version == *version),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Written {
    Stored(Version),
    /// The condition did not hold: somebody else wrote or deleted the object.
    Conflict,
}
