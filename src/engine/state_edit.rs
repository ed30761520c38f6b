//! Changes to state alone.

use super::Engine;
use super::export_moves::ExportMoves;
use crate::error::{Diagnostic, ErrorKind, Result};
use crate::names::{Address, StackKey};
use crate::plan::stale;
use crate::state::{Ending, Entry, Holder, Journal, LockWait, Revision, Run, RunOutcome, State, Stored, Survey};

impl Engine<'_> {
    /// Every stack in the default region.
    pub async fn list(&self) -> Result<Survey> {
        self.accounts.at(&self.accounts.default_environment())?.backend.survey(|_| true).await
    }

    /// Drops a resource from state, and leaves it in the account. If an operation on it is
    /// unsettled, only that is dropped. Gives a line for each thing forgotten.
    pub async fn forget(&self, key: &StackKey, id: &str) -> Result<Vec<String>> {
        let stored = self.load(key).await?;
        let (revision, forgotten) = (stored.state.revision(), to_forget(&stored.state, id)?);
        let (entries, lines): (Vec<Entry>, Vec<String>) = forgotten.into_iter().unzip();
        self.confirm(&format!("Forget {}? Nothing in the account changes.", lines.join(" and ")))?;
        let changes = lines.iter().map(|line| format!("forget {line}")).collect();
        self.amend(stored, revision, "state forget", changes, entries).await.map(|()| lines)
    }

    /// Ends the lock of another run, which stops at its next write. Gives who held it.
    pub async fn break_lock(&self, key: &StackKey) -> Result<Option<Holder>> {
        let stored = self.load(key).await?;
        let Some(holder) = stored.holder().cloned() else { return Ok(None) };
        let Holder { by, host, since, .. } = &holder;
        self.confirm(&format!("Unlock {key}, which {by} has held on {host} since {since:.0}?"))?;
        let journals = self.lock(vec![stored], "state unlock", LockWait::Break).await?;
        self.unlock(journals, Journal::close, Ok(Some(holder))).await
    }

    /// Records entries that were worked out from `revision`, as one run of the stack's history.
    pub(super) async fn amend(
        &self,
        stored: Stored,
        revision: Option<Revision>,
        command: &str,
        changes: Vec<String>,
        entries: Vec<Entry>,
    ) -> Result<()> {
        let journals = self.lock(vec![stored], command, self.lock_wait()).await?;
        let amend = async |journal: &Journal| {
            if journal.read(State::revision) != revision {
                return Err(stale([format!("stack {} has changed in the meantime", journal.key())]));
            }
            self.claim_exports(&[journal.read(|state| ExportMoves::recorded_by(&entries, state))], &journals).await?;
            let (begin, end) = (Run::new(journal.holder(), changes), Ending::new(RunOutcome::Succeeded, Vec::new()));
            journal.record([Entry::Begin(begin)].into_iter().chain(entries).chain([Entry::End(end)]));
            Ok(())
        };
        let result = if let Some(journal) = journals.first() { amend(journal).await } else { Ok(()) };
        self.unlock(journals, Journal::close, result).await
    }
}

fn to_forget(state: &State, id: &str) -> Result<Vec<(Entry, String)>> {
    let pending = state.pending.iter().filter(|(_, operation)| operation.address.answers_to(id));
    let pending = pending.map(|(token, operation)| {
        (Entry::Settle(token.clone()), format!("the unsettled operation on {}", operation.address))
    });
    let mut forgotten: Vec<(Entry, String)> = pending.collect();
    if forgotten.is_empty() {
        let records = state.records().filter(|(address, _)| address.answers_to(id));
        forgotten.extend(records.map(|(address, record)| {
            (
                Entry::release(address, record),
                format!("{address} ({} {})", record.type_name(), record.printable_identifier()),
            )
        }));
    }
    if forgotten.is_empty() {
        let missing = Diagnostic::error(format!("stack {} has no resource {id}", state.key));
        return Err(missing.suggest(id, state.resources.keys().map(Address::declared)).into_error(ErrorKind::BadInput));
    }
    Ok(forgotten)
}
