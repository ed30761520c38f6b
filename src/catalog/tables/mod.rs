//! The facts about resource types that their schemas leave out or get wrong, one table a file.
//!
//! Types are written without `AWS::`, and paths as JSON pointers without the first slash.

pub mod changers;
pub mod companions;
pub(super) mod delete_order;
pub(super) mod durations;
pub mod early_starts;
pub mod grants;
pub(super) mod names;
pub mod obstacles;
pub(super) mod ownership;
pub(super) mod physical_ids;
pub mod readback;
pub(super) mod referenced;
pub(super) mod references;
pub(super) mod replacement;
pub(super) mod resending;
pub(super) mod routes;
pub mod siblings;
pub(super) mod snapshots;
pub(super) mod stateful;
#[cfg(test)]
mod tests;
pub(super) mod unique_keys;
pub(super) mod volatile;
