//! Assets with their contents, for a saved plan that is applied on another machine.
//!
//! A packed asset has no place for a command, and unpacking writes only below the scratch folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::asset::{Asset, Destination, FileSource, ImageSource, Source, distinct};
use super::bundle::{Bundle, Packing};
use super::image::BuildOptions;
use super::package::{self, Links, Package};
use crate::error::{Error, Result};
use crate::files::{unreadable, unwritable};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PackedAsset {
    label: String,
    destinations: Vec<Destination>,
    contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AssetContents")]
enum Contents {
    /// The object to upload.
    File { base64: String },
    /// The folder to build from, each entry after the folder that holds it.
    Image { entries: Vec<Entry>, options: Box<BuildOptions> },
    /// An image that the machine's Docker must have.
    LocalImage { id: String },
    /// An image as `docker save` writes it.
    ImageArchive { base64: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", tag = "kind")]
#[schemars(rename = "ImageFolderEntry")]
enum Entry {
    Folder { path: String, mode: u32 },
    File { path: String, mode: u32, base64: String },
    Link { path: String, target: PathBuf },
}

/// A file asset's `executable` runs now, and what it builds is packed.
pub fn pack(assets: &[Asset]) -> Result<Vec<PackedAsset>> {
    let pack_one = |Asset { label, source, destinations }| {
        let contents = pack_source(source).map_err(|error| error.context(format!("asset {label}")))?;
        Ok(PackedAsset { label, destinations, contents })
    };
    distinct(assets).into_iter().map(pack_one).collect()
}

/// The assets that this returns need `scratch` until they are published.
pub fn unpack(assets: &[PackedAsset], scratch: &Path) -> Result<Vec<Asset>> {
    let unpack_one = |PackedAsset { label, destinations, contents }: &PackedAsset| {
        let source = unpack_contents(contents, scratch).map_err(|error| error.context(format!("asset {label}")))?;
        Ok(Asset { label: label.clone(), source, destinations: destinations.clone() })
    };
    assets.iter().map(unpack_one).collect()
}

fn pack_source(source: Source) -> Result<Contents> {
    match source {
        Source::File(source) => Ok(Contents::File { base64: encode(Package::of(&source)?.path())? }),
        Source::Image(ImageSource::Local(id)) => Ok(Contents::LocalImage { id }),
        Source::Image(ImageSource::Archive(file)) => {
            Ok(Contents::ImageArchive { base64: encode(file.pack()?.path())? })
        }
        Source::Image(ImageSource::Executable(_)) => Err(cannot_be_saved("a build command of its own")),
        Source::Image(ImageSource::Folder(folder, options)) => {
            let found = package::entries(&folder, Links::Keep)?;
            check_self_contained(&folder, &options)?;
            let entries = found.into_iter().filter_map(|(name, file)| pack_entry(name, &file).transpose());
            Ok(Contents::Image { entries: entries.collect::<Result<_>>()?, options })
        }
    }
}

/// `None` for sockets, pipes and devices.
fn pack_entry(path: String, file: &Path) -> Result<Option<Entry>> {
    let found = file.symlink_metadata().map_err(|cause| unreadable(file, cause))?;
    let mode = package::mode(&found);
    Ok(if found.is_symlink() {
        Some(Entry::Link { path, target: file.read_link().map_err(|cause| unreadable(file, cause))? })
    } else if found.is_dir() {
        Some(Entry::Folder { path, mode })
    } else if found.is_file() {
        Some(Entry::File { path, mode, base64: encode(file)? })
    } else {
        None
    })
}

fn unpack_contents(contents: &Contents, scratch: &Path) -> Result<Source> {
    let folder = fs::create_dir_all(scratch).and_then(|()| tempfile::tempdir_in(scratch));
    let folder = folder.map_err(|cause| unwritable(scratch, cause))?.keep();
    let written = |base64| {
        let file = folder.join("object");
        fs::write(&file, decode(base64)?).map_err(|cause| unwritable(&file, cause)).map(|()| file)
    };
    match contents {
        Contents::File { base64 } => Ok(Source::File(FileSource::File(written(base64)?))),
        Contents::LocalImage { id } => Ok(Source::Image(ImageSource::Local(id.clone()))),
        Contents::ImageArchive { base64 } => {
            Ok(Source::Image(ImageSource::Archive(Bundle::read(&written(base64)?, Packing::AnyFile)?)))
        }
        Contents::Image { entries, options } => {
            entries.iter().try_for_each(|entry| unpack_entry(entry, &folder))?;
            check_self_contained(&folder, options)?;
            Ok(Source::Image(ImageSource::Folder(folder, options.clone())))
        }
    }
}

/// Each kind is made only where nothing is yet, so an earlier link is never written through.
fn unpack_entry(entry: &Entry, root: &Path) -> Result<()> {
    let (Entry::Folder { path, .. } | Entry::File { path, .. } | Entry::Link { path, .. }) = entry;
    let place = place_inside(root, path).ok_or_else(|| damaged(&format!("{path} is not inside the asset's folder")))?;
    let made = match entry {
        // The owner must be able to fill the folder, and later to remove it.
        Entry::Folder { mode, .. } => fs::create_dir(&place).and_then(|()| set_mode(&place, mode | 0o700)),
        Entry::File { mode, base64, .. } => {
            let bytes = decode(base64)?;
            File::create_new(&place).and_then(|mut file| file.write_all(&bytes)).and_then(|()| set_mode(&place, *mode))
        }
        Entry::Link { target, .. } => link(target, &place),
    };
    made.map_err(|cause| unwritable(&place, cause))
}

/// `None` unless the way there leads only down, and only through real folders.
fn place_inside(root: &Path, path: &str) -> Option<PathBuf> {
    Path::new(path).components().try_fold(root.to_owned(), |parent, component| match component {
        Component::Normal(name) if parent.symlink_metadata().is_ok_and(|found| found.is_dir()) => {
            Some(parent.join(name))
        }
        _ => None,
    })
}

fn check_self_contained(folder: &Path, options: &BuildOptions) -> Result<()> {
    if let Some(option) = options.reaches_outside() {
        return Err(cannot_be_saved(option));
    }
    let resolve = |path: &Path| path.canonicalize().map_err(|cause| unreadable(path, cause));
    let is_inside = resolve(&folder.join(options.dockerfile()))?.starts_with(resolve(folder)?);
    if is_inside { Ok(()) } else { Err(cannot_be_saved("a Dockerfile outside its folder")) }
}

fn encode(file: &Path) -> Result<String> {
    fs::read(file).map(|bytes| BASE64.encode(bytes)).map_err(|cause| unreadable(file, cause))
}

fn decode(text: &str) -> Result<Vec<u8>> {
    BASE64.decode(text).map_err(|_| damaged("its contents are not Base64"))
}

fn cannot_be_saved(reason: &str) -> Error {
    Error::bad_input(format!("a saved plan cannot carry an image with {reason}")).help("deploy from the app instead")
}

fn damaged(reason: &str) -> Error {
    Error::bad_input(format!("the saved plan is damaged: {reason}")).help("make the plan again")
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

fn link(target: &Path, place: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, place);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, place);
}
