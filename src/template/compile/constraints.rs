//! The constraints on a parameter's value.

use std::collections::{HashMap, HashSet};

use fancy_regex::{Regex, RegexBuilder};

use super::Step;
use super::parameters::{ParameterType, may_quote};
use super::scope::Scope;
use crate::error::Diagnostic;
use crate::template::limits::{self, Size};
use crate::template::tree::{Entry, Node};
use crate::value::{DynamicReference, Value};

/// Compiled once a run. `None` for a pattern that cannot be compiled.
pub type Patterns = HashMap<String, Option<Regex>>;

/// What compiling a pattern, or one search that may backtrack, counts for against the run's limit.
const REGEX_COST: usize = 2_000;

/// The items of the value being checked: one, unless the parameter is a list.
struct Candidate<'c> {
    parameter: &'c Entry,
    items: Vec<&'c str>,
    may_quote: bool,
}

impl Scope<'_, '_> {
    pub fn check_constraints(&mut self, parameter: &Entry, kind: ParameterType, value: &Value) -> Step<()> {
        let revealed = self.reveal(value, parameter.key_span)?;
        let Some(text) = revealed.as_text().filter(|text| !DynamicReference::occurs_in(text)) else { return Ok(()) };
        let is_list = kind.is_list && !kind.is_in_ssm;
        let items: Vec<&str> = if is_list { text.split(',').map(str::trim).collect() } else { vec![text] };
        self.spend(Size { values: items.len(), bytes: text.len() }, parameter.key_span)?;
        let candidate = Candidate { parameter, items, may_quote: may_quote(parameter, value) };
        if kind.item == "Number" && !kind.is_in_ssm {
            if !(is_list && text.is_empty()) {
                self.require(&candidate, "be a number", |item| number(item).is_some())?;
                self.check_bounds(&candidate, ["MinValue", "MaxValue"], "", |item| number(item).unwrap_or_default())?;
            }
        } else if !is_list {
            self.check_bounds(&candidate, ["MinLength", "MaxLength"], " characters", |item| {
                item.chars().count() as f64
            })?;
        }
        self.check_allowed_values(&candidate, text, kind)?;
        self.check_pattern(&candidate)
    }

    fn require(&mut self, candidate: &Candidate, rule: &str, holds: impl Fn(&str) -> bool) -> Step<()> {
        let Some(item) = candidate.items.iter().find(|item| !holds(item)) else { return Ok(()) };
        let subject = if candidate.may_quote { format!("cannot be {item:?}") } else { "has a wrong value".to_owned() };
        let help = candidate.parameter.value.get("ConstraintDescription").and_then(Node::spelling);
        Err(self.parameter_mistake(candidate.parameter, &format!("{subject}: it must {rule}"), help))
    }

    fn check_bounds(
        &mut self,
        candidate: &Candidate,
        keys: [&str; 2],
        unit: &str,
        measure: fn(&str) -> f64,
    ) -> Step<()> {
        let [least, most] = keys.map(|key| {
            let Some(node) = candidate.parameter.value.get(key) else { return Ok(None) };
            let bound = node.spelling().and_then(number);
            bound.map(Some).ok_or_else(|| self.mistake(node.span, format!("{key} must be a number")))
        });
        if let Some(least) = least? {
            self.require(candidate, &format!("be at least {least}{unit}"), |item| measure(item) >= least)?;
        }
        if let Some(most) = most? {
            self.require(candidate, &format!("be at most {most}{unit}"), |item| measure(item) <= most)?;
        }
        Ok(())
    }

    fn check_allowed_values(&mut self, candidate: &Candidate, whole: &str, kind: ParameterType) -> Step<()> {
        let Some(node) = candidate.parameter.value.get("AllowedValues") else { return Ok(()) };
        let allowed: Option<Vec<&str>> = node.as_list().and_then(|items| items.iter().map(Node::as_text).collect());
        let allowed = allowed.ok_or_else(|| self.mistake(node.span, "AllowedValues must be a list of plain values"))?;
        // 1.0 and 1 are the same Number.
        let canonical = |text: &str| match number(text).filter(|_| kind.item == "Number") {
            Some(number) => number.to_string(),
            None => text.to_owned(),
        };
        let set: HashSet<String> = allowed.iter().map(|text| canonical(text)).collect();
        if set.contains(whole) {
            return Ok(());
        }
        // The list would give away a secret's few possible values.
        let rule = if candidate.may_quote {
            format!("be one of {}", allowed.join(", "))
        } else {
            "be one of its AllowedValues".into()
        };
        self.require(candidate, &rule, |item| set.contains(&canonical(item)))
    }

    fn check_pattern(&mut self, candidate: &Candidate) -> Step<()> {
        let Some(node) = candidate.parameter.value.get("AllowedPattern") else { return Ok(()) };
        let pattern = node.spelling().ok_or_else(|| self.mistake(node.span, "AllowedPattern must be a string"))?;
        let name = &candidate.parameter.key;
        if !self.run.patterns.contains_key(pattern) {
            self.spend(Size::values(REGEX_COST + pattern.len()), node.span)?;
            self.run.patterns.insert(pattern.to_owned(), compile_pattern(pattern));
        }
        let Some(regex) = self.run.patterns.get(pattern).cloned().flatten() else {
            let message = format!("the AllowedPattern of {name} is not understood, so the value is not checked");
            self.report(Diagnostic::warning(message).at(self.locate(node.span)));
            return Ok(());
        };
        let may_backtrack = ["(?=", "(?!", "(?<", "(?>", "\\1", "\\2", "\\k"].iter().any(|mark| pattern.contains(mark));
        let mut mismatches = HashSet::new();
        for item in &candidate.items {
            if may_backtrack {
                self.spend(Size::values(REGEX_COST + item.len().saturating_pow(2) / REGEX_COST), node.span)?;
            }
            let too_slow = format!("has an AllowedPattern, for {name}, that backtracks too much");
            if !regex.is_match(*item).map_err(|_| self.exceed(node.span, &too_slow))? {
                mismatches.insert(*item);
            }
        }
        self.require(candidate, &format!("match {pattern}"), |item| !mismatches.contains(item))
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn compile_pattern(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(&format!(r"\A(?:{})\z", from_java(pattern)))
        .backtrack_limit(limits::REGEX_BACKTRACKS)
        .delegate_size_limit(limits::REGEX_BYTES)
        .build()
        .ok()
}

/// Rewrites the escapes that mean something else in Java, where the usual classes are ASCII only.
fn from_java(pattern: &str) -> String {
    const POSIX: [&str; 12] =
        ["Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper"];
    let mut translated = String::new();
    let mut rest = pattern;
    while let Some((before, escape)) = rest.split_once('\\') {
        let mut after = escape.chars();
        let escaped = after.next();
        rest = after.as_str();
        translated.push_str(before);
        let braced = rest.strip_prefix('{').and_then(|inside| {
            POSIX.iter().find_map(|name| Some((name.to_lowercase(), inside.strip_prefix(name)?.strip_prefix('}')?)))
        });
        match (escaped, braced) {
            (Some('w'), _) => translated.push_str("[0-9A-Za-z_]"),
            (Some('d'), _) => translated.push_str("[0-9]"),
            (Some(literal @ ('<' | '>')), _) => translated.push(literal),
            (Some('p'), Some((class, after))) => {
                translated.push_str(&format!("[[:{class}:]]"));
                rest = after;
            }
            (Some('Q'), _) => {
                let (quoted, after) = rest.split_once("\\E").unwrap_or((rest, ""));
                translated.push_str(&fancy_regex::escape(quoted));
                rest = after;
            }
            _ => translated.extend(std::iter::once('\\').chain(escaped)),
        }
    }
    translated + rest
}
