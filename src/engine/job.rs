//! What a command wants, made into a goal and a plan.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use super::compile::Online;
use super::outside::Outside;
use super::surroundings::{forget_parameters_that_change, regions_with_shared_parents};
use super::{Drift, Engine, SavedPlan, Unit, Wishes};
use crate::apply::{Vault, survey};
use crate::assembly::{self, Asset};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Location, Result};
use crate::names::{StackKey, TypeName};
use crate::plan::{self, Goal, Permissions, Plan, Purpose, Target};
use crate::stack::Stack;
use crate::state::State;
use crate::value::Read;

pub enum Job {
    Deploy(Deployment),
    Saved(Box<SavedPlan>),
    Destroy { stacks: Vec<StackKey>, skip_final_snapshot: bool },
    Revert { stack: StackKey, lose_data: bool },
}

pub struct Deployment {
    pub units: Vec<Unit>,
    pub wishes: Wishes,
    pub replace: Replace,
    pub lose_data: bool,
    pub roll_back: bool,
}

/// The forms of `--replace`.
#[derive(Default)]
pub struct Replace {
    pub any_fixed_name: bool,
    /// `Id`, or in an app `Stack:Id`.
    pub ids: Vec<String>,
}

pub struct Draft {
    pub goal: Goal,
    pub plan: Plan,
}

/// The stacks that a job aims for, before anything is known of what surrounds them.
pub(super) struct Aim {
    pub goal: Goal,
    pub warnings: Vec<Diagnostic>,
    /// Where each stack's template asks for a value from outside.
    pub reads: BTreeMap<(StackKey, Read), Location>,
}

impl Aim {
    pub fn new(purpose: Purpose, targets: Vec<Target>, permissions: Permissions) -> Self {
        Self {
            goal: Goal { purpose, targets, permissions, bystanders: Vec::new() },
            warnings: Vec::new(),
            reads: BTreeMap::new(),
        }
    }
}

impl Job {
    pub fn keys(&self) -> Vec<StackKey> {
        match self {
            Self::Deploy(deployment) => deployment.units.iter().map(|unit| unit.key.clone()).collect(),
            Self::Saved(saved) => saved.stacks.iter().map(|saved| saved.stack.key.clone()).collect(),
            Self::Destroy { stacks, .. } => stacks.clone(),
            Self::Revert { stack, .. } => vec![stack.clone()],
        }
    }

    pub(super) fn rolls_back(&self) -> bool {
        match self {
            Self::Deploy(deployment) => deployment.roll_back,
            Self::Saved(saved) => saved.roll_back,
            Self::Destroy { .. } | Self::Revert { .. } => false,
        }
    }

    pub(super) fn command(&self) -> &'static str {
        match self {
            Self::Deploy(_) | Self::Saved(_) => "deploy",
            Self::Destroy { .. } => "destroy",
            Self::Revert { .. } => "drift --revert",
        }
    }
}

impl Unit {
    pub(super) fn assets(&self) -> &[Asset] {
        self.artifact.as_ref().map_or(&[], |artifact| &artifact.assets)
    }
}

impl Engine<'_> {
    /// Reads only.
    pub(super) async fn draft(&self, job: &Job, mut states: Vec<State>) -> Result<Draft> {
        let outside = Outside::new(self.account, &states);
        let Aim { mut goal, warnings, reads } = self.aim(job, &states, &outside).await?;
        self.surround(&mut goal, &reads, &states, &outside).await?;
        survey(&Vault::new(self.account, &[]), &mut goal, &mut states).await?;

        let mut plan = plan::plan(&goal, &states)?;
        while forget_parameters_that_change(&mut goal, &plan) {
            plan = plan::plan(&goal, &states)?;
        }
        for region in regions_with_shared_parents(&goal, &plan) {
            goal.bystanders.extend(outside.bystanders(&region).await?.iter().cloned());
        }
        plan.warnings.splice(0..0, warnings);
        Ok(Draft { goal, plan })
    }

    pub(super) async fn aim(&self, job: &Job, states: &[State], outside: &Outside<'_>) -> Result<Aim> {
        let mut aim = match job {
            Job::Deploy(deployment) => self.aim_to_deploy(deployment, states, outside).await?,
            Job::Saved(saved) => saved.aim(),
            Job::Destroy { skip_final_snapshot, .. } => {
                let targets =
                    states.iter().map(|state| Target::new(Stack::empty(state.key.clone()), Catalog::default()));
                let permissions = Permissions { skip_final_snapshot: *skip_final_snapshot, ..Permissions::default() };
                Aim::new(Purpose::Destroy, targets.collect(), permissions)
            }
            Job::Revert { lose_data, .. } => {
                let mut targets = Vec::new();
                for state in states {
                    let drift: Drift = self.compare(state).await?;
                    drift.error().map_or(Ok(()), Err)?;
                    targets.push(Target {
                        observed: drift.observed(),
                        ..Target::restoring(state, &[], Catalog::default())
                    });
                }
                Aim::new(Purpose::Revert, targets, Permissions { lose_data: *lose_data, ..Permissions::default() })
            }
        };
        let catalogs =
            aim.goal.targets.iter().zip(states).map(|(target, state)| self.catalog(state, Some(&target.stack)));
        let catalogs = try_join_all(catalogs).await?;
        aim.goal.targets.iter_mut().zip(catalogs).for_each(|(target, catalog)| target.catalog = catalog);
        Ok(aim)
    }

    /// The schemas of all that a stack has or is to have.
    pub(super) async fn catalog(&self, state: &State, desired: Option<&Stack>) -> Result<Catalog> {
        let pending =
            state.pending.values().filter_map(|operation| operation.work.config()).map(|config| &config.declared);
        let declared = state.records().map(|(_, record)| record.declared()).chain(pending);
        let declared = declared.chain(desired.into_iter().flat_map(|stack| stack.resources.values()));
        let types: BTreeSet<TypeName> = declared.map(|declared| declared.type_name.clone()).collect();
        Ok(self.account.region(&state.key.region)?.schemas.load(&types).await)
    }

    async fn aim_to_deploy(&self, deployment: &Deployment, states: &[State], outside: &Outside<'_>) -> Result<Aim> {
        let Deployment { units, wishes, replace, lose_data, .. } = deployment;
        let permissions =
            Permissions { lose_data: *lose_data, delete_first: replace.any_fixed_name, skip_final_snapshot: false };
        let (mut aim, mut mistakes) = (Aim::new(Purpose::Deploy, Vec::new(), permissions), Vec::new());
        self.check_bootstrap(units).await?;
        for (unit, state) in units.iter().zip(states) {
            let compiled = aim.goal.targets.iter().filter(|target| unit.after.contains(target.key()));
            let earlier = compiled
                .filter_map(|target| Some((&target.stack, states.iter().find(|state| state.key == *target.key())?)));
            let regional = self.account.region(&unit.key.region)?;
            let world = Online { regional, outside, state, earlier: earlier.collect(), nested: BTreeMap::new() };
            match self.compile(unit, wishes, &world).await {
                Ok((compiled, catalog)) => {
                    aim.warnings.extend(compiled.warnings);
                    aim.reads
                        .extend(compiled.external_reads.into_iter().map(|(read, at)| ((unit.key.clone(), read), at)));
                    aim.goal.targets.push(Target::new(compiled.stack, catalog));
                }
                Err(error) if error.kind == ErrorKind::BadInput => mistakes.extend(error.diagnostics),
                Err(error) => return Err(error),
            }
        }
        if mistakes.is_empty() {
            mistakes.extend(replace.ids.iter().filter_map(|id| force(id, &mut aim.goal.targets)));
        }
        if mistakes.is_empty() { Ok(aim) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }

    async fn check_bootstrap(&self, units: &[Unit]) -> Result<()> {
        let needed = units.iter().filter(|_| !self.account.is_local()).filter_map(|unit| {
            let bootstrap = unit.artifact.as_ref()?.bootstrap.as_ref()?;
            Some(((&unit.key.region, &bootstrap.parameter, bootstrap.least_version), bootstrap))
        });
        let checks = needed.collect::<BTreeMap<_, _>>().into_iter().map(async |((region, ..), bootstrap)| {
            let regional = self.account.region(region)?;
            assembly::check_bootstrap(&regional.session, &regional.environment, bootstrap).await
        });
        try_join_all(checks).await.map(drop)
    }
}

fn force(id: &str, targets: &mut [Target]) -> Option<Diagnostic> {
    let (stack, resource) = id
        .split_once(':')
        .filter(|(stack, _)| !stack.contains('['))
        .map_or((None, id), |(stack, id)| (Some(stack), id));
    let mut found = Vec::new();
    for target in targets.iter_mut().filter(|target| stack.is_none_or(|name| target.key().name.as_str() == name)) {
        let named: Vec<_> =
            target.stack.resources.keys().filter(|address| address.answers_to(resource)).cloned().collect();
        found.extend((!named.is_empty()).then(|| format!("{}:{resource}", target.key())));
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
