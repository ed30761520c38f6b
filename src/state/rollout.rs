//! A rollout that a resource still needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::{Ticket, Token};
use crate::stack::UpdatePolicy;
use crate::value::Value;

/// It is written before anything changes, and stays until the rollout has succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// With its references resolved.
    pub policy: UpdatePolicy,
    /// The properties that it spreads.
    pub target: Value,
    /// Instances on the right launch template may be out of date all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_all: bool,
    pub stage: RolloutStage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RolloutStage {
    /// It has not begun, or it has failed.
    Due,
    /// The call that begins it may have been sent.
    Sent(Token),
    Running(Ticket),
}

impl Rollout {
    /// Whether it spreads something else than these properties.
    pub fn is_outdated_by(&self, properties: &Value) -> bool {
        self.target != self.policy.kind.target(properties)
    }
}
