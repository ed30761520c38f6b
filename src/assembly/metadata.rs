//! What the constructs of a stack say about themselves: logical ids, tags, warnings and errors.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::error::Diagnostic;
use crate::stack::Tags;

/// The entries of each construct path. A stack's metadata covers its nested stacks too.
#[derive(Clone, Default, Deserialize)]
pub struct Metadata(BTreeMap<String, Vec<Entry>>);

#[derive(Clone, Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    data: Json,
}

impl Metadata {
    pub fn merge(&mut self, other: Self) {
        for (path, entries) in other.0 {
            self.0.entry(path).or_default().extend(entries);
        }
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.annotations("aws:cdk:warning").map(Diagnostic::warning).collect()
    }

    pub fn errors(&self) -> Vec<Diagnostic> {
        let annotated = self.annotations("aws:cdk:error").map(|message| {
            Diagnostic::error(message).help("the app reports this error itself; correct the construct that it names")
        });
        let legacy_assets = self.entries("aws:cdk:asset").take(1).map(|(path, _)| {
            Diagnostic::error(format!("{path}: the assets of LegacyStackSynthesizer cannot be published"))
                .help("use DefaultStackSynthesizer or CliCredentialsStackSynthesizer")
        });
        annotated.chain(legacy_assets).collect()
    }

    /// Older assemblies give a stack's tags only here.
    pub fn stack_tags(&self) -> Tags {
        let tags = self.entries("aws:cdk:stack-tags").filter_map(|(_, data)| data.as_array()).flatten();
        let text = |tag: &Json, field| tag.get(field)?.as_str().map(str::to_owned);
        tags.filter_map(|tag| text(tag, "Key").zip(text(tag, "Value"))).collect()
    }

    /// Logical ids repeat between a stack and its nested stacks, so paths are keyed by address.
    pub fn construct_paths(&self) -> BTreeMap<String, String> {
        let logical_ids = || self.entries("aws:cdk:logicalId").filter_map(|(path, id)| Some((path, id.as_str()?)));
        let nested: BTreeMap<&str, &str> =
            logical_ids().filter_map(|(path, id)| Some((nested_stack_of(path)?, id))).collect();
        let address = |path: &str, id| {
            let ancestors = path.match_indices('/').filter_map(|(end, _)| path.get(..end));
            let stacks = ancestors.filter_map(|ancestor| nested.get(ancestor).copied());
            stacks.chain([id]).collect::<Vec<_>>().join("/")
        };
        logical_ids().map(|(path, id)| (address(path, id), path.to_owned())).collect()
    }

    fn annotations(&self, kind: &str) -> impl Iterator<Item = String> {
        self.entries(kind).map(|(path, data)| match data {
            Json::String(text) => format!("{path}: {text}"),
            other => format!("{path}: {other}"),
        })
    }

    fn entries(&self, kind: &str) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().flat_map(move |(path, entries)| {
            let of_kind = entries.iter().filter(move |entry| entry.kind == kind);
            of_kind.map(|entry| (path.trim_start_matches('/'), &entry.data))
        })
    }
}

/// The CDK puts the resource for the nested stack `A/B` at `A/B.NestedStack/B.NestedStackResource`.
fn nested_stack_of(resource_path: &str) -> Option<&str> {
    let (scope, _) = resource_path.strip_suffix(".NestedStackResource")?.rsplit_once('/')?;
    scope.strip_suffix(".NestedStack")
}
