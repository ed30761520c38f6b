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
use super::terminal::Terminal;
use super::text::{CYAN, Line};
use crate::accounts::{Accounts, Settings, StatePlace};
use crate::apply::HeldSecrets;
use crate::aws::{self, Session};
use crate::engine::{Consent, Engine, Options};
use crate::error::{Error, Result};
use crate::local::LocalCloud;
use crate::names::{Region, StackKey};
use crate::source::AccountCheck;
use crate::store::FolderStore;

const LOCAL_FOLDER: &str = ".cloudlane";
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
    /// The AWS region [default: as in the AWS CLI]
    #[arg(long, global = true, value_parser = region)]
    pub region: Option<Region>,
    /// The AWS profile [default: as in the AWS CLI]
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// A service role that Cloud Control uses in place of the caller's credentials
    #[arg(long, global = true, value_name = "ARN", value_parser = role_arn)]
    pub role_arn: Option<String>,
}

impl Global {
    pub fn state(&self) -> Option<String> {
        self.state.clone().or_else(|| variable("CLOUDLANE_STATE"))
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
}

impl Context {
    pub async fn connect(&self, options: Options) -> Result<Connection> {
        let options = Options { lease: lease()?.unwrap_or(options.lease), ..options };
        let (session, state, schema_cache) = if self.global.local { self.local()? } else { self.remote().await? };
        let settings = Settings { state, role_arn: self.global.role_arn.clone(), schema_cache };
        let held_secrets = HeldSecrets::new(self.screen.redactor.clone());
        let accounts = Accounts::connect(session, settings, self.screen.redactor.clone()).await?;
        let terminal = self.terminal(options.consent, Stream::Results, Naming::WithinStack);
        Ok(Connection { accounts, held_secrets, terminal, options, interrupt: self.interrupt.clone() })
    }

    /// Whoever is asked must see the plan, even if results are redirected.
    pub fn terminal(&self, consent: Consent, results: Stream, naming: Naming) -> Terminal {
        let plans = if consent == Consent::Ask && !results.is_terminal() { Stream::Messages } else { results };
        Terminal::new(&self.screen, &self.interrupt, plans, naming)
    }

    fn local(&self) -> Result<(Session, StatePlace, Option<PathBuf>)> {
        if self.global.state.is_some() || self.global.profile.is_some() {
            return Err(Error::bad_input("--local uses no AWS account, so it takes neither --state nor --profile"));
        }
        let folder = Path::new(LOCAL_FOLDER);
        make_ignored_folder(folder).map_err(|error| {
            Error::failed(format!("./{LOCAL_FOLDER} cannot be made: {error}")).help("run --local in a writable folder")
        })?;
        let notice = format!(" simulating the AWS control plane in ./{LOCAL_FOLDER}; nothing real is created or run");
        self.screen.print(Stream::Messages, [Line::styled(CYAN.bold(), "local:").and(notice)]);
        let region = self.global.region.clone().unwrap_or_else(LocalCloud::default_region);
        let session = Session::over(LocalCloud::open(&folder.join("cloud"))?.http_client(), region);
        Ok((session, StatePlace::Local(Arc::new(FolderStore::new(folder.join("state")))), None))
    }

    async fn remote(&self) -> Result<(Session, StatePlace, Option<PathBuf>)> {
        let Global { region, profile, .. } = &self.global;
        let user = Arc::new(AtTerminal { screen: self.screen.clone(), interrupt: self.interrupt.clone() });
        let options =
            aws::Options { user: Some(user), region: region.as_ref().map(Region::to_string), profile: profile.clone() };
        let session = Session::load(&options).await?;
        let cache = schema_cache(session.endpoint_override());
        Ok((session, self.global.state().map_or(StatePlace::DefaultBucket, StatePlace::Bucket), cache))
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

    pub fn consent(&self) -> Consent {
        self.options.consent
    }

    pub fn account_check(&self) -> AccountCheck {
        if self.accounts.is_local() { AccountCheck::Waived } else { AccountCheck::Strict }
    }

    pub fn stack(&self, name: &str) -> Result<StackKey> {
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
    Some(dirs::cache_dir()?.join("cloudlane").join("schemas").join(source))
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
fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

fn region(text: &str) -> Result<Region, &'static str> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    text.split('-').all(is_word).then(|| Region::new(text)).ok_or("a region is written like eu-west-1")
}

fn role_arn(text: &str) -> Result<String, &'static str> {
    match text.splitn(6, ':').collect::<Vec<_>>().as_slice() {
        ["arn", _, "iam", "", _, name] if name.starts_with("role/") => Ok(text.to_owned()),
        _ => Err("a role's ARN is written like arn:aws:iam::123456789012:role/Name"),
    }
}
