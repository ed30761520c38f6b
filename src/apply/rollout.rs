//! An update under an `UpdatePolicy`.
//!
//! A group is updated and then refreshed. An alias is moved by CodeDeploy, and then gets its other changes. Either
//! way the rollout is in the resource's record from before the first call, so a later run goes on with it.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::Instant;

use super::ActivityKind;
use super::operation::{StepError, Task};
use crate::aws::{CallError, wait_for};
use crate::error::{Error, Result};
use crate::names::{Ticket, Token};
use crate::provider::{Live, RolloutGoal, RolloutService, RolloutStatus, Start, rollout_service};
use crate::stack::RolloutKind;
use crate::state::{Config, Entry, Record, Rollout, RolloutStage};

/// How long somebody else's rollout of the same resource is waited for.
const LONGEST_QUEUE: Duration = Duration::from_hours(1);

impl Task<'_> {
    /// `update` brings the resource's own properties to `config`.
    pub async fn update_with_rollout(
        &self,
        record: &Record,
        config: &Config,
        rollout: Option<Rollout>,
        update: impl Future<Output = Result<(), StepError>>,
    ) -> Result<(), StepError> {
        if let Some(outdated) = record.rollout.as_deref().filter(|earlier| earlier.is_outdated_by(config.applied())) {
            self.tracked(ActivityKind::RollOut, record.declared(), self.stop(record, outdated)).await?;
        }
        let Some(rollout) = rollout else {
            update.await?;
            if config.declared.update_policy.is_none()
                || record.rollout.as_ref().is_some_and(|earlier| earlier.is_outdated_by(config.applied()))
            {
                self.amend(|record| record.rollout = None);
            }
            return Ok(());
        };
        self.amend(|record| {
            record.rollout = Some(rollout.clone().into());
            // The alias may move though its update is never sent, and going back must know that.
            if rollout.policy.kind == RolloutKind::CodeDeploy && !record.attempted.contains(config.applied()) {
                record.attempted.push(config.applied().clone());
            }
        });
        let roll_out = self.tracked(ActivityKind::RollOut, &config.declared, self.roll_out(record, &rollout));
        match rollout.policy.kind {
            RolloutKind::InstanceRefresh => {
                update.await?;
                // A group that had to be replaced has only new instances.
                if self.current().is_some_and(|now| now.instance == record.instance) {
                    roll_out.await?;
                }
            }
            RolloutKind::CodeDeploy => {
                roll_out.await?;
                update.await?;
            }
        }
        self.amend(|record| record.rollout = None);
        Ok(())
    }

    fn amend(&self, change: impl FnOnce(&mut Record)) {
        let Some(before) = self.current() else { return };
        let mut record = Record::clone(&before);
        change(&mut record);
        if record != *before {
            self.journal.record([Entry::keep(self.address, record)]);
        }
    }

    fn reach(&self, stage: RolloutStage) {
        self.amend(|record| record.rollout.iter_mut().for_each(|rollout| rollout.stage = stage.clone()));
    }

    /// A rollout may take hours, so a run that halts does not wait for it.
    async fn roll_out(&self, record: &Record, rollout: &Rollout) -> Result<(), StepError> {
        let kind = rollout.policy.kind;
        let service = rollout_service(&self.regional.session, &rollout.policy, &record.identifier);
        let whole = async {
            let ticket = match begun(&*service, rollout).await? {
                Some(ticket) => ticket,
                None if let Some(ticket) = self.begin(&*service, record, rollout).await? => ticket,
                None => return Ok(()),
            };
            self.reach(RolloutStage::Running(ticket.clone()));
            let Some(reason) = self.await_end(&*service, kind, &ticket).await? else { return Ok(()) };
            self.reach(RolloutStage::Due);
            Err(Error::failed(format!("its {kind} {ticket} ended as {reason}")).into())
        };
        let left = || Error::failed(format!("its {kind} was not awaited")).help("the next deploy goes on with it");
        self.halt.run_until_cancelled(whole).await.unwrap_or_else(|| Err(left().into()))
    }

    /// `None` if there is nothing to roll out.
    async fn begin(
        &self,
        service: &dyn RolloutService,
        record: &Record,
        rollout: &Rollout,
    ) -> Result<Option<Ticket>, StepError> {
        let (kind, since, last_note) = (rollout.policy.kind, Instant::now(), RefCell::default());
        wait_for(async || -> Result<_, StepError> {
            // The update says what to do about a resource that is gone.
            let Live::Model(live) = self.read(record).await? else { return Ok(Some(None)) };
            let goal = RolloutGoal { live: live.expose(), target: &rollout.target, replaces_all: rollout.replaces_all };
            let token = Token::random();
            self.reach(RolloutStage::Sent(token.clone()));
            self.journal.flush().await?;
            let started = match service.start(&token, &goal).await {
                Err(error) if error.may_have_run => {
                    let found = service.find(&token).await.map_err(|error| in_doubt(kind, error))?;
                    return Ok(Some(Some(found.ok_or_else(|| in_doubt(kind, error))?)));
                }
                Ok(Start::Running(ticket)) => return Ok(Some(Some(ticket))),
                not_begun => not_begun,
            };
            self.reach(RolloutStage::Due);
            match started.map_err(|error| error.during(format!("its {kind} cannot be started")))? {
                Start::Busy if since.elapsed() < LONGEST_QUEUE => {
                    self.note_if_new(&last_note, format!("waiting for another {kind} to end"));
                    Ok(None)
                }
                Start::Busy => Err(Error::failed(format!("another {kind} has not ended within an hour")).into()),
                Start::Needless | Start::Running(_) => Ok(Some(None)),
            }
        })
        .await
    }

    /// Gives the reason if the rollout failed.
    async fn await_end(&self, service: &dyn RolloutService, kind: RolloutKind, id: &Ticket) -> Result<Option<String>> {
        let last_note = RefCell::default();
        wait_for(async || {
            Ok(match service.status(id).await.map_err(|error| in_doubt(kind, error))? {
                RolloutStatus::Running(progress) => {
                    self.note_if_new(&last_note, format!("{kind} {id}: {progress}"));
                    None
                }
                RolloutStatus::Succeeded => Some(None),
                RolloutStatus::Failed(reason) => Some(Some(reason)),
            })
        })
        .await
    }

    async fn stop(&self, record: &Record, rollout: &Rollout) -> Result<(), StepError> {
        let kind = rollout.policy.kind;
        let service = rollout_service(&self.regional.session, &rollout.policy, &record.identifier);
        let Some(ticket) = begun(&*service, rollout).await? else { return Ok(()) };
        // Auto Scaling cancels whichever refresh is running, which must not be somebody else's.
        if let RolloutStatus::Running(_) = service.status(&ticket).await.map_err(|error| in_doubt(kind, error))? {
            self.note(&format!("stopping {kind} {ticket}, which is out of date"));
            self.journal.confirm().await?;
            service.stop(&ticket).await.map_err(|error| error.during(format!("its {kind} cannot be stopped")))?;
            let ended = self.halt.run_until_cancelled(self.await_end(&*service, kind, &ticket)).await;
            ended.ok_or_else(|| Error::failed(format!("its {kind} {ticket} has not stopped yet")))??;
        }
        self.reach(RolloutStage::Due);
        Ok(())
    }

    fn note_if_new(&self, last: &RefCell<String>, text: String) {
        if last.replace(text.clone()) != text {
            self.note(&text);
        }
    }
}

/// The rollout that an earlier run began, if it did.
async fn begun(service: &dyn RolloutService, rollout: &Rollout) -> Result<Option<Ticket>> {
    match &rollout.stage {
        RolloutStage::Due => Ok(None),
        RolloutStage::Sent(token) => service.find(token).await.map_err(|error| in_doubt(rollout.policy.kind, error)),
        RolloutStage::Running(ticket) => Ok(Some(ticket.clone())),
    }
}

fn in_doubt(kind: RolloutKind, error: CallError) -> Error {
    error.during(format!("what became of its {kind} is not known")).help("the next deploy finds that out")
}
