//! What a run does to the exports of its region, as far as other stacks are concerned.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::{ExportName, StackId, StackKey};
use crate::plan::{Goal, Plan, StackPlan, Target};
use crate::state::{Entry, ExportClaims, State};
use crate::value::{Reference, Value};

/// Of one stack.
pub(super) struct ExportMoves {
    pub stack: StackKey,
    pub exports: BTreeSet<ExportName>,
    /// With the stacks that were seen to import each.
    pub withdraws: BTreeMap<ExportName, BTreeSet<StackKey>>,
    /// From our stacks outside the run, with the value that was read.
    pub imports: BTreeMap<ExportName, Value>,
    /// The CloudFormation stacks that it may have been imported from.
    pub origins: BTreeSet<StackId>,
}

impl ExportMoves {
    fn none(state: &State) -> Self {
        Self {
            stack: state.key.clone(),
            exports: BTreeSet::new(),
            withdraws: BTreeMap::new(),
            imports: BTreeMap::new(),
            origins: state.settings.nested_stack_ids.values().chain([&state.id]).cloned().collect(),
        }
    }

    pub fn planned(goal: &Goal, plan: &Plan) -> Vec<Self> {
        let applied = goal.with_plans(plan).filter(|(_, planned)| planned.needs_applying());
        applied.map(|(target, planned)| Self::of_target(goal, target, planned)).collect()
    }

    fn of_target(goal: &Goal, target: &Target, planned: &StackPlan) -> Self {
        let (mut moves, imported) = (Self::none(&target.state), target.state.imports());
        let is_near = |state: &&State| state.key.shares_environment(target.key());
        // A name that changes hands within the run is never free in between.
        let is_held = |name: &ExportName| {
            let mut of_run = goal.targets.iter().map(|target| &target.state).filter(is_near).flat_map(State::exports);
            of_run.any(|(held, _)| held == name)
        };
        for output in &planned.outputs {
            moves.exports.extend(output.export_after.clone().filter(|name| !is_held(name)));
            let stays = (&output.export_before, &output.before) == (&output.export_after, &output.after);
            moves.withdraws.extend(output.export_before.clone().filter(|_| !stays).map(|name| (name, BTreeSet::new())));
        }
        for other in goal.other_stacks.iter().filter(is_near) {
            for name in other.imports() {
                moves.withdraws.get_mut(name).map(|importers| importers.insert(other.key.clone()));
            }
        }
        for (read, supplied) in target.external.iter().filter(|_| target.baseline.is_none()) {
            if let (Reference::Export(name), Some(_)) = (read, &supplied.from)
                && !imported.contains(name)
            {
                moves.imports.insert(name.clone(), supplied.value.clone());
            }
        }
        moves
    }

    /// For a change to state alone, which adds exports and imports and takes none away.
    pub fn recorded_by(entries: &[Entry], state: &State) -> Self {
        let (mut moves, imported, mut inputs) = (Self::none(state), state.imports(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Identify(id) => moves.origins.extend([id.clone()]),
                Entry::Configure { settings, .. } => moves.origins.extend(settings.nested_stack_ids.values().cloned()),
                Entry::Keep { record, .. } => inputs.extend(&record.config.inputs),
                Entry::Publish(outputs) => {
                    let names = outputs.values().filter_map(|output| output.declared.export.clone());
                    moves.exports.extend(names.filter(|name| state.exports().all(|(held, _)| held != name)));
                    inputs.extend(outputs.values().flat_map(|output| &output.inputs));
                }
                _ => {}
            }
        }
        for input in inputs.into_iter().filter(|input| input.from.is_some()) {
            if let Reference::Export(name) = &input.read
                && !imported.contains(name)
            {
                moves.imports.insert(name.clone(), input.value.clone());
            }
        }
        moves
    }

    pub fn claims(&self) -> ExportClaims {
        ExportClaims {
            exports: self.exports.clone(),
            withdraws: self.withdraws.keys().cloned().collect(),
            imports: self.imports.keys().cloned().collect(),
        }
    }
}
