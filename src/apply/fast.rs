//! `--fast`: a mutation tries the direct calls first, and goes through Cloud Control if they decline it.

use super::operation::{Attempt, StepError, Task};
use super::update::Update;
use crate::catalog::Schema;
use crate::names::InstanceId;
use crate::provider::{Cause, Descriptor, Failure, Mutation, Outcome, ProviderId, Verb, fast};
use crate::stack::Policy;
use crate::state::{Config, Record, Work};
use crate::value::{Json, Revealed};

/// `None` leaves the mutation to Cloud Control.
type Directly = Option<Result<(), StepError>>;

fn subject<'a>(config: &'a Config, properties: &'a Json, instance: &'a InstanceId) -> fast::Subject<'a> {
    let name_is_generated = config.generated_name.is_some();
    fast::Subject { type_name: &config.declared.type_name, properties, instance, name_is_generated }
}

fn sendable(config: &Config) -> Revealed {
    Revealed::new(fast::shape(&config.named()))
}

impl Task<'_> {
    pub async fn create_directly(&self, schema: &Schema, config: &Config, displaced: Policy) -> Directly {
        let create = async {
            let (properties, instance) = (sendable(config), InstanceId::random());
            self.regional.providers.fast().prepare_create(subject(config, properties.expose(), &instance)).await?;
            let work = Work::Create { config: config.clone(), displaced, vacant: true, lookalikes: None };
            let mutation = Mutation::Create { properties: &properties };
            self.perform(schema, ProviderId::Fast, &instance, work, &mutation, None).await
        };
        self.directly(Verb::Create, schema, config, &[], create).await
    }

    pub async fn update_directly(&self, update: &Update<'_>, record: &Record) -> Directly {
        let Update { schema, config, changed, .. } = update;
        let send = async {
            let (before, after, identifier) = (sendable(&record.config), sendable(config), &record.identifier);
            let subject = subject(&record.config, before.expose(), &record.instance);
            self.regional.providers.fast().prepare_update(subject, identifier).await?;
            let (work, mutation) = (
                Work::Update { config: Config::clone(config) },
                Mutation::Update { identifier, before: &before, after: &after },
            );
            self.perform(schema, ProviderId::Fast, &record.instance, work, &mutation, None).await
        };
        self.directly(Verb::Update, schema, config, changed, send).await
    }

    pub async fn delete_directly(&self, schema: &Schema, record: &Record) -> Directly {
        let delete = async {
            let (properties, identifier) = (sendable(&record.config), &record.identifier);
            let subject = subject(&record.config, properties.expose(), &record.instance);
            self.regional.providers.fast().prepare_delete(subject, identifier).await?;
            let mutation = Mutation::Delete { identifier, properties: &properties };
            self.perform(schema, ProviderId::Fast, &record.instance, Work::Delete, &mutation, None).await
        };
        self.directly(Verb::Delete, schema, &record.config, &[], delete).await
    }

    async fn directly(
        &self,
        verb: Verb,
        schema: &Schema,
        config: &Config,
        changed: &[String],
        mutate: impl Future<Output = Result<(), StepError>>,
    ) -> Directly {
        if self.context.speed.fast {
            // The direct calls leave Cloud Control's quota to the few operations that remain.
            self.regional.session.cloud_control().hurry();
        }
        let is_offered = self.context.speed.fast && Descriptor::of(schema).is_ok_and(|it| it.has_fast_route(verb));
        if !is_offered || self.regional.providers.fast().obstacle().is_some() {
            return None;
        }
        let candidate = fast::Candidate { verb, type_name: schema.type_name(), properties: &config.named(), changed };
        let reason = match candidate.obstacle() {
            Some(reason) => reason,
            None => match Box::pin(mutate).await {
                Err(StepError::Provider(Failure { cause: Cause::Declined, message, .. })) => message,
                ended => return Some(ended),
            },
        };
        self.note(&format!("goes through Cloud Control, since {reason}"));
        None
    }

    /// Whether a read has just shown a fixed name to be free, for a type whose identifier is made from it.
    pub async fn is_name_free(&self, schema: &Schema, config: &Config) -> bool {
        let (providers, properties, instance) = (&self.regional.providers, sendable(config), InstanceId::random());
        if config.applied().has_secret() {
            return false;
        }
        match providers.fast().predict_identifier(subject(config, properties.expose(), &instance)).await {
            Some(identifier) => providers.is_vacant(schema, &identifier, self.urgency).await,
            None => false,
        }
    }

    /// How a killed run's direct calls ended. What they left half done is finished.
    pub async fn resume_directly(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        record: Option<&Record>,
    ) -> Result<Outcome, Failure> {
        let properties = &sendable(config);
        match (&attempt.operation.work, record) {
            (Work::Create { .. }, _) => self.send(attempt, &Mutation::Create { properties }).await,
            (Work::Delete, Some(record)) => {
                self.send(attempt, &Mutation::Delete { identifier: &record.identifier, properties }).await
            }
            // Counted as failed, it is sent again by the next plan, which may want another value by then.
            _ => Err(Failure::new(Cause::Rejected, "its run was cut short")),
        }
    }
}
