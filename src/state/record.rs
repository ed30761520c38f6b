//! What state keeps about a resource and an output.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rollout;
use crate::catalog::{GeneratedName, Schema};
use crate::compare::Recording;
use crate::names::{Identifier, InstanceId, StackKey, TypeName};
use crate::provider::ProviderId;
use crate::redact::MASK;
use crate::stack::{Declaration, Output, Policy};
use crate::value::{Attribute, Reference, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub instance: InstanceId,
    /// The provider that knows the resource by this identifier.
    pub provider: ProviderId,
    pub identifier: Identifier,
    /// The identifier holds a secret, so it is masked when printed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret_identifier: bool,
    #[serde(flatten)]
    pub config: Config,
    /// The attributes that something has read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<Attribute, Value>,
    /// How many updates were sent. A secret attribute is stamped with the one that last moved it.
    #[serde(default)]
    pub generation: u64,
    /// The properties of each update that has failed since, and may have been applied in part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempted: Vec<Value>,
    /// A delete failed, and the resource may be gone all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delete_failed: bool,
    /// A resource that it is attached to was deleted, and may have taken it along.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub parent_deleted: bool,
    /// When a direct call last changed it in IAM. A run that follows soon waits for that to spread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub spreading_since: Option<jiff::Timestamp>,
    /// The undeclared values that the user accepted, against which drift is then judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift_baseline: Option<Box<Recording>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Box<Rollout>>,
}

impl Record {
    pub fn new(instance: InstanceId, provider: ProviderId, identifier: Identifier, config: Config) -> Self {
        let attributes = BTreeMap::new();
        Self {
            instance,
            provider,
            identifier,
            secret_identifier: false,
            config,
            attributes,
            generation: 0,
            attempted: Vec::new(),
            delete_failed: false,
            parent_deleted: false,
            spreading_since: None,
            drift_baseline: None,
            rollout: None,
        }
    }

    /// For a resource that `maker` made or found, which another provider may have to look after.
    pub fn made_by(maker: ProviderId, instance: InstanceId, identifier: Identifier, config: Config) -> Self {
        let (provider, identifier) = maker.keeper(&config.declared.type_name, identifier, config.applied());
        Self::new(instance, provider, identifier, config)
    }

    pub fn type_name(&self) -> &TypeName {
        &self.config.declared.type_name
    }

    pub fn declared(&self) -> &Declaration {
        &self.config.declared
    }

    pub fn applied(&self) -> &Value {
        self.config.applied()
    }

    /// What it was given last, and by each update that has failed since.
    pub fn sent_properties(&self) -> impl Iterator<Item = &Value> {
        [self.applied()].into_iter().chain(&self.attempted)
    }

    pub fn is_same_resource(&self, type_name: &TypeName, identifier: &Identifier) -> bool {
        self.type_name() == type_name && self.identifier == *identifier
    }

    /// Whether two records of a stack stand for one resource. A handler may give all its custom
    /// resources one physical id, so there it also takes one address, or the same properties.
    pub fn is_twin_of(&self, other: &Self, shares_address: bool) -> bool {
        let has_one_handler = || self.applied().get("ServiceToken") == other.applied().get("ServiceToken");
        self.is_same_resource(other.type_name(), &other.identifier)
            && (!self.type_name().is_custom()
                || shares_address && has_one_handler()
                || self.applied() == other.applied())
    }

    pub fn may_be_gone(&self) -> bool {
        self.delete_failed || self.parent_deleted
    }

    /// With `config`, and with nothing left in doubt.
    pub fn settled(&self, config: Config) -> Self {
        Self { config, attempted: Vec::new(), delete_failed: false, parent_deleted: false, ..self.clone() }
    }

    /// Whether its [`Attribute::Version`] outlasts an update to `after`.
    pub fn keeps_version(&self, schema: &Schema, after: &Value) -> bool {
        self.sent_properties().all(|before| schema.keeps_referenced_value(before, after))
    }

    pub fn printable_identifier(&self) -> &str {
        if self.secret_identifier { MASK } else { self.identifier.as_str() }
    }
}

/// A declaration, and what it came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub declared: Declaration,
    /// The properties with their reads resolved and the stack's tags added, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    applied: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated_name: Option<GeneratedName>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    /// The SSM parameters that it follows, by name, as they were when it was last given them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, ParameterVersion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ParameterVersion {
    pub number: u64,
    /// Tells a parameter from an earlier one of its name, whose versions had the same numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified: Option<String>,
}

impl Config {
    pub fn new(declared: Declaration, applied: Value, inputs: Vec<Input>) -> Self {
        let applied = (applied != declared.properties).then_some(applied);
        Self { declared, applied, generated_name: None, inputs, parameters: BTreeMap::new() }
    }

    pub fn applied(&self) -> &Value {
        self.applied.as_ref().unwrap_or(&self.declared.properties)
    }

    /// The properties that the resource was created with, its generated name included.
    pub fn named(&self) -> Value {
        let applied = self.applied().clone();
        match &self.generated_name {
            Some(name) => name.apply(applied),
            None => applied,
        }
    }
}

/// What one read gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    pub read: Reference,
    pub value: Value,
    /// The stack that gave it, if that is another of ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<StackKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deposed {
    pub reason: Reason,
    pub record: Arc<Record>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// Another resource took its address, under this policy.
    Replaced(Policy),
    /// A create failed, and left it behind.
    Failed,
}

pub type Outputs = BTreeMap<String, StoredOutput>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StoredOutput {
    pub value: Value,
    pub declared: Output,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
}
