//! What a goal needs to know of the stacks and parameters around its targets.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use super::compile::writer_of;
use super::outside::Outside;
use crate::catalog::tables::siblings::SIBLINGS;
use crate::error::{Error, ErrorKind, Location, Result};
use crate::names::{Region, StackKey};
use crate::plan::{Action, Goal, Plan, StackPlan, Target, Wiring};
use crate::state::State;
use crate::value::Read;

impl Engine<'_> {
    /// Supplies what the targets read from outside the run, and loads the stacks that may read them.
    pub(super) async fn surround(
        &self,
        goal: &mut Goal,
        locations: &BTreeMap<(StackKey, Read), Location>,
        states: &[State],
        outside: &Outside<'_>,
    ) -> Result<()> {
        let (wiring, mut supplied, mut mistakes) = (Wiring::new(&goal.targets)?, Vec::new(), Vec::new());
        let exported_here = |reader: &StackKey, name| {
            let outputs = states
                .iter()
                .filter(|state| state.key.region == reader.region)
                .flat_map(|state| state.outputs.values());
            outputs.into_iter().any(|output| output.declared.export.as_ref() == Some(name))
        };
        for (stack, target) in goal.targets.iter().enumerate().filter(|(_, target)| target.baseline.is_none()) {
            let reads = target.stack.reads().filter(|read| read.is_external() && wiring.output(stack, read).is_none());
            for read in reads.collect::<BTreeSet<_>>() {
                // The planner refuses to drop an export that is still read.
                if matches!(read, Read::Export(name) if exported_here(target.key(), name)) {
                    continue;
                }
                match outside.supply(target.key(), read).await? {
                    Some(value) => supplied.push((stack, read.clone(), value)),
                    None if matches!(read, Read::SsmParameter(_)) => {}
                    None => {
                        let missing = outside.missing(target.key(), read, offered(&goal.targets, read)).await?;
                        mistakes.push(missing.at(locations.get(&(target.key().clone(), read.clone())).cloned()));
                    }
                }
            }
        }
        if !mistakes.is_empty() {
            return Err(Error::new(ErrorKind::BadInput, mistakes));
        }
        for (stack, read, value) in supplied {
            goal.targets[stack].outside.insert(read, value);
        }

        let exporters = goal.targets.iter().zip(states).filter(|(target, state)| {
            state.has_exported || target.stack.outputs.values().any(|output| output.export.is_some())
        });
        for region in exporters.map(|(_, state)| &state.key.region).collect::<BTreeSet<_>>() {
            goal.bystanders.extend(outside.bystanders(region).await?.iter().cloned());
        }
        Ok(())
    }
}

/// Where an update must know what other stacks have attached to its resource, and they are not loaded yet.
pub(super) fn regions_with_shared_parents(goal: &Goal, plan: &Plan) -> BTreeSet<Region> {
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
    let regions =
        goal.targets.iter().zip(&plan.stacks).filter(updates_a_parent).map(|(target, _)| target.key().region.clone());
    regions.filter(|region| goal.bystanders.iter().all(|other| other.key.region != *region)).collect()
}

fn offered(targets: &[Target], read: &Read) -> Vec<String> {
    let outputs =
        targets.iter().flat_map(|target| target.stack.outputs.iter().map(move |output| (target.key(), output)));
    let names = outputs.filter_map(|(key, (name, output))| match read {
        Read::Output { stack, .. } => (stack == key).then(|| name.clone()),
        _ => output.export.as_ref().map(ToString::to_string),
    });
    names.collect()
}

/// An SSM parameter's present value will not do if the run is about to write it.
pub(super) fn forget_parameters_that_change(goal: &mut Goal, plan: &Plan) -> bool {
    let changes = |region, name: &str| {
        goal.targets.iter().zip(&plan.stacks).filter(|(target, _)| target.key().region == region).any(
            |(target, planned)| {
                writer_of(&target.stack, name).is_some_and(|writer| {
                    planned.changes.iter().any(|change| change.address == *writer && !change.properties.is_empty())
                })
            },
        )
    };
    let stale: Vec<(usize, Read)> = (goal.targets.iter().enumerate())
        .flat_map(|(stack, target)| target.outside.keys().map(move |read| (stack, target.key(), read)))
        .filter(|(_, key, read)| matches!(read, Read::SsmParameter(name) if changes(key.region.clone(), name)))
        .map(|(stack, _, read)| (stack, read.clone()))
        .collect();
    for (stack, read) in &stale {
        goal.targets[*stack].outside.remove(read);
    }
    !stale.is_empty()
}
