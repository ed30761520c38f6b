//! Chooses the stacks of a run, and refuses those that are not fit to deploy.

use std::collections::{BTreeMap, BTreeSet};

use super::{Assembly, StackArtifact};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::Environment;

/// Which stacks come along with those that were named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closure {
    WithDependencies,
    /// For a destroy, which uses no template and so is not stopped by error annotations.
    Alone,
}

impl Assembly {
    /// Each stack comes after those it depends on. No names means every stack.
    pub fn select(&self, names: &[String], closure: Closure, caller: &Environment) -> Result<Vec<&StackArtifact>> {
        self.check_context()?;
        if self.stacks.is_empty() {
            return Err(Error::bad_input("the cloud assembly has no stacks").help("define a Stack in the app"));
        }
        let mut chosen = self.named(names)?;
        for (position, stack) in self.stacks.iter().enumerate().rev() {
            if closure == Closure::WithDependencies && chosen.contains(&position) {
                chosen.extend(&stack.dependencies);
            }
        }

        let stacks: Vec<_> = chosen.into_iter().filter_map(|position| self.stacks.get(position)).collect();
        let mut mistakes = name_clashes(&stacks, caller);
        if closure == Closure::WithDependencies {
            mistakes.extend(stacks.iter().flat_map(|stack| stack.errors.iter().cloned()));
        }
        if mistakes.is_empty() { Ok(stacks) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }

    fn named(&self, patterns: &[String]) -> Result<BTreeSet<usize>> {
        if patterns.is_empty() {
            return Ok((0..self.stacks.len()).collect());
        }
        let mut chosen = BTreeSet::new();
        for pattern in patterns {
            let fits = |stack: &StackArtifact| stack.names().iter().any(|name| matches(pattern, name));
            if !self.stacks.iter().any(fits) {
                return Err(self.no_such_stack(pattern));
            }
            chosen
                .extend(self.stacks.iter().enumerate().filter(|(_, stack)| fits(stack)).map(|(position, _)| position));
        }
        Ok(chosen)
    }

    fn no_such_stack(&self, pattern: &str) -> Error {
        let paths: Vec<&str> = self.stacks.iter().map(|stack| stack.display_path.as_str()).collect();
        Diagnostic::error(format!("the app has no stack {pattern}; it has {}", paths.join(", ")))
            .help("name one of them with --stack, or leave --stack out for all")
            .suggest(pattern, self.stacks.iter().flat_map(StackArtifact::names))
            .into_error(ErrorKind::BadInput)
    }

    fn check_context(&self) -> Result<()> {
        if self.missing_context.is_empty() {
            return Ok(());
        }
        let missing = self.missing_context.iter().map(|(key, provider)| {
            Diagnostic::error(format!(
                "the app's {provider} look-up is missing from its context, so its templates hold dummy values: {key}"
            ))
        });
        Err(Error::new(ErrorKind::BadInput, missing)
            .help("run `npx cdk synth` once with this account's credentials; it saves the values in cdk.context.json"))
    }
}

impl StackArtifact {
    fn names(&self) -> [&str; 3] {
        [self.name.as_str(), &self.artifact_id, &self.display_path]
    }
}

fn name_clashes(stacks: &[&StackArtifact], caller: &Environment) -> Vec<Diagnostic> {
    let mut paths = BTreeMap::new();
    let clashes = stacks.iter().filter_map(|stack| {
        let StackArtifact { name, account, region, display_path, .. } = stack;
        let environment = (account.as_ref().unwrap_or(&caller.account), region.as_ref().unwrap_or(&caller.region));
        let other = paths.insert((name, environment), display_path)?;
        let message = format!("{other} and {display_path} are both named {name}, in the same account and region");
        Some(Diagnostic::error(message).help("give one another stackName, or select one by its path with --stack"))
    });
    clashes.collect()
}

/// `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}
