//! Whose credentials reach each account: the caller's, another profile's, or a role's.

use std::sync::Arc;

use dashmap::DashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::Session;
use crate::error::{Error, Result};
use crate::names::{AccountId, Environment};

/// What a source may ask while it is read.
#[derive(Clone, Copy)]
pub enum Cloud<'a> {
    /// There are no credentials, and no network.
    Offline,
    /// It has one account, which stands in for every other.
    Local(&'a Session),
    Aws(&'a Identities),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Role {
    pub arn: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
}

/// The roles that the CDK's bootstrap made in one environment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BootstrapRoles {
    pub deploy: Role,
    /// The ARN of the role that resource handlers act as.
    pub execution: Option<String>,
    pub lookup: Option<Role>,
}

/// An environment that was entered through its deploy role.
#[derive(Clone)]
pub struct Entered {
    pub environment: Environment,
    pub roles: BootstrapRoles,
    pub session: Session,
}

pub struct Identities {
    caller: Session,
    /// The caller's own account, and that of each further profile.
    by_account: DashMap<AccountId, Session>,
    entered: DashMap<Environment, Entered>,
    readers: DashMap<Role, Arc<OnceCell<Result<Session>>>>,
}

impl Identities {
    pub fn new(caller: Session, account: AccountId) -> Self {
        Self {
            by_account: [(account, caller.clone())].into_iter().collect(),
            caller,
            entered: DashMap::new(),
            readers: DashMap::new(),
        }
    }

    /// Of two profiles for one account, the earlier counts.
    pub fn add_profile(&self, account: AccountId, session: Session) {
        self.by_account.entry(account).or_insert(session);
    }

    /// Credentials that the user gave for the account, as opposed to a role's.
    pub fn given_for(&self, Environment { account, region }: &Environment) -> Option<Session> {
        self.by_account.get(account).map(|session| session.in_region(region))
    }

    pub fn has_credentials_for(&self, account: &AccountId) -> bool {
        self.by_account.contains_key(account)
    }

    pub fn reaches(&self, account: &AccountId) -> bool {
        self.has_credentials_for(account) || self.entered.iter().any(|entry| entry.key().account == *account)
    }

    /// The credentials that assume the environment's roles. One bootstrap role may not assume another.
    pub fn base_for(&self, environment: &Environment) -> Session {
        self.given_for(environment).unwrap_or_else(|| self.caller.in_region(&environment.region))
    }

    pub fn session(&self, environment: &Environment) -> Result<Session> {
        let by_role = || self.entered.get(environment).map(|entered| entered.session.clone());
        self.given_for(environment).or_else(by_role).ok_or_else(|| {
            Error::bad_input(format!("there are no credentials for account {}", environment.account))
                .help(ADD_A_PROFILE)
        })
    }

    /// Makes [`Self::session`] work for the environment, by its deploy role if no profile reaches it.
    pub async fn enter(&self, environment: &Environment, roles: Option<&BootstrapRoles>) -> Result<()> {
        let (reached, account) = (self.session(environment), &environment.account);
        let Some(roles) = roles.filter(|_| reached.is_err()) else { return reached.map(drop) };
        let Role { arn, external_id } = &roles.deploy;
        if AccountId::of_arn(arn).as_ref() != Some(account) {
            let foreign = format!("the deploy role {arn} is not in account {account}, which its stack is for");
            return Err(Error::bad_input(foreign).help(ADD_A_PROFILE));
        }
        let session = self.base_for(environment).assume(arn, external_id.as_deref()).await.map_err(|error| {
            error
                .context(format!("account {account} is out of reach, so nothing was changed"))
                .help(format!("{ADD_A_PROFILE}, or have the role trust the caller (`cdk bootstrap --trust`)"))
        })?;
        let entered = Entered { environment: environment.clone(), roles: roles.clone(), session };
        self.entered.insert(environment.clone(), entered);
        Ok(())
    }

    /// For reading through the look-up role. As with the CDK, the account's own credentials do if it cannot be assumed.
    pub async fn reader(&self, environment: &Environment, role: Option<&Role>) -> Result<Session> {
        let Some(role) = role else { return self.session(environment) };
        let (base, cell) = (self.base_for(environment), Arc::clone(&self.readers.entry(role.clone()).or_default()));
        match cell.get_or_init(|| base.assume(&role.arn, role.external_id.as_deref())).await {
            Ok(session) => Ok(session.in_region(&environment.region)),
            Err(error) => self.given_for(environment).ok_or_else(|| error.clone().help(ADD_A_PROFILE)),
        }
    }

    pub fn roles_in(&self, environment: &Environment) -> Option<BootstrapRoles> {
        self.entered.get(environment).map(|entered| entered.roles.clone())
    }

    pub fn entered(&self) -> Vec<Entered> {
        let mut entered: Vec<Entered> = self.entered.iter().map(|entry| entry.value().clone()).collect();
        entered.sort_by(|one, other| one.environment.cmp(&other.environment));
        entered
    }
}

const ADD_A_PROFILE: &str = "add a --profile for that account, after the caller's";
