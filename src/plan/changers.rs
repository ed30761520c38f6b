//! The resources that change an attribute of another, by referring to it.

use std::collections::{BTreeSet, HashMap};

use super::planner::Planner;
use super::{ResourceRef, Target, Wiring};
use crate::catalog::tables::changers;
use crate::names::{Address, TypeName};
use crate::stack::{Declaration, Stack};
use crate::state::Record;
use crate::value::{Attribute, Reference, Value};

/// For each resource of a stack, those that may change it.
pub(super) type Changers<'a> = HashMap<&'a Address, BTreeSet<&'a Address>>;

pub(super) fn changers_in(stack: &Stack) -> Changers<'_> {
    let types: BTreeSet<&TypeName> = stack.resources.values().map(|declared| &declared.type_name).collect();
    let changing: BTreeSet<&TypeName> =
        types.iter().copied().filter(|one| types.iter().any(|other| changers::may_change(one, other))).collect();
    let mut found = Changers::new();
    for (changer, declared) in stack.resources.iter().filter(|(_, declared)| changing.contains(&declared.type_name)) {
        for read in declared.reads() {
            if let Reference::Resource { address, .. } = read {
                found.entry(address).or_default().insert(changer);
            }
        }
    }
    found
}

impl<'a> Wiring<'a> {
    /// The declared resources that change this attribute.
    pub fn changers(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Vec<ResourceRef<'a>> {
        let (Attribute::Named(name), Some(candidates)) = (attribute, self.changers[place.stack].get(place.address))
        else {
            return Vec::new();
        };
        let Target { stack, .. } = &self.targets[place.stack];
        let type_of = |address: &Address| stack.resources.get(address).map(|declared| &declared.type_name);
        let changes = |changer: &&Address| {
            type_of(changer).zip(type_of(place.address)).is_some_and(|(by, of)| changers::changes(by, of, name))
        };
        candidates.iter().copied().filter(changes).map(|address| ResourceRef { stack: place.stack, address }).collect()
    }

    /// Whether what `record` keeps of the attribute may not be the last word: it was missing or
    /// empty when it was read, or other resources change it.
    pub fn is_provisional(&self, place: ResourceRef<'_>, record: &Record, attribute: &Attribute) -> bool {
        let (Attribute::Named(name), kept) = (attribute, record.attributes.get(attribute)) else { return false };
        let is_reported = || {
            let schema = self.targets[place.stack].catalog.find(record.type_name());
            schema
                .is_some_and(|schema| schema.attribute_source(attribute).is_some_and(|path| schema.is_read_only(&path)))
        };
        let may_move = kept.is_none_or(Value::is_empty)
            || changers::has_known_changer(record.type_name(), name)
            || !self.changers(place, attribute).is_empty();
        may_move && !kept.is_some_and(Value::has_secret) && is_reported()
    }
}

impl<'a> Planner<'a> {
    /// Makes unknown the attributes of other resources that a change at `changer` may move.
    pub(super) fn unsettle_attributes(&mut self, changer: ResourceRef<'a>, declared: &'a Declaration) {
        if self.wiring.changers[changer.stack].is_empty() {
            return;
        }
        for read in declared.reads() {
            let Reference::Resource { address, .. } = read else { continue };
            let changed = ResourceRef { address, ..changer };
            let wanted = self.wanted.get(&changed).into_iter().flatten();
            let moving = wanted.filter(|attribute| self.wiring.changers(changed, attribute).contains(&changer));
            self.forecasts.unsettled.entry(changed).or_default().extend(moving.cloned());
        }
    }
}
