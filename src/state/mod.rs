//! What is known to exist: the model, the journal that changes it, and the lease that guards it.
//!
//! At rest a stack is one readable object. While a run holds it, and after one was killed, there
//! is also a lock object, which carries the journal. See `docs/state.md`.

mod backend;
mod claims;
mod entry;
mod format;
mod handover;
mod history;
mod holder;
mod journal;
mod lock;
mod moves;
mod record;
mod rollout;
mod sources;
#[cfg(test)]
mod tests;
mod upgrade;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use backend::{StateBackend, Stored, Survey};
pub use claims::ExportClaims;
pub use entry::{Entry, Operation, Work};
pub use format::{Format, Unreadable, decode, decode_as_stored, encode, encode_pretty};
pub use handover::{Handover, carry_out as carry_out_moves, settle as settle_handovers};
pub use history::{Ending, Run, RunOutcome};
pub use holder::Holder;
pub use journal::{Journal, LockWait};
#[cfg(test)]
pub use lock::{Lock, Segment};
pub use moves::{Move, Place, preview as preview_moves};
pub use record::{Config, Deposed, Input, Outputs, ParameterVersion, Reason, Record, StoredOutput};
pub use rollout::{Rollout, RolloutStage};
pub use sources::SOURCES_KEPT;
pub use upgrade::Document;

use crate::names::{AccountId, Address, ExportName, InstanceId, StackId, StackKey, Token};
use crate::stack::Settings;
use crate::value::{Reference, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub format: Format,
    pub account: AccountId,
    #[serde(rename = "stack")]
    pub key: StackKey,
    pub id: StackId,
    /// How many journal entries have ever been applied.
    pub serial: u64,
    pub settings: Settings,
    /// The stacks that the app put before this one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub after: BTreeSet<StackKey>,
    pub resources: BTreeMap<Address, Arc<Record>>,
    /// Resources that still exist, though their address has moved on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deposed: BTreeMap<Address, Vec<Deposed>>,
    /// Mutations that may have been sent, and whose outcome is not yet known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pending: BTreeMap<Token, Arc<Operation>>,
    /// When each settled request was sent whose custom resource's response may still be in the store.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<Token, String>")]
    pub responses: BTreeMap<Token, jiff::Timestamp>,
    /// The resources that are on their way to or from another stack.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub handovers: BTreeMap<InstanceId, Handover>,
    pub outputs: Outputs,
    /// Whether the stack ever had an export, and so may have importers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_exported: bool,
    /// The resources behind outputs that were deleted and made again, perhaps under the same name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub remade: BTreeSet<Address>,
    pub history: Vec<Run>,
    /// How many runs have dropped out of the history.
    #[serde(default, skip_serializing_if = "history::is_zero")]
    pub earlier_runs: u64,
}

impl State {
    pub fn new(key: StackKey) -> Self {
        Self {
            format: Format,
            id: StackId::random(&key.environment(), &key.name),
            account: key.account.clone(),
            key,
            serial: 0,
            settings: Settings::default(),
            after: BTreeSet::new(),
            resources: BTreeMap::new(),
            deposed: BTreeMap::new(),
            pending: BTreeMap::new(),
            responses: BTreeMap::new(),
            handovers: BTreeMap::new(),
            outputs: BTreeMap::new(),
            has_exported: false,
            remade: BTreeSet::new(),
            history: Vec::new(),
            earlier_runs: 0,
        }
    }

    /// The id, once anything has been stored under it.
    pub fn stored_id(&self) -> Option<&StackId> {
        (self.serial > 0).then_some(&self.id)
    }

    pub fn revision(&self) -> Option<Revision> {
        self.stored_id().map(|id| Revision { id: id.clone(), serial: self.serial })
    }

    /// The history, oldest first. Runs are numbered from 1, and a run keeps its number.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = (u64, &Run)> {
        self.history.iter().enumerate().map(|(index, run)| (self.earlier_runs.saturating_add(index as u64 + 1), run))
    }

    /// Whether the stack answers for nothing in the account.
    pub fn holds_nothing(&self) -> bool {
        self.resources.is_empty() && self.deposed.is_empty() && self.pending.is_empty()
    }

    pub fn deposed_at(&self, address: &Address) -> &[Deposed] {
        self.deposed.get(address).map_or(&[], Vec::as_slice)
    }

    /// Current and deposed resources alike.
    pub fn records(&self) -> impl Iterator<Item = (&Address, &Arc<Record>)> {
        let deposed = self.deposed.iter().flat_map(|(address, old)| old.iter().map(move |old| (address, &old.record)));
        self.resources.iter().chain(deposed)
    }

    pub fn record(&self, address: &Address, instance: &InstanceId) -> Option<&Arc<Record>> {
        let deposed = self.deposed_at(address).iter().map(|old| &old.record);
        self.resources.get(address).into_iter().chain(deposed).find(|record| record.instance == *instance)
    }

    pub fn exports(&self) -> impl Iterator<Item = (&ExportName, &Value)> {
        self.outputs.values().filter_map(|output| Some((output.declared.export.as_ref()?, &output.value)))
    }

    pub fn imports(&self) -> BTreeSet<&ExportName> {
        let reads = self.inputs().map(|input| &input.read);
        reads.filter_map(|read| if let Reference::Export(name) = read { Some(name) } else { None }).collect()
    }

    /// The output that answers another stack's read.
    pub fn output_read_as(&self, read: &Reference) -> Option<&StoredOutput> {
        match read {
            Reference::Output { name, .. } => self.outputs.get(name),
            Reference::Export(name) => {
                self.outputs.values().find(|output| output.declared.export.as_ref() == Some(name))
            }
            _ => None,
        }
    }

    /// Everything that the stack has read, or may be about to.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        let recorded = self.records().map(|(_, record)| &record.config);
        let pending = self.pending.values().filter_map(|operation| operation.work.config());
        let by_outputs = self.outputs.values().flat_map(|output| &output.inputs);
        recorded.chain(pending).flat_map(|config| &config.inputs).chain(by_outputs)
    }
}

/// One moment in the life of one stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub id: StackId,
    pub serial: u64,
}
