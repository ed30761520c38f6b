//! Turns the source of a file asset into the one file that is uploaded.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::asset::FileSource;
use crate::error::{Error, Result};
use crate::files::{LOCAL_FOLDER, temporary_file, unreadable, unwritable};

/// Larger entries get 64-bit sizes. The margin is for data that grows when it is compressed.
const LARGE_ENTRY: u64 = 0xF000_0000;

pub enum Package {
    Existing(PathBuf),
    Made(NamedTempFile),
}

impl Package {
    /// Blocks until the file is ready.
    pub fn of(source: &FileSource) -> Result<Self> {
        match source {
            FileSource::File(file) => Self::existing(file.clone()),
            FileSource::Executable(executable) => Self::existing(executable.folder.join(executable.run()?)),
            FileSource::Folder(folder) => zip_folder(folder).map(Self::Made),
            FileSource::Bundle(bundle) => bundle.pack().map(Self::Made),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Existing(file) => file,
            Self::Made(file) => file.path(),
        }
    }

    fn existing(file: PathBuf) -> Result<Self> {
        if file.is_file() { Ok(Self::Existing(file)) } else { Err(absent("file", &file)) }
    }
}

fn zip_folder(folder: &Path) -> Result<NamedTempFile> {
    let zipped = temporary_file()?;
    let mut archive = Archive::new(&zipped);
    for (name, path) in entries(folder, Links::Follow)? {
        let found = fs::metadata(&path).map_err(|cause| unreadable(&path, cause))?;
        if found.is_file() {
            let mut file = File::open(&path).map_err(|cause| unreadable(&path, cause))?;
            archive.add(&name, mode(&found), found.len(), &mut file)?;
        }
    }
    archive.finish()?;
    Ok(zipped)
}

/// A zip that is being written. The same names, contents and modes always give the same bytes.
pub(super) struct Archive<'a> {
    writer: ZipWriter<BufWriter<&'a File>>,
    path: &'a Path,
}

impl<'a> Archive<'a> {
    pub fn new(file: &'a NamedTempFile) -> Self {
        Self { writer: ZipWriter::new(BufWriter::new(file.as_file())), path: file.path() }
    }

    pub fn add(&mut self, name: &str, mode: u32, bytes: u64, contents: &mut dyn Read) -> Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(mode)
            .large_file(bytes >= LARGE_ENTRY);
        self.writer.start_file(name, options).map_err(|cause| unwritable(self.path, cause))?;
        let copied = io::copy(contents, &mut self.writer);
        copied.map(drop).map_err(|cause| Error::failed(format!("cannot zip {name}: {cause}")))
    }

    pub fn finish(self) -> Result<()> {
        let finished = self.writer.finish().map_err(io::Error::from).and_then(|mut buffer| buffer.flush());
        finished.map_err(|cause| unwritable(self.path, cause))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Keep,
}

/// Everything below a folder, by its name there with `/` between the parts. A folder comes before
/// what it holds, and the order is the same on every machine. The local cloud is left out, since each
/// deploy changes it.
pub fn entries(folder: &Path, links: Links) -> Result<Vec<(String, PathBuf)>> {
    if !folder.is_dir() {
        return Err(absent("folder", folder));
    }
    let mut entries = Vec::new();
    let walk = WalkDir::new(folder).min_depth(1).follow_links(links == Links::Follow).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != LOCAL_FOLDER) {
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
