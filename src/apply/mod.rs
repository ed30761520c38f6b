//! Carries a plan out: the graph of steps, the operations they run, recovery and rollback.

mod attributes;
mod conclude;
mod converge;
mod mutate;
mod operation;
mod pass;
mod recovery;
mod report;
mod rollback;
pub mod scheduler;
mod steps;
mod survey;
mod update;
mod vault;

use std::num::NonZeroUsize;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use attributes::{Observing, siblings};
pub use recovery::recover;
pub use report::{Activity, Doing, Event, Observer, Report, Span, StackReport};
pub use survey::survey;
pub use vault::Vault;

use self::pass::{OnFailure, Pass, PassEnd};
use crate::account::Account;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::{Goal, Plan, Purpose, StackPlan};
use crate::state::{Ending, Entry, Journal, Run, RunOutcome, State};

/// What every step of a run shares.
pub struct Rig<'a> {
    pub account: &'a Account,
    pub observer: &'a dyn Observer,
    /// Once cancelled, nothing new is started.
    pub interrupt: &'a CancellationToken,
    pub concurrency: NonZeroUsize,
}

/// `journals` are those of the goal's targets, in the same order. What fails is in the report.
pub async fn apply(rig: &Rig<'_>, goal: &Goal, plan: &Plan, journals: &[&Journal], roll_back: bool) -> Result<Report> {
    let began = Instant::now();
    let baselines: Vec<State> = journals.iter().map(|journal| journal.state()).collect();
    for (journal, planned) in journals.iter().zip(&plan.stacks).filter(|(_, planned)| planned.needs_applying()) {
        journal.record([Entry::Begin(Run::new(journal.holder(), summary(planned)))]);
    }

    let roll_back = roll_back && goal.purpose == Purpose::Deploy;
    let on_failure = if roll_back { OnFailure::Halt } else { OnFailure::GoOn };
    let PassEnd { mut stacks, mut spans } = Pass::new(rig, goal, plan, journals, on_failure, began)?.run().await;
    if roll_back && !rig.interrupt.is_cancelled() {
        spans.extend(rollback::roll_back(rig, goal, journals, baselines, &mut stacks, began).await);
    }

    for ((journal, planned), report) in journals.iter().zip(&plan.stacks).zip(&mut stacks) {
        if report.outcome == RunOutcome::Interrupted {
            let stopped = Diagnostic::error(format!("the run on stack {} was interrupted", report.key));
            report.errors.push(
                stopped
                    .help("all that was done is recorded; run the command again to go on")
                    .into_error(ErrorKind::Failed),
            );
        }
        report.errors = report.errors.drain(..).map(|error| rig.account.redactor.scrub_error(error)).collect();
        if planned.needs_applying() {
            journal.record([Entry::End(Ending::new(
                report.outcome,
                report.errors.iter().map(Error::to_string).collect(),
            ))]);
        }
    }
    Ok(Report { stacks, spans, took: began.elapsed() })
}

fn summary(planned: &StackPlan) -> Vec<String> {
    let resources = planned
        .changes
        .iter()
        .map(|change| format!("{} {} ({})", change.action.name(), change.address, change.type_name));
    resources.chain(planned.outputs.iter().map(|output| format!("output {}", output.name))).collect()
}
