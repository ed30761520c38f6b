//! A stack's outputs.

use std::collections::BTreeMap;

use crate::cli::text::{BOLD, Line, table};
use crate::names::StackKey;
use crate::redact::{MASK, Redactor};
use crate::state::Outputs;
use crate::value::Value;

/// Without those of nested stacks, which state keeps only for their exports.
pub fn values<'a>(outputs: &'a Outputs, redactor: &Redactor) -> BTreeMap<&'a str, String> {
    let own = outputs.iter().filter(|(name, _)| !name.contains('/'));
    own.map(|(name, output)| (name.as_str(), redactor.scrub(&text(&output.value)))).collect()
}

pub fn lines(values: &BTreeMap<&str, String>) -> Vec<Line> {
    table(values.iter().map(|(name, value)| vec![Line::styled(BOLD, name), Line::of(value)]).collect())
}

/// Empty if there are no outputs.
pub fn section(stack: &StackKey, outputs: &Outputs, redactor: &Redactor) -> Vec<Line> {
    let values = values(outputs, redactor);
    let heading = [Line::default(), Line::styled(BOLD, format!("Outputs of {stack}"))];
    let heading = heading.into_iter().filter(|_| !values.is_empty());
    heading.chain(lines(&values).into_iter().map(|line| line.indented(2))).collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::List(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        Value::Null => String::new(),
        _ => match value.as_text() {
            Some(text) => text.to_owned(),
            None => value.to_json().map_or_else(|| MASK.to_owned(), |json| json.to_string()),
        },
    }
}
