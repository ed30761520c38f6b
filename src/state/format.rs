//! The version of the stored formats, and reading and writing them.

use std::borrow::Cow;

use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::upgrade::{Document, from_format_1};
use crate::error::{Error, Result};
use crate::names::AccountId;

pub(super) const VERSION: u64 = 2;

/// Stored values nest a few times deeper than the templates that they come from may.
const MAX_DEPTH: usize = 640;

/// The `format` field of everything that is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format;

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        VERSION.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            VERSION => Ok(Self),
            other => Err(serde::de::Error::custom(format!("there is no format {other}"))),
        }
    }
}

impl JsonSchema for Format {
    fn schema_name() -> Cow<'static, str> {
        "Format".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"const": VERSION})
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("has format {0}, and this version of cloudlane reads only up to {VERSION}")]
    Newer(u64),
    #[error("is damaged: {0}")]
    Damaged(String),
}

/// Reads any released format. `account` is where the document was found, if it does not say so itself.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], kind: Document, account: Option<&AccountId>) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }

    decode_as_stored(bytes).or_else(|unreadable| match decode_as_stored(bytes) {
        Ok(Versioned { format: 1 }) => {
            let mut document = decode_as_stored(bytes)?;
            from_format_1(&mut document, kind, account);
            T::deserialize(document).map_err(|error| Unreadable::Damaged(error.to_string()))
        }
        Ok(Versioned { format }) if format > VERSION => Err(Unreadable::Newer(format)),
        _ => Err(unreadable),
    })
}

/// Without any upgrade.
pub fn decode_as_stored<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    if is_too_deep(bytes) {
        return Err(Unreadable::Damaged(format!("it nests more than {MAX_DEPTH} levels deep")));
    }
    parse(bytes).map_err(|error| Unreadable::Damaged(error.to_string()))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    json.iter().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

pub fn encode_pretty(value: &impl Serialize) -> Result<Bytes> {
    finish(serde_json::to_vec_pretty(value))
}

pub fn encode(value: &impl Serialize) -> Result<Bytes> {
    finish(serde_json::to_vec(value))
}

fn finish(encoded: serde_json::Result<Vec<u8>>) -> Result<Bytes> {
    let mut bytes = encoded.map_err(|error| Error::failed(format!("state cannot be encoded: {error}")))?;
    bytes.push(b'\n');
    Ok(bytes.into())
}
