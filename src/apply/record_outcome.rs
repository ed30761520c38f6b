//! Turns the end of an operation into journal entries, for this run's operations and a killed one's alike.

use jiff::Timestamp;

use std::sync::Arc;

use super::operation::{Attempt, StepError, Task};
use super::stale::Patched;
use super::{AttributeReader, Event};
use crate::aws::Doubt;
use crate::catalog::{Route, Schema};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{Address, Identifier, InstanceId};
use crate::provider::{Cause, Failure, Live, Outcome, ProviderId, is_iam};
use crate::state::{Config, Deposed, Entry, Reason, Record, Work};
use crate::value::Attribute;

const STILL_THERE: &str = "its delete did not find it, but a read still does";

/// A failed create may name a resource that it made, one that does not exist, or somebody else's.
enum Leftover {
    None,
    Ours(Record),
    Doubtful(Record),
}

impl Task<'_> {
    pub async fn record_outcome(
        &self,
        attempt: &Attempt<'_>,
        result: Result<Outcome, Failure>,
    ) -> Result<(), StepError> {
        let Attempt { schema, provider, token, operation, patched, .. } = attempt;
        let existing = self.journal.read(|state| state.record(self.address, &operation.instance).cloned());
        let spreading_since = (*provider == ProviderId::Fast && is_iam(schema.type_name())).then(Timestamp::now);
        let (entry, result): (Option<Entry>, Result<(), StepError>) = match (&operation.work, result, existing) {
            (_, Err(failure), _) if failure.cause == Cause::InDoubt => return Err(failure.into()),
            (_, Err(failure), _) if failure.cause == Cause::Withdrawn => (None, Err(failure.into())),
            (Work::Create { config, displaced, .. }, Ok(Outcome { identifier, data }), _) => {
                let identifier =
                    identifier.ok_or_else(|| Error::failed("the service reported success, but no identifier"))?;
                let mut record = Record::made_by(*provider, operation.instance.clone(), identifier, config.clone());
                record.spreading_since = spreading_since;
                self.regional.providers.recent.note(record.type_name(), &record.identifier);
                let observed = self.attribute_reader(schema).observe(&mut record, self.wanted, data, None, None).await;
                let entry = Entry::Keep { address: self.address.clone(), record: record.into(), displaced: *displaced };
                (Some(entry), observed.map_err(StepError::from))
            }
            (Work::Create { config, vacant, .. }, Err(failure), _) => {
                let leftover =
                    |identifier| Record::made_by(*provider, operation.instance.clone(), identifier, config.clone());
                match self.left_behind(schema, &failure, *vacant, leftover).await {
                    Leftover::None => (None, Err(failure.into())),
                    Leftover::Ours(record) => {
                        let deposed = Deposed { reason: Reason::Failed, record: record.into() };
                        (Some(Entry::Depose { address: self.address.clone(), deposed }), Err(failure.into()))
                    }
                    Leftover::Doubtful(record) => {
                        self.warn_of_doubt(&record);
                        (None, Err(Failure { cause: Cause::Rejected, ..failure }.into()))
                    }
                }
            }
            (Work::Update { config }, Ok(outcome), Some(record)) => {
                self.regional.providers.recent.note(record.type_name(), &record.identifier);
                let record = Record { spreading_since, ..Record::clone(&record) };
                let (entry, observed) = self.updated(schema, &record, config, outcome, *patched).await;
                (Some(entry), observed.map_err(StepError::from))
            }
            (Work::Update { config }, Err(failure), Some(record))
                if !matches!(failure.cause, Cause::NotUpdatable | Cause::Declined) =>
            {
                let mut record = Record::clone(&record);
                record.attempted.retain(|attempted| attempted != config.applied());
                record.attempted.push(config.applied().clone());
                (Some(Entry::keep(self.address, record)), Err(failure.into()))
            }
            // A handler may miss a new resource, just as a read may. The second time it is believed.
            (Work::Delete, Err(failure), Some(record))
                if failure.cause == Cause::NotFound
                    && !record.delete_failed
                    && matches!(self.read(&record).await, Ok(Live::Model(_))) =>
            {
                (Some(self.failed_delete(&record)), Err(Failure::new(Cause::Transient, STILL_THERE).into()))
            }
            (Work::Delete, Ok(_) | Err(Failure { cause: Cause::NotFound, .. }), Some(record)) => {
                (Some(Entry::release(self.address, &record)), Ok(()))
            }
            (Work::Delete, Err(failure), Some(record)) if self.current().as_ref() == Some(&record) => {
                (Some(self.failed_delete(&record)), Err(failure.into()))
            }
            (_, result, _) => (None, result.map(drop).map_err(StepError::from)),
        };
        self.journal.record(entry.into_iter().chain([Entry::Settle(token.clone())]));
        if schema.type_name().is_custom() {
            self.journal.flush().await?;
            self.provider(*provider).acknowledge(token).await;
            // After a failure or a second request, another response may be on its way.
            self.journal.record((result.is_ok() && !attempt.resumed).then(|| Entry::Purged(token.clone())));
        }
        result
    }

    fn failed_delete(&self, record: &Record) -> Entry {
        let reason = self.journal.read(|state| {
            state
                .deposed_at(self.address)
                .iter()
                .find(|old| old.record.instance == record.instance)
                .map(|old| old.reason)
        });
        let record = Record { delete_failed: true, ..record.clone() };
        match reason {
            Some(reason) => {
                Entry::Depose { address: self.address.clone(), deposed: Deposed { reason, record: record.into() } }
            }
            None => Entry::keep(self.address, record),
        }
    }

    pub fn attribute_reader<'o>(&'o self, schema: &'o Schema) -> AttributeReader<'o> {
        AttributeReader { secrets: self.secrets, stack: self.journal.key(), schema, urgency: self.urgency }
    }

    /// The entry for an updated resource, which holds even if its attributes could not be read.
    pub async fn updated(
        &self,
        schema: &Schema,
        old: &Record,
        config: &Config,
        outcome: Outcome,
        patched: Option<Patched<'_>>,
    ) -> (Entry, Result<()>) {
        let Outcome { identifier, data } = outcome;
        let mut record =
            match identifier.filter(|identifier| schema.type_name().is_custom() && *identifier != old.identifier) {
                Some(identifier) => Record::new(InstanceId::random(), old.provider, identifier, config.clone()),
                None => Record { generation: old.generation.saturating_add(1), ..old.settled(config.clone()) },
            };
        if !old.keeps_version(schema, config.applied()) {
            record.attributes.remove(&Attribute::Version);
        }
        // The model from before says nothing of what an earlier, failed update moved.
        let same_origins = old.applied().secrets().eq(config.applied().secrets());
        let before = patched.map(|patched| patched.before).filter(|_| same_origins && old.attempted.is_empty());
        let observed = self.attribute_reader(schema).observe(&mut record, self.wanted, data, patched, before).await;
        (Entry::keep(self.address, record), observed)
    }

    async fn left_behind(
        &self,
        schema: &Schema,
        failure: &Failure,
        vacant: bool,
        leftover: impl Fn(Identifier) -> Record,
    ) -> Leftover {
        let named =
            failure.identifier.clone().filter(|_| !matches!(failure.cause, Cause::AlreadyExists | Cause::Conflict));
        let Some(mut record) = named.map(leftover) else { return Leftover::None };
        let is_held = |(address, held): (&Address, &Arc<Record>)| held.is_twin_of(&record, address == self.address);
        // A handler may name what it was asked to make before it has made anything.
        let shape = record.config.named().to_json_with(&|_| Some("secret".into())).unwrap_or_default();
        let is_echo = schema.identifier_of_name(&shape, &self.regional.environment).is_some();
        let doubt = if is_echo && failure.cause != Cause::NotStabilized { Doubt::Brief } else { Doubt::Lasting };
        let read = || self.provider(record.provider).read(record.type_name(), &record.identifier, self.urgency);
        let is_gone = |read: &Result<Live, Failure>| matches!(read, Ok(Live::Gone));
        if self.journal.read(|state| state.records().any(is_held)) || is_gone(&doubt.reread(read, is_gone).await) {
            return Leftover::None;
        }
        record.secret_identifier = self.has_secret_identifier(schema, &record).await;
        // Under a name that the template chose, it may have been there before.
        let was_made = vacant || failure.cause == Cause::NotStabilized && !schema.returns_existing();
        if !was_made && schema.route() == Route::CloudControl && schema.may_name_older(record.applied()) {
            Leftover::Doubtful(record)
        } else {
            Leftover::Ours(record)
        }
    }

    fn warn_of_doubt(&self, record: &Record) {
        let (stack, id, identifier) = (self.journal.key(), self.address.declared(), record.printable_identifier());
        let doubt = Diagnostic::warning(format!(
            "{identifier} exists, but may be older than the failed create of {id}, so it is left alone"
        ))
        .help(format!("if it is yours, delete it, or adopt it with `cloudlane import SOURCE --stack {stack} --resource {id}={identifier}`"));
        self.context.observer.notify(Event::Warning(&doubt));
    }

    /// Reads the attributes that something has come to need of a resource that was not changed.
    pub async fn complete_attributes(&self) -> Result<()> {
        let lacking =
            self.current().filter(|record| self.wanted.iter().any(|wanted| !record.attributes.contains_key(wanted)));
        let Some(old) = lacking else { return Ok(()) };
        let schema = self.catalog.get(old.type_name())?;
        let mut record = Record::clone(&old);
        self.attribute_reader(&schema).add_missing(&mut record, self.wanted).await?;
        if record != *old {
            self.journal.record([Entry::keep(self.address, record)]);
        }
        Ok(())
    }
}
