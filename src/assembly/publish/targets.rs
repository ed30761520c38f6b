//! Where each asset goes, and with whose credentials.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use crate::assembly::asset::{Asset, Destination, fill_placeholders};
use crate::assembly::bootstrap::how_to_bootstrap;
use crate::assembly::is_plain_name;
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::names::{AccountId, Environment, Region};

/// A destination, and the way to it.
pub struct Target<'a> {
    pub store: &'a str,
    pub key: &'a str,
    /// The account that must own the store, and the store's region.
    pub home: Environment,
    pub session: Session,
}

impl Target<'_> {
    pub fn lacks_store(&self, kind: &str) -> Error {
        let message = format!("account {} has no {kind} {}", self.home.account, self.store);
        Error::bad_input(message).help(how_to_bootstrap(&self.home))
    }
}

/// A role's ARN and external id.
type Role<'a> = (&'a str, Option<&'a str>);

pub struct Targets<'a> {
    caller: &'a Session,
    environment: &'a Environment,
    by_role: BTreeMap<Role<'a>, Session>,
}

impl<'a> Targets<'a> {
    /// Assumes each publishing role once. As with the CDK, the caller acts in place of a role in
    /// its own account that it cannot assume.
    pub async fn open(caller: &'a Session, environment: &'a Environment, assets: &'a [Asset]) -> Result<Self> {
        let destinations = || assets.iter().flat_map(|asset| &asset.destinations);
        if let Some(region) = destinations().filter_map(|to| to.region.as_deref()).find(|name| !is_plain_name(name)) {
            let message = format!("an asset is to be published in {region:?}, which is not a region");
            return Err(Error::bad_input(message).help("correct the stack's env in the app"));
        }
        let roles: BTreeSet<Role> = destinations().filter_map(Destination::role).collect();
        let mut assumptions = Vec::new();
        for role @ (arn, external_id) in roles {
            assumptions.push(async move {
                match caller.assume(arn, external_id).await {
                    Ok(session) => Ok((role, session)),
                    Err(error) if account_of(arn) == Some(environment.account.as_str()) => {
                        tracing::debug!("publishing with the caller's own credentials: {error}");
                        Ok((role, caller.clone()))
                    }
                    Err(error) => Err(error.context("cannot publish assets in another account")),
                }
            });
        }
        Ok(Self { caller, environment, by_role: try_join_all(assumptions).await?.into_iter().collect() })
    }

    pub fn of(&self, destinations: &'a [Destination]) -> Vec<Target<'a>> {
        let target = |destination: &'a Destination| {
            let home = destination.home(self.environment);
            let session = destination.role().and_then(|role| self.by_role.get(&role)).unwrap_or(self.caller);
            Target { store: &destination.store, key: &destination.key, session: session.in_region(&home.region), home }
        };
        destinations.iter().map(target).collect()
    }
}

impl Destination {
    pub(super) fn home(&self, stack: &Environment) -> Environment {
        let account = self.assume_role_arn.as_deref().and_then(account_of);
        Environment {
            account: account.map_or_else(|| stack.account.clone(), AccountId::new),
            region: self.region.as_ref().map_or_else(|| stack.region.clone(), Region::new),
        }
    }

    fn role(&self) -> Option<Role<'_>> {
        Some((self.assume_role_arn.as_deref()?, self.assume_role_external_id.as_deref()))
    }
}

/// The assets with every placeholder filled and every region named.
pub fn resolve(assets: &[Asset], environment: &Environment) -> Vec<Asset> {
    let mut assets = assets.to_vec();
    for destination in assets.iter_mut().flat_map(|asset| &mut asset.destinations) {
        let Destination { store, key, region, assume_role_arn, assume_role_external_id } = destination;
        let region = region.get_or_insert_with(|| environment.region.to_string());
        for text in [store, key, region].into_iter().chain(assume_role_arn).chain(assume_role_external_id) {
            *text = fill_placeholders(text, environment);
        }
    }
    assets
}

fn account_of(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}
