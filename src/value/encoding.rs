//! How a value is stored: as plain JSON, with `{"$read": …}`, `{"$secret": …}` or `{"$call": …}`
//! for its opaque parts, and `{"$number": "5.10"}` for a number whose spelling JSON would lose.
//! A map that could be taken for one of those is wrapped in `{"$map": …}`.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use super::{Call, Map, Numeral, Reference, Secret, Value};

const READ: &str = "$read";
const SECRET: &str = "$secret";
const CALL: &str = "$call";
const NUMBER: &str = "$number";
const MAP: &str = "$map";

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(numeral) if numeral.number().to_string() != numeral.as_str() => {
                tagged(serializer, NUMBER, &numeral.as_str())
            }
            Self::Number(numeral) => numeral.number().serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) if [READ, SECRET, CALL, NUMBER, MAP].iter().any(|tag| entries.contains_key(*tag)) => {
                tagged(serializer, MAP, entries)
            }
            Self::Map(entries) => entries.serialize(serializer),
            Self::Unknown(read) => tagged(serializer, READ, read),
            Self::Secret(secret) => tagged(serializer, SECRET, secret),
            Self::Call(call) => tagged(serializer, CALL, call),
        }
    }
}

fn tagged<S: Serializer>(serializer: S, tag: &str, content: &impl Serialize) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(1))?;
    map.serialize_entry(tag, content)?;
    map.end()
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a property value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(Number::from(number).into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(Number::from(number).into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        let number = Number::from_f64(number).ok_or_else(|| E::custom("a number must be finite"))?;
        Ok(Value::Number(number.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            match key.as_str() {
                READ => return access.next_value().map(Value::Unknown),
                SECRET => return access.next_value().map(Value::Secret),
                CALL => return access.next_value().map(Value::Call),
                NUMBER => {
                    let numeral = Numeral::parse(&access.next_value::<String>()?);
                    return numeral.map(Value::Number).ok_or_else(|| de::Error::custom("a number is misspelt"));
                }
                MAP => return access.next_value().map(Value::Map),
                _ => entries.insert(key, access.next_value()?),
            };
        }
        Ok(Value::Map(entries))
    }
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let value = generator.subschema_for::<Value>();
        json_schema!({
            "description": "Any JSON. An object with one of the keys below has no other key.",
            "items": value,
            "properties": {
                READ: generator.subschema_for::<Reference>(),
                SECRET: generator.subschema_for::<Secret>(),
                CALL: generator.subschema_for::<Call>(),
                NUMBER: {"type": "string"},
                MAP: {"type": "object", "additionalProperties": value},
            },
            "additionalProperties": value,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Function;

    #[test]
    fn every_kind_of_value_survives_storage() {
        let secret = Value::from(Secret::Reference("{{resolve:ssm:x}}".into()));
        let value = Value::list([
            Value::from(&json!({"a": [1, -2, 2.5, true, "x"], "$secret": {"$map": "not ours"}})),
            Reference::StackId.into(),
            Function::Base64.apply(vec![secret]).unwrap(),
        ]);
        let stored = serde_json::to_string(&value).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&stored).unwrap(), value);
    }

    #[test]
    fn a_number_keeps_its_spelling() {
        let stored = serde_json::to_string(&Value::Number(Numeral::parse("5.10").unwrap())).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&stored).unwrap().as_text(), Some("5.10"));
    }
}
