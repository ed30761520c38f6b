//! `cloudlane watch`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::Args;

use super::job;
use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Applying, Inputs};
use crate::cli::screen::Stream;
use crate::cli::text::{BOLD, Line, count};
use crate::engine::Job;
use crate::error::Result;
use crate::source::{Scope, Watcher};

const EXAMPLES: &str = "\
Examples:
  cloudlane watch --fast                            The SAM app, CDK app or project here
  cloudlane watch shop.yaml --stack shop --local";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Watch {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    applying: Applying,
}

/// What lasts from one deploy to the next.
struct Watching<'a> {
    command: &'a Watch,
    context: &'a Context,
    connection: Connection,
    watcher: Watcher,
    /// `--replace=ID` asks for one replacement, not for one at each save.
    has_deployed: bool,
}

impl Watch {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, interrupt) = (&context.screen, &context.interrupt);
        let connection = context.connect_for(&self.inputs.selection()?, self.applying.options()?).await?;
        let watcher = Watcher::new(self.applying.timeline.as_deref())?;
        let mut watching = Watching { command: &self, context, connection, watcher, has_deployed: false };
        watching.watch_source()?;
        watching.connection.engine().confirm("Deploy now, and again at each save without asking?")?;
        watching.watcher.look()?;
        loop {
            let deployed = watching.deploy().await;
            interrupt.end_applying();
            match deployed {
                ended if interrupt.token.is_cancelled() => return ended,
                Ok(()) => {}
                Err(error) => screen.diagnose(Stream::Messages, &error.diagnostics),
            }
            screen.say("\nWatching for changes. Ctrl-C stops.");
            let Some(changed) = interrupt.token.run_until_cancelled(watching.watcher.changes()).await else {
                return Ok(());
            };
            screen.print(Stream::Messages, [Line::default(), announcement(&changed?)]);
        }
    }
}

impl Watching<'_> {
    fn watch_source(&mut self) -> Result<()> {
        let (inputs, now) = (&self.command.inputs, SystemTime::now());
        inputs.selection()?.watched()?.into_iter().for_each(|scope| self.watcher.add(scope, now));
        self.watch_files(inputs.parameter_files().iter().cloned(), now)
    }

    fn watch_files(&mut self, paths: impl IntoIterator<Item = PathBuf>, read: SystemTime) -> Result<()> {
        for path in paths {
            // An app's own settings decide for all that is in its folder, its output included.
            if !self.watcher.has_scope_around(&path) {
                self.watcher.add(Scope::whole(&path)?, read);
            }
        }
        Ok(())
    }

    async fn deploy(&mut self) -> Result<()> {
        let (Watch { inputs, applying }, began) = (self.command, SystemTime::now());
        self.connection.begin_unasked_run();
        self.watch_source()?;
        let mut deployment = inputs.deployment(&self.connection, inputs.overrides()?).await?;
        if self.has_deployed {
            deployment.replace.ids.clear();
        }
        let (job, timeline) = (Job::Deploy(deployment), applying.timeline.as_deref());
        let report = job::report(self.context, &mut self.connection, &job, Stream::Results, timeline).await;
        // Only compiling finds a template's code, includes and nested stacks.
        let templates = job.deployment().into_iter().flat_map(|deployment| &deployment.sources);
        self.watch_files(templates.flat_map(|source| source.local_inputs()), began)?;
        report?.and_then(|report| report.error()).map_or(Ok(()), Err)?;
        self.has_deployed = true;
        Ok(())
    }
}

fn announcement(changed: &BTreeSet<PathBuf>) -> Line {
    let here = std::env::current_dir().unwrap_or_default();
    let shown = |path: &Path| path.strip_prefix(&here).unwrap_or(path).display().to_string();
    let others = (changed.len() > 1).then(|| format!(" and {}", count(changed.len() - 1, "other file")));
    let first = changed.first().map(|path| shown(path)).unwrap_or_default();
    Line::styled(BOLD, format!("Changed: {first}{}", others.unwrap_or_default()))
}
