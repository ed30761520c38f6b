//! Carries a plan out: the graph of steps, the operations they run, recovery and rollback.

mod attributes;
mod collect;
mod converge;
mod early_starts;
mod fast;
mod held_secrets;
mod iam_timer;
mod late_attributes;
mod late_reads;
mod leaving;
mod live_secrets;
mod members;
mod milestones;
mod mutate;
mod operation;
mod parameters;
mod pass;
mod record_outcome;
mod recovery;
mod refresh;
mod report;
mod reread;
mod responses;
mod rivals;
mod rollback;
mod rollout;
mod rounds;
pub mod scheduler;
mod secret_pieces;
mod secret_resolver;
mod secret_sources;
mod speed;
mod stale;
mod steps;
mod takedown;
mod timing;
mod unconfirmed;
mod update;
mod uploads;

use std::num::NonZeroUsize;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use attributes::{AttributeReader, siblings};
pub use collect::finish_replacements;
pub use early_starts::is_fixed_at_create;
pub use held_secrets::HeldSecrets;
pub use recovery::recover;
pub use refresh::{look_for, refresh};
pub use report::{Activity, ActivityKind, Event, Observer, Report, Span, StackReport};
pub use responses::purge_responses;
pub use rounds::{Replanner, Round};
pub use secret_resolver::SecretResolver;
pub use speed::Speed;
pub use uploads::Upload;

use self::pass::{OnFailure, Pass, PassEnd};
use self::rounds::{Rounds, Sequel};
use crate::accounts::Accounts;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::{Goal, PerStack, Plan, Purpose, StackPlan, Target};
use crate::state::{self, Ending, Entry, Journal, Run, RunOutcome};

/// What every step of a run shares.
pub struct ApplyContext<'a> {
    pub accounts: &'a Accounts,
    pub held_secrets: &'a HeldSecrets,
    pub observer: &'a dyn Observer,
    /// Once cancelled, nothing new is started.
    pub interrupt: &'a CancellationToken,
    pub concurrency: NonZeroUsize,
    pub speed: Speed,
}

impl<'a> ApplyContext<'a> {
    fn secrets(&self, journals: &'a [&'a Journal]) -> SecretResolver<'a> {
        SecretResolver::new(self.accounts, self.held_secrets, journals)
    }
}

/// One stack of a run: its goal and state, what is planned for it, and its journal.
#[derive(Clone, Copy)]
struct LockedStack<'a> {
    target: &'a Target,
    plan: &'a StackPlan,
    journal: &'a Journal,
}

impl<'a> LockedStack<'a> {
    fn all(goal: &'a Goal, plan: &'a Plan, journals: &[&'a Journal]) -> Result<PerStack<Self>> {
        let locked = |target: &'a Target| {
            let key = target.key();
            let journal = journals.iter().find(|journal| journal.key() == key);
            let (plan, journal) =
                plan.stack(key).zip(journal).ok_or_else(|| Error::failed(format!("stack {key} is not locked")))?;
            Ok(Self { target, plan, journal })
        };
        goal.targets.iter().map(locked).collect()
    }
}

/// What fails is in the report.
pub async fn apply(
    context: &ApplyContext<'_>,
    goal: &Goal,
    plan: &Plan,
    journals: &[&Journal],
    uploads: &[Upload],
    roll_back: bool,
    replanner: &impl Replanner,
) -> Result<Report> {
    let began = Instant::now();
    let stacks = LockedStack::all(goal, plan, journals)?;
    for LockedStack { plan, journal, .. } in stacks.iter().filter(|stack| stack.plan.needs_applying()) {
        journal.record([Entry::Begin(Run::new(journal.holder(), summary(plan)))]);
    }

    // The goal's states are as they are after the moves, so a rollback leaves the moves in place.
    state::carry_out_moves(&plan.moves().cloned().collect::<Vec<_>>(), journals).await?;

    let roll_back = roll_back && goal.purpose == Purpose::Deploy;
    let on_failure = if roll_back { OnFailure::Halt } else { OnFailure::GoOn };
    let mut end = Pass::new(context, goal, plan, journals, on_failure, began)?.run(uploads).await;
    let sequel = Rounds { context, journals, replanner, on_failure, began }.follow(goal, plan, &mut end).await;
    let (goal, stacks) = match &sequel {
        Sequel::Ran(last) => (&last.goal, LockedStack::all(&last.goal, &last.plan, journals)?),
        Sequel::None | Sequel::NeedsNewPlan => (goal, stacks),
    };
    let roll_back = roll_back && !matches!(sequel, Sequel::NeedsNewPlan);
    let PassEnd { mut reports, mut spans } = end;
    if roll_back && !context.interrupt.is_cancelled() {
        spans.extend(rollback::roll_back(context, goal, &stacks, &mut reports, began).await);
    }

    for (index, report) in reports.iter_mut_enumerated() {
        if report.outcome == RunOutcome::Interrupted {
            let stopped = Diagnostic::error(format!("the run on stack {} was interrupted", report.key))
                .help("all that was done is recorded; run the command again to go on");
            report.errors.push(stopped.into_error(ErrorKind::Failed));
        }
        report.errors = report.errors.drain(..).map(|error| context.accounts.redactor.scrub_error(error)).collect();
        let LockedStack { plan, journal, .. } = stacks[index];
        if plan.needs_applying() {
            let errors = report.errors.iter().map(Error::to_string).collect();
            journal.record([Entry::End(Ending::new(report.outcome, errors))]);
        }
    }
    Ok(Report { stacks: reports.into(), spans, took: began.elapsed() })
}

fn summary(planned: &StackPlan) -> Vec<String> {
    let resources = planned
        .changes
        .iter()
        .map(|change| format!("{} {} ({})", change.action.name(), change.address, change.type_name));
    let moves = planned.moves.iter().map(|moved| format!("move {moved}"));
    moves.chain(resources).chain(planned.outputs.iter().map(|output| format!("output {}", output.name))).collect()
}
