//! Removes the custom resources' responses that were not removed as they came, since they may hold
//! NoEcho data: a run was killed in between, or a handler answered late or twice.

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::accounts::Accounts;
use crate::provider::ProviderId;
use crate::state::{Entry, Journal};

/// By then no address that a handler was given to answer at is still valid.
const LAST_RESPONSE: SignedDuration = SignedDuration::from_hours(3);

pub async fn purge_responses(accounts: &Accounts, journal: &Journal) {
    let responses = journal.read(|state| state.responses.clone());
    let Ok(regional) = accounts.of(journal.key()) else { return };
    // Until its outcome is in the store, a response is all that the next run has to go by.
    if responses.is_empty() || journal.flush().await.is_err() {
        return;
    }
    let provider = regional.providers.get(ProviderId::Custom);
    join_all(responses.keys().map(|token| provider.acknowledge(token))).await;
    let ended = responses.into_iter().filter(|(_, asked)| Timestamp::now().duration_since(*asked) > LAST_RESPONSE);
    journal.record(ended.map(|(token, _)| Entry::Purged(token)));
}
