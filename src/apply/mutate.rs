//! Creating, updating and removing a resource.

use std::sync::Arc;

use super::Doing;
use super::operation::{Setback, Task};
use crate::catalog::{Route, Schema};
use crate::error::{Error, Result};
use crate::model::{self, Attached, PatchInput};
use crate::names::InstanceId;
use crate::plan::{Disposal, Effect};
use crate::provider::{Cause, Failure, Live, Mutation, Outcome};
use crate::stack::Policy;
use crate::state::{Config, Entry, Reason, Record, Work};
use crate::value::{Json, Revealed, Value, pointers_overlap};

impl Task<'_> {
    pub async fn reveal(&self, schema: &Schema, properties: &Value) -> Result<Revealed> {
        let (revealed, unavailable) = self.vault.reveal(&self.journal.key().region, schema, properties).await;
        unavailable.into_iter().next().map_or(Ok(revealed), |(_, error)| Err(error))
    }

    /// For what a resource was given before: a secret that can no longer be had is left out.
    pub async fn reveal_what_is_left(&self, schema: &Schema, properties: &Value) -> Revealed {
        self.vault.reveal(&self.journal.key().region, schema, properties).await.0
    }

    /// `displaced` is the policy for the resource that has the address now, if any.
    pub async fn create(&self, schema: &Schema, config: &Config, displaced: Policy) -> Result<(), Setback> {
        let attempt = async || {
            self.clear_failed_creates().await;
            let mut config = config.clone();
            config.generated_name = schema.generate_name(&self.journal.key().name, self.address, config.applied());
            let properties = self.reveal(schema, &config.named()).await?;
            let chosen = schema.predict_identifier(properties.expose()).filter(|_| config.generated_name.is_none());
            let vacant = match chosen {
                Some(identifier) => self.regional.providers.is_vacant(schema, &identifier, self.urgency).await,
                None => false,
            };
            let work = Work::Create { config, displaced, vacant };
            self.perform(schema, &InstanceId::random(), work, &Mutation::Create { properties: &properties }, None).await
        };
        self.tracked(Doing::Create, &config.declared, self.persist(attempt)).await
    }

    /// They may hold the name. One that will not go stays in state, and the sweep reports it.
    async fn clear_failed_creates(&self) {
        let deposed = self.journal.read(|state| state.deposed_at(self.address).to_vec());
        for leftover in deposed.iter().filter(|old| old.reason == Reason::Failed) {
            if Box::pin(self.remove(&leftover.record, Disposal::Delete)).await.is_err() {
                self.note("what a failed create left behind could not be deleted yet");
            }
        }
    }

    /// Updates the current resource. `changed` are the pointers whose declared value changed.
    pub async fn update(
        &self,
        schema: &Schema,
        config: &Config,
        changed: &[String],
        attached: &Attached,
        effect: Effect,
    ) -> Result<(), Setback> {
        let attempt = async || {
            let record = self.current().ok_or_else(|| self.gone())?;
            match self.read(schema, &record).await? {
                Live::Gone => Err(self.gone().into()),
                Live::Unreadable => self.send_whole(schema, &record, config).await,
                Live::Model(live) => {
                    self.send_patch(schema, &record, config, changed, attached, (live.expose(), effect)).await
                }
            }
        };
        match self.tracked(Doing::Update, &config.declared, self.persist(attempt)).await {
            Err(Setback::Provider(failure)) if failure.cause == Cause::NotFound && self.is_gone(schema).await => {
                Err(self.gone().into())
            }
            updated => updated,
        }
    }

    async fn is_gone(&self, schema: &Schema) -> bool {
        let Some(record) = self.current() else { return true };
        matches!(self.read(schema, &record).await, Ok(Live::Gone))
    }

    pub fn gone(&self) -> Error {
        let id = self.address.declared();
        Error::failed("it no longer exists; something other than cloudlane deleted it")
            .help(format!("pass --replace={id}, or run `cloudlane drift --revert`, to make it again"))
    }

    async fn send_whole(&self, schema: &Schema, record: &Record, config: &Config) -> Result<(), Setback> {
        let (before, after) = self.before_and_after(schema, record, config).await?;
        let mutation = Mutation::Update { identifier: &record.identifier, before: &before, after: &after };
        self.perform(schema, &record.instance, Work::Update { config: config.clone() }, &mutation, None).await
    }

    pub async fn before_and_after(
        &self,
        schema: &Schema,
        record: &Record,
        config: &Config,
    ) -> Result<(Revealed, Revealed)> {
        let before = self.reveal_what_is_left(schema, record.attempted.last().unwrap_or(record.applied())).await;
        Ok((before, self.reveal(schema, config.applied()).await?))
    }

    async fn send_patch(
        &self,
        schema: &Schema,
        record: &Arc<Record>,
        config: &Config,
        changed: &[String],
        attached: &Attached,
        (live, effect): (&Json, Effect),
    ) -> Result<(), Setback> {
        // The service may quote the model that it had, and with it the secrets that it had.
        self.vault.note_live_secrets(record.applied(), live);
        let (desired, untouched) = self.desired_over(schema, record, config, live).await?;
        let previous: Vec<&Value> = [record.applied()].into_iter().chain(&record.attempted).collect();
        let input = PatchInput {
            live,
            desired: desired.expose(),
            previous: &previous,
            changed,
            untouched: &untouched,
            attached,
        };
        let Some(patch) = model::patch(schema, &input).filter(|_| schema.can_update()) else {
            if effect == Effect::MayReplace && !model::moved_create_only(schema, live, desired.expose()).is_empty() {
                let message = "a create-only property differs".to_owned();
                return Err(Failure { cause: Cause::NotUpdatable, message, identifier: None }.into());
            }
            let (entry, observed) = self.updated(schema, record, config, Outcome::default(), Some(live)).await;
            self.journal.record([entry]);
            return Ok(observed?);
        };
        let mut after = live.clone();
        json_patch::patch(&mut after, &patch)
            .map_err(|error| Error::failed(format!("its patch does not apply: {error}")))?;
        let mutation = Mutation::Patch { identifier: &record.identifier, patch: &patch, after: &Revealed::new(after) };
        self.perform(schema, &record.instance, Work::Update { config: config.clone() }, &mutation, Some(live)).await
    }

    /// The desired properties, and the pointers at which the live value has to stand in: a NoEcho
    /// value that this run was not given need not be sent if the resource has it and keeps it.
    pub async fn desired_over(
        &self,
        schema: &Schema,
        record: &Record,
        config: &Config,
        live: &Json,
    ) -> Result<(Revealed, Vec<String>)> {
        let (desired, unavailable) = self.vault.reveal(&self.journal.key().region, schema, config.applied()).await;
        let mut untouched = Vec::new();
        for (pointer, error) in unavailable {
            let wanted = config.applied().pointer(&pointer);
            let is_given_once = wanted.is_some_and(|value| value.secrets().all(|secret| !secret.is_reference()));
            let is_there = record.applied().pointer(&pointer) == wanted && live.pointer(&pointer).is_some();
            let was_attempted = record.attempted.iter().any(|attempted| attempted.pointer(&pointer) != wanted);
            let is_write_only = schema.write_only().iter().any(|path| path.overlaps(&pointer));
            let is_create_only = schema.create_only().iter().any(|path| pointers_overlap(&path.to_string(), &pointer));
            if !(is_given_once
                && !was_attempted
                && (is_there && !is_write_only || is_create_only && record.applied().pointer(&pointer) == wanted))
            {
                return Err(error);
            }
            untouched.push(pointer);
        }
        Ok((desired, untouched))
    }

    pub async fn remove(&self, record: &Record, disposal: Disposal) -> Result<(), Setback> {
        if disposal == Disposal::Forget {
            self.journal.record([Entry::release(self.address, record)]);
            self.note(&format!("kept in the account as {}, and no longer managed", record.printable_identifier()));
            return Ok(());
        }
        let (schema, providers) = (self.catalog.get(record.type_name())?, &self.regional.providers);
        if disposal == Disposal::SnapshotThenDelete {
            let snapshot = async { Ok(providers.final_snapshot(&schema, &record.identifier, self.address).await?) };
            if let Some(name) = self.tracked(Doing::Snapshot, record.declared(), snapshot).await? {
                self.note(&format!("its final snapshot is {name}"));
            }
        }
        let delete = async {
            if !crate::provider::extra_permissions(&schema, record.applied(), false).is_empty() {
                // Emptying a resource has no token to stop a run that has lost its lock.
                self.journal.confirm().await?;
                providers.before_delete(&schema, &record.identifier, record.applied()).await?;
            }
            let properties = self.properties_for_delete(&schema, record).await;
            let mutation = Mutation::Delete { identifier: &record.identifier, properties: &properties };
            self.persist(async || self.perform(&schema, &record.instance, Work::Delete, &mutation, None).await).await
        };
        self.tracked(Doing::Delete, record.declared(), delete).await
    }

    /// Cloud Control deletes by identifier alone, so no secret is fetched for it.
    pub async fn properties_for_delete(&self, schema: &Schema, record: &Record) -> Revealed {
        match schema.route() {
            Route::CloudControl => Revealed::default(),
            _ => self.reveal_what_is_left(schema, record.applied()).await,
        }
    }
}
