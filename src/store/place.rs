//! Where in S3 state is kept.

use std::str::FromStr;

use crate::error::Error;
use crate::names::Environment;

pub struct S3Place {
    pub bucket: String,
    /// Empty, or ends in `/`.
    pub prefix: String,
}

impl S3Place {
    pub fn default_for(Environment { account, region }: &Environment) -> Self {
        Self { bucket: format!("cloudlane-state-{account}-{region}"), prefix: String::new() }
    }
}

impl FromStr for S3Place {
    type Err = Error;

    fn from_str(address: &str) -> Result<Self, Error> {
        let path = address.strip_prefix("s3://").unwrap_or_default();
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        if bucket.is_empty() || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
            let error = Error::bad_input(format!("{address:?} is not a place to keep state"));
            return Err(error.help("write it as s3://bucket or s3://bucket/prefix"));
        }
        Ok(Self { bucket: bucket.to_owned(), prefix: as_folder(prefix) })
    }
}

pub(super) fn as_folder(path: &str) -> String {
    path.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect()
}
