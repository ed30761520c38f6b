//! Which members an update or a delete takes out of a group.
//!
//! A member carries no mark of who added it. So a resource removes every member that it may have
//! added, in a failed update too, but none that another resource of any stack still declares.

use tokio::sync::OwnedMutexGuard;

use super::operation::{Attempt, Task};
use crate::catalog::Schema;
use crate::names::InstanceId;
use crate::provider::{Cause, Failure, Verb, membership_of};
use crate::state::{Record, State, Work};
use crate::value::{Json, Revealed};

impl Task<'_> {
    /// Held from an operation's intent until its outcome is stored, so that the next one on the
    /// same group sees it. `None` for any other type.
    pub(super) async fn turn_at_group(
        &self,
        schema: &Schema,
        instance: &InstanceId,
        work: &Work,
    ) -> Option<OwnedMutexGuard<()>> {
        let membership = membership_of(schema.type_name())?;
        let record = self.journal.read(|state| state.record(self.address, instance).cloned());
        let config = work.config().or(record.as_ref().map(|record| &record.config))?;
        Some(self.regional.providers.turn_at(membership.group_of(config.applied())).await)
    }

    /// The resource's properties, listing just the members that may go. `None` for any other type.
    pub(super) async fn removable_members(&self, attempt: &Attempt<'_>) -> Result<Option<Revealed>, Failure> {
        let Attempt { schema, operation, .. } = attempt;
        let Some(membership) = membership_of(schema.type_name()) else { return Ok(None) };
        if operation.work.verb() == Verb::Create {
            return Ok(None);
        }
        let own = self.journal.state();
        let Some(record) = own.record(self.address, &operation.instance) else { return Ok(None) };

        let others = self.regional.backend.load_all(|name| *name != own.key.name).await.map_err(|error| {
            Failure::new(Cause::Rejected, format!("there is no telling which members other stacks declare: {error}"))
        })?;
        let states: Vec<&State> = others.iter().map(|stored| &stored.state).chain([&own]).collect();
        let is_rival = |other: &&Record| other.type_name() == record.type_name() && other.instance != record.instance;
        let rivals = states.iter().flat_map(|state| state.resources.values()).map(|other| &**other).filter(is_rival);

        let (mut sent, mut declared): (Vec<Json>, Vec<Json>) = Default::default();
        for properties in record.sent_properties() {
            sent.push(self.reveal_what_is_left(schema, properties).await.expose().clone());
        }
        for rival in rivals {
            declared.push(self.reveal_what_is_left(schema, rival.applied()).await.expose().clone());
        }
        Ok(Some(Revealed::new(membership.removable(&sent, &declared))))
    }
}
