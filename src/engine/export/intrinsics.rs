//! Compiled values, back in the template language.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Object;
use crate::error::{Error, Result};
use crate::names::Address;
use crate::state::Input;
use crate::value::{Attribute, Call, Function, Json, Reference, Secret, Value};

/// Writes values, and gathers what the template must declare for them.
pub struct Intrinsics<'a> {
    logical_ids: &'a BTreeMap<Address, String>,
    /// One for each secret that state does not hold.
    pub parameters: BTreeSet<String>,
    mappings: Object,
    needs_language_extensions: bool,
}

impl<'a> Intrinsics<'a> {
    pub fn new(logical_ids: &'a BTreeMap<Address, String>) -> Self {
        Self { logical_ids, parameters: BTreeSet::new(), mappings: Object::new(), needs_language_extensions: false }
    }

    pub fn template(&self, resources: Object, outputs: Object) -> Json {
        let parameters = self.parameters.iter().map(|name| (name.clone(), json!({"Type": "String", "NoEcho": true})));
        let sections = [
            ("Parameters", parameters.collect()),
            ("Mappings", self.mappings.clone()),
            ("Resources", resources),
            ("Outputs", outputs),
        ];
        let sections = sections.into_iter().filter(|(_, section)| !section.is_empty());
        let transform = self.needs_language_extensions.then(|| ("Transform", json!("AWS::LanguageExtensions")));
        let header = [("AWSTemplateFormatVersion", json!("2010-09-09"))].into_iter().chain(transform);
        header.chain(sections.map(|(name, section)| (name, section.into()))).collect()
    }

    /// `inputs` say what each read gave.
    pub fn write(&mut self, value: &Value, inputs: &[Input]) -> Result<Json> {
        match value {
            Value::List(items) => items.iter().map(|item| self.write(item, inputs)).collect(),
            Value::Map(entries) => entries.iter().map(|(key, value)| Ok((key, self.write(value, inputs)?))).collect(),
            Value::Unknown(read) => self.reference(read, inputs),
            Value::Secret(secret) => Ok(self.secret(secret)),
            Value::Call(call) if matches!(call.function, Function::Length | Function::ToJsonString) => {
                // Only a transform has these, so their result is written where it is known.
                let given = |read: &Reference| inputs.iter().find(|input| input.read == *read);
                match value.resolve::<Error>(|read| Ok(given(read).map(|input| input.value.clone())))?.to_json() {
                    Some(known) => Ok(known),
                    None => self.call(call, inputs),
                }
            }
            Value::Call(call) => self.call(call, inputs),
            known => Ok(known.to_json().unwrap_or_default()),
        }
    }

    /// What CloudFormation cannot see, such as a custom resource or a cloudlane stack's export, becomes its value.
    fn reference(&mut self, read: &Reference, inputs: &[Input]) -> Result<Json> {
        let input = inputs.iter().find(|input| input.read == *read);
        match read {
            Reference::Resource { address, attribute } => match (self.logical_ids.get(address), attribute) {
                (_, Attribute::Version) => return Ok(json!("")),
                (Some(id), Attribute::Ref) => return Ok(json!({"Ref": id})),
                (Some(id), Attribute::Named(name)) => return Ok(json!({"Fn::GetAtt": [id, name]})),
                (None, _) => {}
            },
            Reference::Export(name) if input.is_none_or(|input| input.from.is_none()) => {
                return Ok(json!({"Fn::ImportValue": name}));
            }
            _ => {}
        }
        let unknown = || Error::failed(format!("state has no value for {read}")).help("deploy the stack first");
        self.write(&input.ok_or_else(unknown)?.value, &[])
    }

    fn secret(&mut self, secret: &Secret) -> Json {
        let mut name = match secret {
            Secret::Reference(text) => return json!(text),
            Secret::Version { .. } => return json!(""),
            Secret::Parameter { name, .. } => alphanumeric(name),
            Secret::Attribute { instance, attribute, .. } => alphanumeric(&format!("{attribute}Of{instance}")),
        };
        while self.logical_ids.values().any(|id| *id == name) {
            name += "Parameter";
        }
        self.parameters.insert(name.clone());
        json!({"Ref": name})
    }

    fn call(&mut self, Call { function, arguments }: &Call, inputs: &[Input]) -> Result<Json> {
        let arguments: Vec<Json> = arguments.iter().map(|it| self.write(it, inputs)).collect::<Result<_>>()?;
        let name = format!("Fn::{function:?}");
        self.needs_language_extensions |= matches!(function, Function::Length | Function::ToJsonString);
        Ok(match (function, arguments.as_slice()) {
            (Function::SplitParameter, [text]) => json!({"Fn::Split": [",", text]}),
            (Function::FindInMap, [mapping, first, second, default @ ..]) => {
                let id = format!("Mapping{}", self.mappings.len() + 1);
                self.mappings.insert(id.clone(), mapping.clone());
                self.needs_language_extensions |= !default.is_empty();
                let default = default.iter().map(|value| json!({"DefaultValue": value}));
                let arguments: Json = [json!(id), first.clone(), second.clone()].into_iter().chain(default).collect();
                json!({name: arguments})
            }
            (_, [only]) => json!({name: only}),
            _ => json!({name: arguments}),
        })
    }
}

pub fn alphanumeric(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}
