//! From a node to its value.

use super::scope::Scope;
use super::{Run, Step, all, placeholder};
use crate::template::limits::Size;
use crate::template::tree::{Content, Entry, Node, Span};
use crate::value::{Map, Reference, Value};

impl Scope<'_, '_> {
    pub fn evaluate(&mut self, node: &Node) -> Step {
        self.evaluate_with(node, &mut Self::evaluate)
    }

    /// Puts a placeholder for each part that halts, so that the parts around it can be checked.
    /// `outcome` then holds the halt.
    pub fn evaluate_around_mistakes(&mut self, node: &Node, outcome: &mut Step<()>) -> Value {
        let value = self.evaluate_with(node, &mut |scope, inner| Ok(scope.evaluate_around_mistakes(inner, outcome)));
        value.unwrap_or_else(|halt| {
            *outcome = Err(halt);
            placeholder()
        })
    }

    fn evaluate_with(&mut self, node: &Node, inner: &mut dyn FnMut(&mut Self, &Node) -> Step) -> Step {
        self.descend(node.span, |scope| match (&node.content, node.as_call()) {
            (_, Some(call)) if &*call.key == "Fn::If" => {
                let branch = scope.branch(&call.value)?;
                inner(scope, branch)
            }
            (_, Some(call)) => scope.call(call),
            (Content::Null, _) => Ok(Value::Null),
            (Content::Scalar(scalar, text), _) => {
                scope.spend(Size { values: 0, bytes: text.len() }, node.span)?;
                Ok(scalar.value(text))
            }
            (Content::List(items), _) => all(items.iter().map(|item| inner(scope, item))).map(Value::list),
            (Content::Map(entries), _) => scope.evaluate_map(entries, inner),
        })
    }

    fn evaluate_map(&mut self, entries: &[Entry], inner: &mut dyn FnMut(&mut Self, &Node) -> Step) -> Step {
        let entries = self.expand_loops(entries)?;
        let entries = all(entries.iter().map(|Entry { key, key_span, value }| {
            if key.starts_with("Fn::") {
                return Err(self.mistake(*key_span, format!("{key} must be the only key of its map")));
            }
            self.spend(Size { values: 0, bytes: key.len() }, *key_span)?;
            Ok((key.to_string(), inner(self, value)?))
        }))?;
        let mut map = Map::with_capacity(entries.len());
        map.extend(entries.into_iter().filter(|(_, value)| *value != Value::Null));
        Ok(Value::Map(map))
    }

    /// [`Value::substitute`] within the run's limits. `None` if a function refuses what it is then
    /// given, which must not be quoted.
    pub fn supply(
        &mut self,
        value: &Value,
        for_leaf: &dyn Fn(&Run, &Value) -> Option<Value>,
        span: Span,
    ) -> Step<Option<Value>> {
        let mut each = |items: &mut dyn Iterator<Item = &Value>| -> Step<Option<Vec<Value>>> {
            items.map(|item| self.supply(item, for_leaf, span)).collect()
        };
        let made = match value {
            Value::List(items) => return Ok(each(&mut items.iter())?.map(Value::list)),
            Value::Map(map) => {
                return Ok(each(&mut map.values())?.map(|values| Value::map(map.keys().cloned().zip(values))));
            }
            Value::Call(call) => each(&mut call.arguments.iter())?.and_then(|all| call.function.apply(all).ok()),
            leaf => Some(for_leaf(self.run, leaf).unwrap_or_else(|| leaf.clone())),
        };
        made.map(|value| self.admit(value, span)).transpose()
    }

    /// Text that has to be known to compile at all, such as a name. `subject` says which.
    pub fn known_text(&mut self, node: &Node, subject: &str) -> Step<String> {
        let value = self.evaluate(node)?;
        self.require_text(&value, node.span, subject)
    }

    /// As [`Self::known_text`], for a node that may be absent or `AWS::NoValue`.
    pub fn optional_text(&mut self, node: Option<&Node>, subject: &str) -> Step<Option<String>> {
        let Some(node) = node else { return Ok(None) };
        match self.evaluate(node)? {
            Value::Null => Ok(None),
            value => self.require_text(&value, node.span, subject).map(Some),
        }
    }

    pub fn require_text(&mut self, value: &Value, span: Span, subject: &str) -> Step<String> {
        match value.as_text() {
            Some(text) => Ok(text.to_owned()),
            None if self.is_assumed(value) => Ok(format!("unknown{}", span.start())),
            None if let Some(stack) = self.stack_given(value) => self.input_text(&stack, value, span, subject),
            None => Err(self.mistake(span, unfit(value, subject, "a string"))),
        }
    }

    /// Whether a value is unknown only because this run goes without some parameters, or without a deploy.
    pub fn is_assumed(&self, value: &Value) -> bool {
        self.assumes_parameters()
            && value.is_opaque()
            && value.has_unknown()
            && (value.reads().into_iter().all(|read| !matches!(read, Reference::Resource { .. }))
                || self.stack_given(value).is_some())
    }

    /// The items of a function's argument, which must be written as a list of `N`.
    pub fn arguments<'n, const N: usize>(&mut self, argument: &'n Node, usage: &str) -> Step<&'n [Node; N]> {
        argument.as_list().and_then(|items| items.try_into().ok()).ok_or_else(|| self.mistake(argument.span, usage))
    }

    /// The branch of an `Fn::If` that its condition chooses.
    pub fn branch<'n>(&mut self, argument: &'n Node) -> Step<&'n Node> {
        let [name, yes, no] = self.arguments(argument, "Fn::If takes [condition, value if true, value if false]")?;
        let (taken, other) = if self.condition_named_by(name)? { (yes, no) } else { (no, yes) };
        self.check_unused(other);
        Ok(taken)
    }
}

/// Why `value` cannot serve where a known value of the `wanted` kind is needed.
pub fn unfit(value: &Value, subject: &str, wanted: &str) -> String {
    match value.reads().first() {
        _ if !value.is_opaque() => format!("{subject} must be {wanted}, but is {}", value.kind()),
        Some(read) => format!("{subject} must be known before the deploy starts, but depends on {read}"),
        None => format!("{subject} is not kept secret, so it cannot come from a NoEcho parameter or a secret"),
    }
}
