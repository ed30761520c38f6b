//! `cloudlane bootstrap`

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;

use crate::assembly::{Bundling, Closure, Qualifier, Toolkit};
use crate::cli::context::{Connection, Context};
use crate::cli::flags::Locking;
use crate::cli::screen::Stream;
use crate::cli::source_flags::AppFlags;
use crate::cli::text::{BOLD, GREEN, Line};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{AccountId, Environment, Region, is_plain_name};
use crate::source::Selection;

const EXAMPLES: &str = "\
Examples:
  cloudlane bootstrap                                Where the app here deploys, or the caller's account and region
  cloudlane bootstrap aws://111122223333/eu-west-1

It makes no roles. To deploy from another account without a profile, use `cdk bootstrap --trust`.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Bootstrap {
    /// The environments to prepare
    #[arg(value_name = "aws://ACCOUNT/REGION", value_parser = environment)]
    environments: Vec<Environment>,
    /// What tells this bootstrap from others in the environment [default: the app's]
    #[arg(long)]
    qualifier: Option<Qualifier>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    app: AppFlags,
}

impl Bootstrap {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, selection) =
            (&context.screen, Selection { app: self.app.options(), ..Selection::of(Path::new(".")) });
        let connection =
            context.connect_for(&selection, Locking { yes: self.yes, lock_timeout: None }.options()).await?;
        if connection.accounts.is_local() {
            screen.say("The local cloud needs no bootstrap.");
            return Ok(());
        }
        let mut absent = Vec::new();
        for toolkit in self.reachable(self.wanted(&selection, &connection).await?, &connection, context)? {
            let session = connection.accounts.identities.session(&toolkit.environment)?;
            match toolkit.installed_version(&session).await? {
                Some(version) => screen.print(
                    Stream::Results,
                    [Line::of(format!("{toolkit} has version {version}, and is left as it is."))],
                ),
                None => absent.push((toolkit, session)),
            }
        }
        if absent.is_empty() {
            return Ok(());
        }
        for (toolkit, _) in &absent {
            let parts = toolkit.parts().map(|part| Line::styled(GREEN, "+ create ").and(part));
            screen.print(Stream::Results, [Line::styled(BOLD, toolkit)].into_iter().chain(parts));
        }
        connection.engine().confirm("Create these?")?;
        for (toolkit, session) in &absent {
            toolkit.install(session).await?;
            screen.print(Stream::Results, [Line::styled(GREEN.bold(), format!("{toolkit} is ready."))]);
        }
        Ok(())
    }

    async fn wanted(&self, selection: &Selection, connection: &Connection) -> Result<Vec<Toolkit>> {
        let caller = connection.accounts.default_environment();
        let says_all = self.qualifier.is_some() && !self.environments.is_empty();
        let mut of_app = Vec::new();
        if selection.is_cdk() && !says_all {
            let stacks = selection.app_stacks(&caller, connection.cloud(), Bundling::Skipped, Closure::Alone).await?;
            of_app.extend(stacks.iter().map(|(stack, key)| (key.environment(), stack.bootstrap.clone())));
        }
        let of_stacks = of_app.iter().find_map(|(_, needed)| needed.as_ref()?.qualifier());
        let usual =
            of_stacks.or(Qualifier::in_context(&selection.app, &selection.app_settings()?)?).unwrap_or_default();

        let mut needs = of_app;
        if !self.environments.is_empty() {
            needs.retain(|(environment, _)| self.environments.contains(environment));
            let others =
                self.environments.iter().filter(|named| needs.iter().all(|(environment, _)| environment != *named));
            needs.extend(others.map(|environment| (environment.clone(), None)).collect::<Vec<_>>());
        } else if needs.is_empty() {
            needs.push((caller, None));
        }
        let mut versions = BTreeMap::<_, u32>::new();
        for (environment, needed) in needs {
            let qualifier =
                self.qualifier.clone().or_else(|| needed.as_ref()?.qualifier()).unwrap_or_else(|| usual.clone());
            let version = versions.entry((environment, qualifier)).or_default();
            *version = needed.map_or(0, |needed| needed.least_version).max(*version);
        }
        Ok(versions
            .into_iter()
            .map(|((environment, qualifier), least)| Toolkit::new(environment, qualifier, least))
            .collect())
    }

    /// An environment that only the app names may be for somebody else to prepare.
    fn reachable(&self, wanted: Vec<Toolkit>, connection: &Connection, context: &Context) -> Result<Vec<Toolkit>> {
        let identities = &connection.accounts.identities;
        let (ours, others): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|toolkit| identities.has_credentials_for(&toolkit.environment.account));
        let help = "add a --profile for that account";
        for toolkit in others {
            let message = format!("there are no credentials to bootstrap {toolkit}");
            if ours.is_empty() || !self.environments.is_empty() {
                return Err(Error::bad_input(message).help(help));
            }
            context.screen.diagnose(Stream::Messages, &[Diagnostic::warning(message).help(help)]);
        }
        Ok(ours)
    }
}

fn environment(text: &str) -> Result<Environment, &'static str> {
    let parts = text.strip_prefix("aws://").unwrap_or(text).split_once('/');
    let parts = parts.filter(|(account, region)| is_plain_name(account) && is_plain_name(region));
    let (account, region) = parts.ok_or("an environment is written like aws://111122223333/eu-west-1")?;
    Ok(Environment { account: AccountId::new(account), region: Region::new(region) })
}
