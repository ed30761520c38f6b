//! `Parameters`: their types, and which value each one gets.

use std::collections::{BTreeMap, HashSet};

use secrecy::ExposeSecret;

use super::scope::{Scope, Traced};
use super::{Halt, Step, placeholder};
use crate::error::{Diagnostic, Location};
use crate::stack::GivenParameter;
use crate::template::tree::{Entry, Node};
use crate::template::{Need, SsmFact, Template};
use crate::value::{Function, Reference, Value};

#[rustfmt::skip]
const FIELDS: [&str; 11] = [
    "Type", "Default", "Description", "NoEcho", "AllowedValues", "AllowedPattern", "ConstraintDescription",
    "MinLength", "MaxLength", "MinValue", "MaxValue",
];

#[rustfmt::skip]
const TYPES: [&str; 14] = [
    "String", "Number", "CommaDelimitedList", "AWS::EC2::AvailabilityZone::Name", "AWS::EC2::Image::Id",
    "AWS::EC2::Instance::Id", "AWS::EC2::KeyPair::KeyName", "AWS::EC2::SecurityGroup::GroupName",
    "AWS::EC2::SecurityGroup::Id", "AWS::EC2::Subnet::Id", "AWS::EC2::Volume::Id", "AWS::EC2::VPC::Id",
    "AWS::Route53::HostedZone::Id", "AWS::SSM::Parameter::Name",
];

pub struct Parameter<'a> {
    pub value: Step<Traced<Value>>,
    /// The type of the value, or of each item of a list.
    pub item_type: &'a str,
    /// It was given no value, and the run goes on without one.
    pub is_assumed: bool,
}

/// The values that a template is given, by name.
#[derive(Default)]
pub struct Arguments {
    pub values: BTreeMap<String, Argument>,
    /// Where the parent declares the nested stack. `None` for the root stack.
    pub caller: Option<Location>,
}

pub struct Argument {
    pub value: Step<Traced<Value>>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy)]
pub struct ParameterType<'a> {
    pub item: &'a str,
    pub is_list: bool,
    /// The value that is given is the name of an SSM parameter, which holds the real one.
    pub is_in_ssm: bool,
}

impl<'a> ParameterType<'a> {
    fn parse(text: &'a str) -> Self {
        let inside = |text: &'a str, opening| text.strip_prefix(opening)?.strip_suffix('>');
        let in_ssm = inside(text, "AWS::SSM::Parameter::Value<");
        let text = in_ssm.unwrap_or(text);
        let item = inside(text, "List<");
        Self {
            item: item.unwrap_or(text),
            is_list: item.is_some() || text == "CommaDelimitedList",
            is_in_ssm: in_ssm.is_some(),
        }
    }
}

pub fn no_echo_parameters(template: &Template) -> Vec<String> {
    template.section("Parameters").iter().filter(|entry| is_no_echo(entry)).map(|entry| entry.key.to_string()).collect()
}

/// A mistyped flag counts as set, so that the value stays out of the report of that mistake.
fn is_no_echo(parameter: &Entry) -> bool {
    no_echo_flag(parameter) != Some(false)
}

fn no_echo_flag(parameter: &Entry) -> Option<bool> {
    match parameter.value.as_map().unwrap_or_default().iter().find(|field| &*field.key == "NoEcho") {
        Some(field) => field.value.as_text()?.to_ascii_lowercase().parse().ok(),
        None => Some(false),
    }
}

pub fn default_of(parameter: &Entry) -> Option<String> {
    let pieces: Option<Vec<&str>> = parameter.value.get("Default")?.one_or_many().iter().map(Node::as_text).collect();
    Some(pieces?.join(","))
}

impl<'a> Scope<'_, 'a> {
    /// This run's values over the remembered ones. What the stack remembers is brought up to date.
    pub fn root_arguments(&mut self) -> Arguments {
        let given = self.run.inputs.given;
        let mut remembered = std::mem::take(&mut self.run.stack.settings.parameters);
        for parameter in self.template.section("Parameters").iter().filter(|entry| !is_no_echo(entry)) {
            let default = default_of(parameter);
            let kept = match (given.get(&*parameter.key), remembered.remove(&*parameter.key)) {
                (Some(value), _) => GivenParameter { value: value.expose_secret().to_owned(), default },
                (None, Some(earlier)) => {
                    self.warn_of_changed_default(parameter, &earlier, default);
                    earlier
                }
                (None, None) => continue,
            };
            self.run.stack.settings.parameters.insert(parameter.key.to_string(), kept);
        }
        let kept = self.run.stack.settings.parameters.iter().map(|(name, kept)| (name, kept.value.as_str()));
        let texts = kept.chain(given.iter().map(|(name, value)| (name, value.expose_secret())));
        let argument = |text: &str| Argument { value: Ok(Value::from(text).into()), location: None };
        let mut values: BTreeMap<String, Argument> = texts.map(|(name, text)| (name.clone(), argument(text))).collect();
        values.extend(self.no_echo_not_given_again());
        Arguments { values, caller: None }
    }

    /// Falling back on the default would quietly reset a password.
    fn no_echo_not_given_again(&mut self) -> Vec<(String, Argument)> {
        let given_before = std::mem::take(&mut self.run.stack.settings.no_echo_given);
        let mut missing = Vec::new();
        for parameter in self.template.section("Parameters").iter().filter(|entry| is_no_echo(entry)) {
            let name = parameter.key.to_string();
            if let Some(value) = self.run.inputs.given.get(&name) {
                let is_default = default_of(parameter).as_deref() == Some(value.expose_secret());
                self.run.stack.settings.no_echo_given.extend((!is_default).then_some(name));
            } else if given_before.contains(&name) {
                missing
                    .push((name, Argument { value: Err(self.report_missing_value(parameter, None)), location: None }));
            }
        }
        missing
    }

    fn warn_of_changed_default(&mut self, parameter: &Entry, earlier: &GivenParameter, default: Option<String>) {
        let (name, value) = (&parameter.key, &earlier.value);
        if let Some(default) = default.filter(|now| Some(now) != earlier.default.as_ref() && now != value) {
            let message = format!("parameter {name} keeps the value {value:?}, though its default is now {default:?}");
            let help = format!("pass -p {name}=VALUE, with either value, to settle it");
            self.report(Diagnostic::warning(message).at(self.locate(parameter.key_span)).help(help));
        }
    }

    pub fn bind_parameters(&mut self, mut arguments: Arguments) {
        let declared = self.template.section("Parameters");
        let names: HashSet<&str> = declared.iter().map(|entry| &*entry.key).collect();
        for (name, argument) in arguments.values.iter().filter(|(name, _)| !names.contains(name.as_str())) {
            let error = Diagnostic::error(format!("{} has no parameter {name}", self.template.document.source.name));
            self.report(self.run.diagnostics.suggest(error.at(argument.location.clone()), name, names.iter().copied()));
        }
        for entry in declared {
            let argument = arguments.values.remove(&*entry.key);
            let parameter = self.bind(entry, argument, arguments.caller.as_ref());
            let mistaken = |halt| Parameter { value: Err(halt), item_type: "String", is_assumed: false };
            self.parameters.insert(&entry.key, parameter.unwrap_or_else(mistaken));
        }
    }

    fn bind(&mut self, entry: &'a Entry, argument: Option<Argument>, caller: Option<&Location>) -> Step<Parameter<'a>> {
        let kind = self.parameter_type(entry)?;
        if no_echo_flag(entry).is_none() {
            return Err(self.parameter_mistake(entry, "has a NoEcho that is neither true nor false", None));
        }
        let default = default_of(entry);
        if default.is_none() && entry.value.get("Default").is_some() {
            return Err(self.parameter_mistake(entry, "has a Default that is not plain text", None));
        }
        let is_assumed = argument.is_none() && default.is_none();
        let given = match (argument, default) {
            (Some(argument), _) => argument.value?,
            (None, Some(default)) => Value::from(default).into(),
            (None, None) if caller.is_none() && self.assumes_parameters() => {
                let allowed = entry.value.get("AllowedValues").and_then(|values| values.as_list()?.first()?.as_text());
                allowed.map_or_else(placeholder, Value::from).into()
            }
            (None, None) => return Err(self.report_missing_value(entry, caller)),
        };
        self.check_constraints(entry, kind, &given.value)?;
        let mut value = self.traced(|scope| scope.parameter_value(entry, kind, given.value))?;
        value.trace.include(&given.trace);
        Ok(Parameter { value: Ok(value), item_type: kind.item, is_assumed })
    }

    fn parameter_type(&mut self, entry: &'a Entry) -> Step<ParameterType<'a>> {
        let owner = format!("parameter {}", entry.key);
        self.fields(&entry.value, &owner, &FIELDS)?;
        let node = self.required(entry, &owner, "Type")?;
        let kind = ParameterType::parse(node.spelling().unwrap_or_default());
        if TYPES.contains(&kind.item) {
            return Ok(kind);
        }
        // Inside `List<>` or an SSM type, CloudFormation takes any other type as text.
        if kind.item.is_empty() || !(kind.is_list || kind.is_in_ssm) {
            let message = format!("{owner} has the unknown type {}", node.spelling().unwrap_or(node.kind()));
            return Err(self.report(self.unknown(node.span, message, kind.item, TYPES)));
        }
        if let Some(meant) = TYPES.iter().find(|known| known.eq_ignore_ascii_case(kind.item)) {
            let warning = Diagnostic::warning(format!("{owner} has the unknown type {}, so it is text", kind.item));
            self.report(warning.at(self.locate(node.span)).help(format!("did you mean {meant}?")));
        }
        Ok(kind)
    }

    fn report_missing_value(&mut self, entry: &Entry, caller: Option<&Location>) -> Halt {
        let name = &entry.key;
        let (location, help) = match caller {
            Some(caller) => (caller.clone(), "add it to the Parameters of this nested stack".to_owned()),
            None if is_no_echo(entry) => {
                (self.locate(entry.key_span), format!("pass -p {name}=VALUE each time: a NoEcho value is not stored"))
            }
            None => (self.locate(entry.key_span), format!("pass -p {name}=VALUE, or give it a Default")),
        };
        let error = Diagnostic::error(format!("parameter {} has no value", self.place.address_of(name)));
        self.report(error.at(location).help(help))
    }

    fn parameter_value(&mut self, entry: &Entry, kind: ParameterType, given: Value) -> Step {
        let span = entry.key_span;
        let mut value = if kind.is_in_ssm { self.fetch_from_ssm(entry, &given)? } else { given };
        if let Some(text) = value.as_text().filter(|_| is_no_echo(entry)) {
            value = self.conceal(&entry.key, text, span)?;
        }
        if !kind.is_list {
            return self.admit(value, span);
        }
        // A parent resolves its dynamic references before the nested stack splits the text.
        let text = if self.place.address.is_some() { value.seal() } else { value };
        self.apply(Function::SplitParameter, vec![text], span)
    }

    fn fetch_from_ssm(&mut self, entry: &Entry, name: &Value) -> Step {
        if self.is_assumed(name) {
            return Ok(placeholder());
        }
        let name = self.require_text(name, entry.key_span, &format!("the SSM name in parameter {}", entry.key))?;
        if name.is_empty() {
            return Err(self.parameter_mistake(entry, "must be the name of an SSM parameter, but is empty", None));
        }
        match self.run.facts.ssm.get(&name) {
            None => Err(self.need(Need::SsmParameter(name))),
            Some(SsmFact::Value(value)) => Ok(value.as_str().into()),
            Some(SsmFact::Later) => {
                let no_echo = is_no_echo(entry).then(|| (name.clone(), self.place.address_of(&entry.key).to_string()));
                self.run.stack.no_echo_in_ssm.extend(no_echo);
                self.external(Reference::SsmParameter(name), entry.key_span)
            }
            Some(SsmFact::Missing) => {
                let help = if name.starts_with("/cdk-bootstrap/") {
                    "run `cdk bootstrap` for this account and region"
                } else {
                    "the value of such a parameter is the name of an SSM parameter in this account and region"
                };
                let problem = format!("names the SSM parameter {}, which does not exist", shown(entry, &name.into()));
                Err(self.parameter_mistake(entry, &problem, Some(help)))
            }
        }
    }

    /// A snippet could show a NoEcho parameter's default, so that gets only a line number.
    pub fn parameter_mistake(&mut self, entry: &Entry, problem: &str, help: Option<&str>) -> Halt {
        let message = format!("parameter {} {problem}", self.place.address_of(&entry.key));
        let location = self.locate(entry.key_span);
        let is_hidden = is_no_echo(entry) && entry.value.get("Default").is_some();
        let error = if is_hidden && !self.run.diagnostics.is_full() {
            Diagnostic::error(format!("{}:{}: {message}", location.source.name, location.line()))
        } else {
            Diagnostic::error(message).at(location)
        };
        self.report(Diagnostic { help: help.map(str::to_owned), ..error })
    }
}

/// Whether messages may quote `value` as the value of `parameter`.
pub fn may_quote(parameter: &Entry, value: &Value) -> bool {
    !is_no_echo(parameter) && !value.has_secret()
}

fn shown(parameter: &Entry, value: &Value) -> String {
    value.as_text().filter(|_| may_quote(parameter, value)).unwrap_or("****").to_owned()
}
