//! Where each asset goes, and with whose credentials.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use crate::assets::asset::{Asset, Destination, StoreKind, fill_placeholders};

use crate::aws::Session;
use crate::error::{Error, Result};
use crate::names::is_plain_name;
use crate::names::{AccountId, Environment, Region};

/// A destination, and the way to it.
pub struct Target<'a> {
    pub store: &'a str,
    pub key: &'a str,
    /// The account that must own the store, and the store's region.
    pub home: Environment,
    pub session: Session,
    pub kind: StoreKind,
    /// The account of a repository that is not `home`'s.
    pub registry: Option<&'a str>,
}

impl Target<'_> {
    pub fn lacks_store(&self, kind: &str) -> Error {
        if self.kind != StoreKind::Bootstrapped {
            return Error::bad_input(format!("there is no {kind} {} in {}", self.store, self.home.region));
        }
        let message = format!("account {} has no {kind} {}", self.home.account, self.store);
        Error::bad_input(message).help(how_to_bootstrap(&self.home))
    }
}

pub fn how_to_bootstrap(Environment { account, region }: &Environment) -> String {
    format!("run `npx cdk bootstrap aws://{account}/{region}` in the app's folder")
}

/// A role's ARN and external id.
type Role = (String, Option<String>);

pub struct Targets {
    caller: Session,
    environment: Environment,
    by_role: BTreeMap<Role, Session>,
}

impl Targets {
    /// Assumes each publishing role once. As with the CDK, the caller acts in place of a role in
    /// its own account that it cannot assume.
    pub async fn open(caller: &Session, environment: &Environment, destinations: &[&Destination]) -> Result<Self> {
        let destinations = || destinations.iter().copied();
        if let Some(region) = destinations().filter_map(|to| to.region.as_deref()).find(|name| !is_plain_name(name)) {
            let message = format!("an asset is to be published in {region:?}, which is not a region");
            return Err(Error::bad_input(message).help("correct the stack's env in the app"));
        }
        let roles: BTreeSet<Role> = destinations().filter_map(Destination::role).collect();
        let mut assumptions = Vec::new();
        for role in roles {
            assumptions.push(async move {
                let (arn, external_id) = &role;
                match caller.assume(arn, external_id.as_deref()).await {
                    Ok(session) => Ok((role, session)),
                    Err(error)
                        if AccountId::of_arn(arn).as_ref() == caller.known_account().or(Some(&environment.account)) =>
                    {
                        tracing::debug!("publishing with the caller's own credentials: {error}");
                        Ok((role, caller.clone()))
                    }
                    Err(error) => Err(error.context("cannot publish assets in another account")),
                }
            });
        }
        Ok(Self {
            caller: caller.clone(),
            environment: environment.clone(),
            by_role: try_join_all(assumptions).await?.into_iter().collect(),
        })
    }

    pub fn of<'a>(&self, destinations: &'a [Destination]) -> Vec<Target<'a>> {
        let target = |destination: &'a Destination| {
            let home = destination.home(&self.environment);
            let session = destination.role().and_then(|role| self.by_role.get(&role)).unwrap_or(&self.caller);
            let Destination { store, key, kind, registry, .. } = destination;
            Target {
                store,
                key,
                session: session.in_region(&home.region),
                home,
                kind: *kind,
                registry: registry.as_deref(),
            }
        };
        destinations.iter().map(target).collect()
    }
}

impl Destination {
    pub(super) fn home(&self, stack: &Environment) -> Environment {
        let account = self.assume_role_arn.as_deref().and_then(AccountId::of_arn);
        Environment {
            account: account.unwrap_or_else(|| stack.account.clone()),
            region: self.region.as_ref().map_or_else(|| stack.region.clone(), Region::new),
        }
    }

    fn role(&self) -> Option<Role> {
        Some((self.assume_role_arn.clone()?, self.assume_role_external_id.clone()))
    }
}

/// The assets with every placeholder filled and every region named.
pub fn resolve(assets: &[Asset], environment: &Environment) -> Vec<Asset> {
    let mut assets = assets.to_vec();
    for destination in assets.iter_mut().flat_map(|asset| &mut asset.destinations) {
        let Destination { store, key, region, assume_role_arn, assume_role_external_id, .. } = destination;
        let region = region.get_or_insert_with(|| environment.region.to_string());
        for text in [store, key, region].into_iter().chain(assume_role_arn).chain(assume_role_external_id) {
            *text = fill_placeholders(text, environment);
        }
    }
    assets
}
