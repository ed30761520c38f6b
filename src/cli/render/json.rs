//! JSON that is safe to print.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};

use crate::cli::text::is_unsafe;
use crate::redact::{MASK, Redactor};
use crate::value::{Json, Secret, Value};

pub fn write(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Escaping(PrettyFormatter::new())))?;
    writeln!(out)
}

/// Masks secrets in strings and numbers, and leaves the structure alone.
pub fn scrub(json: &Json, redactor: &Redactor) -> Json {
    match json {
        Json::String(text) => redactor.scrub(text).into(),
        Json::Number(_) if redactor.occurs_in_json(json) => MASK.into(),
        Json::Array(items) => items.iter().map(|item| scrub(item, redactor)).collect(),
        Json::Object(entries) => entries.iter().map(|(key, value)| (key.clone(), scrub(value, redactor))).collect(),
        other => other.clone(),
    }
}

/// Null if any part is unknown. A dynamic reference shows as its own text.
pub fn of_value(value: &Value, redactor: &Redactor) -> Json {
    let masked = |opaque: &Value| match opaque {
        Value::Secret(secret) if let Secret::Reference(text) = &**secret => Some(text.as_str().into()),
        _ => (!opaque.has_unknown()).then(|| MASK.into()),
    };
    value.to_json_with(&masked).map_or(Json::Null, |json| scrub(&json, redactor))
}

/// Also escapes what JSON allows in a string but a terminal would act on.
struct Escaping(PrettyFormatter<'static>);

macro_rules! delegate {
    ($($method:ident($($argument:ident: $type:ty)?)),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $argument: $type)?) -> io::Result<()> {
            self.0.$method(out $(, $argument)?)
        }
    )*};
}

impl Formatter for Escaping {
    delegate!(begin_array(), end_array(), begin_array_value(first: bool), end_array_value());
    delegate!(begin_object(), end_object(), begin_object_key(first: bool), begin_object_value(), end_object_value());

    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if !fragment.contains(is_unsafe) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|character| {
            if is_unsafe(character) {
                character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
            } else {
                write!(out, "{character}")
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn escaping_keeps_the_meaning() {
        let (document, mut bytes) = (json!({"a\u{202e}": ["\x1b\u{9b}\u{e0041}"]}), Vec::new());
        write(&mut bytes, &document).unwrap();
        assert!(bytes.is_ascii() && !bytes.contains(&0x1b));
        assert_eq!(serde_json::from_slice::<Json>(&bytes).unwrap(), document);
    }

    #[test]
    fn a_secret_that_looks_like_syntax_leaves_the_document_whole() {
        let redactor = Redactor::default();
        ["true", "4711", "\""].iter().for_each(|secret| redactor.add(secret));
        assert_eq!(scrub(&json!({"true": [true, "true", 4711]}), &redactor), json!({"true": [true, MASK, MASK]}));
    }
}
