//! The few reads that come before planning, where state alone is not enough.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::late_attributes::read_provisional;
use super::parameters::read_followed;
use super::{AttributeReader, SecretResolver};
use crate::accounts::Accounts;
use crate::aws::{Doubt, Urgency};
use crate::error::{Error, Result};
use crate::names::{Address, InstanceId};
use crate::plan::Purpose;
use crate::plan::{Goal, Observed, Target, Wiring};
use crate::provider::{Failure, Live};
use crate::state::{Reason, Record, State};

pub(super) const READS_SIDE_BY_SIDE: usize = 32;

/// Changes nothing but `goal`.
pub async fn refresh(secrets: &SecretResolver<'_>, goal: &mut Goal) -> Result<()> {
    let is_deploy = goal.purpose == Purpose::Deploy;
    let staying = goal.targets.iter_mut().filter(|target| !target.stack.resources.is_empty());
    try_join_all(staying.map(async |target| {
        if is_deploy {
            target.followed = read_followed(secrets, target).await?;
        }
        find_deleted(secrets, target).await
    }))
    .await?;
    read_provisional(secrets, goal).await?;
    learn_attributes(secrets, goal).await
}

/// A resource to be replaced on request may have no data left to guard, a failed delete may have
/// worked all the same, a child may have gone with its parent, and a deposed resource may be taken
/// back only if it is still there.
async fn find_deleted(secrets: &SecretResolver<'_>, target: &mut Target) -> Result<()> {
    let state = &target.state;
    let current =
        state.resources.iter().filter(|(address, record)| record.may_be_gone() || target.forced.contains(*address));
    let deposed = state.deposed.iter().flat_map(|(address, deposed)| {
        deposed.iter().filter(|old| old.reason != Reason::Failed).map(move |old| (address, &old.record))
    });
    let gone = find_gone(secrets.accounts, state, current.chain(deposed)).await?;
    target.observed.extend(gone);
    Ok(())
}

/// Notes which of the resources at these addresses are gone.
pub async fn look_for(accounts: &Accounts, target: &mut Target, addresses: &BTreeSet<Address>) -> Result<()> {
    let records = addresses.iter().filter_map(|address| target.state.resources.get_key_value(address));
    let gone = find_gone(accounts, &target.state, records).await?;
    target.observed.extend(gone);
    Ok(())
}

async fn find_gone<'s>(
    accounts: &Accounts,
    state: &State,
    records: impl Iterator<Item = (&'s Address, &'s Arc<Record>)>,
) -> Result<Vec<(InstanceId, Observed)>> {
    let regional = accounts.of(&state.key)?;
    let reads = stream::iter(records).map(async |(address, record)| {
        let read =
            || regional.providers.read(record.provider, record.type_name(), &record.identifier, Urgency::default());
        let may_be_stale = |read: &Result<Live, Failure>| record.may_be_gone() && matches!(read, Ok(Live::Model(_)));
        match Doubt::Brief.reread(read, may_be_stale).await {
            Ok(live) => Ok(matches!(live, Live::Gone).then(|| (record.instance.clone(), Observed::Gone))),
            Err(failure) => {
                Err(Error::failed(format!("there is no telling whether {address} still exists: {}", failure.message)))
            }
        }
    });
    let gone: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).try_collect().await?;
    Ok(gone.into_iter().flatten().collect())
}

/// Reads the attributes that the goal needs and that state has not kept.
async fn learn_attributes(secrets: &SecretResolver<'_>, goal: &mut Goal) -> Result<()> {
    let wanted = Wiring::new(&goal.targets)?.wanted();
    let lacking = wanted.iter().filter_map(|(place, wanted)| {
        let target = &goal.targets[place.stack];
        let record = target.state.resources.get(place.address)?;
        let stays = target.stack.resources.get(place.address)?.type_name == *record.type_name()
            && !target.forced.contains(place.address)
            && !target.is_gone(&record.instance);
        (stays && wanted.iter().any(|name| !record.attributes.contains_key(name)))
            .then(|| (*place, wanted, Record::clone(record)))
    });
    let reads = stream::iter(lacking).map(async |(place, wanted, mut record)| {
        let target = &goal.targets[place.stack];
        let schema = target.catalog.get(record.type_name())?;
        let attribute_reader =
            AttributeReader { secrets, stack: target.key(), schema: &schema, urgency: Urgency::default() };
        let added = attribute_reader.add_missing(&mut record, wanted).await;
        added
            .map_err(|error| error.context(goal.describe(place, record.declared())))
            .map(|()| (place.stack, place.address.clone(), record))
    });
    let learnt: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).try_collect().await?;
    for (stack, address, record) in learnt {
        goal.targets[stack].state.resources.insert(address, Arc::new(record));
    }
    Ok(())
}
