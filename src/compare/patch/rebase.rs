//! An edit of a list or a document, made on top of what was changed there by hand.
//!
//! Such a value is sent whole. Its named items and its keys that the template did not change
//! take their live value first, so that editing one tag or index does not reset the next.

use std::collections::HashSet;

use super::PatchInput;
use super::site::Site;
use crate::catalog::Schema;
use crate::compare::drift;
use crate::compare::equivalence::{Comparer, Extras, Object, is_other_choice, live_key, member};
use crate::compare::place::{Place, item_name};
use crate::compare::same::same_at;
use crate::value::{Json, Value, child_pointer};

/// The declared values that differ from the live ones, and that the patch leaves so. Each is a
/// JSON pointer in which an item of a list goes by its name.
pub fn left_as_they_are(schema: &Schema, input: &PatchInput) -> Vec<String> {
    let claims = input.attached.claims(schema, input.live);
    let comparer = Comparer { properties: input.desired, claims: &claims, extras: Extras::Any };
    let (root, mut kept) = (Place::root(schema), Vec::new());
    for difference in drift(schema, input.desired, input.live, input.attached).differences {
        let site = Site::root(&root, input).descend(&difference.path);
        let (desired, live) = (&difference.expected, Some(&difference.actual).filter(|live| !live.is_null()));
        if desired.is_null() || site.is_fixed() || site.holds_untouched() {
            continue;
        }
        if !site.keeps_live(desired, live) {
            kept.extend(rebase(&comparer, &site, desired, live).kept);
        } else if !comparer.agrees(&site.place.holding(desired), input.desired, desired, &difference.actual) {
            kept.push(difference.path);
        }
    }
    kept
}

pub struct Rebased {
    pub value: Json,
    pub kept: Vec<String>,
}

pub fn rebase(comparer: &Comparer, site: &Site, desired: &Json, live: Option<&Json>) -> Rebased {
    let mut merger = Merger { comparer, kept: Vec::new() };
    let merged = live.filter(|_| site.can_be_rebased()).and_then(|live| {
        merger.inside(
            &site.place.holding(desired),
            site.pointer(),
            Versions { previous: &site.previous, desired },
            live,
        )
    });
    Rebased { value: merged.unwrap_or_else(|| desired.clone()), kept: merger.kept }
}

/// What the earlier declarations had at a place, and what is declared there now.
#[derive(Clone, Copy)]
struct Versions<'a> {
    previous: &'a [&'a Value],
    desired: &'a Json,
}

impl Versions<'_> {
    /// The text of an earlier secret is not known, so a secret counts as edited.
    fn is_unedited(&self, place: &Place) -> bool {
        let desired = Value::from(self.desired);
        self.previous.iter().all(|before| !before.has_secret() && same_at(place, before, &desired))
    }
}

struct Merger<'a> {
    comparer: &'a Comparer<'a>,
    kept: Vec<String>,
}

impl Merger<'_> {
    /// `None` for a value that has no parts to tell apart.
    fn inside(&mut self, place: &Place, label: &str, versions: Versions, live: &Json) -> Option<Json> {
        match (versions.desired, live) {
            (Json::Object(ours), Json::Object(theirs))
                if versions.previous.iter().all(|before| before.as_map().is_some())
                    && !is_other_choice(ours, theirs) =>
            {
                Some(self.object(place, label, versions, ours, theirs).into())
            }
            (Json::Array(ours), Json::Array(theirs)) if are_named(ours) && are_named(theirs) => {
                Some(self.named_items(&place.item(), label, versions, ours, theirs).into())
            }
            _ => None,
        }
    }

    /// `None` leaves the value out, as the live resource does.
    fn part(&mut self, place: &Place, label: &str, holder: &Json, versions: Versions, live: &Json) -> Option<Json> {
        let Versions { desired, .. } = versions;
        let place = &place.holding(desired);
        if let Some(merged) = self.inside(place, label, versions, live) {
            return Some(merged);
        }
        let is_kept = versions.is_unedited(place)
            && place.without_write_only(desired) == *desired
            && !self.comparer.agrees(place, holder, desired, live);
        if !is_kept {
            return Some(desired.clone());
        }
        self.kept.push(label.to_owned());
        (!live.is_null()).then(|| live.clone())
    }

    fn object(&mut self, place: &Place, label: &str, versions: Versions, ours: &Object, theirs: &Object) -> Object {
        let mut merged = Object::new();
        for (key, desired) in ours {
            let live = member(place, ours, theirs, key);
            let previous: Option<Vec<&Value>> = versions.previous.iter().map(|before| before.get(key)).collect();
            let value = match previous.filter(|_| !live.is_null() || !place.node.required().contains(key.as_str())) {
                Some(previous) => {
                    let inner = Versions { previous: &previous, desired };
                    self.part(&place.child(key), &child_pointer(label, key), versions.desired, inner, live)
                }
                None => Some(desired.clone()),
            };
            merged.extend(value.map(|value| (key.clone(), value)));
        }
        // In an edited item, what the service filled in may not suit the new values.
        let undeclared = if place.in_document {
            self.comparer.foreign_keys(place, ours, theirs)
        } else if versions.is_unedited(place) {
            let declared: HashSet<&String> = ours.keys().filter_map(|key| live_key(place, ours, theirs, key)).collect();
            theirs.keys().filter(|key| !declared.contains(key)).collect()
        } else {
            Vec::new()
        };
        let was_never_ours = |key: &&String| versions.previous.iter().all(|before| before.get(key).is_none());
        let undeclared = undeclared.into_iter().filter(was_never_ours);
        merged.extend(undeclared.filter_map(|key| Some((key.clone(), theirs.get(key)?.clone()))));
        merged
    }

    fn named_items(&mut self, item: &Place, label: &str, list: Versions, ours: &[Json], theirs: &[Json]) -> Vec<Json> {
        let earlier: Vec<Vec<(Json, &Value)>> = list.previous.iter().map(|before| plain_items(before)).collect();
        let mut merged = Vec::new();
        for desired in ours {
            let name = item_name(desired);
            let namesakes = earlier
                .iter()
                .map(|items| items.iter().find(|(plain, _)| item_name(plain) == name).map(|found| found.1));
            let Some(previous) = namesakes.collect::<Option<Vec<&Value>>>() else {
                merged.push(desired.clone());
                continue;
            };
            let live = theirs.iter().find(|live| item_name(live) == name).unwrap_or_default();
            let label = child_pointer(label, &name.unwrap_or_default().join(":"));
            merged.extend(self.part(item, &label, desired, Versions { previous: &previous, desired }, live));
        }
        merged
    }
}

/// Each item as JSON, with null for a secret, and as it is.
fn plain_items(list: &Value) -> Vec<(Json, &Value)> {
    let items = list.as_list().unwrap_or_default().iter();
    items.map(|item| (item.to_json_with_nulls(), item)).collect()
}

/// Whether each item has a name of its own.
fn are_named(items: &[Json]) -> bool {
    let mut names = HashSet::new();
    items.iter().all(|item| item_name(item).is_some_and(|name| names.insert(name)))
}
