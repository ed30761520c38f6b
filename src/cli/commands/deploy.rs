//! `cloudlane deploy`

use std::path::PathBuf;

use clap::{Args, ValueHint};
use futures::future::try_join_all;

use super::job;
use crate::apply::StackReport;
use crate::cli::context::{Connection, Context};
use crate::cli::deploy_flags::CdkDeploy;
use crate::cli::flags::{Applying, Inputs};
use crate::cli::render::deploy_json;
use crate::cli::screen::Stream;
use crate::engine::{Consent, Job, Options, SavedPlan};
use crate::error::{Error, Result};
use crate::source::StackOverrides;
use crate::state::{Outputs, RunOutcome};

const EXAMPLES: &str = "\
Examples:
  cloudlane deploy shop.yaml --stack shop -p TableName=orders
  cloudlane deploy shop.yaml --stack shop --local --timeline deploy.svg
  cloudlane deploy Api --yes             One stack of the CDK app here, and those it depends on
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
    #[command(flatten)]
    cdk: CdkDeploy,
}

impl Deploy {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut stacks = Vec::new();
        let result = self.deploy_and_write(context, &mut stacks).await;
        if self.json {
            context.screen.json(&deploy_json::document(&stacks, result.as_ref().err(), &context.screen.redactor));
        }
        result
    }

    async fn deploy_and_write(&self, context: &Context, stacks: &mut Vec<StackReport>) -> Result<()> {
        let (overrides, settings) = (self.inputs.overrides()?, self.inputs.selection()?.app_settings()?);
        let (options, file) =
            (self.cdk.options(&settings, self.applying.options()?), self.cdk.outputs_file(&settings)?);
        context.screen.diagnose(Stream::Messages, &self.cdk.warnings());
        let deployed =
            self.deploy(context, overrides, options, (self.json || file.is_some()).then_some(&mut *stacks)).await;
        deployed.and(file.map_or(Ok(()), |file| file.write(stacks, &context.screen.redactor)))
    }

    /// Fills in `stacks`, if they are wanted, once they are known.
    async fn deploy(
        &self,
        context: &Context,
        overrides: StackOverrides,
        mut options: Options,
        stacks: Option<&mut Vec<StackReport>>,
    ) -> Result<()> {
        options.speed.no_wait = self.no_wait;
        let (mut connection, job) = if let Some(path) = &self.plan {
            let saved = SavedPlan::read(path)?;
            let connection = context.connect(Options { consent: Consent::Given, ..options }).await?;
            saved.bind(&connection.engine(), &overrides.parameters)?;
            saved.enter(&connection.accounts).await?;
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
                if let Some(stacks) = stacks {
                    *stacks = report.stacks;
                }
                error.map_or(Ok(()), Err)
            }
            unapplied => {
                if let Some(stacks) = stacks {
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
