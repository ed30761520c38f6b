//! A stack as it should be: what a template compiles to, and what the planner aims for.

mod deferred;
mod nesting;
mod update_policy;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use deferred::{Deferred, Unexpanded};
pub use nesting::{resources_at, resources_within, spelt_out, stacks_before};
pub use update_policy::{RolloutKind, UpdatePolicy};

use crate::error::Location;
use crate::names::{Address, ExportName, StackId, StackKey, TypeName};
use crate::value::{Reference, Value};

pub type Tags = BTreeMap<String, String>;

/// Nested stacks are flattened into their root, and conditions are already decided.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stack {
    pub key: StackKey,
    pub settings: Settings,
    pub resources: BTreeMap<Address, Declaration>,
    /// An output of a nested stack is here only if it is exported, as `Child/Name`.
    pub outputs: BTreeMap<String, Output>,
    /// The stacks that the app says must come first.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub after: BTreeSet<StackKey>,
    /// The SSM parameters that are yet to be read for a NoEcho parameter, each with that one's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub no_echo_in_ssm: BTreeMap<String, String>,
    /// For each resource, those that it reads and also names in `DependsOn`, which rules out an early start.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub awaited: BTreeMap<Address, BTreeSet<Address>>,
    /// Those that decided an output or left a resource out. They are checked before the stack commits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deferred: Option<Deferred>,
    #[serde(skip)]
    pub origins: BTreeMap<Address, Origin>,
}

impl Stack {
    pub fn empty(key: StackKey) -> Self {
        Self {
            key,
            settings: Settings::default(),
            resources: BTreeMap::new(),
            outputs: BTreeMap::new(),
            after: BTreeSet::new(),
            no_echo_in_ssm: BTreeMap::new(),
            awaited: BTreeMap::new(),
            assumptions: Vec::new(),
            deferred: None,
            origins: BTreeMap::new(),
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = &Reference> {
        let by_outputs = self.outputs.values().flat_map(|output| output.value.reads());
        let assumed = self.assumptions.iter().flat_map(Assumption::reads);
        let awaited = self.deferred.iter().flat_map(|it| it.unexpanded.values()).flat_map(|it| &it.awaits);
        self.resources.values().flat_map(Declaration::reads).chain(by_outputs).chain(assumed).chain(awaited)
    }
}

/// What a stack remembers from one deploy to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    /// The parameters that were ever given and are still declared, NoEcho ones aside.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, GivenParameter>,
    /// The NoEcho parameters whose last value was not their default, and so must be given again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub no_echo_given: BTreeSet<String>,
    #[serde(skip_serializing_if = "Tags::is_empty")]
    pub tags: Tags,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notification_arns: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub termination_protection: bool,
    /// The ids that CloudFormation gave to nested stacks before they were imported.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nested_stack_ids: BTreeMap<Address, StackId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GivenParameter {
    pub value: String,
    /// The template's default when the value was given, to warn once it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Declaration {
    #[serde(rename = "type")]
    pub type_name: TypeName,
    /// The type that the template names, if this resource is one part of its expansion.
    #[serde(rename = "standsInFor", default, skip_serializing_if = "Option::is_none")]
    pub expanded_from: Option<TypeName>,
    /// Always a map. Stack tags and generated names are not in it.
    pub properties: Value,
    /// The tags of the stack, or of the nested stack that the resource is in.
    #[serde(default, skip_serializing_if = "Tags::is_empty")]
    pub stack_tags: Tags,
    /// Every resource of the stack that must exist first: those it reads, and its `DependsOn`.
    /// The address of a nested stack stands for all of that one's resources.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub depends_on: BTreeSet<Address>,
    #[serde(default, skip_serializing_if = "Policy::is_delete")]
    pub deletion_policy: Policy,
    #[serde(default, skip_serializing_if = "Policy::is_delete")]
    pub update_replace_policy: Policy,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update_policy: Option<Box<UpdatePolicy>>,
    /// The pointers at which drift is neither reported nor reverted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// Where a CDK app defines the resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub construct_path: Option<String>,
}

impl Declaration {
    pub fn new(type_name: TypeName, properties: Value) -> Self {
        Self {
            type_name,
            expanded_from: None,
            properties,
            stack_tags: Tags::new(),
            depends_on: BTreeSet::new(),
            deletion_policy: Policy::Delete,
            update_replace_policy: Policy::Delete,
            assumptions: Vec::new(),
            update_policy: None,
            ignored: Vec::new(),
            construct_path: None,
        }
    }

    /// The type as the user wrote it.
    pub fn declared_type(&self) -> &TypeName {
        self.expanded_from.as_ref().unwrap_or(&self.type_name)
    }

    /// All that may hold a reference.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let assumed = self.assumptions.iter().flat_map(|assumption| [&assumption.left, &assumption.right]);
        assumed.chain([&self.properties]).chain(self.update_policy.iter().map(|policy| &policy.settings))
    }

    pub fn reads(&self) -> BTreeSet<&Reference> {
        self.values().flat_map(Value::reads).collect()
    }
}

/// A `DeletionPolicy` or `UpdateReplacePolicy`, from the least protective to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Policy {
    #[default]
    Delete,
    Snapshot,
    RetainExceptOnCreate,
    Retain,
}

impl Policy {
    pub fn is_delete(&self) -> bool {
        *self == Self::Delete
    }

    pub fn retains(self) -> bool {
        self >= Self::RetainExceptOnCreate
    }
}

/// A comparison that had to be decided before its operands were known, such as a nested stack's
/// condition on an attribute of its parent. It is checked before the resource is touched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assumption {
    /// What was decided by it, such as "condition HasKey".
    pub subject: String,
    pub left: Value,
    pub right: Value,
    /// Whether the two were taken to be the same text.
    pub equal: bool,
}

impl Assumption {
    pub fn reads(&self) -> impl Iterator<Item = &Reference> {
        [&self.left, &self.right].into_iter().flat_map(Value::reads)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Output {
    pub value: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<ExportName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// Where a resource is written in its template, and what there needs a word in a plan.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The logical id.
    pub resource: Location,
    /// The key of each top-level property.
    pub properties: Vec<(String, Location)>,
    pub update_policy: Option<Location>,
    /// The parts of the `UpdatePolicy` that only CloudFormation can carry out.
    pub not_honoured: Vec<String>,
}

impl Origin {
    /// The nearest place to the property at a JSON pointer.
    pub fn locate(&self, pointer: &str) -> &Location {
        let property = pointer.split('/').nth(1);
        let found = self.properties.iter().find(|(name, _)| Some(name.as_str()) == property);
        found.map_or(&self.resource, |(_, location)| location)
    }
}
