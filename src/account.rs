//! The account that a command works in, and what it needs in each of its regions.

use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;

use crate::aws::Session;
use crate::catalog::Loader;
use crate::error::Result;
use crate::names::{AccountId, Environment, Region, StackKey};
use crate::provider::{self, Providers, Responses};
use crate::redact::Redactor;
use crate::state::{Shelf, Stored};
use crate::store::{S3Store, Store};
use crate::value::{Revealed, Secret};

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

pub struct Account {
    pub id: AccountId,
    /// The caller's ARN.
    pub caller: String,
    pub redactor: Redactor,
    /// The secrets that cannot be fetched: NoEcho parameters, and custom resources' NoEcho data.
    held_secrets: DashMap<Secret, Revealed>,
    session: Session,
    settings: Settings,
    regions: DashMap<Region, Arc<Regional>>,
}

pub struct Regional {
    pub environment: Environment,
    pub session: Session,
    pub shelf: Shelf,
    pub providers: Providers,
    pub schemas: Loader,
}

impl Account {
    pub async fn connect(session: Session, settings: Settings, redactor: Redactor) -> Result<Self> {
        let caller = session.caller().await?;
        let (held_secrets, regions) = (DashMap::new(), DashMap::new());
        Ok(Self { id: caller.account, caller: caller.arn, redactor, held_secrets, session, settings, regions })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.settings.state, StatePlace::Local(_))
    }

    /// With the default region.
    pub fn environment(&self) -> Environment {
        Environment { account: self.id.clone(), region: self.session.region().clone() }
    }

    pub fn region(&self, region: &Region) -> Result<Arc<Regional>> {
        let regional = self.regions.entry(region.clone()).or_try_insert_with(|| self.enter(region).map(Arc::new))?;
        Ok(Arc::clone(&regional))
    }

    pub async fn load(&self, key: &StackKey) -> Result<Stored> {
        let stored = self.region(&key.region)?.shelf.load(&key.name).await?;
        for (_, record) in stored.state.records().filter(|(_, record)| record.secret_identifier) {
            self.redactor.add_identifier(record.identifier.as_str());
        }
        Ok(stored)
    }

    pub fn hold_secret(&self, secret: Secret, text: Revealed) {
        self.redactor.add_json(text.expose());
        self.held_secrets.insert(secret, text);
    }

    pub fn held_secret(&self, secret: &Secret) -> Option<Revealed> {
        self.held_secrets.get(secret).map(|text| text.clone())
    }

    fn enter(&self, region: &Region) -> Result<Regional> {
        let session = self.session.in_region(region);
        let environment = Environment { account: self.id.clone(), region: region.clone() };
        let in_bucket = |store: S3Store| -> (Arc<dyn Store>, Responses) {
            let store = Arc::new(store);
            (store.clone(), Responses::Bucket(store))
        };
        let (store, responses) = match &self.settings.state {
            StatePlace::DefaultBucket => in_bucket(S3Store::default_for(&session, &environment)),
            StatePlace::Bucket(address) => in_bucket(S3Store::at(&self.session, address)?),
            StatePlace::Local(store) => (Arc::clone(store), Responses::Simulated),
        };
        // Schemas differ by region, and private types by account.
        let cache =
            self.settings.schema_cache.as_ref().map(|folder| folder.join(self.id.as_str()).join(region.as_str()));
        Ok(Regional {
            shelf: Shelf::new(store, self.id.clone(), region.clone()),
            providers: Providers::new(
                session.clone(),
                provider::Settings { role_arn: self.settings.role_arn.clone(), responses },
            ),
            schemas: Loader::new(Arc::new(session.clone()), cache),
            environment,
            session,
        })
    }
}
