//! `state history`

use anstyle::Style;
use serde_json::json;

use crate::cli::text::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::redact::Redactor;
use crate::state::{Run, RunOutcome, State};
use crate::value::Json;

/// Newest first.
pub fn lines(state: &State) -> Vec<Line> {
    let blocks = state.runs().rev().map(|(number, run)| {
        let title = Line::of(format!("run {number}  {:.0}  ", run.started))
            .with(BOLD, &run.command)
            .and("  ")
            .then(outcome(run));
        let who = Line::styled(DIM, format!("by {} on {}", run.by, run.host));
        let errors = errors(run).iter().map(|error| Line::styled(RED, format!("error: {error}")));
        let details = [who].into_iter().chain(run.changes.iter().map(Line::of)).chain(errors);
        [title].into_iter().chain(details.map(|line| line.indented(2))).collect::<Vec<_>>()
    });
    blocks.collect::<Vec<_>>().join(&Line::default())
}

/// Newest first.
pub fn document(state: &State, redactor: &Redactor) -> Json {
    let scrub = |lines: &[String]| lines.iter().map(|line| redactor.scrub(line)).collect::<Json>();
    let runs = state.runs().rev().map(|(number, run)| {
        json!({
            "run": number,
            "command": run.command,
            "by": run.by,
            "host": run.host,
            "started": run.started,
            "ended": run.ending.as_ref().map(|ending| ending.at),
            "outcome": run.ending.as_ref().map(|ending| ending.outcome),
            "changes": scrub(&run.changes),
            "errors": scrub(errors(run)),
        })
    });
    json!({ "runs": runs.collect::<Json>() })
}

pub fn outcome(run: &Run) -> Line {
    let Some(ending) = &run.ending else { return Line::styled(YELLOW, "not ended") };
    let words = match ending.outcome {
        RunOutcome::Succeeded => "succeeded",
        RunOutcome::CleanupIncomplete => "cleanup incomplete",
        RunOutcome::Failed => "failed",
        RunOutcome::RolledBack => "rolled back",
        RunOutcome::RollbackFailed => "rollback failed",
        RunOutcome::Skipped => "skipped",
        RunOutcome::Interrupted => "interrupted",
    };
    Line::styled(outcome_style(ending.outcome), words)
}

pub fn outcome_style(outcome: RunOutcome) -> Style {
    match outcome {
        RunOutcome::Succeeded => GREEN,
        RunOutcome::CleanupIncomplete | RunOutcome::Skipped | RunOutcome::Interrupted => YELLOW,
        RunOutcome::Failed | RunOutcome::RolledBack | RunOutcome::RollbackFailed => RED,
    }
}

fn errors(run: &Run) -> &[String] {
    run.ending.as_ref().map_or(&[], |ending| &ending.errors)
}
