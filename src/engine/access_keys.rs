//! An access key's secret is given once, to the run that makes the key, and is never stored.

use super::Engine;
use crate::error::{Diagnostic, Result};
use crate::names::Address;
use crate::plan::{Action, Goal, Observed, Plan, ResourceRef, Wiring};
use crate::provider::ACCESS_KEY;
use crate::state::{Record, Run, State};
use crate::value::{Attribute, Secret, Value};

const SECRET: &str = "SecretAccessKey";

impl Engine<'_> {
    /// A run that was cut short may have made a key, and given its secret to nothing. Such a key is
    /// of no use, so it is replaced. Whether the goal has changed.
    pub(super) fn replace_undelivered_keys(&self, goal: &mut Goal, plan: &Plan) -> bool {
        let is_delivered = |secret: &Secret| {
            let mut sent = states(goal).flat_map(State::records).flat_map(|(_, record)| record.sent_properties());
            sent.any(|properties| properties.secrets().any(|given| given == secret))
        };
        let mut undelivered = Vec::new();
        for (stack, target) in goal.targets.iter_enumerated() {
            if !target.state.history.last().is_some_and(Run::has_deployed) {
                let keys = self.keys_with_lost_secrets(&target.state, plan).filter(|(.., it)| !is_delivered(it));
                undelivered.extend(keys.map(|(address, key, _)| (stack, address.clone(), key.instance.clone())));
            }
        }
        let mut has_changed = false;
        for (stack, address, instance) in undelivered {
            goal.targets[stack].observed.insert(instance, Observed::Useless);
            has_changed |= goal.targets[stack].forced.insert(address);
        }
        has_changed
    }

    pub(super) fn judge_access_keys(&self, goal: &Goal, plan: &mut Plan) -> Result<()> {
        let lost = states(goal).flat_map(|state| self.keys_with_lost_secrets(state, plan).map(|it| (&state.key, it.0)));
        let refusals = lost.map(|(stack, address)| {
            Diagnostic::error(format!("a change needs the secret of {address} in stack {stack}, which is not stored"))
                .code("SECRET_NOT_STORED")
                .help(format!(
                    "raise its Serial or pass --replace={address}, which gives a new key to every reader; \
                     a reader that takes it from Secrets Manager can change freely"
                ))
        });
        let refusals: Vec<Diagnostic> = refusals.collect();
        plan.refusals.extend(refusals);
        plan.warnings.extend(unread_secrets(goal, plan)?);
        Ok(())
    }

    /// The keys whose secrets the plan has to send, and this run does not have.
    fn keys_with_lost_secrets<'s>(
        &'s self,
        state: &'s State,
        plan: &'s Plan,
    ) -> impl Iterator<Item = (&'s Address, &'s Record, &'s Secret)> {
        let keys = state.resources.iter().filter(|(_, record)| record.type_name().as_str() == ACCESS_KEY);
        keys.filter_map(move |(address, key)| {
            let secret = key.attributes.values().flat_map(Value::secrets).find(|it| plan.sent_secrets.contains(it))?;
            self.held_secrets.get(secret).is_none().then_some((address, &**key, secret))
        })
    }
}

fn states(goal: &Goal) -> impl Iterator<Item = &State> {
    goal.targets.iter().map(|target| &target.state).chain(&goal.other_stacks)
}

/// CloudFormation's users get a key's secret from an output, which here is masked.
fn unread_secrets(goal: &Goal, plan: &Plan) -> Result<Vec<Diagnostic>> {
    let mut made = Vec::new();
    for (stack, target) in goal.targets.iter_enumerated().filter(|(_, target)| target.stack.deferred.is_none()) {
        let changes = plan.stack(target.key()).into_iter().flat_map(|planned| &planned.changes);
        let keys = changes.filter(|change| change.type_name.as_str() == ACCESS_KEY);
        let keys = keys.filter(|change| matches!(change.action, Action::Create | Action::Replace(_)));
        made.extend(keys.map(|change| ResourceRef { stack, address: &change.address }));
    }
    if !made.is_empty() {
        let (wiring, secret) = (Wiring::new(&goal.targets)?, Attribute::Named(SECRET.to_owned()));
        for (reader, declared) in wiring.declarations() {
            let sources = declared.reads().into_iter().flat_map(|read| wiring.sources(reader.stack, read));
            sources.filter(|(_, name)| **name == secret).for_each(|(source, _)| made.retain(|key| *key != source));
        }
    }
    let warning = |key: ResourceRef<'_>| {
        Diagnostic::warning(format!("no resource reads the secret of {}, so nobody will ever have it", key.address))
            .at(goal.locate(key, ""))
            .help(format!("it is never stored or printed; give {SECRET} to an AWS::SecretsManager::Secret"))
    };
    Ok(made.into_iter().map(warning).collect())
}
