//! A template as text that is safe to keep.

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
        let mut template = self.document.root.to_json();
        for name in &secret {
            if let Some(Json::Object(fields)) = template.get_mut("Parameters").and_then(|all| all.get_mut(name)) {
                fields.shift_remove("Default");
            }
        }
        format!("{template:#}\n")
    }
}
