//! The part of an `UpdatePolicy` that is carried out.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UpdatePolicy {
    pub kind: RolloutKind,
    /// As the template names them. None is a secret.
    pub settings: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RolloutKind {
    InstanceRefresh,
    CodeDeploy,
}

impl RolloutKind {
    pub fn for_type(type_name: &str) -> Option<Self> {
        match type_name {
            "AWS::AutoScaling::AutoScalingGroup" => Some(Self::InstanceRefresh),
            "AWS::Lambda::Alias" => Some(Self::CodeDeploy),
            _ => None,
        }
    }

    /// Its key in an `UpdatePolicy`.
    pub fn policy_name(self) -> &'static str {
        match self {
            Self::InstanceRefresh => "AutoScalingRollingUpdate",
            Self::CodeDeploy => "CodeDeployLambdaAliasUpdate",
        }
    }

    /// Where a change needs a rollout, as JSON pointers.
    pub fn triggers(self) -> &'static [&'static str] {
        match self {
            Self::InstanceRefresh => &[
                "/LaunchConfigurationName",
                "/LaunchTemplate",
                "/MixedInstancesPolicy/LaunchTemplate",
                "/PlacementGroup",
                "/VPCZoneIdentifier",
            ],
            Self::CodeDeploy => &["/FunctionVersion"],
        }
    }

    /// Those of a resource's properties that a rollout spreads.
    pub fn target(self, properties: &Value) -> Value {
        let found =
            |pointer: &&str| Some((pointer.strip_prefix('/')?.to_owned(), properties.pointer(pointer)?.clone()));
        Value::map(self.triggers().iter().filter_map(found))
    }
}

impl fmt::Display for RolloutKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InstanceRefresh => "instance refresh",
            Self::CodeDeploy => "CodeDeploy deployment",
        })
    }
}
