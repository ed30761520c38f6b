//! `cloudlane drift`

use std::collections::HashSet;

use clap::Args;
use secrecy::ExposeSecret;

use super::job;
use crate::cli::Outcome;
use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Applying, ParameterFlags};
use crate::cli::render::drift;
use crate::cli::screen::Stream;
use crate::engine::Job;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::template::Parameters;
use crate::value::{Revealed, Secret};

const EXAMPLES: &str = "\
Examples:
  cloudlane drift --stack shop                   Exit 5 if anything has drifted
  cloudlane drift --stack shop -p ApiKey=\"$KEY\"  Compare what reads a NoEcho parameter too
  cloudlane drift --stack shop --revert          Put the declared values back";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("given", |flag| flag.help("The deployed value of a NoEcho parameter, which state does not hold")))]
#[command(mut_arg("timeline", |flag| flag.requires("revert")))]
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
    /// Allow the revert to replace a resource that holds data
    #[arg(long, requires = "revert")]
    force_stateful_recreation: bool,
    #[command(flatten)]
    applying: Applying,
}

impl Drift {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (screen, no_echo) = (&context.screen, self.no_echo.parse()?);
        let connection = context.connect(self.applying.options()?).await?;
        let stack = connection.stack(&self.stack)?;
        if self.revert || !no_echo.is_empty() {
            hold_no_echo_values(&connection, &stack, &no_echo).await?;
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
        let job = Job::Revert { stack, lose_data: self.force_stateful_recreation };
        job::run(context, connection, &job, results, self.applying.timeline.as_deref()).await.map(|()| Outcome::Done)
    }
}

/// Also makes sure that the stack exists. A value is taken only if it is the one that was deployed.
async fn hold_no_echo_values(connection: &Connection, stack: &StackKey, given: &Parameters) -> Result<()> {
    let (account, stored) = (&connection.account, connection.engine().load(stack).await?);
    let deployed: HashSet<&Secret> =
        stored.state.records().flat_map(|(_, record)| record.applied().secrets()).collect();
    let names = deployed.iter().filter_map(|secret| match secret {
        Secret::Parameter { name, .. } => Some(name.as_str()),
        _ => None,
    });
    let mut mistakes = Vec::new();
    for (name, text) in given {
        let secret = Secret::parameter(&account.environment(), &stack.name, name, text.expose_secret())?;
        if deployed.contains(&secret) {
            account.hold_secret(secret, Revealed::new(text.expose_secret().into()));
        } else if names.clone().any(|known| known == name) {
            let differs = Diagnostic::error(format!("stack {stack} was deployed with another value of {name}"));
            mistakes.push(differs.help("give that value here; only `cloudlane deploy` changes it"));
        } else {
            let unknown = Diagnostic::error(format!("no resource of stack {stack} reads a NoEcho parameter {name}"));
            mistakes.push(unknown.help("with drift, -p is only for NoEcho values").suggest(name, names.clone()));
        }
    }
    if mistakes.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
}
