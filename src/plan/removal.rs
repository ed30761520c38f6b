//! What is no longer needed at an address, and what becomes of it.

use std::sync::Arc;

use super::{Disposal, Goal, Purpose, RemovalReason, ResourceRef, StackIndex};
use crate::catalog::Schema;
use crate::error::Result;
use crate::stack::Policy;
use crate::state::{Reason, Record, State};

pub struct Removal {
    pub record: Arc<Record>,
    pub why: RemovalReason,
    pub disposal: Disposal,
    pub holds_data: bool,
}

impl Goal {
    pub fn removals(&self, place: ResourceRef<'_>, state: &State) -> Result<Vec<Removal>> {
        let target = &self.targets[place.stack];
        if target.stack.defers(place.address) {
            return Ok(Vec::new());
        }
        let declared = target.stack.resources.get(place.address);
        let undeclared = state.resources.get(place.address).filter(|_| declared.is_none());
        let undeclared =
            undeclared.map(|record| (record, RemovalReason::Undeclared, record.declared().deletion_policy));
        // A replaced resource may hold the only data there is, so a policy set since then counts too.
        let deposed = state.deposed_at(place.address).iter().map(|old| match (old.reason, declared) {
            (Reason::Failed, _) => (&old.record, RemovalReason::Failed, Policy::Delete),
            (Reason::Replaced(policy), Some(now)) => {
                (&old.record, RemovalReason::Replaced, policy.max(now.update_replace_policy))
            }
            (Reason::Replaced(policy), None) => {
                (&old.record, RemovalReason::Replaced, policy.max(old.record.declared().deletion_policy))
            }
        });
        let mut removals = Vec::new();
        for (record, why, mut policy) in undeclared.into_iter().chain(deposed) {
            if self.undoes_create_of(place.stack, record) && why != RemovalReason::Failed {
                policy = on_create(record.declared().deletion_policy);
            }
            // What a rollback may not delete stays in state, for the next deploy to use or forget.
            if self.purpose == Purpose::Rollback && policy.retains() || self.spares(place, record) {
                continue;
            }
            let schema = target.catalog.get(record.type_name())?;
            let holds_data = why != RemovalReason::Failed && schema.holds_data_as_declared(record.applied());
            removals.push(Removal {
                record: Arc::clone(record),
                why,
                disposal: self.disposal(policy, &schema),
                holds_data,
            });
        }
        Ok(removals)
    }

    /// Going back to a baseline leaves alone what that baseline had already deposed.
    fn spares(&self, place: ResourceRef<'_>, record: &Record) -> bool {
        self.targets[place.stack].baseline.as_ref().is_some_and(|baseline| {
            baseline.held.contains(&record.instance) && baseline.instances.get(place.address) != Some(&record.instance)
        })
    }

    pub(super) fn disposal(&self, policy: Policy, schema: &Schema) -> Disposal {
        match policy {
            Policy::Retain | Policy::RetainExceptOnCreate => Disposal::Forget,
            Policy::Snapshot if schema.supports_snapshot() && !self.guard_overrides.skip_final_snapshot => {
                Disposal::SnapshotThenDelete
            }
            Policy::Snapshot | Policy::Delete => Disposal::Delete,
        }
    }

    /// Whether this is the rollback of the run that made the resource.
    pub(super) fn undoes_create_of(&self, stack: StackIndex, record: &Record) -> bool {
        let baseline = self.targets[stack].baseline.as_ref();
        self.purpose == Purpose::Rollback && baseline.is_some_and(|baseline| !baseline.held.contains(&record.instance))
    }
}

/// A deletion policy, as it holds in the rollback of the create.
pub(super) fn on_create(policy: Policy) -> Policy {
    if policy == Policy::RetainExceptOnCreate { Policy::Delete } else { policy }
}
