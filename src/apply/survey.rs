//! The few reads that come before planning, where state alone is not enough.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Observing, Vault};
use crate::aws::Urgency;
use crate::error::{Error, Result};
use crate::plan::{Goal, Observed, Target, Wiring};
use crate::provider::Live;
use crate::state::{Reason, Record, State};

const READS_SIDE_BY_SIDE: usize = 32;

/// Changes nothing but its arguments.
pub async fn survey(vault: &Vault<'_>, goal: &mut Goal, states: &mut [State]) -> Result<()> {
    for (target, state) in
        goal.targets.iter_mut().zip(&*states).filter(|(target, _)| !target.stack.resources.is_empty())
    {
        notice_the_gone(vault, target, state).await?;
    }
    learn_attributes(vault, goal, states).await
}

/// A resource to be replaced on request may have no data left to guard, a failed delete may have
/// worked all the same, and a deposed resource may be taken back only if it is still there.
async fn notice_the_gone(vault: &Vault<'_>, target: &mut Target, state: &State) -> Result<()> {
    let regional = vault.account.region(&state.key.region)?;
    let current =
        state.resources.iter().filter(|(address, record)| record.delete_failed || target.forced.contains(*address));
    let deposed = state.deposed.iter().flat_map(|(address, deposed)| {
        deposed.iter().filter(|old| old.reason != Reason::Failed).map(move |old| (address, &old.record))
    });
    let reads = stream::iter(current.chain(deposed)).map(async |(address, record)| {
        let provider = regional.providers.of(&*target.catalog.get(record.type_name())?)?;
        match provider.read(record.type_name(), &record.identifier, Urgency::default()).await {
            Ok(live) => Ok(matches!(live, Live::Gone).then(|| (record.instance.clone(), Observed::Gone))),
            Err(failure) => {
                Err(Error::failed(format!("there is no telling whether {address} still exists: {}", failure.message)))
            }
        }
    });
    let gone: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).try_collect().await?;
    target.observed.extend(gone.into_iter().flatten());
    Ok(())
}

/// Reads the attributes that the goal needs and that state has not kept.
async fn learn_attributes(vault: &Vault<'_>, goal: &Goal, states: &mut [State]) -> Result<()> {
    let wanted = Wiring::new(&goal.targets)?.wanted();
    let lacking = wanted.iter().filter_map(|(place, wanted)| {
        let (target, record) = (&goal.targets[place.stack], states[place.stack].resources.get(place.address)?);
        let stays = target.stack.resources.get(place.address)?.type_name == *record.type_name()
            && !target.forced.contains(place.address)
            && !target.is_gone(&record.instance);
        (stays && wanted.iter().any(|name| !record.attributes.contains_key(name)))
            .then(|| (*place, wanted, Record::clone(record)))
    });
    let reads = stream::iter(lacking).map(async |(place, wanted, mut record)| {
        let target = &goal.targets[place.stack];
        let schema = target.catalog.get(record.type_name())?;
        let observing = Observing { vault, stack: target.key(), schema: &schema, urgency: Urgency::default() };
        let added = observing.add_missing(&mut record, wanted).await;
        added.map_err(|error| error.context(goal.describe(place, record.declared()))).map(|()| (place, record))
    });
    let learnt: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).try_collect().await?;
    for (place, record) in learnt {
        states[place.stack].resources.insert(place.address.clone(), Arc::new(record));
    }
    Ok(())
}
