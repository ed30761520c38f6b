//! A locked stack: entries are applied at once and written in groups, and the lease is renewed.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::writer::Writer;
use super::{Entry, ExportClaims, Holder, State, StateBackend, Stored};
use crate::error::{Error, Result};
use crate::names::StackKey;

const LOCK_POLL: Duration = Duration::from_millis(500);
/// The longest that an entry nobody waits for stays unwritten.
const IDLE_FLUSH: Duration = Duration::from_secs(2);

/// What to do about a lock that another run holds.
#[derive(Clone, Copy, Debug)]
pub enum LockWait {
    Wait(Duration),
    /// Take it. The other run stops at its next write.
    Break,
}

pub struct Journal {
    key: StackKey,
    holder: Holder,
    shared: Arc<Shared>,
    renewal: JoinHandle<()>,
}

struct Shared {
    memory: Mutex<Memory>,
    writer: tokio::sync::Mutex<Writer>,
    failure: OnceLock<Error>,
    broken: CancellationToken,
}

struct Memory {
    state: State,
    unwritten: Vec<Entry>,
}

impl Journal {
    /// `seen` saves a read. The state that the journal ends up with may be newer.
    pub async fn open(
        backend: &StateBackend,
        mut seen: Stored,
        holder: Holder,
        lease: Duration,
        wait: LockWait,
        interrupt: &CancellationToken,
    ) -> Result<Self> {
        let key = seen.state.key.clone();
        let waiting_since = Instant::now();
        loop {
            if let (Some((lock, _)), LockWait::Wait(timeout)) = (&seen.lock, wait)
                && lock.is_held()
            {
                if waiting_since.elapsed() >= timeout || interrupt.is_cancelled() {
                    return Err(lock.refusal(&key));
                }
                sleep(LOCK_POLL.min(timeout)).await;
            } else if let Some((writer, state)) = Writer::take(backend, seen, &holder, lease).await? {
                return Ok(Self::start(key, holder, lease, writer, state));
            }
            seen = backend.load(&key.name).await?;
        }
    }

    fn start(key: StackKey, holder: Holder, lease: Duration, writer: Writer, state: State) -> Self {
        let shared = Arc::new(Shared {
            memory: Mutex::new(Memory { state, unwritten: Vec::new() }),
            writer: tokio::sync::Mutex::new(writer),
            failure: OnceLock::new(),
            broken: CancellationToken::new(),
        });
        let renewal = tokio::spawn(Arc::clone(&shared).renew(lease / 4));
        Self { key, holder, shared, renewal }
    }

    pub fn key(&self) -> &StackKey {
        &self.key
    }

    pub fn holder(&self) -> &Holder {
        &self.holder
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.shared.memory().state)
    }

    pub fn state(&self) -> State {
        self.read(State::clone)
    }

    /// Applies the entries now. They reach the store together, and before any later ones.
    pub fn record(&self, entries: impl IntoIterator<Item = Entry>) {
        let mut memory = self.shared.memory();
        for entry in entries {
            memory.unwritten.push(entry.clone());
            memory.state.apply(entry);
        }
    }

    /// Returns once everything recorded so far is in the store.
    pub async fn flush(&self) -> Result<()> {
        let serial = self.read(|state| state.serial);
        // Lets the steps that became ready with this one join its write.
        tokio::task::yield_now().await;
        self.shared.write_if(|writer| writer.serial() < serial).await
    }

    /// Proves that the lock is still ours, before an act that no token protects.
    pub async fn confirm(&self) -> Result<()> {
        self.shared.write_if(|_| true).await
    }

    /// Returns once other runs can see the claims, which last as long as the lock.
    pub async fn claim(&self, claims: ExportClaims) -> Result<()> {
        self.shared.writer.lock().await.claim(claims);
        self.confirm().await
    }

    /// Resolves if the journal can no longer be written.
    pub async fn broken(&self) -> Error {
        self.shared.broken.cancelled().await;
        self.shared.failure.get().cloned().unwrap_or_else(|| Error::failed("the journal was closed"))
    }

    /// Folds the journal into the stack's state object, and unlocks.
    pub async fn close(self) -> Result<()> {
        self.finish(OnClose::Keep).await
    }

    /// Unlocks, and leaves no trace of the stack if it holds nothing.
    pub async fn close_and_erase(self) -> Result<()> {
        self.finish(if self.read(State::holds_nothing) { OnClose::Erase } else { OnClose::Keep }).await
    }

    async fn finish(&self, on_close: OnClose) -> Result<()> {
        self.flush().await?;
        let mut writer = self.shared.writer.lock().await;
        self.renewal.abort();
        writer.fold(&self.state()).await?;
        if on_close == OnClose::Erase {
            writer.erase().await?;
        }
        writer.unlock().await
    }
}

#[derive(Clone, Copy, PartialEq)]
enum OnClose {
    Keep,
    Erase,
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

impl Shared {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After one failed write nobody knows what the store holds, so there is never another.
    async fn write_if(&self, needed: impl FnOnce(&Writer) -> bool) -> Result<()> {
        let mut writer = self.writer.lock().await;
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        if !needed(&writer) {
            return Ok(());
        }
        let entries = std::mem::take(&mut self.memory().unwritten);
        writer.append(entries).await.inspect_err(|error| {
            self.failure.get_or_init(|| error.clone());
            self.broken.cancel();
        })
    }

    async fn renew(self: Arc<Self>, interval: Duration) {
        let is_due = |writer: &Writer| writer.idle_for() >= interval || !self.memory().unwritten.is_empty();
        loop {
            sleep(interval.min(IDLE_FLUSH)).await;
            if self.write_if(is_due).await.is_err() {
                return;
            }
        }
    }
}
