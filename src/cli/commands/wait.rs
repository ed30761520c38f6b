//! `cloudlane wait`

use std::time::Duration;

use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::lock_timeout;
use crate::cli::screen::Stream;
use crate::cli::text::{BOLD, Line, count};
use crate::engine::Options;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  cloudlane deploy network.yaml --stack network --no-wait
  cloudlane wait --stack network      Exit 1 if an operation that was left running has failed";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Wait {
    /// The stack's name
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// How long to wait for another run's lock, such as 30s or 10m [default: not at all]
    #[arg(long, value_name = "TIME", value_parser = lock_timeout)]
    lock_timeout: Option<Duration>,
    /// Accepted, so that a script can give it to every command. Nothing is asked.
    #[arg(short, long, hide = true)]
    yes: bool,
}

impl Wait {
    pub async fn run(self, context: &Context) -> Result<()> {
        let options = Options { lock_timeout: self.lock_timeout.unwrap_or_default(), ..Options::default() };
        let connection = context.connect(options).await?;
        let key = connection.locate(&self.stack).await?;
        let text = match connection.engine().wait(&key).await? {
            0 => format!("Nothing is running in stack {key}."),
            operations => format!("Stack {key}: {} ended well.", count(operations, "operation")),
        };
        context.screen.print(Stream::Results, [Line::styled(BOLD, text)]);
        Ok(())
    }
}
