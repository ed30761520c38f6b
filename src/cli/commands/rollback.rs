//! `cloudlane rollback`

use clap::Args;

use super::job;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, ParameterFlags};
use crate::cli::guard_flags::Guarding;
use crate::cli::screen::Stream;
use crate::error::Result;
use crate::source::StackOverrides;

const EXAMPLES: &str = "\
Examples:
  cloudlane rollback --stack shop                    To the successful deploy before the last one
  cloudlane rollback --stack shop --to 12            To a run that `cloudlane state history` shows
  cloudlane rollback --stack shop -p ApiKey=\"$KEY\"   State holds no NoEcho value

It needs no checkout, and is planned and guarded like any deploy.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Rollback {
    /// The stack
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// The number of the run to go back to [default: the successful deploy before the last one]
    #[arg(long, value_name = "RUN")]
    to: Option<u64>,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    guarding: Guarding,
    #[command(flatten)]
    applying: Applying,
}

impl Rollback {
    pub async fn run(self, context: &Context) -> Result<()> {
        let overrides = StackOverrides { parameters: self.parameters.parse()?, ..StackOverrides::default() };
        let connection = context.connect(self.applying.options()?).await?;
        let (key, flags) = (connection.locate(&self.stack).await?, self.guarding.deployment(Vec::new(), overrides));
        let (run, job) = connection.engine().rollback(&key, self.to, flags).await?;
        context.screen.say(format_args!("Going back to run {run} of stack {key}; --to names another."));
        job::run(context, connection, &job, Stream::Results, self.applying.timeline.as_deref()).await
    }
}
