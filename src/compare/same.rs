//! Whether two declarations say the same thing.

use super::document;
use super::place::Place;
use crate::catalog::{Kind, PropertyPath, Schema};
use crate::value::Value;

/// Whether two conformed values at `pointer` are equal, but for the order of an unordered list and
/// for a document being text or an object.
pub fn same(schema: &Schema, pointer: &str, a: &Value, b: &Value) -> bool {
    a == b || same_at(&Place::at(schema, &PropertyPath::parse(pointer)), a, b)
}

pub(super) fn same_at(place: &Place, a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Map(a), Value::Map(b)) => {
            let matches = |(key, a): (&String, &Value)| b.get(key).is_some_and(|b| same_at(&place.child(key), a, b));
            a.len() == b.len() && a.iter().all(matches)
        }
        (Value::List(a), Value::List(b)) => a.len() == b.len() && same_items(place, a, b),
        // Where only text is allowed, even its white space may matter to a reader.
        (Value::String(text), other) | (other, Value::String(text)) if place.node.kinds().contains(&Kind::Object) => {
            document::from_json(text).is_some_and(|parsed| same_at(place, &Value::from(&parsed), other))
        }
        _ => false,
    }
}

fn same_items(place: &Place, a: &[Value], b: &[Value]) -> bool {
    let item = place.item();
    if place.has_meaningful_order() || place.node.is_ordered().unwrap_or(!place.is_tags()) {
        return a.iter().zip(b).all(|(a, b)| same_at(&item, a, b));
    }
    let mut unmatched: Vec<&Value> = b.iter().collect();
    a.iter().all(|a| unmatched.iter().position(|b| same_at(&item, a, b)).map(|at| unmatched.remove(at)).is_some())
}
