//! Whether a change is rolled out under an `UpdatePolicy`. The planner and the applier both ask here.

use super::wiring::resolve;
use super::{Goal, PropertyChange, Purpose};
use crate::error::Result;
use crate::stack::{RolloutKind, UpdatePolicy};
use crate::state::{Config, Record, Rollout, RolloutStage};
use crate::value::pointers_overlap;

impl Goal {
    /// The rollout that bringing `record` to `config` in place takes, or goes on with.
    pub fn rollout(&self, record: &Record, config: &Config, changes: &[PropertyChange]) -> Result<Option<Rollout>> {
        let (earlier, is_going_back) = (record.rollout.as_deref(), self.purpose == Purpose::Rollback);
        let half_done = earlier.map(|rollout| &rollout.policy).filter(|_| is_going_back);
        let Some(UpdatePolicy { kind, settings }) = config.declared.update_policy.as_deref().or(half_done) else {
            return Ok(None);
        };
        // An alias goes straight back to the version that worked. A group whose update failed was never refreshed.
        let has_moved = kind.target(record.applied()) != kind.target(config.applied());
        if is_going_back && (*kind == RolloutKind::CodeDeploy || !has_moved) {
            return Ok(None);
        }
        let is_changed = |trigger: &&&str| changes.iter().any(|change| pointers_overlap(trigger, &change.path));
        let changed: Vec<&&str> = kind.triggers().iter().filter(is_changed).collect();
        let is_unfinished = earlier.is_some() && self.purpose == Purpose::Deploy;
        if changed.is_empty() && !is_unfinished {
            return Ok(None);
        }
        let policy = UpdatePolicy { kind: *kind, settings: resolve(settings, &config.inputs)? };
        if let Some(earlier) = earlier.filter(|earlier| !earlier.is_outdated_by(config.applied())) {
            let policy = if earlier.stage == RolloutStage::Due { policy } else { earlier.policy.clone() };
            return Ok(Some(Rollout { policy, ..earlier.clone() }));
        }
        // Auto Scaling can tell an instance that is up to date only by its launch template.
        let replaces_all = *kind == RolloutKind::InstanceRefresh
            && (earlier.is_some_and(|earlier| earlier.replaces_all)
                || changed.iter().any(|trigger| !trigger.ends_with("/LaunchTemplate")));
        Ok(Some(Rollout { policy, target: kind.target(config.applied()), replaces_all, stage: RolloutStage::Due }))
    }
}
