//! The undeclared values of a resource, as `drift --record` keeps them.
//!
//! Nobody knows which undeclared text is a secret. So numbers, switches and words from a schema's
//! enum are kept as they are, and anything else only as a short salted digest.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::equivalence::{Comparer, Extras};
use super::place::{Place, is_hollow, is_system_tag, tag_key};
use super::{Attached, Difference};
use crate::catalog::{PropertyPath, Schema};
use crate::value::{Json, Value};

/// Enough to notice a change, and too little to confirm a guess at a long secret.
const DIGEST_BYTES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recording {
    /// By JSON pointer.
    values: BTreeMap<String, Kept>,
    /// A digest of each declared property. Once a deploy changes one, what was recorded in it says nothing.
    declared: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Kept {
    Plain(Json),
    Digest(String),
}

impl Recording {
    pub fn of(schema: &Schema, declared: &Value, live: &Json, attached: &Attached, salt: &str) -> Self {
        let claims = attached.claims(schema, live);
        let comparer = Comparer { properties: live, claims: &claims, extras: Extras::Explained };
        let mut recorder = Recorder { comparer, salt, values: BTreeMap::new() };
        recorder.visit(&Place::root(schema), Some(declared), live);
        let properties = declared.as_map().into_iter().flatten();
        let digests = properties
            .map(|(name, value)| (name.clone(), digest(salt, serde_json::to_value(value).unwrap_or_default())));
        Self { values: recorder.values, declared: digests.collect() }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Where `now`, which was recorded from `live`, is not as this one.
    pub fn differences(&self, now: &Self, live: &Json) -> Vec<Difference> {
        let has_moved = |pointer: &&String| {
            let path = PropertyPath::parse(pointer);
            let property = path.keys().next().unwrap_or_default();
            self.values.get(*pointer) != now.values.get(*pointer)
                && self.declared.get(property) == now.declared.get(property)
        };
        let pointers: BTreeSet<&String> = self.values.keys().chain(now.values.keys()).filter(has_moved).collect();
        let difference = |pointer: &String| Difference {
            path: pointer.clone(),
            expected: match self.values.get(pointer) {
                Some(Kept::Plain(value)) => value.clone(),
                Some(Kept::Digest(_)) => "(as recorded)".into(),
                None => Json::Null,
            },
            actual: live.pointer(pointer).cloned().unwrap_or_default(),
        };
        pointers.into_iter().map(difference).collect()
    }
}

struct Recorder<'a> {
    comparer: Comparer<'a>,
    salt: &'a str,
    values: BTreeMap<String, Kept>,
}

impl Recorder<'_> {
    fn visit(&mut self, place: &Place, declared: Option<&Value>, live: &Json) {
        let place = &place.holding(live);
        match (declared, live) {
            _ if place.is_read_only() || place.is_unreadable() => {}
            (None | Some(Value::Map(_)), Json::Object(entries)) if !place.in_document => {
                for (key, value) in entries.iter().filter(|(key, _)| !(place.is_tags() && is_system_tag(key))) {
                    self.visit(&place.child(key), declared.and_then(|declared| declared.get(key)), value);
                }
            }
            (None, _) => self.keep(place, live),
            // A declared list may hold undeclared settings, in its items or as items.
            (Some(list @ Value::List(_)), _) if !list.has_secret() => self.keep(place, live),
            (Some(_), _) => {}
        }
    }

    fn keep(&mut self, place: &Place, live: &Json) {
        let is_choice =
            |word| place.node.keyword("enum").and_then(Json::as_array).is_some_and(|all| all.contains(word));
        let kept = match self.canonical(place, live) {
            hollow if is_hollow(&hollow) => return,
            _ if place.is_named() && (live.is_boolean() || live.is_number() || is_choice(live)) => {
                Kept::Plain(live.clone())
            }
            other => Kept::Digest(digest(self.salt, other)),
        };
        self.values.insert(place.path.to_string(), kept);
    }

    /// Without the order that a service chose, or what it and sibling resources add.
    fn canonical(&self, place: &Place, live: &Json) -> Json {
        match live {
            Json::Array(items) => {
                let is_own = |item: &&Json| {
                    !(place.is_tags() && is_system_tag(tag_key(item)) || self.comparer.is_attached(place, item))
                };
                let mut items: Vec<Json> =
                    items.iter().filter(is_own).map(|item| self.canonical(&place.item(), item)).collect();
                if !place.has_meaningful_order() {
                    items.sort_by_cached_key(Json::to_string);
                }
                items.into()
            }
            Json::Object(entries) => {
                let members =
                    entries.iter().filter(|(key, value)| !is_hollow(value) && !place.child(key).is_read_only());
                let members = members.map(|(key, value)| (key, self.canonical(&place.child(key), value)));
                Json::from_iter(BTreeMap::from_iter(members))
            }
            scalar => scalar.clone(),
        }
    }
}

fn digest(salt: &str, mut value: Json) -> String {
    value.sort_all_objects();
    hex::encode(&Sha256::digest(format!("{salt}/{value}"))[..DIGEST_BYTES])
}
