//! The user, as the engine sees them.

use secrecy::SecretString;

use super::interrupt::Interrupt;
use super::progress::Progress;
use super::render::activity::Naming;
use super::screen::{Screen, Stream};
use super::text::Line;
use super::{prompt, render};
use crate::apply::{Event, Observer};
use crate::engine::Console;
use crate::error::Result;
use crate::plan::Plan;

pub struct Terminal {
    screen: Screen,
    interrupt: Interrupt,
    plans: Stream,
    pub progress: Progress,
}

impl Terminal {
    /// Plans are shown on `plans`.
    pub fn new(screen: &Screen, interrupt: &Interrupt, plans: Stream, naming: Naming) -> Self {
        Self { screen: screen.clone(), interrupt: interrupt.clone(), plans, progress: Progress::new(screen, naming) }
    }
}

impl Observer for Terminal {
    fn notify(&self, event: Event<'_>) {
        if matches!(event, Event::Applying { .. } | Event::Began(_)) {
            self.interrupt.begin_applying();
        }
        self.progress.notify(event);
    }
}

impl Console for Terminal {
    fn show(&self, plan: &Plan) {
        if !plan.is_empty() {
            self.screen.print(self.plans, render::plan::lines(plan, &self.screen.redactor).chain([Line::default()]));
        }
    }

    fn ask(&self, question: &str) -> Result<bool> {
        // A later round asks in the middle of a run.
        self.screen.end_live();
        prompt::confirm(&self.screen, &self.interrupt, question)
    }

    fn ask_secret(&self, question: &str) -> Result<Option<SecretString>> {
        prompt::secret(&self.screen, &self.interrupt, question)
    }
}
