//! What lives as long as the process: credentials, clients, rate limiters and schemas, by environment.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;

use crate::assets::{Asset, StoreKind};
use crate::aws::{Cloud, Identities, Session};
use crate::catalog::{Catalog, Loader};
use crate::error::Result;
use crate::names::{AccountId, Environment, StackKey, TypeName};
use crate::provider::{self, Providers, Responses};
use crate::redact::Redactor;
use crate::state::{StateBackend, Stored};
use crate::store::{S3Store, Store};

pub struct Settings {
    pub state: StatePlace,
    /// The service role for Cloud Control.
    pub role_arn: Option<String>,
    pub schema_cache: Option<PathBuf>,
}

pub enum StatePlace {
    DefaultBucket,
    Bucket(String),
    /// With the local cloud.
    Local(Arc<dyn Store>),
}

pub struct Accounts {
    /// The caller's ARN.
    pub caller: String,
    pub redactor: Redactor,
    pub identities: Identities,
    caller_account: AccountId,
    session: Session,
    settings: Settings,
    environments: DashMap<Environment, Arc<Regional>>,
}

/// The clients of one environment.
pub struct Regional {
    pub environment: Environment,
    pub session: Session,
    pub backend: StateBackend,
    pub providers: Providers,
    schemas: Loader,
}

impl Regional {
    pub async fn catalog(&self, types: &BTreeSet<TypeName>) -> Catalog {
        provider::with_direct_types(self.schemas.load(types).await)
    }
}

impl Accounts {
    pub async fn connect(session: Session, settings: Settings, redactor: Redactor) -> Result<Self> {
        let caller = session.caller().await?;
        let environments = DashMap::new();
        let identities = Identities::new(session.clone(), caller.account.clone());
        Ok(Self {
            caller: caller.arn,
            redactor,
            identities,
            caller_account: caller.account,
            session,
            settings,
            environments,
        })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.settings.state, StatePlace::Local(_))
    }

    pub fn cloud(&self) -> Cloud<'_> {
        if self.is_local() { Cloud::Local(&self.session) } else { Cloud::Aws(&self.identities) }
    }

    /// The local cloud keeps packaged files, and nothing that would have to be built or pushed.
    pub fn publishes(&self, asset: &Asset) -> bool {
        let is_packaged = asset.destinations.iter().all(|to| to.kind != StoreKind::Bootstrapped);
        !self.is_local() || (is_packaged && asset.file_source().is_some())
    }

    /// Where the user said that state is kept.
    pub fn state_address(&self) -> Option<&str> {
        if let StatePlace::Bucket(address) = &self.settings.state { Some(address) } else { None }
    }

    /// The caller's account, with the default region.
    pub fn default_environment(&self) -> Environment {
        Environment { account: self.caller_account.clone(), region: self.session.region().clone() }
    }

    pub fn at(&self, environment: &Environment) -> Result<Arc<Regional>> {
        let regional = self.environments.entry(environment.clone());
        Ok(Arc::clone(&*regional.or_try_insert_with(|| self.enter(environment).map(Arc::new))?))
    }

    pub fn of(&self, stack: &StackKey) -> Result<Arc<Regional>> {
        self.at(&stack.environment())
    }

    pub async fn load(&self, key: &StackKey) -> Result<Stored> {
        let mut stored = self.of(key)?.backend.load(&key.name).await?;
        // The same key, but one that prints apart from its namesakes.
        stored.state.key = key.clone();
        for (_, record) in stored.state.records().filter(|(_, record)| record.secret_identifier) {
            self.redactor.add_identifier(record.identifier.as_str());
        }
        Ok(stored)
    }

    /// `--role-arn` is for the account that it is in. A deploy role may only pass the execution role on.
    pub fn service_role(&self, environment: &Environment) -> Option<String> {
        let is_for_here = |arn: &String| {
            let owner = AccountId::of_arn(arn).filter(|owner| self.identities.reaches(owner));
            *owner.as_ref().unwrap_or(&self.caller_account) == environment.account
        };
        self.settings.role_arn.clone().filter(is_for_here).or_else(|| self.identities.roles_in(environment)?.execution)
    }

    fn enter(&self, environment: &Environment) -> Result<Regional> {
        let Environment { account, region } = environment;
        let session = self.identities.session(environment)?;
        let in_bucket = |store: S3Store| -> (Arc<dyn Store>, Responses) {
            let store = Arc::new(store);
            (store.clone(), Responses::Bucket(store))
        };
        let (store, responses) = match &self.settings.state {
            StatePlace::DefaultBucket => in_bucket(S3Store::default_for(&session, environment)),
            StatePlace::Bucket(address) => in_bucket(S3Store::at(&self.session, address)?),
            StatePlace::Local(store) => (Arc::clone(store), Responses::Simulated),
        };
        // Schemas differ by region, and private types by account.
        let cache =
            self.settings.schema_cache.as_ref().map(|folder| folder.join(account.as_str()).join(region.as_str()));
        Ok(Regional {
            backend: StateBackend::new(store, environment.clone()),
            providers: Providers::new(
                session.clone(),
                provider::Settings { role_arn: self.service_role(environment), responses },
            ),
            schemas: Loader::new(Arc::new(session.clone()), cache),
            environment: environment.clone(),
            session,
        })
    }
}
