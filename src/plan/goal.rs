//! What the planner is asked for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PropertyChange;
use super::restore::Baseline;
use crate::catalog::Catalog;
use crate::names::{Address, InstanceId, StackKey};
use crate::stack::Stack;
use crate::state::State;
use crate::value::{Read, Value};

pub struct Goal {
    pub purpose: Purpose,
    pub targets: Vec<Target>,
    pub permissions: Permissions,
    /// The account's other stacks, where they may read the targets or be read by them.
    pub bystanders: Vec<State>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    Destroy,
    Rollback,
    Revert,
}

/// One stack as it should be, with all that the planner may know about it besides its state.
pub struct Target {
    pub stack: Stack,
    pub catalog: Catalog,
    /// What the stack reads from outside the run.
    pub outside: BTreeMap<Read, Supplied>,
    /// Replaced whether they changed or not.
    pub forced: BTreeSet<Address>,
    pub observed: BTreeMap<InstanceId, Observed>,
    /// Set where the target is an earlier state rather than a template.
    pub baseline: Option<Baseline>,
}

impl Target {
    pub fn new(stack: Stack, catalog: Catalog) -> Self {
        Self {
            stack,
            catalog,
            outside: BTreeMap::new(),
            forced: BTreeSet::new(),
            observed: BTreeMap::new(),
            baseline: None,
        }
    }

    pub fn key(&self) -> &StackKey {
        &self.stack.key
    }

    pub fn is_gone(&self, instance: &InstanceId) -> bool {
        matches!(self.observed.get(instance), Some(Observed::Gone))
    }
}

#[derive(Clone, Debug)]
pub struct Supplied {
    pub value: Value,
    /// The stack that gave it, if that is one of ours.
    pub from: Option<StackKey>,
}

/// What a read of the live resource showed.
#[derive(Clone, Debug)]
pub enum Observed {
    Gone,
    Drifted(Vec<PropertyChange>),
}

/// What the user has allowed beyond the default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Permissions {
    /// `--force-stateful-recreation`.
    pub lose_data: bool,
    /// A bare `--replace`.
    pub delete_first: bool,
    pub skip_final_snapshot: bool,
}
