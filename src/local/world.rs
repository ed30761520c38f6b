//! All that the cloud remembers. It changes only through [`Change`]s, so a log of them rebuilds it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::names::{Identifier, Region, TypeName};

const TOKEN_LIFETIME: Duration = Duration::from_hours(36);
const REQUEST_LIFETIME: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub region: Region,
    pub type_name: TypeName,
    pub identifier: Identifier,
}

impl Key {
    pub fn new(region: &Region, type_name: &str, identifier: &str) -> Self {
        Self { region: region.clone(), type_name: TypeName::new(type_name), identifier: Identifier::new(identifier) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resource {
    pub key: Key,
    /// Write-only values included.
    pub model: Json,
    /// What no other resource of the type may share, besides the identifier.
    pub unique_names: Vec<String>,
    /// The VPCs, subnets and security groups that cannot be deleted while this exists.
    pub holds: Vec<String>,
    /// Made-up values whose real form is not known, and which therefore pass for any form.
    pub placeholders: Vec<String>,
    /// Each value that a secret or parameter has had, oldest first.
    pub versions: Vec<Version>,
    /// The tags of a type whose service has them, though its schema does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmodelled_tags: Vec<Json>,
    /// Until then a table is being made, new code does not run, and a role or a profile has not spread.
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    pub ready_at: Duration,
}

impl Resource {
    pub fn new(key: Key, model: Json) -> Self {
        let (unique_names, holds, placeholders, versions, unmodelled_tags, ready_at) = Default::default();
        Self { key, model, unique_names, holds, placeholders, versions, unmodelled_tags, ready_at }
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.model.pointer(pointer)?.as_str()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub id: String,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verb {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Pending,
    InProgress,
    Success,
    Failed,
    CancelInProgress,
    CancelComplete,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::InProgress, Self::Success, Self::Failed, Self::CancelInProgress, Self::CancelComplete];

    pub fn is_running(self) -> bool {
        matches!(self, Self::Pending | Self::InProgress | Self::CancelInProgress)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandlerFailure {
    pub code: String,
    pub message: String,
}

impl HandlerFailure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}

/// A Cloud Control request. Its outcome is decided when it is accepted, and shown when it ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub serial: u64,
    pub request_token: String,
    pub client_token: Option<String>,
    /// A digest of the call, to tell a replay from another use of the client token.
    pub fingerprint: String,
    pub verb: Verb,
    pub region: Region,
    pub type_name: TypeName,
    pub identifier: Option<Identifier>,
    /// A made-up identifier is not shown until the end.
    pub identifier_was_given: bool,
    /// At AWS's pace, when a create shows any identifier, and a read first finds the resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readable_at: Option<Duration>,
    /// The resource on which no other operation may start meanwhile.
    pub occupies: Option<Key>,
    pub status: Status,
    pub failure: Option<HandlerFailure>,
    pub at_end: Vec<Change>,
    pub started: Duration,
    pub ends: Duration,
    /// By the caller's clock, which runs on while tokio's is paused.
    pub event_time: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Put(Arc<Resource>),
    Remove(Key),
    Operation(Arc<Operation>),
    End(u64),
    Count(String, u64),
}

#[derive(Default)]
pub struct World {
    resources: BTreeMap<Key, Arc<Resource>>,
    operations: BTreeMap<u64, Arc<Operation>>,
    counters: BTreeMap<String, u64>,

    by_unique_name: HashMap<(Region, TypeName, String), Key>,
    holders: HashMap<String, BTreeSet<Key>>,
    placeholders: HashSet<String>,
    by_request_token: HashMap<String, u64>,
    by_client_token: HashMap<(Region, String), u64>,
    by_status: HashMap<(Region, Status), BTreeSet<u64>>,
    by_end: BTreeSet<(Duration, u64)>,
    occupied: HashMap<Key, u64>,

    recorded: Vec<Change>,
}

impl World {
    pub fn resource(&self, key: &Key) -> Option<&Arc<Resource>> {
        self.resources.get(key)
    }

    /// The resources of `start`'s region and type, from its identifier on.
    pub fn resources_from(&self, start: Key) -> impl Iterator<Item = &Arc<Resource>> {
        let onward = self.resources.range(start.clone()..).map(|(_, resource)| resource);
        onward.take_while(move |found| found.key.region == start.region && found.key.type_name == start.type_name)
    }

    pub fn resources_of(&self, region: &Region, type_name: &str) -> impl Iterator<Item = &Arc<Resource>> + use<'_> {
        self.resources_from(Key::new(region, type_name, ""))
    }

    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.resources.values()
    }

    pub fn named(&self, region: &Region, type_name: &TypeName, name: &str) -> Option<&Arc<Resource>> {
        self.resource(self.by_unique_name.get(&(region.clone(), type_name.clone(), name.to_owned()))?)
    }

    pub fn holder_of(&self, held: &Key) -> Option<&Key> {
        self.holders.get(held.identifier.as_str())?.iter().find(|holder| *holder != held)
    }

    pub fn is_placeholder(&self, text: &str) -> bool {
        self.placeholders.contains(text)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Arc<Operation>> {
        self.operations.values()
    }

    pub fn next_serial(&self) -> u64 {
        self.operations.last_key_value().map_or(0, |(serial, _)| serial.saturating_add(1))
    }

    pub fn request(&self, region: &Region, request_token: &str, now: Duration) -> Option<&Arc<Operation>> {
        let operation = self.younger_than(REQUEST_LIFETIME, *self.by_request_token.get(request_token)?, now)?;
        (operation.region == *region).then_some(operation)
    }

    pub fn first_use_of(&self, region: &Region, client_token: &str, now: Duration) -> Option<&Arc<Operation>> {
        self.younger_than(TOKEN_LIFETIME, *self.by_client_token.get(&(region.clone(), client_token.to_owned()))?, now)
    }

    pub fn running_on(&self, key: &Key) -> Option<&Arc<Operation>> {
        self.operations.get(self.occupied.get(key)?)
    }

    /// The operations in one status with a serial up to `last`, newest first.
    pub fn history(
        &self,
        region: &Region,
        status: Status,
        last: u64,
        now: Duration,
    ) -> impl Iterator<Item = &Arc<Operation>> + use<'_> {
        let serials = self.by_status.get(&(region.clone(), status)).into_iter();
        let serials = serials.flat_map(move |serials| serials.range(..=last).rev());
        serials.map_while(move |serial| self.younger_than(REQUEST_LIFETIME, *serial, now))
    }

    fn younger_than(&self, age: Duration, serial: u64, now: Duration) -> Option<&Arc<Operation>> {
        self.operations.get(&serial).filter(|operation| now.saturating_sub(operation.started) < age)
    }

    /// Runs `work`, and gives the changes that it committed.
    pub fn record<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Change>) {
        (work(self), std::mem::take(&mut self.recorded))
    }

    pub fn commit(&mut self, change: Change) {
        self.recorded.push(change.clone());
        self.apply(change);
    }

    pub fn put(&mut self, resource: Resource) {
        self.commit(Change::Put(Arc::new(resource)));
    }

    /// The next number, from 1, of the series with this name.
    pub fn count(&mut self, series: String) -> u64 {
        let next = self.counters.get(&series).map_or(1, |last| last.saturating_add(1));
        self.commit(Change::Count(series, next));
        next
    }

    /// Ends the operations whose time has come.
    pub fn settle(&mut self, now: Duration) {
        while self.by_end.first().is_some_and(|(ends, _)| *ends <= now)
            && let Some((_, serial)) = self.by_end.pop_first()
        {
            self.commit(Change::End(serial));
        }
    }

    /// The fewest changes that rebuild this world, less the requests that have expired.
    pub fn snapshot(&self, now: Duration) -> impl Iterator<Item = Change> {
        let matters = move |operation: &&Arc<Operation>| {
            operation.status.is_running() || now.saturating_sub(operation.started) < REQUEST_LIFETIME
        };
        let resources = self.resources().cloned().map(Change::Put);
        let operations = self.operations().filter(matters).cloned().map(Change::Operation);
        let counters = self.counters.iter().map(|(series, last)| Change::Count(series.clone(), *last));
        resources.chain(operations).chain(counters)
    }

    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Put(resource) => self.insert_resource(resource),
            Change::Remove(key) => self.remove_resource(&key),
            Change::Operation(operation) => self.insert_operation(operation),
            Change::End(serial) => self.end_operation(serial),
            Change::Count(series, last) => drop(self.counters.insert(series, last)),
        }
    }

    fn insert_resource(&mut self, resource: Arc<Resource>) {
        let key = &resource.key;
        self.remove_resource(key);
        for name in &resource.unique_names {
            self.by_unique_name.insert((key.region.clone(), key.type_name.clone(), name.clone()), key.clone());
        }
        for held in &resource.holds {
            self.holders.entry(held.clone()).or_default().insert(key.clone());
        }
        self.placeholders.extend(resource.placeholders.iter().cloned());
        self.resources.insert(key.clone(), resource);
    }

    fn remove_resource(&mut self, key: &Key) {
        let Some(resource) = self.resources.remove(key) else { return };
        for name in &resource.unique_names {
            self.by_unique_name.remove(&(key.region.clone(), key.type_name.clone(), name.clone()));
        }
        for held in &resource.holds {
            if let Some(holders) = self.holders.get_mut(held) {
                holders.remove(key);
            }
        }
    }

    fn insert_operation(&mut self, operation: Arc<Operation>) {
        let (serial, region) = (operation.serial, &operation.region);
        self.take_operation(serial);
        self.by_request_token.insert(operation.request_token.clone(), serial);
        if let Some(token) = &operation.client_token {
            let latest = self.by_client_token.entry((region.clone(), token.clone())).or_default();
            *latest = serial.max(*latest);
        }
        self.by_status.entry((region.clone(), operation.status)).or_default().insert(serial);
        if operation.status.is_running() {
            self.by_end.insert((operation.ends, serial));
        }
        self.occupied.extend(operation.occupies.clone().map(|key| (key, serial)));
        self.operations.insert(serial, operation);
    }

    fn take_operation(&mut self, serial: u64) -> Option<Operation> {
        let operation = self.operations.remove(&serial)?;
        self.by_status.entry((operation.region.clone(), operation.status)).or_default().remove(&serial);
        self.by_end.remove(&(operation.ends, serial));
        if let Some(key) = &operation.occupies {
            self.occupied.remove(key);
        }
        Some(Arc::unwrap_or_clone(operation))
    }

    fn end_operation(&mut self, serial: u64) {
        let Some(mut operation) = self.take_operation(serial) else { return };
        operation.status = match (operation.status, &operation.failure) {
            (Status::CancelInProgress, _) => Status::CancelComplete,
            (_, Some(_)) => Status::Failed,
            (_, None) => Status::Success,
        };
        operation.occupies = None;
        for change in std::mem::take(&mut operation.at_end) {
            self.apply(change);
        }
        self.insert_operation(Arc::new(operation));
    }
}
