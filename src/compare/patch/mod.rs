//! The JSON patch that makes the planned changes to a live model, and no others.
//!
//! Cloud Control applies a patch to what it reads, and hands the result to the update handler as
//! the whole desired state. So [`target`] works out that state, [`repair`] makes it valid, and the
//! patch is its difference from the read. [`obstacles`] then takes out what the handler would refuse.

mod blame;
mod members;
#[cfg(test)]
mod obstacle_tests;
mod obstacles;
#[cfg(test)]
mod properties;
mod rebase;
mod repair;
mod site;
mod target;
#[cfg(test)]
mod tests;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation};

pub use self::obstacles::{Cleared, Draft};
pub use self::rebase::left_as_they_are;
use super::Attached;
use super::equivalence::Object;
use super::place::Place;
use crate::catalog::Schema;
use crate::value::{Json, Value};

pub struct PatchInput<'a> {
    pub live: &'a Json,
    /// With secrets revealed.
    pub desired: &'a Json,
    /// What was declared before, and by any failed attempt. It tells what is ours to remove.
    pub previous: &'a [&'a Value],
    /// The pointers whose declared value changed, or whose drift is to be reverted. These are made
    /// exactly as desired, and write-only values can be judged by nothing else.
    pub changed: &'a [String],
    /// Those of `changed` at which nothing that was done by hand stays.
    pub reverted: &'a [String],
    /// The pointers whose desired value cannot be had. They keep the live one.
    pub untouched: &'a [String],
    pub attached: &'a Attached,
}

/// `None` if there is nothing to send. Create-only and read-only values are never touched.
pub fn patch(schema: &Schema, input: &PatchInput) -> Option<Patch> {
    let root = Place::root(schema);
    // A read that does return a write-only value gives no right to leave it out, or to remove it.
    let live = root.without_write_only(input.live);
    let mut target = target::build(&root, input, &live)?;
    repair::repair(&root, &mut target);
    let mut operations = Vec::new();
    difference(&root, live.as_object()?, target.as_object()?, &mut operations);
    (!operations.is_empty()).then_some(Patch(operations))
}

/// Only `add` sets a value: it works whether or not the key is there, and on write-only paths.
fn difference(place: &Place, live: &Object, target: &Object, operations: &mut Vec<PatchOperation>) {
    let pointer = |key: &str| PointerBuf::from_tokens(place.path.child(key).segments());
    let removed = live.keys().filter(|key| !target.contains_key(*key));
    operations.extend(removed.map(|key| PatchOperation::Remove(RemoveOperation { path: pointer(key) })));
    for (key, value) in target.iter().filter(|(key, value)| live.get(*key) != Some(value)) {
        let inner = place.child(key);
        // A handler may hold a free-form object as text, in which no pointer can be followed.
        let has_members = !inner.is_free_form() || inner.is_tags() || inner.node.entry().is_defined();
        match (live.get(key), value) {
            (Some(Json::Object(live)), Json::Object(target)) if has_members => {
                difference(&inner, live, target, operations)
            }
            _ => operations.push(PatchOperation::Add(AddOperation { path: pointer(key), value: value.clone() })),
        }
    }
}
