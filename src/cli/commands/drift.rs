//! `cloudlane drift`

use clap::Args;

use super::job;
use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, ParameterFlags};
use crate::cli::guard_flags::DataLossFlag;
use crate::cli::render::drift;
use crate::cli::screen::Stream;
use crate::engine::Job;
use crate::error::{Error, ErrorKind, Result};

const EXAMPLES: &str = "\
Examples:
  cloudlane drift --stack shop                   Exit 5 if anything has drifted
  cloudlane drift --stack shop -p ApiKey=\"$KEY\"  Compare what reads a NoEcho parameter too
  cloudlane drift --stack shop --revert          Put the declared values back";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("given", |flag| flag.help("The deployed value of a NoEcho parameter, which state does not hold")))]
#[command(mut_arg("timeline", |flag| flag.requires("revert")))]
#[command(mut_arg("force_stateful_recreation", |flag| flag.requires("revert")))]
pub struct Drift {
    /// The stack
    #[arg(long, value_name = "NAME")]
    stack: String,
    #[command(flatten)]
    no_echo: ParameterFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Put the declared values back, and make deleted resources again
    #[arg(long)]
    revert: bool,
    #[command(flatten)]
    data_loss: DataLossFlag,
    #[command(flatten)]
    applying: Applying,
}

impl Drift {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (screen, no_echo) = (&context.screen, self.no_echo.parse()?);
        let connection = context.connect(self.applying.options()?).await?;
        let stack = connection.locate(&self.stack).await?;
        if self.revert || !no_echo.is_empty() {
            connection.engine().load(&stack).await?;
        }
        let useless = connection.engine().hold_deployed_values(std::slice::from_ref(&stack), &no_echo).await?;
        if !useless.is_empty() {
            return Err(Error::new(ErrorKind::BadInput, useless));
        }
        if self.json || !self.revert {
            let found = connection.engine().drift(&stack).await?;
            if self.json {
                screen.json(&drift::document(&found, &screen.redactor));
            } else {
                screen.print(Stream::Results, drift::lines(&found, &screen.redactor));
            }
            found.error().map_or(Ok(()), Err)?;
            if !self.revert {
                let has_drifted = found.resources.iter().any(|resource| resource.finding.is_drift());
                return Ok(if has_drifted { Outcome::Differences } else { Outcome::Done });
            }
        }
        let results = if self.json { Stream::Messages } else { Stream::Results };
        let job = Job::Revert { stack, lose_data: self.data_loss.allowed() };
        job::run(context, connection, &job, results, self.applying.timeline.as_deref()).await.map(|()| Outcome::Done)
    }
}
