//! Locking the stacks of a run, and letting go of them whatever happens.

use futures::future::{join_all, try_join_all};
use futures::{StreamExt, stream};

use super::Engine;
use crate::apply::{Event, purge_responses};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::state::{Holder, Journal, LockWait, Stored};

const LOCKS_SIDE_BY_SIDE: usize = 16;

impl Engine<'_> {
    pub(super) async fn load_all(&self, keys: &[StackKey]) -> Result<Vec<Stored>> {
        try_join_all(keys.iter().map(|key| self.accounts.load(key))).await
    }

    /// A stack that must exist.
    pub async fn load(&self, key: &StackKey) -> Result<Stored> {
        let stored = self.accounts.load(key).await?;
        if stored.state.stored_id().is_some() || stored.holder().is_some() {
            return Ok(stored);
        }
        let backend = &self.accounts.of(key)?.backend;
        let (names, place) = (backend.names().await?, backend.address(&key.name));
        let missing = Diagnostic::error(format!("there is no stack {key} in {}: {place} does not exist", key.region))
            .help("`cloudlane state list` shows the stacks; check --region, --state and --local")
            .suggest(key.name.as_str(), names.iter().map(|name| name.as_str()));
        Err(missing.into_error(ErrorKind::BadInput))
    }

    /// All of them, in the order given, or none.
    pub(super) async fn lock(&self, stacks: Vec<Stored>, command: &str, lock_wait: LockWait) -> Result<Vec<Journal>> {
        self.take_locks(self.settle_handovers(stacks, lock_wait).await?, command, lock_wait).await
    }

    pub(super) async fn take_locks(
        &self,
        stacks: Vec<Stored>,
        command: &str,
        lock_wait: LockWait,
    ) -> Result<Vec<Journal>> {
        let holder = Holder::this_process(command, &self.accounts.caller);
        let waits = matches!(lock_wait, LockWait::Wait(timeout) if !timeout.is_zero());
        // Runs that wait take their locks one by one in the same order, so that neither waits on the other.
        let mut stacks: Vec<(usize, Stored)> = stacks.into_iter().enumerate().collect();
        stacks.sort_by(|(_, one), (_, other)| one.state.key.cmp(&other.state.key));
        let locks = stream::iter(stacks).map(async |(position, stored)| {
            let key = &stored.state.key;
            if let Some(Holder { by, host, .. }) = stored.holder().filter(|holder| waits && !holder.is_known_dead()) {
                self.console
                    .notify(Event::Note(&format!("waiting for the lock of stack {key}, held by {by} on {host}")));
            }
            let backend = &self.accounts.of(key)?.backend;
            let opened =
                Journal::open(backend, stored, holder.clone(), self.options.lease, lock_wait, &self.interrupt).await;
            opened.map(|journal| (position, journal))
        });
        let results: Vec<Result<(usize, Journal)>> =
            locks.buffered(if waits { 1 } else { LOCKS_SIDE_BY_SIDE }).collect().await;
        let failure = results.iter().find_map(|result| result.as_ref().err().cloned());
        let mut held: Vec<(usize, Journal)> = results.into_iter().flatten().collect();
        held.sort_by_key(|(position, _)| *position);
        let held = held.into_iter().map(|(_, journal)| journal).collect();
        match failure {
            Some(error) => self.unlock(held, Journal::close, Err(error)).await,
            None => Ok(held),
        }
    }

    pub(super) fn lock_wait(&self) -> LockWait {
        LockWait::Wait(self.options.lock_timeout)
    }

    /// Gives `result` back, or the failure to close if the work itself went well.
    pub(super) async fn unlock<T>(
        &self,
        journals: Vec<Journal>,
        close: impl AsyncFn(Journal) -> Result<()>,
        result: Result<T>,
    ) -> Result<T> {
        join_all(journals.iter().map(|journal| purge_responses(self.accounts, journal))).await;
        let closed = join_all(journals.into_iter().map(|journal| close(journal))).await;
        let failure: Option<Error> = closed.into_iter().find_map(Result::err);
        result.and_then(|value| failure.map_or(Ok(value), Err))
    }
}
