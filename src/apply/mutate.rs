//! Creating and removing a resource.

use std::sync::Arc;

use super::ActivityKind;
use super::operation::{StepError, Task};
use crate::catalog::Schema;
use crate::error::Result;
use crate::names::{Address, InstanceId};
use crate::plan::Disposal;
use crate::provider::{Descriptor, Failure, Mutation, empties_on_delete};
use crate::stack::Policy;
use crate::state::{Config, Entry, Reason, Record, Work};
use crate::value::{Revealed, Value};

impl Task<'_> {
    pub async fn reveal(&self, schema: &Schema, properties: &Value) -> Result<Revealed> {
        let (revealed, unavailable) = self.secrets.reveal(self.journal.key(), schema, properties).await;
        unavailable.into_iter().next().map_or(Ok(revealed), |(_, error)| Err(error))
    }

    /// For what a resource was given before: a secret that can no longer be had is left out.
    pub async fn reveal_what_is_left(&self, schema: &Schema, properties: &Value) -> Revealed {
        self.secrets.reveal(self.journal.key(), schema, properties).await.0
    }

    /// `displaced` is the policy for the resource that has the address now, if any.
    pub async fn create(&self, schema: &Schema, config: &Config, displaced: Policy) -> Result<(), StepError> {
        let provider = Descriptor::of(schema)?.provider;
        let attempt = async || {
            self.clear_failed_creates(schema, config.applied()).await;
            let mut config = config.clone();
            config.generated_name = schema.generate_name(&self.journal.key().name, self.address, config.applied());
            if let Some(created) = self.create_directly(schema, &config, displaced).await {
                return created;
            }
            let properties = self.reveal(schema, &config.named()).await?;
            let chosen = schema.identifier_of_name(properties.expose(), &self.regional.environment);
            let vacant = match chosen.filter(|_| config.generated_name.is_none()) {
                Some(_) if schema.may_be_in_group(config.applied()) => false,
                Some(identifier) => self.regional.providers.is_vacant(schema, &identifier, self.urgency).await,
                None => {
                    self.is_awaited() && config.generated_name.is_none() && self.is_name_free(schema, &config).await
                }
            };
            let lookalikes = self.provider(provider).lookalikes(schema.type_name(), &properties).await?;
            let work = Work::Create { config, displaced, vacant, lookalikes };
            self.perform(
                schema,
                provider,
                &InstanceId::random(),
                work,
                &Mutation::Create { properties: &properties },
                None,
            )
            .await
        };
        self.tracked(ActivityKind::Create, &config.declared, self.with_retries(attempt)).await
    }

    /// Deletes what failed creates left at this address, or under this name at another. One that
    /// will not go stays in state, and the clean-up reports it.
    async fn clear_failed_creates(&self, schema: &Schema, properties: &Value) {
        let name = schema.unique_key(properties);
        let has_the_name = |record: &Record| {
            name.is_some() && record.type_name() == schema.type_name() && schema.unique_key(record.applied()) == name
        };
        let leftovers: Vec<(Address, Arc<Record>)> = self.journal.read(|state| {
            let deposed = state.deposed.iter().flat_map(|(address, old)| old.iter().map(move |old| (address, old)));
            let failed = deposed.filter(|(_, old)| old.reason == Reason::Failed);
            let in_the_way = failed.filter(|(address, old)| *address == self.address || has_the_name(&old.record));
            in_the_way.map(|(address, old)| (address.clone(), Arc::clone(&old.record))).collect()
        });
        for (address, record) in &leftovers {
            let task = Task { address, regional: Arc::clone(&self.regional), ..*self };
            if Box::pin(task.remove(record, Disposal::Delete)).await.is_err() {
                task.note("what a failed create left behind could not be deleted yet");
            }
        }
    }

    pub async fn remove(&self, record: &Record, disposal: Disposal) -> Result<(), StepError> {
        if disposal == Disposal::Forget {
            self.journal.record([Entry::release(self.address, record)]);
            self.note(&format!("kept in the account as {}, and no longer managed", record.printable_identifier()));
            return Ok(());
        }
        let (schema, providers) = (self.catalog.get(record.type_name())?, &self.regional.providers);
        if disposal == Disposal::SnapshotThenDelete {
            let snapshot = self.until_interrupted(providers.final_snapshot(&schema, &record.identifier, self.address));
            self.note(&match self.tracked(ActivityKind::Snapshot, record.declared(), snapshot).await? {
                Some(name) => format!("its final snapshot is {name}"),
                None => "there was nothing to snapshot: it is gone already, or its data is in a cluster".to_owned(),
            });
        }
        let delete = async {
            if empties_on_delete(record.type_name(), record.applied()) {
                // Emptying a resource has no token to stop a run that has lost its lock.
                self.journal.confirm().await?;
                self.until_interrupted(providers.before_delete(&schema, &record.identifier, record.applied())).await?;
            }
            let properties = self.properties_for_delete(&schema, record).await;
            let mutation = Mutation::Delete { identifier: &record.identifier, properties: &properties };
            let attempt = async || {
                if let Some(deleted) = self.delete_directly(&schema, record).await {
                    return deleted;
                }
                let deleted =
                    self.perform(&schema, record.provider, &record.instance, Work::Delete, &mutation, None).await;
                if deleted.is_err() {
                    self.secrets.learn(self.journal.key(), &schema, record).await;
                }
                deleted
            };
            self.with_retries(attempt).await
        };
        self.tracked(ActivityKind::Delete, record.declared(), delete).await
    }

    /// For what a failed create left, perhaps that of a killed run whose secrets this one lacks.
    pub async fn has_secret_identifier(&self, schema: &Schema, record: &Record) -> bool {
        if !record.applied().has_secret() {
            return false;
        }
        let (redactor, identifier) = (&self.context.accounts.redactor, record.identifier.as_str());
        let is_secret = !self.secrets.learn(self.journal.key(), schema, record).await || redactor.occurs_in(identifier);
        if is_secret {
            redactor.add_identifier(identifier);
        }
        is_secret
    }

    /// For what leads up to a delete. It is in no journal, and the next run starts it afresh.
    async fn until_interrupted<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, StepError> {
        let ended = self.context.interrupt.run_until_cancelled(work).await;
        Ok(ended.unwrap_or_else(|| Err(Failure::withdrawn()))?)
    }

    /// No secret is fetched for a provider that does not need it.
    pub async fn properties_for_delete(&self, schema: &Schema, record: &Record) -> Revealed {
        if record.provider.deletes_by_properties() {
            self.reveal_what_is_left(schema, record.applied()).await
        } else {
            Revealed::default()
        }
    }
}
