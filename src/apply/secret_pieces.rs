//! The pieces that a template cuts out of a secret. Each is a secret too, and may be quoted alone.

use crate::value::{DynamicReference, Function, Secret, Value};

/// The calls in `value` whose results are such pieces.
pub fn cuts(value: &Value) -> Vec<&Value> {
    let (mut cuts, mut waiting) = (Vec::new(), vec![(value, None)]);
    while let Some((value, caller)) = waiting.pop() {
        match value {
            Value::List(items) => waiting.extend(items.iter().map(|item| (item, None))),
            Value::Map(entries) => waiting.extend(entries.values().map(|item| (item, None))),
            Value::Call(call) if value.has_secret() => {
                let is_cut = match call.function {
                    Function::Select => true,
                    // The pieces that are not selected go nowhere, and may be as common as "admin".
                    Function::Split | Function::SplitParameter => caller != Some(Function::Select),
                    _ => false,
                };
                cuts.extend(is_cut.then_some(value));
                waiting.extend(call.arguments.iter().map(|argument| (argument, Some(call.function))));
            }
            _ => {}
        }
    }
    cuts
}

/// The fields of the references in `assembled` that came from a secret, and not from `written`.
pub fn fields_of_references<'a>(assembled: &'a Value, written: &'a Value) -> impl Iterator<Item = &'a str> {
    let spelt_out = || references(written).chain(written.walk().filter_map(Value::as_text));
    let bodies = references(assembled).flat_map(|text| text.split(DynamicReference::OPENING).skip(1));
    let fields = bodies.filter_map(|rest| rest.split_once("}}")).flat_map(|(body, _)| body.split(':').skip(1));
    fields.filter(move |field| !spelt_out().any(|text| text.contains(field)))
}

fn references(value: &Value) -> impl Iterator<Item = &str> {
    value.secrets().filter_map(|secret| if let Secret::Reference(text) = secret { Some(text.as_str()) } else { None })
}
