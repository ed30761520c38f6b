//! The top level of a template, and the transforms that would change what the rest means.

use std::collections::HashSet;

use super::scope::Scope;
use super::{Halt, Step, all};
use crate::error::{Diagnostic, nearest};
use crate::template::limits;
use crate::template::tree::{Entry, Node, Span};

const MAP_SECTIONS: [&str; 6] = ["Parameters", "Rules", "Mappings", "Conditions", "Resources", "Outputs"];
const OTHER_SECTIONS: [&str; 4] = ["AWSTemplateFormatVersion", "Description", "Metadata", "Transform"];
const FORMAT_VERSION: &str = "2010-09-09";
const LANGUAGE_EXTENSIONS: &str = "AWS::LanguageExtensions";

pub const HOW_TO_EXPAND: &str = "deploy the expanded template: make a change set with CloudFormation, then run \
    `aws cloudformation get-template --template-stage Processed --change-set-name ARN --query TemplateBody`";

pub const HOW_TO_NAME_SAM: &str = "a SAM template has `Transform: AWS::Serverless-2016-10-31` at its top level";

impl Scope<'_, '_> {
    /// Halts where checking the rest would only give noise.
    pub fn check_sections(&mut self) -> Step<()> {
        let root = &self.template.document.root;
        self.report_duplicates();
        self.check_transforms(root)?;
        if let Some(version) = root.get("AWSTemplateFormatVersion")
            && version.spelling() != Some(FORMAT_VERSION)
        {
            self.mistake(version.span, format!("AWSTemplateFormatVersion must be {FORMAT_VERSION}"));
        }
        all(root.as_map().unwrap_or_default().iter().map(|section| self.check_section(section)))?;
        if root.get("Resources").is_none() {
            let message = format!("{} has no Resources", self.template.document.source.name);
            return Err(self.mistake_with_help(root.span, message, "for a stack with none, write `Resources: {}`"));
        }
        Ok(())
    }

    fn check_section(&mut self, Entry { key, key_span, value }: &Entry) -> Step<()> {
        if MAP_SECTIONS.contains(&&**key) && !value.is_null() {
            self.entries(value, key)?;
        } else if &**key == "Hooks" {
            self.mistake(*key_span, "Hooks is not supported: only the CloudFormation service can run them");
        } else if !MAP_SECTIONS.contains(&&**key) && !OTHER_SECTIONS.contains(&&**key) {
            let known = MAP_SECTIONS.into_iter().chain(OTHER_SECTIONS);
            self.report(self.unknown(*key_span, format!("{key} is not a section of a template"), key, known));
            // Every name that a misspelt section declares would be reported as unknown.
            let missing = MAP_SECTIONS.into_iter().filter(|name| self.template.document.root.get(name).is_none());
            if key.len() <= limits::NAME_BYTES && nearest(key, missing).is_some_and(|name| name != "Outputs") {
                return Err(Halt);
            }
        }
        Ok(())
    }

    /// As in CloudFormation, the last of two keys wins. Between two resources that would delete one.
    fn report_duplicates(&mut self) {
        let duplicates = &self.template.document.duplicates;
        let resources: HashSet<Span> = self.template.section("Resources").iter().map(|entry| entry.key_span).collect();
        let (ids, keys): (Vec<_>, Vec<_>) = duplicates.iter().partition(|it| resources.contains(&it.again));
        for duplicate in ids.into_iter().take(limits::DIAGNOSTICS).chain(keys.into_iter().take(limits::DIAGNOSTICS)) {
            let (first, again) = (self.locate(duplicate.first), self.locate(duplicate.again));
            let help = if first.source.name == again.source.name {
                format!("the first is on line {}", first.line())
            } else {
                format!("the first is at {first:?}")
            };
            let message = format!("the key {} appears twice", duplicate.key);
            let diagnostic = match &*duplicate.key {
                _ if resources.contains(&duplicate.again) => Diagnostic::error(message).at(again),
                // A snippet could show a NoEcho parameter's default.
                "Default" => Diagnostic::warning(format!("{again:?}: {message}, and the last wins")),
                _ => Diagnostic::warning(format!("{message}, and the last wins")).at(again),
            };
            self.report(diagnostic.help(help));
        }
    }

    fn check_transforms(&mut self, root: &Node) -> Step<()> {
        let mut result = Ok(());
        for transform in root.get("Transform").map(Node::one_or_many).unwrap_or_default() {
            if transform_name(transform) == LANGUAGE_EXTENSIONS {
                self.has_language_extensions = true;
            } else {
                result = Err(self.refuse_transform("the transform", transform, transform.span));
            }
        }
        root.visit_entries(&mut |entry| {
            if &*entry.key == "Fn::Transform" {
                result = Err(self.refuse_transform("Fn::Transform with", &entry.value, entry.key_span));
            }
        });
        result
    }

    fn refuse_transform(&mut self, subject: &str, transform: &Node, span: Span) -> Halt {
        let name = transform_name(transform);
        let message = format!("{subject} {name} is not supported: only the CloudFormation service can expand it");
        let is_sam = name.starts_with("AWS::Serverless");
        self.mistake_with_help(span, message, if is_sam { HOW_TO_NAME_SAM } else { HOW_TO_EXPAND })
    }

    /// The function still works, so that what follows from it is checked.
    pub fn require_language_extensions(&mut self, function: &str, span: Span) {
        if !self.has_language_extensions {
            let help = format!("add `Transform: {LANGUAGE_EXTENSIONS}` to the template");
            self.mistake_with_help(span, format!("{function} needs the language extensions"), help);
        }
    }
}

fn transform_name(transform: &Node) -> &str {
    transform.get("Name").unwrap_or(transform).spelling().unwrap_or("(unnamed)")
}
