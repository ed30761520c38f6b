//! Collects the operations that `--no-wait`, or a run that was killed, left running.

use super::Engine;
use crate::apply;
use crate::error::{Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::state::Journal;

impl Engine<'_> {
    /// How many operations there were. Fails if one of them did.
    pub async fn wait(&self, key: &StackKey) -> Result<usize> {
        let stored = self.load(key).await?;
        if !stored.is_unsettled() {
            return Ok(0);
        }
        let journals = self.lock(vec![stored], "wait", self.lock_wait()).await?;
        let collected = async {
            let mut operations = 0;
            for journal in &journals {
                operations += self.collect(journal).await?;
            }
            Ok(operations)
        };
        let collected = collected.await.map_err(|error| self.accounts.redactor.scrub_error(error));
        self.unlock(journals, Journal::close, collected).await
    }

    async fn collect(&self, journal: &Journal) -> Result<usize> {
        let (context, before) = (self.context(), journal.state());
        let catalog = self.catalog(&before, None).await?;
        let failed = apply::recover(&context, journal, &catalog, None).await?;
        let mut failures: Vec<_> = failed.into_iter().map(|failed| failed.diagnostic).collect();
        let undeleted = apply::finish_replacements(&context, journal, &catalog, &before).await?;
        failures.extend(undeleted.into_iter().flat_map(|error| error.diagnostics));
        if failures.is_empty() {
            return Ok(before.pending.len());
        }
        let error = Error::new(ErrorKind::Failed, failures);
        Err(error.help("nothing was rolled back; the next deploy goes on from here"))
    }
}
