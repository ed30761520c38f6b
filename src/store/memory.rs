//! A store for tests. Its clones share their objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;

use super::{Condition, Object, Store, Version, Written};
use crate::error::Result;

#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<String, Bytes>>>);

fn object(body: &Bytes) -> Object {
    Object { body: body.clone(), version: Version::of(body) }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        Ok(self.0.lock().unwrap().get(key).map(object))
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        let mut objects = self.0.lock().unwrap();
        if !condition.holds_for(objects.get(key).map(object).as_ref()) {
            return Ok(Written::Conflict);
        }
        let version = Version::of(&body);
        objects.insert(key.to_owned(), body);
        Ok(Written::Stored(version))
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        let mut objects = self.0.lock().unwrap();
        if version.is_none_or(|version| Condition::At(version).holds_for(objects.get(key).map(object).as_ref())) {
            objects.remove(key);
        }
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let prefix: String = folder.split_terminator('/').map(|part| format!("{part}/")).collect();
        let objects = self.0.lock().unwrap();
        let names: BTreeSet<_> =
            objects.keys().filter_map(|key| key.strip_prefix(&prefix)?.split('/').next()).collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    fn address(&self, key: &str) -> String {
        format!("memory://{key}")
    }
}
