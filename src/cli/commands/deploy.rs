//! `cloudlane deploy`

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::job;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, Inputs};
use crate::cli::screen::Stream;
use crate::engine::{Consent, Job, Options, SavedPlan};
use crate::error::Result;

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
    #[command(flatten)]
    applying: Applying,
}

impl Deploy {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (overrides, options) = (self.inputs.overrides()?, self.applying.options()?);
        let (connection, job) = if let Some(path) = &self.plan {
            let saved = SavedPlan::read(path)?;
            let connection = context.connect(Options { consent: Consent::Given, ..options }).await?;
            saved.bind(&connection.engine(), &overrides.parameters)?;
            (connection, Job::Saved(Box::new(saved)))
        } else {
            let connection = context.connect(options).await?;
            let deployment = self.inputs.deployment(&connection, overrides).await?;
            (connection, Job::Deploy(deployment))
        };
        job::run(context, connection, &job, Stream::Results, self.applying.timeline.as_deref()).await
    }
}
