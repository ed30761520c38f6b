//! Finds a resource that the stack already holds for an address that would otherwise get a new one.
//!
//! This is how a rollback gets back what was replaced, and how a named resource survives a change
//! of its logical id, where a create would collide with it and the clean-up would delete it.

use std::collections::HashMap;
use std::sync::Arc;

use super::diff::changes_since;
use super::planner::Planner;
use super::{Effect, Goal, Place, in_place};
use crate::catalog::Schema;
use crate::names::Address;
use crate::state::{Config, Reason, Record, State};
use crate::value::Value;

type Held<'a> = (&'a Address, &'a Arc<Record>);

fn replaced_at<'a>(state: &'a State, address: &'a Address) -> impl DoubleEndedIterator<Item = Held<'a>> {
    let replaced = state.deposed_at(address).iter().filter(|old| old.reason != Reason::Failed);
    replaced.map(move |old| (address, &old.record))
}

fn name_of(schema: &Schema, properties: &Value) -> Option<String> {
    let key = schema.unique_key(properties).filter(|key| !key.has_unknown())?;
    serde_json::to_string(&(schema.type_name(), key)).ok()
}

pub(super) fn spare_by_name<'a>(goal: &Goal, states: &'a [State]) -> HashMap<(usize, String), Held<'a>> {
    let mut spare = HashMap::new();
    for (stack, (target, state)) in goal.targets.iter().zip(states).enumerate() {
        if target.stack.resources.is_empty() {
            continue;
        }
        let leaving = state.resources.iter().filter(|(address, _)| !target.stack.resources.contains_key(*address));
        for (address, record) in state.deposed.keys().flat_map(|address| replaced_at(state, address)).chain(leaving) {
            let schema = target.catalog.find(record.type_name());
            if let Some(name) = schema.and_then(|schema| name_of(&schema, &record.config.named())) {
                spare.insert((stack, name), (address, record));
            }
        }
    }
    spare
}

impl<'a> Planner<'a> {
    pub(super) fn find_takeover(&self, place: Place<'a>, config: &Config, schema: &Schema) -> Option<Held<'a>> {
        let (target, state) = (&self.goal.targets[place.stack], &self.states[place.stack]);
        let current = state.resources.get(place.address);
        let is_free =
            |(_, record): &Held<'_>| !self.taken.contains(&record.instance) && !target.is_gone(&record.instance);
        let fits = |record: &Record| {
            record.type_name() == schema.type_name()
                && in_place(config, &record.config, schema).is_ok_and(|config| {
                    changes_since(schema, record, config.applied())
                        .iter()
                        .all(|change| change.effect == Effect::InPlace)
                })
        };

        if let Some(wanted) = target.baseline.as_ref().and_then(|baseline| baseline.instances.get(place.address)) {
            if current.is_some_and(|record| record.instance == *wanted) {
                return None;
            }
            let elsewhere = || state.records().find(|(_, record)| record.instance == *wanted);
            if let Some(held) =
                state.record(place.address, wanted).map(|record| (place.address, record)).or_else(elsewhere)
            {
                return Some(held);
            }
        }
        let named =
            name_of(schema, config.applied()).and_then(|name| self.spare_by_name.get(&(place.stack, name)).copied());
        let forced = target.forced.contains(place.address);
        let earlier = replaced_at(state, place.address).rfind(|held| !forced && is_free(held) && fits(held.1));
        let found = earlier.or(named.filter(is_free))?;
        current.is_none_or(|current| !fits(current)).then_some(found)
    }
}
