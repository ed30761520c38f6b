//! A job from start to end: plan, judge, ask, lock, recover, apply.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use futures::future::{join_all, try_join_all};

use super::export_moves::ExportMoves;
use super::external_values::ExternalValues;
use super::rounds::Running;
use super::{Consent, Engine, Job, PlannedRun};
use crate::apply::{self, Report, Upload};
use crate::assembly::Approval;
use crate::assets::Asset;
use crate::assets::{self, Publisher};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Environment, StackKey};
use crate::plan::{Plan, StackPlan};
use crate::state::{Journal, State, Stored};

#[derive(PartialEq)]
pub(super) enum Review {
    NothingToDo,
    Passed,
    /// The user agreed just now.
    Asked,
}

impl Engine<'_> {
    /// Takes no lock, and writes nothing.
    pub async fn plan(&self, job: &Job) -> Result<PlannedRun> {
        let stored = self.load_for(job).await?;
        let unsettled = stored.iter().filter(|stored| stored.is_unsettled()).map(|stored| {
            Diagnostic::warning(format!(
                "a run on stack {} is under way, was cut short or did not wait",
                stored.state.key
            ))
            .help("this plan cannot know how its last operations end; a deploy finds that out first")
        });
        let unsettled: Vec<Diagnostic> = unsettled.collect();
        let mut planned_run = self.plan_from(job, stored.into_iter().map(|stored| stored.state).collect()).await?;
        planned_run.plan.warnings.extend(unsettled);
        Ok(planned_run)
    }

    /// `None` if there was nothing to do.
    pub async fn run(&self, job: &Job) -> Result<Option<Report>> {
        let mut journals = Vec::new();
        let result = self.plan_and_apply(job, &mut journals).await;
        let is_destroy = matches!(job, Job::Destroy { .. });
        let close =
            async |journal: Journal| if is_destroy { journal.close_and_erase().await } else { journal.close().await };
        let closed = self.unlock(journals, close, Ok(())).await;
        match (result?, closed) {
            (Some(mut report), Err(unwritten)) if report.error().is_some() => {
                report.add_error(unwritten);
                Ok(Some(report))
            }
            (report, closed) => closed.map(|()| report),
        }
    }

    /// Schemas are fetched while state is.
    async fn load_for(&self, job: &Job) -> Result<Vec<Stored>> {
        let sources = if let Job::Deploy(deployment) = job { deployment.sources.as_slice() } else { &[] };
        let schemas = sources.iter().map(async |source| {
            Some(self.accounts.of(&source.key).ok()?.catalog(&source.template.resource_types()).await)
        });
        let keys = job.keys();
        tokio::join!(self.load_all(&keys), join_all(schemas)).0
    }

    /// The caller releases whatever is in `journals` afterwards.
    async fn plan_and_apply(&self, job: &Job, journals: &mut Vec<Journal>) -> Result<Option<Report>> {
        let stored = self.load_for(job).await?;
        self.check_stored(job, &stored)?;
        let Some(PlannedRun { goal, plan }) = self.agree_and_lock(job, stored, journals).await? else {
            return Ok(None);
        };
        self.claim_exports(&ExportMoves::planned(&goal, &plan), journals).await?;
        let scratch = matches!(job, Job::Saved(saved) if saved.has_assets()).then(tempfile::tempdir).transpose();
        let scratch =
            scratch.map_err(|error| Error::failed(format!("the plan's assets cannot be unpacked: {error}")))?;
        let uploads = self.uploads(job, &plan, scratch.as_ref().map(tempfile::TempDir::path)).await?;
        let running = Running { engine: self, job, journals };
        let journals: Vec<&Journal> = journals.iter().collect();
        let context = self.context();
        // Side by side, so that keeping a source takes no time. The runs begin first, since it is noted in them.
        let (report, ()) = tokio::join!(
            biased;
            apply::apply(&context, &goal, &plan, &journals, &uploads, job.rolls_back(), &running),
            self.keep_sources(job, &goal, &plan, &journals, &uploads)
        );
        report.map(Some)
    }

    fn check_stored(&self, job: &Job, stored: &[Stored]) -> Result<()> {
        match job {
            Job::Saved(saved) => saved.check_revisions(stored)?,
            Job::Destroy { .. } => {
                for absent in
                    stored.iter().filter(|stored| stored.state.stored_id().is_none() && !stored.is_unsettled())
                {
                    self.warn([&Diagnostic::warning(format!("there is no stack {}", absent.state.key))]);
                }
            }
            Job::Deploy(_) | Job::Rollback(_) | Job::Revert { .. } => {}
        }
        Ok(())
    }

    /// Gives a plan that holds under the locks, or `None` if there is nothing to do. Planning comes
    /// first where it can, so that neither a run with nothing to do nor a prompt holds a lock.
    async fn agree_and_lock(
        &self,
        job: &Job,
        stored: Vec<Stored>,
        journals: &mut Vec<Journal>,
    ) -> Result<Option<PlannedRun>> {
        let mut agreed = if let Job::Saved(saved) = job { Some(saved.plan.clone()) } else { None };
        let may_go_on = self.options.consent != Consent::Withheld || self.options.approval != Approval::AnyChange;
        let must_recover = may_go_on && stored.iter().any(Stored::is_unsettled);
        let mut unlocked_plan = None;
        if !must_recover {
            let planned = self.plan_from(job, stored.iter().map(|stored| stored.state.clone()).collect()).await?;
            match self.review(job, &planned.plan, &mut agreed)? {
                Review::NothingToDo => return Ok(None),
                // While the question waited, what the plan read from other stacks may have moved.
                Review::Asked => {}
                Review::Passed => unlocked_plan = Some(planned),
            }
        }
        *journals = self.lock(stored, job.command(), self.lock_wait()).await?;
        if let Some(planned) = unlocked_plan.filter(|planned| is_current(&planned.plan, journals)) {
            return Ok(Some(planned));
        }
        self.recover(job, journals).await?;
        let planned = self.plan_from(job, journals.iter().map(Journal::state).collect()).await?;
        Ok((self.review(job, &planned.plan, &mut agreed)? != Review::NothingToDo).then_some(planned))
    }

    /// Lets a plan through only if the guards and the user do.
    pub(super) fn review(&self, job: &Job, plan: &Plan, agreed: &mut Option<Plan>) -> Result<Review> {
        if agreed.is_none() || matches!(job, Job::Saved(_)) {
            self.warn(&plan.warnings);
        }
        match agreed {
            Some(agreed) => agreed.check_covers(plan)?,
            None => self.console.show(plan),
        }
        if !plan.refusals.is_empty() {
            return Err(Error::new(ErrorKind::Refused, plan.refusals.clone()));
        }
        if !plan.stacks.iter().any(|planned| has_work(job, planned)) {
            return Ok(Review::NothingToDo);
        }
        if agreed.is_some() || self.options.approval == Approval::Broadening && plan.widening().next().is_none() {
            return Ok(Review::Passed);
        }
        self.confirm(if matches!(job, Job::Destroy { .. }) { "Destroy all of this?" } else { "Apply these changes?" })?;
        *agreed = (self.options.consent == Consent::Ask).then(|| plan.clone());
        Ok(if agreed.is_some() { Review::Asked } else { Review::Passed })
    }

    async fn recover(&self, job: &Job, journals: &[Journal]) -> Result<()> {
        if journals.iter().all(|journal| journal.read(|state| state.pending.is_empty())) {
            return Ok(());
        }
        let states: Vec<State> = journals.iter().map(Journal::state).collect();
        // Compiling also gives the NoEcho values that a request may have to be sent with again.
        let compiled_goal = match job {
            Job::Deploy(_) | Job::Saved(_) | Job::Rollback(_) => {
                Some(self.compile_goal(job, &states, &ExternalValues::new(self.accounts, &states)).await?)
            }
            Job::Destroy { .. } | Job::Revert { .. } => None,
        };
        let recoveries = journals.iter().map(async |journal| {
            let mut targets = compiled_goal.iter().flat_map(|compiled| &compiled.goal.targets);
            let desired = targets.find(|target| target.key() == journal.key()).map(|target| &target.stack);
            apply::recover(&self.context(), journal, &self.catalog(&journal.state(), None).await?, desired).await
        });
        let recovered: Result<Vec<_>> = join_all(recoveries).await.into_iter().collect();
        let failures = recovered.map_err(|error| self.accounts.redactor.scrub_error(error))?;
        for failed in failures.iter().flatten().filter(|failed| failed.detached) {
            self.warn([&Diagnostic::warning(format!("after --no-wait, {}", failed.diagnostic.message))]);
        }
        Ok(())
    }

    /// The assets of the stacks that change. Those of a saved plan are unpacked into `scratch`.
    pub(super) async fn uploads(&self, job: &Job, plan: &Plan, scratch: Option<&Path>) -> Result<Vec<Upload>> {
        let listed: Vec<(&StackKey, Vec<Asset>)> = match (job, scratch) {
            (Job::Deploy(deployment), _) => {
                deployment.sources.iter().map(|source| (&source.key, source.all_assets())).collect()
            }
            (Job::Saved(saved), Some(scratch)) => saved.unpack_assets(scratch)?,
            _ => Vec::new(),
        };
        let mut by_environment = BTreeMap::<Environment, Vec<_>>::new();
        for (key, assets) in
            listed.into_iter().filter(|(key, _)| plan.stack(key).is_some_and(StackPlan::needs_applying))
        {
            let environment = key.environment();
            let mut assets = assets::resolve(&assets, &environment);
            assets.retain(|asset| self.accounts.publishes(asset));
            by_environment.entry(environment).or_default().extend(assets.into_iter().map(|asset| (key, asset)));
        }
        let uploads = by_environment.iter().map(async |(environment, listed)| {
            let all: Vec<Asset> = listed.iter().map(|(_, asset)| asset.clone()).collect();
            let (publisher, distinct) =
                Publisher::open(&self.accounts.identities.base_for(environment), environment, &all).await?;
            let publisher = Rc::new(publisher);
            let upload = |asset: Asset| {
                let owners = listed.iter().filter(|(_, listed)| listed.shares_destination(&asset));
                Upload {
                    publisher: Rc::clone(&publisher),
                    stacks: owners.map(|(key, _)| (*key).clone()).collect(),
                    asset,
                }
            };
            Ok::<Vec<Upload>, Error>(distinct.into_iter().map(upload).collect())
        });
        Ok(try_join_all(uploads).await?.into_iter().flatten().collect())
    }
}

/// Whether no stack has changed since the plan was made.
fn is_current(plan: &Plan, journals: &[Journal]) -> bool {
    journals.iter().all(|journal| {
        plan.stack(journal.key()).is_some_and(|planned| planned.revision == journal.read(State::revision))
    })
}

/// Destroying a stack that holds nothing still removes its state.
fn has_work(job: &Job, planned: &StackPlan) -> bool {
    planned.needs_applying() || (matches!(job, Job::Destroy { .. }) && planned.revision.is_some())
}
