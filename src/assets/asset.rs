//! What an asset is made from and where it goes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::image::BuildOptions;
use crate::error::{Error, Result};
use crate::names::{Environment, Region};

#[derive(Clone, Debug, PartialEq)]
pub struct Asset {
    /// What messages call it.
    pub label: String,
    pub source: Source,
    pub destinations: Vec<Destination>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    File(FileSource),
    Image(ImageSource),
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileSource {
    File(PathBuf),
    /// Its contents are zipped.
    Folder(PathBuf),
    /// Prints the path of the file.
    Executable(Executable),
    Bundle(Bundle),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ImageSource {
    Folder(PathBuf, Box<BuildOptions>),
    /// Prints the name of a local image.
    Executable(Executable),
    /// The id of an image that this machine's Docker has.
    Local(String),
    /// As `docker save` writes it.
    Archive(Bundle),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Executable {
    pub program: String,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
}

/// An S3 object or an ECR image. Any field may hold placeholders such as `${AWS::Region}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AssetDestination")]
pub struct Destination {
    /// The bucket or the repository.
    #[serde(alias = "bucketName", alias = "repositoryName")]
    pub store: String,
    /// The object key or the image tag.
    #[serde(alias = "objectKey", alias = "imageTag")]
    pub key: String,
    pub region: Option<String>,
    pub assume_role_arn: Option<String>,
    pub assume_role_external_id: Option<String>,
    #[serde(default, skip_serializing_if = "StoreKind::is_bootstrapped")]
    pub kind: StoreKind,
    /// The account of a repository that is not the stack's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
}

/// Who provides a bucket or a repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AssetStoreKind")]
pub enum StoreKind {
    /// The CDK's bootstrap.
    #[default]
    Bootstrapped,
    /// cloudlane makes it when it is first needed.
    Own,
    /// The user, in any account.
    Named,
}

impl StoreKind {
    fn is_bootstrapped(&self) -> bool {
        *self == Self::Bootstrapped
    }
}

impl Destination {
    /// One that the caller's own credentials reach.
    pub fn new(store: String, key: String, region: &Region, kind: StoreKind) -> Self {
        let region = Some(region.to_string());
        Self { store, key, region, assume_role_arn: None, assume_role_external_id: None, kind, registry: None }
    }

    /// Text that a template must hold to name it: the part of its key that is a hash.
    pub fn fingerprint(&self) -> Option<&str> {
        self.key.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|word| word.len())
    }
}

impl Asset {
    pub fn fingerprints(&self) -> Vec<&str> {
        self.destinations.iter().filter_map(Destination::fingerprint).collect()
    }

    /// Whether the two go to one place.
    pub fn shares_destination(&self, other: &Self) -> bool {
        self.destinations.iter().any(|ours| other.destinations.iter().any(|theirs| ours.key == theirs.key))
    }

    pub fn file_source(&self) -> Option<&FileSource> {
        match &self.source {
            Source::File(source) => Some(source),
            Source::Image(_) => None,
        }
    }
}

impl Executable {
    /// Runs the command, and returns the line that it printed.
    pub fn run(&self) -> Result<String> {
        let program = &self.program;
        let mut process = Command::new(program);
        process.args(&self.arguments).current_dir(&self.folder).stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = process.output().map_err(|cause| Error::failed(format!("cannot start `{program}`: {cause}")))?;
        if !output.status.success() {
            return Err(
                Error::failed(format!("`{program}` failed ({})", output.status)).help("its own output is above")
            );
        }
        match String::from_utf8_lossy(&output.stdout).trim() {
            "" => Err(Error::failed(format!("`{program}` did not print the name of what it built"))),
            built => Ok(built.to_owned()),
        }
    }
}

pub fn fill_placeholders(text: &str, Environment { account, region }: &Environment) -> String {
    text.replace("${AWS::AccountId}", account.as_str())
        .replace("${AWS::Region}", region.as_str())
        .replace("${AWS::Partition}", region.partition().name)
}

/// Stacks share assets. This keeps each destination once, and joins the assets that have one source.
pub fn distinct(assets: &[Asset]) -> Vec<Asset> {
    let mut seen = BTreeSet::new();
    let mut joined: Vec<Asset> = Vec::new();
    for asset in assets {
        let is_file = asset.file_source().is_some();
        let unseen = asset.destinations.iter().filter(|to| seen.insert((is_file, &to.region, &to.store, &to.key)));
        let destinations: Vec<Destination> = unseen.cloned().collect();
        match joined.iter_mut().find(|earlier| earlier.source == asset.source) {
            Some(earlier) => earlier.destinations.extend(destinations),
            None if destinations.is_empty() => {}
            None => joined.push(Asset { destinations, ..asset.clone() }),
        }
    }
    joined
}

/// Of files with their object keys, the one that `url` names.
pub fn file_at(files: &[(String, PathBuf)], url: &str) -> Option<PathBuf> {
    // A key ends in the hash of its contents, so the part after any placeholder identifies it.
    let is_at_url = |key: &str| match key.rsplit_once('}') {
        Some((_, ending)) => !ending.is_empty() && url.ends_with(ending),
        None => url.strip_suffix(key).is_some_and(|bucket| bucket.ends_with('/')),
    };
    files.iter().find(|(key, _)| is_at_url(key)).map(|(_, file)| file.clone())
}
