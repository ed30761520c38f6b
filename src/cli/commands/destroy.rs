//! `cloudlane destroy`

use std::path::Path;

use clap::Args;

use super::job;
use crate::cli::context::Context;
use crate::cli::flags::{Applying, ParameterFlags, Source};
use crate::cli::screen::Stream;
use crate::engine::{Consent, Job};
use crate::error::{Error, Result, Severity};
use crate::source::{self, SourceKind};

const EXAMPLES: &str = "\
Examples:
  cloudlane destroy --stack shop      By name; no template is needed
  cloudlane destroy ./infra --yes     Every stack of a CDK app";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("given", |flag| flag.help("The deployed value of a NoEcho parameter, for a custom resource's Delete")))]
pub struct Destroy {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    no_echo: ParameterFlags,
    /// Delete without the snapshot that a Snapshot policy asks for
    #[arg(long)]
    skip_final_snapshot: bool,
    /// The same as --yes
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    applying: Applying,
}

impl Destroy {
    pub async fn run(self, context: &Context) -> Result<()> {
        // A name alone means the same in every folder, unless it may select from an app.
        let by_name = self.source.has_only_names()
            && match source::classify(Path::new(".")) {
                Ok(SourceKind::Template(_)) => !self.source.stacks.is_empty(),
                kind => kind.is_err(),
            };
        if by_name && self.source.stacks.is_empty() {
            return Err(Error::bad_input("no stack was named, and this folder holds no app")
                .help("pass --stack NAME; `cloudlane state list` shows the stacks"));
        }
        let no_echo = self.no_echo.parse()?;
        let (selection, mut options) = (self.source.selection()?, self.applying.options()?);
        if self.force {
            options.consent = Consent::Given;
        }
        let connection =
            if by_name { context.connect(options).await? } else { context.connect_for(&selection, options).await? };
        let environment = connection.accounts.default_environment();
        let stacks = if by_name {
            crate::source::named(&self.source.stacks, &environment)?
        } else {
            let (stacks, warnings) = selection.keys(&environment, connection.cloud()).await?;
            context.screen.diagnose(Stream::Messages, &warnings);
            stacks
        };
        // A destroy that is run again must not trip on what the first one removed.
        let mut useless = connection.engine().hold_deployed_values(&stacks, &no_echo).await?;
        useless.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        context.screen.diagnose(Stream::Messages, &useless);
        let job = Job::Destroy { stacks, skip_final_snapshot: self.skip_final_snapshot };
        job::run(context, connection, &job, Stream::Results, self.applying.timeline.as_deref()).await
    }
}
