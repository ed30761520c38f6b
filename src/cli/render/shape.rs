//! A value as a person reads it: scrubbed, and on one line if it is small.

use crate::redact::{MASK, Redactor};
use crate::value::{Call, Function, Json, Secret, Value};

const LONGEST_INLINE: usize = 72;
const INDENT: &str = "  ";

pub enum Shape {
    /// Shown as it is.
    Word(String),
    /// Shown in quotes, or line by line.
    Text(String),
    List(Vec<Shape>),
    Map(Vec<(String, Shape)>),
    /// Text that holds a JSON document.
    Document(Box<Shape>),
}

impl Shape {
    pub fn of(value: &Value, redactor: &Redactor) -> Self {
        match value {
            Value::Null => Self::Word("null".to_owned()),
            Value::Bool(_) | Value::Number(_) => Self::Word(redactor.scrub(value.as_text().unwrap_or_default())),
            Value::String(text) => Self::of_text(redactor.scrub(text), redactor),
            Value::List(items) => Self::List(items.iter().map(|item| Self::of(item, redactor)).collect()),
            Value::Map(entries) => {
                Self::Map(entries.iter().map(|(key, value)| (redactor.scrub(key), Self::of(value, redactor))).collect())
            }
            Value::Unknown(read) => Self::Word(format!("(known after apply: {read})")),
            Value::Secret(secret) => Self::Word(secret_origin(secret)),
            Value::Call(call) => Self::of_call(call, value.has_unknown(), redactor),
        }
    }

    fn of_text(text: String, redactor: &Redactor) -> Self {
        let may_be_document = text.len() > LONGEST_INLINE && text.starts_with('{');
        match may_be_document.then(|| serde_json::from_str::<Json>(&text).ok()).flatten() {
            // Only where nothing is lost on the way, so that no edit is hidden.
            Some(json) if Value::from(&json).to_json().is_some_and(|json| json.to_string().as_str() == text) => {
                Self::Document(Box::new(Self::of(&Value::from(&json), redactor)))
            }
            _ => Self::Text(text),
        }
    }

    fn of_call(call: &Call, is_unknown: bool, redactor: &Redactor) -> Self {
        match redactor.scrub(&interpolate_call(call)) {
            text if text.contains('\n') => Self::Text(text),
            text if is_unknown => Self::Word(format!("{} (known after apply)", quote(&text))),
            text => Self::Word(quote(&text)),
        }
    }

    /// The first line follows the value's name.
    pub fn lines(&self) -> Vec<String> {
        if let Some(line) = self.inline() {
            return vec![line];
        }
        let block = |open: &str, inner: Vec<String>, close: &str| {
            let inner = inner.into_iter().map(|line| format!("{INDENT}{line}"));
            [open.to_owned()].into_iter().chain(inner).chain([close.to_owned()]).collect()
        };
        match self {
            Self::Word(word) => vec![word.clone()],
            Self::Text(text) => block("\"\"\"", text.split('\n').map(str::to_owned).collect(), "\"\"\""),
            Self::List(items) => block("[", items.iter().flat_map(Self::lines).collect(), "]"),
            Self::Map(entries) => {
                block("{", entries.iter().flat_map(|(key, value)| value.after(&format!("{key}: "))).collect(), "}")
            }
            Self::Document(inner) => inner.after("JSON "),
        }
    }

    fn after(&self, prefix: &str) -> Vec<String> {
        let mut lines = self.lines();
        lines.iter_mut().take(1).for_each(|first| first.insert_str(0, prefix));
        lines
    }

    fn inline(&self) -> Option<String> {
        match self {
            Self::Word(word) => Some(word.clone()),
            Self::Text(text) => (!text.contains('\n')).then(|| quote(text)),
            Self::List(items) => Some(format!("[{}]", join_if_short(items.iter().map(Self::inline))?)),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Some(format!("{key}: {}", value.inline()?)));
                Some(format!("{{{}}}", join_if_short(entries)?))
            }
            Self::Document(_) => None,
        }
    }
}

fn join_if_short(parts: impl Iterator<Item = Option<String>>) -> Option<String> {
    let mut joined = String::new();
    for part in parts {
        joined += if joined.is_empty() { "" } else { ", " };
        joined += &part?;
        if joined.len() > LONGEST_INLINE {
            return None;
        }
    }
    Some(joined)
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn secret_origin(secret: &Secret) -> String {
    match secret {
        Secret::Reference(text) => quote(text),
        Secret::Parameter { name, .. } => format!("{MASK} (NoEcho parameter {name})"),
        Secret::Attribute { attribute, .. } => format!("{MASK} (secret attribute {attribute})"),
        Secret::Version { generation, .. } => format!("version {generation}"),
    }
}

/// Text with `${…}` for each part that cannot be shown, as `Fn::Sub` would write it.
fn interpolate(value: &Value) -> String {
    match value {
        Value::Unknown(read) => format!("${{{read}}}"),
        Value::Secret(secret) if let Secret::Reference(text) = &**secret => text.clone(),
        Value::Secret(secret) => format!("${{{}}}", secret_origin(secret)),
        Value::Call(call) => interpolate_call(call),
        Value::List(items) => format!("[{}]", interpolate_all(items, ", ")),
        Value::Map(entries) => {
            let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}: {}", interpolate(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        scalar => scalar.as_text().unwrap_or_default().to_owned(),
    }
}

fn interpolate_call(call: &Call) -> String {
    match (call.function, call.arguments.as_slice()) {
        (Function::Join, [Value::String(delimiter), Value::List(parts)]) => interpolate_all(parts, delimiter),
        (function, arguments) => format!("Fn::{function:?}({})", interpolate_all(arguments, ", ")),
    }
}

fn interpolate_all(values: &[Value], separator: &str) -> String {
    values.iter().map(interpolate).collect::<Vec<_>>().join(separator)
}
