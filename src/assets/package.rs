//! Turns the source of a file asset into the one file that is uploaded.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::asset::FileSource;
use crate::error::{Error, Result};
use crate::files::{temporary_file, unreadable, unwritable};

/// Larger entries get 64-bit sizes. The margin is for data that grows when it is compressed.
const LARGE_ENTRY: u64 = 0xF000_0000;

pub enum Package {
    Existing(PathBuf),
    Zipped(NamedTempFile),
}

impl Package {
    /// Blocks until the file is ready.
    pub fn of(source: &FileSource) -> Result<Self> {
        match source {
            FileSource::File(file) => Self::existing(file.clone()),
            FileSource::Executable(executable) => Self::existing(executable.folder.join(executable.run()?)),
            FileSource::Folder(folder) => zip_folder(folder).map(Self::Zipped),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Existing(file) => file,
            Self::Zipped(archive) => archive.path(),
        }
    }

    fn existing(file: PathBuf) -> Result<Self> {
        if file.is_file() { Ok(Self::Existing(file)) } else { Err(absent("file", &file)) }
    }
}

/// The same names, contents and modes always give the same bytes.
fn zip_folder(folder: &Path) -> Result<NamedTempFile> {
    let archive = temporary_file()?;
    let mut writer = ZipWriter::new(BufWriter::new(archive.as_file()));
    for (name, path) in entries(folder, Links::Follow)? {
        let found = fs::metadata(&path).map_err(|cause| unreadable(&path, cause))?;
        if !found.is_file() {
            continue;
        }
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(mode(&found))
            .large_file(found.len() >= LARGE_ENTRY);
        let mut file = File::open(&path).map_err(|cause| unreadable(&path, cause))?;
        writer.start_file(name, options).map_err(|cause| unwritable(archive.path(), cause))?;
        io::copy(&mut file, &mut writer)
            .map_err(|cause| Error::failed(format!("cannot zip {}: {cause}", path.display())))?;
    }
    let finished = writer.finish().map_err(io::Error::from).and_then(|mut buffer| buffer.flush());
    finished.map_err(|cause| unwritable(archive.path(), cause))?;
    Ok(archive)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Keep,
}

/// Everything below a folder, by its name there with `/` between the parts. A folder comes before
/// what it holds, and the order is the same on every machine.
pub fn entries(folder: &Path, links: Links) -> Result<Vec<(String, PathBuf)>> {
    if !folder.is_dir() {
        return Err(absent("folder", folder));
    }
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).follow_links(links == Links::Follow) {
        let entry = match entry {
            // As in the CDK's own zip. Package managers leave such links behind when they prune.
            Err(cause) if cause.path().is_some_and(leads_nowhere) => continue,
            entry => entry.map_err(|cause| unreadable(folder, cause))?,
        };
        let parts: Option<Vec<&str>> = entry.relative_path().iter().map(|part| part.to_str()).collect();
        let name = parts.ok_or_else(|| unreadable(entry.path(), "its name is not UTF-8"))?.join("/");
        entries.push((name, entry.into_path()));
    }
    entries.sort();
    Ok(entries)
}

/// A target that may not be looked at is there all the same, and must not be left out in silence.
fn leads_nowhere(link: &Path) -> bool {
    link.is_symlink() && fs::metadata(link).is_err_and(|cause| cause.kind() != io::ErrorKind::PermissionDenied)
}

#[cfg(unix)]
pub fn mode(file: &fs::Metadata) -> u32 {
    std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o777
}

/// Without modes on disk, any file may be one that has to be run.
#[cfg(not(unix))]
pub fn mode(_: &fs::Metadata) -> u32 {
    0o755
}

fn absent(kind: &str, path: &Path) -> Error {
    Error::bad_input(format!("there is no {kind} {}", path.display()))
        .help("synthesize the app again, or copy the whole of its cloud assembly")
}
