//! A deploy that has to be planned again on its way, since it makes values that shape its stacks.
//!
//! A step whose assumption has turned out wrong is not taken, and a stack with a deferred part does
//! not commit. All else goes on. The stacks are then compiled and planned again, from where they are.

use tokio::time::Instant;

use super::pass::{OnFailure, Pass, PassEnd};
use super::steps::Step;
use super::{ApplyContext, Event, Speed, Upload, summary};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::{Goal, Plan, Purpose};
use crate::stack::Assumption;
use crate::state::{Entry, Journal, Run, RunOutcome};

/// Each round settles one more link of a chain of nested stacks.
const MOST_ROUNDS: usize = 100;

pub struct Round {
    pub goal: Goal,
    pub plan: Plan,
    pub uploads: Vec<Upload>,
}

pub trait Replanner {
    /// The next round, judged by the guards and agreed to. `None` if the run has no template to compile.
    fn replan(&self, first: &Goal, last: &Plan) -> impl Future<Output = Result<Option<Round>>>;

    /// Called once a round's changes are in the journal.
    fn keep_sources(&self, round: &Round) -> impl Future<Output = ()>;
}

/// No operation is left running while another round may follow, which could not plan around it.
pub(super) fn speed(asked: Speed, plan: &Plan) -> Speed {
    let is_open = plan.stacks.iter().any(|stack| stack.corrections.is_open);
    Speed { no_wait: asked.no_wait && !is_open, ..asked }
}

impl Pass<'_> {
    /// Whether the step has to wait for another round.
    pub(super) async fn is_put_off(&self, step: Step<'_>) -> bool {
        let (stack, assumptions) = match step {
            _ if self.goal.purpose != Purpose::Deploy => return false,
            Step::Converge(place, declared) => (place.stack, &declared.assumptions),
            Step::Commit(stack) if self.goal.targets[stack].stack.deferred.is_some() => return true,
            Step::Commit(stack) => (stack, &self.goal.targets[stack].stack.assumptions),
            _ => return false,
        };
        // A value that cannot be read or used is reported by the step itself, or by the next plan.
        !assumptions.is_empty()
            && self.read_late(stack, assumptions.iter().flat_map(Assumption::reads).collect()).await.is_ok()
            && assumptions.iter().any(|assumption| self.wiring.is_broken(stack, assumption, self).unwrap_or(true))
    }
}

pub(super) struct Rounds<'a, R> {
    pub context: &'a ApplyContext<'a>,
    pub journals: &'a [&'a Journal],
    pub replanner: &'a R,
    pub on_failure: OnFailure,
    pub began: Instant,
}

/// How the rounds after the first went.
pub(super) enum Sequel {
    None,
    /// The last one, as if it had begun where the run did, which is where a rollback must return to.
    Ran(Box<Round>),
    /// What was done is kept, since the next plan needs the values that it made.
    NeedsNewPlan,
}

impl<R: Replanner> Rounds<'_, R> {
    /// Runs as many more rounds as it takes, and amends `end` with them.
    pub async fn follow(&self, goal: &Goal, plan: &Plan, end: &mut PassEnd) -> Sequel {
        let mut last: Option<Round> = None;
        for number in 1.. {
            if !is_unfinished(end) {
                break;
            }
            let (last_goal, last_plan) = last.as_ref().map_or((goal, plan), |round| (&round.goal, &round.plan));
            let mut next = match self.plan_next(number, goal, last_goal, last_plan).await {
                Ok(Some(next)) => next,
                Ok(None) => {
                    fail(end, needs_new_plan());
                    return Sequel::NeedsNewPlan;
                }
                Err(error) => {
                    fail(end, error);
                    break;
                }
            };
            let ended = self.run(&mut next, last_plan).await;
            for (stack, target) in next.goal.targets.iter_mut_enumerated() {
                // A stack that has committed has deleted what going back further would need.
                if end.reports[stack].outcome == RunOutcome::Skipped {
                    target.state.clone_from(&last_goal.targets[stack].state);
                }
            }
            match ended {
                Ok(ended) => {
                    end.reports = ended.reports;
                    end.spans.extend(ended.spans);
                }
                Err(error) => fail(end, error),
            }
            last = Some(next);
        }
        last.map_or(Sequel::None, |round| Sequel::Ran(Box::new(round)))
    }

    async fn plan_next(&self, number: usize, first: &Goal, last: &Goal, plan: &Plan) -> Result<Option<Round>> {
        self.context.observer.notify(Event::Note("Planning again, with the values that are known now."));
        let Some(next) = self.replanner.replan(first, plan).await? else { return Ok(None) };
        let is_as_before = next.goal.targets.iter().zip(&last.targets).all(|(next, last)| {
            next.stack.resources == last.stack.resources
                && next.stack.outputs == last.stack.outputs
                && next.stack.assumptions == last.stack.assumptions
                && next.stack.deferred.is_some() == last.stack.deferred.is_some()
        });
        if number < MOST_ROUNDS && !(is_as_before && number > 1) {
            return Ok(Some(next));
        }
        next.goal.targets.iter().try_for_each(|target| target.stack.require_whole())?;
        Err(Error::failed("the values that a nested stack depends on keep changing"))
    }

    async fn run(&self, round: &mut Round, last: &Plan) -> Result<PassEnd> {
        for planned in &mut round.plan.stacks {
            let Some(journal) = self.journals.iter().find(|journal| *journal.key() == planned.key) else { continue };
            if last.stack(&planned.key).is_some_and(|earlier| earlier.needs_applying()) {
                // Its run has begun, so it must be ended.
                planned.bookkeeping = true;
                journal.record([Entry::Replanned(summary(planned))]);
            } else if planned.needs_applying() {
                journal.record([Entry::Begin(Run::new(journal.holder(), summary(planned)))]);
            }
        }
        let pass = Pass::new(self.context, &round.goal, &round.plan, self.journals, self.on_failure, self.began)?;
        Ok(tokio::join!(pass.run(&round.uploads), self.replanner.keep_sources(round)).0)
    }
}

/// With no failure anywhere, only a step that was put off leaves a stack uncommitted.
fn is_unfinished(end: &PassEnd) -> bool {
    end.reports.iter().all(|report| report.errors.is_empty() && report.outcome != RunOutcome::Interrupted)
        && end.reports.iter().any(|report| report.outcome == RunOutcome::Skipped)
}

fn fail(end: &mut PassEnd, error: Error) {
    if let Some(report) = end.reports.iter_mut().find(|report| report.outcome == RunOutcome::Skipped) {
        report.outcome = RunOutcome::Failed;
        report.errors.push(error);
    }
}

fn needs_new_plan() -> Error {
    Diagnostic::error("the rest of the deploy depends on values that it has only now made, so no plan has shown it")
        .code("PLAN_STALE")
        .help("what was done is kept; make a new plan, which will show the rest")
        .into_error(ErrorKind::Refused)
}
