//! Talking to AWS: credentials, clients, signed calls, pacing and look-ups.

/// When calls are scarce, the greatest goes first. It is the estimated time of the longest chain
/// of operations that waits for the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency(pub std::time::Duration);
