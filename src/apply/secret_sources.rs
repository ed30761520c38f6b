//! Finds the resource behind a secret attribute, which names it by instance, without a search of
//! its whole stack for each reader.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::Mutex;

use crate::accounts::Accounts;
use crate::error::Result;
use crate::names::{Address, InstanceId, StackKey};
use crate::state::{Journal, Record, State};

pub struct SecretSources<'a> {
    accounts: &'a Accounts,
    /// Newer than what the store holds.
    journals: &'a [&'a Journal],
    unlocked_stacks: Mutex<HashMap<StackKey, State>>,
    /// Where each instance was last seen.
    addresses: DashMap<InstanceId, Address>,
}

type Found = Option<(Address, Arc<Record>)>;

impl<'a> SecretSources<'a> {
    pub fn new(accounts: &'a Accounts, journals: &'a [&'a Journal]) -> Self {
        Self { accounts, journals, unlocked_stacks: Mutex::default(), addresses: DashMap::new() }
    }

    pub fn saw(&self, address: &Address, record: &Record) {
        self.addresses.insert(record.instance.clone(), address.clone());
    }

    pub async fn find(&self, stack: &StackKey, instance: &InstanceId) -> Result<Found> {
        if let Some(journal) = self.journals.iter().find(|journal| journal.key() == stack) {
            return Ok(journal.read(|state| self.find_in(state, instance)));
        }
        let mut unlocked_stacks = self.unlocked_stacks.lock().await;
        let state = match unlocked_stacks.entry(stack.clone()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.accounts.load(stack).await?.state),
        };
        Ok(self.find_in(state, instance))
    }

    fn find_in(&self, state: &State, instance: &InstanceId) -> Found {
        let where_last_seen = || {
            let address = self.addresses.get(instance)?.clone();
            let record = Arc::clone(state.record(&address, instance)?);
            Some((address, record))
        };
        where_last_seen().or_else(|| {
            state.records().for_each(|(address, record)| self.saw(address, record));
            where_last_seen()
        })
    }
}
