//! Finds a resource that the stack already holds for an address that would otherwise get a new one.
//!
//! This is how a rollback gets back what was replaced, and how a named resource survives a change
//! of its logical id, where a create would collide with it and the clean-up would delete it.

use std::collections::HashMap;
use std::sync::Arc;

use super::diff::changes_since;
use super::planner::Planner;
use super::wiring::in_place;
use super::{Effect, Goal, ResourceRef, StackIndex};
use crate::catalog::Schema;
use crate::error::Diagnostic;
use crate::names::Address;
use crate::state::{Config, Reason, Record, State};
use crate::value::Value;

type Held<'a> = (&'a Address, &'a Arc<Record>);

fn replaced_at<'a>(state: &'a State, address: &'a Address) -> impl DoubleEndedIterator<Item = Held<'a>> {
    let replaced = state.deposed_at(address).iter().filter(|old| old.reason != Reason::Failed);
    replaced.map(move |old| (address, &old.record))
}

pub(super) fn name_of(schema: &Schema, properties: &Value) -> Option<String> {
    let key = schema.unique_key(properties).filter(|key| !key.has_unknown())?;
    serde_json::to_string(&(schema.type_name(), key)).ok()
}

/// The names that must be unique, by stack.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// Those of resources on their way out, which another address can take over.
    spare: HashMap<(StackIndex, String), Held<'a>>,
    /// Those that a declared resource has, or is planned to get.
    claimed: HashMap<(StackIndex, String), &'a Address>,
}

impl<'a> Names<'a> {
    pub fn new(goal: &'a Goal) -> Self {
        let mut names = Self::default();
        for (stack, target) in goal.targets.iter_enumerated() {
            let state = &target.state;
            let name = |record: &Record| {
                Some((stack, name_of(&*target.catalog.find(record.type_name())?, &record.config.named())?))
            };
            let (staying, leaving): (Vec<Held<'a>>, Vec<Held<'a>>) =
                state.resources.iter().partition(|(address, _)| target.stack.may_declare(address));
            let spare = state.deposed.keys().flat_map(|address| replaced_at(state, address)).chain(leaving);
            names.spare.extend(spare.filter_map(|held| Some((name(held.1)?, held))));
            names.claimed.extend(staying.into_iter().filter_map(|(address, record)| Some((name(record)?, address))));
        }
        names
    }
}

impl<'a> Planner<'a> {
    /// Only a warning: the table of unique names may be stricter than the service is.
    pub(super) fn claim_name(&mut self, place: ResourceRef<'a>, config: &Config, schema: &Schema) {
        let holder = name_of(schema, config.applied())
            .and_then(|name| self.names.claimed.insert((place.stack, name), place.address));
        if let Some(holder) = holder.filter(|holder| *holder != place.address) {
            let subject = self.goal.describe(place, &config.declared);
            let clash = Diagnostic::warning(format!(
                "{subject} needs a name that {holder} has, so creating it is likely to fail"
            ))
            .help(format!("if {holder} is giving the name up, deploy that change first"));
            self.plan.warnings.push(clash.at(self.goal.locate(place, "")));
        }
    }

    pub(super) fn find_takeover(&self, place: ResourceRef<'a>, config: &Config, schema: &Schema) -> Option<Held<'a>> {
        let target = &self.goal.targets[place.stack];
        let state = &target.state;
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
            name_of(schema, config.applied()).and_then(|name| self.names.spare.get(&(place.stack, name)).copied());
        let forced = target.forced.contains(place.address);
        let earlier = replaced_at(state, place.address).rfind(|held| !forced && is_free(held) && fits(held.1));
        let found = earlier.or(named.filter(is_free))?;
        current.is_none_or(|current| !fits(current)).then_some(found)
    }
}
