//! Resources that have a new logical id or a new stack: offering them as moves, and taking the offer.

mod matching;
#[cfg(test)]
mod tests;

use self::matching::{Ambiguity, Evidence, Matches};
use super::{Goal, Plan, Purpose};
use crate::error::{Diagnostic, Result};
use crate::state::{self, Move, Place};

const LISTED: usize = 20;
const BY_HAND: &str = "say which is which with `cloudlane state mv OLD NEW --stack NAME [--to-stack NAME]`";

#[derive(Default)]
pub struct Refactoring {
    matches: Matches,
    is_accepted: bool,
}

impl Refactoring {
    /// With `--refactor`, the goal's states become what they are after the moves, and are planned from there.
    pub fn of(goal: &mut Goal) -> Result<Self> {
        if goal.purpose != Purpose::Deploy {
            return Ok(Self::default());
        }
        let refactoring = Self { matches: matching::find(goal)?, is_accepted: goal.guard_overrides.refactor };
        if refactoring.is_accepted {
            let states = goal.targets.iter_mut().map(|target| &mut target.state).collect();
            state::preview_moves(&refactoring.possible().cloned().collect::<Vec<_>>(), states);
        }
        Ok(refactoring)
    }

    fn possible(&self) -> impl Iterator<Item = &Move> {
        self.matches.moves.iter().map(|(moved, _)| moved).filter(|moved| is_possible(moved))
    }

    pub fn add_to(&self, plan: &mut Plan) {
        let blocked = self.matches.moves.iter().filter(|(moved, evidence)| {
            *evidence == Evidence::Name && moved.crosses_stacks() && !(self.is_accepted && is_possible(moved))
        });
        plan.refusals.extend(blocked.map(|(moved, _)| name_refusal(moved)));
        let doubts = self.matches.ambiguities.iter().map(Ambiguity::message);
        if self.is_accepted {
            plan.refusals.extend(doubts.map(|doubt| Diagnostic::error(doubt).code("AMBIGUOUS_MOVE").help(BY_HAND)));
            for planned in &mut plan.stacks {
                let own = self.possible().filter(|moved| [&moved.from.stack, &moved.to.stack].contains(&&planned.key));
                planned.moves = own.cloned().collect();
            }
        } else {
            plan.warnings.extend(doubts.map(|doubt| Diagnostic::warning(doubt).help(BY_HAND)));
            plan.warnings.extend(self.offer(plan));
        }
    }

    fn offer(&self, plan: &Plan) -> Option<Diagnostic> {
        let changes = plan.stacks.iter().flat_map(|planned| &planned.changes);
        let kept: std::collections::HashSet<_> =
            changes.filter_map(|change| Some(&change.takeover.as_ref()?.instance)).collect();
        let offered: Vec<&Move> = self.possible().filter(|moved| !kept.contains(&moved.instance)).collect();
        offered.first()?;
        let message =
            format!("new resources would take the place of ones that seem only to have moved: {}", listed(&offered));
        let help = "pass --refactor to keep the existing ones, with their data, under their new ids";
        Some(Diagnostic::warning(message).code("MOVE_OFFERED").help(help))
    }
}

/// A stack's resources are all in its own account and region.
fn is_possible(moved: &Move) -> bool {
    moved.from.stack.shares_environment(&moved.to.stack)
}

/// The create would find the name taken, and the delete would then leave nothing.
fn name_refusal(moved: &Move) -> Diagnostic {
    let Move { from, to, type_name, .. } = moved;
    let help = if is_possible(moved) {
        "pass --refactor to hand the resource over as it is".to_owned()
    } else {
        let Place { stack, address } = from;
        format!("run `cloudlane state forget {} --stack {stack}`, then import it into {}", address.declared(), to.stack)
    };
    Diagnostic::error(format!("{to} ({type_name}) needs the name that {from} has")).code("NAME_COLLISION").help(help)
}

impl Ambiguity {
    fn message(&self) -> String {
        let (type_name, old, new) = (&self.type_name, listed(&self.old), listed(&self.new));
        format!("{old} may have moved to {new}, but these {type_name} resources are alike, so no move is guessed")
    }
}

fn listed(all: &[impl ToString]) -> String {
    let shown = all.iter().take(LISTED).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if all.len() > LISTED { format!("{shown} and {} more", all.len() - LISTED) } else { shown }
}
