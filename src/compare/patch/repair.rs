//! Mends what a read returned against its own schema.
//!
//! Cloud Control validates the whole patched model, so a stray `null` from a read handler would
//! fail every update, whatever it was for.

use crate::compare::place::Place;
use crate::value::{Json, Value};

pub fn repair(place: &Place, value: &mut Json) {
    if !place.node.is_defined() || place.is_create_only() || place.is_read_only() {
        return;
    }
    let read = Value::from(&*value);
    if let Ok(coerced) = place.node.coerce(read.clone(), &place.path.to_string())
        && coerced.kind() != read.kind()
        && let Some(json) = coerced.to_json()
    {
        *value = json;
    }
    match value {
        Json::Array(items) => {
            let place = place.item();
            items.iter_mut().for_each(|item| repair(&place, item));
            items.retain(|item| !is_debris(&place, item));
        }
        Json::Object(entries) => {
            // To the bundled schema, a property that is merely new looks unknown too.
            let refuses_unknown = place.node.is_closed() && !place.schema.is_snapshot();
            entries.retain(|key, value| {
                let place = place.child(key);
                repair(&place, value);
                if place.node.is_defined() { !is_debris(&place, value) } else { !refuses_unknown }
            });
        }
        _ => {}
    }
}

/// A value that says nothing, and that the schema refuses.
fn is_debris(place: &Place, value: &Json) -> bool {
    let is_refused = match value {
        Json::Null => !place.node.kinds().is_empty(),
        Json::Object(entries) => entries.is_empty() && !place.node.required().is_empty(),
        Json::String(text) => text.is_empty() && place.node.coerce("".into(), "").is_err(),
        _ => false,
    };
    is_refused && !place.is_create_only() && !place.is_read_only()
}
