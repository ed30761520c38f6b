//! What changes resources: Cloud Control, direct providers for the types it lacks, and custom resources.

mod cloud_control;
mod custom;
mod delay;
mod descriptor;
mod direct;
mod failure;
pub mod fast;
mod pre_delete;
mod providers;
mod recent;
mod rollout;
mod schedule;
#[cfg(test)]
mod testing;
mod wait_condition;

use std::time::Duration;

use async_trait::async_trait;
use json_patch::Patch;

use crate::aws::Urgency;
use crate::names::{Address, Identifier, InstanceId, StackId, Ticket, Token, TypeName};
use crate::value::{Attribute, Revealed};

pub use custom::Responses;
pub use descriptor::{Descriptor, ProviderId, Recovery, Usable, is_iam};
pub use direct::{ACCESS_KEY, WAIT_HANDLE, membership_of, with_direct_types};
pub use pre_delete::empties_on_delete;
pub use providers::{Providers, Settings, extra_permissions};
pub use rollout::{RolloutGoal, RolloutService, RolloutStatus, Start, rollout_permissions, rollout_service};
pub use wait_condition::WAIT_CONDITION;

/// A mutation is sent with [`Provider::start`] and awaited with [`Provider::finish`], so that the
/// journal can note its ticket in between. Both ride out throttling and lost replies, and neither
/// ever sends the mutation under another token: that is the caller's decision.
#[async_trait]
pub trait Provider: Send + Sync {
    /// The resources that could later be taken for the one that a create makes, if its reply is
    /// lost. `None` where the provider has a surer way to tell.
    async fn lookalikes(&self, _: &TypeName, _properties: &Revealed) -> Result<Option<Vec<Identifier>>, Failure> {
        Ok(None)
    }

    /// Sending a token again has no second effect, and gives the first request's progress even if
    /// the mutation now differs.
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure>;

    /// Needed only by a provider that gives tickets.
    async fn finish(&self, _request: &Request<'_>, ticket: &Ticket) -> Result<Outcome, Failure> {
        Err(Failure::unknown_ticket(ticket))
    }

    /// Makes the rest of the calls of a create that gave [`Progress::Named`].
    async fn complete(&self, _request: &Request<'_>, _mutation: &Mutation<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// The resource that a running create has named so far. No call is spent on it while calls are scarce.
    async fn identifier_so_far(&self, _request: &Request<'_>, _ticket: &Ticket) -> Option<Identifier> {
        None
    }

    async fn read(&self, _type_name: &TypeName, _identifier: &Identifier, _urgency: Urgency) -> Result<Live, Failure> {
        Ok(Live::Unreadable)
    }

    /// Learns whether the request's token was ever sent, without carrying the mutation out.
    async fn inquire(&self, _request: &Request<'_>) -> Result<Inquiry, Failure> {
        Ok(Inquiry::CannotTell)
    }

    /// Called once the outcome is safely in the journal.
    async fn acknowledge(&self, _token: &Token) {}
}

/// One attempt at one mutation.
pub struct Request<'a> {
    pub token: &'a Token,
    pub verb: Verb,
    pub type_name: &'a TypeName,
    pub stack_id: &'a StackId,
    pub address: &'a Address,
    pub instance: &'a InstanceId,
    /// The resource's name is random, so whatever has that name is ours.
    pub name_is_generated: bool,
    /// The attributes that something will read.
    pub wanted: &'a [Attribute],
    /// How long the operation may take.
    pub timeout: Duration,
    pub urgency: Urgency,
    /// An earlier run may have sent this token already.
    pub resumed: bool,
    /// When the token's intent was written.
    pub began: jiff::Timestamp,
    /// Resources that this create did not make: its [`Provider::lookalikes`], and those in state.
    pub others: Vec<Identifier>,
}

impl Request<'_> {
    /// For a provider that does the work itself, and so leaves it in doubt when it stops.
    async fn within_timeout<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let too_long = || format!("it has not ended after {}", humantime::format_duration(self.timeout));
        tokio::time::timeout(self.timeout, work).await.map_err(|_| Failure::new(Cause::InDoubt, too_long()))?
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verb {
    Create,
    Update,
    Delete,
}

pub enum Mutation<'a> {
    Create {
        properties: &'a Revealed,
    },
    /// For a resource that [`Provider::read`] gave a model of.
    Patch {
        identifier: &'a Identifier,
        patch: &'a Patch,
    },
    /// For a resource that is [`Live::Unreadable`].
    Update {
        identifier: &'a Identifier,
        before: &'a Revealed,
        after: &'a Revealed,
    },
    Delete {
        identifier: &'a Identifier,
        /// As last applied, less any secret that can no longer be had.
        properties: &'a Revealed,
    },
}

pub enum Progress {
    Running(Ticket),
    /// The resource exists and is ours, and [`Provider::complete`] has yet to finish it.
    Named(Outcome),
    Done(Outcome),
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Always there after a create. A new one after an update means a replacement.
    pub identifier: Option<Identifier>,
    /// The attributes of a resource that cannot be read back.
    pub data: Option<Data>,
}

#[derive(Debug)]
pub struct Data {
    pub attributes: Revealed,
    pub no_echo: bool,
}

#[derive(Debug)]
pub enum Live {
    Model(Revealed),
    Gone,
    /// The type has no way to read a resource.
    Unreadable,
}

pub enum Inquiry {
    Sent(Ticket),
    NeverSent,
    /// The provider cannot tell. The way to find out is to send the mutation again.
    CannotTell,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// From the service, so it may quote a secret.
    pub message: String,
    /// The resource that a failed create names. It may be somebody else's, or not exist.
    pub identifier: Option<Identifier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotFound,
    AlreadyExists,
    NotUpdatable,
    /// The resource was made or changed, but never became ready.
    NotStabilized,
    /// Another operation holds the resource, which may be somebody else's. Worth another try.
    Conflict,
    /// Ended for good, for a reason that passes. Worth another try under a new token.
    Transient,
    /// The direct calls leave this mutation to Cloud Control.
    Declined,
    /// Ended for good.
    Rejected,
    /// The run was interrupted before the mutation went out.
    Withdrawn,
    /// Nobody knows whether the operation ran or how it ended, so its journal entry must stay.
    InDoubt,
}
