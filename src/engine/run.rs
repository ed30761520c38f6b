//! A job from start to end: plan, judge, ask, lock, recover, apply.

use std::collections::BTreeMap;

use futures::future::{join_all, try_join_all};

use super::outside::Outside;
use super::{Consent, Draft, Engine, Job};
use crate::apply::{self, Event, Report};
use crate::assembly::{self, Asset};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::plan::{Plan, StackPlan};
use crate::state::{Journal, State, Stored};

impl Engine<'_> {
    /// Takes no lock, and writes nothing.
    pub async fn plan(&self, job: &Job) -> Result<Draft> {
        let stored = self.load_for(job).await?;
        let unsettled = stored.iter().filter(|stored| stored.is_unsettled()).map(|stored| {
            Diagnostic::warning(format!("a run on stack {} is under way or was cut short", stored.state.key))
                .help("this plan cannot know how its last operations end; a deploy finds that out first")
        });
        let unsettled: Vec<Diagnostic> = unsettled.collect();
        let mut draft = self.draft(job, stored.into_iter().map(|stored| stored.state).collect()).await?;
        draft.plan.warnings.extend(unsettled);
        Ok(draft)
    }

    /// `None` if there was nothing to do.
    pub async fn run(&self, job: &Job) -> Result<Option<Report>> {
        let mut journals = Vec::new();
        let result = self.run_holding(job, &mut journals).await;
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
        let units = if let Job::Deploy(deployment) = job { deployment.units.as_slice() } else { &[] };
        let schemas = units.iter().map(async |unit| {
            Some(self.account.region(&unit.key.region).ok()?.schemas.load(&unit.template.resource_types()).await)
        });
        let keys = job.keys();
        tokio::join!(self.load_all(&keys), join_all(schemas)).0
    }

    /// A run with nothing to do takes no lock, and neither does one that waits at the prompt.
    async fn run_holding(&self, job: &Job, journals: &mut Vec<Journal>) -> Result<Option<Report>> {
        let stored = self.load_for(job).await?;
        if let Job::Saved(saved) = job {
            saved.check_revisions(&stored)?;
        }
        if let Job::Destroy { .. } = job {
            let absent = stored.iter().filter(|stored| stored.state.stored_id().is_none() && !stored.is_unsettled());
            absent.for_each(|stored| {
                self.warn([&Diagnostic::warning(format!("there is no stack {}", stored.state.key))])
            });
        }
        let mut unlocked = Some(stored);
        if self.options.consent != Consent::Withheld
            && let Some(stored) = unlocked.take_if(|stored| stored.iter().any(Stored::is_unsettled))
        {
            *journals = self.lock(stored, job.command(), self.patience()).await?;
        }

        let mut agreed: Option<Plan> = if let Job::Saved(saved) = job { Some(saved.plan.clone()) } else { None };
        let draft = loop {
            self.recover(job, journals).await?;
            let states = match &unlocked {
                Some(stored) => stored.iter().map(|stored| stored.state.clone()).collect(),
                None => journals.iter().map(Journal::state).collect(),
            };
            let draft = self.draft(job, states).await?;
            let was_asked = self.review(job, &draft.plan, &mut agreed)?;
            if !draft.plan.stacks.iter().any(|planned| has_work(job, planned)) {
                return Ok(None);
            }
            let Some(stored) = unlocked.take() else { break draft };
            *journals = self.lock(stored, job.command(), self.patience()).await?;
            let is_current =
                |(journal, planned): (&Journal, &StackPlan)| journal.read(State::revision) == planned.revision;
            // While the question waited, what the plan read from other stacks may have moved too.
            if !was_asked && journals.iter().zip(&draft.plan.stacks).all(is_current) {
                break draft;
            }
        };
        self.publish_assets(job, &draft.plan).await?;
        let journals: Vec<&Journal> = journals.iter().collect();
        apply::apply(&self.rig(), &draft.goal, &draft.plan, &journals, job.rolls_back()).await.map(Some)
    }

    /// Lets a plan through only if the guards and the user do. True if the user was asked just now.
    fn review(&self, job: &Job, plan: &Plan, agreed: &mut Option<Plan>) -> Result<bool> {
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
        if agreed.is_some() || !plan.stacks.iter().any(|planned| has_work(job, planned)) {
            return Ok(false);
        }
        self.confirm(if matches!(job, Job::Destroy { .. }) { "Destroy all of this?" } else { "Apply these changes?" })?;
        *agreed = (self.options.consent == Consent::Ask).then(|| plan.clone());
        Ok(agreed.is_some())
    }

    async fn recover(&self, job: &Job, journals: &[Journal]) -> Result<()> {
        if journals.iter().all(|journal| journal.read(|state| state.pending.is_empty())) {
            return Ok(());
        }
        let states: Vec<State> = journals.iter().map(Journal::state).collect();
        // Compiling also gives the NoEcho values that a request may have to be sent with again.
        let aim = match job {
            Job::Deploy(_) | Job::Saved(_) => Some(self.aim(job, &states, &Outside::new(self.account, &states)).await?),
            Job::Destroy { .. } | Job::Revert { .. } => None,
        };
        let recoveries = journals.iter().zip(&states).enumerate().map(async |(stack, (journal, state))| {
            let desired = aim.as_ref().map(|aim| &aim.goal.targets[stack].stack);
            apply::recover(&self.rig(), journal, &self.catalog(state, None).await?, desired).await
        });
        let recovered: Result<()> = join_all(recoveries).await.into_iter().collect();
        recovered.map_err(|error| self.account.redactor.scrub_error(error))
    }

    async fn publish_assets(&self, job: &Job, plan: &Plan) -> Result<()> {
        if self.account.is_local() {
            return Ok(());
        }
        let scratch;
        let assets: Vec<(&StackKey, Vec<Asset>)> = match job {
            Job::Deploy(deployment) => {
                deployment.units.iter().map(|unit| (&unit.key, unit.assets().to_vec())).collect()
            }
            Job::Saved(saved) if saved.stacks.iter().any(|saved| !saved.assets.is_empty()) => {
                scratch = tempfile::tempdir()
                    .map_err(|error| Error::failed(format!("the plan's assets cannot be unpacked: {error}")))?;
                saved.unpack_assets(scratch.path())?
            }
            _ => return Ok(()),
        };
        let mut by_region = BTreeMap::<_, Vec<Asset>>::new();
        for ((key, assets), _) in assets.into_iter().zip(&plan.stacks).filter(|(_, planned)| planned.needs_applying()) {
            by_region.entry(&key.region).or_default().extend(assets);
        }
        let progress = |text: &str| self.console.notify(Event::Note(text));
        let publishing = by_region.iter().map(async |(region, assets)| {
            let regional = self.account.region(region)?;
            assembly::publish(&regional.session, &regional.environment, assets, &progress).await
        });
        try_join_all(publishing).await.map(drop)
    }
}

/// Destroying a stack that holds nothing still removes its state.
fn has_work(job: &Job, planned: &StackPlan) -> bool {
    planned.needs_applying() || (matches!(job, Job::Destroy { .. }) && planned.revision.is_some())
}
