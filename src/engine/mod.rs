//! The commands without their printing: from sources and state to a goal, a plan and a run.

mod access_keys;
mod beside_cloudformation;
mod compile;
mod cross_stack;
mod data_loss;
mod detours;
mod drift;
mod dynamic_refs;
mod expansion;
mod export;
mod export_claims;
mod export_moves;
mod external_values;
mod import;
mod job;
mod kept_source;
mod locks;
mod migrate;
mod moves;
mod no_echo;
mod offline;
mod release;
mod rollback;
mod rounds;
mod run;
mod saved;
mod simulated_lists;

mod audit;
mod remade;
mod sequence;
mod state_edit;
#[cfg(test)]
mod tests;
mod wait;
mod withheld;

use std::num::NonZeroUsize;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use data_loss::DataLoss;
pub use detours::Detour;
pub use drift::{Drift, DriftedResource, Finding};
pub use expansion::OfflineHost;
pub use export::Export;
pub use job::{Deployment, Job, PlannedRun, Replace};
pub use offline::compile_offline;
pub use saved::SavedPlan;

use crate::accounts::Accounts;
use crate::apply::{ApplyContext, Event, HeldSecrets, Observer, SecretResolver, Speed};
use crate::assembly::Approval;
use crate::error::{Diagnostic, Error, Result};
use crate::plan::Plan;

pub struct Engine<'a> {
    pub accounts: &'a Accounts,
    pub held_secrets: &'a HeldSecrets,
    pub console: &'a dyn Console,
    pub interrupt: CancellationToken,
    pub options: Options,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many operations may be in flight.
    pub concurrency: NonZeroUsize,
    /// How long a lock outlives its last renewal.
    pub lease: Duration,
    pub lock_timeout: Duration,
    pub consent: Consent,
    /// Which plans need that consent.
    pub approval: Approval,
    pub speed: Speed,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            concurrency: NonZeroUsize::new(500).unwrap_or(NonZeroUsize::MIN),
            lease: Duration::from_secs(60),
            lock_timeout: Duration::ZERO,
            consent: Consent::Withheld,
            approval: Approval::AnyChange,
            speed: Speed::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// `--yes`, or a saved plan.
    Given,
    Ask,
    /// There is neither `--yes` nor a terminal.
    Withheld,
}

/// The user, as the engine sees them.
pub trait Console: Observer {
    fn show(&self, plan: &Plan);

    fn ask(&self, question: &str) -> Result<bool>;

    /// Without echo. `None` if there is no terminal.
    fn ask_secret(&self, prompt: &str) -> Result<Option<secrecy::SecretString>>;
}

impl Engine<'_> {
    fn context(&self) -> ApplyContext<'_> {
        ApplyContext {
            accounts: self.accounts,
            held_secrets: self.held_secrets,
            observer: self.console,
            interrupt: &self.interrupt,
            concurrency: self.options.concurrency,
            speed: self.options.speed,
        }
    }

    /// For use outside a run's locks.
    fn secrets(&self) -> SecretResolver<'_> {
        SecretResolver::new(self.accounts, self.held_secrets, &[])
    }

    fn warn<'d>(&self, warnings: impl IntoIterator<Item = &'d Diagnostic>) {
        warnings.into_iter().for_each(|warning| self.console.notify(Event::Warning(warning)));
    }

    pub fn confirm(&self, question: &str) -> Result<()> {
        match self.options.consent {
            Consent::Given => Ok(()),
            Consent::Ask if self.console.ask(question)? => Ok(()),
            Consent::Ask => Err(Error::failed("cancelled; nothing was changed")),
            Consent::Withheld => Err(Error::bad_input("there is no terminal to ask on, so nothing was changed")
                .help("pass --yes to go ahead")),
        }
    }
}
