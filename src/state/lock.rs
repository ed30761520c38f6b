//! The lock object, which is also the head of the journal.
//!
//! Taking the lock, renewing the lease and adding entries are all conditional writes of this one
//! object. A run that has lost the lock therefore cannot record an intent, and so cannot act.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Entry, ExportClaims, Format, Holder};
use crate::error::Error;
use crate::names::{StackId, StackKey};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lock {
    pub format: Format,
    #[schemars(with = "String")]
    pub run: Uuid,
    /// Makes every write's bytes differ from the last.
    pub writes: u64,
    pub holder: Holder,
    #[schemars(with = "String")]
    pub expires: Timestamp,
    /// The id that the stack has, or gets if the journal is all there is of it.
    pub stack_id: StackId,
    #[serde(default, skip_serializing_if = "ExportClaims::is_empty")]
    pub claims: ExportClaims,
    /// Older entries, moved out to keep this object small.
    pub sealed: Vec<Sealed>,
    pub tail: Segment,
}

/// The segments that one run wrote, numbered from 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sealed {
    #[schemars(with = "String")]
    pub run: Uuid,
    pub segments: u32,
    /// The stack's serial after the last of them.
    pub serial: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Segment {
    pub format: Format,
    /// The stack's serial before the first entry.
    pub after: u64,
    pub entries: Vec<Entry>,
}

impl Segment {
    pub fn empty(after: u64) -> Self {
        Self { format: Format, after, entries: Vec::new() }
    }

    pub fn serial(&self) -> u64 {
        self.after.saturating_add(self.entries.len() as u64)
    }
}

impl Lock {
    /// A wrong answer, from a skewed clock say, costs the holder its run but never any state.
    pub fn is_held(&self) -> bool {
        self.expires > Timestamp::now() && !self.holder.is_known_dead()
    }

    /// Whether the holder has emptied the journal in order to delete the state object.
    pub(super) fn is_erasing(&self) -> bool {
        self.writes > 0 && self.tail.serial() == 0
    }

    pub fn refusal(&self, stack: &StackKey) -> Error {
        let Holder { command, by, host, since, process } = &self.holder;
        let pid = process.pid;
        Error::locked(format!(
            "stack {stack} is locked by {by}, running {command} on {host} (pid {pid}) since {since:.0}"
        ))
        .help(format!(
            "pass --lock-timeout 10m to wait; if that run has died, its lease ends at {:.0}, \
                 or `cloudlane state unlock --stack {stack}` ends it now",
            self.expires
        ))
    }
}
