//! Turns a document of format 1 into format 2, in memory.
//!
//! Format 2 adds the account to every stack's key, and the provider to every resource and operation.
//! The walk follows the documents' structure, since a user's own values may look like either.

use super::format::VERSION;
use crate::names::Identifier;
use crate::names::{AccountId, TypeName};
use crate::provider::ProviderId;
use crate::value::Json;
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub enum Document {
    State,
    Lock,
    Segment,
    SavedPlan,
}

/// The types that format 1 served by direct calls.
const DIRECT_TYPES: [&str; 4] = [
    "AWS::AppSync::GraphQLSchema",
    "AWS::EC2::NetworkAclEntry",
    "AWS::ElasticLoadBalancingV2::ListenerCertificate",
    "AWS::IAM::UserToGroupAddition",
];

/// What is malformed stays so, for the reader of format 2 to report.
pub(super) fn from_format_1(document: &mut Json, kind: Document, found_in: Option<&AccountId>) {
    let own = document.get("account").or_else(|| document.pointer("/environment/account")).and_then(Json::as_str);
    let Some(account) = own.map(AccountId::new).or_else(|| found_in.cloned()) else { return };
    let upgrade = Upgrade { account };
    set(document, "format", VERSION);
    match kind {
        Document::State => upgrade.state(document),
        Document::Lock => each(document, "tail", &mut |tail| upgrade.segment(tail)),
        Document::Segment => upgrade.segment(document),
        Document::SavedPlan => upgrade.saved_plan(document),
    }
}

struct Upgrade {
    account: AccountId,
}

impl Upgrade {
    fn state(&self, state: &mut Json) {
        self.keys(state, &["stack", "after/*"]);
        each(state, "resources/*", &mut |record| self.record(record));
        each(state, "deposed/*/*/record", &mut |record| self.record(record));
        each(state, "pending/*", &mut |operation| self.operation(operation));
        each(state, "outputs/*", &mut |output| self.stored_output(output));
    }

    fn segment(&self, segment: &mut Json) {
        set(segment, "format", VERSION);
        self.keys(segment, &["entries/*/configure/after/*"]);
        each(segment, "entries/*/publish/*", &mut |output| self.stored_output(output));
        each(segment, "entries/*/intend/operation", &mut |operation| self.operation(operation));
        each(segment, "entries/*/keep/record", &mut |record| self.record(record));
        each(segment, "entries/*/depose/deposed/record", &mut |record| self.record(record));
    }

    fn saved_plan(&self, saved: &mut Json) {
        each(saved, "stacks/*/stack", &mut |stack| {
            self.keys(stack, &["key", "after/*"]);
            each(stack, "resources/*", &mut |declared| self.declaration(declared));
            self.values(stack, &["outputs/*/value"]);
        });
        each(saved, "plan/stacks/*", &mut |planned| {
            self.keys(planned, &["stack"]);
            self.values(planned, &["outputs/*/before", "outputs/*/after"]);
            each(planned, "changes/*/properties/*", &mut |property| {
                self.values(property, &["before", "after"]);
                self.keys(property, &["causes/*/stack"]);
                each(property, "causes/*/read", &mut |reference| self.reference(reference));
            });
        });
    }

    fn record(&self, record: &mut Json) {
        let provider = provider_of(record);
        set(record, "provider", provider);
        move_to_its_group(record);
        self.config(record);
        self.values(record, &["attributes/*", "attempted/*"]);
    }

    /// A delete does not say what it deletes. It gets no provider, which stands for its resource's.
    fn operation(&self, operation: &mut Json) {
        let mut provider = None;
        each(operation, "work/*/config", &mut |config| {
            provider = Some(provider_of(config));
            self.config(config);
        });
        if let Some(provider) = provider {
            set(operation, "provider", provider);
        }
    }

    fn config(&self, config: &mut Json) {
        each(config, "declared", &mut |declared| self.declaration(declared));
        self.values(config, &["applied"]);
        self.inputs(config);
    }

    fn declaration(&self, declared: &mut Json) {
        self.values(declared, &["properties", "assumptions/*/left", "assumptions/*/right"]);
    }

    fn stored_output(&self, output: &mut Json) {
        self.values(output, &["value", "declared/value"]);
        self.inputs(output);
    }

    fn inputs(&self, reader: &mut Json) {
        each(reader, "inputs/*/read", &mut |reference| self.reference(reference));
        self.values(reader, &["inputs/*/value"]);
        self.keys(reader, &["inputs/*/from"]);
    }

    fn reference(&self, reference: &mut Json) {
        let by_role = reference.pointer("/output/role").and_then(Json::as_str).and_then(AccountId::of_arn);
        Self { account: by_role.unwrap_or_else(|| self.account.clone()) }.keys(reference, &["output/stack"]);
    }

    fn values(&self, parent: &mut Json, paths: &[&str]) {
        for path in paths {
            each(parent, path, &mut |value| self.value(value));
        }
    }

    /// See `value/encoding.rs` for the tags.
    fn value(&self, value: &mut Json) {
        if let Some(reference) = value.get_mut("$read") {
            self.reference(reference);
        } else if let Some(secret) = value.get_mut("$secret") {
            self.keys(secret, &["attribute/stack"]);
        } else if let Some(escaped) = value.get_mut("$map") {
            self.values(escaped, &["*"]);
        } else {
            self.values(value, &["*"]);
        }
    }

    fn keys(&self, parent: &mut Json, paths: &[&str]) {
        for path in paths {
            each(parent, path, &mut |key| set(key, "account", self.account.as_str()));
        }
    }
}

/// Format 1 knew a schedule outside the default group by its name alone, which Cloud Control cannot find.
fn move_to_its_group(record: &mut Json) -> Option<()> {
    let group =
        ["/applied/GroupName", "/declared/properties/GroupName"].iter().find_map(|at| record.pointer(at)?.as_str())?;
    let properties = Value::map([("GroupName".to_owned(), group.into())]);
    let type_name = TypeName::new(record.pointer("/declared/type")?.as_str()?);
    let identifier = Identifier::new(record.get("identifier")?.as_str()?);
    if let (ProviderId::Scheduler, identifier) = ProviderId::CloudControl.keeper(&type_name, identifier, &properties) {
        set(record, "provider", "scheduler");
        set(record, "identifier", identifier.as_str());
    }
    Some(())
}

fn provider_of(config: &Json) -> &'static str {
    match config.pointer("/declared/type").and_then(Json::as_str).unwrap_or_default() {
        name if TypeName::new(name).is_custom() => "custom",
        name if DIRECT_TYPES.contains(&name) => "direct",
        _ => "cloudControl",
    }
}

/// Visits what is at `path`, where `*` stands for every item of a list or a map.
fn each(json: &mut Json, path: &str, visit: &mut dyn FnMut(&mut Json)) {
    let (step, rest) = path.split_once('/').unwrap_or((path, ""));
    let descend = |child: &mut Json| if rest.is_empty() { visit(child) } else { each(child, rest, visit) };
    match (json, step) {
        (Json::Array(items), "*") => items.iter_mut().for_each(descend),
        (Json::Object(fields), "*") => fields.values_mut().for_each(descend),
        (json, name) => json.get_mut(name).into_iter().for_each(descend),
    }
}

fn set(json: &mut Json, field: &str, value: impl Into<Json>) {
    if let Json::Object(fields) = json {
        fields.insert(field.to_owned(), value.into());
    }
}
