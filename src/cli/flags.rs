//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueHint};

use super::context::Connection;
use super::guard_flags::Guarding;
use super::help::headings;
use super::packaging_flags::Packaging;
use super::prompt;
pub use super::source_flags::Source;
use crate::apply::Speed;
use crate::engine::{Consent, Deployment, Options};
use crate::error::{Error, Result};
use crate::source::{Selection, StackOverrides, reset_parameters};
use crate::template::{Parameters, read_parameter_file};

#[derive(Args)]
pub struct ParameterFlags {
    /// A parameter's value; in an app, STACK:KEY=VALUE is for one stack
    // Parsed later, because clap would quote a malformed value, which may be a secret.
    #[arg(short = 'p', long = "parameter", value_name = "KEY=VALUE")]
    given: Vec<String>,
    /// A JSON or YAML file of parameter values, or KEY=VALUE; the later wins, and -p wins over all
    #[arg(long = "parameters", value_name = "FILE", value_hint = ValueHint::FilePath)]
    parameter_files: Vec<PathBuf>,
}

impl ParameterFlags {
    pub fn parse(&self) -> Result<Parameters> {
        let parse = |(index, text): (usize, &String)| {
            let (name, value) = pair(text).map_err(|_| {
                Error::bad_input(format!("-p number {} is not of the form KEY=VALUE", index + 1))
                    .help("write the name, an equals sign and the value as one word, such as -p Stage=prod")
            })?;
            Ok((name, value.into()))
        };
        let given: Parameters = self.given.iter().enumerate().map(parse).collect::<Result<_>>()?;
        let read = |word: &PathBuf| match word.to_str().filter(|_| !word.exists()).and_then(|text| pair(text).ok()) {
            Some((name, value)) => Ok(Parameters::from_iter([(name, value.into())])),
            None => read_parameter_file(word),
        };
        let files = self.parameter_files.iter().map(read).collect::<Result<Vec<_>>>()?;
        Ok(files.into_iter().flatten().chain(given).collect())
    }
}

/// What a template is compiled with.
#[derive(Args)]
pub struct Values {
    #[command(flatten)]
    parameters: ParameterFlags,
    /// A tag for every resource; those given replace the stack's, and with none the stack keeps its own
    #[arg(short = 't', long = "tag", alias = "tags", value_name = "KEY=VALUE", value_parser = tag, help_heading = headings::STACK)]
    tags: Vec<(String, String)>,
    /// Go on without CreationPolicy and cfn-init, which need the CloudFormation service; no WaitCondition waits
    #[arg(long, help_heading = headings::STACK)]
    without_signals: bool,
    #[command(flatten)]
    packaging: Packaging,
}

impl Values {
    pub fn overrides(&self) -> Result<StackOverrides> {
        let parameters = self.parameters.parse()?;
        let tags = (!self.tags.is_empty()).then(|| self.tags.iter().cloned().collect());
        Ok(StackOverrides {
            parameters,
            tags,
            termination_protection: None,
            without_signals: self.without_signals,
            expanding: self.packaging.options(),
        })
    }
}

/// All that `plan` and `deploy` make a plan from.
#[derive(Args)]
pub struct Inputs {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    values: Values,
    /// Remove the tags that earlier runs gave the stack
    #[arg(long, conflicts_with = "tags", help_heading = headings::STACK)]
    clear_tags: bool,
    /// Refuse to destroy the stack until this is turned off
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = headings::STACK)]
    termination_protection: Option<bool>,
    /// Forget a parameter's value, so that it follows its default again
    #[arg(long, value_name = "KEY", help_heading = headings::STACK)]
    reset_parameter: Vec<String>,
    #[command(flatten)]
    guarding: Guarding,
    /// Overrides `"rollback": false` in cdk.json
    #[arg(long, hide = true, conflicts_with = "no_rollback")]
    rollback: bool,
}

impl Inputs {
    /// The arguments whose effect a saved plan already holds.
    pub const FIXED_BY_A_PLAN: [&str; 22] = [
        "words",
        "all",
        "exclusively",
        "app",
        "output",
        "build",
        "no_lookups",
        "stacks",
        "context",
        "tags",
        "without_signals",
        "artifact_bucket",
        "image_repository",
        "macros",
        "clear_tags",
        "termination_protection",
        "reset_parameter",
        "replace",
        "force_stateful_recreation",
        "revert_drift",
        "refactor",
        "no_rollback",
    ];

    pub fn selection(&self) -> Result<Selection> {
        self.source.selection()
    }

    pub fn overrides(&self) -> Result<StackOverrides> {
        let (overrides, settings) = (self.values.overrides()?, self.selection()?.app_settings()?);
        let tags = overrides.tags.or_else(|| self.clear_tags.then(Default::default)).or_else(|| settings.tags());
        Ok(StackOverrides { tags, termination_protection: self.termination_protection, ..overrides })
    }

    pub fn parameter_files(&self) -> &[PathBuf] {
        &self.values.parameters.parameter_files
    }

    /// Refuses to write over a file that the command reads.
    pub fn check_is_not_read(&self, output: &Path) -> Result<()> {
        let Ok(written) = output.canonicalize() else { return Ok(()) };
        let read = [self.source.selection()?.source].into_iter().chain(self.parameter_files().to_vec());
        if read.filter_map(|path| path.canonicalize().ok()).any(|path| path == written) {
            return Err(Error::bad_input(format!("{} is an input, and would be overwritten", output.display())));
        }
        Ok(())
    }

    pub async fn deployment(&self, connection: &Connection, overrides: StackOverrides) -> Result<Deployment> {
        let (environment, selection) = (connection.accounts.default_environment(), self.selection()?);
        let mut sources = selection.sources(&environment, connection.cloud(), &overrides.parameters).await?;
        reset_parameters(&mut sources, &self.reset_parameter)?;
        let mut deployment = self.guarding.deployment(sources, overrides);
        deployment.roll_back &= self.rollback || selection.app_settings()?.rollback.unwrap_or(true);
        Ok(deployment)
    }
}

/// For a command that takes a stack's lock.
#[derive(Args)]
pub struct Locking {
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
    /// How long to wait for another run's lock, such as 30s or 10m [default: not at all]
    #[arg(long, value_name = "TIME", value_parser = lock_timeout, help_heading = headings::RUN)]
    pub lock_timeout: Option<Duration>,
}

impl Locking {
    pub fn options(&self) -> Options {
        let consent = match (self.yes, prompt::is_possible()) {
            (true, _) => Consent::Given,
            (false, true) => Consent::Ask,
            (false, false) => Consent::Withheld,
        };
        Options { consent, lock_timeout: self.lock_timeout.unwrap_or_default(), ..Options::default() }
    }
}

/// For a command that changes resources.
#[derive(Args)]
pub struct Applying {
    #[command(flatten)]
    locking: Locking,
    /// How many operations may be under way at once [default: 500]
    #[arg(long, value_name = "N", value_parser = concurrency, help_heading = headings::RUN)]
    concurrency: Option<NonZeroUsize>,
    /// Call services directly where that is quicker: roles, policies, queues, topics, rules, log groups, buckets,
    /// tables and function code
    #[arg(long)]
    fast: bool,
    /// Draw every operation on a time axis, with the chain that set the total time marked
    #[arg(long, value_name = "FILE.svg", value_hint = ValueHint::FilePath, help_heading = headings::RUN)]
    pub timeline: Option<PathBuf>,
}

impl Applying {
    pub fn options(&self) -> Result<Options> {
        self.timeline.as_deref().map(check_writable).transpose()?;
        let options = self.locking.options();
        let speed = Speed { fast: self.fast, ..options.speed };
        Ok(Options { concurrency: self.concurrency.unwrap_or(options.concurrency), speed, ..options })
    }
}

/// Leaves the file as it is.
pub fn check_writable(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names_a_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    let tried = if path.exists() || names_a_folder {
        std::fs::OpenOptions::new().append(true).open(path)
    } else {
        tempfile::tempfile_in(folder)
    };
    tried.map(drop).map_err(|error| Error::bad_input(format!("{} cannot be written: {}", path.display(), error.kind())))
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("it needs a name and an =")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn tag(text: &str) -> Result<(String, String), &'static str> {
    crate::names::check_tag_key(text).and_then(|()| pair(text))
}

fn concurrency(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "it must be a whole number, 1 or more")
}

/// A bare number counts seconds.
pub fn lock_timeout(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let time = time.map_err(|error| format!("{error}; write a time like 30s or 10m"))?;
    if time <= LONGEST { Ok(time) } else { Err("the longest wait is 7 days".to_owned()) }
}
