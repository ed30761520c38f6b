//! Takes failed stacks back to where the run found them, through the same planner and scheduler.

use tokio::time::Instant;

use super::pass::{OnFailure, Pass, PassEnd};
use super::{Event, Rig, Span, StackReport, Vault, survey};
use crate::error::{Error, Result};
use crate::plan::{self, Goal, Permissions, Purpose, Target};
use crate::stack::Policy;
use crate::state::{Journal, RunOutcome, State};
use crate::value::{Secret, Value};

/// Amends the reports of the stacks that it rolls back.
pub async fn roll_back(
    rig: &Rig<'_>,
    goal: &Goal,
    journals: &[&Journal],
    baselines: Vec<State>,
    reports: &mut [StackReport],
    began: Instant,
) -> Vec<Span> {
    let failed: Vec<usize> = (0..reports.len())
        .filter(|stack| matches!(reports[*stack].outcome, RunOutcome::Failed | RunOutcome::Skipped))
        .collect();
    if failed.is_empty() {
        return Vec::new();
    }
    let (mut baselines_going_back, mut bystanders) = (Vec::new(), goal.bystanders.clone());
    for (stack, baseline) in baselines.into_iter().enumerate() {
        if failed.contains(&stack) {
            baselines_going_back.push(baseline)
        } else {
            bystanders.push(journals[stack].state())
        }
    }
    let journals: Vec<&Journal> = failed.iter().map(|stack| journals[*stack]).collect();
    let targets = failed.iter().zip(&baselines_going_back);
    let targets = targets.map(|(stack, baseline)| {
        Target::restoring(baseline, &baselines_going_back, goal.targets[*stack].catalog.clone())
    });
    // What the user allowed the deploy is allowed its reverse.
    let permissions = Permissions { lose_data: false, ..goal.permissions.clone() };
    let mut goal = Goal { purpose: Purpose::Rollback, targets: targets.collect(), permissions, bystanders };
    let mut unrestored: Vec<Vec<Error>> = (goal.targets.iter_mut().zip(&journals).zip(&baselines_going_back))
        .map(|((target, journal), baseline)| keep_new_no_echo_values(rig, target, baseline, &journal.state()))
        .collect();

    match go_back(rig, &mut goal, &journals, began).await {
        Ok(PassEnd { stacks, spans }) => {
            for ((stack, undone), unrestored) in failed.iter().zip(stacks).zip(&mut unrestored) {
                let report = &mut reports[*stack];
                report.outcome = match undone.outcome {
                    RunOutcome::Interrupted => RunOutcome::Interrupted,
                    RunOutcome::Succeeded if unrestored.is_empty() && report.outcome == RunOutcome::Skipped => {
                        RunOutcome::Skipped
                    }
                    RunOutcome::Succeeded if unrestored.is_empty() => RunOutcome::RolledBack,
                    _ => RunOutcome::RollbackFailed,
                };
                report.errors.extend(
                    undone.errors.into_iter().chain(unrestored.drain(..)).map(|error| error.context("rollback")),
                );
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

async fn go_back(rig: &Rig<'_>, goal: &mut Goal, journals: &[&Journal], began: Instant) -> Result<PassEnd> {
    for journal in journals {
        journal.flush().await.map_err(|_| Error::failed("a rollback could not be recorded"))?;
        if let Some(operation) = journal.read(|state| state.pending.values().next().cloned()) {
            return Err(Error::failed(format!("the operation on {} may still be running", operation.address))
                .help("deploy the template that you want; the operation is settled first"));
        }
    }
    let mut states: Vec<State> = journals.iter().map(|journal| journal.state()).collect();
    survey(&Vault::new(rig.account, journals), goal, &mut states).await?;
    // The guards are asked again by each step, so one refusal does not stop the rest from going back.
    let plan = plan::plan(goal, &states)?;
    for ((planned, state), target) in plan.stacks.iter().zip(&states).zip(&goal.targets) {
        if !planned.changes.is_empty() {
            rig.observer.notify(Event::RollingBack(&planned.key));
        }
        for note in notes(target, state, planned) {
            rig.observer.notify(Event::Note(&note));
        }
    }
    Ok(Pass::new(rig, goal, &plan, journals, OnFailure::GoOn, began)?.run().await)
}

/// Where the stack will not be quite as it was.
fn notes(target: &Target, state: &State, planned: &plan::StackPlan) -> Vec<String> {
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
fn keep_new_no_echo_values(rig: &Rig<'_>, target: &mut Target, baseline: &State, now: &State) -> Vec<Error> {
    let mut unrestored = Vec::new();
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
                is.applied().secrets().find(is_successor).filter(|_| rig.account.held_secret(old).is_none());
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
