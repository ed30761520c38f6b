//! The commands without their printing: from sources and state to a goal, a plan and a run.

mod compile;
mod drift;
mod following;
mod import;
mod job;
mod locks;
mod migrate;
mod offline;
mod outside;
mod run;
mod saved;
mod source;
mod surroundings;
#[cfg(test)]
mod tests;
mod upkeep;

use std::num::NonZeroUsize;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use drift::{Drift, DriftedResource, Finding};
pub use job::{Deployment, Draft, Job, Replace};
pub use offline::compile_offline;
pub use saved::SavedPlan;
pub use source::{AccountCheck, Selection, Unit, Wishes, named};

use crate::account::Account;
use crate::apply::{Event, Observer, Rig};
use crate::error::{Diagnostic, Error, Result};
use crate::plan::Plan;

pub struct Engine<'a> {
    pub account: &'a Account,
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
}

impl Default for Options {
    fn default() -> Self {
        Self {
            concurrency: NonZeroUsize::new(500).unwrap_or(NonZeroUsize::MIN),
            lease: Duration::from_secs(60),
            lock_timeout: Duration::ZERO,
            consent: Consent::Withheld,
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
    fn rig(&self) -> Rig<'_> {
        Rig {
            account: self.account,
            observer: self.console,
            interrupt: &self.interrupt,
            concurrency: self.options.concurrency,
        }
    }

    fn warn<'d>(&self, warnings: impl IntoIterator<Item = &'d Diagnostic>) {
        warnings.into_iter().for_each(|warning| self.console.notify(Event::Warning(warning)));
    }

    fn confirm(&self, question: &str) -> Result<()> {
        match self.options.consent {
            Consent::Given => Ok(()),
            Consent::Ask if self.console.ask(question)? => Ok(()),
            Consent::Ask => Err(Error::failed("cancelled; nothing was changed")),
            Consent::Withheld => Err(Error::bad_input("there is no terminal to ask on, so nothing was changed")
                .help("pass --yes to go ahead")),
        }
    }
}
