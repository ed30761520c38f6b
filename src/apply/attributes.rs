//! Reads the attributes that state keeps, and tells those that echo a secret from the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::SecretResolver;
use super::stale::{Expectation, Patched};
use crate::aws::{Urgency, wait_for};
use crate::catalog::Schema;
use crate::compare::Siblings;
use crate::error::{Error, Result};
use crate::names::StackKey;
use crate::provider::{Data, Failure, Live, ProviderId};
use crate::state::{Record, State};
use crate::value::{Attribute, Json, Revealed, Secret, Value};

/// How long a read may miss a resource that was just made.
pub(super) const TIME_TO_APPEAR: Duration = Duration::from_secs(30);

pub struct AttributeReader<'a> {
    pub secrets: &'a SecretResolver<'a>,
    pub stack: &'a StackKey,
    pub schema: &'a Schema,
    pub urgency: Urgency,
}

impl AttributeReader<'_> {
    /// Sets the attributes of a resource that was just made or changed. A secret one keeps its
    /// generation only if `before`, the model from before the change, shows that it has not moved.
    pub async fn observe(
        &self,
        record: &mut Record,
        wanted: &[Attribute],
        data: Option<Data>,
        patched: Option<Patched<'_>>,
        before: Option<&Json>,
    ) -> Result<()> {
        let earlier = std::mem::take(&mut record.attributes);
        let mut names: BTreeSet<&Attribute> = wanted.iter().chain(earlier.keys()).collect();
        if names.remove(&Attribute::Version) {
            let new = || Secret::Version { instance: record.instance.clone(), generation: record.generation }.into();
            let version = earlier.get(&Attribute::Version).cloned().unwrap_or_else(new);
            record.attributes.insert(Attribute::Version, version);
        }
        let sent = sent_without_secrets(record);
        let attribute = |record: &Record, name, model| self.schema.attribute(name, &record.identifier, &sent, model);

        let has_secret = record.applied().has_secret();
        let must_read =
            data.is_none() && (has_secret || names.iter().any(|name| attribute(record, name, None).is_none()));
        let attributes = &Vec::from_iter(names.iter().copied());
        let expectation = Expectation { schema: self.schema, record, attributes, patched };
        let model = if must_read { self.read_fresh(&expectation).await } else { Ok(None) };
        if has_secret {
            self.classify_identifier(record, &model);
        }
        let model = model?;
        for name in names {
            let Some(found) = attribute(record, name, model.as_ref().map(Revealed::expose)) else { continue };
            let unmoved = *name == Attribute::Ref
                || before.is_some_and(|before| attribute(record, name, Some(before)).as_ref() == Some(&found));
            let value = match earlier.get(name).filter(|earlier| earlier.has_secret() && unmoved) {
                Some(secret) => secret.clone(),
                None if has_secret && self.echoes_secret(record, name, &found) => self.secret(record, name).into(),
                None => Value::from(&found),
            };
            record.attributes.insert(name.clone(), value);
        }
        if record.provider == ProviderId::Direct {
            // Only the create gave them.
            for (name, value) in earlier {
                record.attributes.entry(name).or_insert(value);
            }
        }
        if let Some(data) = data {
            self.keep_data(record, &data);
        }
        Ok(())
    }

    /// Adds to a resource that has not changed, leaving what is there as it is.
    pub async fn add_missing(&self, record: &mut Record, wanted: &[Attribute]) -> Result<()> {
        let mut fresh = Record { attributes: BTreeMap::new(), ..record.clone() };
        if record.applied().has_secret() {
            // So that the redactor knows what to look for.
            self.secrets.reveal(self.stack, self.schema, record.applied()).await;
        }
        self.observe(&mut fresh, wanted, None, None, None).await?;
        fresh.attributes.append(&mut record.attributes);
        *record = fresh;
        Ok(())
    }

    /// A stale attribute would stay in state, and its readers would keep it for good.
    async fn read_fresh(&self, expectation: &Expectation<'_>) -> Result<Option<Revealed>> {
        let record = expectation.record;
        let written =
            self.secrets.accounts.of(self.stack)?.providers.recent.time_of(record.type_name(), &record.identifier);
        let was_just_updated = record.generation > 0 && written.is_some_and(|at| at.elapsed() < TIME_TO_APPEAR);
        let may_be_stale = |read: &Result<Option<Revealed>>| {
            was_just_updated && matches!(read, Ok(Some(model)) if expectation.is_contradicted_by(model.expose()))
        };
        expectation.doubt().reread(|| self.read(record), may_be_stale).await
    }

    async fn read(&self, record: &Record) -> Result<Option<Revealed>> {
        let regional = self.secrets.accounts.of(self.stack)?;
        let (providers, type_name) = (&regional.providers, record.type_name());
        let changed = providers.recent.time_of(type_name, &record.identifier);
        let read = move || async move {
            let live = providers.get(record.provider).read(type_name, &record.identifier, self.urgency).await?;
            let may_appear = matches!(live, Live::Gone) && changed.is_some_and(|at| at.elapsed() < TIME_TO_APPEAR);
            Ok::<_, Failure>((!may_appear).then_some(live))
        };
        match wait_for(read).await {
            Ok(Live::Model(model)) => {
                self.secrets.note_live_secrets(record.applied(), model.expose());
                Ok(Some(model))
            }
            Ok(Live::Unreadable) => Ok(None),
            Ok(Live::Gone) => Err(Error::failed("it cannot be found to read its attributes")
                .help("if it was deleted by hand, make it again with --replace=ID or `cloudlane drift --revert`")),
            Err(failure) => Err(Error::failed(format!("its attributes cannot be read: {}", failure.message))),
        }
    }

    /// With no model to learn the secrets from, the identifier is taken to hold one.
    fn classify_identifier(&self, record: &mut Record, model: &Result<Option<Revealed>>) {
        let redactor = &self.secrets.accounts.redactor;
        record.secret_identifier |=
            (model.is_err() && record.generation == 0) || redactor.occurs_in(record.identifier.as_str());
        if record.secret_identifier {
            redactor.add_identifier(record.identifier.as_str());
        }
    }

    fn echoes_secret(&self, record: &Record, name: &Attribute, found: &Json) -> bool {
        let source = self.schema.attribute_source(name);
        source.is_some_and(|path| path.select(record.applied()).into_iter().any(Value::has_secret))
            || self.secrets.accounts.redactor.occurs_in_json(found)
    }

    fn secret(&self, record: &Record, name: &Attribute) -> Secret {
        let generation = if *name == Attribute::Ref { 0 } else { record.generation };
        Secret::Attribute {
            stack: self.stack.clone(),
            instance: record.instance.clone(),
            attribute: name.clone(),
            generation,
        }
    }

    /// Data cannot be read again, so all of it is kept: in state, or if it is secret, in memory.
    fn keep_data(&self, record: &mut Record, data: &Data) {
        for (name, found) in data.attributes.expose().as_object().into_iter().flatten() {
            let name = Attribute::Named(name.clone());
            let value = if data.no_echo || (record.applied().has_secret() && self.echoes_secret(record, &name, found)) {
                let secret = self.secret(record, &name);
                self.secrets.held_secrets.hold(secret.clone(), Revealed::new(found.clone()));
                secret.into()
            } else {
                Value::from(found)
            };
            record.attributes.insert(name, value);
        }
    }
}

pub(super) fn sent_without_secrets(record: &Record) -> Json {
    record.config.named().to_json_with_nulls()
}

/// The resources of the stacks in `stack`'s environment that add to another resource's model.
pub fn siblings<'a>(states: impl Iterator<Item = &'a State>, stack: &StackKey) -> Siblings {
    let records = states.filter(|state| state.key.shares_environment(stack)).flat_map(State::records);
    Siblings::new(records.map(|(_, record)| (record.type_name(), record.applied(), &record.identifier)))
}
