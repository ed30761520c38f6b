//! The planner: a pure function from what should be, and what is, to the changes between them.
//!
//! Nothing here does I/O or reads a clock. `apply` calls the same functions again as unknown
//! values become known, so a plan and its run cannot judge a change differently.

mod access;
mod assumptions;
mod binding;
mod change;
mod changers;
mod companions;
mod decision;
mod diff;
mod exports;
mod goal;
mod guard;
mod order;
mod parameters;
mod planner;
mod readers;
mod refactor;
mod removal;
mod resource;
mod restore;
mod rivals;
mod rollout;
mod takedown;
mod takeover;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod wiring;

pub use binding::stale;
pub use change::{
    Action, Cause, Certainty, Change, Disposal, Effect, OutputChange, Plan, PropertyChange, RemovalReason, Replacement,
    SettingChange, StackPlan, Takedown, Takeover, Trigger,
};
pub use decision::Decision;
pub use exports::{check_exports, in_use as export_in_use, taken as export_taken};
pub use goal::{Goal, GuardOverrides, Observed, PerStack, Purpose, StackIndex, Supplied, Target};
pub use guard::Replacing;
pub use order::{ResourceRef, break_cycles};
pub use parameters::{FollowedParameters, followed_parameters};
pub use planner::plan;
pub use readers::{Held, Readers, sources};
pub use refactor::Refactoring;
pub use removal::Removal;
pub use wiring::{Known, Wiring};
