//! The providers of one region.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::cloud_control::{CloudControlProvider, PastRequest};
use super::custom::{self, Responses};
use super::direct::{self, DirectCalls};
use super::fast::FastProvider;
use super::pre_delete::{self, Recipe};
use super::recent::RecentChanges;
use super::schedule::{self, Schedules};
use super::wait_condition::WaitCondition;
use super::{Failure, Live, Provider, ProviderId, Verb};
use crate::aws::{Doubt, Session, Urgency};
use crate::catalog::{Route, Schema};
use crate::error::Result;
use crate::names::{Address, Identifier, TypeName};
use crate::value::Value;

#[derive(Clone)]
pub struct Settings {
    /// The role that Cloud Control's handlers act as. Every other call is the caller's own.
    pub role_arn: Option<String>,
    pub responses: Responses,
}

pub struct Providers {
    pub recent: RecentChanges,
    session: Session,
    cloud_control: CloudControlProvider,
    fast: FastProvider,
    direct: DirectCalls,
    custom: Box<dyn Provider>,
    schedules: Schedules,
    signals: WaitCondition,
    turns: DashMap<String, Arc<Mutex<()>>>,
}

impl Providers {
    pub fn new(session: Session, Settings { role_arn, responses }: Settings) -> Self {
        let cloud_control = CloudControlProvider { session: session.clone(), role_arn };
        Self {
            recent: RecentChanges::default(),
            fast: FastProvider { cloud_control: cloud_control.clone() },
            cloud_control,
            direct: DirectCalls::new(session.clone(), responses.clone()),
            schedules: Schedules { session: session.clone() },
            signals: WaitCondition { responses: responses.clone() },
            custom: custom::provider(session.clone(), responses),
            turns: DashMap::new(),
            session,
        }
    }

    pub fn get(&self, id: ProviderId) -> &dyn Provider {
        match id {
            ProviderId::CloudControl => &self.cloud_control,
            ProviderId::Fast => &self.fast,
            ProviderId::Direct => &self.direct,
            ProviderId::Custom => &*self.custom,
            ProviderId::Scheduler => &self.schedules,
            ProviderId::Signals => &self.signals,
        }
    }

    pub fn fast(&self) -> &FastProvider {
        &self.fast
    }

    /// Reads a resource that should exist. One read that misses it may only be lagging.
    pub async fn read(
        &self,
        id: ProviderId,
        type_name: &TypeName,
        identifier: &Identifier,
        urgency: Urgency,
    ) -> Result<Live, Failure> {
        let read = || self.get(id).read(type_name, identifier, urgency);
        Doubt::Brief.reread(read, |read| matches!(read, Ok(Live::Gone))).await
    }

    /// Waits until no other operation of this process is changing the members of `group`.
    pub async fn turn_at(&self, group: &str) -> OwnedMutexGuard<()> {
        let turn = Arc::clone(&self.turns.entry(group.to_owned()).or_default());
        turn.lock_owned().await
    }

    /// True only if a read has just found nothing. No call is spent on it while calls are scarce.
    pub async fn is_vacant(&self, schema: &Schema, identifier: &Identifier, urgency: Urgency) -> bool {
        schema.route() == Route::CloudControl
            && self.cloud_control.is_vacant(schema.type_name(), identifier, urgency).await
    }

    /// Everybody's requests in the account and region. Cloud Control keeps them for seven days.
    pub async fn request_history(
        &self,
        type_name: &TypeName,
        verb: Verb,
        since: jiff::Timestamp,
    ) -> Result<Vec<PastRequest>> {
        self.cloud_control.history(type_name, verb, since).await
    }

    /// Takes a new snapshot and waits until it is finished. `None` if the resource is gone, or its
    /// data is in a cluster.
    pub async fn final_snapshot(
        &self,
        schema: &Schema,
        identifier: &Identifier,
        address: &Address,
    ) -> Result<Option<String>, Failure> {
        let type_name = schema.type_name();
        let snapshot = async {
            let recipe = Recipe::of(type_name).ok_or_else(|| Failure::rejected(format!("{type_name} has none")))?;
            if let Some(cluster) = recipe.cluster_property
                && let Live::Model(model) = self.cloud_control.read(type_name, identifier, Urgency::default()).await?
                && model.expose().get(cluster).and_then(|name| name.as_str()).is_some_and(|name| !name.is_empty())
            {
                return Ok(None);
            }
            recipe.take(&self.session, identifier, address).await
        };
        Box::pin(snapshot).await.map_err(|failure: Failure| failure.during("cannot take a final snapshot"))
    }

    /// Acts on the delete options that Cloud Control cannot pass on.
    pub async fn before_delete(
        &self,
        schema: &Schema,
        identifier: &Identifier,
        properties: &Value,
    ) -> Result<(), Failure> {
        Box::pin(pre_delete::before_delete(&self.session, schema.type_name(), identifier, properties)).await
    }
}

/// The IAM actions that a resource takes beyond those that its schema lists.
pub fn extra_permissions(schema: &Schema, properties: &Value, snapshot: bool) -> Vec<&'static str> {
    let type_name = schema.type_name();
    let of_provider = match schema.route() {
        Route::Custom => custom::permissions(properties.get("ServiceToken").and_then(Value::as_str)),
        Route::Direct => direct::permissions(type_name),
        _ if schema.may_be_in_group(properties) => schedule::PERMISSIONS,
        _ => &[],
    };
    let of_snapshot = Recipe::of(type_name).filter(|_| snapshot).map(|recipe| recipe.permissions).unwrap_or_default();
    [of_provider, of_snapshot, pre_delete::permissions(type_name, properties)].concat()
}
