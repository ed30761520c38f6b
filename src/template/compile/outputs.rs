//! `Outputs` and their exports.

use std::collections::BTreeMap;

use super::Step;
use super::scope::{Scope, Traced};
use crate::names::ExportName;
use crate::stack::Output;
use crate::template::tree::{Entry, Node};
use crate::value::Value;

/// What a parent can read of a nested stack.
pub struct Outputs {
    /// `None` for an output that its condition leaves out.
    pub values: BTreeMap<String, Step<Option<Traced<Value>>>>,
    /// False if a loop failed to add its own.
    pub is_complete: bool,
}

impl Scope<'_, '_> {
    pub fn compile_outputs(&mut self) -> Outputs {
        let entries = self.expand_section("Outputs");
        let values = entries.iter().map(|entry| (entry.key.to_string(), self.compile_output(entry))).collect();
        Outputs { values, is_complete: !self.lacks_names }
    }

    fn compile_output(&mut self, entry: &Entry) -> Step<Option<Traced<Value>>> {
        let Traced { value: output, trace } = self.traced(|scope| scope.output(entry))?;
        if entry.value.entry("Export").is_some() || self.place.address.is_none() {
            self.check_before_commit(&trace.assumptions);
        }
        let Some(output) = output else { return Ok(None) };
        let traced = Traced { value: output.value.clone(), trace };
        if let Some(name) = &output.export
            && self.run.exports.insert(name.clone(), self.place.address.is_some().then(|| traced.clone())).is_some()
        {
            let span = entry.value.entry("Export").map_or(entry.key_span, |export| export.key_span);
            return Err(self.mistake(span, format!("another output is already exported as {name}")));
        }
        if output.export.is_some() || self.place.address.is_none() {
            self.run.stack.outputs.insert(self.place.address_of(&entry.key).to_string(), output);
        }
        Ok(Some(traced))
    }

    fn output(&mut self, entry: &Entry) -> Step<Option<Output>> {
        let owner = format!("output {}", entry.key);
        self.check_logical_id(entry, "an output")?;
        self.fields(&entry.value, &owner, &["Value", "Description", "Export", "Condition"])?;
        let node = self.required(entry, &owner, "Value")?;
        if let Some(condition) = entry.value.get("Condition")
            && !self.condition_named_by(condition)?
        {
            self.check_unused(&entry.value);
            return Ok(None);
        }
        let value = self.text_value(node, &owner);
        let export = entry.value.entry("Export").map(|export| self.export_name(export, &owner)).transpose();
        let description = entry.value.get("Description").map(|node| self.evaluate(node)).transpose()?;
        let description = description.and_then(|description| description.as_text().map(str::to_owned));
        let export = export?.flatten();
        Ok(value?.map(|value| Output { value, export, description }))
    }

    /// What crosses between stacks is text, or will be. `None` for `AWS::NoValue`.
    pub fn text_value(&mut self, node: &Node, owner: &str) -> Step<Option<Value>> {
        match self.evaluate(node)? {
            Value::Null => Ok(None),
            value @ (Value::List(_) | Value::Map(_)) => {
                let message = format!("{owner} must be a string, but is {}", value.kind());
                Err(self.mistake_with_help(node.span, message, "Fn::Join makes one string of a list"))
            }
            value => Ok(Some(value.as_text().map(Value::from).unwrap_or(value))),
        }
    }

    fn export_name(&mut self, export: &Entry, output: &str) -> Step<Option<ExportName>> {
        let span = export.value.span;
        let name = match self.evaluate(&export.value)? {
            Value::Null => return Ok(None),
            Value::Map(mut fields) if fields.len() == 1 => fields.swap_remove("Name"),
            _ => None,
        };
        let name = name.ok_or_else(|| self.mistake(span, format!("the Export of {output} must be {{Name: name}}")))?;
        if self.is_assumed(&name) {
            return Ok(None);
        }
        match self.require_text(&name, span, &format!("the export name of {output}"))? {
            name if name.is_empty() => Err(self.mistake(span, format!("the export name of {output} is empty"))),
            name => Ok(Some(ExportName::new(name))),
        }
    }
}
