//! Journal entries: the only way in which state changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Deposed, Ending, Handover, Outputs, Reason, Record, Run, State, history};
use crate::names::{Address, Identifier, InstanceId, StackId, StackKey, Ticket, Token};
use crate::provider::{ProviderId, Verb};
use crate::stack::{Policy, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Entry {
    Begin(Run),
    /// The changes of a later round of the run.
    Replanned(Vec<String>),
    End(Ending),
    /// The source of the run that began last is now kept, under this digest.
    Source(String),
    /// An imported stack keeps the id that CloudFormation gave it.
    Identify(StackId),
    Configure {
        settings: Settings,
        after: BTreeSet<StackKey>,
    },
    Publish(Outputs),
    /// Written before the mutation is sent.
    Intend {
        token: Token,
        operation: Arc<Operation>,
    },
    Accepted {
        token: Token,
        ticket: Ticket,
    },
    /// The run stops waiting for the operation, which stays pending.
    Detach(Token),
    /// The operation is over. What it did is in the entries written with this one.
    Settle(Token),
    /// The response to a custom resource's request is gone from the store, and no other will come.
    Purged(Token),
    /// Makes the record the address's current one. Another that was there is deposed.
    Keep {
        address: Address,
        record: Arc<Record>,
        displaced: Policy,
    },
    Depose {
        address: Address,
        deposed: Deposed,
    },
    /// A resource that other stacks read is about to be made again, so what they attached to it may go.
    Remake(Address),
    /// Opens or closes this stack's side of a move between stacks.
    Note {
        instance: InstanceId,
        handover: Option<Handover>,
    },
    /// The resource was deleted, or is no longer this address's to manage.
    Release {
        address: Address,
        instance: InstanceId,
    },
}

impl Entry {
    pub fn keep(address: &Address, record: impl Into<Arc<Record>>) -> Self {
        let record = record.into();
        Self::Keep { address: address.clone(), displaced: record.declared().update_replace_policy, record }
    }

    pub fn release(address: &Address, record: &Record) -> Self {
        Self::Release { address: address.clone(), instance: record.instance.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    pub address: Address,
    pub instance: InstanceId,
    /// The provider that was called, and so the one to ask how it ended. If absent, the resource's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
    #[schemars(with = "String")]
    pub began: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    /// A run left it running on purpose.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub detached: bool,
    pub work: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Work {
    Create {
        config: Config,
        /// The policy for the resource that this one replaces.
        displaced: Policy,
        /// A read had just shown the name to be free, so whatever has it now is ours.
        vacant: bool,
        /// What a read had just shown to exist, for a type with no name or token to know a new one by.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lookalikes: Option<Vec<Identifier>>,
    },
    Update {
        config: Config,
    },
    Delete,
}

impl Work {
    pub fn verb(&self) -> Verb {
        match self {
            Self::Create { .. } => Verb::Create,
            Self::Update { .. } => Verb::Update,
            Self::Delete => Verb::Delete,
        }
    }

    pub fn config(&self) -> Option<&Config> {
        match self {
            Self::Create { config, .. } | Self::Update { config } => Some(config),
            Self::Delete => None,
        }
    }
}

impl State {
    pub(super) fn apply(&mut self, entry: Entry) {
        self.serial = self.serial.saturating_add(1);
        match entry {
            Entry::Begin(run) => {
                self.earlier_runs = self.earlier_runs.saturating_add(history::begin(&mut self.history, run));
            }
            Entry::Source(digest) => {
                if let Some(run) = self.history.last_mut() {
                    run.source = Some(digest);
                }
            }
            Entry::Replanned(changes) => history::extend(&mut self.history, changes),
            Entry::End(ending) => history::end(&mut self.history, ending),
            Entry::Identify(id) => self.id = id,
            Entry::Configure { settings, after } => (self.settings, self.after) = (settings, after),
            Entry::Publish(outputs) => {
                self.has_exported |= outputs.values().any(|output| output.declared.export.is_some());
                self.outputs = outputs;
            }
            Entry::Intend { token, operation } => {
                self.pending.insert(token, operation);
            }
            Entry::Accepted { token, ticket } => {
                if let Some(operation) = self.pending.get_mut(&token) {
                    Arc::make_mut(operation).ticket = Some(ticket);
                }
            }
            Entry::Detach(token) => {
                if let Some(operation) = self.pending.get_mut(&token) {
                    Arc::make_mut(operation).detached = true;
                }
            }
            Entry::Settle(token) => {
                let settled = self.pending.remove(&token);
                let asked = settled.filter(|operation| operation.provider == Some(ProviderId::Custom));
                self.responses.extend(asked.map(|operation| (token, operation.began)));
            }
            Entry::Purged(token) => {
                self.responses.remove(&token);
            }
            Entry::Keep { address, record, displaced } => {
                self.release_instance(&address, &record.instance);
                if let Some(old) = self.resources.insert(address.clone(), record) {
                    self.depose(address, Deposed { reason: Reason::Replaced(displaced), record: old });
                }
            }
            Entry::Depose { address, deposed } => {
                self.release_instance(&address, &deposed.record.instance);
                self.depose(address, deposed);
            }
            Entry::Remake(address) => {
                self.remade.insert(address);
            }
            Entry::Note { instance, handover: Some(handover) } => drop(self.handovers.insert(instance, handover)),
            Entry::Note { instance, handover: None } => drop(self.handovers.remove(&instance)),
            Entry::Release { address, instance } => self.release_instance(&address, &instance),
        }
    }

    fn depose(&mut self, address: Address, deposed: Deposed) {
        self.deposed.entry(address).or_default().push(deposed);
    }

    pub(super) fn release_instance(&mut self, address: &Address, instance: &InstanceId) {
        if self.resources.get(address).is_some_and(|record| record.instance == *instance) {
            self.resources.remove(address);
        }
        if let Some(deposed) = self.deposed.get_mut(address) {
            deposed.retain(|old| old.record.instance != *instance);
            if deposed.is_empty() {
                self.deposed.remove(address);
            }
        }
    }
}
