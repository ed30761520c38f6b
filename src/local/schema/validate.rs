//! Checks a model against its schema, converting nothing.
//!
//! Only the keywords that the resource provider meta-schema allows are judged. The bundled schemas
//! carry others, which a linter added and the service knows nothing of.

use std::fmt;
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use fancy_regex::Regex;
use serde_json::{Map, Value as Json};

use super::{Node, items};

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub kind: ViolationKind,
    pub pointer: String,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ViolationKind {
    /// A wrong type, or a key that is missing or not allowed.
    Structure,
    /// Text that is too short for its place, or does not fit its pattern.
    Form,
    Constraint,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}: {}", self.pointer, self.message)
    }
}

impl Node<'_> {
    /// A string for which `is_exempt` holds may have any form and length.
    pub fn validate(self, value: &Json, is_exempt: &dyn Fn(&str) -> bool) -> Vec<Violation> {
        let mut validator = Validator { is_exempt, depth: 0, pointer: String::new(), violations: Vec::new() };
        validator.check(self, value);
        validator.violations
    }

    pub fn accepts(self, value: &Json) -> bool {
        self.validate(value, &|_| false).is_empty()
    }
}

struct Validator<'a> {
    is_exempt: &'a dyn Fn(&str) -> bool,
    /// Of alternatives within alternatives, which a recursive schema could nest without end.
    depth: usize,
    pointer: String,
    violations: Vec<Violation>,
}

impl Validator<'_> {
    const DEEPEST_ALTERNATIVE: usize = 16;

    fn report(&mut self, kind: ViolationKind, message: String) {
        self.violations.push(Violation { kind, pointer: self.pointer.clone(), message });
    }

    fn report_keyword(&mut self, keyword: &str, rule: &Json) {
        let kind =
            if matches!(keyword, "pattern" | "minLength") { ViolationKind::Form } else { ViolationKind::Constraint };
        self.report(kind, format!("failed validation constraint for keyword [{keyword}]: {rule}"));
    }

    fn check_child(&mut self, node: Node<'_>, segment: impl fmt::Display, value: &Json) {
        let length = self.pointer.len();
        self.pointer.push_str(&format!("/{segment}"));
        self.check(node, value);
        self.pointer.truncate(length);
    }

    fn check(&mut self, node: Node<'_>, value: &Json) {
        let found = type_of(value);
        let fits = |expected: &str| expected == found || (expected, found) == ("number", "integer");
        if node.types().next().is_some() && !node.types().any(fits) {
            let expected = node.types().map(java_name).collect::<Vec<_>>().join(" or ");
            let message = format!("expected type: {expected}, found: {}", java_name(found));
            return self.report(ViolationKind::Structure, message);
        }
        match value {
            Json::String(text) if (self.is_exempt)(text) => return,
            Json::String(text) => self.check_string(node, text),
            Json::Number(number) => self.check_range(node, ["minimum", "maximum"], number.as_f64().unwrap_or_default()),
            Json::Array(list) => self.check_list(node, list),
            Json::Object(object) => self.check_object(node, object),
            Json::Bool(_) | Json::Null => {}
        }
        let equals = |allowed: &Json| allowed == value || allowed.as_f64().is_some_and(|n| value.as_f64() == Some(n));
        if let Some(allowed) = node.get("enum").filter(|allowed| !items(Some(allowed)).iter().any(equals)) {
            self.report_keyword("enum", allowed);
        }
        if let Some(only) = node.get("const").filter(|only| !equals(only)) {
            self.report_keyword("const", only);
        }
        if self.depth < Self::DEEPEST_ALTERNATIVE {
            self.depth += 1;
            self.check_alternatives(node, value);
            self.depth -= 1;
        }
    }

    fn check_range(&mut self, node: Node<'_>, [least, most]: [&str; 2], measure: f64) {
        if let Some(bound) = node.get(least).filter(|bound| bound.as_f64().is_some_and(|bound| measure < bound)) {
            self.report_keyword(least, bound);
        }
        if let Some(bound) = node.get(most).filter(|bound| bound.as_f64().is_some_and(|bound| measure > bound)) {
            self.report_keyword(most, bound);
        }
    }

    fn check_string(&mut self, node: Node<'_>, text: &str) {
        self.check_range(node, ["minLength", "maxLength"], text.chars().count() as f64);
        if let Some(pattern) = node.get("pattern").filter(|rule| rule.as_str().is_some_and(|p| !may_match(p, text))) {
            self.report_keyword("pattern", pattern);
        }
    }

    fn check_list(&mut self, node: Node<'_>, list: &[Json]) {
        self.check_range(node, ["minItems", "maxItems"], list.len() as f64);
        if let Some(rule @ Json::Bool(true)) = node.get("uniqueItems")
            && list.iter().collect::<std::collections::HashSet<_>>().len() < list.len()
        {
            self.report_keyword("uniqueItems", rule);
        }
        if let Some(item) = node.item() {
            list.iter().enumerate().for_each(|(index, value)| self.check_child(item, index, value));
        }
    }

    fn check_object(&mut self, node: Node<'_>, object: &Map<String, Json>) {
        self.check_range(node, ["minProperties", "maxProperties"], object.len() as f64);
        let absent = |names| items(names).iter().filter_map(Json::as_str).filter(|name| !object.contains_key(*name));
        for name in absent(node.get("required")) {
            self.report(ViolationKind::Structure, format!("required key [{name}] not found"));
        }
        for (name, value) in object {
            let by_pattern = || {
                let mut patterns = node.get("patternProperties")?.as_object()?.iter();
                patterns.find(|(pattern, _)| may_match(pattern, name)).map(|(_, keywords)| node.child(keywords))
            };
            match (node.property(name).or_else(by_pattern), node.get("additionalProperties")) {
                (Some(property), _) => self.check_child(property, name, value),
                (None, Some(Json::Bool(false))) => {
                    self.report(ViolationKind::Structure, format!("extraneous key [{name}] is not permitted"));
                }
                (None, Some(keywords)) => self.check_child(node.child(keywords), name, value),
                (None, None) => {}
            }
            for needed in absent(node.get("dependencies").and_then(|dependencies| dependencies.get(name))) {
                self.report(ViolationKind::Constraint, format!("property [{needed}] is required with [{name}]"));
            }
        }
    }

    fn check_alternatives(&mut self, node: Node<'_>, value: &Json) {
        for keywords in items(node.get("allOf")) {
            self.check(node.child(keywords), value);
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = items(node.get(keyword));
            let outcomes: Vec<_> = branches.iter().map(|branch| self.try_branch(node.child(branch), value)).collect();
            let matches = outcomes.iter().filter(|violations| violations.is_empty()).count();
            // Other branches may differ only in keywords that are not judged.
            let only_requires = |branch: &Json| branch.as_object().is_some_and(|b| b.keys().eq(["required"]));
            if matches > 1 && keyword == "oneOf" && branches.iter().all(only_requires) {
                self.report(ViolationKind::Constraint, format!("{matches} subschemas matched instead of one"));
            }
            let is_of_another_shape = |found: &Violation| found.kind == ViolationKind::Structure;
            let nearest = outcomes.into_iter().min_by_key(|found| (found.iter().any(is_of_another_shape), found.len()));
            self.violations.extend(nearest.unwrap_or_default());
        }
    }

    fn try_branch(&mut self, branch: Node<'_>, value: &Json) -> Vec<Violation> {
        let earlier = self.violations.len();
        self.check(branch, value);
        self.violations.split_off(earlier)
    }
}

fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "number",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

/// The service's messages name types as its Java validator does.
fn java_name(json_type: &str) -> &'static str {
    match json_type {
        "boolean" => "Boolean",
        "number" => "Number",
        "integer" => "Integer",
        "string" => "String",
        "array" => "JSONArray",
        "object" => "JSONObject",
        _ => "Null",
    }
}

/// Patterns are written for Java. One that cannot be compiled or run here refuses nothing.
fn may_match(pattern: &str, text: &str) -> bool {
    static COMPILED: LazyLock<DashMap<String, Option<Arc<Regex>>>> = LazyLock::new(DashMap::new);
    let regex = COMPILED.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok().map(Arc::new)).clone();
    regex.is_none_or(|regex| regex.is_match(text).unwrap_or(true))
}
