//! What expanding a stack's templates has found so far.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::assets::Asset;
use crate::error::Diagnostic;
use crate::names::Address;
use crate::template::{Compiled, Template};
use crate::value::Value;

/// A nested stack or the root, with the arguments that are neither unknown nor secret.
pub(super) type TurnKey = (Option<Address>, BTreeMap<String, Option<String>>);

/// It fills as the stack is compiled, since only that tells which nested templates are in use.
#[derive(Default)]
pub struct Expansion(Mutex<Found>);

#[derive(Default)]
struct Found {
    expanded: BTreeMap<TurnKey, Arc<Template>>,
    /// The templates that stand in for applications which cannot be fetched, by URL.
    stand_ins: BTreeMap<String, Template>,
    inputs: BTreeSet<PathBuf>,
    packaged: Vec<Asset>,
    /// Those of `packaged` that the compiled stack names. A false condition leaves others out.
    in_use: Vec<Asset>,
    /// The SAM resource behind each resource that SAM made.
    makers: BTreeMap<Address, String>,
    /// Each IAM action with a resource that expanding needs it on.
    permissions: BTreeSet<(&'static str, String)>,
    warnings: Vec<Diagnostic>,
    /// The warnings of what was left out, which may be the cause of a mistake.
    gaps: Vec<Diagnostic>,
}

impl Expansion {
    pub fn inputs(&self) -> BTreeSet<PathBuf> {
        self.found().inputs.clone()
    }

    pub fn assets(&self) -> Vec<Asset> {
        self.found().in_use.clone()
    }

    pub fn permissions(&self) -> BTreeSet<(&'static str, String)> {
        self.found().permissions.clone()
    }

    pub fn note_input(&self, path: &Path) {
        self.found().inputs.insert(path.to_owned());
    }

    pub(super) fn note_asset(&self, asset: Asset) {
        self.found().packaged.push(asset);
    }

    pub(super) fn note_maker(&self, address: Address, maker: String) {
        self.found().makers.insert(address, maker);
    }

    pub(super) fn note_permission(&self, action: &'static str, resource: String) {
        self.found().permissions.insert((action, resource));
    }

    pub(super) fn warn(&self, warning: Diagnostic) {
        let warnings = &mut self.found().warnings;
        if warnings.iter().all(|earlier| earlier.message != warning.message) {
            warnings.push(warning);
        }
    }

    pub(super) fn warn_of_gap(&self, warning: Diagnostic) {
        self.found().gaps.push(warning.clone());
        self.warn(warning);
    }

    pub(super) fn recall(&self, key: &TurnKey) -> Option<Arc<Template>> {
        self.found().expanded.get(key).cloned()
    }

    pub(super) fn remember(&self, key: TurnKey, expanded: Arc<Template>) {
        self.found().expanded.insert(key, expanded);
    }

    pub(super) fn stand_in(&self, url: &str) -> Option<Template> {
        self.found().stand_ins.get(url).cloned()
    }

    pub(super) fn note_stand_in(&self, url: String, template: Template) {
        self.found().stand_ins.insert(url, template);
    }

    pub(super) fn gaps(&self) -> Vec<Diagnostic> {
        self.found().gaps.clone()
    }

    pub(super) fn conclude(&self, compiled: &mut Compiled) {
        let found = &mut *self.found();
        compiled.warnings.extend(found.warnings.iter().cloned());
        if found.expanded.is_empty() {
            return;
        }
        let stack = &mut compiled.stack;
        for (address, declared) in &mut stack.resources {
            declared.construct_path =
                declared.construct_path.take().or_else(|| found.makers.get(address.declared()).cloned());
        }
        let properties = stack.resources.values().map(|declared| &declared.properties);
        let values = properties.chain(stack.outputs.values().map(|output| &output.value));
        let texts = values.flat_map(Value::walk).filter_map(Value::as_str);
        let words: HashSet<&str> = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
        let is_named = |asset: &&Asset| asset.fingerprints().iter().any(|hash| words.contains(hash));
        found.in_use = found.packaged.iter().filter(is_named).cloned().collect();
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
