//! Where a store keeps each stack's objects, and reading them back into one state.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;

use super::lock::{Lock, Sealed, Segment};
use super::{Document, Holder, State, Unreadable, decode};
use crate::error::{Error, ErrorKind, Result};
use crate::names::{Environment, StackKey, StackName};
use crate::store::{Store, Version};

pub(super) const SIDE_BY_SIDE: usize = 16;
const STATES: &str = "stacks";
pub(super) const RUNS: &str = "runs";

/// The stacks of one account in one region.
#[derive(Clone)]
pub struct StateBackend {
    pub(super) store: Arc<dyn Store>,
    environment: Environment,
}

/// A stack's state with its journal replayed.
pub struct Stored {
    pub state: State,
    pub(super) snapshot: Option<Snapshot>,
    pub(super) lock: Option<(Lock, Version)>,
}

/// The stacks of a region. One that cannot be read does not hide the rest.
pub struct Survey {
    pub stacks: Vec<Stored>,
    /// Names each such stack.
    pub unreadable: Option<Error>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Snapshot {
    pub version: Version,
    pub serial: u64,
}

impl Stored {
    /// The run that holds the stack, or that died holding it.
    pub fn holder(&self) -> Option<&Holder> {
        self.lock.as_ref().map(|(lock, _)| &lock.holder)
    }

    /// Whether a run is under way, or left something unfinished.
    pub fn is_unsettled(&self) -> bool {
        self.lock.is_some() || !self.state.pending.is_empty() || !self.state.handovers.is_empty()
    }
}

impl StateBackend {
    pub fn new(store: Arc<dyn Store>, environment: Environment) -> Self {
        Self { store, environment }
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    pub fn key(&self, name: &StackName) -> StackKey {
        StackKey::new(name.clone(), &self.environment)
    }

    pub fn address(&self, name: &StackName) -> String {
        self.store.address(&self.state_key(name))
    }

    pub(super) fn folder(&self, kind: &str) -> String {
        format!("{kind}/{}/{}", self.environment.account, self.environment.region)
    }

    pub(super) fn state_key(&self, name: &StackName) -> String {
        format!("{}/{name}/state.json", self.folder(STATES))
    }

    pub(super) fn lock_key(&self, name: &StackName) -> String {
        format!("{}/{name}/lock.json", self.folder(RUNS))
    }

    pub(super) fn segment_key(&self, name: &StackName, run: uuid::Uuid, number: u32) -> String {
        format!("{}/{name}/{run}-{number}.json", self.folder(RUNS))
    }

    pub(super) fn segment_keys<'a>(&'a self, name: &'a StackName, sealed: &'a Sealed) -> impl Iterator<Item = String> {
        (0..sealed.segments).map(move |number| self.segment_key(name, sealed.run, number))
    }

    /// Takes no lock. A stack that was never deployed has a new, empty state.
    pub async fn load(&self, name: &StackName) -> Result<Stored> {
        let mut stored = self.load_as_written(name).await?;
        self.leave_out_given(&mut stored.state).await?;
        Ok(stored)
    }

    pub(super) async fn load_as_written(&self, name: &StackName) -> Result<Stored> {
        // A run that ends between our reads leaves pieces that do not fit, but not twice running.
        const ATTEMPTS: usize = 3;
        for _ in 0..ATTEMPTS {
            if let Some(stored) = self.try_load(name).await? {
                return Ok(stored);
            }
        }
        let gap = format!("part of it, or of the state before it in {}, is missing", self.address(name));
        Err(self.unreadable(&self.lock_key(name), Unreadable::Damaged(gap)))
    }

    /// The names of the stacks that have any object, those with only a journal included.
    pub async fn names(&self) -> Result<BTreeSet<StackName>> {
        let (states, runs) = (self.folder(STATES), self.folder(RUNS));
        let (at_rest, running) = tokio::try_join!(self.store.list(&states), self.store.list(&runs))?;
        Ok(at_rest.iter().chain(&running).filter_map(|name| name.parse().ok()).collect())
    }

    /// Every stack that `wanted` accepts.
    pub async fn load_all(&self, wanted: impl Fn(&StackName) -> bool) -> Result<Vec<Stored>> {
        let Survey { stacks, unreadable } = self.survey(wanted).await?;
        unreadable.map_or(Ok(stacks), Err)
    }

    pub async fn survey(&self, wanted: impl Fn(&StackName) -> bool) -> Result<Survey> {
        let names = self.names().await?.into_iter().filter(wanted);
        let loads = stream::iter(names).map(|name| async move {
            self.load(&name).await.map_err(|error| error.context(format_args!("stack {name} cannot be read")))
        });
        let (mut stacks, mut unreadable) = (Vec::new(), Vec::new());
        for loaded in loads.buffered(SIDE_BY_SIDE).collect::<Vec<_>>().await {
            match loaded {
                Ok(stored) => stacks.extend(stored.state.stored_id().is_some().then_some(stored)),
                Err(error) => unreadable.extend(error.diagnostics),
            }
        }
        Ok(Survey { stacks, unreadable: (!unreadable.is_empty()).then(|| Error::new(ErrorKind::Failed, unreadable)) })
    }

    async fn try_load(&self, name: &StackName) -> Result<Option<Stored>> {
        let lock_key = self.lock_key(name);
        let (at_rest, lock) = tokio::try_join!(self.read_snapshot(name), self.read::<Lock>(Document::Lock, &lock_key))?;
        let (mut state, snapshot) = match at_rest {
            Some((state, snapshot)) => (state, Some(snapshot)),
            None => (State::new(self.key(name)), None),
        };
        if let Some((lock, _)) = &lock {
            if state.serial == 0 && lock.tail.serial() > 0 {
                state.id = lock.stack_id.clone();
            }
            if self.replay(name, lock, &mut state).await?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(Stored { state, snapshot, lock }))
    }

    pub(super) async fn read_snapshot(&self, name: &StackName) -> Result<Option<(State, Snapshot)>> {
        let key = self.state_key(name);
        let Some((state, version)) = self.read::<State>(Document::State, &key).await? else { return Ok(None) };
        if state.account != self.environment.account || state.key != self.key(name) {
            let State { key: StackKey { name, region, .. }, account, .. } = &state;
            let whose = format!("it belongs to stack {name} in account {account} and region {region}");
            return Err(self.unreadable(&key, Unreadable::Damaged(whose)));
        }
        let snapshot = Snapshot { version, serial: state.serial };
        Ok(Some((state, snapshot)))
    }

    /// `None` if an entry is missing.
    async fn replay(&self, name: &StackName, lock: &Lock, state: &mut State) -> Result<Option<()>> {
        let at_rest = state.serial;
        let needed = lock.sealed.iter().filter(|sealed| sealed.serial > at_rest);
        let keys = stream::iter(needed.flat_map(|sealed| self.segment_keys(name, sealed)));
        let sealed =
            keys.map(|key| async move { self.read::<Segment>(Document::Segment, &key).await }).buffered(SIDE_BY_SIDE);
        let sealed = sealed.map_ok(|found| found.map(|(segment, _)| segment));
        let mut segments = std::pin::pin!(sealed.chain(stream::iter([Ok(Some(lock.tail.clone()))])));
        while let Some(segment) = segments.try_next().await? {
            let Some(segment) = segment else { return Ok(None) };
            let Some(applied) = state.serial.checked_sub(segment.after) else { return Ok(None) };
            for entry in segment.entries.into_iter().skip(usize::try_from(applied).unwrap_or(usize::MAX)) {
                state.apply(entry);
            }
        }
        Ok(Some(()))
    }

    pub(super) async fn read<T: DeserializeOwned>(&self, kind: Document, key: &str) -> Result<Option<(T, Version)>> {
        let Some(object) = self.store.get(key).await? else { return Ok(None) };
        let decoded =
            decode(&object.body, kind, Some(&self.environment.account)).map_err(|why| self.unreadable(key, why))?;
        Ok(Some((decoded, object.version)))
    }

    pub(super) fn unreadable(&self, key: &str, why: Unreadable) -> Error {
        let way_back = match why {
            Unreadable::Newer(_) => "upgrade cloudlane to the version that wrote it",
            Unreadable::Damaged(_) => {
                "put back the last good version (`aws s3api list-object-versions` lists those of a versioned \
                 bucket); do not delete it, since it is the only record of the stack's resources"
            }
        };
        Error::failed(format!("the state in {} {why}", self.store.address(key))).help(way_back)
    }
}
