//! The stage before the compiler. Every kind of source yields the same thing: [`StackSource`]s.

mod cdk;
#[cfg(test)]
mod cdk_tests;
mod kind;
mod project;
mod reset;
mod sam_folder;
mod samconfig;
mod selection;
mod transform;
mod watched;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use cdk::AppStacks;
pub use kind::{SourceKind, classify};
pub use project::Project;
pub use reset::reset_parameters;
pub use selection::{Selection, SourceDefaults, named};
pub use transform::{ArtifactStores, ExpandOptions, Expander, Expansion, Host, StateBucket};
pub use watcher::{Scope, Watcher};

use crate::assembly::Bootstrap;
use crate::assets::Asset;
use crate::error::Diagnostic;
use crate::names::StackKey;
use crate::stack::{Settings, Tags};
use crate::template::{Parameters, Template};

/// What the user says of the stacks, besides their source.
#[derive(Clone, Default)]
pub struct StackOverrides {
    /// In an app, `Stack:Name` is for one stack and `Name` for each that declares it.
    pub parameters: Parameters,
    /// `None` keeps those that a template's stack has.
    pub tags: Option<Tags>,
    pub termination_protection: Option<bool>,
    pub without_signals: bool,
    pub expanding: ExpandOptions,
}

/// One stack to compile.
pub struct StackSource {
    pub key: StackKey,
    pub template: Arc<Template>,
    pub given: Parameters,
    /// The parameters whose earlier values are forgotten.
    pub reset: BTreeSet<String>,
    /// The stacks that must come first.
    pub after: BTreeSet<StackKey>,
    /// The stacks of its project whose outputs it seems to read. They are compiled first.
    pub imports_from: BTreeSet<StackKey>,
    /// `None` if the source has no say in them, so that a stack keeps those that it has.
    pub settings: Option<SourceSettings>,
    /// What the source lists for the stack's resources to read. [`Self::all_assets`] adds what is packaged.
    pub assets: Vec<Asset>,
    /// The object key and the local file of each nested template that need not be downloaded.
    pub local_templates: Vec<(String, PathBuf)>,
    /// What made each resource, by declared address.
    pub construct_paths: BTreeMap<String, String>,
    pub bootstrap: Option<Bootstrap>,
    /// The ARNs of the roles that lead into the stack's account, if that is not the caller's.
    pub foreign_roles: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// Where the source says that packaged code goes.
    pub stores: ArtifactStores,
    pub expansion: Expansion,
}

/// A stack keeps what is `None` as it has it.
#[derive(Default)]
pub struct SourceSettings {
    pub tags: Tags,
    pub notification_arns: Option<Vec<String>>,
    pub termination_protection: Option<bool>,
}

impl StackSource {
    pub fn of_template(key: StackKey, template: Template, given: Parameters) -> Self {
        Self {
            key,
            template: Arc::new(template),
            given,
            reset: BTreeSet::new(),
            after: BTreeSet::new(),
            imports_from: BTreeSet::new(),
            settings: None,
            assets: Vec::new(),
            local_templates: Vec::new(),
            construct_paths: BTreeMap::new(),
            bootstrap: None,
            foreign_roles: Vec::new(),
            warnings: Vec::new(),
            stores: ArtifactStores::default(),
            expansion: Expansion::default(),
        }
    }

    pub fn comes_after(&self, other: &StackKey) -> bool {
        self.after.contains(other) || self.imports_from.contains(other)
    }

    /// What the user says wins over the source, and the source over what is stored.
    pub fn settings(&self, stored: &Settings, overrides: &StackOverrides) -> Settings {
        let mut settings = stored.clone();
        settings.parameters.retain(|name, _| !self.reset.contains(name));
        settings.no_echo_given.retain(|name| !self.reset.contains(name));
        match &self.settings {
            Some(own) => {
                settings.tags =
                    own.tags.clone().into_iter().chain(overrides.tags.clone().unwrap_or_default()).collect();
                settings.notification_arns = own.notification_arns.clone().unwrap_or(settings.notification_arns);
                settings.termination_protection = own.termination_protection.unwrap_or(settings.termination_protection);
            }
            None => settings.tags = overrides.tags.clone().unwrap_or(settings.tags),
        }
        settings.termination_protection = overrides.termination_protection.unwrap_or(settings.termination_protection);
        settings
    }

    /// All that must be published. It is complete once the stack has been compiled.
    pub fn all_assets(&self) -> Vec<Asset> {
        [self.assets.clone(), self.expansion.assets()].concat()
    }

    /// The files and folders that the stack is made from, as far as compiling got. Some may not exist.
    pub fn local_inputs(&self) -> BTreeSet<PathBuf> {
        self.expansion.inputs().into_iter().chain(self.template.path().map(PathBuf::from)).collect()
    }

    /// The local file behind a nested stack's `TemplateURL`.
    pub fn nested_template(&self, url: &str) -> Option<PathBuf> {
        crate::assets::file_at(&self.local_templates, url)
    }
}
