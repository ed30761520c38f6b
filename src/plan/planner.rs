//! Plans every resource in dependency order, then each stack's outputs and removals.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::companions::leaving_custom;
use super::readers::Held;
use super::resource::{Forecast, Forecasts};
use super::takeover::Names;
use super::{
    Action, Change, Goal, OutputChange, PerStack, Plan, Purpose, ResourceRef, SettingChange, StackIndex, StackPlan,
    Target, Wiring, exports,
};
use crate::error::{Diagnostic, Result};
use crate::names::InstanceId;
use crate::stack::Settings;
use crate::state::{Outputs, StoredOutput};
use crate::value::{Attribute, Secret, Value};

pub fn plan(goal: &Goal) -> Result<Plan> {
    let wiring = Wiring::new(&goal.targets)?;
    let mut rerun = HashSet::new();
    loop {
        let planner = Planner::new(goal, &wiring, &rerun).plan_resources()?;
        let more = planner.sources_of_forgotten_secrets();
        if more.is_subset(&rerun) {
            return planner.finish();
        }
        rerun.extend(more);
    }
}

pub(super) struct Planner<'a> {
    pub goal: &'a Goal,
    pub wiring: &'a Wiring<'a>,

    /// Custom resources to run again, because a change needs their NoEcho data.
    pub rerun: &'a HashSet<InstanceId>,
    pub wanted: HashMap<ResourceRef<'a>, Vec<Attribute>>,
    pub forecasts: Forecasts<'a>,
    /// Resources that have found a new address, or their old one again.
    pub taken: HashSet<&'a InstanceId>,
    pub names: Names<'a>,
    pub leaving_custom: PerStack<Vec<Held<'a>>>,
    /// The resource that each replacement ends.
    pub replaced: HashMap<ResourceRef<'a>, InstanceId>,
    /// The secrets that the planned changes cannot do without.
    pub needed_secrets: HashSet<Secret>,
    pub planned: PerStack<StackPlan>,
    /// Its `stacks` are filled in last, from `planned`.
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    fn new(goal: &'a Goal, wiring: &'a Wiring<'a>, rerun: &'a HashSet<InstanceId>) -> Self {
        let unchanged = |target: &Target| StackPlan::new(target.key().clone(), target.state.revision(), Vec::new());
        Self {
            goal,
            wiring,
            rerun,
            wanted: wiring.wanted(),
            forecasts: Forecasts { targets: &goal.targets, by_resource: HashMap::new(), unsettled: HashMap::new() },
            taken: HashSet::new(),
            names: Names::new(goal),
            leaving_custom: goal
                .targets
                .iter_enumerated()
                .map(|(stack, target)| leaving_custom(stack, target))
                .collect(),
            replaced: HashMap::new(),
            needed_secrets: HashSet::new(),
            planned: goal.targets.iter().map(unchanged).collect(),
            plan: Plan::default(),
        }
    }

    fn plan_resources(mut self) -> Result<Self> {
        for (place, declared) in self.wiring.in_order() {
            self.plan_resource(place, declared).map_err(|mut error| {
                error.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.location = self.goal.locate(place, ""));
                error.context(self.goal.describe(place, declared))
            })?;
        }
        Ok(self)
    }

    /// NoEcho data is not stored and cannot be read back: only another request gives it.
    fn sources_of_forgotten_secrets(&self) -> HashSet<InstanceId> {
        let needed: HashSet<&InstanceId> = (self.needed_secrets.iter())
            .filter_map(|secret| if let Secret::Attribute { instance, .. } = secret { Some(instance) } else { None })
            .collect();
        let unchanged = self.forecasts.by_resource.values().filter_map(Forecast::unchanged);
        let sources = unchanged.filter(|record| record.type_name().is_custom() && needed.contains(&record.instance));
        sources.map(|record| record.instance.clone()).collect()
    }

    fn finish(mut self) -> Result<Plan> {
        for (stack, target) in self.goal.targets.iter_enumerated() {
            let state = &target.state;
            self.review_assumptions(stack)?;
            let mut outputs = self.wiring.resolve_outputs(stack, &self.forecasts)?;
            if target.stack.deferred.is_some() {
                // Only the whole stack tells which outputs go.
                outputs = state.outputs.clone().into_iter().chain(outputs).collect();
            }
            self.guard_exports(stack, &outputs)?;
            self.plan.refusals.extend(self.goal.termination_refusal(state));
            self.plan_removals(stack, &outputs)?;

            let planned = &mut self.planned[stack];
            planned.changes.sort_by(|one, other| one.address.cmp(&other.address));
            planned.outputs = output_changes(&state.outputs, &outputs);
            if self.goal.purpose != Purpose::Destroy {
                planned.settings = setting_changes(&state.settings, &target.stack.settings);
                planned.bookkeeping |= state.stored_id().is_none()
                    || state.outputs != outputs
                    || (&state.settings, &state.after) != (&target.stack.settings, &target.stack.after);
            }
        }
        self.plan_takedowns();
        Ok(Plan { stacks: self.planned.into(), ..self.plan })
    }

    fn guard_exports(&mut self, stack: StackIndex, outputs: &Outputs) -> Result<()> {
        // Going back restores what importers have already read.
        if self.goal.purpose == Purpose::Rollback {
            return Ok(());
        }
        let state = &self.goal.targets[stack].state;
        exports::check_names_are_free(self.goal, &state.key, outputs)?;
        let refusals =
            exports::check_exports(self.goal, state, outputs, |value| !self.is_expected_to_move(stack, value));
        self.plan.refusals.extend(refusals);
        if self.goal.purpose == Purpose::Deploy {
            self.plan.refusals.extend(exports::check_dropped(self.wiring, stack));
        }
        Ok(())
    }

    fn plan_removals(&mut self, stack: StackIndex, outputs: &Outputs) -> Result<()> {
        let state = &self.goal.targets[stack].state;
        let lagging =
            exports::lagging_importer(self.goal, state, outputs).filter(|_| self.goal.purpose == Purpose::Deploy);
        if let Some((importer, export)) = lagging {
            self.planned[stack].holds_cleanup = true;
            let message = format!(
                "stack {importer} still uses an earlier value of export {export}, so nothing in {} is deleted yet",
                state.key
            );
            self.plan
                .warnings
                .push(Diagnostic::warning(message).help(format!("deploy {importer}, then {} again", state.key)));
            return Ok(());
        }
        for address in state.resources.keys().chain(state.deposed.keys()).collect::<BTreeSet<_>>() {
            let place = ResourceRef { stack, address };
            for removal in self.goal.removals(place, state)? {
                let record = &removal.record;
                if !self.taken.contains(&record.instance) {
                    self.plan.refusals.extend(self.goal.removal_refusal(place, &removal));
                    self.plan.refusals.extend(self.companion_refusal(place, &removal));
                    let super::Removal { why, disposal, holds_data, .. } = removal;
                    let action = Action::Remove { instance: record.instance.clone(), why, disposal, holds_data };
                    let widens = super::access::widened_by_removal(record, &action, &self.goal.targets[stack]);
                    self.planned[stack]
                        .changes
                        .push(Change { widens, ..Change::new(address, record.declared(), action) });
                }
            }
        }
        Ok(())
    }
}

fn output_changes(before: &Outputs, after: &Outputs) -> Vec<OutputChange> {
    let parts = |output: Option<&StoredOutput>| -> (Option<Value>, _) {
        (output.map(|output| output.value.clone()), output.and_then(|output| output.declared.export.clone()))
    };
    let changes = before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(|name| {
        let description = |outputs: &Outputs| outputs.get(name).map(|o| o.declared.description.clone());
        let (old, new) = (parts(before.get(name)), parts(after.get(name)));
        (old != new || description(before) != description(after)).then(|| OutputChange {
            name: name.clone(),
            before: old.0,
            after: new.0,
            export_before: old.1,
            export_after: new.1,
        })
    });
    changes.collect()
}

fn setting_changes(before: &Settings, after: &Settings) -> Vec<SettingChange> {
    let tags = |settings: &Settings| {
        super::resource::listed(settings.tags.iter().map(|(key, value)| format!("{key}={value}")))
    };
    let protection = |settings: &Settings| if settings.termination_protection { "on" } else { "off" }.to_owned();
    let changes = [
        SettingChange::if_changed("tags", tags(before), tags(after)),
        SettingChange::if_changed("termination protection", protection(before), protection(after)),
    ];
    changes.into_iter().flatten().collect()
}
