//! A template as text that is safe to keep.

use super::tree::{Content, Node, Scalar};
use super::{Template, no_echo_parameters};
use crate::value::Json;

impl Template {
    /// As it was written, unless a NoEcho parameter has a default. Then it is JSON, since a comment or an anchor
    /// could hold the value too.
    pub fn text_without_no_echo_defaults(&self) -> String {
        let secret = no_echo_parameters(self);
        let mut with_default =
            self.section("Parameters").iter().filter(|parameter| parameter.value.get("Default").is_some());
        if !with_default.any(|parameter| secret.iter().any(|name| *name == *parameter.key)) {
            return self.document.source.text.clone();
        }
        let mut template = json(&self.document.root);
        for name in &secret {
            if let Some(Json::Object(fields)) = template.get_mut("Parameters").and_then(|all| all.get_mut(name)) {
                fields.shift_remove("Default");
            }
        }
        format!("{template:#}\n")
    }
}

/// A number that JSON would spell another way, such as `1.10`, stays text.
fn json(node: &Node) -> Json {
    match &node.content {
        Content::Null => Json::Null,
        Content::Scalar(Scalar::Bool(flag), _) => Json::Bool(*flag),
        Content::Scalar(kind, text) => match text.parse::<serde_json::Number>() {
            Ok(number) if *kind == Scalar::Number && number.to_string() == **text => number.into(),
            _ => Json::from(&**text),
        },
        Content::List(items) => items.iter().map(json).collect(),
        Content::Map(entries) => entries.iter().map(|entry| (&*entry.key, json(&entry.value))).collect(),
    }
}
