//! Reading and writing local files, with errors that name them.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Where `--local` keeps its cloud and its state, in the working folder.
pub const LOCAL_FOLDER: &str = ".cloudlane";

/// Help for text that was pasted from a page.
pub const REMOVE_FENCE: &str = "remove the ``` lines of the Markdown code block";
pub const USE_PLAIN_SPACES: &str = "replace each no-break space (U+00A0) with a plain one";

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

/// `file:line: cause`. The line is never quoted, since a value on it may be a secret.
pub fn toml_mistake(path: impl std::fmt::Display, text: &str, cause: &toml::de::Error) -> Error {
    let index = text.get(..cause.span().unwrap_or_default().start).unwrap_or_default().matches('\n').count();
    let mistake = Error::bad_input(format!("{path}:{}: {}", index + 1, cause.message().trim()));
    match text.lines().nth(index) {
        Some(line) if line.starts_with("```") => mistake.help(REMOVE_FENCE),
        Some(line) if line.contains('\u{a0}') => mistake.help(USE_PLAIN_SPACES),
        _ => mistake,
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_in_pasted_toml_names_its_line_and_cause_but_no_value() {
        let pasted =
            [("```toml\nkey = 'secret'\n```", 1, REMOVE_FENCE), ("a = 1\nkey =\u{a0}'secret'", 2, USE_PLAIN_SPACES)];
        for (text, line, help) in pasted {
            let error = toml_mistake("x.toml", text, &toml::from_str::<toml::Table>(text).unwrap_err());
            let said = format!("{:?}", error.diagnostics);
            assert!(said.contains(&format!("x.toml:{line}: ")) && said.contains(help), "{said}");
            assert!(!said.contains("secret"), "{said}");
        }
    }
}
