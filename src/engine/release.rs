//! Letting go of a whole stack.

use super::Engine;
use super::export::check_settled;
use crate::error::{Diagnostic, Result};
use crate::names::StackKey;
use crate::plan::stale;
use crate::state::{Entry, Journal, Outputs, State};

impl Engine<'_> {
    /// Drops the stack's state, and leaves its resources in the account. Gives how many there were.
    pub async fn release(&self, key: &StackKey) -> Result<usize> {
        let stored = self.load(key).await?;
        if !stored.state.pending.is_empty() {
            check_settled(&stored)?;
        }
        let (revision, held) = (stored.state.revision(), stored.state.records().count());
        self.warn(&self.importers_left_behind(&stored.state).await?);
        self.confirm(&format!("Drop the state of stack {key}? Its resources stay in the account, unmanaged."))?;

        let journals = self.lock(vec![stored], "state release", self.lock_wait()).await?;
        if journals.iter().any(|journal| journal.read(State::revision) != revision) {
            let moved = stale([format!("stack {key} has changed in the meantime")]);
            return self.unlock(journals, Journal::close, Err(moved)).await;
        }
        for journal in &journals {
            let state = journal.state();
            let releases = state.records().map(|(address, record)| Entry::release(address, record));
            journal.record(releases.chain([Entry::Publish(Outputs::new())]));
        }
        self.unlock(journals, Journal::close_and_erase, Ok(held)).await
    }

    async fn importers_left_behind(&self, state: &State) -> Result<Vec<Diagnostic>> {
        if !state.has_exported {
            return Ok(Vec::new());
        }
        let key = &state.key;
        let others = self.accounts.of(key)?.backend.load_all(|name| *name != key.name).await?;
        let importers =
            others.iter().filter(|other| other.state.inputs().any(|input| input.from.as_ref() == Some(key)));
        let warnings = importers.map(|importer| {
            Diagnostic::warning(format!("stack {} reads the outputs of stack {key}", importer.state.key))
                .help("it cannot be deployed again until another stack, such as CloudFormation's, exports them")
        });
        Ok(warnings.collect())
    }
}
