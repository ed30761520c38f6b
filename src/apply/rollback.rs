//! Takes failed stacks back to where the run found them, through the same planner and scheduler.

use tokio::time::Instant;

use super::pass::{OnFailure, Pass, PassEnd};
use super::{ApplyContext, Event, LockedStack, Span, StackReport, refresh};
use crate::error::{Error, Result};
use crate::plan::{self, Goal, GuardOverrides, PerStack, Purpose, StackIndex, Target};
use crate::stack::Policy;
use crate::state::{Journal, RunOutcome, State};
use crate::value::{Secret, Value};

/// Amends the reports of the stacks that it rolls back.
pub async fn roll_back(
    context: &ApplyContext<'_>,
    goal: &Goal,
    stacks: &PerStack<LockedStack<'_>>,
    reports: &mut PerStack<StackReport>,
    began: Instant,
) -> Vec<Span> {
    let (failed, staying): (Vec<StackIndex>, Vec<StackIndex>) =
        reports.keys().partition(|stack| matches!(reports[*stack].outcome, RunOutcome::Failed | RunOutcome::Skipped));
    if failed.is_empty() {
        return Vec::new();
    }
    let baselines: Vec<&State> = failed.iter().map(|stack| &stacks[*stack].target.state).collect();
    let (mut targets, mut unrestored) = (PerStack::new(), PerStack::new());
    for stack in &failed {
        let LockedStack { target, journal, .. } = stacks[*stack];
        let mut back = Target::restoring(&target.state, journal.state(), &baselines, target.catalog.clone());
        unrestored.push((*stack, keep_new_no_echo_values(context, &mut back, &target.state)));
        targets.push(back);
    }
    let mut goal = Goal {
        purpose: Purpose::Rollback,
        targets,
        // What the user allowed the deploy is allowed its reverse.
        guard_overrides: GuardOverrides {
            lose_data: false,
            lose_data_of: Default::default(),
            ..goal.guard_overrides.clone()
        },
        other_stacks: (goal.other_stacks.iter().cloned())
            .chain(staying.iter().map(|stack| stacks[*stack].journal.state()))
            .collect(),
    };
    let journals: Vec<&Journal> = failed.iter().map(|stack| stacks[*stack].journal).collect();

    match go_back(context, &mut goal, &journals, began).await {
        Ok(PassEnd { reports: undone, spans }) => {
            for (back, undone) in undone.into_iter_enumerated() {
                let (stack, unrestored) = &mut unrestored[back];
                let report = &mut reports[*stack];
                report.outcome = match undone.outcome {
                    RunOutcome::Interrupted => RunOutcome::Interrupted,
                    RunOutcome::Succeeded if unrestored.is_empty() && report.outcome == RunOutcome::Skipped => {
                        RunOutcome::Skipped
                    }
                    RunOutcome::Succeeded if unrestored.is_empty() => RunOutcome::RolledBack,
                    _ => RunOutcome::RollbackFailed,
                };
                let errors = undone.errors.into_iter().chain(unrestored.drain(..));
                report.errors.extend(errors.map(|error| error.context("rollback")));
            }
            spans
        }
        Err(error) => {
            if let Some(report) = reports.iter_mut().find(|report| report.outcome == RunOutcome::Failed) {
                report.errors.push(error.context("nothing was rolled back"));
            }
            Vec::new()
        }
    }
}

async fn go_back(
    context: &ApplyContext<'_>,
    goal: &mut Goal,
    journals: &[&Journal],
    began: Instant,
) -> Result<PassEnd> {
    for journal in journals {
        journal.flush().await.map_err(|_| Error::failed("a rollback could not be recorded"))?;
        if let Some(operation) = journal.read(|state| state.pending.values().next().cloned()) {
            return Err(Error::failed(format!("the operation on {} may still be running", operation.address))
                .help("deploy the template that you want; the operation is settled first"));
        }
    }
    refresh(&context.secrets(journals), goal).await?;
    // The guards are asked again by each step, so one refusal does not stop the rest from going back.
    let plan = plan::plan(goal)?;
    for LockedStack { target, plan: planned, .. } in LockedStack::all(goal, &plan, journals)? {
        if !planned.changes.is_empty() {
            context.observer.notify(Event::RollingBack(&planned.key));
        }
        for note in notes(target, planned) {
            context.observer.notify(Event::Note(&note));
        }
    }
    Ok(Pass::new(context, goal, &plan, journals, OnFailure::GoOn, began)?.run(&[]).await)
}

/// Where the stack will not be quite as it was.
fn notes(target: &Target, planned: &plan::StackPlan) -> Vec<String> {
    let state = &target.state;
    let Some(baseline) = &target.baseline else { return Vec::new() };
    let lost = planned.changes.iter().filter(|change| {
        baseline.instances.get(&change.address).is_some_and(|instance| {
            target.is_gone(instance) || state.records().all(|(_, record)| record.instance != *instance)
        })
    });
    let lost = lost.map(|change| {
        format!("{}: the old resource is gone, so a new one takes its place, without its contents", change.address)
    });
    let retained = state.records().filter(|(_, record)| {
        !baseline.held.contains(&record.instance) && record.declared().deletion_policy == Policy::Retain
    });
    lost.chain(
        retained.map(|(address, _)| format!("{address}: kept, as its DeletionPolicy asks, for the next deploy to use")),
    )
    .collect()
}

/// An earlier NoEcho value is not stored. A resource that has been given the new one keeps it, so
/// that its other properties can still go back.
fn keep_new_no_echo_values(context: &ApplyContext<'_>, target: &mut Target, baseline: &State) -> Vec<Error> {
    let (now, mut unrestored) = (&target.state, Vec::new());
    for (address, declared) in &mut target.stack.resources {
        let (Some(was), Some(is)) = (baseline.resources.get(address), now.resources.get(address)) else { continue };
        if is.instance != was.instance && now.record(address, &was.instance).is_some() {
            continue;
        }
        let kept = declared.properties.substitute::<Error>(&mut |leaf| {
            let Value::Secret(old) = leaf else { return Ok(None) };
            let Secret::Parameter { name, .. } = &**old else { return Ok(None) };
            let is_successor =
                |new: &&Secret| matches!(new, Secret::Parameter { name: other, .. } if other == name) && **new != **old;
            let successor =
                is.applied().secrets().find(is_successor).filter(|_| context.held_secrets.get(old).is_none());
            unrestored.extend(successor.map(|_| {
                Error::failed(format!(
                    "{address} keeps the new value of the NoEcho parameter {name}, since the old one is not stored"
                ))
                .help("deploy with the old value to restore it")
            }));
            Ok(successor.cloned().map(Value::from))
        });
        if let Ok(kept) = kept {
            declared.properties = kept;
        }
    }
    unrestored
}
