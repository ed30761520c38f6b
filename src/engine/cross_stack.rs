//! What a goal needs to know of the stacks and parameters around its targets.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use super::compile::writer_of;
use super::external_values::ExternalValues;
use crate::catalog::tables::siblings::SIBLINGS;
use crate::error::{Error, ErrorKind, Location, Result};
use crate::names::StackKey;
use crate::plan::{Action, Change, Goal, OutputChange, PerStack, Plan, StackPlan, Supplied, Target, Wiring};

use crate::value::Reference;

impl Engine<'_> {
    /// Supplies what the targets read from outside the run, and loads the stacks that may read them.
    pub(super) async fn link_stacks(
        &self,
        goal: &mut Goal,
        locations: &BTreeMap<(StackKey, Reference), Location>,

        external: &ExternalValues<'_>,
    ) -> Result<()> {
        let (wiring, mut supplied, mut mistakes) = (Wiring::new(&goal.targets)?, Vec::new(), Vec::new());
        let exported_here = |reader: &StackKey, name| {
            let neighbours = goal.targets.iter().filter(|target| target.key().shares_environment(reader));
            let outputs = neighbours.flat_map(|target| target.state.outputs.values());
            outputs.into_iter().any(|output| output.declared.export.as_ref() == Some(name))
        };
        for (stack, target) in goal.targets.iter_enumerated().filter(|(_, target)| target.baseline.is_none()) {
            let reads = target.stack.reads().filter(|read| read.is_external() && wiring.output(stack, read).is_none());
            for read in reads.collect::<BTreeSet<_>>() {
                // The planner refuses to drop an export that is still read.
                if matches!(read, Reference::Export(name) if exported_here(target.key(), name)) {
                    continue;
                }
                match external.supply(target.key(), read).await? {
                    Some(value) => supplied.push((stack, read.clone(), value)),
                    None if matches!(read, Reference::SsmParameter(_)) => {}
                    None => {
                        let missing = external.missing(target.key(), read, offered(&goal.targets, read)).await?;
                        mistakes.push(missing.at(locations.get(&(target.key().clone(), read.clone())).cloned()));
                    }
                }
            }
        }
        if !mistakes.is_empty() {
            return Err(Error::new(ErrorKind::BadInput, mistakes));
        }
        for (stack, read, value) in supplied {
            let target = &mut goal.targets[stack];
            let concealed = self.held_secrets.conceal(&target.stack, &read, value.value)?;
            target.external.insert(read, Supplied { value: concealed, ..value });
        }

        let exporters = goal.targets.iter().filter(|target| {
            target.state.has_exported || target.stack.outputs.values().any(|output| output.export.is_some())
        });
        let exporters = exporters.map(|target| target.key().clone()).collect();
        load_other_stacks(goal, exporters, external).await
    }
}

/// Gives the goal our other stacks in the environments of `beside`, unless it has them.
pub(super) async fn load_other_stacks(
    goal: &mut Goal,
    beside: Vec<StackKey>,
    external: &ExternalValues<'_>,
) -> Result<()> {
    for key in beside {
        if !goal.other_stacks.iter().any(|other| other.key.shares_environment(&key)) {
            goal.other_stacks.extend(external.neighbours(&key).await?.readable.iter().cloned());
        }
    }
    Ok(())
}

/// A stack that cannot be read stops only a run that might take something from it.
pub(super) async fn check_neighbours_are_readable(
    goal: &Goal,
    plan: &Plan,
    external: &ExternalValues<'_>,
) -> Result<()> {
    let may_harm_importers = |(target, planned): &(&Target, &StackPlan)| {
        let deletes = |change: &Change| change.action.is_removal() || change.replacement().is_some();
        let moves_export = |output: &OutputChange| output.export_before.is_some() || output.export_after.is_some();
        planned.outputs.iter().any(moves_export) || target.state.has_exported && planned.changes.iter().any(deletes)
    };
    let exporters = goal.with_plans(plan).filter(may_harm_importers).map(|(target, _)| target.key().clone());
    for key in exporters.chain(with_shared_parents(goal, plan)) {
        external.other_stacks(&key).await?;
    }
    Ok(())
}

/// The stacks with an update that must know what other stacks have attached to its resource.
pub(super) fn with_shared_parents(goal: &Goal, plan: &Plan) -> Vec<StackKey> {
    let updates_a_parent = |(target, planned): &(&Target, &StackPlan)| {
        let updated =
            planned.changes.iter().filter(|change| change.action == Action::Update || change.is_conditional());
        let schemas = updated
            .filter(|change| !change.properties.is_empty())
            .filter_map(|change| target.catalog.find(&change.type_name));
        schemas.into_iter().any(|schema| {
            SIBLINGS
                .iter()
                .any(|(_, sibling)| schema.type_name().as_str().strip_prefix("AWS::") == Some(sibling.parent))
        })
    };
    goal.with_plans(plan).filter(updates_a_parent).map(|(target, _)| target.key().clone()).collect()
}

fn offered(targets: &PerStack<Target>, read: &Reference) -> Vec<String> {
    let outputs =
        targets.iter().flat_map(|target| target.stack.outputs.iter().map(move |output| (target.key(), output)));
    let names = outputs.filter_map(|(key, (name, output))| match read {
        Reference::Output { stack, .. } => (stack == key).then(|| name.clone()),
        _ => output.export.as_ref().map(ToString::to_string),
    });
    names.collect()
}

/// An SSM parameter's present value will not do if the run is about to write it.
pub(super) fn forget_parameters_that_change(goal: &mut Goal, plan: &Plan) -> bool {
    let changes = |reader: &StackKey, name: &str, writers: &dyn Fn(&StackKey) -> bool| {
        let near = |(target, _): &(&Target, _)| target.key().shares_environment(reader) && writers(target.key());
        goal.with_plans(plan).filter(near).any(|(target, planned)| {
            writer_of(&target.stack, name).is_some_and(|writer| {
                planned.changes.iter().any(|change| change.address == *writer && !change.properties.is_empty())
            })
        })
    };
    let (mut stale, mut moving) = (Vec::new(), Vec::new());
    for (stack, target) in goal.targets.iter_enumerated() {
        let (key, followed) = (target.key(), &target.followed);
        let is_stale =
            |read: &&Reference| matches!(read, Reference::SsmParameter(name) if changes(key, name, &|_| true));
        stale.extend(target.external.keys().filter(is_stale).map(|read| (stack, read.clone())));
        let is_moving =
            |name: &&String| !followed.changing.contains(*name) && changes(key, name, &|writer| writer != key);
        moving.extend(followed.latest.keys().filter(is_moving).map(|name| (stack, name.clone())));
    }
    for (stack, read) in &stale {
        goal.targets[*stack].external.remove(read);
    }
    for (stack, name) in &moving {
        goal.targets[*stack].followed.changing.insert(name.clone());
    }
    !stale.is_empty() || !moving.is_empty()
}
