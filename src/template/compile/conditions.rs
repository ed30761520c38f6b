//! `Conditions`, and the logic that rules share with them.

use super::scope::{Context, Scope, Traced};
use super::{Halt, Step, all};
use crate::template::limits::Size;
use crate::template::tree::{Entry, Node, Span};
use crate::value::Value;

pub enum Condition {
    Undecided(Node),
    Deciding,
    Decided(Step<Traced<bool>>),
}

impl Scope<'_, '_> {
    pub fn decide_conditions(&mut self) {
        let entries = self.expand_section("Conditions");
        self.conditions
            .extend(entries.iter().map(|entry| (entry.key.clone(), Condition::Undecided(entry.value.clone()))));
        for entry in entries.iter() {
            let _ = self.traced(|scope| scope.condition(&entry.key, entry.key_span));
        }
    }

    pub fn condition_named_by(&mut self, name: &Node) -> Step<bool> {
        let text = match name.spelling() {
            Some(text) => text.to_owned(),
            None => self.known_text(name, "the name of a condition")?,
        };
        self.spend(Size::of_text(&text), name.span)?;
        self.condition(&text, name.span)
    }

    fn condition(&mut self, name: &str, span: Span) -> Step<bool> {
        let decision = match self.conditions.get(name) {
            Some(Condition::Decided(decision)) => decision.clone(),
            Some(Condition::Undecided(definition)) => self.decide(name, &definition.clone()),
            Some(Condition::Deciding) => Err(self.report_condition_cycle(name, span)),
            None => {
                let message = format!("{name} is not a condition of this template");
                let error = self.unknown(span, message, name, self.conditions.keys().map(|name| &**name));
                Err(self.report_undeclared(error))
            }
        };
        self.adopt(decision?, span)
    }

    fn decide(&mut self, name: &str, definition: &Node) -> Step<Traced<bool>> {
        self.conditions.insert(name.into(), Condition::Deciding);
        self.in_progress.push(name.into());
        let subject = format!("condition {}", self.place.address_of(name));
        let decision = self.traced(|scope| scope.truth(definition, &subject));
        self.in_progress.pop();
        self.conditions.insert(name.into(), Condition::Decided(decision.clone()));
        decision
    }

    fn report_condition_cycle(&mut self, name: &str, span: Span) -> Halt {
        self.mistake(span, format!("conditions depend on each other in a cycle: {}", self.cycle_through(name)))
    }

    /// `subject` names what is being decided, in case it takes an assumption.
    pub fn truth(&mut self, node: &Node, subject: &str) -> Step<bool> {
        self.descend(node.span, |scope| match node.as_map() {
            Some([entry]) if &*entry.key == "Condition" => scope.condition_named_by(&entry.value),
            Some([call]) if ["Fn::Equals", "Fn::Not", "Fn::And", "Fn::Or"].contains(&&*call.key) => {
                scope.logic(call, subject)
            }
            _ => scope.boolean_value(node, subject),
        })
    }

    fn boolean_value(&mut self, node: &Node, subject: &str) -> Step<bool> {
        match self.evaluate(node)? {
            value if value.is_opaque() => self.equal(value, "true".into(), subject, node.span),
            value if matches!(value.as_text(), Some("true" | "false")) => Ok(value.as_text() == Some("true")),
            value => {
                let message = format!("{subject} needs true or false here, but this is {}", value.kind());
                let help = "use Fn::Equals, Fn::Not, Fn::And, Fn::Or, or `Condition: Name` for another condition";
                Err(self.mistake_with_help(node.span, message, help))
            }
        }
    }

    pub fn logic(&mut self, call: &Entry, subject: &str) -> Step<bool> {
        match &*call.key {
            "Fn::Equals" => {
                let operands: &[Node; 2] = self.arguments(&call.value, "Fn::Equals takes [value, value]")?;
                let [left, right] = operands.each_ref().map(|operand| self.evaluate(operand));
                self.equal(left?, right?, subject, call.value.span)
            }
            "Fn::Not" => {
                let [operand] = self.arguments(&call.value, "Fn::Not takes [condition]")?;
                self.truth(operand, subject).map(|truth| !truth)
            }
            name => self.junction(call, name == "Fn::Or", subject),
        }
    }

    /// One `decisive` operand settles it: true for `Fn::Or`, false for `Fn::And`.
    fn junction(&mut self, call: &Entry, decisive: bool, subject: &str) -> Step<bool> {
        let Some(operands) = call.value.as_list().filter(|operands| !operands.is_empty()) else {
            return Err(self.mistake(call.value.span, format!("{} takes a list of conditions", call.key)));
        };
        let truths = all(operands.iter().map(|operand| self.traced(|scope| scope.truth(operand, subject))))?;
        let settling = truths.iter().filter(|truth| truth.value == decisive);
        match settling.min_by_key(|truth| truth.trace.assumptions.len()) {
            Some(truth) => self.adopt(truth.clone(), call.key_span),
            None => all(truths.into_iter().map(|truth| self.adopt(truth, call.key_span))).map(|_| !decisive),
        }
    }

    fn equal(&mut self, left: Value, right: Value, subject: &str, span: Span) -> Step<bool> {
        match same_text(&self.reveal(&left, span)?, &self.reveal(&right, span)?) {
            Some(equal) => Ok(equal),
            // A rule changes nothing, so one that cannot be judged yet is passed over.
            None if self.context == Context::Rules => Err(Halt),
            None => self.assume_comparison(left, right, subject, span),
        }
    }
}

/// Compares scalars as text. `None` if the answer depends on something opaque.
pub fn same_text(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        _ if left.is_opaque() || right.is_opaque() => (left == right).then_some(true),
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            let answers: Vec<_> = left.iter().zip(right).map(|(left, right)| same_text(left, right)).collect();
            if answers.contains(&Some(false)) { Some(false) } else { (!answers.contains(&None)).then_some(true) }
        }
        _ => Some(left.as_text().zip(right.as_text()).map_or_else(|| left == right, |(left, right)| left == right)),
    }
}
