//! `drift --record`: accepting the undeclared values of a stack as they are, to watch them from then on.

use super::export::check_settled;
use super::{DriftedResource, Engine, Finding};
use crate::error::Result;
use crate::names::StackKey;
use crate::state::{Entry, Record};

impl Engine<'_> {
    /// Gives how many values are watched.
    pub async fn record_undeclared(&self, key: &StackKey) -> Result<usize> {
        let stored = self.load(key).await?;
        check_settled(&stored)?;
        let drift = self.compare(&stored.state).await?;
        drift.error().map_or(Ok(()), Err)?;

        let (mut values, mut entries) = (0, Vec::new());
        for DriftedResource { address, record, finding } in drift.resources {
            let Finding::Compared { recording, .. } = finding else { continue };
            values += recording.len();
            if record.drift_baseline.as_deref() != Some(&recording) {
                let drift_baseline = Some(recording.into());
                entries.push(Entry::keep(&address, Record { drift_baseline, ..Record::clone(&record) }));
            }
        }
        if !entries.is_empty() {
            self.confirm(&format!("Accept the undeclared values of stack {key} as they are now?"))?;
            let (revision, line) = (stored.state.revision(), format!("record {values} undeclared values"));
            self.amend(stored, revision, "drift --record", vec![line], entries).await?;
        }
        Ok(values)
    }
}
