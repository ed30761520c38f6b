//! The list of what a self-test may have made. It is kept beside the state and written before each
//! create, so that the next self-test can remove exactly what a killed one left.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::error::{Error, Result};
use crate::names::{Environment, Identifier, TypeName};
use crate::state::{Holder, decode_as_stored, encode_pretty};
use crate::store::{Condition, Store, Version, Written};

/// Longer than any self-test runs.
const LEASE: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Made {
    #[serde(rename = "type")]
    pub type_name: TypeName,
    pub identifier: Identifier,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    holder: Holder,
    expires: Timestamp,
    made: BTreeSet<Made>,
}

pub struct Register {
    store: Arc<dyn Store>,
    key: String,
    stored: Mutex<(Contents, Option<Version>)>,
}

/// Where a self-test keeps its objects.
pub fn folder(Environment { account, region }: &Environment) -> String {
    format!("selftest/{account}/{region}")
}

impl Register {
    /// Takes over the list of an earlier self-test, unless that is still running.
    pub async fn open(store: Arc<dyn Store>, environment: &Environment, caller: &str) -> Result<Self> {
        let key = format!("{}/register.json", folder(environment));
        let expires = Timestamp::now().checked_add(LEASE).unwrap_or(Timestamp::MAX);
        let mut contents =
            Contents { holder: Holder::this_process("selftest", caller), expires, made: BTreeSet::new() };
        let earlier = store.get(&key).await?;
        if let Some(object) = &earlier {
            let Contents { holder, expires, made } = decode_as_stored(&object.body)
                .map_err(|unreadable| Error::failed(format!("{} {unreadable}", store.address(&key))))?;
            if expires > Timestamp::now() && !holder.is_known_dead() {
                let running = format!("a self-test has been running on {} since {:.0}", holder.host, holder.since);
                return Err(Error::locked(running).help(format!("if it has died, try again after {expires:.0}")));
            }
            contents.made = made;
        }
        let register = Self { store, key, stored: Mutex::new((contents, earlier.map(|object| object.version))) };
        register.edit(|_| {}).await?;
        Ok(register)
    }

    pub async fn add(&self, made: &Made) -> Result<()> {
        self.edit(|contents| contents.made.extend([made.clone()])).await
    }

    pub async fn listed(&self) -> BTreeSet<Made> {
        self.stored.lock().await.0.made.clone()
    }

    /// Keeps only what is `left`, for the next self-test.
    pub async fn close(self, left: BTreeSet<Made>) -> Result<()> {
        if left.is_empty() {
            return self.store.delete(&self.key, self.stored.lock().await.1.as_ref()).await;
        }
        self.edit(|contents| (contents.made, contents.expires) = (left, Timestamp::now())).await
    }

    async fn edit(&self, change: impl FnOnce(&mut Contents)) -> Result<()> {
        let (contents, version) = &mut *self.stored.lock().await;
        change(contents);
        let condition = version.as_ref().map_or(Condition::Absent, Condition::At);
        match self.store.put(&self.key, encode_pretty(contents)?, condition).await? {
            Written::Stored(written) => *version = Some(written),
            Written::Conflict => return Err(Error::locked("another self-test has started in this account and region")),
        }
        Ok(())
    }
}
