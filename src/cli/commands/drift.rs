//! `cloudlane drift`

use clap::Args;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::job;
use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, ParameterFlags};
use crate::cli::guard_flags::DataLossFlag;
use crate::cli::render::drift;
use crate::cli::screen::Screen;
use crate::cli::screen::Stream;
use crate::cli::text::{Line, count};
use crate::engine::Engine;
use crate::engine::Job;
use crate::error::{Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::state::Survey;

const STACKS_SIDE_BY_SIDE: usize = 4;

const EXAMPLES: &str = "\
Examples:
  cloudlane drift --stack shop                   Exit 5 if anything has drifted
  cloudlane drift --stack shop -p ApiKey=\"$KEY\"  Compare what reads a NoEcho parameter too
  cloudlane drift --stack shop --revert          Put the declared values back
  cloudlane drift --all --record                 Watch undeclared values too, from now on";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("given", |flag| flag.help("The deployed value of a NoEcho parameter, which state does not hold")))]
#[command(mut_arg("timeline", |flag| flag.requires("revert")))]
#[command(mut_arg("force_stateful_recreation", |flag| flag.requires("revert")))]
pub struct Drift {
    /// The stack
    #[arg(long, value_name = "NAME", required_unless_present = "all")]
    stack: Option<String>,
    /// Every stack in the account and region
    #[arg(long, conflicts_with_all = ["stack", "revert"])]
    all: bool,
    /// Accept the undeclared values as they are, and report any later change to them
    #[arg(long, conflicts_with_all = ["revert", "json"])]
    record: bool,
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
        let no_echo = self.no_echo.parse()?;
        let connection = context.connect(self.applying.options()?).await?;
        let engine = connection.engine();
        let (stacks, unreadable) = match &self.stack {
            Some(name) => (vec![connection.locate(name).await?], None),
            None => {
                let Survey { stacks, unreadable } = engine.list().await?;
                (stacks.into_iter().map(|stored| stored.state.key).collect(), unreadable)
            }
        };
        if !self.all && (self.revert || !no_echo.is_empty()) {
            try_join_all(stacks.iter().map(|stack| engine.load(stack))).await?;
        }
        let useless = engine.hold_deployed_values(&stacks, &no_echo).await?;
        if !useless.is_empty() {
            return Err(Error::new(ErrorKind::BadInput, useless));
        }

        let outcome = match (self.record, self.revert && !self.json) {
            (true, _) => record(&context.screen, &engine, &stacks).await?,
            (false, true) => Outcome::Done,
            (false, false) => self.report(&context.screen, &engine, &stacks).await?,
        };
        let Some(stack) = stacks.into_iter().next().filter(|_| self.revert) else {
            return unreadable.map_or(Ok(outcome), Err);
        };
        let results = if self.json { Stream::Messages } else { Stream::Results };
        let job = Job::Revert { stack, lose_data: self.data_loss.allowed() };
        job::run(context, connection, &job, results, self.applying.timeline.as_deref()).await.map(|()| Outcome::Done)
    }

    async fn report(&self, screen: &Screen, engine: &Engine<'_>, stacks: &[StackKey]) -> Result<Outcome> {
        let found: Vec<_> =
            stream::iter(stacks).map(|stack| engine.drift(stack)).buffered(STACKS_SIDE_BY_SIDE).try_collect().await?;
        if self.json {
            screen.json(&drift::document(&found, &screen.redactor));
        } else if found.is_empty() {
            screen.print(Stream::Results, [Line::of("There are no stacks here.")]);
        } else {
            screen.print(Stream::Results, found.iter().flat_map(|stack| drift::lines(stack, &screen.redactor)));
        }
        let unread: Vec<_> =
            found.iter().filter_map(|stack| stack.error()).flat_map(|error| error.diagnostics).collect();
        if !unread.is_empty() {
            return Err(Error::new(ErrorKind::Failed, unread));
        }
        let has_drifted = found.iter().flat_map(|stack| &stack.resources).any(|resource| resource.finding.is_drift());
        Ok(if has_drifted { Outcome::Differences } else { Outcome::Done })
    }
}

async fn record(screen: &Screen, engine: &Engine<'_>, stacks: &[StackKey]) -> Result<Outcome> {
    for stack in stacks {
        let values = count(engine.record_undeclared(stack).await?, "undeclared value");
        screen.print(Stream::Results, [Line::of(format!("Stack {stack}: watching {values}."))]);
    }
    Ok(Outcome::Done)
}
