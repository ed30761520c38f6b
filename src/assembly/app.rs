//! Runs a CDK app the way the CDK's own command line does.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::lookups::{self, Lookup};
use super::settings::{Context, TextOrList};
use super::{APP_SETTINGS, AppSettings, Assembly, MANIFEST};
use crate::aws::Cloud;
use crate::error::{Error, ErrorKind, Result};
use crate::files::{temporary_file, unreadable, unwritable};
use crate::names::Environment;

const CONTEXT_VARIABLE: &str = "CDK_CONTEXT_JSON";
const CONTEXT_FILE_VARIABLE: &str = "CONTEXT_OVERFLOW_LOCATION_ENV";
/// A little under what the system allows for one environment variable.
const LONGEST_VARIABLE: usize = if cfg!(windows) { 32_000 } else { 131_000 };
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A look-up may need the answer of another, but no chain of them is this long.
const MOST_ROUNDS: usize = 20;

/// What flags say, which wins over the app's settings.
#[derive(Clone, Default)]
pub struct AppOptions {
    pub command: Option<String>,
    pub build: Option<String>,
    pub output: Option<PathBuf>,
    pub context: Vec<(String, String)>,
    pub no_lookups: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bundling {
    All,
    /// For a command that needs only the list of stacks.
    Skipped,
}

pub struct App {
    folder: PathBuf,
    command: TextOrList,
    build: Option<String>,
    output: PathBuf,
    context: Context,
    may_look_up: bool,
}

impl App {
    pub fn load(folder: &Path, settings: AppSettings, options: &AppOptions, bundling: Bundling) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(|cause| unreadable(path, cause));
        let folder = absolute(folder)?;
        let command = options.command.clone().map(TextOrList::Text).or(settings.app);
        let command = command.filter(|command| !command.items().concat().trim().is_empty()).ok_or_else(|| {
            Error::bad_input(format!("{} does not say how to run the app", folder.join(APP_SETTINGS).display()))
                .help(r#"add its command, such as "app": "node app.js""#)
        })?;
        let switches = [
            ("aws:cdk:enable-path-metadata", settings.path_metadata.unwrap_or(true)),
            ("aws:cdk:enable-asset-metadata", settings.asset_metadata.unwrap_or(true)),
            ("aws:cdk:disable-asset-staging", !settings.staging.unwrap_or(true)),
        ];
        let switched_on = switches.into_iter().filter(|(_, on)| *on);
        let mut context: Context = switched_on.map(|(key, _)| (key.to_owned(), json!(true))).collect();
        // An assembly without its bundles must not be found where a deploy would look for one.
        let (bundled, usual_output) = match bundling {
            Bundling::All => (json!(["**"]), "cdk.out"),
            Bundling::Skipped => (json!([]), "cdk.out/.unbundled"),
        };
        context.insert("aws:cdk:bundling-stacks".to_owned(), bundled);
        // Later ones win: what is written in cdk.json overrides a saved look-up.
        let looked_up = lookups::saved::read(&folder)?;
        context.extend([settings.user_context, looked_up, settings.context].into_iter().flatten());
        context.extend(options.context.iter().map(|(key, value)| (key.clone(), json!(value))));

        let output = options.output.clone().or(settings.output).unwrap_or_else(|| folder.join(usual_output));
        Ok(Self {
            command,
            build: options.build.clone().or(settings.build),
            output: absolute(&output)?,
            context,
            may_look_up: !options.no_lookups && settings.lookups.unwrap_or(true),
            folder,
        })
    }

    /// `environment` is the caller's, if there are credentials.
    pub async fn synthesize(mut self, environment: Option<&Environment>, cloud: Cloud<'_>) -> Result<Assembly> {
        if let Some(build) = &self.build {
            run("the build command", build, self.shell(build)).await?;
        }
        let named = self.folder.join(self.line());
        if named.is_dir() {
            return Assembly::read(&named);
        }
        let _lock = self.claim_output().await?;
        let mut failures = BTreeMap::new();
        for _ in 0..MOST_ROUNDS {
            let assembly = self.run_once(environment).await?;
            let missing = &assembly.missing_context;
            if missing.is_empty() || !self.may_look_up || matches!(cloud, Cloud::Offline) {
                return Ok(assembly);
            }
            // A look-up that rests on another's dummy value fails, and is not asked for again.
            let new: Vec<Lookup> =
                missing.values().filter(|lookup| !failures.contains_key(&lookup.key)).cloned().collect();
            if new.is_empty() {
                let lasting = missing.keys().filter_map(|key| failures.remove(key));
                return Err(Error::new(ErrorKind::BadInput, lasting.flat_map(|error: Error| error.diagnostics)));
            }
            failures.extend(self.look_up(&new, cloud).await?);
        }
        Err(Error::bad_input(format!("the app still asks for look-ups after {MOST_ROUNDS} runs"))
            .help("make sure that it asks the same on every run"))
    }

    /// Adds the answers to the context, and gives the failures.
    async fn look_up(&mut self, new: &[Lookup], cloud: Cloud<'_>) -> Result<Vec<(String, Error)>> {
        let (mut answers, mut failures) = (Context::new(), Vec::new());
        for (Lookup { key, provider, .. }, answer) in new.iter().zip(lookups::answer_all(new, cloud).await) {
            match answer {
                Ok(value) => drop(answers.insert(key.clone(), value)),
                Err(error) => {
                    self.context.insert(key.clone(), json!({"$providerError": error.to_string()}));
                    failures.push((key.clone(), error.context(format!("the app's {provider} look-up failed ({key})"))));
                }
            }
        }
        // The file is committed, so it holds only what AWS said.
        if matches!(cloud, Cloud::Aws(_)) && !answers.is_empty() {
            lookups::saved::add(&self.folder, &answers)?;
        }
        self.context.extend(answers);
        Ok(failures)
    }

    async fn run_once(&self, environment: Option<&Environment>) -> Result<Assembly> {
        // An old manifest must not pass for new. The rest stays, because the CDK reuses bundled assets.
        match fs::remove_file(self.output.join(MANIFEST)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(unwritable(&self.output, cause)),
            _ => {}
        }
        let (line, mut process) = (self.line(), self.process());
        process.env("CDK_OUTDIR", &self.output);
        if let Some(Environment { account, region }) = environment {
            process.env("CDK_DEFAULT_ACCOUNT", account.as_str()).env("CDK_DEFAULT_REGION", region.as_str());
        }
        let _context_file = pass_context(&mut process, &Json::Object(self.context.clone()).to_string())?;
        run("the app", &line, process).await?;

        if !self.output.join(MANIFEST).is_file() {
            let message = format!("the app `{line}` wrote no cloud assembly to {}", self.output.display());
            let help = r#"call app.synth(); if the app sets its own outdir, give that as "output" in cdk.json"#;
            return Err(Error::bad_input(message).help(help));
        }
        Assembly::read(&self.output)
    }

    fn line(&self) -> String {
        self.command.items().join(" ")
    }

    fn process(&self) -> Command {
        let line = self.line();
        let (program, arguments) = match self.command.items() {
            [script] if script.ends_with(".js") && self.folder.join(script).is_file() => ("node", self.command.items()),
            [program, arguments @ ..] if !arguments.is_empty() => (program.as_str(), arguments),
            _ => return self.shell(&line),
        };
        let mut process = Command::new(program);
        process.args(arguments).current_dir(&self.folder);
        process
    }

    fn shell(&self, line: &str) -> Command {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut process = Command::new(shell);
        process.args([flag, line]).current_dir(&self.folder);
        process
    }

    /// Waits until no other run writes to the output folder.
    async fn claim_output(&self) -> Result<File> {
        let failed = |cause| unwritable(&self.output, cause);
        fs::create_dir_all(&self.output).map_err(failed)?;
        let lock = File::create(self.output.join(".cloudlane.lock")).map_err(failed)?;
        // Any other failure means a file system without locks, which should not stop a lone run.
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(lock)
    }
}

/// The file, where one is needed, must outlive the process.
fn pass_context(process: &mut Command, context: &str) -> Result<Option<tempfile::NamedTempFile>> {
    if context.len() <= LONGEST_VARIABLE {
        process.env(CONTEXT_VARIABLE, context).env_remove(CONTEXT_FILE_VARIABLE);
        return Ok(None);
    }
    let file = temporary_file()?;
    fs::write(&file, context).map_err(|cause| unwritable(file.path(), cause))?;
    process.env(CONTEXT_VARIABLE, "{}").env(CONTEXT_FILE_VARIABLE, file.path());
    Ok(Some(file))
}

async fn run(what: &str, line: &str, mut process: Command) -> Result<()> {
    // Our own stdout is for results, which scripts parse.
    process.stdin(Stdio::null()).stdout(io::stderr()).kill_on_drop(true);
    match process.status().await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::bad_input(format!("{what} `{line}` failed ({status})"))
            .help("its own output is above; check also that its dependencies are installed")),
        Err(cause) => Err(Error::bad_input(format!("cannot start {what} `{line}`: {cause}"))
            .help(format!("check the command in {APP_SETTINGS}, and that its program is on the PATH"))),
    }
}
