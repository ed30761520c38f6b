//! `cloudlane show`

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::plan::PlanFormat;
use crate::cli::context::Context;
use crate::engine::SavedPlan;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  cloudlane show shop.plan
  cloudlane show shop.plan --markdown > comment.md

It needs no credentials.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Show {
    /// What `cloudlane plan --out` saved
    #[arg(value_name = "PLAN_FILE", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    format: PlanFormat,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        self.format.print(&context.screen, &SavedPlan::read(&self.file)?.into_reviewed());
        Ok(())
    }
}
