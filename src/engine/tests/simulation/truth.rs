//! Changes made by hand, and the check that a run changes nothing but what its plan showed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;

use crate::engine::tests::templates::{ROLE, ROLE_POLICY, SECRET};
use crate::engine::tests::world::World;
use crate::local::controls::{Key, Status, Verb};
use crate::names::Identifier;
use crate::plan::{Action, Change, Plan, PropertyChange};
use crate::provider::ProviderId;
use crate::redact::MASK;
use crate::state::{Record, State, Work};
use crate::value::{Json, Value, child_pointer, pointers_overlap};

/// Edits values that the templates declare, and adds tags that they do not. Gives what it touched.
pub fn change_by_hand(world: &World, rng: &mut Rng) -> Vec<Identifier> {
    let chosen = world.cloud.resources().into_keys().filter(|key| key.type_name.as_str() != SECRET && rng.u8(..3) == 0);
    let chosen: Vec<Key> = chosen.collect();
    for key in &chosen {
        world.cloud.edit(key.type_name.as_str(), key.identifier.as_str(), |model| {
            let mark = rng.u16(100..900);
            for (name, value) in model.as_object_mut().unwrap().iter_mut().filter(|_| rng.bool()).collect::<Vec<_>>() {
                match (name.as_str(), value) {
                    ("DelaySeconds" | "VisibilityTimeout", value) => *value = json!(mark),
                    ("Description" | "DisplayName", value) => *value = json!(format!("by hand {mark}")),
                    ("Tags", Json::Array(tags)) => retag(tags, mark),
                    _ => {}
                }
            }
        });
    }
    chosen.into_iter().map(|key| key.identifier).collect()
}

fn retag(tags: &mut Vec<Json>, mark: u16) {
    let key = ["note", "owner", "cost"][usize::from(mark % 3)];
    tags.retain(|tag| tag["Key"] != key);
    tags.extend((!mark.is_multiple_of(4)).then(|| json!({"Key": key, "Value": format!("by hand {mark}")})));
}

/// The account at one moment.
pub struct Snapshot {
    resources: BTreeMap<Key, Json>,
    mutations: usize,
}

/// The plans that some runs showed, and the states that they went through.
pub struct Shown {
    pub plans: Vec<Plan>,
    pub states: Vec<State>,
}

impl Snapshot {
    pub fn of(world: &World) -> Self {
        Self { resources: world.cloud.resources(), mutations: world.cloud.mutations().len() }
    }

    pub fn check_only_changed_as(&self, shown: &Shown, world: &World) {
        let (now, mutations) = (world.cloud.resources(), world.cloud.mutations());
        for (key, before) in &self.resources {
            let was = |verb| {
                let ours = mutations[self.mutations..].iter().filter(|done| done.type_name == key.type_name);
                let mut ours = ours.filter(|done| done.identifier.as_ref() == Some(&key.identifier));
                ours.any(|done| done.verb == verb && (verb == Verb::Create || done.status == Status::Success))
            };
            let changes = shown.changes_to(key);
            // Direct calls are in no list of operations. What they make is known by its mark.
            let is_remade =
                |after: &Json| was(Verb::Create) || mark(after).is_some_and(|new| mark(before) != Some(new));
            let went = was(Verb::Delete) || now.get(key).is_none_or(is_remade) && key.type_name.as_str() != ROLE_POLICY;
            if went && shown.records_of(key).next().is_some() && !shown.was_half_deleted(key) {
                assert!(changes.iter().any(|change| change.disposal().is_some()), "{key:?} was deleted unplanned");
            }
            let Some(after) = now.get(key).filter(|after| !is_remade(after)) else { continue };
            // A plan shows one earlier form of a list, though a failed update leaves two in question.
            let is_in_doubt = shown.records_of(key).any(|record| !record.attempted.is_empty());
            for pointer in differences("", &keyed(before), &keyed(after)) {
                let shows = |change: &&Change| {
                    change.resolves_again.contains(&pointer)
                        || change.sends_again.contains(&pointer)
                        || matches!(change.action, Action::Remove { .. }) && shown.follows_a_secret(key, &pointer)
                        || change.properties.iter().any(|property| covers(property, &pointer, is_in_doubt))
                };
                assert!(changes.iter().any(shows), "{pointer} of {key:?} changed unplanned, from {before} to {after}");
            }
        }
    }
}

impl Shown {
    fn records_of(&self, key: &Key) -> impl Iterator<Item = &Record> {
        let records = self.states.iter().flat_map(State::records).map(|(_, record)| &**record);
        records.filter(|record| record.is_same_resource(&key.type_name, &key.identifier))
    }

    /// Recovery finishes the direct delete of a role, which an earlier plan showed.
    fn was_half_deleted(&self, key: &Key) -> bool {
        let open = self.states.iter().flat_map(|state| state.pending.values());
        let mut deletes = open.filter(|open| open.provider == Some(ProviderId::Fast) && open.work == Work::Delete);
        key.type_name.as_str() == ROLE
            && deletes.any(|delete| self.records_of(key).any(|record| record.instance == delete.instance))
    }

    /// A rollback cannot restore a rotated secret, so a reader that it saves from deletion gets the new one.
    fn follows_a_secret(&self, key: &Key, pointer: &str) -> bool {
        let mut models =
            self.records_of(key).filter_map(|record| record.applied().to_json_with(&|_| Some(MASK.into())));
        models.any(|model| keyed(&model).pointer(pointer).is_some_and(|value| value == MASK))
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.plans.iter().flat_map(|plan| &plan.stacks).flat_map(|stack| &stack.changes)
    }

    /// A design uses no logical id in two stacks.
    fn changes_to(&self, key: &Key) -> Vec<&Change> {
        let records = self.states.iter().flat_map(State::records);
        let held = records.filter(|(_, record)| record.is_same_resource(&key.type_name, &key.identifier));
        let addresses: BTreeSet<_> = held.map(|(address, _)| address).collect();
        let is_about_it = |change: &&Change| {
            addresses.contains(&change.address) || change.takeover.iter().any(|moved| addresses.contains(&moved.from))
        };
        self.changes().filter(is_about_it).collect()
    }

    /// The readers that were to be deleted ahead of what they read.
    pub fn taken_down(&self) -> impl Iterator<Item = Identifier> {
        let instances: BTreeSet<_> =
            self.changes().flat_map(|change| &change.takes_down).map(|it| &it.instance).collect();
        let records = self.states.iter().flat_map(State::records).map(|(_, record)| record);
        records.filter(move |record| instances.contains(&record.instance)).map(|record| record.identifier.clone())
    }
}

/// A change to a list of tags shows only the tags that differ, unless a secret hides them all.
fn covers(change: &PropertyChange, pointer: &str, is_whole: bool) -> bool {
    let as_model = |side: &Option<Value>, unknown: &str| {
        let tags = side.as_ref().and_then(|tags| tags.to_json_with(&|_| Some(unknown.into())));
        keyed(&json!({"Tags": tags}))
    };
    pointers_overlap(&change.path, pointer)
        && (is_whole
            || change.path != "/Tags"
            || change.has_secret()
            || change.before.as_ref().and_then(Value::as_str) == Some(MASK)
            || as_model(&change.before, "old").pointer(pointer) != as_model(&change.after, "new").pointer(pointer))
}

fn mark(model: &Json) -> Option<Json> {
    keyed(model)["Tags"].get("cloudlane:instance").cloned()
}

/// With its tags as a map.
fn keyed(model: &Json) -> Json {
    let tags = model["Tags"].as_array().into_iter().flatten();
    let mut model = model.clone();
    model["Tags"] = tags.map(|tag| (tag["Key"].as_str().unwrap(), tag["Value"].clone())).collect();
    model
}

fn differences(pointer: &str, before: &Json, after: &Json) -> Vec<String> {
    match (before, after) {
        (Json::Object(old), Json::Object(new)) => {
            let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
            keys.into_iter()
                .flat_map(|key| differences(&child_pointer(pointer, key), &before[key], &after[key]))
                .collect()
        }
        _ => Vec::from_iter((before != after).then(|| pointer.to_owned())),
    }
}
