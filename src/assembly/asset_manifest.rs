//! Reads an `*.assets.json` file.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::assets::{Asset, BuildOptions, Destination, Executable, FileSource, ImageSource, Source};
use crate::error::{Error, Result};
use crate::files::read_json;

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
