//! Resources that may have gone with a parent in another stack.
//!
//! When a role is made again under its old name, its export has the same value, and nothing tells
//! an importer that its policy went. So the exporter's state lists such resources, and a plan reads
//! whatever is attached to them.

use std::collections::BTreeSet;

use futures::future::try_join_all;

use super::Engine;
use super::external_values::ExternalValues;
use crate::apply::look_for;
use crate::error::Result;
use crate::names::{Address, StackKey};
use crate::plan::{Goal, StackIndex, sources};
use crate::state::{Record, State};

impl Engine<'_> {
    pub(super) async fn find_lost_attachments(&self, goal: &mut Goal, external: &ExternalValues<'_>) -> Result<()> {
        let staying = goal.targets.iter().filter(|target| !target.stack.resources.is_empty());
        let inputs = staying.flat_map(|target| target.state.inputs());
        let outside: BTreeSet<&StackKey> = (inputs.filter_map(|input| input.from.as_ref()))
            .filter(|key| goal.targets.iter().all(|target| target.key() != *key))
            .collect();
        let outside = try_join_all(outside.into_iter().map(|key| external.neighbours(key))).await?;
        let in_run = goal.targets.iter().map(|target| &target.state);
        let states: Vec<&State> = outside.iter().flat_map(|stacks| stacks.readable.iter()).chain(in_run).collect();
        if states.iter().all(|state| state.remade.is_empty()) {
            return Ok(());
        }

        let reads_remade = |own: &State, record: &Record| {
            let imports = record.config.inputs.iter().filter(|input| input.from.is_some());
            let mut sources = imports.flat_map(|input| sources(input, own, &states));
            sources.any(|(state, address, _)| state.remade.contains(address))
        };
        let suspects = goal.targets.iter_enumerated().map(|(stack, target)| {
            let attached = target.state.resources.iter().filter(|(_, record)| reads_remade(&target.state, record));
            (stack, attached.map(|(address, _)| address.clone()).collect())
        });
        let suspects: Vec<(StackIndex, BTreeSet<Address>)> = suspects.collect();
        for (stack, addresses) in suspects {
            look_for(self.accounts, &mut goal.targets[stack], &addresses).await?;
        }
        Ok(())
    }
}
