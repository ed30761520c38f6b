//! Brings one declared resource to its declaration, now that all its values are known.

use std::sync::Arc;

use super::Event;
use super::milestones::Standing;
use super::operation::{StepError, Task};
use super::pass::Pass;
use super::update::Update;
use crate::catalog::{Route, Schema};
use crate::compare::{self, Attached};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::{
    Action, Change, Decision, Effect, PropertyChange, Purpose, Replacing, ResourceRef, Takeover, Target, Trigger,
};
use crate::provider::{Cause, Live};
use crate::stack::Declaration;
use crate::stack::Policy;
use crate::state::{Config, Entry, Record};
use crate::value::pointers_overlap;

struct Convergence<'a, 'p> {
    pass: &'a Pass<'p>,
    task: &'a Task<'a>,
    place: ResourceRef<'p>,
    planned: Option<&'a Change>,
    schema: Arc<Schema>,
    /// What a new resource would get.
    config: Config,
}

impl<'p> Pass<'p> {
    pub(super) async fn converge(
        &self,
        task: &Task<'_>,
        place: ResourceRef<'p>,
        declared: &'p Declaration,
    ) -> Result<()> {
        let planned = self.changes.get(&place).copied();
        let converged = async {
            self.read_late(place.stack, declared.reads()).await?;
            self.read_at_use(place.stack, declared.reads(), task.urgency).await?;
            let schema = task.catalog.get(&declared.type_name)?;
            let config = self.wiring.configure(place, declared, &schema, self)?;
            Convergence { pass: self, task, place, planned, schema, config }.run().await?;
            if task.standing() == Standing::LeftRunning {
                return Ok(());
            }
            Ok(task.complete_attributes().await?)
        };
        let done = planned.map_or("read", |change| match change.action {
            Action::Create => "created",
            Action::Replace(_) => "replaced",
            _ => "updated",
        });
        converged.await.map_err(|step_error: StepError| step_error.into_error(self.goal, place, declared, done))
    }
}

impl Convergence<'_, '_> {
    async fn run(&self) -> Result<(), StepError> {
        let task = self.task;
        if let Some(read) = self.config.applied().reads().first() {
            let is_as_it_was = task.current().is_some_and(|record| record.config == self.config);
            return if is_as_it_was {
                Ok(())
            } else {
                Err(Error::failed(format!("it reads {read}, which has no value")).into())
            };
        }
        if let Some(gone) = task.current().filter(|record| self.target().is_gone(&record.instance)) {
            self.let_go_of(&gone).await?;
        }
        if let Some(takeover) = self.planned.and_then(|change| change.takeover.as_ref()) {
            self.take_over(takeover)?;
        }
        if let Some(record) = task.current()
            && task.went_with_its_parent(&record, self.planned.and_then(Change::replacement).is_some()).await?
        {
            self.let_go_of(&record).await?;
        }
        let current = task.current();
        let decision = self.target().decide(task.address, current.as_deref(), &self.config, &self.schema)?;
        match self.review(decision).await? {
            None => Ok(()),
            Some(Decision::Create) => self.create().await,
            Some(Decision::ChangeType { old, trigger }) => self.replace(old, trigger, &[]).await,
            Some(Decision::Keep { record, config }) if self.reruns() => self.update(record, &config, &[]).await,
            Some(Decision::Keep { record, config }) => {
                let keep = async {
                    self.keep(&config);
                    Ok(())
                };
                self.rolling_out(record, &config, &[], keep).await
            }
            Some(Decision::Update { record, config, changes }) => {
                self.rolling_out(record, &config, &changes, self.update(record, &config, &changes)).await
            }
            Some(Decision::Replace { old, changes, trigger, .. }) => self.replace(old, trigger, &changes).await,
        }
    }

    fn target(&self) -> &Target {
        &self.pass.goal.targets[self.place.stack]
    }

    /// False for a rollback, which the user never reviewed.
    fn must_match_plan(&self) -> bool {
        self.pass.goal.purpose != Purpose::Rollback
    }

    fn replacing<'r>(
        &'r self,
        old: &'r Record,
        old_schema: &'r Schema,
        trigger: &'r Trigger,
        properties: &'r [PropertyChange],
    ) -> Replacing<'r> {
        let (goal, declared, after) = (self.pass.goal, &self.config.declared, self.config.applied());
        Replacing { goal, place: self.place, old, old_schema, declared, after, trigger, properties }
    }

    fn take_over(&self, Takeover { from, instance }: &Takeover) -> Result<()> {
        let task = self.task;
        let Some(record) = task.journal.read(|state| state.record(from, instance).cloned()) else { return Ok(()) };
        let displaced = match task.current() {
            Some(old) => self.replacing(&old, &*task.catalog.get(old.type_name())?, &Trigger::Takeover, &[]).policy(),
            None => self.config.declared.update_replace_policy,
        };
        task.journal
            .record([Entry::release(from, &record), Entry::Keep { address: task.address.clone(), record, displaced }]);
        Ok(())
    }

    /// For a resource that was found to be gone.
    async fn let_go_of(&self, record: &Record) -> Result<()> {
        self.pass.doubt_readers_of(self.place, record).await?;
        self.task.journal.record([Entry::release(self.task.address, record)]);
        Ok(())
    }

    async fn create(&self) -> Result<(), StepError> {
        self.create_displacing(self.config.declared.update_replace_policy).await
    }

    async fn create_displacing(&self, displaced: Policy) -> Result<(), StepError> {
        let config = self.task.with_versions(&self.config, &self.target().followed).await?;
        self.pass.remove_rivals(self.task, self.place, &self.schema, &config).await?;
        self.task.create(&self.schema, &config, displaced).await
    }

    async fn rolling_out(
        &self,
        record: &Record,
        config: &Config,
        changes: &[PropertyChange],
        update: impl Future<Output = Result<(), StepError>>,
    ) -> Result<(), StepError> {
        match self.pass.goal.rollout(record, config, changes)? {
            None if record.rollout.is_none() => update.await,
            rollout => Box::pin(self.task.update_with_rollout(record, config, rollout, update)).await,
        }
    }

    fn reruns(&self) -> bool {
        let may_have_gone = |record: Arc<Record>| record.parent_deleted && self.schema.route() == Route::Direct;
        self.planned.is_some_and(|change| change.reruns || self.task.current().is_some_and(may_have_gone))
    }

    /// Holds changed properties against the plan and the live resource. `None` leaves the resource as it is.
    async fn review<'r>(&self, decision: Decision<'r>) -> Result<Option<Decision<'r>>, StepError> {
        let address = self.place.address;
        let (record, config, mut changes) = match decision {
            Decision::Update { record, config, changes } => (record, config, changes),
            Decision::Replace { old, config, changes, .. } if !self.target().forced.contains(address) => {
                (old, config, changes)
            }
            other => return Ok(Some(other)),
        };
        let is_planned = self.reruns() || self.planned.is_some_and(|change| !change.properties.is_empty());
        if self.must_match_plan() && !is_planned {
            let subject = self.pass.goal.describe(self.place, &config.declared);
            let behind =
                Diagnostic::warning(format!("{subject} reads a value that moved, which the plan did not foresee"))
                    .help("it was left as it is; deploy again to bring it up to date");
            self.pass.context.observer.notify(Event::Warning(&behind));
            return Ok(None);
        }
        self.spare_unmoved_secrets(record, &config, &mut changes).await?;
        Ok(Some(self.target().decide_by(address, record, config, changes)))
    }

    fn keep(&self, config: &Config) {
        let is_behind =
            |record: &Arc<Record>| *config != record.config || !record.attempted.is_empty() || record.may_be_gone();
        if let Some(record) = self.task.current().filter(is_behind) {
            self.task.journal.record([Entry::keep(self.task.address, record.settled(config.clone()))]);
        }
    }

    async fn update(&self, record: &Record, config: &Config, changes: &[PropertyChange]) -> Result<(), StepError> {
        let config = &self.task.with_versions(config, &self.target().followed).await?;
        let attached =
            self.pass.siblings(self.place.stack).attached_to(&self.schema, &record.identifier, record.applied());
        let changed = changes.iter().map(|change| change.path.clone()).collect();
        let may_replace = changes.iter().any(|change| change.effect == Effect::MayReplace);
        let reverted = self.target().drift_of(record).iter().map(|drift| drift.path.clone()).collect();
        match self.task.update(&Update { schema: &self.schema, config, changed, reverted, attached }).await {
            Err(StepError::Provider(failure)) if failure.cause == Cause::NotUpdatable && may_replace => {
                self.replace(record, Trigger::Properties, changes).await
            }
            updated => updated,
        }
    }

    /// A secret's origin may change while its text does not, and only the live resource can tell.
    async fn spare_unmoved_secrets(
        &self,
        record: &Record,
        config: &Config,
        changes: &mut [PropertyChange],
    ) -> Result<(), StepError> {
        let is_in_question =
            |change: &PropertyChange| change.effect != Effect::InPlace && change.has_secret() && change.after.is_some();
        if !changes.iter().any(is_in_question) {
            return Ok(());
        }
        let Live::Model(live) = self.task.read(record).await? else { return Ok(()) };
        let (desired, _) = self.task.desired_over(&self.schema, record, config, live.expose()).await?;
        let comparison = compare::drift(&self.schema, desired.expose(), live.expose(), &Attached::default());
        let differing = comparison.differences.iter().map(|difference| &difference.path).chain(&comparison.unchecked);
        let differing: Vec<&String> = differing.collect();
        for change in changes.iter_mut().filter(|change| is_in_question(change)) {
            if !differing.iter().any(|path| pointers_overlap(path, &change.path)) {
                change.effect = Effect::InPlace;
            }
        }
        Ok(())
    }

    async fn replace(&self, old: &Record, trigger: Trigger, properties: &[PropertyChange]) -> Result<(), StepError> {
        let old_schema = self.task.catalog.get(old.type_name())?;
        let replacing = self.replacing(old, &old_schema, &trigger, properties);
        let mut refusals = replacing.refusals();
        if self.must_match_plan() && self.planned.and_then(Change::replacement).is_none() {
            let subject = self.pass.goal.describe(self.place, old.declared());
            refusals.push(
                Diagnostic::error(format!("{subject} would be replaced, which the plan did not show"))
                    .code("PLAN_STALE"),
            );
        }
        if !refusals.is_empty() {
            return Err(Error::new(ErrorKind::Refused, refusals).into());
        }

        if !replacing.deletes_first() {
            match self.create_displacing(replacing.policy()).await {
                // Not every name that must be unique is known to be.
                Err(StepError::Provider(failure))
                    if failure.cause == Cause::AlreadyExists
                        && failure
                            .identifier
                            .as_ref()
                            .is_some_and(|taken| old.is_same_resource(self.schema.type_name(), taken)) =>
                {
                    replacing
                        .collision_refusal()
                        .map_or(Ok(()), |refusal| Err(refusal.into_error(ErrorKind::Refused)))?;
                }
                created => return created,
            }
        }
        // Nothing is deleted for a create that could not even be sent.
        self.task.reveal(&self.schema, self.config.applied()).await?;
        self.pass.take_down(self.task, self.planned.map_or(&[], |change| &change.takes_down)).await?;
        self.pass.doubt_readers_of(self.place, old).await?;
        self.task.remove(old, replacing.disposal()).await?;
        self.create().await
    }
}
