//! `cloudlane plan`

use std::path::PathBuf;

use clap::{Args, ValueHint};

use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::deploy_roles;
use crate::cli::flags::{Inputs, check_writable};
use crate::cli::render::activity::Naming;
use crate::cli::render::{self, markdown, plan_json, speed};
use crate::cli::screen::{Screen, Stream};
use crate::cli::text::{DIM, Line, RED};
use crate::engine::{Detour, Job, Options, SavedPlan};
use crate::error::{ErrorKind, Result};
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
    /// Also say which changes `deploy --fast` sends through Cloud Control, and why
    #[arg(long)]
    fast: bool,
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
        self.print_with(screen, plan, None);
    }

    fn print_with(&self, screen: &Screen, plan: &plan::Plan, detours: Option<&[Detour]>) {
        screen.diagnose(Stream::Messages, &plan.warnings);
        if self.json {
            let through_cloud_control = detours.map(|detours| speed::detour_json(detours, &screen.redactor));
            screen.json(&Document { plan: plan_json::document(plan, &screen.redactor), through_cloud_control });
            screen.diagnose(Stream::Messages, &plan.refusals);
        } else if self.markdown {
            screen.document(&markdown::document(plan, &screen.redactor));
        } else {
            print(screen, plan);
        }
        if let Some(detours) = detours.filter(|_| !self.json && !plan.is_empty()) {
            let stream = if self.markdown { Stream::Messages } else { Stream::Results };
            screen.print(stream, speed::detour_lines(detours, Naming::among(plan.stacks.len())));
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
    #[arg(long, hide = true)]
    no_wait: bool,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<P> {
    #[serde(flatten)]
    plan: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    through_cloud_control: Option<serde_json::Value>,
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
        let planned_run = connection.engine().plan(&job).await;
        // A role that may not even read the state is the likeliest reason why another account cannot be planned.
        if let Err(error) = &planned_run
            && error.kind == ErrorKind::Failed
            && let Err(denied) = deploy_roles::check(context, &connection, &job).await
        {
            screen.diagnose(Stream::Messages, &error.diagnostics);
            return Err(denied);
        }
        let planned_run = planned_run?;

        let detours = self.fast.then(|| connection.engine().detours(&planned_run)).transpose()?;
        self.format.print_with(screen, &planned_run.plan, detours.as_deref());
        if let (Some(path), Job::Deploy(deployment)) = (&self.out, &job) {
            SavedPlan::new(&connection.accounts, deployment, &planned_run)?.write(path)?;
            let fate = if planned_run.plan.refusals.is_empty() { "applies it" } else { "will refuse it, as above" };
            screen.say(format_args!("Saved the plan to {}; `cloudlane deploy --plan` {fate}.", path.display()));
        }
        Ok(if self.check && !planned_run.plan.is_empty() { Outcome::Differences } else { Outcome::Done })
    }
}

fn print(screen: &Screen, plan: &plan::Plan) {
    let accounts = render::plan::accounts(plan).map(|accounts| Line::styled(DIM, accounts));
    let digest = Line::styled(DIM, format!("Digest: {}", plan.digest()));
    screen.print(Stream::Results, render::plan::lines(plan, &screen.redactor).chain(accounts).chain([digest]));
    if !plan.refusals.is_empty() {
        screen.print(Stream::Results, [Line::default(), Line::styled(RED.bold(), "A deploy would be refused:")]);
        screen.diagnose(Stream::Results, &plan.refusals);
    }
}
