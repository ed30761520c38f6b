//! Custom resources that serve a resource which moves to another logical id.
//!
//! The resource stays, but its companion's id changes with it, and a handler takes the Delete of the
//! old id for the end of the resource: CDK's `autoDeleteObjects` empties the bucket. So a companion
//! moves along, or the move is refused.

use super::planner::Planner;
use super::readers::Held;
use super::{Disposal, Purpose, Removal, RemovalReason, ResourceRef, StackIndex, Target};
use crate::catalog::tables::companions::EMPTIERS;
use crate::error::Diagnostic;
use crate::state::{Config, Input, Record};
use crate::value::Reference;

fn is_emptier(record: &Record) -> bool {
    EMPTIERS.contains(&record.type_name().as_str())
}

impl<'a> Planner<'a> {
    /// The custom resource on its way out that is just what `config` asks for.
    pub(super) fn find_companion(&self, place: ResourceRef<'a>, config: &Config) -> Option<Held<'a>> {
        let (stack, target) = (place.stack, &self.goal.targets[place.stack]);
        if !config.declared.type_name.is_custom() || target.state.resources.contains_key(place.address) {
            return None;
        }
        let mut leaving = self.leaving_custom.get(stack)?.iter().copied();
        leaving.find(|Held { record, .. }| {
            !self.taken.contains(&record.instance)
                && *record.type_name() == config.declared.type_name
                && record.applied() == config.applied()
                && (is_emptier(record) || self.moved_sources(stack, record).next().is_some())
        })
    }

    /// Refuses to tell a handler that a resource is deleted, where it has only moved.
    pub(super) fn companion_refusal(&self, place: ResourceRef<'a>, removal: &Removal) -> Option<Diagnostic> {
        let Removal { record, why, disposal, .. } = removal;
        let is_told = *why == RemovalReason::Undeclared && *disposal != Disposal::Forget;
        if self.goal.purpose != Purpose::Deploy || !record.type_name().is_custom() || !is_told {
            return None;
        }
        let target = &self.goal.targets[place.stack];
        let holds_data = |source: &&Record| {
            target
                .catalog
                .find(source.type_name())
                .is_some_and(|schema| schema.holds_data_as_declared(source.applied()))
        };
        let source = self.moved_sources(place.stack, record).find(holds_data)?;
        if self.goal.may_lose_data(place) && !is_emptier(record) {
            return None;
        }
        let (subject, kept) = (self.goal.describe(place, record.declared()), source.printable_identifier());
        let refusal = Diagnostic::error(format!(
            "{subject} would be deleted while {kept} only moves to another logical id, and its handler may empty it"
        ));
        Some(refusal.code("STATEFUL_REPLACE_BLOCKED").help(format!(
            "move both without changing their properties, or drop it unannounced with \
             `cloudlane state forget {} --stack {}`",
            place.address.declared(),
            target.key()
        )))
    }

    /// The resources that `reader` read at an address which they leave. They are known by the value
    /// that they gave, since a run that was cut short may have moved them already.
    fn moved_sources(&self, stack: StackIndex, reader: &Record) -> impl Iterator<Item = &'a Record> {
        let target = &self.goal.targets[stack];
        let (state, declared) = (&target.state, &target.stack.resources);
        reader.config.inputs.iter().filter_map(move |Input { read, value, .. }| {
            let Reference::Resource { address, attribute } = read else { return None };
            let gave_it = |record: &Record| record.attributes.get(attribute) == Some(value);
            let source = match state.resources.get(address) {
                _ if declared.contains_key(address) => None,
                Some(record) => Some(record).filter(|record| self.taken.contains(&record.instance)),
                None => (state.resources.iter())
                    .find(|(address, record)| declared.contains_key(*address) && gave_it(record))
                    .map(|(_, record)| record),
            };
            source.map(|record| &**record)
        })
    }
}

/// The custom resources of a stack that have left its template.
pub(super) fn leaving_custom(stack: StackIndex, target: &Target) -> Vec<Held<'_>> {
    let leaving = (target.state.resources.iter())
        .filter(|(address, record)| record.type_name().is_custom() && !target.stack.may_declare(address));
    leaving.map(|(address, record)| Held { place: ResourceRef { stack, address }, record }).collect()
}
