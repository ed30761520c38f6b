//! `cloudlane diff`, which is the CDK's word for `plan`.

use clap::Args;

use super::plan::Plan;
use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::error::Result;

pub const EXAMPLES: &str = "\
Examples:
  cloudlane diff Api
  cloudlane diff --all --fail   Exit 5 if anything would change";

#[derive(Args)]
#[command(mut_arg("check", |flag| flag.long("fail").alias("check")))]
pub struct Diff {
    #[command(flatten)]
    plan: Plan,
    /// Stacks with no changes are left out anyway
    #[arg(short, long, hide = true)]
    quiet: bool,
    /// There never is a change set
    #[arg(long, hide = true, alias = "no-changeset")]
    no_change_set: bool,
}

impl Diff {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        self.plan.run(context).await
    }
}
