//! Compiling and planning again, with values that the compiler lacked or guessed wrongly.

use super::export_moves::ExportMoves;
use super::external_values::ExternalValues;
use super::{Engine, Job, PlannedRun};
use crate::apply::{Replanner, Round};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::{Goal, Plan, Target};
use crate::state::{Journal, State};

impl Engine<'_> {
    /// Reads only.
    pub(super) async fn plan_from(&self, job: &Job, states: Vec<State>) -> Result<PlannedRun> {
        let new = if matches!(job, Job::Deploy(_)) { states.as_slice() } else { &[] };
        let (planned, namesakes) =
            tokio::join!(Box::pin(self.plan_round(job, &states, None)), self.namesakes_in_cloudformation(new));
        let mut planned = planned?;
        planned.plan.warnings.extend(namesakes);
        Ok(planned)
    }

    /// `first` is the goal that the run began with, if this is a later round.
    async fn plan_round(&self, job: &Job, states: &[State], first: Option<&Goal>) -> Result<PlannedRun> {
        let external = ExternalValues::new(self.accounts, states);
        loop {
            let mut compiled = self.compile_goal(job, states, &external).await?;
            if let Some(first) = first {
                compiled.goal.targets.iter_mut().zip(&first.targets).for_each(spare_replaced);
            }
            let planned = self.plan_goal(job, compiled, &external).await?;
            let stacks = || planned.plan.stacks.iter();
            let learnt = stacks().filter(|stack| external.learn(&stack.key, &stack.corrections.values)).count();
            if learnt == 0 {
                let mistakes: Vec<Diagnostic> = stacks().flat_map(|it| it.corrections.mistakes.clone()).collect();
                return if mistakes.is_empty() { Ok(planned) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) };
            }
        }
    }
}

/// `--replace=ID` is carried out once.
fn spare_replaced((target, first): (&mut Target, &Target)) {
    let instance = |state: &State, address: &_| state.resources.get(address).map(|record| record.instance.clone());
    target.forced.retain(|address| instance(&target.state, address) == instance(&first.state, address));
}

/// A run that holds its locks.
pub(super) struct Running<'a> {
    pub engine: &'a Engine<'a>,
    pub job: &'a Job,
    pub journals: &'a [Journal],
}

impl Replanner for Running<'_> {
    async fn replan(&self, first: &Goal, last: &Plan) -> Result<Option<Round>> {
        let Self { engine, job, journals } = self;
        if !matches!(job, Job::Deploy(_)) {
            return Ok(None);
        }
        let states: Vec<State> = journals.iter().map(Journal::state).collect();
        let PlannedRun { goal, mut plan } = Box::pin(engine.plan_round(job, &states, Some(first))).await?;
        let all = plan.warnings.clone();
        plan.warnings.retain(|warning| last.warnings.iter().all(|shown| shown.message != warning.message));
        if !plan.is_empty() || !plan.refusals.is_empty() {
            engine.review(job, &plan, &mut None)?;
        }
        engine.claim_exports(&ExportMoves::planned(&goal, &plan), journals).await?;
        // A nested template may bring local paths of its own.
        let uploads = engine.uploads(job, &plan, None).await?;
        Ok(Some(Round { goal, plan: Plan { warnings: all, ..plan }, uploads }))
    }

    async fn keep_sources(&self, Round { goal, plan, uploads }: &Round) {
        let journals: Vec<&Journal> = self.journals.iter().collect();
        self.engine.keep_sources(self.job, goal, plan, &journals, uploads).await;
    }
}
