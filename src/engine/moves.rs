//! `state mv`, and ending the moves that a killed run left between two stacks.

use std::collections::BTreeSet;

use super::Engine;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, StackKey};
use crate::plan::stale;
use crate::state::{self, Ending, Entry, Journal, LockWait, Move, Place, Run, RunOutcome, State, Stored};
use crate::value::Reference;

const COMMAND: &str = "state mv";

impl Engine<'_> {
    /// Gives `old` the id `new`, in the stack `to`. A nested stack's id takes all that is in it along.
    /// No moves come back if an earlier run of the same command has made them.
    pub async fn move_resource(&self, from: &StackKey, old: &str, to: &StackKey, new: &str) -> Result<Vec<Move>> {
        check_destination(from, to, new)?;
        let mut stacks = vec![self.load(from).await?];
        if to != from {
            stacks.push(self.accounts.load(to).await?);
        }
        let stacks = self.settle_handovers(stacks, self.lock_wait()).await?;
        let (Some(Stored { state: source, .. }), Some(Stored { state: destination, .. })) =
            (stacks.first(), stacks.last())
        else {
            return Ok(Vec::new());
        };
        let line = format!("move {}:{old} to {}:{new}", from.name, to.name);
        let moves = match moves_of(source, old, destination, new) {
            Err(_) if was_made(&line, source, old, destination, new) => return Ok(Vec::new()),
            moves => moves?,
        };
        self.warn(&warnings(&moves, source, destination));
        let listed = moves.iter().map(Move::to_string).collect::<Vec<_>>().join(", ");
        self.confirm(&format!("Move {listed}? Nothing in the account changes."))?;

        let revisions: Vec<_> = stacks.iter().map(|stored| stored.state.revision()).collect();
        let journals = self.lock(stacks, COMMAND, self.lock_wait()).await?;
        let result = if journals.iter().map(|journal| journal.read(State::revision)).eq(revisions) {
            record(&moves, &line, &journals).await
        } else {
            Err(stale(["a stack has changed in the meantime".to_owned()]))
        };
        self.unlock(journals, Journal::close, result.map(|()| moves)).await
    }

    /// Gives the stacks back with no move between them and another left open.
    pub(super) async fn settle_handovers(&self, stacks: Vec<Stored>, wait: LockWait) -> Result<Vec<Stored>> {
        let pairs = stacks.iter().flat_map(|Stored { state, .. }| {
            state.handovers.values().flat_map(|handover| [state.key.clone(), handover.other_stack().clone()])
        });
        let involved = Vec::from_iter(pairs.collect::<BTreeSet<_>>());
        if involved.is_empty() || matches!(wait, LockWait::Break) {
            return Ok(stacks);
        }
        let journals = self.take_locks(self.load_all(&involved).await?, COMMAND, wait).await?;
        let settled = state::settle_handovers(&journals.iter().collect::<Vec<_>>()).await;
        self.unlock(journals, Journal::close, settled).await?;
        self.load_all(&stacks.into_iter().map(|stored| stored.state.key).collect::<Vec<_>>()).await
    }
}

async fn record(moves: &[Move], line: &str, journals: &[Journal]) -> Result<()> {
    journals
        .iter()
        .for_each(|journal| journal.record([Entry::Begin(Run::new(journal.holder(), vec![line.to_owned()]))]));
    state::carry_out_moves(moves, &journals.iter().collect::<Vec<_>>()).await?;
    journals.iter().for_each(|journal| journal.record([Entry::End(Ending::new(RunOutcome::Succeeded, Vec::new()))]));
    Ok(())
}

fn check_destination(from: &StackKey, to: &StackKey, new: &str) -> Result<()> {
    if !from.shares_environment(to) {
        let message = format!("stacks {from} and {to} are not in one account and region");
        return Err(Error::bad_input(message).help("forget the resource in one, and import it into the other"));
    }
    let is_id = |id: &str| !id.is_empty() && id.chars().all(|character| character.is_ascii_alphanumeric());
    if !new.split('/').all(is_id) {
        let help = "an id has only letters and digits; in a nested stack, write Parent/Child";
        return Err(Error::bad_input(format!("{new:?} is not a logical id")).help(help));
    }
    Ok(())
}

/// What follows `id` in the address: nothing, a part, or the path within a nested stack.
fn below<'a>(address: &'a Address, id: &str) -> Option<&'a str> {
    address.as_str().strip_prefix(id).filter(|rest| rest.is_empty() || rest.starts_with(['[', '/']))
}

fn has(state: &State, id: &str) -> bool {
    state.resources.keys().any(|address| below(address, id).is_some())
}

fn was_made(line: &str, source: &State, old: &str, destination: &State, new: &str) -> bool {
    let is_last_run = source.history.last().is_some_and(|run| run.changes.iter().any(|change| change == line));
    is_last_run && !has(source, old) && has(destination, new)
}

fn moves_of(source: &State, old: &str, destination: &State, new: &str) -> Result<Vec<Move>> {
    if !has(source, old) {
        let missing = Diagnostic::error(format!("stack {} has no resource {old}", source.key));
        return Err(missing
            .suggest(old, source.resources.keys().map(Address::declared))
            .into_error(ErrorKind::BadInput));
    }
    if has(destination, new) {
        return Err(Error::bad_input(format!("stack {} already has a resource {new}", destination.key))
            .help("move that one away first, or choose another id"));
    }
    for (state, id) in [(source, old), (destination, new)] {
        if state.pending.values().any(|operation| below(&operation.address, id).is_some()) {
            return Err(Error::refused(format!("an operation on {id} of stack {} is unsettled", state.key))
                .help("deploy the stack first, which finds out how it ended"));
        }
    }
    let moves = source.resources.iter().filter_map(|(address, record)| {
        Some(Move {
            to: Place {
                stack: destination.key.clone(),
                address: Address::new(format!("{new}{}", below(address, old)?)),
            },
            from: Place { stack: source.key.clone(), address: address.clone() },
            instance: record.instance.clone(),
            type_name: record.declared().declared_type().clone(),
        })
    });
    Ok(moves.collect())
}

fn warnings(moves: &[Move], source: &State, destination: &State) -> Vec<Diagnostic> {
    let (from, to) = (&source.key, &destination.key);
    if from == to {
        return Vec::new();
    }
    let is_moved = |address: &Address| moves.iter().any(|moved| moved.from.address == *address);
    let by_resources = source.resources.iter().flat_map(|(reader, record)| {
        record.declared().depends_on.iter().map(move |needed| (reader.declared().to_owned(), is_moved(reader), needed))
    });
    let by_outputs = source.outputs.iter().flat_map(|(name, output)| {
        output.declared.value.reads().into_iter().filter_map(move |read| match read {
            Reference::Resource { address, .. } => Some((format!("output {name}"), false, address)),
            _ => None,
        })
    });
    let parted = by_resources.chain(by_outputs).filter(|(_, leaves, needed)| *leaves != is_moved(needed));
    let messages = parted.map(|(reader, leaves, needed)| match (leaves, needed.declared()) {
        (true, needed) => format!("{reader} reads {needed}, which stays in stack {from}"),
        (false, needed) => format!("{reader} stays in stack {from}, and reads {needed}"),
    });
    let help = "move it too, or pass the value by an export; until a deploy, nothing orders the two stacks' deletes";
    let parted = messages.collect::<BTreeSet<_>>().into_iter().map(|message| Diagnostic::warning(message).help(help));
    let is_new = destination.stored_id().is_none();
    parted
        .chain(is_new.then(|| Diagnostic::warning(format!("there is no stack {to} yet, so this starts it"))))
        .collect()
}
