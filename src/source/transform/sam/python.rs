//! The Python that has aws-sam-translator: the one that the user names, or one set up in the cache.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::files::{blocking, cache_folder, last_lines, unwritable};

pub const VARIABLE: &str = "CLOUDLANE_SAM_PYTHON";
const VERSION: &str = "1.115.0";
const CANDIDATES: [&str; 7] =
    ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "python3.10"];
const IS_NEW_ENOUGH: &str = "import sys; sys.exit(sys.version_info < (3, 10))";
/// How much of a failed command's output is shown.
const LAST_LINES: usize = 8;

pub enum Python {
    Named(PathBuf),
    /// In this folder, which may be yet to be set up.
    Cached(PathBuf),
}

impl Python {
    pub fn choose() -> Result<Self> {
        if let Some(named) = std::env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
            return Ok(Self::Named(named.into()));
        }
        let no_cache =
            || Error::failed(format!("there is no cache folder for the SAM translator: set HOME or {VARIABLE}"));
        Ok(Self::Cached(cache_folder().ok_or_else(no_cache)?.join("sam").join(VERSION)))
    }

    pub fn program(&self) -> PathBuf {
        match self {
            Self::Named(program) => program.clone(),
            Self::Cached(folder) => {
                folder.join("venv").join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
            }
        }
    }

    /// A run that finds another one setting up waits for it. One that was killed leaves no mark, so
    /// the next starts afresh.
    pub async fn make_ready(&self, note: &dyn Fn(&str)) -> Result<()> {
        let Self::Cached(folder) = self else { return Ok(()) };
        let (mark, environment) = (folder.join("ready"), folder.join("venv"));
        // The program is a link, which breaks when the Python that it was made from is removed.
        let is_ready = || mark.exists() && self.program().exists();
        if is_ready() {
            return Ok(());
        }
        let base = find_python().await?;
        note(&format!("setting up aws-sam-translator {VERSION} in {}, which is done once", folder.display()));
        let _lock = lock(folder).await?;
        if is_ready() {
            return Ok(());
        }
        // There is none the first time.
        let _ = fs::remove_file(&mark);
        set_up(Command::new(base).args(["-I", "-m", "venv", "--clear"]).arg(&environment)).await?;
        note("downloading the translator with pip");
        let install = ["-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"];
        set_up(Command::new(self.program()).args(install).arg(format!("aws-sam-translator=={VERSION}"))).await?;
        fs::write(&mark, "").map_err(|cause| unwritable(&mark, cause))
    }

    pub fn unusable(&self, cause: &str) -> Error {
        match self {
            Self::Named(program) => Error::failed(format!(
                "{VARIABLE} names {}, which cannot run the SAM translator: {cause}",
                program.display()
            ))
            .help(format!("name a Python with aws-sam-translator {VERSION}, or unset it to have one set up")),
            Self::Cached(folder) => Error::failed(format!("the SAM translator cannot be run: {cause}"))
                .help(format!("remove {} to have it set up again", folder.display())),
        }
    }
}

async fn find_python() -> Result<&'static OsStr> {
    for candidate in CANDIDATES {
        if run(Command::new(candidate).args(["-I", "-c", IS_NEW_ENOUGH])).await.is_ok_and(|ran| ran.status.success()) {
            return Ok(candidate.as_ref());
        }
    }
    Err(Error::failed(format!("a SAM template needs Python 3.10 or newer: install it, or name one in {VARIABLE}")))
}

/// The lock ends with the file, or with the process.
async fn lock(folder: &Path) -> Result<File> {
    let (folder, path) = (folder.to_owned(), folder.join("lock"));
    blocking(move || {
        let file = fs::create_dir_all(folder).and_then(|()| File::create(&path));
        file.and_then(|file| file.lock().map(|()| file)).map_err(|cause| unwritable(&path, cause))
    })
    .await
}

async fn run(command: &mut Command) -> std::io::Result<Output> {
    command.stdin(Stdio::null()).kill_on_drop(true).output().await
}

async fn set_up(command: &mut Command) -> Result<()> {
    let cause = match run(command).await {
        Ok(ran) if ran.status.success() => return Ok(()),
        Ok(ran) => last_lines(&[ran.stdout, ran.stderr].concat(), LAST_LINES),
        Err(cause) => cause.to_string(),
    };
    Err(Error::failed(format!("the SAM translator cannot be set up:\n{cause}")).help(format!(
        "check pip's settings, or install aws-sam-translator yourself and name its Python in {VARIABLE}"
    )))
}
