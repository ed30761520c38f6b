//! Warns of the secrets that a planned delete would be sent with, if this run had them.

use std::collections::{BTreeSet, HashSet};

use super::Engine;
use crate::error::Diagnostic;
use crate::names::InstanceId;
use crate::plan::{Action, Change, Disposal, Goal, Plan};
use crate::state::{Record, State};
use crate::value::Secret;

impl Engine<'_> {
    pub(super) fn warn_of_withheld_values(&self, goal: &Goal, plan: &mut Plan) {
        let unrepeated = unrepeated_responses(goal, plan);
        let mut warnings = Vec::new();
        for (target, planned) in goal.with_plans(plan) {
            for change in &planned.changes {
                let deleted = deleted_by(change, &target.state);
                let Some(record) = deleted.filter(|record| record.provider.deletes_by_properties()) else { continue };
                let withheld = record.applied().secrets().filter(|secret| self.held_secrets.get(secret).is_none());
                let withheld: BTreeSet<_> = withheld.filter_map(|secret| describe(secret, &unrepeated)).collect();
                warnings.extend(withheld.into_iter().map(|(what, help)| {
                    let (address, stack) = (&change.address, target.key());
                    let message = format!("the Delete request for {address} of stack {stack} will lack {what}");
                    Diagnostic::warning(message).help(help)
                }));
            }
        }
        plan.warnings.extend(warnings);
    }
}

fn deleted_by<'a>(change: &Change, state: &'a State) -> Option<&'a Record> {
    let (record, disposal) = match &change.action {
        Action::Remove { instance, disposal, .. } => (state.record(&change.address, instance)?, *disposal),
        Action::Replace(replacement) => (state.resources.get(&change.address)?, replacement.disposal),
        _ => return None,
    };
    (disposal != Disposal::Forget).then_some(record)
}

/// The custom resources whose handlers give no data in this run.
fn unrepeated_responses<'a>(goal: &'a Goal, plan: &Plan) -> HashSet<&'a InstanceId> {
    let records = goal.targets.iter().flat_map(|target| target.state.records());
    let mut silent: HashSet<&InstanceId> =
        records.filter(|(_, record)| record.type_name().is_custom()).map(|(_, record)| &record.instance).collect();
    for (target, planned) in goal.with_plans(plan) {
        let rerun = planned.changes.iter().filter(|change| change.reruns);
        for record in rerun.filter_map(|change| target.state.resources.get(&change.address)) {
            silent.remove(&record.instance);
        }
    }
    silent
}

/// What is lacking, and what to do about it. `None` for a secret that can be fetched.
fn describe(secret: &Secret, unrepeated: &HashSet<&InstanceId>) -> Option<(String, String)> {
    match secret {
        Secret::Parameter { name, .. } => Some((
            format!("each property that reads the NoEcho parameter {name}"),
            format!("if the handler needs them, give the value that was deployed with -p {name}=VALUE"),
        )),
        Secret::Attribute { instance, attribute, .. } if unrepeated.contains(instance) => Some((
            format!("each property that reads the secret {attribute} of another custom resource"),
            "that data is not stored; if the handler needs it, use `cloudlane state forget` and clean up by hand"
                .into(),
        )),
        _ => None,
    }
}
