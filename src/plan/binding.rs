//! Whether a plan made now does no more than one that the user has seen.

use std::collections::BTreeMap;

use super::{Action, Change, Plan, PropertyChange, StackPlan};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::Address;
use crate::value::Value;

impl Plan {
    /// A change that `self` showed may have dropped out, and an unknown may have become known.
    pub fn check_covers(&self, real: &Plan) -> Result<()> {
        let mut surprises = Vec::new();
        for real in &real.stacks {
            match self.stack(&real.key) {
                Some(shown) if shown.revision == real.revision => surprises.extend(stack_surprises(shown, real)),
                _ => surprises.push(format!("stack {} has changed since it was made", real.key)),
            }
        }
        if surprises.is_empty() {
            return Ok(());
        }
        Err(stale(surprises))
    }
}

pub fn stale(reasons: impl IntoIterator<Item = String>) -> Error {
    let refusals =
        reasons.into_iter().map(|why| Diagnostic::error(format!("the plan no longer holds: {why}")).code("PLAN_STALE"));
    Error::new(ErrorKind::Refused, refusals).help("nothing was changed; make a new plan")
}

fn stack_surprises(shown: &StackPlan, real: &StackPlan) -> Vec<String> {
    let mut by_address: BTreeMap<&Address, Vec<&Change>> = BTreeMap::new();
    for change in &shown.changes {
        by_address.entry(&change.address).or_default().push(change);
    }
    let changes = real.changes.iter().filter_map(|real| {
        let shown = by_address.get(&real.address).into_iter().flatten().find(|shown| action_covers(shown, real));
        let (address, action) = (&real.address, real.action.name());
        let Some(shown) = shown else { return Some(format!("it would now {action} {address}, which it did not show")) };
        let differing =
            real.properties.iter().find(|real| !shown.properties.iter().any(|shown| property_covers(shown, real)));
        let dropped = || {
            shown
                .properties
                .iter()
                .find(|shown| !shown.is_unknown() && real.properties.iter().all(|real| real.path != shown.path))
        };
        differing.or_else(dropped).map(|property| format!("{} of {address} would not be as it showed", property.path))
    });
    let known_but_dropped = shown.changes.iter().filter(|shown| {
        let has_known_edit = shown.properties.iter().any(|property| !property.is_unknown());
        has_known_edit && real.changes.binary_search_by(|real| real.address.cmp(&shown.address)).is_err()
    });
    let outputs = real.outputs.iter().filter(|real| {
        !shown
            .outputs
            .iter()
            .any(|shown| shown.name == real.name && value_covers(shown.after.as_ref(), real.after.as_ref()))
    });
    changes
        .chain(
            (shown.moves != real.moves).then(|| format!("the moves of stack {} would not be as it showed", real.key)),
        )
        .chain(known_but_dropped.map(|shown| format!("{} would not be as it showed", shown.address)))
        .chain(outputs.map(|output| format!("output {} would not be as it showed", output.name)))
        .collect()
}

fn action_covers(shown: &Change, real: &Change) -> bool {
    shown.takeover == real.takeover
        && (real.rollout.is_none() || real.rollout == shown.rollout)
        && real.takes_down.iter().all(|real| shown.takes_down.iter().any(|shown| shown.instance == real.instance))
        && match (&shown.action, &real.action) {
            (Action::Replace(shown), Action::Replace(real)) => shown.delete_first >= real.delete_first,
            (Action::Replace(_), Action::Update) => shown.is_conditional(),
            (shown, real) => shown == real,
        }
}

fn property_covers(shown: &PropertyChange, real: &PropertyChange) -> bool {
    match real.path.strip_prefix(&shown.path) {
        Some("") => value_covers(shown.after.as_ref(), real.after.as_ref()),
        Some(below) => below.starts_with('/') && shown.is_unknown(),
        None => false,
    }
}

fn value_covers(shown: Option<&Value>, real: Option<&Value>) -> bool {
    match (shown, real) {
        (Some(Value::List(shown)), Some(Value::List(real))) => {
            shown.len() == real.len()
                && shown.iter().zip(real).all(|(shown, real)| value_covers(Some(shown), Some(real)))
        }
        (Some(Value::Map(shown)), Some(Value::Map(real))) => {
            shown.keys().chain(real.keys()).all(|key| value_covers(shown.get(key), real.get(key)))
        }
        (Some(shown), _) if shown.is_opaque() && shown.has_unknown() => true,
        _ => shown == real,
    }
}
