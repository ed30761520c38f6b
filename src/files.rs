//! Reading and writing local files, with errors that name them.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Where `--local` keeps its cloud and its state, in the working folder.
pub const LOCAL_FOLDER: &str = ".cloudlane";

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, cause))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(text).map_err(|cause| Error::bad_input(format!("{} is not valid: {cause}", path.display())))
}

/// UTF-8, unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, cause))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("cannot read {}: {cause}", path.display()))
}

pub fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot write {}: {cause}", path.display()))
}

pub fn temporary_file() -> Result<tempfile::NamedTempFile> {
    tempfile::NamedTempFile::new().map_err(|cause| unwritable(&std::env::temp_dir(), cause))
}

/// Where what can be fetched or made again is kept.
pub fn cache_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("cloudlane"))
}

/// The end of what a command printed.
pub fn last_lines(printed: &[u8], count: usize) -> String {
    let printed = String::from_utf8_lossy(printed);
    printed.lines().skip(printed.lines().count().saturating_sub(count)).collect::<Vec<_>>().join("\n")
}

/// Does slow work with files on a thread of its own.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::failed(cause.to_string()))?
}

pub fn modified(file: &Path) -> Option<std::time::SystemTime> {
    file.metadata().ok()?.modified().ok()
}
