//! Keeps `state-schema/` in step with the stored types, and every released sample readable.

use std::fs;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::SavedPlan;
use crate::names::AccountId;
use crate::state::{self, Document, Lock, Segment, State};
use crate::value::Json;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("state-schema")
}

fn samples(name: &str) -> Vec<PathBuf> {
    let versions = fs::read_dir(folder().join("samples")).unwrap();
    let samples: Vec<PathBuf> = versions.map(|version| version.unwrap().path().join(format!("{name}.json"))).collect();
    assert!(!samples.is_empty());
    samples
}

/// Whether all of `stored` is in `read`, which a later version may have added to.
fn is_kept(stored: &Json, read: &Json) -> bool {
    match (stored, read) {
        (Json::Object(stored), Json::Object(read)) => {
            let is_upgraded = |key: &str, stored: &Json, read: &Json| key == "format" && *stored == 1 && *read == 2;
            stored.iter().all(|(key, stored)| {
                read.get(key).is_some_and(|read| is_kept(stored, read) || is_upgraded(key, stored, read))
            })
        }
        (Json::Array(stored), Json::Array(read)) => {
            stored.len() == read.len() && stored.iter().zip(read).all(|(stored, read)| is_kept(stored, read))
        }
        _ => stored == read,
    }
}

fn check<T: JsonSchema + Serialize + DeserializeOwned>(name: &str, kind: Document) {
    let (path, schema) = (folder().join(format!("{name}.schema.json")), state::encode_pretty(&schema_for!(T)).unwrap());
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        fs::write(&path, &schema).unwrap();
    }
    assert!(fs::read(&path).unwrap() == schema, "{name} has changed; see state-schema/README.md");

    for sample in samples(name) {
        let bytes = fs::read(&sample).unwrap();
        let read =
            serde_json::to_value(state::decode::<T>(&bytes, kind, Some(&AccountId::new("123456789012"))).unwrap())
                .unwrap();
        assert!(is_kept(&serde_json::from_slice(&bytes).unwrap(), &read), "{sample:?} does not open whole");
    }
}

#[test]
fn state() {
    check::<State>("state", Document::State);
}

#[test]
fn lock() {
    check::<Lock>("lock", Document::Lock);
}

#[test]
fn segment() {
    check::<Segment>("segment", Document::Segment);
}

#[test]
fn saved_plan() {
    check::<SavedPlan>("plan", Document::SavedPlan);
    for sample in samples("plan") {
        assert!(!SavedPlan::read(&sample).unwrap().shown().is_empty());
    }
}
