//! Property values that know whether they are known, unknown until apply, or secret.
//!
//! A [`Value`] never holds a secret's text, only where to get it, so any value can be printed and
//! stored. A function with an unknown or secret argument waits as a [`Call`] until
//! [`Value::substitute`] supplies what it lacks.

mod encoding;
mod function;
mod numeral;
mod pointer;
mod reference;
mod secret;

use std::collections::BTreeSet;

use indexmap::IndexMap;

pub use function::{Call, Function, FunctionError};
pub use numeral::Numeral;
pub use pointer::{child_pointer, pointers_overlap};
pub use reference::{Attribute, Reference};
pub use secret::{DynamicReference, Revealed, Secret};

pub type Json = serde_json::Value;
pub type Map = IndexMap<String, Value>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `null` or `AWS::NoValue`. Lists and maps drop it.
    #[default]
    Null,
    Bool(bool),
    Number(Numeral),
    String(String),
    List(Vec<Value>),
    Map(Map),
    Unknown(Box<Reference>),
    Secret(Box<Secret>),
    Call(Box<Call>),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().filter(|item| *item != Self::Null).collect())
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self::Map(entries.into_iter().filter(|(_, value)| *value != Self::Null).collect())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A known scalar as CloudFormation would spell it.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Bool(true) => Some("true"),
            Self::Bool(false) => Some("false"),
            Self::Number(numeral) => Some(numeral.as_str()),
            other => other.as_str(),
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Whether not even the shape of this value can be seen yet.
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Unknown(_) | Self::Secret(_) | Self::Call(_))
    }

    /// Empty text, or a list of nothing.
    pub fn is_empty(&self) -> bool {
        self.as_str() == Some("") || self.as_list().is_some_and(<[Value]>::is_empty)
    }

    pub fn has_unknown(&self) -> bool {
        self.walk().any(|value| matches!(value, Self::Unknown(_)))
    }

    pub fn has_secret(&self) -> bool {
        self.secrets().next().is_some()
    }

    /// Whether it holds a `{{resolve:…}}`, or the start of one that is still being put together.
    pub fn has_reference(&self) -> bool {
        self.walk().any(|value| match value {
            Self::String(text) => text.contains(DynamicReference::OPENING),
            Self::Secret(secret) => secret.is_reference(),
            _ => false,
        })
    }

    pub fn reads(&self) -> BTreeSet<&Reference> {
        let reads = self.walk().filter_map(|value| match value {
            Self::Unknown(read) => Some(&**read),
            _ => None,
        });
        reads.collect()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.walk().filter_map(|value| match value {
            Self::Secret(secret) => Some(&**secret),
            _ => None,
        })
    }

    /// This value and everything inside it, the arguments of calls included.
    pub fn walk(&self) -> impl Iterator<Item = &Value> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let value = waiting.pop()?;
            match value {
                Self::List(items) => waiting.extend(items.iter().rev()),
                Self::Map(entries) => waiting.extend(entries.values().rev()),
                Self::Call(call) => waiting.extend(call.arguments.iter().rev()),
                _ => {}
            }
            Some(value)
        })
    }

    /// Replaces the unknowns and secrets that `supply` has a value for, and evaluates the calls
    /// that then can be.
    pub fn substitute<E: From<FunctionError>>(
        &self,
        supply: &mut impl FnMut(&Value) -> Result<Option<Value>, E>,
    ) -> Result<Value, E> {
        self.substitute_within(&mut { function::MAX_SUBSTITUTED_BYTES }, supply)
    }

    fn substitute_within<E: From<FunctionError>>(
        &self,
        room: &mut usize,
        supply: &mut impl FnMut(&Value) -> Result<Option<Value>, E>,
    ) -> Result<Value, E> {
        let mut inner = |value: &Value| value.substitute_within(room, supply);
        let made = match self {
            Self::List(items) => return Ok(Self::list(items.iter().map(inner).collect::<Result<Vec<_>, E>>()?)),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), inner(value)?)));
                return Ok(Self::map(entries.collect::<Result<Vec<_>, E>>()?));
            }
            Self::Call(call) => {
                match call.function.apply(call.arguments.iter().map(inner).collect::<Result<_, E>>()?)? {
                    waiting @ Self::Call(_) => return Ok(waiting),
                    result => result,
                }
            }
            Self::Unknown(_) | Self::Secret(_) => supply(self)?.unwrap_or_else(|| self.clone()),
            known => return Ok(known.clone()),
        };
        let bytes = made.walk().map(|part| size_of::<Self>() + part.as_text().map_or(0, str::len)).sum();
        *room = room.checked_sub(bytes).ok_or(FunctionError::TooLarge)?;
        Ok(made)
    }

    /// [`Value::substitute`] for unknowns alone.
    pub fn resolve<E: From<FunctionError>>(
        &self,
        mut supply: impl FnMut(&Reference) -> Result<Option<Value>, E>,
    ) -> Result<Value, E> {
        self.substitute(&mut |leaf| match leaf {
            Self::Unknown(read) => supply(read),
            _ => Ok(None),
        })
    }

    /// Turns every string that holds a `{{resolve:…}}` into a secret. CloudFormation looks for
    /// them after its functions have run, so this comes last.
    pub fn seal(self) -> Self {
        match self {
            Self::String(text) if DynamicReference::occurs_in(&text) => Secret::Reference(text).into(),
            Self::List(items) => Self::List(items.into_iter().map(Self::seal).collect()),
            Self::Map(entries) => Self::Map(entries.into_iter().map(|(key, value)| (key, value.seal())).collect()),
            other => other,
        }
    }

    /// `None` if any part is unknown or secret.
    pub fn to_json(&self) -> Option<Json> {
        self.to_json_with(&|_| None)
    }

    /// Plain JSON, with whatever `stand_in` gives in place of each opaque part.
    pub fn to_json_with(&self, stand_in: &impl Fn(&Value) -> Option<Json>) -> Option<Json> {
        Some(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(numeral) => Json::Number(numeral.number().clone()),
            Self::String(text) => Json::String(text.clone()),
            Self::List(items) => items.iter().map(|item| item.to_json_with(stand_in)).collect::<Option<_>>()?,
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Some((key.clone(), value.to_json_with(stand_in)?)));
                Json::Object(entries.collect::<Option<_>>()?)
            }
            opaque => stand_in(opaque)?,
        })
    }

    /// With null for each secret and each unknown value.
    pub fn to_json_with_nulls(&self) -> Json {
        self.to_json_with(&|_| Some(Json::Null)).unwrap_or_default()
    }

    /// What kind of value this is, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "no value",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Unknown(_) | Self::Secret(_) | Self::Call(_) => "a value that is not known yet",
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::Number(number.clone().into()),
            Json::String(text) => Self::String(text.clone()),
            Json::Array(items) => Self::list(items.iter().map(Self::from)),
            Json::Object(entries) => Self::map(entries.iter().map(|(key, value)| (key.clone(), value.into()))),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<Reference> for Value {
    fn from(read: Reference) -> Self {
        Self::Unknown(Box::new(read))
    }
}

impl From<Secret> for Value {
    fn from(secret: Secret) -> Self {
        Self::Secret(Box::new(secret))
    }
}
