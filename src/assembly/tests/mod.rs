//! Every test writes the small assembly that it needs.

#[cfg(unix)]
mod app;

pub mod reading;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Assembly, asset_manifest};
use crate::assets::Asset;
use crate::error::{Error, ErrorKind, Result};
use crate::names::{AccountId, Environment, Region};

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl ToString) -> &Self {
        fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        fs::write(self.join(name), contents.to_string()).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.join(name)).unwrap()
    }

    pub fn assembly(&self, artifacts: Json) -> Result<Assembly> {
        Assembly::read(self.write("manifest.json", json!({"version": "55.0.0", "artifacts": artifacts})).path())
    }

    pub fn assets(&self, manifest: Json) -> Vec<Asset> {
        asset_manifest::read_manifest(&self.write("app.assets.json", manifest).join("app.assets.json")).unwrap()
    }
}

pub fn environment() -> Environment {
    Environment { account: AccountId::new("111122223333"), region: Region::new("eu-west-1") }
}

/// The messages and the help of an error that must be the user's to fix.
#[track_caller]
pub fn bad_input<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind, ErrorKind::BadInput, "{error}");
    with_help(&error)
}

pub fn with_help(error: &Error) -> String {
    let help: Vec<&str> = error.diagnostics.iter().filter_map(|diagnostic| diagnostic.help.as_deref()).collect();
    format!("{error}\n{}", help.join("\n"))
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}
