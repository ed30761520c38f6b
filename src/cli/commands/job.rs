//! What `deploy`, `destroy` and `drift --revert` share: running a job and telling how it went.

use std::path::Path;

use crate::apply::{Report, Span};
use crate::cli::context::{Connection, Context};
use crate::cli::deploy_roles;
use crate::cli::render::activity::Naming;
use crate::cli::render::{outputs, speed, summary, timeline};
use crate::cli::screen::{Screen, Stream};
use crate::engine::{Console, Job};
use crate::error::{Diagnostic, Result};
use crate::state::RunOutcome;

/// The plan and the summary go to `results`.
pub async fn run(
    context: &Context,
    mut connection: Connection,
    job: &Job,
    results: Stream,
    timeline: Option<&Path>,
) -> Result<()> {
    let report = report(context, &mut connection, job, results, timeline).await?;
    report.as_ref().and_then(Report::error).map_or(Ok(()), Err)
}

/// As [`run`], but what fails once the run has begun is in the report. `None` if there was nothing to do.
pub async fn report(
    context: &Context,
    connection: &mut Connection,
    job: &Job,
    results: Stream,
    timeline: Option<&Path>,
) -> Result<Option<Report>> {
    let (screen, naming) = (&context.screen, Naming::among(job.keys().len()));
    deploy_roles::check(context, connection, job).await?;
    connection.terminal = context.terminal(connection.consent(), results, naming);
    if let Job::Saved(saved) = job {
        connection.terminal.show(saved.shown());
    }
    let result = connection.engine().run(job).await;
    let ended = connection.terminal.progress.finish();
    if let Some(path) = timeline {
        // Without a report, what was seen to end is all that is known.
        let spans = result.as_ref().ok().and_then(Option::as_ref).map_or(&ended, |report| &report.spans);
        if result.is_ok() || !spans.is_empty() {
            draw_timeline(screen, path, job, spans);
        }
    }
    let Some(report) = result? else {
        screen.print(results, [summary::nothing_to_do(job)]);
        return Ok(None);
    };
    if !report.spans.is_empty() {
        screen.say("");
    }
    screen.print(results, summary::lines(job, &report, naming));
    if matches!(job, Job::Deploy(_) | Job::Saved(_) | Job::Rollback(_)) {
        let hint =
            speed::hint(&report, connection.engine().options.speed).filter(|_| context.global.role_arn.is_none());
        screen.print(results, speed::left_running(&report).chain(hint));
        show_outputs(screen, &report, results);
    }
    Ok(Some(report))
}

/// The exit code tells how the run went, so a drawing that is lost is only a warning.
fn draw_timeline(screen: &Screen, path: &Path, job: &Job, spans: &[Span]) {
    if let Err(error) = std::fs::write(path, timeline::svg(&job.keys(), spans, &screen.redactor)) {
        let warning = Diagnostic::warning(format!("the timeline cannot be written to {}: {error}", path.display()));
        screen.diagnose(Stream::Messages, &[warning]);
    }
}

fn show_outputs(screen: &Screen, report: &Report, results: Stream) {
    let is_deployed = |outcome| matches!(outcome, RunOutcome::Succeeded | RunOutcome::CleanupIncomplete);
    for stack in report.stacks.iter().filter(|stack| is_deployed(stack.outcome)) {
        screen.print(results, outputs::section(&stack.key, &stack.outputs, &screen.redactor));
    }
}
