//! Runs a CDK app the way the CDK's own command line does.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use tokio::process::Command;

use super::{APP_SETTINGS, Assembly, MANIFEST};
use crate::error::{Error, Result};
use crate::files::{read_json, temporary_file, unreadable, unwritable};
use crate::names::Environment;

const CONTEXT_VARIABLE: &str = "CDK_CONTEXT_JSON";
const CONTEXT_FILE_VARIABLE: &str = "CONTEXT_OVERFLOW_LOCATION_ENV";
/// A little under what the system allows for one environment variable.
const LONGEST_VARIABLE: usize = if cfg!(windows) { 32_000 } else { 131_000 };
const LOCK_POLL: Duration = Duration::from_millis(100);

type Context = Map<String, Json>;

/// `cdk.json`, or the user's defaults in `~/.cdk.json`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Settings {
    app: Option<String>,
    build: Option<String>,
    output: Option<PathBuf>,
    path_metadata: Option<bool>,
    asset_metadata: Option<bool>,
    staging: Option<bool>,
    context: Context,
}

pub struct App {
    folder: PathBuf,
    command: String,
    build: Option<String>,
    output: PathBuf,
    context: Context,
}

impl App {
    pub fn load(folder: &Path, home: Option<&Path>) -> Result<Self> {
        let folder = std::path::absolute(folder).map_err(|cause| unreadable(folder, cause))?;
        let settings_file = folder.join(APP_SETTINGS);
        let project: Settings = read_json(&settings_file)?;
        let user: Settings = home.map(|home| read_if_present(&home.join(".cdk.json"))).transpose()?.unwrap_or_default();
        let looked_up: Context = read_if_present(&folder.join("cdk.context.json"))?;

        let command = project.app.or(user.app).filter(|app| !app.trim().is_empty()).ok_or_else(|| {
            Error::bad_input(format!("{} does not say how to run the app", settings_file.display()))
                .help(r#"add its command, such as "app": "node app.js""#)
        })?;
        let switches = [
            ("aws:cdk:enable-path-metadata", project.path_metadata.or(user.path_metadata).unwrap_or(true)),
            ("aws:cdk:enable-asset-metadata", project.asset_metadata.or(user.asset_metadata).unwrap_or(true)),
            ("aws:cdk:disable-asset-staging", !project.staging.or(user.staging).unwrap_or(true)),
        ];
        let switched_on = switches.into_iter().filter(|(_, on)| *on);
        let mut context: Context = switched_on.map(|(key, _)| (key.to_owned(), json!(true))).collect();
        context.insert("aws:cdk:bundling-stacks".to_owned(), json!(["**"]));
        // Later ones win: what is written in cdk.json overrides a cached look-up.
        context.extend([user.context, looked_up, project.context].into_iter().flatten());

        let output = folder.join(project.output.or(user.output).unwrap_or_else(|| "cdk.out".into()));
        Ok(Self { folder, command, build: project.build.or(user.build), output, context })
    }

    pub async fn synthesize(mut self, environment: &Environment, arguments: &[(String, String)]) -> Result<Assembly> {
        if let Some(build) = &self.build {
            run("the build command", build, self.shell(build)).await?;
        }
        let named = self.folder.join(&self.command);
        if named.is_dir() {
            return Assembly::read(&named);
        }

        let _lock = self.claim_output().await?;
        let mut process = if named.is_file() && self.command.ends_with(".js") {
            let mut node = Command::new("node");
            node.arg(&named).current_dir(&self.folder);
            node
        } else {
            self.shell(&self.command)
        };
        process.env("CDK_OUTDIR", &self.output);
        process.env("CDK_DEFAULT_ACCOUNT", environment.account.as_str());
        process.env("CDK_DEFAULT_REGION", environment.region.as_str());
        self.context.extend(arguments.iter().map(|(key, value)| (key.clone(), json!(value))));
        let _context_file = pass_context(&mut process, &Json::Object(self.context).to_string())?;
        run("the app", &self.command, process).await?;

        if !self.output.join(MANIFEST).is_file() {
            let message = format!("the app `{}` wrote no cloud assembly to {}", self.command, self.output.display());
            let help = r#"call app.synth(); if the app sets its own outdir, give that as "output" in cdk.json"#;
            return Err(Error::bad_input(message).help(help));
        }
        Assembly::read(&self.output)
    }

    fn shell(&self, line: &str) -> Command {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut process = Command::new(shell);
        process.args([flag, line]).current_dir(&self.folder);
        process
    }

    /// Waits until no other run writes to the output folder, and removes its manifest, so that an
    /// old one cannot pass for new. The rest stays, because the CDK reuses bundled assets.
    async fn claim_output(&self) -> Result<File> {
        let failed = |cause| unwritable(&self.output, cause);
        fs::create_dir_all(&self.output).map_err(failed)?;
        let lock = File::create(self.output.join(".cloudlane.lock")).map_err(failed)?;
        // Any other failure means a file system without locks, which should not stop a lone run.
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            tokio::time::sleep(LOCK_POLL).await;
        }
        match fs::remove_file(self.output.join(MANIFEST)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(failed(cause)),
            _ => Ok(lock),
        }
    }
}

fn read_if_present<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    if path.exists() { read_json(path) } else { Ok(T::default()) }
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
