//! Declared values that a schema's enums and ranges rule out.

use super::conform::label;
use super::{Node, Problem, ProblemKind, Schema};
use crate::value::{Json, Value, child_pointer};

/// A longer list of choices would bury the message.
const CHOICES_SHOWN: usize = 12;

impl Schema {
    pub fn out_of_range(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        visit(properties, &self.root(), "", &mut problems);
        problems
    }
}

fn visit(value: &Value, node: &Node, pointer: &str, problems: &mut Vec<Problem>) {
    match value {
        _ if !node.is_defined() => {}
        Value::Map(entries) => {
            for (key, inner) in entries {
                visit(inner, &node.child(key), &child_pointer(pointer, key), problems);
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                visit(item, &node.items(), &format!("{pointer}/{index}"), problems);
            }
        }
        scalar => {
            let rule = scalar.as_text().and_then(|text| broken_enum(text, node).or_else(|| broken_range(text, node)));
            problems.extend(rule.map(|rule| Problem {
                pointer: pointer.to_owned(),
                kind: ProblemKind::OutOfRange,
                message: format!("by its schema, {} must be {rule}", label(pointer)),
                suggestion: None,
            }));
        }
    }
}

fn broken_enum(text: &str, node: &Node) -> Option<String> {
    let spell = |choice: &Json| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
    let choices: Vec<String> = node.constraint("enum")?.as_array()?.iter().map(spell).collect();
    if choices.iter().any(|choice| choice == text) {
        return None;
    }
    let more = if choices.len() > CHOICES_SHOWN {
        format!(" and {} more", choices.len() - CHOICES_SHOWN)
    } else {
        String::new()
    };
    Some(format!("one of {}{more}", Vec::from_iter(choices.into_iter().take(CHOICES_SHOWN)).join(", ")))
}

fn broken_range(text: &str, node: &Node) -> Option<String> {
    let number: f64 = text.parse().ok()?;
    let broken = |keyword, words, breaks: fn(&f64, &f64) -> bool| {
        let bound = node.constraint(keyword)?;
        breaks(&number, &bound.as_f64()?).then(|| format!("{words} {bound}"))
    };
    broken("minimum", "at least", f64::lt)
        .or_else(|| broken("maximum", "at most", f64::gt))
        .or_else(|| broken("exclusiveMinimum", "more than", f64::le))
        .or_else(|| broken("exclusiveMaximum", "less than", f64::ge))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_every_alternative_rules_out_is_named() {
        let properties = json!({
            "Mode": {"type": "string", "enum": ["on", "off"]},
            "Sizes": {"type": "array", "items": {"type": "integer", "minimum": 1, "maximum": 9}},
            "Either": {"oneOf": [{"enum": ["a"]}, {"type": "string"}]}
        });
        let schema = Schema::parse(&json!({"typeName": "A::B::C", "properties": properties}).to_string()).unwrap();
        let problems = schema.out_of_range(&Value::from(&json!({"Mode": "On", "Sizes": [1, 0, 9, 10], "Either": "b"})));
        let rules: Vec<_> = problems.iter().map(|it| it.message.trim_start_matches("by its schema, ")).collect();
        assert_eq!(rules, ["Mode must be one of on, off", "Sizes.1 must be at least 1", "Sizes.3 must be at most 9"]);
    }
}
