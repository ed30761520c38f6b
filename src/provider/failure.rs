//! Telling a failure that passes from one that stays. Error codes are a weak signal, since a role
//! that has not spread yet and a plain mistake both arrive as `InvalidRequest`, so the words decide.

use std::time::Duration;

use super::delay::Delay;
use super::{Cause, Failure, Verb};
use crate::aws::CallError;
use crate::names::{Identifier, Ticket};

/// For a failure that names no reason, such as a server error: time for a handful of attempts.
const BRIEF_PATIENCE: Duration = Duration::from_secs(10);

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), identifier: None }
    }

    pub fn withdrawn() -> Self {
        Self::new(Cause::Withdrawn, "the run was interrupted")
    }

    /// How long new attempts are worth making, counted from the first failure.
    pub fn patience(&self) -> Duration {
        match self.cause {
            Cause::Transient => Delay::all_behind(&self.message).next().map_or(BRIEF_PATIENCE, Delay::patience),
            Cause::Conflict if Delay::all_behind(&self.message).any(|delay| delay == Delay::Busy) => {
                Delay::Busy.patience()
            }
            Cause::Conflict => Delay::Contention.patience(),
            _ => Duration::ZERO,
        }
    }

    pub(super) fn rejected(message: impl Into<String>) -> Self {
        Self::new(Cause::Rejected, message)
    }

    /// For a provider that finishes every mutation at once, and so gives no tickets.
    pub(super) fn unknown_ticket(ticket: &Ticket) -> Self {
        Self::new(Cause::InDoubt, format!("request {ticket} was made by another kind of provider"))
    }

    /// A mutation that has ended for good. `by_code` is the cause that its error code suggests.
    pub(super) fn ended(verb: Verb, by_code: Cause, message: String, identifier: Option<Identifier>) -> Self {
        let delay = Delay::behind(verb, &message);
        let name_is_taken = verb == Verb::Create && message.to_lowercase().contains("already exist");
        let cause = match (by_code, verb) {
            (Cause::NotStabilized | Cause::NotUpdatable | Cause::InDoubt, _) | (Cause::NotFound, Verb::Delete) => {
                by_code
            }
            _ if delay == Some(Delay::NameJustFreed) => return Self::new(Cause::Transient, message),
            _ if name_is_taken => Cause::AlreadyExists,
            (Cause::AlreadyExists | Cause::Conflict, _) => by_code,
            _ if delay.is_some() => Cause::Transient,
            // What is missing is something that the new resource needs.
            (Cause::NotFound, Verb::Create) => Cause::Rejected,
            _ => by_code,
        };
        Self { cause, message, identifier: identifier.filter(|_| verb == Verb::Create) }
    }

    /// A call that carries a mutation, to a service other than Cloud Control.
    pub(super) fn of_mutation(verb: Verb, error: &CallError) -> Self {
        if error.may_have_run {
            Self::new(Cause::InDoubt, error.to_string())
        } else {
            Self::ended(verb, Self::of_call(error).cause, error.to_string(), None)
        }
    }

    /// A call that was to show how a mutation ended.
    pub(super) fn in_doubt(error: &CallError) -> Self {
        Self::new(Cause::InDoubt, error.to_string())
    }

    /// A call that leaves nothing in doubt when it fails.
    pub(super) fn of_call(error: &CallError) -> Self {
        Self::new(if error.is_transient() { Cause::Transient } else { Cause::Rejected }, error.to_string())
    }

    pub(super) fn during(self, doing: &str) -> Self {
        Self { message: format!("{doing}: {}", self.message), ..self }
    }
}
