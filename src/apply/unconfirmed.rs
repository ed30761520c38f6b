//! Settles a killed run's operation when nothing says whether it was sent, and it cannot simply be
//! sent again: Cloud Control refuses the question, or this run lacks a secret that the request had.

use super::operation::{Attempt, Task};
use super::recovery::CLOCK_SKEW;
use crate::names::Identifier;
use crate::provider::{Cause, Failure, Mutation, Outcome};
use crate::state::Config;

impl Task<'_> {
    /// Waits out every request that may be the operation, so that a read then shows what it did.
    pub(super) async fn outwait(&self, attempt: &Attempt<'_>, resource: Option<&Identifier>) -> Result<(), Failure> {
        let (stack_id, operation) = (self.stack_id(), &attempt.operation);
        let request = self.request(attempt, &stack_id);
        let since = operation.began.checked_sub(CLOCK_SKEW).unwrap_or(jiff::Timestamp::MIN);
        // Without the list, an operation that still runs makes the next one on its resource wait.
        let history = self.regional.providers.request_history(request.type_name, request.verb, since).await;
        for past in history.unwrap_or_default() {
            if resource.is_none_or(|resource| past.identifier.as_ref() == Some(resource))
                && let Err(failure) = self.provider(attempt.provider).finish(&request, &past.ticket).await
                && failure.cause == Cause::InDoubt
            {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Only the handler can name what it may have made, so it is asked again with the properties
    /// that are left. What it names counts as left by a failed create: it is deleted, never used.
    pub(super) async fn create_only_to_delete(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
    ) -> Result<Outcome, Failure> {
        self.note("its create is sent again without the NoEcho value that it had, to learn what must be deleted");
        let properties = self.reveal_what_is_left(attempt.schema, &config.named()).await;
        let Outcome { identifier, .. } = self.send(attempt, &Mutation::Create { properties: &properties }).await?;
        Err(Failure { identifier, ..Failure::new(Cause::NotStabilized, "it was made without a NoEcho value") })
    }
}

/// Counted as failed, an update or a delete is checked against the live resource by the next plan.
pub(super) fn may_have_run() -> Failure {
    Failure::new(Cause::Rejected, "nothing tells how it ended")
}
