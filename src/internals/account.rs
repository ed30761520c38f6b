//! A local cloud and a state store, both in memory.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::Sandbox;
use crate::accounts::{Accounts, Settings, StatePlace};
use crate::aws::Session;
use crate::error::Result;
use crate::local::LocalCloud;
use crate::redact::Redactor;
use crate::store::{Condition, MemoryStore, Object, Store, Version, Written};
use crate::value::Json;

/// From within a region.
const AWS_ROUND_TRIP: Duration = Duration::from_millis(50);

pub struct Account {
    cloud: LocalCloud,
    store: DistantStore,
}

impl Default for Account {
    /// Nothing takes any time.
    fn default() -> Self {
        let store = DistantStore { objects: MemoryStore::default(), round_trip: Duration::ZERO };
        Self { cloud: LocalCloud::in_memory(), store }
    }
}

impl Account {
    pub fn at_aws_pace() -> Self {
        let account = Self::default().with_round_trip(AWS_ROUND_TRIP);
        account.cloud.set_pace(1.0);
        account
    }

    /// For each call to a service or to the store.
    pub fn with_round_trip(self, round_trip: Duration) -> Self {
        self.cloud.set_latency(round_trip);
        Self { store: DistantStore { round_trip, ..self.store }, ..self }
    }

    /// `duration` says how long an operation on a resource with the given properties takes.
    pub fn with_durations(self, duration: impl Fn(&Json) -> Duration + Send + 'static) -> Self {
        self.cloud.set_durations(move |_, properties| duration(properties));
        self
    }

    /// As a new process would.
    pub async fn connect(&self) -> Sandbox {
        let session = Session::over(self.cloud.http_client(), LocalCloud::default_region());
        let settings =
            Settings { state: StatePlace::Local(Arc::new(self.store.clone())), role_arn: None, schema_cache: None };
        Sandbox::new(Accounts::connect(session, settings, Redactor::default()).await.expect("an account"))
    }
}

#[derive(Clone)]
struct DistantStore {
    objects: MemoryStore,
    round_trip: Duration,
}

impl DistantStore {
    async fn reach(&self) -> &MemoryStore {
        if !self.round_trip.is_zero() {
            tokio::time::sleep(self.round_trip).await;
        }
        &self.objects
    }
}

#[async_trait]
impl Store for DistantStore {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.reach().await.get(key).await
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        self.reach().await.put(key, body, condition).await
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        self.reach().await.delete(key, version).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.reach().await.list(folder).await
    }

    fn address(&self, key: &str) -> String {
        self.objects.address(key)
    }
}
