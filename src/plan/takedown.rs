//! What must go before a resource that is deleted first.
//!
//! A subnet cannot be deleted while an interface is in it. The readers that are on their way out in
//! any case are therefore taken down ahead of it, their own readers first.

use std::collections::{HashMap, HashSet};

use super::planner::Planner;
use super::readers::{self, Held, Readers};
use super::{Action, Certainty, Change, Disposal, Effect, ResourceRef, StackIndex, Takedown};
use crate::error::Diagnostic;
use crate::names::InstanceId;
use crate::state::{Record, State};

/// A planned change that ends a resource.
#[derive(Clone, Copy)]
struct Ending<'p> {
    stack: StackIndex,
    position: usize,
    change: &'p Change,
}

/// A reader that goes first, and how many rounds ahead of the resource itself.
type Ahead<'a> = (Held<'a>, usize);

impl<'a> Planner<'a> {
    pub(super) fn plan_takedowns(&mut self) {
        let deletes_first = |change: &Change| change.replacement().is_some_and(|replacement| replacement.delete_first);
        if !self.planned.iter().flat_map(|planned| &planned.changes).any(deletes_first) {
            return;
        }
        let (readers, endings) = (Readers::new(&self.goal.targets), self.endings());
        let (mut schedules, mut warnings) = (Vec::new(), Vec::new());
        for (stack, target) in self.goal.targets.iter_enumerated() {
            for (address, record) in target.state.records() {
                let Some(ending) = endings.get(&record.instance).filter(|ending| deletes_first(ending.change)) else {
                    continue;
                };
                let first = Held { place: ResourceRef { stack, address }, record };
                let ahead = self.going_ahead_of(first, &readers, &endings);
                warnings.extend(self.warn_of_holders(first, &ahead, &readers));
                warnings.extend(self.warn_of_other_stacks(first));
                let taken: Vec<_> = ahead
                    .iter()
                    .filter_map(|(held, rounds)| Some((held.record, *rounds, endings.get(&held.record.instance)?)))
                    .map(|(record, rounds, ending)| {
                        ((ending.stack, ending.position), self.takedown(record, ending, rounds))
                    })
                    .collect();
                schedules.push(((ending.stack, ending.position), taken));
            }
        }
        self.plan.warnings.extend(warnings);
        for (first, taken) in schedules {
            for (reader, takedown) in taken {
                if let Some(Change { action: Action::Replace(replacement), .. }) = self.change_mut(reader) {
                    replacement.delete_first = true;
                }
                self.change_mut(first).into_iter().for_each(|change| change.takes_down.push(takedown.clone()));
            }
        }
    }

    fn change_mut(&mut self, (stack, position): (StackIndex, usize)) -> Option<&mut Change> {
        self.planned.get_mut(stack)?.changes.get_mut(position)
    }

    fn takedown(&self, record: &Record, ending: &Ending<'_>, rounds_ahead: usize) -> Takedown {
        Takedown {
            stack: self.goal.targets[ending.stack].key().clone(),
            address: ending.change.address.clone(),
            instance: record.instance.clone(),
            disposal: ending.change.disposal().unwrap_or(Disposal::Forget),
            rounds_ahead,
        }
    }

    fn endings(&self) -> HashMap<&InstanceId, Ending<'_>> {
        let replaced: HashMap<ResourceRef, &InstanceId> =
            self.replaced.iter().map(|(place, old)| (*place, old)).collect();
        let changes = self.planned.iter_enumerated().flat_map(|(stack, planned)| {
            planned.changes.iter().enumerate().map(move |(position, change)| Ending { stack, position, change })
        });
        changes
            .filter_map(|ending| match &ending.change.action {
                Action::Remove { instance, .. } => Some((instance, ending)),
                Action::Replace(_) => Some((
                    replaced.get(&ResourceRef { stack: ending.stack, address: &ending.change.address }).copied()?,
                    ending,
                )),
                _ => None,
            })
            .collect()
    }

    /// In the order in which they go.
    fn going_ahead_of(
        &self,
        first: Held<'a>,
        readers: &Readers<'a>,
        endings: &HashMap<&InstanceId, Ending<'_>>,
    ) -> Vec<Ahead<'a>> {
        let mut ahead: HashMap<&InstanceId, Ahead<'a>> = HashMap::new();
        let mut round = vec![first];
        // State may hold a cycle, and no chain without one is longer than this.
        for rounds_ahead in 1..=endings.len() {
            let mut seen = HashSet::from([&first.record.instance]);
            let goes = |source: Held<'a>, reader: &Held<'a>| {
                endings.get(&reader.record.instance).is_some_and(|ending| self.goes_with(source, ending.change))
            };
            let next = round.iter().flat_map(|source| {
                let readers = readers.of(&source.record.instance).iter().map(|reading| reading.reader);
                readers.filter(move |reader| goes(*source, reader))
            });
            round = next.filter(|reader| seen.insert(&reader.record.instance)).collect();
            if round.is_empty() {
                break;
            }
            ahead.extend(round.iter().map(|reader| (&reader.record.instance, (*reader, rounds_ahead))));
        }
        let mut ahead: Vec<Ahead<'a>> = ahead.into_values().collect();
        ahead.sort_by_key(|(held, rounds)| (std::cmp::Reverse(*rounds), held.place, &held.record.instance));
        ahead
    }

    /// Whether a reader is sure to be deleted once `source` is. One that reads a name which comes
    /// back may be spared, and one that leaves the template is better kept for a rollback.
    fn goes_with(&self, source: Held<'a>, reader: &Change) -> bool {
        let schema = self.goal.targets[source.place.stack].catalog.find(source.record.type_name());
        let is_renamed = source.record.config.generated_name.is_some()
            || schema.is_some_and(|schema| schema.issues_new_identifier());
        let is_sure = match reader.replacement().map(|replacement| replacement.certainty) {
            Some(Certainty::Certain) => true,
            Some(Certainty::Likely) => {
                is_renamed
                    && reader.properties.iter().any(|change| change.effect == Effect::Replaces && change.is_unknown())
            }
            Some(Certainty::Possible) => false,
            None => is_renamed,
        };
        is_sure && reader.disposal() != Some(Disposal::Forget)
    }

    /// The service refuses the delete while a reader that stays still occupies the resource.
    fn warn_of_holders(&self, first: Held<'a>, ahead: &[Ahead<'a>], readers: &Readers<'a>) -> Option<Diagnostic> {
        let schema = self.goal.targets[first.place.stack].catalog.find(first.record.type_name())?;
        let going: HashSet<&InstanceId> = ahead.iter().map(|(held, _)| &held.record.instance).collect();
        let mut staying: Vec<String> = (readers.of(&first.record.instance).iter())
            .filter(|reading| schema.is_held_by_readers() && !going.contains(&reading.reader.record.instance))
            .map(|reading| reading.reader.place.address.to_string())
            .collect();
        staying.dedup();
        let (subject, names) = (self.goal.describe(first.place, first.record.declared()), staying.join(", "));
        let warning =
            Diagnostic::warning(format!("{subject} is deleted first, which fails if it is still in use by {names}"))
                .help("give the new resource another name or block, or move what uses it in an earlier deploy");
        (!staying.is_empty()).then(|| warning.at(self.goal.locate(first.place, "")))
    }

    fn warn_of_other_stacks(&self, first: Held<'a>) -> Vec<Diagnostic> {
        let own = [&self.goal.targets[first.place.stack].state];
        let reads_it = |other: &&State| {
            let inputs = other.resources.values().flat_map(|record| &record.config.inputs);
            let mut sources = inputs.flat_map(|input| readers::sources(input, other, &own));
            sources.any(|(_, _, source)| source.instance == first.record.instance)
        };
        let subject = self.goal.describe(first.place, first.record.declared());
        let warn = |State { key, .. }: &State| {
            Diagnostic::warning(format!(
                "{subject} is deleted first, and with it whatever stack {key} has attached to it"
            ))
            .help(format!("deploy {key} afterwards with --revert-drift, which puts all of that back"))
        };
        self.goal.other_stacks.iter().filter(reads_it).map(warn).collect()
    }
}
