//! Which properties differ between two declarations, and which of those replace the resource.

use super::{Effect, Observed, PropertyChange, Target};
use crate::catalog::{PropertyPath, Schema};
use crate::compare::same;
use crate::state::Record;
use crate::value::{Map, Value, child_pointer, pointers_overlap};

impl Target {
    /// What it takes to bring a resource to `after`, the drift that was seen included.
    pub(super) fn changes_to(&self, record: &Record, schema: &Schema, after: &Value) -> Vec<PropertyChange> {
        let mut changes = changes_since(schema, record, after);
        if let Some((old_versions, new_versions)) = self.followed.before_and_after(record) {
            let mut moved = diff(schema, &old_versions, &new_versions);
            moved.retain(|moved| changes.iter().all(|edit| !pointers_overlap(&edit.path, &moved.path)));
            changes.append(&mut moved);
        }
        for drift in self.drift_of(record) {
            add_drift(&mut changes, schema, drift, after);
        }
        changes
    }

    /// The live values that are to be put back.
    pub fn drift_of(&self, record: &Record) -> &[PropertyChange] {
        match self.observed.get(&record.instance) {
            Some(Observed::Drifted(drifted)) => drifted,
            _ => &[],
        }
    }
}

/// Where the template has changed too, one change leads from the live value to the new one.
fn add_drift(changes: &mut Vec<PropertyChange>, schema: &Schema, drift: &PropertyChange, after: &Value) {
    let overlaps = |edit: &PropertyChange| pointers_overlap(&edit.path, &drift.path);
    if changes.iter().any(|edit| overlaps(edit) && edit.path.len() < drift.path.len()) {
        return;
    }
    let change = match changes.extract_if(.., |edit| overlaps(edit)).map(|edit| edit.effect).max() {
        Some(effect) => PropertyChange { after: after.pointer(&drift.path).cloned(), effect, ..drift.clone() },
        None => {
            let is_fixed = !schema.can_update() || schema.is_create_only(&PropertyPath::parse(&drift.path));
            PropertyChange { effect: if is_fixed { Effect::Replaces } else { Effect::InPlace }, ..drift.clone() }
        }
    };
    changes.push(change);
}

/// The changes that bring a resource to `after`, counting what a failed update may have left.
pub fn changes_since(schema: &Schema, record: &Record, after: &Value) -> Vec<PropertyChange> {
    // Declaring the name that was generated changes nothing.
    let declares_name = record.config.generated_name.as_ref().is_some_and(|name| after.get(&name.property).is_some());
    let mut changes =
        if declares_name { diff(schema, &record.config.named(), after) } else { diff(schema, record.applied(), after) };
    for change in record.attempted.iter().flat_map(|attempted| diff(schema, attempted, after)) {
        if changes.iter().all(|known| known.path != change.path) {
            changes.push(PropertyChange { effect: Effect::InPlace, ..change });
        }
    }
    changes
}

/// An unknown value always counts as a change.
fn diff(schema: &Schema, before: &Value, after: &Value) -> Vec<PropertyChange> {
    let mut changes = Vec::new();
    collect(schema, String::new(), Some(before), Some(after), &mut changes);
    if changes.is_empty() {
        return changes;
    }
    let moved = |paths: &[PropertyPath]| -> Vec<PropertyPath> {
        paths.iter().filter(|path| differs_at(schema, path, before, after)).cloned().collect()
    };
    let (replacing, conditional) = (moved(schema.create_only()), moved(schema.conditional_create_only()));
    for change in &mut changes {
        let touches = |paths: &[PropertyPath]| paths.iter().any(|path| path.overlaps(&change.path));
        if !schema.can_update() || touches(&replacing) {
            change.effect = Effect::Replaces;
        } else if touches(&conditional) {
            change.effect = Effect::MayReplace;
        }
    }
    changes
}

/// The properties of a resource that is yet to be made.
pub fn additions(properties: &Value) -> Vec<PropertyChange> {
    let added = |(key, value)| change(child_pointer("", key), None, Some(value));
    properties.as_map().into_iter().flatten().map(|(key, value)| added((key.as_str(), value))).collect()
}

fn collect(
    schema: &Schema,
    path: String,
    before: Option<&Value>,
    after: Option<&Value>,
    changes: &mut Vec<PropertyChange>,
) {
    match (before, after) {
        (Some(Value::Map(before)), Some(Value::Map(after))) => {
            for key in keys_of_both(before, after) {
                collect(schema, child_pointer(&path, key), before.get(key), after.get(key), changes);
            }
        }
        (Some(before), Some(after)) if is_unchanged(schema, &path, before, after) => {}
        _ => changes.push(change(path, before, after)),
    }
}

fn keys_of_both<'a>(before: &'a Map, after: &'a Map) -> impl Iterator<Item = &'a String> {
    after.keys().chain(before.keys().filter(|key| !after.contains_key(*key)))
}

fn change(path: String, before: Option<&Value>, after: Option<&Value>) -> PropertyChange {
    PropertyChange { path, before: before.cloned(), after: after.cloned(), effect: Effect::InPlace, causes: Vec::new() }
}

fn is_unchanged(schema: &Schema, pointer: &str, before: &Value, after: &Value) -> bool {
    !after.has_unknown() && (before == after || same(schema, pointer, before, after))
}

/// Where `path` spans a list, its items' order is not what is create-only.
fn differs_at(schema: &Schema, path: &PropertyPath, before: &Value, after: &Value) -> bool {
    let (mut unmatched, pointer) = (path.select(before), path.to_string());
    let all_matched = path.select(after).into_iter().all(|after| {
        let position = unmatched.iter().position(|before| is_unchanged(schema, &pointer, before, after));
        position.map(|position| unmatched.swap_remove(position)).is_some()
    });
    !(all_matched && unmatched.is_empty())
}
