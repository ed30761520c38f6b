//! `cloudlane destroy`

use std::path::Path;

use clap::Args;

use super::job;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, Source};
use crate::cli::screen::Stream;
use crate::engine::Job;
use crate::error::{Error, Result};
use crate::source;

const EXAMPLES: &str = "\
Examples:
  cloudlane destroy --stack shop      By name; no template is needed
  cloudlane destroy ./infra --yes     Every stack of a CDK app";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Destroy {
    #[command(flatten)]
    source: Source,
    /// Delete without the snapshot that a Snapshot policy asks for
    #[arg(long)]
    skip_final_snapshot: bool,
    #[command(flatten)]
    applying: Applying,
}

impl Destroy {
    pub async fn run(self, context: &Context) -> Result<()> {
        let by_name = self.source.path.is_none() && source::classify(Path::new(".")).is_err();
        if by_name && self.source.stacks.is_empty() {
            return Err(Error::bad_input("no stack was named, and this folder holds no CDK app")
                .help("pass --stack NAME; `cloudlane state list` shows the stacks"));
        }
        let connection = context.connect(self.applying.options()?).await?;
        let environment = connection.accounts.default_environment();
        let stacks = if by_name {
            crate::source::named(&self.source.stacks, &environment)?
        } else {
            self.source.selection()?.keys(&environment, connection.account_check()).await?
        };
        let job = Job::Destroy { stacks, skip_final_snapshot: self.skip_final_snapshot };
        job::run(context, connection, &job, Stream::Results, self.applying.timeline.as_deref()).await
    }
}
