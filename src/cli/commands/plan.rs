//! `cloudlane plan`

use std::path::PathBuf;

use clap::{Args, ValueHint};

use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::flags::{Inputs, check_writable};
use crate::cli::render::{self, markdown, plan_json};
use crate::cli::screen::{Screen, Stream};
use crate::cli::text::{DIM, Line, RED};
use crate::engine::{Job, Options, SavedPlan};
use crate::error::Result;
use crate::plan;

const EXAMPLES: &str = "\
Examples:
  cloudlane plan shop.yaml --stack shop
  cloudlane plan --markdown > comment.md                  The CDK app here, for a pull request
  cloudlane plan shop.yaml --stack shop --out shop.plan   Then: cloudlane deploy --plan shop.plan
  cloudlane plan shop.yaml --stack shop --check           Exit 5 unless it is deployed as it is";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Plan {
    #[command(flatten)]
    inputs: Inputs,
    /// Save the plan for `cloudlane deploy --plan`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: PlanFormat,
    /// Exit with 5 if anything would change
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    _unused: DeployOnly,
}

#[derive(Args)]
pub struct PlanFormat {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown that fits a pull-request comment
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl PlanFormat {
    pub fn print(&self, screen: &Screen, plan: &plan::Plan) {
        screen.diagnose(Stream::Messages, &plan.warnings);
        if self.json {
            screen.json(&plan_json::document(plan, &screen.redactor));
            screen.diagnose(Stream::Messages, &plan.refusals);
        } else if self.markdown {
            screen.document(&markdown::document(plan, &screen.redactor));
        } else {
            print(screen, plan);
        }
    }
}

/// Accepted, so that a script can give `plan` and `deploy` the same flags.
#[derive(Args)]
struct DeployOnly {
    #[arg(short, long, hide = true)]
    yes: bool,
    #[arg(long, hide = true)]
    concurrency: Option<String>,
    #[arg(long, hide = true)]
    lock_timeout: Option<String>,
}

impl Plan {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (screen, overrides) = (&context.screen, self.inputs.overrides()?);
        if let Some(out) = &self.out {
            self.inputs.check_is_not_read(out)?;
            check_writable(out)?;
        }
        let connection = context.connect_for(&self.inputs.selection()?, Options::default()).await?;
        let job = Job::Deploy(self.inputs.deployment(&connection, overrides).await?);
        let planned_run = connection.engine().plan(&job).await?;

        self.format.print(screen, &planned_run.plan);
        if let (Some(path), Job::Deploy(deployment)) = (&self.out, &job) {
            SavedPlan::new(&connection.accounts, deployment, &planned_run)?.write(path)?;
            let fate = if planned_run.plan.refusals.is_empty() { "applies it" } else { "will refuse it, as above" };
            screen.say(format_args!("Saved the plan to {}; `cloudlane deploy --plan` {fate}.", path.display()));
        }
        Ok(if self.check && !planned_run.plan.is_empty() { Outcome::Differences } else { Outcome::Done })
    }
}

fn print(screen: &Screen, plan: &plan::Plan) {
    let digest = Line::styled(DIM, format!("Digest: {}", plan.digest()));
    screen.print(Stream::Results, render::plan::lines(plan, &screen.redactor).chain([digest]));
    if !plan.refusals.is_empty() {
        screen.print(Stream::Results, [Line::default(), Line::styled(RED.bold(), "A deploy would be refused:")]);
        screen.diagnose(Stream::Results, &plan.refusals);
    }
}
