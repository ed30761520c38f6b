//! What an asset is made from and where it goes, as an `*.assets.json` file says.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::image::BuildOptions;
use super::read_json;
use crate::error::{Error, Result};
use crate::names::Environment;

#[derive(Clone, Debug, PartialEq)]
pub struct Asset {
    /// What messages call it.
    pub(super) label: String,
    pub(super) source: Source,
    pub(super) destinations: Vec<Destination>,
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
}

#[derive(Clone, Debug, PartialEq)]
pub enum ImageSource {
    Folder(PathBuf, Box<BuildOptions>),
    /// Prints the name of a local image.
    Executable(Executable),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Executable {
    program: String,
    arguments: Vec<String>,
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
}

impl Asset {
    pub(super) fn file_source(&self) -> Option<&FileSource> {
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    #[serde(default)]
    files: IndexMap<String, Entry<FileFields>>,
    #[serde(default)]
    docker_images: IndexMap<String, Entry<ImageFields>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<Fields> {
    display_name: Option<String>,
    source: Fields,
    destinations: IndexMap<String, Destination>,
}

#[derive(Deserialize)]
struct FileFields {
    path: Option<PathBuf>,
    #[serde(default)]
    packaging: Packaging,
    #[serde(default)]
    executable: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Packaging {
    #[default]
    File,
    Zip,
}

#[derive(Deserialize)]
struct ImageFields {
    directory: Option<PathBuf>,
    #[serde(default)]
    executable: Vec<String>,
    #[serde(flatten)]
    options: BuildOptions,
}

pub fn read_manifest(file: &Path) -> Result<Vec<Asset>> {
    let Manifest { files, docker_images } = read_json(file)?;
    let folder = file.parent().unwrap_or(file);
    let files = files.into_iter().map(|(id, entry)| entry.into_asset(id, |fields| fields.into_source(folder)));
    let images = docker_images.into_iter().map(|(id, entry)| entry.into_asset(id, |fields| fields.into_source(folder)));
    files.chain(images).collect::<Result<_>>().map_err(|error| error.context(file.display()))
}

impl<Fields> Entry<Fields> {
    fn into_asset(self, id: String, source: impl FnOnce(Fields) -> Option<Source>) -> Result<Asset> {
        let label = self.display_name.unwrap_or(id);
        let source = source(self.source).ok_or_else(|| {
            Error::bad_input(format!("asset {label} has neither a path nor an executable"))
                .help("synthesize the app again")
        })?;
        Ok(Asset { label, source, destinations: self.destinations.into_values().collect() })
    }
}

impl FileFields {
    fn into_source(self, folder: &Path) -> Option<Source> {
        Some(Source::File(match (executable(&self.executable, folder), self.packaging) {
            (Some(executable), _) => FileSource::Executable(executable),
            (None, Packaging::File) => FileSource::File(folder.join(self.path?)),
            (None, Packaging::Zip) => FileSource::Folder(folder.join(self.path?)),
        }))
    }
}

impl ImageFields {
    fn into_source(self, folder: &Path) -> Option<Source> {
        Some(Source::Image(match executable(&self.executable, folder) {
            Some(executable) => ImageSource::Executable(executable),
            None => ImageSource::Folder(folder.join(self.directory?), Box::new(self.options)),
        }))
    }
}

fn executable(words: &[String], folder: &Path) -> Option<Executable> {
    let (program, arguments) = words.split_first()?;
    Some(Executable { program: program.clone(), arguments: arguments.to_vec(), folder: folder.to_owned() })
}
