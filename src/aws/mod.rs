//! Talking to AWS: credentials, clients, signed calls, pacing and look-ups.

mod bucket;
mod call;
mod cloud_control;
mod credentials;
mod element;
mod error;
#[cfg(test)]
pub mod fake;
pub mod fetch;
mod identities;
mod lag;
pub mod lookup;
mod pacing;
mod repeat;
mod retry;
mod service;
mod session;
mod signed;
#[cfg(test)]
mod tests;
mod transport;
mod withdrawal;
pub mod xml;

pub use bucket::Bucket;
pub use call::Call;
pub use credentials::User;
pub use element::Element;
pub use error::{CallError, Fault};
pub use identities::{BootstrapRoles, Cloud, Entered, Identities, Role};
pub use lag::Doubt;
pub use pacing::{Watch, has_ended};
pub use repeat::{paginate, wait_for};
pub use service::Service;
pub use session::{Options, Session};
pub use withdrawal::unless_withdrawn;

/// When calls are scarce, the greatest goes first. It is the estimated time of the longest chain
/// of operations that waits for the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency(pub std::time::Duration);

impl Urgency {
    /// For a call that everything else waits for.
    pub const GREATEST: Self = Self(std::time::Duration::MAX);
}
