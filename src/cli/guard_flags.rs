//! The flags that lift guards.

use clap::Args;

use super::help::headings;
use crate::engine::{DataLoss, Deployment, Replace};
use crate::source::{StackOverrides, StackSource};

/// Stands for a flag with no `=ID`. No argument can hold a NUL, so `--replace=$UNSET` is not taken for it.
const ANY_RESOURCE: &str = "\0";

#[derive(Args)]
pub struct Guarding {
    /// Let a replacement delete the old resource first to free its name; with =ID, also force that replacement
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true, default_missing_value = ANY_RESOURCE, help_heading = headings::GUARDS)]
    replace: Vec<String>,
    #[command(flatten)]
    data_loss: DataLossFlag,
    /// Read the live resources, and also put back the declared values that were changed by hand
    #[arg(long, help_heading = headings::GUARDS)]
    revert_drift: bool,
    /// Keep the resources that only have a new logical id or stack, instead of making them anew
    #[arg(long, help_heading = headings::GUARDS)]
    refactor: bool,
    /// After a failure, keep what succeeded
    #[arg(long, help_heading = headings::RUN)]
    no_rollback: bool,
}

impl Guarding {
    pub fn deployment(&self, sources: Vec<StackSource>, overrides: StackOverrides) -> Deployment {
        let ids: Vec<String> = self.replace.iter().filter(|id| *id != ANY_RESOURCE).cloned().collect();
        let replace = Replace { any_fixed_name: ids.len() < self.replace.len(), ids };
        Deployment {
            sources,
            overrides,
            replace,
            lose_data: self.data_loss.allowed(),
            revert_drift: self.revert_drift,
            refactor: self.refactor,
            roll_back: !self.no_rollback,
        }
    }
}

#[derive(Args)]
pub struct DataLossFlag {
    /// Allow resources that hold data to be replaced or deleted; with =ID, only that one
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true, default_missing_value = ANY_RESOURCE, help_heading = headings::GUARDS)]
    force_stateful_recreation: Vec<String>,
}

impl DataLossFlag {
    pub fn allowed(&self) -> DataLoss {
        match self.force_stateful_recreation.as_slice() {
            [] => DataLoss::Refused,
            ids if ids.iter().any(|id| id == ANY_RESOURCE) => DataLoss::Allowed,
            ids => DataLoss::AllowedFor(ids.to_vec()),
        }
    }
}
