//! Chooses the stacks of a run, and refuses those that are not fit to deploy.

use std::collections::BTreeSet;

use super::lookups::Lookup;
use super::{Assembly, Pattern, Picks, StackArtifact};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{StackKey, fits_wildcards};

/// Which stacks come along with those that were named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closure {
    WithDependencies,
    /// For a destroy, as in the CDK. Nothing comes along with what `--stack` names.
    WithDependents,
    Alone,
}

/// What the user named. Nothing means every stack.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// From `--stack`.
    pub names: &'a [String],
    pub picks: &'a Picks,
}

impl Wanted<'_> {
    pub fn is_everything(&self) -> bool {
        self.names.is_empty() && self.picks.is_empty()
    }
}

impl Assembly {
    /// Positions in `self.stacks`, and so in dependency order. `keys` has the key of each stack.
    pub fn select(&self, wanted: Wanted<'_>, closure: Closure, keys: &[StackKey]) -> Result<BTreeSet<usize>> {
        self.check_context()?;
        if self.stacks.is_empty() {
            return Err(Error::bad_input("the cloud assembly has no stacks").help("define a Stack in the app"));
        }
        if wanted.is_everything() {
            return Ok((0..self.stacks.len()).collect());
        }
        let (mut chosen, mut named) = (self.picked(wanted.picks, keys)?, self.named(wanted.names, keys)?);
        let closure = if wanted.picks.exclusively { Closure::Alone } else { closure };
        for (position, stack) in self.stacks.iter().enumerate().filter(|_| closure == Closure::WithDependents) {
            if stack.dependencies.iter().any(|earlier| chosen.contains(earlier)) {
                chosen.insert(position);
            }
        }
        chosen.append(&mut named);
        for (position, stack) in self.stacks.iter().enumerate().rev() {
            if closure == Closure::WithDependencies && chosen.contains(&position) {
                chosen.extend(&stack.dependencies);
            }
        }
        Ok(chosen)
    }

    fn positions(&self, keys: &[StackKey], fits: impl Fn(&StackArtifact, &StackKey) -> bool) -> Vec<usize> {
        let stacks = self.stacks.iter().zip(keys).enumerate();
        stacks.filter(|(_, (stack, key))| fits(stack, key)).map(|(position, _)| position).collect()
    }

    fn named(&self, names: &[String], keys: &[StackKey]) -> Result<BTreeSet<usize>> {
        let mut chosen = BTreeSet::new();
        for pattern in names {
            let found = self.positions(keys, |stack, key| {
                key.answers_to(pattern) || stack.names().iter().any(|name| fits_wildcards(pattern, name))
            });
            if found.is_empty() {
                return Err(self.no_such_stack(pattern));
            }
            chosen.extend(found);
        }
        Ok(chosen)
    }

    fn picked(&self, picks: &Picks, keys: &[StackKey]) -> Result<BTreeSet<usize>> {
        let mut chosen = BTreeSet::from_iter(self.positions(keys, |stack, _| picks.top_level && !stack.is_in_stage));
        if picks.top_level && chosen.is_empty() {
            return Err(Error::bad_input("--all means the stacks that are in no stage, and the app has none")
                .help("select a stage's stacks with 'Stage/*', or every stack with '**'"));
        }
        for pattern in &picks.patterns {
            chosen.extend(self.matching(pattern, keys)?);
        }
        Ok(chosen)
    }

    /// A word that fits no path may still be a stack's name.
    fn matching(&self, pattern: &Pattern, keys: &[StackKey]) -> Result<Vec<usize>> {
        let by_path = self.positions(keys, |stack, _| pattern.matches(&stack.path));
        let by_name = self.positions(keys, |_, key| key.answers_to(pattern.as_str()));
        [by_path, by_name]
            .into_iter()
            .find(|found| !found.is_empty())
            .ok_or_else(|| self.no_such_stack(pattern.shown()))
    }

    fn no_such_stack(&self, pattern: &str) -> Error {
        let paths: Vec<&str> = self.stacks.iter().map(|stack| stack.path.as_str()).collect();
        Diagnostic::error(format!("the app has no stack {pattern}; it has {}", paths.join(", ")))
            .help("name one of them, or none for all")
            .suggest(pattern, self.stacks.iter().flat_map(StackArtifact::names))
            .into_error(ErrorKind::BadInput)
    }

    fn check_context(&self) -> Result<()> {
        if self.missing_context.is_empty() {
            return Ok(());
        }
        let missing = self.missing_context.values().map(|Lookup { key, provider, .. }| {
            Diagnostic::error(format!(
                "the app's {provider} look-up is missing from its context, so its templates hold dummy values: {key}"
            ))
        });
        Err(Error::new(ErrorKind::BadInput, missing)
            .help("run `cloudlane synth` once with credentials, and with look-ups on; it saves the values in cdk.context.json"))
    }
}

impl StackArtifact {
    fn names(&self) -> [&str; 3] {
        [self.name.as_str(), &self.artifact_id, &self.path]
    }
}
