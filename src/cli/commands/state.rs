//! `cloudlane state`

use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Locking, lock_timeout};
use crate::cli::render::{history, state};
use crate::cli::screen::{Screen, Stream};
use crate::cli::text::{Line, count};
use crate::error::{Error, Result};
use crate::names::StackKey;
use crate::state::Survey;
use crate::value::Json;

const EXAMPLES: &str = "\
Examples:
  cloudlane state list
  cloudlane state show --stack shop --json
  cloudlane state history --stack shop
  cloudlane state template --stack shop
  cloudlane state forget Orders --stack shop
  cloudlane state mv Table Orders --stack shop
  cloudlane state unlock --stack shop";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct State {
    #[command(subcommand)]
    action: Action,
    /// The stack; every action but list needs it
    #[arg(long, global = true, value_name = "NAME")]
    stack: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Do not ask first
    #[arg(short, long, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the stacks of the region
    #[command(after_help = "Example:\n  cloudlane state list --region eu-west-1")]
    List,
    /// Show a stack's resources, unsettled operations and lock
    #[command(after_help = "Example:\n  cloudlane state show --stack shop")]
    Show,
    /// Show who changed a stack, when, and how it went
    #[command(after_help = "Example:\n  cloudlane state history --stack shop")]
    History,
    /// Print the template of a deploy, without the defaults of NoEcho parameters
    #[command(after_help = "Example:\n  cloudlane state template --stack shop --run 12")]
    Template {
        /// The number of a run in the history [default: the last deploy that succeeded]
        #[arg(long, value_name = "RUN")]
        run: Option<u64>,
    },
    /// Stop managing a whole stack, and leave its resources in the account
    #[command(after_help = "Example:\n  cloudlane state release --stack shop")]
    Release,
    /// Stop managing a resource, and leave it in the account
    #[command(after_help = "Example:\n  cloudlane state forget Orders --stack shop")]
    Forget {
        /// The logical id; Parent/Child in a nested stack
        id: String,
        /// How long to wait for another run's lock, such as 30s or 10m [default: not at all]
        #[arg(long, value_name = "TIME", value_parser = lock_timeout)]
        lock_timeout: Option<Duration>,
    },
    /// Give a resource another logical id, or hand it to another stack
    #[command(after_help = "Example:\n  cloudlane state mv Table Orders --stack shop --to-stack data")]
    Mv {
        /// The logical id; Parent/Child in a nested stack
        old: String,
        /// The id that the template has for it now
        new: String,
        /// The stack that takes it, in the same account and region [default: the same]
        #[arg(long, value_name = "NAME")]
        to_stack: Option<String>,
        /// How long to wait for another run's lock, such as 30s or 10m [default: not at all]
        #[arg(long, value_name = "TIME", value_parser = lock_timeout)]
        lock_timeout: Option<Duration>,
    },
    /// End another run's lock; if that run is alive, it stops at its next write
    #[command(after_help = "Example:\n  cloudlane state unlock --stack shop")]
    Unlock,
}

impl State {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, redactor) = (&context.screen, &context.screen.redactor);
        let lock_timeout = match self.action {
            Action::Forget { lock_timeout, .. } | Action::Mv { lock_timeout, .. } => lock_timeout,
            _ => None,
        };
        let connection = context.connect(Locking { yes: self.yes, lock_timeout }.options()).await?;
        let engine = connection.engine();
        match &self.action {
            Action::List => {
                let Survey { stacks, unreadable } = match &self.stack {
                    Some(name) => {
                        Survey { stacks: vec![engine.load(&connection.locate(name).await?).await?], unreadable: None }
                    }
                    None => engine.list().await?,
                };
                if stacks.is_empty() && unreadable.is_none() && !self.json {
                    screen.say(format_args!(
                        "There are no stacks in {}.",
                        connection.accounts.default_environment().region
                    ));
                }
                self.print(screen, || state::list_document(&stacks), || state::list(&stacks));
                unreadable.map_or(Ok(()), Err)?;
            }
            Action::Show => {
                let stored = engine.load(&self.key(&connection).await?).await?;
                self.print(screen, || state::document(&stored, redactor), || state::lines(&stored, redactor));
            }
            Action::History => {
                let state = engine.load(&self.key(&connection).await?).await?.state;
                self.print(screen, || history::document(&state, redactor), || history::lines(&state));
            }
            Action::Template { run } => {
                let text = engine.kept_template(&self.key(&connection).await?, *run).await?;
                if self.json { screen.json(&json!({ "template": text })) } else { screen.verbatim(&text) }
            }
            Action::Release => {
                let key = self.key(&connection).await?;
                let resources = engine.release(&key).await?;
                let line = format!("Released stack {key}, and left {} in the account.", count(resources, "resource"));
                self.print(screen, || json!({ "released": resources }), || vec![Line::of(line)]);
            }
            Action::Forget { id, .. } => {
                let forgotten = engine.forget(&self.key(&connection).await?, id).await?;
                let forgotten: Vec<String> = forgotten.iter().map(|what| redactor.scrub(what)).collect();
                let lines = || forgotten.iter().map(|what| Line::of(format!("Forgot {what}."))).collect();
                self.print(screen, || json!({ "forgotten": forgotten }), lines);
            }
            Action::Mv { old, new, to_stack, .. } => {
                let from = self.key(&connection).await?;
                let to = match to_stack {
                    Some(name) if let Ok(beside) = StackKey::parse(name, &from.environment()) => beside,
                    Some(path) => connection.locate(path).await?,
                    None => from.clone(),
                };
                let moves = engine.move_resource(&from, old, &to, new).await?;
                let moves: Vec<String> = moves.iter().map(|moved| redactor.scrub(&moved.to_string())).collect();
                if moves.is_empty() {
                    screen.say("An earlier run has made this move.");
                }
                let lines = || moves.iter().map(|moved| Line::of(format!("Moved {moved}."))).collect();
                self.print(screen, || json!({ "moved": moves }), lines);
            }
            Action::Unlock => {
                let key = self.key(&connection).await?;
                let holder = engine.break_lock(&key).await?;
                let line = match &holder {
                    Some(holder) => format!("Unlocked stack {key}, which was held by {}.", state::holder(holder)),
                    None => format!("Stack {key} is not locked."),
                };
                let document = || json!({ "unlocked": holder.as_ref().map(state::holder_document) });
                self.print(screen, document, || vec![Line::of(line)]);
            }
        }
        Ok(())
    }

    async fn key(&self, connection: &Connection) -> Result<StackKey> {
        let unnamed =
            Error::bad_input("no stack was named").help("pass --stack NAME; `cloudlane state list` shows them");
        connection.locate(self.stack.as_deref().ok_or(unnamed)?).await
    }

    fn print(&self, screen: &Screen, document: impl FnOnce() -> Json, lines: impl FnOnce() -> Vec<Line>) {
        if self.json { screen.json(&document()) } else { screen.print(Stream::Results, lines()) }
    }
}
