//! An instance's `UserData`, as the script that it encodes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::value::Value;

/// `value`, which has the name `key`, with any such text in it decoded.
pub fn decoded(key: &str, value: &Value) -> Value {
    match value {
        Value::Map(entries) => Value::map(entries.iter().map(|(key, inner)| (key.clone(), decoded(key, inner)))),
        Value::String(text) if key == "UserData" => {
            let script = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            script.map_or_else(|| value.clone(), Value::from)
        }
        other => other.clone(),
    }
}
