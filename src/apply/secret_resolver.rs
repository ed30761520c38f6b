//! The one place where a secret's origin is exchanged for its text.
//!
//! Nothing is cached: an update reads its secrets again, and a reader sees what its source holds now.

use std::collections::HashMap;

use secrecy::ExposeSecret;

use super::attributes::sent_without_secrets;
use super::secret_sources::SecretSources;
use super::{HeldSecrets, live_secrets, secret_pieces};
use crate::accounts::Accounts;
use crate::aws::{Urgency, lookup};
use crate::catalog::Schema;
use crate::error::{Error, Result};
use crate::names::{InstanceId, StackKey};
use crate::provider::Live;
use crate::state::{Journal, Record};
use crate::value::{Attribute, DynamicReference, FunctionError, Json, Revealed, Secret, Value, child_pointer};

pub struct SecretResolver<'a> {
    pub accounts: &'a Accounts,
    pub held_secrets: &'a HeldSecrets,
    pub(super) sources: SecretSources<'a>,
}

/// The resource that the secrets are for.
#[derive(Clone, Copy)]
struct Reader<'a> {
    stack: &'a StackKey,
    is_custom: bool,
}

impl<'a> SecretResolver<'a> {
    pub fn new(accounts: &'a Accounts, held_secrets: &'a HeldSecrets, journals: &'a [&'a Journal]) -> Self {
        Self { accounts, held_secrets, sources: SecretSources::new(accounts, journals) }
    }

    /// The properties as the service gets them, less the values that cannot be had, which are
    /// given by JSON pointer with the reason.
    pub async fn reveal(
        &self,
        stack: &StackKey,
        schema: &Schema,
        properties: &Value,
    ) -> (Revealed, Vec<(String, Error)>) {
        if let Some(plain) = properties.to_json() {
            return (Revealed::new(plain), Vec::new());
        }
        let reader = Reader { stack, is_custom: schema.type_name().is_custom() };
        let (mut texts, mut unavailable) = (HashMap::new(), Vec::new());
        for (pointer, value) in properties.opaque_parts() {
            match self.reveal_part(reader, value).await {
                Ok(text) => drop(texts.insert(pointer, text)),
                Err(error) => unavailable.push((pointer, error)),
            }
        }
        // A port or a count that came from a secret is still text.
        let (conformed, _) = schema.conform(filled(properties, "", &mut texts));
        (Revealed::new(conformed.to_json().unwrap_or_default()), unavailable)
    }

    /// Tells the redactor what a live model holds where a secret was declared.
    pub fn note_live_secrets(&self, declared: &Value, live: &Json) {
        live_secrets::note(declared, live, &self.accounts.redactor);
    }

    /// Tells the redactor all that can be learnt of a resource that this run may not have sent.
    /// False if one of its secrets is still unknown.
    pub async fn learn(&self, stack: &StackKey, schema: &Schema, record: &Record) -> bool {
        if !record.applied().has_secret() {
            return true;
        }
        let (_, unavailable) = self.reveal(stack, schema, record.applied()).await;
        let Ok(regional) = self.accounts.of(stack) else { return false };
        let read = regional.providers.read(record.provider, record.type_name(), &record.identifier, Urgency::default());
        let Ok(Live::Model(live)) = read.await else { return unavailable.is_empty() };
        record.sent_properties().for_each(|sent| self.note_live_secrets(sent, live.expose()));
        unavailable.iter().all(|(pointer, _)| live.expose().pointer(pointer).is_some())
    }

    async fn reveal_part(&self, reader: Reader<'_>, value: &Value) -> Result<Value> {
        if let Value::List(items) = value {
            let mut revealed = Vec::new();
            for item in items {
                revealed.push(Box::pin(self.reveal_part(reader, item)).await?);
            }
            return Ok(Value::list(revealed));
        }
        if let Value::Map(entries) = value {
            let mut revealed = Vec::new();
            for (key, item) in entries {
                revealed.push((key.clone(), Box::pin(self.reveal_part(reader, item)).await?));
            }
            return Ok(Value::map(revealed));
        }
        if !value.is_opaque() {
            return Ok(value.clone());
        }
        // A reference may be put together from other secrets, so references come second.
        let assembled = self.fill(reader, value, |secret| !secret.is_reference()).await?.seal();
        secret_pieces::fields_of_references(&assembled, value).for_each(|field| self.accounts.redactor.add(field));
        let revealed = self.fill(reader, &assembled, Secret::is_reference).await?;
        let text = revealed.to_json().ok_or_else(|| Error::failed("it reads a value that is not known"))?;
        self.accounts.redactor.add_json(&text);
        Ok(revealed)
    }

    async fn fill(&self, reader: Reader<'_>, value: &Value, due: impl Fn(&Secret) -> bool) -> Result<Value> {
        let mut texts = HashMap::new();
        for secret in value.secrets().filter(|secret| due(secret)) {
            let text = self.fetch(reader, secret).await?;
            self.accounts.redactor.add_json(text.expose());
            texts.insert(secret, Value::from(text.expose()));
        }
        let text_of = &mut |leaf: &Value| match leaf {
            Value::Secret(secret) => Ok(texts.get(&**secret).cloned()),
            _ => Ok(None),
        };
        for cut in secret_pieces::cuts(value) {
            let pieces = cut.substitute::<FunctionError>(text_of).ok().and_then(|pieces| pieces.to_json());
            pieces.inspect(|pieces| self.accounts.redactor.add_json(pieces));
        }
        // The function's own message could quote a piece of the secret.
        value.substitute(text_of).map_err(|error: FunctionError| match error {
            FunctionError::Wrong { function, .. } => {
                Error::failed(format!("Fn::{function:?} cannot work with the value of the secret that it was given"))
            }
            FunctionError::TooLarge => Error::failed(error.to_string()),
        })
    }

    async fn fetch(&self, reader: Reader<'_>, secret: &Secret) -> Result<Revealed> {
        match (self.held_secrets.get(secret), secret) {
            (Some(text), _) => Ok(text),
            (None, Secret::Reference(text)) => self.resolve_references(reader, text).await,
            (None, Secret::Attribute { stack, instance, attribute, .. }) => {
                self.read_attribute(stack, instance, attribute).await
            }
            (None, Secret::Version { .. }) => Ok(Revealed::new("".into())),
            (None, Secret::Parameter { name, .. }) => Err(Error::failed(format!(
                "it needs the value that the NoEcho parameter {name} had, which is not stored"
            ))
            .help(format!("give that value with -p {name}=VALUE"))),
        }
    }

    async fn resolve_references(&self, reader: Reader<'_>, text: &str) -> Result<Revealed> {
        let regional = self.accounts.of(reader.stack)?;
        let mut resolved = text.to_owned();
        for (span, reference) in DynamicReference::find_all(text).map_err(Error::failed)?.into_iter().rev() {
            // As in CloudFormation: handlers tend to log their requests.
            if reader.is_custom && !matches!(reference, DynamicReference::Ssm { secure: false, .. }) {
                continue;
            }
            let value = lookup::dynamic_reference(&regional.session, &reference).await?;
            self.accounts.redactor.add(value.expose_secret());
            resolved.replace_range(span, value.expose_secret());
        }
        Ok(Revealed::new(resolved.into()))
    }

    async fn read_attribute(&self, stack: &StackKey, instance: &InstanceId, attribute: &Attribute) -> Result<Revealed> {
        let (address, record) = self.sources.find(stack, instance).await?.ok_or_else(|| {
            Error::failed(format!("it reads a secret of a resource that stack {stack} no longer has"))
        })?;
        let unavailable = |why: &str| {
            Error::failed(format!("it reads the secret {attribute} of {address} in stack {stack}, which {why}"))
        };

        let regional = self.accounts.of(stack)?;
        let schema = regional.catalog(&[record.type_name().clone()].into()).await.get(record.type_name())?;
        let live =
            regional.providers.read(record.provider, record.type_name(), &record.identifier, Urgency::default()).await;
        let model = match live.map_err(|failure| unavailable(&format!("cannot be read: {}", failure.message)))? {
            Live::Model(model) => Some(model),
            Live::Unreadable => None,
            Live::Gone => return Err(unavailable("no longer exists")),
        };
        let look =
            |sent: &Json| schema.attribute(attribute, &record.identifier, sent, model.as_ref().map(Revealed::expose));
        let found = match look(&sent_without_secrets(&record)).filter(|found| !found.is_null()) {
            None if model.is_some() => look(self.reveal_sent(stack, &schema, &record).await.expose()),
            found => found,
        };
        let help = format!("deploy stack {stack} together with this one, or with --replace={}", address.declared());
        found.map(Revealed::new).ok_or_else(|| unavailable("is not stored and cannot be read back").help(help))
    }

    /// For an attribute that is a write-only input.
    async fn reveal_sent(&self, stack: &StackKey, schema: &Schema, record: &Record) -> Revealed {
        Box::pin(self.reveal(stack, schema, record.applied())).await.0
    }
}

fn filled(value: &Value, pointer: &str, texts: &mut HashMap<String, Value>) -> Value {
    match value {
        Value::Map(entries) => Value::map(
            entries.iter().map(|(key, value)| (key.clone(), filled(value, &child_pointer(pointer, key), texts))),
        ),
        _ if value.walk().any(Value::is_opaque) => texts.remove(pointer).unwrap_or_default(),
        plain => plain.clone(),
    }
}
