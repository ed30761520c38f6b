//! `Ref` and `Fn::GetAtt`.

use std::collections::HashSet;

use super::functions::{Piece, pieces, substitution_parts};
use super::resources::{Built, Kind};
use super::scope::{Context, Scope, Traced};
use super::{Halt, Step, all};
use crate::error::Diagnostic;
use crate::template::limits::Size;
use crate::template::tree::{Entry, Node, Span};
use crate::value::{Attribute, Reference, Value};

#[rustfmt::skip]
const PSEUDO_PARAMETERS: [&str; 8] = [
    "AWS::AccountId", "AWS::NoValue", "AWS::NotificationARNs", "AWS::Partition", "AWS::Region", "AWS::StackId",
    "AWS::StackName", "AWS::URLSuffix",
];

impl Scope<'_, '_> {
    pub fn reference_named_by(&mut self, argument: &Node) -> Step {
        let name = self.known_text(argument, "the name in Ref")?;
        self.reference(&name, argument.span)
    }

    pub fn reference(&mut self, name: &str, span: Span) -> Step {
        self.spend(Size::of_text(name), span)?;
        if let Some(value) = self.pseudo_parameter(name) {
            self.admit(value, span)
        } else if let Some(parameter) = self.parameters.get(name) {
            if parameter.is_assumed && self.context == Context::Rules {
                return Err(Halt);
            }
            self.copy(parameter.value.clone()?, span)
        } else {
            self.read_resource(name, Attribute::Ref, span)
        }
    }

    pub fn copy(&mut self, traced: Traced<Value>, span: Span) -> Step {
        let value = self.adopt(traced, span)?;
        self.admit(value, span)
    }

    fn pseudo_parameter(&self, name: &str) -> Option<Value> {
        let environment = self.run.inputs.environment;
        Some(match name.strip_prefix("AWS::")? {
            "AccountId" => environment.account.as_str().into(),
            "NoValue" => Value::Null,
            "NotificationARNs" => self.place.notification_arns.clone(),
            "Partition" => environment.region.partition().name.into(),
            "Region" => environment.region.as_str().into(),
            "StackId" => self.place.id.clone(),
            "StackName" => self.place.name.as_str().into(),
            "URLSuffix" => environment.region.partition().url_suffix.into(),
            _ => return None,
        })
    }

    pub fn get_attribute(&mut self, argument: &Node) -> Step {
        // Only the first dot separates: an attribute's name may have more.
        let parts = argument.one_or_many().iter().map(|part| self.known_text(part, "a name in Fn::GetAtt"));
        let path = all(parts)?.join(".");
        match path.split_once('.') {
            Some((resource, attribute)) if !attribute.is_empty() => self.attribute(resource, attribute, argument.span),
            _ => Err(self.mistake(argument.span, "Fn::GetAtt takes Resource.Attribute, or [resource, attribute]")),
        }
    }

    pub fn attribute(&mut self, resource: &str, attribute: &str, span: Span) -> Step {
        if self.parameters.contains_key(resource) && !self.resources.contains_key(resource) {
            let message = format!("{resource} is a parameter, so it has no attribute {attribute}");
            return Err(self.mistake(span, message));
        }
        self.read_resource(resource, Attribute::Named(attribute.to_owned()), span)
    }

    fn read_resource(&mut self, name: &str, attribute: Attribute, span: Span) -> Step {
        let kind = self.kind_to_read(name, span)?;
        let address = self.place.address_of(name);
        let named = match &attribute {
            Attribute::Ref | Attribute::Version => None,
            Attribute::Named(attribute) => Some(attribute.as_str()),
        };
        if let (Kind::Nested, Some(attribute)) = (&kind, named) {
            return self.nested_output(name, attribute, span);
        }
        self.trace.after.extend((!matches!(kind, Kind::Ordinary(_))).then(|| address.clone()));
        match (kind, named) {
            (Kind::Ordinary(schema), Some(attribute))
                if !schema.type_name().is_custom() && !schema.has_attribute(attribute) =>
            {
                Err(self.unknown_attribute(name, attribute, &schema.attribute_names(), span))
            }
            (Kind::Ordinary(_), _) => self.admit(Reference::Resource { address, attribute }.into(), span),
            (Kind::Nested, _) => Ok(self.nested_identity(name).1.as_str().into()),
            (Kind::Expansion(..), None | Some("Id")) => match self.build(name, span).as_deref() {
                Ok(Built::Expansion(reference)) => self.copy(reference.clone(), span),
                _ => self.deferred_attribute(name, Attribute::Ref).ok_or(Halt),
            },
            (Kind::Expansion(..), Some(attribute)) => {
                Err(self.unknown_attribute(name, attribute, &["Id".into()], span))
            }
            // No signal ever arrives, so there is no URL to send one to, and no data.
            (Kind::WaitHandle, None | Some("Id")) => Ok("".into()),
            (Kind::WaitCondition, Some("Data")) => Ok("{}".into()),
            (_, None) => Ok(name.into()),
            (_, Some(attribute)) => Err(self.unknown_attribute(name, attribute, &[], span)),
        }
    }

    fn kind_to_read(&mut self, name: &str, span: Span) -> Step<Kind> {
        let Some(resource) = self.resources.get(name) else {
            let message = match self.context {
                Context::Resources => format!("{name} is not a parameter or a resource of this template"),
                _ => format!("{name} is not a parameter, and conditions and rules cannot refer to resources"),
            };
            return Err(self.report_undeclared(self.unknown(span, message, name, self.declared_names())));
        };
        match resource.kind.clone()? {
            Traced { value: Kind::Omitted, .. } => {
                let condition = resource.entry.value.get("Condition").and_then(Node::spelling).unwrap_or_default();
                let message = format!("{name} is left out, because its condition {condition} is false");
                Err(self.mistake_with_help(span, message, "guard this with the same Condition, or with Fn::If"))
            }
            kind => Ok(kind.value),
        }
    }

    pub fn unknown_attribute(&mut self, resource: &str, attribute: &str, known: &[String], span: Span) -> Halt {
        let mut error = self.error(span, format!("{resource} has no attribute {attribute}"));
        if !known.is_empty() {
            error = error.help(format!("it has {}", known.join(", ")));
        }
        self.report(self.run.diagnostics.suggest(error, attribute, known.iter().map(String::as_str)))
    }

    pub fn is_declared(&self, name: &str) -> bool {
        self.parameters.contains_key(name) || self.resources.contains_key(name) || PSEUDO_PARAMETERS.contains(&name)
    }

    pub fn declared_names(&self) -> impl Iterator<Item = &str> {
        let resources = self.resources.keys().map(|name| &**name);
        self.parameters.keys().copied().chain(resources).chain(PSEUDO_PARAMETERS)
    }

    pub fn report_undeclared(&mut self, diagnostic: Diagnostic) -> Halt {
        if self.lacks_names { Halt } else { self.report(diagnostic) }
    }

    /// Warns of unknown names in what a false condition leaves out, which other inputs would trip on.
    pub fn check_unused(&mut self, node: &Node) {
        if self.context != Context::Resources || self.lacks_names || self.spend(Size::values(1), node.span).is_err() {
            return;
        }
        if let Some(call) = node.as_call() {
            let _ = self.spend(Size::of_text(call.value.spelling().unwrap_or_default()), node.span);
            for name in names_in(call) {
                if !self.is_declared(name) {
                    let message = format!("{name} is not declared; a false condition hides that for now");
                    let warning = Diagnostic::warning(message).at(self.locate(call.value.span));
                    self.report(self.run.diagnostics.suggest(warning, name, self.declared_names()));
                }
            }
        }
        let values = node.as_map().unwrap_or_default().iter().filter(|entry| !entry.is_loop());
        for inner in values.map(|entry| &entry.value).chain(node.as_list().unwrap_or_default()) {
            self.check_unused(inner);
        }
    }
}

/// The parameters and resources that a call names outright.
fn names_in(call: &Entry) -> Vec<&str> {
    fn before_dot(path: &str) -> &str {
        path.split_once('.').map_or(path, |(name, _)| name)
    }
    match (&*call.key, substitution_parts(&call.value)) {
        ("Ref" | "Fn::GetAtt", _) => {
            call.value.one_or_many().first().and_then(Node::spelling).map(before_dot).into_iter().collect()
        }
        ("Fn::Sub", Some((text, variables))) => {
            let variables: HashSet<&str> = variables.iter().map(|entry| &*entry.key).collect();
            let names = pieces(text).filter_map(|piece| match piece {
                Piece::Variable(name) if !variables.contains(name) => Some(before_dot(name)),
                _ => None,
            });
            names.collect()
        }
        _ => Vec::new(),
    }
}
