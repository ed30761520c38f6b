//! What every command is given, and the way from there to an account and an engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use sha2::{Digest, Sha256};

use super::interrupt::Interrupt;
use super::prompt::AtTerminal;
use super::render::activity::Naming;
use super::screen::{Screen, Stream};
use super::speed;
use super::terminal::Terminal;
use super::text::{CYAN, Line};
use crate::accounts::{Accounts, Settings, StatePlace};
use crate::apply::HeldSecrets;
use crate::assembly::{Bundling, Closure};
use crate::aws::{self, Cloud, Session};
use crate::engine::{Consent, Engine, Options};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::files::{LOCAL_FOLDER, cache_folder};
use crate::local::LocalCloud;
use crate::names::{AccountId, Region, StackKey};
use crate::source::{Project, Selection, SourceDefaults};
use crate::state::Stored;
use crate::store::FolderStore;

const LEASE_SECONDS: std::ops::RangeInclusive<u64> = 1..=86_400;

#[derive(Args)]
#[command(next_help_heading = "Account and state")]
pub struct Global {
    /// Where state is kept [default: CLOUDLANE_STATE, or a bucket named after the account and region]
    #[arg(long, global = true, value_name = "s3://BUCKET[/PREFIX]")]
    state: Option<String>,
    /// Use the simulated cloud built into cloudlane, kept in ./.cloudlane: no account and no network
    #[arg(long, global = true)]
    local: bool,
    /// The environment of a project, or of samconfig.toml
    #[arg(long, global = true, value_name = "NAME")]
    env: Option<String>,
    /// Refuse credentials for any other account; offline, the account to assume
    #[arg(long, global = true, value_name = "ID")]
    pub account: Option<AccountId>,
    /// The AWS region [default: as in the AWS CLI]
    #[arg(long, global = true)]
    pub region: Option<Region>,
    /// The AWS profile; further ones reach other accounts [default: the app's, or as in the AWS CLI]
    #[arg(long = "profile", global = true, value_name = "NAME")]
    profiles: Vec<String>,
    /// A service role that Cloud Control uses in place of the caller's credentials
    #[arg(long, global = true, value_name = "ARN", value_parser = role_arn)]
    pub role_arn: Option<String>,
}

impl Global {
    pub fn state(&self, defaults: &SourceDefaults) -> Option<String> {
        self.state.clone().or_else(|| defaults.state.clone()).or_else(|| variable("CLOUDLANE_STATE"))
    }
}

pub struct Context {
    pub global: Global,
    pub screen: Screen,
    pub interrupt: Interrupt,
}

/// An account, and a terminal to work in it from.
pub struct Connection {
    pub accounts: Accounts,
    held_secrets: HeldSecrets,
    pub terminal: Terminal,
    options: Options,
    interrupt: Interrupt,
    has_region_flag: bool,
    project: Option<Project>,
}

impl Context {
    /// For a command without a SOURCE, to which the settings of this folder apply.
    pub async fn connect(&self, options: Options) -> Result<Connection> {
        let here = Selection { env: self.global.env.clone(), ..Selection::of(".") };
        self.connect_with(&here, here.ambient_defaults()?, options).await
    }

    /// What the flags leave open, the source's own settings say.
    pub async fn connect_for(&self, selection: &Selection, options: Options) -> Result<Connection> {
        self.connect_with(selection, selection.defaults()?, options).await
    }

    async fn connect_with(
        &self,
        selection: &Selection,
        defaults: SourceDefaults,
        options: Options,
    ) -> Result<Connection> {
        let pace = if self.global.local { speed::local_pace()?.unwrap_or_default() } else { 1.0 };
        let speed = speed::with_variables(options.speed, pace)?;
        let options = Options { lease: lease()?.unwrap_or(options.lease), speed, ..options };
        let region = self.global.region.as_ref().or(defaults.region.as_ref());
        let (session, state, schema_cache) =
            if self.global.local { self.local(region)? } else { self.remote(region, &defaults).await? };
        let settings = Settings { state, role_arn: self.global.role_arn.clone(), schema_cache };
        let held_secrets = HeldSecrets::new(self.screen.redactor.clone());
        let accounts = Accounts::connect(session, settings, self.screen.redactor.clone()).await?;
        check_account(&accounts, self.global.account.as_ref(), "--account")?;
        check_account(&accounts, defaults.account.as_ref().filter(|_| !self.global.local), "the project")?;
        // One at a time, since each may ask for an MFA code.
        for profile in self.global.profiles.iter().skip(1) {
            let (account, session) = self.other_account(profile, &accounts).await?;
            accounts.identities.add_profile(account, session);
        }
        let terminal = self.terminal(options.consent, Stream::Results, Naming::WithinStack);
        Ok(Connection {
            accounts,
            held_secrets,
            terminal,
            options,
            interrupt: self.interrupt.clone(),
            has_region_flag: self.global.region.is_some(),
            project: selection.project()?,
        })
    }

    /// Whoever is asked must see the plan, even if results are redirected.
    pub fn terminal(&self, consent: Consent, results: Stream, naming: Naming) -> Terminal {
        let plans = if consent == Consent::Ask && !results.is_terminal() { Stream::Messages } else { results };
        Terminal::new(&self.screen, &self.interrupt, plans, naming)
    }

    fn local(&self, region: Option<&Region>) -> Result<(Session, StatePlace, Option<PathBuf>)> {
        if self.global.state.is_some() || !self.global.profiles.is_empty() {
            return Err(Error::bad_input("--local uses no AWS account, so it takes neither --state nor --profile"));
        }
        let folder = Path::new(LOCAL_FOLDER);
        make_ignored_folder(folder).map_err(|error| {
            Error::failed(format!("./{LOCAL_FOLDER} cannot be made: {error}")).help("run --local in a writable folder")
        })?;
        let notice = format!(" simulating the AWS control plane in ./{LOCAL_FOLDER}; nothing real is created or run");
        self.screen.print(Stream::Messages, [Line::styled(CYAN.bold(), "local:").and(notice)]);
        let region = region.cloned().unwrap_or_else(LocalCloud::default_region);
        let cloud = LocalCloud::open(&folder.join("cloud"))?;
        speed::local_pace()?.inspect(|scale| cloud.set_pace(*scale));
        let session = Session::over(cloud.http_client(), region);
        Ok((session, StatePlace::Local(Arc::new(FolderStore::new(folder.join("state")))), None))
    }

    async fn session(&self, profile: Option<String>, region: Option<&Region>) -> Result<Session> {
        let user = Arc::new(AtTerminal { screen: self.screen.clone(), interrupt: self.interrupt.clone() });
        Session::load(&aws::Options { user: Some(user), region: region.map(Region::to_string), profile }).await
    }

    async fn other_account(&self, profile: &str, accounts: &Accounts) -> Result<(AccountId, Session)> {
        let session = self.session(Some(profile.to_owned()), Some(&accounts.default_environment().region)).await?;
        let caller = session.caller().await.map_err(|error| error.context(format!("profile {profile}")))?;
        Ok((caller.account, session))
    }

    async fn remote(
        &self,
        region: Option<&Region>,
        defaults: &SourceDefaults,
    ) -> Result<(Session, StatePlace, Option<PathBuf>)> {
        let profile = self.global.profiles.first().cloned().or_else(|| defaults.profile.clone());
        let session = self.session(profile, region).await?;
        let cache = schema_cache(session.endpoint_override());
        Ok((session, self.global.state(defaults).map_or(StatePlace::DefaultBucket, StatePlace::Bucket), cache))
    }
}

impl Connection {
    pub fn engine(&self) -> Engine<'_> {
        let interrupt = self.interrupt.token.clone();
        Engine {
            accounts: &self.accounts,
            held_secrets: &self.held_secrets,
            console: &self.terminal,
            interrupt,
            options: self.options,
        }
    }

    /// For each deploy of `watch`, which has asked once for all of them.
    pub fn begin_unasked_run(&mut self) {
        self.held_secrets = HeldSecrets::new(self.accounts.redactor.clone());
        self.options.consent = Consent::Given;
    }

    pub fn consent(&self) -> Consent {
        self.options.consent
    }

    pub fn cloud(&self) -> Cloud<'_> {
        self.accounts.cloud()
    }

    /// The deployed stack of this name, or else the one that the app in this folder has by that name or path.
    pub async fn locate(&self, name: &str) -> Result<StackKey> {
        let (app, by_name) = (Selection { stacks: vec![name.to_owned()], ..Selection::of(".") }, self.stack(name));
        if !app.is_cdk() {
            return by_name;
        }
        let exists = |stored: Stored| stored.state.stored_id().is_some() || stored.is_unsettled();
        if let Ok(key) = &by_name
            && self.accounts.identities.reaches(&key.account)
            && (self.has_region_flag || self.accounts.load(key).await.map_or(true, exists))
        {
            return by_name;
        }
        let environment = self.accounts.default_environment();
        let stacks = match app.app_stacks(&environment, self.cloud(), Bundling::Skipped, Closure::Alone).await {
            Err(_) if by_name.is_ok() => return by_name,
            stacks => stacks?,
        };
        if let [key] = stacks.keys().as_slice() {
            return stacks.enter(self.cloud()).await.map(|()| key.clone());
        }
        let paths: Vec<&str> = stacks.iter().map(|(stack, _)| stack.path.as_str()).collect();
        Err(Error::bad_input(format!("{name} fits several stacks of the app: {}", paths.join(", ")))
            .help("name one by its path"))
    }

    /// In a project's folder, a name in its file stands for that stack in the chosen environment.
    pub fn stack(&self, name: &str) -> Result<StackKey> {
        if let Some(key) = self.project.as_ref().and_then(|it| it.key(name, &self.accounts.default_environment())) {
            return Ok(key);
        }
        let keys = crate::source::named(&[name.to_owned()], &self.accounts.default_environment())?;
        keys.into_iter().next().ok_or_else(|| Error::bad_input("no stack was named"))
    }
}

fn make_ignored_folder(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let ignore = folder.join(".gitignore");
    if ignore.exists() { Ok(()) } else { std::fs::write(ignore, "*\n") }
}

/// An emulator's schemas must never pass for those of AWS, or of another emulator.
fn schema_cache(endpoint: Option<&str>) -> Option<PathBuf> {
    let source = endpoint.map_or_else(|| "aws".to_owned(), |endpoint| hex::encode(Sha256::digest(endpoint)));
    Some(cache_folder()?.join("schemas").join(source))
}

fn lease() -> Result<Option<Duration>> {
    let Some(text) = variable("CLOUDLANE_LEASE_SECONDS") else { return Ok(None) };
    match text.parse() {
        Ok(seconds) if LEASE_SECONDS.contains(&seconds) => Ok(Some(Duration::from_secs(seconds))),
        _ => Err(Error::bad_input(format!("CLOUDLANE_LEASE_SECONDS is {text:?}")).help(format!(
            "set it to a whole number from {} to {}",
            LEASE_SECONDS.start(),
            LEASE_SECONDS.end()
        ))),
    }
}

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// Before anything is read or written, so that the wrong credentials leave no trace.
fn check_account(accounts: &Accounts, pinned: Option<&AccountId>, by: &str) -> Result<()> {
    let actual = accounts.default_environment().account;
    let Some(pinned) = pinned.filter(|pinned| **pinned != actual) else { return Ok(()) };
    let refusal = Diagnostic::error(format!("{by} names account {pinned}, but the credentials are for {actual}"));
    let help = format!("the caller is {}; choose other credentials with --profile", accounts.caller);
    Err(refusal.code("WRONG_ACCOUNT").help(help).into_error(ErrorKind::Refused))
}

fn role_arn(text: &str) -> Result<String, &'static str> {
    match text.splitn(6, ':').collect::<Vec<_>>().as_slice() {
        ["arn", _, "iam", "", _, name] if name.starts_with("role/") => Ok(text.to_owned()),
        _ => Err("a role's ARN is written like arn:aws:iam::123456789012:role/Name"),
    }
}
