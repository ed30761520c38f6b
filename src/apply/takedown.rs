//! Clearing the way for a resource that is deleted first, and making good what goes with it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::join_all;
use tokio::sync::Mutex;

use super::operation::{StepError, Task};
use super::pass::Pass;
use crate::aws::Doubt;
use crate::catalog::PropertyPath;
use crate::error::Result;
use crate::names::InstanceId;
use crate::plan::{Held, Readers, ResourceRef, Takedown, sources};
use crate::provider::Live;
use crate::state::{Entry, Record, State};
use crate::value::{Reference, Value};

#[derive(Default)]
pub struct Takedowns<'a> {
    readers: OnceCell<Readers<'a>>,
    /// A reader of two such resources is taken down by whichever comes first.
    turns: RefCell<HashMap<InstanceId, Rc<Mutex<()>>>>,
}

impl<'a> Pass<'a> {
    /// Round by round. What is under way is awaited before a failure is given.
    pub(super) async fn take_down(&self, task: &Task<'_>, takedowns: &[Takedown]) -> Result<()> {
        for round in takedowns.chunk_by(|one, other| one.rounds_ahead == other.rounds_ahead) {
            let removals = round.iter().map(|takedown| self.take_down_one(task, takedown));
            join_all(removals).await.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    async fn take_down_one(&self, beside: &Task<'_>, takedown: &Takedown) -> Result<()> {
        let Takedown { stack, instance, disposal, .. } = takedown;
        let Some(stack) = self.wiring.index(stack) else { return Ok(()) };
        let turn = Rc::clone(self.takedowns.turns.borrow_mut().entry(instance.clone()).or_default());
        let _turn = turn.lock().await;
        let found = self.journal(stack).read(|state| {
            let mut records = state.records();
            records.find(|(_, record)| record.instance == *instance).map(|(at, record)| (at.clone(), record.clone()))
        });
        let Some((address, record)) = found else { return Ok(()) };
        let place = ResourceRef { stack, address: &address };
        let is_in_use = |state: &State| {
            let mut others = state.resources.iter().filter(|(_, other)| other.instance != *instance);
            others.any(|(at, other)| other.is_twin_of(&record, *at == address))
        };
        if self.journal(stack).read(is_in_use) {
            return Ok(());
        }
        let task = self.task(place, beside.urgency, beside.spans)?;
        let removed = async {
            self.doubt_readers_of(place, &record).await?;
            task.remove(&record, *disposal).await
        };
        removed.await.map_err(|error: StepError| error.into_error(self.goal, place, record.declared(), "deleted"))
    }

    /// Deleting a role deletes its inline policies, though its successor has the same name. That they
    /// may be gone is stored before it happens, so that any later run looks for them.
    pub(super) async fn doubt_readers_of(&self, place: ResourceRef<'_>, parent: &Record) -> Result<()> {
        let readers = self.takedowns.readers.get_or_init(|| Readers::new(&self.goal.targets));
        let mut journals = Vec::new();
        for reading in readers.of(&parent.instance) {
            let Held { place, record } = reading.reader;
            self.doubt(place, &record.instance, Some(&reading.input.read));
            journals.push(place.stack);
        }
        // A template may also spell out the parent's name, and say only `DependsOn`.
        for (address, record) in &self.goal.targets[place.stack].state.resources {
            if record.declared().depends_on.contains(place.address) {
                self.doubt(ResourceRef { stack: place.stack, address }, &record.instance, None);
            }
        }
        if self.is_exported(place, parent) {
            self.journal(place.stack).record([Entry::Remake(place.address.clone())]);
        }
        journals.retain(|stack| *stack != place.stack);
        journals.dedup();
        join_all(journals.into_iter().map(|stack| self.journal(stack).flush())).await.into_iter().collect()
    }

    fn is_exported(&self, place: ResourceRef<'_>, parent: &Record) -> bool {
        let state = &self.goal.targets[place.stack].state;
        let inputs = state.outputs.values().flat_map(|output| &output.inputs);
        inputs.flat_map(|input| sources(input, state, &[])).any(|(_, _, source)| source.instance == parent.instance)
    }

    fn doubt(&self, place: ResourceRef<'_>, instance: &InstanceId, read: Option<&Reference>) {
        let journal = self.journal(place.stack);
        let current = journal.read(|state| state.resources.get(place.address).cloned());
        let Some(record) = current.filter(|record| record.instance == *instance && !record.type_name().is_custom())
        else {
            return;
        };
        let mut doubted = Record { parent_deleted: true, ..Record::clone(&record) };
        let detached = read.and_then(|read| self.without_attachments(place, &record, read));
        doubted.attempted.extend(detached.filter(|detached| !record.attempted.contains(detached)));
        if doubted != *record {
            journal.record([Entry::keep(place.address, doubted)]);
        }
    }

    /// A reader that outlasts its parent still loses it from a list, as a managed policy does from
    /// its `Roles`. Counted as a failed update, that list is compared and put right by the next one.
    fn without_attachments(&self, place: ResourceRef<'_>, reader: &Record, read: &Reference) -> Option<Value> {
        let schema =
            self.goal.targets[place.stack].catalog.find(reader.type_name()).filter(|schema| schema.can_update())?;
        let lists_parent = |key: &str| {
            let items = reader.declared().properties.get(key).and_then(Value::as_list).unwrap_or_default();
            items.iter().any(|item| matches!(item, Value::Unknown(listed) if **listed == *read))
                && !schema.is_create_only(&PropertyPath::from_iter([key]))
        };
        let properties = reader.applied().as_map()?;
        let emptied = |(key, value): (&String, &Value)| {
            (key.clone(), if lists_parent(key) { Value::List(Vec::new()) } else { value.clone() })
        };
        properties.keys().any(|key| lists_parent(key)).then(|| Value::map(properties.iter().map(emptied)))
    }
}

impl Task<'_> {
    /// `is_attached` says that the plan foresaw it, so that a read which still finds it may be stale.
    pub(super) async fn went_with_its_parent(&self, record: &Record, is_attached: bool) -> Result<bool, StepError> {
        if !record.parent_deleted {
            return Ok(false);
        }
        let may_be_stale = |read: &Result<Live, StepError>| is_attached && matches!(read, Ok(Live::Model(_)));
        Ok(matches!(Doubt::Brief.reread(|| self.read(record), may_be_stale).await?, Live::Gone))
    }
}
