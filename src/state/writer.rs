//! The conditional writes of one run, from taking the lock to giving it up.

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::time::Instant;

use super::backend::{SIDE_BY_SIDE, Snapshot};
use super::format::{encode, encode_pretty};
use super::lock::{Lock, Sealed, Segment};
use super::{Entry, ExportClaims, Format, Holder, State, StateBackend, Stored};
use crate::error::{Error, Result};
use crate::names::StackName;
use crate::store::{Condition, Version, Written};

/// The tail is rewritten with every write, so past this size it is moved to a segment of its own.
const MAX_LOCK_BYTES: usize = 16 << 10;
/// Enough to get past a run that wakes up and writes, deletes or reserves the state object.
const FOLD_ATTEMPTS: usize = 5;

pub(super) struct Writer {
    backend: StateBackend,
    name: StackName,
    lease: Duration,
    lock: Lock,
    version: Version,
    snapshot: Option<Snapshot>,
    last_write: Instant,
}

impl Writer {
    /// `None` if another run wrote the lock first. An earlier run's journal is carried on.
    pub async fn take(
        backend: &StateBackend,
        seen: Stored,
        holder: &Holder,
        lease: Duration,
    ) -> Result<Option<(Self, State)>> {
        let Stored { state, snapshot, lock: previous } = seen;
        let name = state.key.name.clone();
        let (sealed, tail) = match &previous {
            Some((lock, _)) if lock.tail.serial() == state.serial => (lock.sealed.clone(), lock.tail.clone()),
            _ => (Vec::new(), Segment::empty(0)),
        };
        let lock = Lock {
            format: Format,
            run: uuid::Uuid::new_v4(),
            writes: 0,
            holder: Holder { since: Timestamp::now(), ..holder.clone() },
            expires: expiry(lease),
            stack_id: state.id.clone(),
            claims: ExportClaims::default(),
            sealed,
            tail,
        };
        let condition = previous.as_ref().map_or(Condition::Absent, |(_, version)| Condition::At(version));
        let Written::Stored(version) = backend.store.put(&backend.lock_key(&name), encode(&lock)?, condition).await?
        else {
            return Ok(None);
        };
        let mut writer =
            Self { backend: backend.clone(), name, lease, lock, version, snapshot, last_write: Instant::now() };
        let seen_serial = state.serial;
        let mut state = writer.catch_up(state).await?;
        // That run may yet wake up and delete the state object, so no journal may start from it.
        let was_erasing = previous.is_some_and(|(lock, _)| lock.is_erasing());
        if was_erasing && state.serial == seen_serial && state.holds_nothing() {
            writer.erase().await?;
            state = writer.catch_up(State::new(state.key)).await?;
        }
        Ok(Some((writer, state)))
    }

    /// A whole run may have come and gone between reading the state and taking the lock.
    async fn catch_up(&mut self, mut state: State) -> Result<State> {
        let at_rest = self.backend.store.get(&self.backend.state_key(&self.name)).await?;
        if at_rest.as_ref().map(|object| &object.version) != self.snapshot.as_ref().map(|snapshot| &snapshot.version) {
            Stored { state, snapshot: self.snapshot, .. } = self.backend.load(&self.name).await?;
        }
        if self.lock.tail.serial() != state.serial {
            (self.lock.sealed, self.lock.tail) = (Vec::new(), Segment::empty(state.serial));
        }
        self.lock.stack_id = state.id.clone();
        Ok(state)
    }

    pub fn serial(&self) -> u64 {
        self.lock.tail.serial()
    }

    pub fn idle_for(&self) -> Duration {
        self.last_write.elapsed()
    }

    /// Takes effect with the next write.
    pub fn claim(&mut self, claims: ExportClaims) {
        self.lock.claims = claims;
    }

    /// Also renews the lease.
    pub async fn append(&mut self, entries: Vec<Entry>) -> Result<()> {
        self.lock.tail.entries.extend(entries);
        self.write_lock().await?;
        // A reply that outlasted the lease, in a paused process say, does not prove that the lock is still ours.
        if self.lock.expires <= Timestamp::now() { self.write_lock().await } else { Ok(()) }
    }

    async fn write_lock(&mut self) -> Result<()> {
        self.lock.writes += 1;
        self.lock.expires = expiry(self.lease);
        let mut body = encode(&self.lock)?;
        if body.len() > MAX_LOCK_BYTES && !self.lock.tail.entries.is_empty() {
            self.seal().await?;
            body = encode(&self.lock)?;
        }
        let written =
            self.backend.store.put(&self.backend.lock_key(&self.name), body, Condition::At(&self.version)).await;
        self.version = self.expect_stored(written)?;
        self.last_write = Instant::now();
        Ok(())
    }

    /// The segment counts only once the lock names it, so a run that has lost the lock writes mere litter.
    async fn seal(&mut self) -> Result<()> {
        let (run, serial) = (self.lock.run, self.serial());
        let number = self.lock.sealed.pop_if(|sealed| sealed.run == run).map_or(0, |sealed| sealed.segments);
        let segment = std::mem::replace(&mut self.lock.tail, Segment::empty(serial));
        self.lock.sealed.push(Sealed { run, segments: number + 1, serial });
        let key = self.backend.segment_key(&self.name, run, number);
        let written = self.backend.store.put(&key, encode(&segment)?, Condition::Absent).await;
        self.expect_stored(written).map(drop)
    }

    /// Writes the state object. `state` must hold nothing that the journal does not.
    ///
    /// It only ever replaces a version that was seen while the lock was ours. A run that lost the
    /// lock in its sleep therefore cannot bring back a stack that has been destroyed since.
    pub async fn fold(&mut self, state: &State) -> Result<()> {
        if self.snapshot.as_ref().map_or(0, |snapshot| snapshot.serial) >= state.serial {
            return Ok(());
        }
        let (key, body) = (self.backend.state_key(&self.name), encode_pretty(state)?);
        for _ in 0..FOLD_ATTEMPTS {
            let Some(seen) = &self.snapshot else {
                self.reserve(state).await?;
                continue;
            };
            let written = self.backend.store.put(&key, body.clone(), Condition::At(&seen.version)).await;
            if !matches!(written, Ok(Written::Conflict)) {
                self.snapshot = Some(Snapshot { version: self.expect_stored(written)?, serial: state.serial });
                return Ok(());
            }
            // The run before us may have woken up and folded its part of this same journal.
            self.look_again().await?;
        }
        self.expect_stored(Ok(Written::Conflict)).map(drop)
    }

    /// Gives a new stack a state object that says nothing, for the real one to replace.
    async fn reserve(&mut self, state: &State) -> Result<()> {
        let blank = encode_pretty(&State { id: state.id.clone(), ..State::new(state.key.clone()) })?;
        let key = self.backend.state_key(&self.name);
        let written = self.backend.store.put(&key, blank, Condition::Absent).await;
        if matches!(written, Ok(Written::Conflict)) {
            return self.look_again().await;
        }
        let version = self.expect_stored(written)?;
        if let Err(lost) = self.append(Vec::new()).await {
            if let Err(error) = self.backend.store.delete(&key, Some(&version)).await {
                tracing::debug!("a blank state object stays: {error}");
            }
            return Err(lost);
        }
        self.snapshot = Some(Snapshot { version, serial: 0 });
        Ok(())
    }

    /// What is there is safe to overwrite if we still hold the lock after reading it.
    async fn look_again(&mut self) -> Result<()> {
        self.snapshot = self.backend.read_snapshot(&self.name).await?.map(|(_, snapshot)| snapshot);
        self.append(Vec::new()).await
    }

    /// Removes the folded state object. The journal is emptied first, or it would be left without its start.
    pub async fn erase(&mut self) -> Result<()> {
        let Some(snapshot) = self.snapshot.take() else { return Ok(()) };
        if let Err(error) = self.backend.drop_sources(&self.name, &Default::default()).await {
            tracing::debug!("the sources of an erased stack stay: {error}");
        }
        let sealed = std::mem::take(&mut self.lock.sealed);
        self.lock.tail = Segment::empty(0);
        self.append(Vec::new()).await?;
        self.lock.sealed = sealed;
        self.backend.store.delete(&self.backend.state_key(&self.name), Some(&snapshot.version)).await
    }

    /// Removes the lock and its segments. The journal must have been folded.
    pub async fn unlock(&self) -> Result<()> {
        let (store, key) = (&self.backend.store, self.backend.lock_key(&self.name));
        let segments = self.lock.sealed.iter().flat_map(|sealed| self.backend.segment_keys(&self.name, sealed));
        let litter = stream::iter(segments).for_each_concurrent(SIDE_BY_SIDE, async |key| {
            if let Err(error) = store.delete(&key, None).await {
                tracing::debug!("a folded journal segment stays: {error}");
            }
        });
        tokio::join!(store.delete(&key, Some(&self.version)), litter).0
    }

    fn expect_stored(&self, written: Result<Written>) -> Result<Version> {
        match written.map_err(|error| error.context(format!("the state of stack {} cannot be written", self.name)))? {
            Written::Stored(version) => Ok(version),
            Written::Conflict => {
                Err(Error::failed(format!("another run has taken over the lock of stack {}", self.name))
                    .help("this run has stopped; the other one carries on from its journal"))
            }
        }
    }
}

fn expiry(lease: Duration) -> Timestamp {
    Timestamp::now().checked_add(lease).unwrap_or(Timestamp::MAX)
}
