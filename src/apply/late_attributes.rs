//! Attributes that come late or that another resource changes. As in CloudFormation, their reader
//! gets the value at the time of use.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::attributes::TIME_TO_APPEAR;
use super::operation::Task;
use super::pass::Pass;
use super::refresh::READS_SIDE_BY_SIDE;
use super::{AttributeReader, SecretResolver};
use crate::aws::{Urgency, wait_for};
use crate::catalog::tables::changers;
use crate::error::{Error, Result};
use crate::plan::{Goal, Known, ResourceRef, StackIndex, Wiring};
use crate::state::{Entry, Record};
use crate::value::{Attribute, Reference};

/// Shorter than the wait for a missing attribute, since many are empty for good.
const TIME_TO_FILL: Duration = Duration::from_secs(10);

/// Before a plan. What cannot be read keeps the value that state has.
pub(super) async fn read_provisional(secrets: &SecretResolver<'_>, goal: &mut Goal) -> Result<()> {
    let wiring = Wiring::new(&goal.targets)?;
    let provisional = wiring.wanted().into_iter().filter_map(|(place, mut names)| {
        let record = goal.targets[place.stack].state.resources.get(place.address)?;
        names.retain(|name| record.attributes.contains_key(name) && wiring.is_provisional(place, record, name));
        (!names.is_empty()).then_some((place, record, names))
    });
    let reads = stream::iter(provisional).map(async |(place, record, names)| {
        let target = &goal.targets[place.stack];
        let schema = target.catalog.find(record.type_name())?;
        let reader = AttributeReader { secrets, stack: target.key(), schema: &schema, urgency: Urgency::default() };
        Some((place.stack, place.address.clone(), reader.read_again(record, &names).await.ok()?))
    });
    let read: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).collect().await;
    for (stack, address, record) in read.into_iter().flatten() {
        goal.targets[stack].state.resources.insert(address, Arc::new(record));
    }
    Ok(())
}

impl AttributeReader<'_> {
    /// Empty text replaces nothing: a stopped instance has no address, and its readers should not lose theirs.
    async fn read_again(&self, record: &Record, names: &[Attribute]) -> Result<Record> {
        let mut fresh = record.clone();
        fresh.attributes.retain(|name, _| !names.contains(name));
        self.add_missing(&mut fresh, names).await?;
        for (name, kept) in &record.attributes {
            if fresh.attributes.get(name).is_none_or(|value| value.as_str() == Some("")) {
                fresh.attributes.insert(name.clone(), kept.clone());
            }
        }
        Ok(fresh)
    }
}

impl Pass<'_> {
    /// Brings state up to date on the provisional attributes behind `reads`.
    pub(super) async fn read_at_use(
        &self,
        stack: StackIndex,
        reads: BTreeSet<&Reference>,
        urgency: Urgency,
    ) -> Result<()> {
        let sources: BTreeSet<_> = reads.into_iter().flat_map(|read| self.wiring.sources(stack, read)).collect();
        let provisional = sources.into_iter().filter(|(source, name)| {
            self.record(*source).is_some_and(|record| self.wiring.is_provisional(*source, &record, name))
        });
        let reads = provisional.map(|(source, name)| Box::pin(self.await_attribute(source, name, urgency)));
        try_join_all(reads).await.map(drop)
    }

    async fn await_attribute(&self, source: ResourceRef<'_>, name: &Attribute, urgency: Urgency) -> Result<()> {
        let spans = RefCell::default();
        let task = &self.task(source, urgency, &spans)?;
        let changers = self.wiring.changers(source, name);
        let records = changers.iter().chain([&source]).filter_map(|place| self.record(*place));
        let recent = &task.regional.providers.recent;
        let changed = records.filter_map(|record| recent.time_of(record.type_name(), &record.identifier)).max();
        let has_changer = !changers.is_empty();
        let awaited = wait_for(move || async move {
            let Some(record) = task.read_attribute_again(name).await? else { return Ok(None) };
            let may_come = changed.is_some_and(|at| Instant::now() < at + patience(&record, name, has_changer));
            Ok::<_, Error>((!may_come || task.halt.is_cancelled()).then_some(()))
        });
        // With no change in this run, what state has is as good as it was.
        let context = |error: Error| error.context(source.address);
        awaited.await.or_else(|error| if changed.is_some() { Err(context(error)) } else { Ok(()) })
    }
}

impl Task<'_> {
    /// `None` if another reader recorded a value meanwhile, which may be older or newer than this one.
    async fn read_attribute_again(&self, name: &Attribute) -> Result<Option<Record>> {
        let old = self.current().ok_or_else(|| Error::failed("it is no longer in state"))?;
        let schema = self.catalog.get(old.type_name())?;
        let fresh = self.attribute_reader(&schema).read_again(&old, std::slice::from_ref(name)).await?;
        if self.current().is_some_and(|now| now != old) {
            return Ok(None);
        }
        if fresh != *old {
            self.journal.record([Entry::keep(self.address, fresh.clone())]);
        }
        Ok(Some(fresh))
    }
}

/// How long after a change the attribute is worth waiting for, given what it is now.
fn patience(record: &Record, attribute: &Attribute, has_changer: bool) -> Duration {
    let name = attribute.to_string();
    let Some(value) = record.attributes.get(attribute) else { return TIME_TO_APPEAR };
    let is_filled_by_others = value.as_list().is_some() && changers::has_known_changer(record.type_name(), &name);
    let stays_empty =
        is_filled_by_others && !has_changer || changers::EMPTY_WHEN_WELL.iter().any(|ending| name.ends_with(ending));
    if value.is_empty() && !stays_empty { TIME_TO_FILL } else { Duration::ZERO }
}
