//! Resources on their way out that a new one cannot exist beside, and that must therefore go first.

use std::collections::BTreeSet;

use super::planner::Planner;
use super::{Disposal, Goal, Removal, ResourceRef, Wiring};
use crate::catalog::Schema;
use crate::error::{Diagnostic, Result};
use crate::names::Address;
use crate::stack::Declaration;
use crate::state::{Record, State};
use crate::value::Value;

pub struct Rival {
    pub address: Address,
    pub removal: Removal,
    /// Why it may not go first, if it may not.
    pub refusal: Option<Diagnostic>,
}

impl Goal {
    /// The rivals of a new resource at `place`.
    pub fn rivals(&self, place: ResourceRef<'_>, state: &State, schema: &Schema, new: &Value) -> Result<Vec<Rival>> {
        if !schema.has_exclusions() {
            return Ok(Vec::new());
        }
        let excludes = |old: &Record| old.type_name() == schema.type_name() && schema.excludes(old.applied(), new);
        let addresses: BTreeSet<&Address> =
            state.records().filter(|(_, old)| excludes(old)).map(|(address, _)| address).collect();
        let mut rivals = Vec::new();
        for address in addresses {
            let removals = self.removals(ResourceRef { address, ..place }, state)?;
            rivals.extend(removals.into_iter().filter(|removal| excludes(&removal.record)).map(|removal| Rival {
                refusal: self.rival_refusal(place, address, &removal),
                address: address.clone(),
                removal,
            }));
        }
        Ok(rivals)
    }

    fn rival_refusal(&self, place: ResourceRef<'_>, rival: &Address, removal: &Removal) -> Option<Diagnostic> {
        let help = match removal.disposal {
            Disposal::Forget => "give the new resource another name, since a policy keeps the old one",
            _ if self.allows_deleting_first(place, &removal.record) => return None,
            _ => "pass --replace to delete the old resource first",
        };
        let rival = self.describe(ResourceRef { address: rival, ..place }, removal.record.declared());
        let refusal = Diagnostic::error(format!("{} cannot be created while {rival} has its name", place.address));
        Some(refusal.code("NAME_COLLISION").help(help).at(self.locate(place, "")))
    }
}

impl<'a> Wiring<'a> {
    /// The declared resources that exclude this one until they have been replaced.
    pub(super) fn yielding_to(&self, place: ResourceRef<'a>, declared: &Declaration) -> Vec<ResourceRef<'a>> {
        let target = &self.targets[place.stack];
        let is_as_it_was = || target.state.resources.get(place.address).is_some_and(|old| old.declared() == declared);
        let schema =
            target.catalog.find(&declared.type_name).filter(|schema| schema.has_exclusions() && !is_as_it_was());
        let Some(schema) = schema else { return Vec::new() };
        let yields = |(address, old): &(&Address, &std::sync::Arc<Record>)| {
            *address != place.address
                && *old.type_name() == declared.type_name
                && schema.excludes(&old.declared().properties, &declared.properties)
        };
        target.state.resources.iter().filter(yields).map(|(address, _)| ResourceRef { address, ..place }).collect()
    }
}

impl<'a> Planner<'a> {
    pub(super) fn judge_rivals(&mut self, place: ResourceRef<'a>, schema: &Schema, new: &Value) -> Result<()> {
        let state = &self.goal.targets[place.stack].state;
        for Rival { address, refusal, .. } in self.goal.rivals(place, state, schema, new)? {
            let order = format!("{address} is deleted before {} is created, since it has that name", place.address);
            match refusal {
                Some(refusal) => self.plan.refusals.push(refusal),
                None => self.plan.warnings.push(Diagnostic::warning(order)),
            }
        }
        Ok(())
    }
}
