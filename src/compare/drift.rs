//! Where a live model has moved away from what was declared.

use super::equivalence::{Comparer, Extras, Object, is_other_choice, member};
use super::place::{Place, is_hollow};
use super::siblings::{Attached, Claims};
use crate::catalog::tables::grants::GRANTS;
use crate::catalog::{PropertyPath, Schema};
use crate::value::Json;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// The pointers of declared values that a read does not return.
    pub unchecked: Vec<String>,
}

/// A list or a document is reported whole. A value that is absent is null.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: String,
    pub expected: Json,
    pub actual: Json,
}

/// Only declared properties are compared, and those that grant access.
pub fn drift(schema: &Schema, declared: &Json, live: &Json, attached: &Attached) -> Comparison {
    let claims = attached.claims(schema, live);
    let comparer = Comparer { properties: declared, claims: &claims, extras: Extras::Explained };
    let (root, mut comparison) = (Place::root(schema), Comparison::default());
    let mut expected = declared.as_object().cloned().unwrap_or_default();
    for grant in schema.entries(GRANTS).copied().flatten() {
        if let Some(granted) = live.get(grant).filter(|granted| !is_hollow(granted)) {
            expected.entry(*grant).or_insert(if granted.is_array() { Json::Array(Vec::new()) } else { Json::Null });
        }
    }
    comparison.compare(&comparer, &root, declared, &expected, live.as_object().unwrap_or(&Object::new()));
    comparison.note_unchecked(&root, declared);
    comparison
}

impl Comparison {
    fn compare(&mut self, comparer: &Comparer, place: &Place, holder: &Json, ours: &Object, theirs: &Object) {
        for (key, declared) in ours {
            let (inner, live) = (place.child(key).holding(declared), member(place, ours, theirs, key));
            match (declared, live) {
                _ if comparer.agrees(&inner, holder, declared, live) => {}
                (Json::Object(ours), Json::Object(theirs)) if !inner.in_document && !is_other_choice(ours, theirs) => {
                    self.compare(comparer, &inner, declared, ours, theirs);
                }
                _ => self.note(&inner.path, declared, live),
            }
        }
        for key in comparer.foreign_keys(place, ours, theirs) {
            self.note(&place.path.child(key), &Json::Null, theirs.get(key).unwrap_or_default());
        }
    }

    fn note(&mut self, path: &PropertyPath, expected: &Json, actual: &Json) {
        self.differences.push(Difference {
            path: path.to_string(),
            expected: expected.clone(),
            actual: actual.clone(),
        });
    }

    fn note_unchecked(&mut self, place: &Place, declared: &Json) {
        if place.is_unreadable() {
            let pointer = place.path.to_string();
            if !self.unchecked.contains(&pointer) {
                self.unchecked.push(pointer);
            }
        } else if let Json::Object(entries) = declared {
            entries.iter().for_each(|(key, value)| self.note_unchecked(&place.child(key), value));
        } else if let Json::Array(items) = declared {
            items.iter().for_each(|item| self.note_unchecked(&place.item(), item));
        }
    }
}

/// The declared, readable create-only paths whose live value is not the desired one.
pub fn moved_create_only(schema: &Schema, live: &Json, desired: &Json) -> Vec<PropertyPath> {
    let comparer = Comparer { properties: desired, claims: &Claims::default(), extras: Extras::Explained };
    let has_moved = |path: &&PropertyPath| {
        let Some((key, parent)) = path.segments().split_last() else { return false };
        let (place, theirs) = (Place::at(schema, path), path.select_json(live));
        let differs = |holder: &Json| {
            let ours = holder.get(key);
            ours.is_some_and(|ours| !theirs.iter().any(|theirs| comparer.agrees(&place, holder, ours, theirs)))
        };
        !theirs.is_empty() && PropertyPath::from_iter(parent).select_json(desired).into_iter().any(differs)
    };
    schema.create_only().iter().filter(has_moved).cloned().collect()
}
