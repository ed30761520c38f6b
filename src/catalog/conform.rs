//! Gives declared properties the types that their schema asks for.
//!
//! CloudFormation takes `"300"` for a number and `true` for a string. Cloud Control converts
//! nothing. Only structure is checked here: enums and patterns go stale, so the service judges them.

use std::collections::BTreeSet;

use serde_json::Number;

use super::{Kind, Node, PropertyPath, Schema};
use crate::error::nearest;
use crate::value::{Json, Map, Numeral, Value, child_pointer};

/// A string property whose name ends so never holds JSON, and a map there is a mistake.
const PLAIN_TEXT: &[&str] = &["Name", "Id", "Identifier", "Arn", "ARN", "Description", "Key", "Type", "Role", "Block"];
/// A string property whose name ends so may hold a JSON list.
const JSON_LISTS: &[&str] = &["Policy", "Rules", "Json", "JSON", "Document", "Configuration", "Definition"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The JSON pointer of the property, whether it is there or missing.
    pub pointer: String,
    pub kind: ProblemKind,
    /// Never quotes a value, which could be a secret.
    pub message: String,
    /// The property that may have been meant.
    pub suggestion: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    UnknownProperty,
    Missing,
    WrongType,
    /// It is left out, as CloudFormation ignores it.
    ReadOnly,
    /// Outside an enum or a range, which the service may have widened since.
    OutOfRange,
}

impl ProblemKind {
    pub fn is_warning(self) -> bool {
        matches!(self, Self::ReadOnly | Self::OutOfRange)
    }
}

impl Schema {
    /// Opaque parts pass untouched, so conform again once they are known.
    pub fn conform(&self, properties: Value) -> (Value, Vec<Problem>) {
        let mut walk = Walk { schema: self, problems: Vec::new() };
        let properties = match properties {
            Value::Null => walk.map(Map::new(), &self.root(), ""),
            Value::Map(entries) => walk.map(entries, &self.root(), ""),
            opaque if opaque.is_opaque() => opaque,
            other => {
                walk.report("", ProblemKind::WrongType, format!("Properties must be a map, but is {}", other.kind()));
                other
            }
        };
        (properties, walk.problems)
    }
}

impl Node<'_> {
    /// Gives the value at `pointer` a type that is allowed here, or hands it back. Its members are
    /// left as they are.
    pub fn coerce(&self, value: Value, pointer: &str) -> Result<Value, Value> {
        let kinds = self.kinds();
        if kinds.is_empty() || fits(&value, &kinds) {
            return Ok(value);
        }
        kinds.into_iter().find_map(|kind| convert(&value, kind, self, pointer)).ok_or(value)
    }
}

struct Walk<'a> {
    schema: &'a Schema,
    problems: Vec<Problem>,
}

impl Walk<'_> {
    fn value(&mut self, value: Value, node: &Node, pointer: &str) -> Value {
        if !node.is_defined() || value.is_opaque() {
            return value;
        }
        let value = match node.coerce(value, pointer) {
            Ok(value) => value,
            Err(value) => {
                let wanted = node.kinds().into_iter().map(describe).collect::<Vec<_>>().join(" or ");
                let message = format!("{} must be {wanted}, but is {}", label(pointer), value.kind());
                self.report(pointer, ProblemKind::WrongType, message);
                return value;
            }
        };
        match value {
            Value::Map(entries) if node.kinds() != BTreeSet::from([Kind::String]) => self.map(entries, node, pointer),
            Value::List(items) => {
                let node = node.items();
                let items = items.into_iter().enumerate();
                Value::List(items.map(|(index, item)| self.value(item, &node, &format!("{pointer}/{index}"))).collect())
            }
            other => other,
        }
    }

    fn map(&mut self, mut entries: Map, node: &Node, pointer: &str) -> Value {
        let schema = self.schema;
        let owner = || if pointer.is_empty() { schema.type_name().to_string() } else { label(pointer) };
        let mut meant = BTreeSet::new();
        for (key, value) in &mut entries {
            let (child, at) = (node.child(key), child_pointer(pointer, key));
            if !child.is_defined() && node.is_closed() {
                let suggestion = nearest(key, node.property_names());
                meant.extend(suggestion);
                self.problems.push(Problem {
                    pointer: at,
                    kind: ProblemKind::UnknownProperty,
                    message: format!("{} has no property {key}", owner()),
                    suggestion: suggestion.map(str::to_owned),
                });
            } else if pointer.is_empty() && self.is_only_an_attribute(key, node) {
                self.report(
                    &at,
                    ProblemKind::ReadOnly,
                    format!("{key} of {} is set by the service, so it is left out", owner()),
                );
            } else {
                *value = self.value(std::mem::take(value), &child, &at);
            }
        }
        entries.retain(|key, _| !(pointer.is_empty() && self.is_only_an_attribute(key, node)));
        // A misspelt key is one mistake, not two.
        for key in node.required().difference(&meant).filter(|key| !entries.contains_key(**key)) {
            self.report(
                &child_pointer(pointer, key),
                ProblemKind::Missing,
                format!("{} needs the property {key}", owner()),
            );
        }
        Value::Map(entries)
    }

    /// Some schemas call a property read-only and yet require it, or list it as an input.
    fn is_only_an_attribute(&self, key: &str, root: &Node) -> bool {
        let path = PropertyPath::from_iter([key]);
        self.schema.is_read_only(&path) && !self.schema.is_create_only(&path) && !root.required().contains(key)
    }

    fn report(&mut self, pointer: &str, kind: ProblemKind, message: String) {
        self.problems.push(Problem { pointer: pointer.to_owned(), kind, message, suggestion: None });
    }
}

fn fits(value: &Value, kinds: &BTreeSet<Kind>) -> bool {
    match value {
        Value::Bool(_) => kinds.contains(&Kind::Boolean),
        Value::Number(numeral) => {
            kinds.contains(&Kind::Number) || kinds.contains(&Kind::Integer) && !numeral.number().is_f64()
        }
        Value::String(_) => kinds.contains(&Kind::String),
        Value::List(_) => kinds.contains(&Kind::Array),
        Value::Map(_) => kinds.contains(&Kind::Object),
        _ => true,
    }
}

fn convert(value: &Value, kind: Kind, node: &Node, pointer: &str) -> Option<Value> {
    match (kind, value) {
        (Kind::Boolean, Value::String(text)) => text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool),
        (Kind::Integer, _) => whole(&number(value.as_text()?)?).map(|number| Value::Number(number.into())),
        (Kind::Number, Value::String(text)) => number(text).map(|number| Value::Number(Numeral::from(number))),
        (Kind::String, Value::Map(_) | Value::List(_)) => holds_json(value, node, pointer)
            .then(|| value.to_json().map_or_else(|| value.clone(), |json| json.to_string().into())),
        (Kind::String, _) => value.as_text().map(Value::from),
        (Kind::Object, Value::String(text)) => {
            serde_json::from_str(text).ok().filter(Json::is_object).map(|json| Value::from(&json))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    let text = text.trim();
    let whole = text.parse::<i64>().map(Number::from).or_else(|_| text.parse::<u64>().map(Number::from));
    whole.ok().or_else(|| Number::from_f64(text.parse().ok()?))
}

fn whole(number: &Number) -> Option<Number> {
    if !number.is_f64() {
        return Some(number.clone());
    }
    // Rust prints a float with no fraction as plain digits.
    number.as_f64()?.to_string().parse::<i64>().ok().map(Number::from)
}

fn holds_json(value: &Value, node: &Node, pointer: &str) -> bool {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| pointer.ends_with(ending));
    let is_list_item = pointer.rsplit('/').next().is_some_and(|last| last.parse::<usize>().is_ok());
    match value {
        Value::List(_) => ends_with(JSON_LISTS),
        _ => !ends_with(PLAIN_TEXT) && !is_list_item && node.keyword("enum").is_none(),
    }
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Boolean => "true or false",
        Kind::Integer => "a whole number",
        Kind::Number => "a number",
        Kind::String => "a string",
        Kind::Array => "a list",
        Kind::Object => "a map",
    }
}

/// `Rules.0.Name`
pub(super) fn label(pointer: &str) -> String {
    PropertyPath::parse(pointer).segments().join(".")
}
