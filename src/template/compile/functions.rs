//! The intrinsic functions. Those that may wait for an argument are computed by [`Function`].

use std::collections::HashMap;

use super::scope::Scope;
use super::{Halt, Step, all};
use crate::names::{AccountId, ExportName, Region, StackKey, StackName};
use crate::template::Need;
use crate::template::limits::Size;
use crate::template::tree::{Entry, Node, Span};
use crate::value::{Function, Reference, Value};

#[rustfmt::skip]
const FUNCTIONS: [&str; 19] = [
    "Ref", "And", "Base64", "Cidr", "Equals", "FindInMap", "GetAZs", "GetAtt", "GetStackOutput", "If", "ImportValue",
    "Join", "Length", "Not", "Or", "Select", "Split", "Sub", "ToJsonString",
];

impl Scope<'_, '_> {
    pub fn call(&mut self, call: &Entry) -> Step {
        let argument = &call.value;
        match &*call.key {
            "Ref" => self.reference_named_by(argument),
            "Fn::GetAtt" => self.get_attribute(argument),
            "Fn::Sub" => self.substitute(argument),
            "Fn::FindInMap" => self.find_in_map(argument),
            "Fn::GetAZs" => self.availability_zones(argument),
            "Fn::ImportValue" => self.import_value(argument),
            "Fn::GetStackOutput" => self.stack_output(call),
            "Fn::Join" => self.apply_to_list::<2>(Function::Join, argument, "Fn::Join takes [delimiter, list]"),
            "Fn::Split" => self.apply_to_list::<2>(Function::Split, argument, "Fn::Split takes [delimiter, text]"),
            "Fn::Select" => self.apply_to_list::<2>(Function::Select, argument, "Fn::Select takes [index, list]"),
            "Fn::Cidr" => self.apply_to_list::<3>(Function::Cidr, argument, "Fn::Cidr takes [block, count, host bits]"),
            "Fn::Base64" => self.apply_to_one(Function::Base64, call),
            "Fn::Length" => self.apply_to_one(Function::Length, call),
            "Fn::ToJsonString" => self.apply_to_one(Function::ToJsonString, call),
            "Fn::Equals" | "Fn::Not" | "Fn::And" | "Fn::Or" => self.logic(call, "a comparison").map(Value::Bool),
            _ => self.rule_function(call),
        }
    }

    pub fn unknown_function(&mut self, call: &Entry) -> Halt {
        let name = call.key.trim_start_matches("Fn::");
        let message = format!("{} is not a function", call.key);
        self.report(self.unknown(call.key_span, message, name, FUNCTIONS))
    }

    pub fn apply(&mut self, function: Function, arguments: Vec<Value>, span: Span) -> Step {
        let result = function.apply(arguments).map_err(|error| self.mistake(span, error.to_string()))?;
        self.admit(result, span)
    }

    fn apply_to_list<const N: usize>(&mut self, function: Function, argument: &Node, usage: &str) -> Step {
        let nodes: &[Node; N] = self.arguments(argument, usage)?;
        let arguments = all(nodes.iter().map(|node| self.evaluate(node)))?;
        self.apply(function, arguments, argument.span)
    }

    fn apply_to_one(&mut self, function: Function, call: &Entry) -> Step {
        if function != Function::Base64 {
            self.require_language_extensions(&call.key, call.key_span);
        }
        let argument = self.evaluate(&call.value)?;
        self.apply(function, vec![argument], call.value.span)
    }

    fn substitute(&mut self, argument: &Node) -> Step {
        let span = argument.span;
        let (text, variables) = substitution_parts(argument)
            .ok_or_else(|| self.mistake(span, "Fn::Sub takes a string, or [string, map of variables]"))?;
        self.spend(Size::of_text(text), span)?;
        let variables: HashMap<&str, Step> =
            variables.iter().map(|entry| (&*entry.key, self.evaluate(&entry.value))).collect();
        let pieces = all(pieces(text).map(|piece| match piece {
            Piece::Text(text) => Ok(text.into()),
            Piece::Variable(name) => self.variable(name, &variables, span),
        }))?;
        self.apply(Function::Join, vec!["".into(), merge_texts(pieces)], span)
    }

    fn variable(&mut self, name: &str, variables: &HashMap<&str, Step>, span: Span) -> Step {
        let value = match (variables.get(name), name.split_once('.')) {
            (Some(value), _) => {
                let value = value.as_ref().map_err(|halt| *halt)?;
                self.account_for(value, span)?;
                value.clone()
            }
            (None, Some((resource, attribute))) => self.attribute(resource, attribute, span)?,
            (None, None) if self.is_declared(name) => self.reference(name, span)?,
            (None, None) => {
                let error = self.error(span, format!("${{{name}}} is not a parameter, a resource or a variable"));
                let error = error.help(format!("for the text itself, write ${{!{name}}}"));
                let known = self.declared_names().chain(variables.keys().copied());
                let error = self.run.diagnostics.suggest(error, name, known);
                return Err(self.report_undeclared(error));
            }
        };
        if matches!(value, Value::List(_) | Value::Map(_)) {
            return Err(
                self.mistake(span, format!("Fn::Sub needs ${{{name}}} to be a string, but it is {}", value.kind()))
            );
        }
        Ok(value)
    }

    fn availability_zones(&mut self, argument: &Node) -> Step {
        let region = self.region(Some(argument), "the region of Fn::GetAZs")?;
        let Some(zones) = self.run.facts.zones.get(&region) else {
            return Err(self.need(Need::AvailabilityZones(region)));
        };
        self.admit(Value::list(zones.iter().map(|zone| zone.as_str().into())), argument.span)
    }

    /// The stack's own region, unless `node` names another.
    fn region(&mut self, node: Option<&Node>, subject: &str) -> Step<Region> {
        let own = &self.run.inputs.environment.region;
        let (Some(node), Some(name)) = (node, self.optional_text(node, subject)?) else { return Ok(own.clone()) };
        // CloudFormation takes the pseudo parameter's bare name too.
        if name.is_empty() || name == "AWS::Region" {
            Ok(own.clone())
        } else if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-') {
            Ok(Region::new(name))
        } else {
            let help = "give a region such as eu-west-1, or `Ref: AWS::Region`";
            Err(self.mistake_with_help(node.span, format!("{name} is not a region"), help))
        }
    }

    fn import_value(&mut self, argument: &Node) -> Step {
        let name = ExportName::new(self.known_text(argument, "the name in Fn::ImportValue")?);
        // Nested stacks are part of this one, so their exports are not there to read until it is done.
        match self.run.exports.get(&name).cloned().flatten() {
            Some(export) => self.copy(export, argument.span),
            None => self.external(Reference::Export(name), argument.span),
        }
    }

    fn stack_output(&mut self, call: &Entry) -> Step {
        const OWNER: &str = "Fn::GetStackOutput";
        self.fields(&call.value, OWNER, &["StackName", "OutputName", "Region", "RoleArn"])?;
        let [stack, name] = ["StackName", "OutputName"].map(|key| {
            let node = self.required(call, OWNER, key)?;
            self.known_text(node, &format!("the {key} of {OWNER}"))
        });
        let region = self.region(call.value.get("Region"), "the Region of Fn::GetStackOutput");
        let role = self.optional_text(call.value.get("RoleArn"), "the RoleArn of Fn::GetStackOutput");
        let name_of_stack = stack?.parse::<StackName>().map_err(|rule| self.mistake(call.value.span, rule))?;
        let account = role.as_ref().ok().and_then(|role| AccountId::of_arn(role.as_deref()?));
        let account = account.unwrap_or_else(|| self.run.inputs.environment.account.clone());
        let stack = StackKey::new(name_of_stack, &crate::names::Environment { account, region: region? });
        if stack.region.partition() != self.run.inputs.environment.region.partition() && !self.assumes_parameters() {
            return Err(
                self.mistake(call.key_span, format!("{OWNER} cannot reach {}, in another partition", stack.region))
            );
        }
        self.external(Reference::Output { stack, name: name?, role: role? }, call.key_span)
    }

    pub fn external(&mut self, read: Reference, span: Span) -> Step {
        let location = self.locate(span);
        self.run.external_reads.entry(read.clone()).or_insert(location);
        self.admit(read.into(), span)
    }
}

/// The text and the variables of an `Fn::Sub`.
pub fn substitution_parts(argument: &Node) -> Option<(&str, &[Entry])> {
    match argument.one_or_many() {
        [text] => Some((text.spelling()?, &[])),
        [text, variables] => Some((text.spelling()?, variables.as_map()?)),
        _ => None,
    }
}

pub enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

pub fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, after) = if rest.is_empty() {
            return None;
        } else if let Some(after) = rest.strip_prefix("${!") {
            (Piece::Text("${"), after)
        } else if let Some(inside) = rest.strip_prefix("${") {
            inside
                .split_once('}')
                .map_or((Piece::Text(rest), ""), |(name, after)| (Piece::Variable(name.trim()), after))
        } else {
            let (text, after) = rest.split_at(rest.find("${").unwrap_or(rest.len()));
            (Piece::Text(text), after)
        };
        rest = after;
        Some(piece)
    })
}

/// Joins neighbours that are known, so that the same text always compiles to the same call.
fn merge_texts(pieces: Vec<Value>) -> Value {
    let mut merged = Vec::new();
    for piece in pieces.into_iter().filter(|piece| *piece != Value::Null) {
        match (merged.last_mut(), piece.as_text()) {
            (Some(Value::String(last)), Some(text)) => last.push_str(text),
            (_, Some(text)) => merged.push(text.into()),
            (_, None) => merged.push(piece),
        }
    }
    Value::List(merged)
}
