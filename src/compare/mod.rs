//! Declared properties against a live model: what differs, and the patch that mends it. No I/O.
//!
//! There are two notions of equality. [`same`] compares two declarations, and is strict, since what
//! it calls equal is never sent. [`drift`] compares a declaration with a read, and forgives what
//! services do to the values that they store.

mod document;
mod drift;
mod equivalence;
mod ignoring;
mod patch;
mod place;
mod recording;
mod same;
mod siblings;
mod spelling;
#[cfg(test)]
mod tests;
mod transform;

pub use drift::{Comparison, Difference, drift, moved_create_only};
pub use ignoring::without_ignored;
pub use patch::{Cleared, Draft, PatchInput, left_as_they_are, patch};
pub use recording::Recording;
pub use same::same;
pub use siblings::{Attached, Siblings};
