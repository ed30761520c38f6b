//! How a run went.

use super::activity::{Naming, verb};
use super::history::outcome_style;
use crate::apply::{Report, Span};
use crate::cli::text::{BOLD, DIM, Line, count, duration, table};
use crate::engine::Job;
use crate::state::RunOutcome;

const CHAIN_SHOWN: usize = 12;

pub fn nothing_to_do(job: &Job) -> Line {
    let text = match job {
        Job::Deploy(_) | Job::Saved(_) | Job::Rollback(_) => "No changes.",
        Job::Destroy { .. } => "Nothing to destroy.",
        Job::Revert { .. } => "Nothing has drifted.",
    };
    Line::styled(BOLD, text)
}

pub fn lines(job: &Job, report: &Report, naming: Naming) -> Vec<Line> {
    let stacks = report.stacks.iter().map(|stack| {
        Line::styled(
            outcome_style(stack.outcome).bold(),
            format!("Stack {} {}.", stack.key, outcome(job, stack.outcome)),
        )
    });
    let took = format!("{} in {}", count(report.spans.len(), "operation"), duration(report.took));
    let chain = chain(&report.spans, naming);
    let took =
        Line::of(if chain.is_empty() { format!("{took}.") } else { format!("{took}. This chain set the time:") });
    stacks.chain([took]).chain(chain).collect()
}

fn outcome(job: &Job, outcome: RunOutcome) -> &'static str {
    match (outcome, job) {
        (RunOutcome::Succeeded, Job::Deploy(_) | Job::Saved(_) | Job::Rollback(_)) => "is deployed",
        (RunOutcome::Succeeded, Job::Destroy { .. }) => "is destroyed",
        (RunOutcome::Succeeded, Job::Revert { .. }) => "is as declared again",
        (RunOutcome::CleanupIncomplete | RunOutcome::Failed, Job::Destroy { .. }) => "is not wholly destroyed",
        (RunOutcome::CleanupIncomplete, _) => "is deployed, but not all that it no longer needs is deleted",
        (RunOutcome::Failed, _) => "failed; what succeeded is kept",
        (RunOutcome::RolledBack, _) => "failed, and was rolled back",
        (RunOutcome::RollbackFailed, _) => "failed, and so did its rollback",
        (RunOutcome::Skipped, _) => "was skipped, because a stack that it waits for failed",
        (RunOutcome::Interrupted, _) => "was interrupted",
    }
}

/// In order of time. Of a long chain, only the slowest steps.
fn chain(spans: &[Span], naming: Naming) -> Vec<Line> {
    let time = |span: &Span| span.end.saturating_sub(span.start);
    let mut critical: Vec<&Span> = spans.iter().filter(|span| span.critical && spans.len() > 1).collect();
    critical.sort_by_key(|span| std::cmp::Reverse(time(span)));
    let quicker = critical.split_off(critical.len().min(CHAIN_SHOWN));
    critical.sort_by_key(|span| span.start);
    let row = |span: &&Span| {
        let activity = &span.activity;
        let step = Line::of(format!("{:>9}  {} ", duration(time(span)), verb(activity.doing)));
        vec![step.with(BOLD, naming.of(activity)), Line::styled(DIM, &activity.type_name)]
    };
    let mut lines = table(critical.iter().map(row).collect());
    if !quicker.is_empty() {
        let total = duration(quicker.iter().copied().map(time).sum());
        lines.push(Line::of(format!("{total:>9}  {}", count(quicker.len(), "quicker step"))));
    }
    lines
}
