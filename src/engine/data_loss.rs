//! The forms of `--force-stateful-recreation`, and the resources that they name.

use std::collections::BTreeSet;

use crate::error::{Diagnostic, ErrorKind, Result};
use crate::names::{Address, StackKey};
use crate::plan::{Goal, Target};

/// Which resources may lose their data.
#[derive(Clone, Default)]
pub enum DataLoss {
    #[default]
    Refused,
    /// Each is `Id`, or in a run of several stacks `Stack:Id`.
    AllowedFor(Vec<String>),
    Allowed,
}

impl DataLoss {
    pub(super) fn lift_guards(&self, goal: &mut Goal) -> Result<()> {
        match self {
            Self::Refused => {}
            Self::Allowed => goal.guard_overrides.lose_data = true,
            Self::AllowedFor(ids) => {
                for id in ids {
                    let named = resources_named(id, goal)?;
                    goal.guard_overrides.lose_data_of.extend(named);
                }
            }
        }
        Ok(())
    }
}

/// Only a resource that exists has data to lose, so the id is looked for in state.
fn resources_named(id: &str, goal: &Goal) -> Result<Vec<(StackKey, Address)>> {
    let (stack, resource) = split_stack(id);
    let targets = || goal.targets.iter().filter(|target| stack.is_none_or(|name| target.key().answers_to(name)));
    let held = || targets().flat_map(|target| target.state.records().map(move |(address, _)| (target.key(), address)));
    let named: Vec<_> = held().filter(|(_, address)| address.answers_to(resource)).collect();
    let spellings: BTreeSet<String> = named.iter().map(|(key, _)| format!("{key}:{resource}")).collect();
    let flag = format!("--force-stateful-recreation={id}");
    if spellings.len() > 1 {
        let help = format!("write {}", Vec::from_iter(spellings).join(" or "));
        return Err(Diagnostic::error(format!("{flag} is in several stacks"))
            .help(help)
            .into_error(ErrorKind::BadInput));
    }
    if named.is_empty() && !targets().any(|target| is_known(target, resource)) {
        let ids = held().map(|(_, address)| address.declared());
        return Err(Diagnostic::error(format!("{flag} names no resource"))
            .suggest(resource, ids)
            .into_error(ErrorKind::BadInput));
    }
    Ok(named.into_iter().map(|(key, address)| (key.clone(), address.clone())).collect())
}

/// A command must be fit to run again, even once it has deleted the resource.
fn is_known(target: &Target, id: &str) -> bool {
    let mut changes = target.state.history.iter().flat_map(|run| &run.changes);
    target.stack.resources.keys().any(|address| address.answers_to(id))
        || changes.any(|line| line.split(' ').nth(1) == Some(id))
}

/// `Stack:Id` in its two parts. A colon inside `Policy[…]` names no stack.
pub(super) fn split_stack(id: &str) -> (Option<&str>, &str) {
    id.split_once(':').filter(|(stack, _)| !stack.contains('[')).map_or((None, id), |(stack, id)| (Some(stack), id))
}
