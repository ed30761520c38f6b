//! Writes out what a tree's functions and loops give, as far as that is known before compiling.

use std::collections::BTreeMap;

use super::parameters::{Argument, Arguments};
use super::scope::{Place, Scope, Traced};
use super::{Halt, Run, Step, on_large_stack, placeholder};
use crate::error::{ErrorKind, Result};
use crate::names::{Environment, StackName};
use crate::stack::Settings;
use crate::template::tree::Node;
use crate::template::{Facts, Inputs, MissingParameters, Parameters, Template};
use crate::value::Value;

/// What is known of a stack before it is compiled.
pub struct Known<'a> {
    pub environment: &'a Environment,
    pub name: &'a StackName,
    /// `None` for a value that is unknown or secret. A parameter that is left out has its default.
    pub arguments: &'a BTreeMap<String, Option<String>>,
}

/// `node` is read with the names of `template`. Whatever cannot be worked out stays as it is written,
/// mistakes included, for the compiler to deal with.
pub fn write_out(template: &Template, node: &Node, known: &Known) -> Result<Node> {
    on_large_stack(|| {
        let inputs = Inputs {
            environment: known.environment,
            name: known.name,
            stack_id: None,
            given: &Parameters::new(),
            settings: Settings::default(),
            without_signals: false,
            missing_parameters: MissingParameters::Refuse,
        };
        let facts = Facts::default();
        let mut run = Run::new(&inputs, &facts);
        let place = Place { notification_arns: placeholder(), ..Place::root(&inputs) };
        let mut scope = Scope::new(&mut run, template, place);
        (scope.has_language_extensions, scope.lacks_names) = (true, true);
        let argument = |text: &Option<String>| Argument {
            value: text.as_deref().map(|text| Value::from(text).into()).ok_or(Halt),
            location: None,
        };
        let values = known.arguments.iter().map(|(name, text)| (name.clone(), argument(text))).collect();
        scope.bind_parameters(Arguments { values, caller: None });
        scope.index_mappings();
        scope.decide_conditions();
        let written = scope.write_out(node).unwrap_or_else(|_| node.clone());
        run.exceeded.map_or(Ok(written), |exceeded| Err(exceeded.into_error(ErrorKind::BadInput)))
    })
}

impl Scope<'_, '_> {
    /// Halts only at a limit.
    fn write_out(&mut self, node: &Node) -> Step<Node> {
        self.descend(node.span, |scope| {
            match node.as_call() {
                Some(call) if &*call.key == "Fn::If" => {
                    if let Some(branch) = scope.for_certain(|scope| scope.branch(&call.value)) {
                        return scope.write_out(branch);
                    }
                }
                Some(_) => {
                    let value = scope.for_certain(|scope| scope.evaluate(node)).filter(|value| *value != Value::Null);
                    if let Some(written) = value.and_then(|value| Node::of_value(&value, node.span)) {
                        return Ok(written);
                    }
                }
                None if node.entries().iter().any(|entry| entry.is_loop()) => {
                    let Some(entries) = scope.for_certain(|scope| scope.expand_loops(node.entries())) else {
                        return Ok(node.clone());
                    };
                    return scope.write_out(&Node::map(entries.into_owned(), node.span));
                }
                None => {}
            }
            node.try_map_children(|child| scope.write_out(child))
        })
    }

    fn for_certain<T>(&mut self, step: impl FnOnce(&mut Self) -> Step<T>) -> Option<T> {
        let Traced { value, trace } = self.traced(step).ok()?;
        trace.assumptions.is_empty().then_some(value)
    }
}
