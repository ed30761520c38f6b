//! Keeps two runs from giving out one export name, or from importing an export while it goes.
//! See [`ExportClaims`] for why that holds.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::sleep;

use super::Engine;
use super::export_moves::ExportMoves;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Environment, StackKey, StackName};
use crate::plan::{export_in_use, export_taken, stale};
use crate::state::{ExportClaims, Journal, State};

/// Two runs may see each other. The one with the earlier name then gives the other time to give up.
const LOOKS: usize = 8;
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

impl Engine<'_> {
    /// Comes after the locks, and before the first change.
    pub(super) async fn claim_exports(&self, moves: &[ExportMoves], journals: &[Journal]) -> Result<()> {
        let (mut by_environment, mut writes) = (BTreeMap::<Environment, Vec<&ExportMoves>>::new(), Vec::new());
        for moves in moves.iter().filter(|moves| !moves.claims().is_empty()) {
            let journal = journals.iter().find(|journal| *journal.key() == moves.stack);
            writes.extend(journal.map(|journal| journal.claim(moves.claims())));
            by_environment.entry(moves.stack.environment()).or_default().push(moves);
        }
        try_join_all(writes).await?;
        let checks = by_environment.iter().map(|(environment, moves)| self.check_claims(environment, moves, journals));
        try_join_all(checks).await.map(drop)
    }

    async fn check_claims(&self, environment: &Environment, ours: &[&ExportMoves], journals: &[Journal]) -> Result<()> {
        let backend = self.accounts.at(environment)?.backend.clone();
        let is_outside = |name: &StackName| journals.iter().all(|journal| *journal.key() != backend.key(name));
        for look in 1..=LOOKS {
            let rivals = backend.claims(is_outside).await?;
            let pairs = ours.iter().flat_map(|moves| rivals.iter().map(move |rival| (moves, rival)));
            let mut clashes = pairs.filter_map(|(moves, (rival, claims))| Some((rival, clash(moves, rival, claims)?)));
            let Some((rival, refusal)) = clashes.next() else { break };
            if look == LOOKS || journals.iter().all(|journal| journal.key() > rival) {
                return Err(refusal);
            }
            sleep(BETWEEN_LOOKS).await;
        }
        // Only now: a run whose claims were no longer there has its results in its state.
        let survey = backend.survey(is_outside).await?;
        if ours.iter().any(|moves| !moves.exports.is_empty() || !moves.withdraws.is_empty()) {
            survey.unreadable.map_or(Ok(()), Err)?;
        }
        let others: Vec<State> = survey.stacks.into_iter().map(|stored| stored.state).collect();
        ours.iter().try_for_each(|moves| moves.check_against(&others))
    }
}

fn clash(ours: &ExportMoves, rival: &StackKey, theirs: &ExportClaims) -> Option<Error> {
    let (code, name, doing) = if let Some(name) = ours.exports.intersection(&theirs.exports).next() {
        ("EXPORT_TAKEN", name, "export")
    } else if let Some(name) = theirs.imports.iter().find(|name| ours.withdraws.contains_key(*name)) {
        ("EXPORT_IN_USE", name, "import")
    } else {
        ("EXPORT_IN_USE", theirs.withdraws.iter().find(|name| ours.imports.contains_key(*name))?, "change or remove")
    };
    let message =
        format!("stack {} needs the export {name}, which a run on stack {rival} is about to {doing}", ours.stack);
    let help = format!("try again when that run has ended; if it died, run `cloudlane state unlock --stack {rival}`");
    Some(Diagnostic::error(message).code(code).help(help).into_error(ErrorKind::Refused))
}

impl ExportMoves {
    /// Whether the stacks outside the run leave room for these moves.
    pub(super) fn check_against(&self, others: &[State]) -> Result<()> {
        let exported: BTreeMap<_, _> =
            others.iter().flat_map(|other| other.exports().map(move |(name, value)| (name, (other, value)))).collect();
        if let Some((name, (other, _))) = self.exports.iter().find_map(|name| exported.get_key_value(name)) {
            return Err(export_taken(name, &self.stack, &other.key));
        }
        if let Some((name, _)) =
            self.imports.iter().find(|(name, read)| exported.get(name).is_none_or(|(_, now)| now != read))
        {
            return Err(stale([format!("the export {name} has changed or gone since it was read")]));
        }
        for other in others {
            let is_news = |name: &&_| self.withdraws.get(*name).is_some_and(|known| !known.contains(&other.key));
            if let Some(name) = other.imports().into_iter().find(is_news) {
                let refusal = export_in_use(&self.stack, name, "change or go", other.key.name.as_str());
                return Err(refusal.into_error(ErrorKind::Refused));
            }
        }
        Ok(())
    }
}
