//! CDK apps: running one, reading the cloud assembly it writes, and publishing its assets.

mod app;
mod asset;
mod bootstrap;
mod image;
mod manifest;
mod metadata;
mod package;
mod packed;
mod publish;
mod select;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use self::asset::{Asset, fill_placeholders};
pub use self::bootstrap::{Bootstrap, check_bootstrap};
pub use self::packed::{PackedAsset, pack, unpack};
pub use self::publish::{asset_permissions, publish};
pub use self::select::Closure;
pub use self::source::{SourceKind, classify};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{AccountId, Environment, Region, StackName};
use crate::stack::Tags;

const APP_SETTINGS: &str = "cdk.json";
const MANIFEST: &str = "manifest.json";

#[derive(Debug)]
pub struct Assembly {
    /// The stacks of the app and of all its stages, each after those it depends on.
    pub stacks: Vec<StackArtifact>,
    /// The look-ups that the app wanted and had no answer to: the provider of each context key.
    missing_context: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct StackArtifact {
    pub name: StackName,
    /// `None` means the caller's.
    pub account: Option<AccountId>,
    /// `None` means the caller's.
    pub region: Option<Region>,
    pub template: PathBuf,
    pub parameters: BTreeMap<String, String>,
    pub tags: Tags,
    pub notification_arns: Vec<String>,
    pub termination_protection: bool,
    pub after: Vec<(StackName, Option<Region>)>,
    /// By declared address: `Queue`, or `Child/Queue` in a nested stack.
    pub construct_paths: BTreeMap<String, String>,
    pub warnings: Vec<Diagnostic>,
    pub bootstrap: Option<Bootstrap>,
    /// What must be published before the stack is deployed. Templates are read from disk instead.
    pub assets: Vec<Asset>,
    artifact_id: String,
    /// The construct path, such as `Prod/Api`.
    display_path: String,
    /// Positions in `Assembly::stacks`.
    dependencies: Vec<usize>,
    errors: Vec<Diagnostic>,
    /// The object key and the local file of each asset that is published as it is.
    plain_files: Vec<(String, PathBuf)>,
}

impl Assembly {
    pub fn read(folder: &Path) -> Result<Self> {
        manifest::read(folder)
    }

    /// Runs the app that `cdk.json` names, and reads what it wrote.
    pub async fn synthesize(
        app_folder: &Path,
        environment: &Environment,
        context: &[(String, String)],
    ) -> Result<Self> {
        app::App::load(app_folder, dirs::home_dir().as_deref())?.synthesize(environment, context).await
    }
}

impl StackArtifact {
    /// The local file behind a nested stack's `TemplateURL`.
    pub fn nested_template(&self, url: &str) -> Option<PathBuf> {
        // A key ends in the hash of its contents, so the part after any placeholder identifies it.
        let is_at_url = |key: &str| match key.rsplit_once('}') {
            Some((_, ending)) => !ending.is_empty() && url.ends_with(ending),
            None => url.strip_suffix(key).is_some_and(|bucket| bucket.ends_with('/')),
        };
        self.plain_files.iter().find(|(key, _)| is_at_url(key)).map(|(_, file)| file.clone())
    }
}

/// Whether an account or a region is fit to be part of an ARN and of a host name.
fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, cause))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(text).map_err(|cause| Error::bad_input(format!("{} is not valid: {cause}", path.display())))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("cannot read {}: {cause}", path.display()))
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot write {}: {cause}", path.display()))
}

fn temporary_file() -> Result<tempfile::NamedTempFile> {
    tempfile::NamedTempFile::new().map_err(|cause| unwritable(&std::env::temp_dir(), cause))
}
