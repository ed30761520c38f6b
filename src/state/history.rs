//! Who changed a stack, when, and how it went.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const RUNS_KEPT: usize = 50;
const LINES_KEPT: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub command: String,
    /// The caller's ARN.
    pub by: String,
    pub host: String,
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// What was planned, a line a change.
    pub changes: Vec<String>,
    /// The digest under which the deployed source is kept, beside the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Absent while the run lasts, and if it was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub outcome: RunOutcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunOutcome {
    Succeeded,
    /// Every change was made, but something that is no longer needed is still there.
    CleanupIncomplete,
    /// What had succeeded was kept.
    Failed,
    RolledBack,
    RollbackFailed,
    /// A stack that this one depends on failed.
    Skipped,
    Interrupted,
}

impl Run {
    pub fn new(holder: &super::Holder, changes: Vec<String>) -> Self {
        Self {
            command: holder.command.clone(),
            by: holder.by.clone(),
            host: holder.host.clone(),
            started: Timestamp::now(),
            changes: abridged(changes),
            source: None,
            ending: None,
        }
    }

    pub fn is_deploy(&self) -> bool {
        self.source.is_some() || matches!(self.command.as_str(), "deploy" | "rollback")
    }

    /// Whether it is a deploy that made all its changes.
    pub fn has_deployed(&self) -> bool {
        let outcome = self.ending.as_ref().map(|ending| ending.outcome);
        self.is_deploy() && matches!(outcome, Some(RunOutcome::Succeeded | RunOutcome::CleanupIncomplete))
    }
}

impl Ending {
    pub fn new(outcome: RunOutcome, errors: Vec<String>) -> Self {
        Self { at: Timestamp::now(), outcome, errors: abridged(errors) }
    }
}

fn abridged(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LINES_KEPT {
        let more = lines.len() - LINES_KEPT;
        lines.truncate(LINES_KEPT);
        lines.push(format!("and {more} more"));
    }
    lines
}

/// Gives how many runs drop out.
pub(super) fn begin(history: &mut Vec<Run>, run: Run) -> u64 {
    history.push(run);
    history.drain(..history.len().saturating_sub(RUNS_KEPT)).count() as u64
}

pub(super) fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A change that an earlier round put off is planned twice.
pub(super) fn extend(history: &mut [Run], changes: Vec<String>) {
    if let Some(run) = history.last_mut() {
        let new: Vec<String> = changes.into_iter().filter(|line| !run.changes.contains(line)).collect();
        run.changes.extend(abridged(new));
    }
}

pub(super) fn end(history: &mut [Run], ending: Ending) {
    if let Some(run) = history.last_mut() {
        run.ending = Some(ending);
    }
}
