//! Spending Cloud Control's calls well: as many as the quota allows, where they save the most time.

mod cadence;
mod limiter;
mod poller;
mod quota;
#[cfg(test)]
mod tests;

pub use limiter::Limiter;
pub use poller::{PAGE_SIZE, Page, Poller, Requests, Watch, has_ended};
