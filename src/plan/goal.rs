//! What the planner is asked for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

use super::FollowedParameters;
use super::restore::Baseline;
use super::{Plan, PropertyChange, StackPlan};
use crate::catalog::Catalog;
use crate::names::{Address, InstanceId, StackKey};
use crate::stack::Stack;
use crate::state::State;
use crate::value::{Reference, Value};

/// Which of a goal's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackIndex(usize);

impl StackIndex {
    pub const FIRST: Self = Self(0);
}

impl From<usize> for StackIndex {
    fn from(position: usize) -> Self {
        Self(position)
    }
}

impl From<StackIndex> for usize {
    fn from(index: StackIndex) -> Self {
        index.0
    }
}

pub type PerStack<T> = TiVec<StackIndex, T>;

pub struct Goal {
    pub purpose: Purpose,
    pub targets: PerStack<Target>,
    pub guard_overrides: GuardOverrides,
    /// The stacks outside the run, where they may read the targets or be read by them.
    pub other_stacks: Vec<State>,
}

impl Goal {
    /// Each target with what `plan` says of it.
    pub fn with_plans<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (&'a Target, &'a StackPlan)> {
        self.targets.iter().filter_map(|target| Some((target, plan.stack(target.key())?)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    Destroy,
    Rollback,
    Revert,
}

/// One stack: as it should be, as it is, and all else that the planner may know about it.
pub struct Target {
    pub stack: Stack,
    pub state: State,
    pub catalog: Catalog,
    /// What the stack reads from outside the run.
    pub external: BTreeMap<Reference, Supplied>,
    /// Replaced whether they changed or not.
    pub forced: BTreeSet<Address>,
    pub observed: BTreeMap<InstanceId, Observed>,
    pub followed: FollowedParameters,
    /// Set where the target is an earlier state rather than a template.
    pub baseline: Option<Baseline>,
}

impl Target {
    pub fn new(stack: Stack, state: State, catalog: Catalog) -> Self {
        Self {
            stack,
            state,
            catalog,
            external: BTreeMap::new(),
            forced: BTreeSet::new(),
            observed: BTreeMap::new(),
            followed: FollowedParameters::default(),
            baseline: None,
        }
    }

    pub fn key(&self) -> &StackKey {
        &self.stack.key
    }

    pub fn is_useless(&self, instance: &InstanceId) -> bool {
        matches!(self.observed.get(instance), Some(Observed::Useless))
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
    /// It exists, but nothing can be using it, so it goes before its replacement comes.
    Useless,
    Drifted(Vec<PropertyChange>),
}

/// What the user has allowed beyond the default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GuardOverrides {
    /// A bare `--force-stateful-recreation`.
    pub lose_data: bool,
    /// The resources that it names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lose_data_of: BTreeSet<(StackKey, Address)>,
    /// A bare `--replace`.
    pub delete_first: bool,
    pub skip_final_snapshot: bool,
    /// `--refactor`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refactor: bool,
}
