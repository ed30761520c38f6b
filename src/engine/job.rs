//! What a command wants, made into a goal and a plan.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use super::cross_stack::{
    check_neighbours_are_readable, forget_parameters_that_change, load_other_stacks, with_shared_parents,
};
use super::data_loss::split_stack;
use super::export_moves::ExportMoves;
use super::external_values::ExternalValues;
use super::rollback::Rollback;
use super::{DataLoss, Engine, SavedPlan};
use crate::apply::refresh;
use crate::assembly::{self};
use crate::source::{StackOverrides, StackSource};

use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Location, Result};
use crate::names::{Address, StackKey, TypeName};
use crate::plan::{self, Goal, GuardOverrides, PerStack, Plan, Purpose, Target};
use crate::stack::Stack;
use crate::state::State;
use crate::value::Reference;

pub enum Job {
    Deploy(Deployment),
    Saved(Box<SavedPlan>),
    Rollback(Box<Rollback>),
    Destroy { stacks: Vec<StackKey>, skip_final_snapshot: bool },
    Revert { stack: StackKey, lose_data: DataLoss },
}

pub struct Deployment {
    pub sources: Vec<StackSource>,
    pub overrides: StackOverrides,
    pub replace: Replace,
    pub lose_data: DataLoss,
    pub revert_drift: bool,
    /// Whether resources that seem to have moved are moved.
    pub refactor: bool,
    pub roll_back: bool,
}

/// The forms of `--replace`.
#[derive(Default)]
pub struct Replace {
    pub any_fixed_name: bool,
    /// `Id`, or in an app `Stack:Id`.
    pub ids: Vec<String>,
}

pub struct PlannedRun {
    pub goal: Goal,
    pub plan: Plan,
}

/// The stacks that a job aims for, before anything is known of what surrounds them.
pub(super) struct CompiledGoal {
    pub goal: Goal,
    pub warnings: Vec<Diagnostic>,
    /// Where each stack's template asks for a value from outside.
    pub reads: BTreeMap<(StackKey, Reference), Location>,
}

impl CompiledGoal {
    pub fn new(purpose: Purpose, targets: Vec<Target>, guard_overrides: GuardOverrides) -> Self {
        Self {
            goal: Goal { purpose, targets: targets.into(), guard_overrides, other_stacks: Vec::new() },
            warnings: Vec::new(),
            reads: BTreeMap::new(),
        }
    }
}

impl Job {
    pub fn keys(&self) -> Vec<StackKey> {
        match self {
            Self::Deploy(deployment) => deployment.sources.iter().map(|source| source.key.clone()).collect(),
            Self::Saved(saved) => saved.stacks.iter().map(|saved| saved.stack.key.clone()).collect(),
            Self::Rollback(rollback) => vec![rollback.source.stack.key.clone()],
            Self::Destroy { stacks, .. } => stacks.clone(),
            Self::Revert { stack, .. } => vec![stack.clone()],
        }
    }

    pub fn deployment(&self) -> Option<&Deployment> {
        if let Self::Deploy(deployment) = self { Some(deployment) } else { None }
    }

    pub(super) fn rolls_back(&self) -> bool {
        match self {
            Self::Deploy(deployment) => deployment.roll_back,
            Self::Saved(saved) => saved.roll_back,
            Self::Rollback(rollback) => rollback.flags.roll_back,
            Self::Destroy { .. } | Self::Revert { .. } => false,
        }
    }

    fn reverts_drift(&self) -> bool {
        match self {
            Self::Deploy(deployment) => deployment.revert_drift,
            Self::Saved(saved) => saved.revert_drift,
            Self::Rollback(rollback) => rollback.flags.revert_drift,
            job => matches!(job, Self::Revert { .. }),
        }
    }

    /// A saved plan holds the guards that were lifted.
    fn data_loss(&self) -> &DataLoss {
        match self {
            Self::Deploy(Deployment { lose_data, .. }) | Self::Revert { lose_data, .. } => lose_data,
            Self::Rollback(rollback) => &rollback.flags.lose_data,
            _ => &DataLoss::Refused,
        }
    }

    pub(super) fn command(&self) -> &'static str {
        match self {
            Self::Deploy(_) | Self::Saved(_) => "deploy",
            Self::Rollback(_) => "rollback",
            Self::Destroy { .. } => "destroy",
            Self::Revert { .. } => "drift --revert",
        }
    }
}

impl Engine<'_> {
    /// Reads only.
    pub(super) async fn plan_goal(
        &self,
        job: &Job,
        compiled: CompiledGoal,
        external: &ExternalValues<'_>,
    ) -> Result<PlannedRun> {
        let CompiledGoal { mut goal, mut warnings, reads } = compiled;
        self.link_stacks(&mut goal, &reads, external).await?;
        let refactoring = plan::Refactoring::of(&mut goal)?;
        if job.reverts_drift() {
            try_join_all(goal.targets.iter_mut().map(|target| self.observe_drift(target))).await?;
        }
        self.find_lost_attachments(&mut goal, external).await?;
        refresh(&self.secrets(), &mut goal).await?;

        let mut plan = plan::plan(&goal)?;
        while forget_parameters_that_change(&mut goal, &plan) {
            plan = plan::plan(&goal)?;
        }
        let shared = with_shared_parents(&goal, &plan);
        load_other_stacks(&mut goal, shared, external).await?;
        check_neighbours_are_readable(&goal, &plan, external).await?;
        for moves in ExportMoves::planned(&goal, &plan) {
            warnings.extend(moves.check_against_cloudformation(external).await?);
        }
        if self.replace_undelivered_keys(&mut goal, &plan) {
            plan = plan::plan(&goal)?;
        }
        self.judge_access_keys(&goal, &mut plan)?;
        refactoring.add_to(&mut plan);
        plan.warnings.splice(0..0, warnings);
        self.warn_of_withheld_values(&goal, &mut plan);
        Ok(PlannedRun { goal, plan })
    }

    pub(super) async fn compile_goal(
        &self,
        job: &Job,
        states: &[State],
        external: &ExternalValues<'_>,
    ) -> Result<CompiledGoal> {
        let mut compiled_goal = match job {
            Job::Deploy(deployment) => self.compile_deployment(deployment, states, external).await?,
            Job::Saved(saved) => saved.compile_goal(states)?,
            Job::Rollback(rollback) => rollback.compile_goal(states)?,
            Job::Destroy { skip_final_snapshot, .. } => {
                let targets = states
                    .iter()
                    .map(|state| Target::new(Stack::empty(state.key.clone()), state.clone(), Catalog::default()));
                let guard_overrides =
                    GuardOverrides { skip_final_snapshot: *skip_final_snapshot, ..GuardOverrides::default() };
                CompiledGoal::new(Purpose::Destroy, targets.collect(), guard_overrides)
            }
            Job::Revert { .. } => {
                let restoring = |state: &State| Target::restoring(state, state.clone(), &[], Catalog::default());
                let targets = states.iter().map(restoring).collect();
                CompiledGoal::new(Purpose::Revert, targets, GuardOverrides::default())
            }
        };
        job.data_loss().lift_guards(&mut compiled_goal.goal)?;
        let catalogs = compiled_goal.goal.targets.iter().map(|target| self.catalog(&target.state, Some(&target.stack)));
        let catalogs = try_join_all(catalogs).await?;
        compiled_goal.goal.targets.iter_mut().zip(catalogs).for_each(|(target, catalog)| target.catalog = catalog);
        Ok(compiled_goal)
    }

    /// The schemas of all that a stack has or is to have.
    pub(super) async fn catalog(&self, state: &State, desired: Option<&Stack>) -> Result<Catalog> {
        let pending =
            state.pending.values().filter_map(|operation| operation.work.config()).map(|config| &config.declared);
        let declared = state.records().map(|(_, record)| record.declared()).chain(pending);
        let declared = declared.chain(desired.into_iter().flat_map(|stack| stack.resources.values()));
        let types: BTreeSet<TypeName> = declared.map(|declared| declared.type_name.clone()).collect();
        Ok(self.accounts.of(&state.key)?.catalog(&types).await)
    }

    async fn compile_deployment(
        &self,
        deployment: &Deployment,
        states: &[State],
        external: &ExternalValues<'_>,
    ) -> Result<CompiledGoal> {
        let Deployment { sources, replace, .. } = deployment;
        let guard_overrides = GuardOverrides {
            delete_first: replace.any_fixed_name,
            refactor: deployment.refactor,
            ..GuardOverrides::default()
        };
        let mut compiled_goal = CompiledGoal::new(Purpose::Deploy, Vec::new(), guard_overrides);
        self.check_bootstrap(sources).await?;
        let mut mistakes = self.compile_sources(deployment, states, external, &mut compiled_goal).await?;
        if mistakes.is_empty() {
            mistakes.extend(replace.ids.iter().filter_map(|id| force(id, &mut compiled_goal.goal.targets)));
        }
        if mistakes.is_empty() { Ok(compiled_goal) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }

    async fn check_bootstrap(&self, sources: &[StackSource]) -> Result<()> {
        let needed = sources
            .iter()
            .filter(|_| !self.accounts.is_local())
            .filter_map(|source| Some((source.key.environment(), source.bootstrap.as_ref()?)));
        let checks = needed.collect::<BTreeSet<_>>().into_iter().map(async |(environment, bootstrap)| {
            assembly::check_bootstrap(&self.accounts.at(&environment)?.session, &environment, bootstrap).await
        });
        try_join_all(checks).await.map(drop)
    }
}

pub(super) fn state_of<'s>(key: &StackKey, states: &'s [State]) -> Result<&'s State> {
    let state = states.iter().find(|state| state.key == *key);
    state.ok_or_else(|| Error::failed(format!("the state of stack {key} was not loaded")))
}

pub(super) fn force(id: &str, targets: &mut PerStack<Target>) -> Option<Diagnostic> {
    let (stack, resource) = split_stack(id);
    let mut found = Vec::new();
    for target in targets.iter_mut().filter(|target| stack.is_none_or(|name| target.key().answers_to(name))) {
        let named: Vec<_> =
            target.stack.resources.keys().filter(|address| address.answers_to(resource)).cloned().collect();
        let is_here = !named.is_empty() || target.stack.defers(&Address::new(resource));
        found.extend(is_here.then(|| format!("{}:{resource}", target.key())));
        target.forced.extend(named);
    }
    let ids = targets.iter().flat_map(|target| target.stack.resources.keys()).map(|address| address.declared());
    match found.len() {
        0 => {
            Some(Diagnostic::error(format!("--replace={id} names no resource of the template")).suggest(resource, ids))
        }
        1 => None,
        _ => Some(
            Diagnostic::error(format!("--replace={id} is in several stacks"))
                .help(format!("write {}", found.join(" or "))),
        ),
    }
}
