//! Writing moves so that a kill leaves each resource in exactly one stack.
//!
//! No write spans two stacks. So the giver first notes where the resource is going, and from the
//! moment that the taker has it, whoever loads the giver leaves it out. Both keep their notes until
//! the giver has let go, and a run that finds a note settles it before it changes either stack.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::moves::{self, Move};
use super::{Entry, Journal, State, StateBackend};
use crate::error::Result;
use crate::names::{Address, InstanceId, StackKey};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Handover {
    Giving { address: Address, to: StackKey },
    Taken { from: StackKey },
}

impl Handover {
    pub fn other_stack(&self) -> &StackKey {
        match self {
            Self::Giving { to: other, .. } | Self::Taken { from: other } => other,
        }
    }
}

impl State {
    fn holds(&self, instance: &InstanceId) -> bool {
        self.records().any(|(_, record)| record.instance == *instance)
    }
}

impl StateBackend {
    /// Drops the resources that another stack has taken, though this one has yet to record that.
    pub(super) async fn leave_out_given(&self, state: &mut State) -> Result<()> {
        let notes = state.handovers.clone();
        let giving = || {
            notes.iter().filter_map(|(instance, handover)| match handover {
                Handover::Giving { address, to } => Some((instance, address, to)),
                Handover::Taken { .. } => None,
            })
        };
        for taker in giving().map(|(_, _, to)| &to.name).collect::<BTreeSet<_>>() {
            let taker = self.load_as_written(taker).await?.state;
            for (instance, address, _) in
                giving().filter(|(instance, _, to)| **to == taker.key && taker.holds(instance))
            {
                state.release_instance(address, instance);
            }
        }
        Ok(())
    }
}

fn note(instance: &InstanceId, handover: Option<Handover>) -> Entry {
    Entry::Note { instance: instance.clone(), handover }
}

/// `journals` has those of every stack that the moves touch.
pub async fn carry_out(moves: &[Move], journals: &[&Journal]) -> Result<()> {
    if moves.is_empty() {
        return Ok(());
    }
    let states: Vec<State> = journals.iter().map(|journal| journal.state()).collect();
    let entries = moves::entries(moves, &states.iter().collect::<Vec<_>>());
    let crossing = || moves.iter().filter(|moved| moved.crosses_stacks());
    let given = |stack: &StackKey| Vec::from_iter(crossing().filter(|moved| moved.from.stack == *stack));
    let taken = |stack: &StackKey| Vec::from_iter(crossing().filter(|moved| moved.to.stack == *stack));
    let giving = |Move { from, to, instance, .. }: &Move| {
        note(instance, Some(Handover::Giving { address: from.address.clone(), to: to.stack.clone() }))
    };
    let taking = |moved: &Move| note(&moved.instance, Some(Handover::Taken { from: moved.from.stack.clone() }));
    let done = |moved: &Move| note(&moved.instance, None);

    write(journals, |stack| given(stack).into_iter().map(giving).collect()).await?;
    write(journals, |stack| {
        let arrive = entries.get(stack).into_iter().flat_map(|entries| entries.arrive.clone());
        arrive.chain(taken(stack).into_iter().map(taking)).collect()
    })
    .await?;
    write(journals, |stack| {
        let finish = entries.get(stack).into_iter().flat_map(|entries| entries.finish.clone());
        finish.chain(given(stack).into_iter().map(done)).collect()
    })
    .await?;
    write(journals, |stack| taken(stack).into_iter().map(done).collect()).await
}

/// Ends the handovers between these stacks: one that the taker has recorded is completed, and any other is dropped.
pub async fn settle(journals: &[&Journal]) -> Result<()> {
    let states: Vec<State> = journals.iter().map(|journal| journal.state()).collect();
    let state = |stack: &StackKey| states.iter().find(|state| state.key == *stack);
    let notes = |stack: &StackKey| {
        let notes = state(stack).into_iter().flat_map(|state| &state.handovers);
        notes.filter_map(|(instance, handover)| Some((instance, handover, state(handover.other_stack())?)))
    };
    write(journals, |stack| {
        let mut entries = Vec::new();
        for (instance, handover, taker) in notes(stack) {
            let Handover::Giving { address, .. } = handover else { continue };
            let release = Entry::Release { address: address.clone(), instance: instance.clone() };
            entries.extend(taker.holds(instance).then_some(release).into_iter().chain([note(instance, None)]));
        }
        entries
    })
    .await?;
    write(journals, |stack| {
        let taken = notes(stack).filter(|(_, handover, _)| matches!(handover, Handover::Taken { .. }));
        taken.map(|(instance, ..)| note(instance, None)).collect()
    })
    .await
}

/// One phase, which is in every store before the next begins.
async fn write(journals: &[&Journal], entries: impl Fn(&StackKey) -> Vec<Entry>) -> Result<()> {
    let writes = journals.iter().filter_map(|journal| {
        let entries = Some(entries(journal.key())).filter(|entries| !entries.is_empty())?;
        journal.record(entries);
        Some(journal.flush())
    });
    try_join_all(writes.collect::<Vec<_>>()).await.map(drop)
}
