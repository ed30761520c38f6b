//! CDK apps: running one, and reading the cloud assembly that it writes.

mod app;
mod asset_manifest;
mod bootstrap;
mod lookups;
mod manifest;
mod metadata;
mod picks;
mod select;
mod settings;
#[cfg(test)]
pub mod tests;
mod toolkit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::app::{App, AppOptions, Bundling};
pub use self::bootstrap::{Bootstrap, check_bootstrap};
pub use self::picks::{Pattern, Picks};
pub use self::select::{Closure, Wanted};
pub use self::settings::{AppSettings, Approval, TextOrList, Watched};
pub use self::toolkit::{Qualifier, Toolkit};
use crate::assets::Asset;
use crate::aws::BootstrapRoles;
use crate::error::{Diagnostic, Result};
use crate::names::{AccountId, Region, StackName};
use crate::stack::Tags;

pub const APP_SETTINGS: &str = "cdk.json";
pub const MANIFEST: &str = "manifest.json";

#[derive(Debug)]
pub struct Assembly {
    /// The stacks of the app and of all its stages, each after those it depends on.
    pub stacks: Vec<StackArtifact>,
    /// The look-ups that the app wanted and had no answer to, by context key.
    missing_context: BTreeMap<String, lookups::Lookup>,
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
    /// The ARNs may hold placeholders such as `${AWS::Partition}`.
    pub roles: Option<BootstrapRoles>,
    /// By declared address: `Queue`, or `Child/Queue` in a nested stack.
    pub construct_paths: BTreeMap<String, String>,
    pub warnings: Vec<Diagnostic>,
    pub bootstrap: Option<Bootstrap>,
    /// What must be published before the stack is deployed. Templates are read from disk instead.
    pub assets: Vec<Asset>,
    artifact_id: String,
    /// The construct path, such as `Prod/Api`.
    pub path: String,
    pub is_in_stage: bool,
    /// Positions in `Assembly::stacks`.
    pub dependencies: Vec<usize>,
    pub errors: Vec<Diagnostic>,
    /// The object key and the local file of each asset that is published as it is.
    pub plain_files: Vec<(String, PathBuf)>,
}

impl Assembly {
    pub fn read(folder: &Path) -> Result<Self> {
        manifest::read(folder)
    }
}
