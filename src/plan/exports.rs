//! The guard on exports that other stacks import.

use std::collections::{BTreeMap, BTreeSet};

use super::{Goal, Purpose, StackIndex, Wiring};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{ExportName, StackKey};
use crate::state::{Outputs, State};
use crate::value::{Reference, Secret, Value};

pub fn taken(name: &ExportName, stack: &StackKey, other: &StackKey) -> Error {
    Error::bad_input(format!("stack {stack} exports {name}, but so does stack {other}"))
        .help("an export's name must be unique in its account and region")
}

fn exported<'a>(outputs: &'a Outputs, name: &ExportName) -> Option<&'a Value> {
    outputs.values().find(|output| output.declared.export.as_ref() == Some(name)).map(|output| &output.value)
}

/// Each export of `source` that a stack outside the run has read: the importer, the name, and the value it got.
fn imports<'a>(goal: &'a Goal, source: &'a State) -> impl Iterator<Item = (&'a StackKey, &'a ExportName, &'a Value)> {
    goal.other_stacks.iter().filter(|other| other.key.shares_environment(&source.key)).flat_map(move |importer| {
        importer.inputs().filter_map(move |input| match (&input.read, &input.from) {
            (Reference::Export(name), Some(from)) if *from == source.key => Some((&importer.key, name, &input.value)),
            // It was imported from CloudFormation, before the stack that exports it moved here.
            (Reference::Export(name), None) if exported(&source.outputs, name).is_some() => {
                Some((&importer.key, name, &input.value))
            }
            _ => None,
        })
    })
}

/// A secret attribute may take a new value, which importers follow when they are next deployed.
fn is_same_export(one: &Value, other: &Value) -> bool {
    let ageless = |value: &Value| {
        value.substitute::<Error>(&mut |leaf| {
            let Value::Secret(secret) = leaf else { return Ok(None) };
            let mut secret = Secret::clone(secret);
            if let Secret::Attribute { generation, .. } = &mut secret {
                *generation = 0;
            }
            Ok(Some(secret.into()))
        })
    };
    ageless(one).ok() == ageless(other).ok()
}

/// The refusals for giving `state` these outputs. An unknown value counts as a change unless
/// `may_stay`, in which case it is judged again once it is known.
pub fn check_exports(
    goal: &Goal,
    state: &State,
    outputs: &Outputs,
    may_stay: impl Fn(&Value) -> bool,
) -> Vec<Diagnostic> {
    let mut blocked: BTreeMap<&ExportName, BTreeSet<&str>> = BTreeMap::new();
    for (importer, name, imported) in imports(goal, state) {
        let before = exported(&state.outputs, name);
        let holds = match exported(outputs, name) {
            Some(after) if after.has_unknown() => may_stay(after),
            Some(after) => before.into_iter().chain([imported]).any(|known| is_same_export(known, after)),
            None => before.is_none() && goal.purpose != Purpose::Destroy,
        };
        if !holds {
            blocked.entry(name).or_default().insert(importer.name.as_str());
        }
    }
    let refusal = |(name, importers): (&ExportName, BTreeSet<&str>)| {
        let fate = if exported(outputs, name).is_some() { "change" } else { "go" };
        in_use(&state.key, name, fate, &Vec::from_iter(importers).join(", "))
    };
    blocked.into_iter().map(refusal).collect()
}

pub fn in_use(stack: &StackKey, name: &ExportName, fate: &str, importers: &str) -> Diagnostic {
    Diagnostic::error(format!("export {name} of stack {stack} would {fate}, but it is imported by {importers}"))
        .code("EXPORT_IN_USE")
        .help("remove the import first, or change both stacks in one run of their app")
}

/// A stack that failed to follow an export still uses whatever the earlier value named.
pub(super) fn lagging_importer<'a>(
    goal: &'a Goal,
    state: &'a State,
    outputs: &Outputs,
) -> Option<(&'a StackKey, &'a ExportName)> {
    let is_current =
        |outputs: &Outputs, name, imported| exported(outputs, name).is_some_and(|now| is_same_export(now, imported));
    imports(goal, state)
        .find(|(_, name, imported)| !is_current(&state.outputs, name, imported) && !is_current(outputs, name, imported))
        .map(|(importer, name, _)| (importer, name))
}

/// The refusals for a stack of the run that goes on importing what another of the run drops.
pub(super) fn check_dropped(wiring: &Wiring<'_>, stack: StackIndex) -> Vec<Diagnostic> {
    let target = &wiring.targets[stack];
    let reads =
        target.stack.reads().filter(|read| wiring.output(stack, read).is_none() && !target.external.contains_key(read));
    let dropped = reads.collect::<BTreeSet<_>>().into_iter().filter_map(|read| {
        let Reference::Export(name) = read else { return None };
        let mut neighbours =
            wiring.targets.iter().map(|other| &other.state).filter(|state| state.key.shares_environment(target.key()));
        let source = neighbours.find(|state| exported(&state.outputs, name).is_some())?;
        Some(in_use(&source.key, name, "go", target.key().name.as_str()))
    });
    dropped.collect()
}

pub(super) fn check_names_are_free(goal: &Goal, key: &StackKey, outputs: &Outputs) -> Result<()> {
    for other in goal.other_stacks.iter().filter(|other| other.key.shares_environment(key)) {
        let mut names = outputs.values().filter_map(|output| output.declared.export.as_ref());
        if let Some(name) = names.find(|name| exported(&other.outputs, name).is_some()) {
            return Err(taken(name, key, &other.key));
        }
    }
    Ok(())
}
