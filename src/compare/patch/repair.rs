//! Gives the values of a read the types that its own schema asks for.
//!
//! Cloud Control validates the whole patched model, so a number that a read handler returns as text
//! would fail every update, whatever it was for.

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
        }
        Json::Object(entries) => entries.iter_mut().for_each(|(key, value)| repair(&place.child(key), value)),
        _ => {}
    }
}
