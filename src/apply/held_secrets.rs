//! The secrets that cannot be fetched again: NoEcho parameters, and custom resources' NoEcho data.

use dashmap::DashMap;

use crate::error::Result;
use crate::names::StackKey;
use crate::redact::Redactor;
use crate::stack::Stack;
use crate::value::{Reference, Revealed, Secret, Value};

/// Lives for one run, and only in memory.
pub struct HeldSecrets {
    redactor: Redactor,
    texts: DashMap<Secret, Revealed>,
}

impl HeldSecrets {
    pub fn new(redactor: Redactor) -> Self {
        Self { redactor, texts: DashMap::new() }
    }

    pub fn hold(&self, secret: Secret, text: Revealed) {
        self.redactor.add_json(text.expose());
        self.texts.insert(secret, text);
    }

    /// Holds a NoEcho value under its hash, which is returned. Only what has that hash can get it.
    pub fn hold_parameter(&self, stack: &StackKey, name: &str, text: &str) -> Result<Secret> {
        let secret = Secret::parameter(stack, name, text)?;
        self.hold(secret.clone(), Revealed::new(text.into()));
        Ok(secret)
    }

    /// What a read gave, as a secret if it is the value of a NoEcho parameter.
    pub fn conceal(&self, reader: &Stack, read: &Reference, value: Value) -> Result<Value> {
        let parameter = if let Reference::SsmParameter(name) = read { reader.no_echo_in_ssm.get(name) } else { None };
        match parameter.zip(value.as_str()) {
            Some((name, text)) => self.hold_parameter(&reader.key, name, text).map(Value::from),
            None => Ok(value),
        }
    }

    pub fn get(&self, secret: &Secret) -> Option<Revealed> {
        self.texts.get(secret).map(|text| text.clone())
    }
}
