//! `cloudlane deploy`

use std::path::PathBuf;

use clap::{Args, ValueHint};
use futures::future::try_join_all;

use super::job;
use crate::apply::StackReport;
use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Applying, Inputs};
use crate::cli::render::deploy_json;
use crate::cli::screen::Stream;
use crate::engine::{Consent, Job, Options, SavedPlan};
use crate::error::{Error, Result};
use crate::state::{Outputs, RunOutcome};

const EXAMPLES: &str = "\
Examples:
  cloudlane deploy shop.yaml --stack shop -p TableName=orders
  cloudlane deploy shop.yaml --stack shop --local --timeline deploy.svg
  cloudlane deploy --stack Api --yes     One stack of the CDK app here, and those it depends on
  cloudlane deploy --plan shop.plan      Exactly what `cloudlane plan --out` saved";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Deploy {
    #[command(flatten)]
    inputs: Inputs,
    /// Apply a saved plan, without asking; -p is then only for NoEcho values
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = Inputs::FIXED_BY_A_PLAN)]
    plan: Option<PathBuf>,
    /// Print how each stack ended as JSON, whatever the exit code; the plan then goes to stderr
    #[arg(long)]
    json: bool,
    /// Return once all that is left has been accepted, and nothing needs its result; `wait` collects it
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    applying: Applying,
}

impl Deploy {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut stacks = Vec::new();
        let result = self.deploy(context, &mut stacks).await;
        if self.json {
            context.screen.json(&deploy_json::document(&stacks, result.as_ref().err(), &context.screen.redactor));
        }
        result
    }

    /// Fills in `stacks` for `--json`, once they are known.
    async fn deploy(&self, context: &Context, stacks: &mut Vec<StackReport>) -> Result<()> {
        let (overrides, mut options) = (self.inputs.overrides()?, self.applying.options()?);
        options.speed.no_wait = self.no_wait;
        let (mut connection, job) = if let Some(path) = &self.plan {
            let saved = SavedPlan::read(path)?;
            let connection = context.connect(Options { consent: Consent::Given, ..options }).await?;
            saved.bind(&connection.engine(), &overrides.parameters)?;
            (connection, Job::Saved(Box::new(saved)))
        } else {
            let connection = context.connect_for(&self.inputs.selection()?, options).await?;
            let deployment = self.inputs.deployment(&connection, overrides).await?;
            (connection, Job::Deploy(deployment))
        };
        let results = if self.json { Stream::Messages } else { Stream::Results };
        match job::report(context, &mut connection, &job, results, self.applying.timeline.as_deref()).await {
            Ok(Some(report)) => {
                let error = report.error();
                *stacks = report.stacks;
                error.map_or(Ok(()), Err)
            }
            unapplied => {
                if self.json {
                    *stacks = as_they_stand(&connection, &job, unapplied.as_ref().err()).await?;
                }
                unapplied.map(drop)
            }
        }
    }
}

/// For a deploy that had nothing to do, or that `error` stopped.
async fn as_they_stand(connection: &Connection, job: &Job, error: Option<&Error>) -> Result<Vec<StackReport>> {
    let reports = job.keys().into_iter().map(async |key| {
        let (outcome, outputs) = match error {
            Some(_) => (RunOutcome::Failed, Outputs::new()),
            None => (RunOutcome::Succeeded, connection.accounts.load(&key).await?.state.outputs),
        };
        Ok(StackReport { key, outcome, errors: error.into_iter().cloned().collect(), outputs })
    });
    try_join_all(reports).await
}
