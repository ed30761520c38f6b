//! NoEcho parameters. Hashing is slow, so their secrets get a digest only when the stack is done.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use secrecy::{ExposeSecret, SecretString};

use super::scope::Scope;
use super::{Run, Step};
use crate::error::{Diagnostic, Error, Result};
use crate::names::StackKey;
use crate::stack::Stack;
use crate::template::limits::{self, Budget, Size};
use crate::template::tree::Span;
use crate::template::{Inputs, Parameters};
use crate::value::{DynamicReference, FunctionError, Secret, Value};

/// The text of each parameter, by its name within the root stack.
#[derive(Default)]
pub struct NoEcho(BTreeMap<String, SecretString>);

impl Scope<'_, '_> {
    pub fn conceal(&mut self, parameter: &str, text: &str, span: Span) -> Step {
        if text.is_empty() {
            return Ok(text.into());
        }
        if text.len() > limits::NO_ECHO_BYTES {
            let most = limits::NO_ECHO_BYTES >> 20;
            return Err(
                self.report(Diagnostic::error(format!("the NoEcho parameter {parameter} is longer than {most} MiB")))
            );
        }
        self.spend(Size::of_text(text), span)?;
        if DynamicReference::occurs_in(text) {
            // A reference on its own tells only where the secret is, and must stay text to be resolved.
            return match DynamicReference::find_all(text).as_deref() {
                Ok([(range, _)]) if range.len() == text.len() => Ok(text.into()),
                _ => {
                    let problem = "must be either one valid dynamic reference, or text with none in it";
                    Err(self.report(Diagnostic::error(format!("the NoEcho parameter {parameter} {problem}"))))
                }
            };
        }
        if self.run.no_echo.0.len() >= limits::NO_ECHO_PARAMETERS {
            return Err(self.exceed(span, &format!("has more than {} NoEcho values", limits::NO_ECHO_PARAMETERS)));
        }
        let name = self.place.address_of(parameter).to_string();
        self.run.no_echo.0.insert(name.clone(), text.into());
        Ok(Secret::Parameter { name, digest: String::new() }.into())
    }

    /// The value with the text of its NoEcho parameters: to decide by, never to keep or to quote.
    pub fn reveal(&mut self, value: &Value, span: Span) -> Step {
        if !value.has_secret() {
            return Ok(value.clone());
        }
        let text_of = |run: &Run, leaf: &Value| match leaf {
            Value::Secret(secret) => run.no_echo.text_of(secret).map(Value::from),
            _ => None,
        };
        let revealed = self.supply(value, &text_of, span)?;
        revealed.ok_or_else(|| self.mistake(span, "a function here refuses the value of a NoEcho parameter"))
    }
}

impl NoEcho {
    fn text_of(&self, secret: &Secret) -> Option<&str> {
        match secret {
            Secret::Parameter { name, digest } if digest.is_empty() => {
                self.0.get(name).map(ExposeSecret::expose_secret)
            }
            _ => None,
        }
    }

    /// A secret takes no room until the deploy fills it in, which is too late to refuse the template.
    pub fn check_growth(&self, stack: &Stack) -> Result<()> {
        let budget = Budget::new(limits::GROWTH);
        let properties = stack.resources.iter().map(|(address, declared)| (address, &declared.properties));
        for (address, value) in properties.filter(|(_, value)| !self.0.is_empty() && value.has_secret()) {
            let filled = value.substitute::<FunctionError>(&mut |leaf| match leaf {
                Value::Secret(secret) => Ok(self.text_of(secret).map(Value::from)),
                _ => Ok(None),
            });
            let spent = match filled {
                Ok(filled) => budget.spend(Size::growth(value, &filled)),
                Err(FunctionError::TooLarge) => Err("too much".to_owned()),
                // The deploy reports it, in words that quote no secret.
                Err(FunctionError::Wrong { .. }) => Ok(()),
            };
            spent.map_err(|excess| {
                Error::bad_input(format!("with its NoEcho values filled in, the stack grows by {excess}, at {address}"))
            })?;
        }
        Ok(())
    }

    pub fn without(mut self, read: &[(Secret, SecretString)]) -> Parameters {
        read.iter().filter_map(|(secret, _)| secret.parameter_name()).for_each(|name| drop(self.0.remove(name)));
        self.0
    }

    /// Gives the stack's secrets their digests, and returns those that it uses.
    pub fn hash_into(&self, stack: &mut Stack, inputs: &Inputs) -> Result<Vec<(Secret, SecretString)>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let mut hashed = BTreeMap::new();
        let of_resources = stack.resources.values_mut().flat_map(|resource| {
            let assumed = resource.assumptions.iter_mut().flat_map(|it| [&mut it.left, &mut it.right]);
            assumed.chain([&mut resource.properties])
        });
        let mut waiting: Vec<&mut Value> =
            of_resources.chain(stack.outputs.values_mut().map(|output| &mut output.value)).collect();
        while let Some(value) = waiting.pop() {
            match value {
                Value::List(items) => waiting.extend(items),
                Value::Map(entries) => waiting.extend(entries.values_mut()),
                Value::Call(call) => waiting.extend(&mut call.arguments),
                Value::Secret(secret) => {
                    let (Secret::Parameter { name, .. }, Some(text)) = (&**secret, self.text_of(secret)) else {
                        continue;
                    };
                    let (done, _) = match hashed.entry(name.clone()) {
                        Entry::Occupied(slot) => slot.into_mut(),
                        Entry::Vacant(slot) => slot.insert((
                            Secret::parameter(&StackKey::new(inputs.name.clone(), inputs.environment), name, text)?,
                            text.into(),
                        )),
                    };
                    **secret = done.clone();
                }
                _ => {}
            }
        }
        Ok(hashed.into_values().collect())
    }
}
