//! A run as it goes: a live display on a terminal, and a line for each event in a pipe.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use tokio::time::Instant;

use super::render::activity::{Naming, ongoing, outcome};
use super::screen::{Screen, Stream};
use super::text::{BOLD, CYAN, Colour, DIM, Line, RED, YELLOW, duration};
use crate::apply::{Activity, Event, Span};
use crate::error::Diagnostic;

const RUNNING_SHOWN: usize = 8;
const REDRAW_EVERY: Duration = Duration::from_millis(100);
const VERB_WIDTH: usize = 14;

pub struct Progress {
    screen: Screen,
    naming: Naming,
    /// Drawing reads this from another thread, so it is never held while printing.
    board: Arc<Mutex<Board>>,
}

#[derive(Default)]
struct Board {
    bar: Option<ProgressBar>,
    /// Oldest first.
    running: IndexMap<Activity, Instant>,
    ended: Vec<Span>,
}

impl Progress {
    pub fn new(screen: &Screen, naming: Naming) -> Self {
        Self { screen: screen.clone(), naming, board: Arc::default() }
    }

    pub fn notify(&self, event: Event<'_>) {
        let bar = lock(&self.board).bar.clone();
        match event {
            Event::Applying { changes } => self.start(changes),
            Event::Advanced => bar.iter().for_each(|bar| bar.inc(1)),
            Event::Began(activity) => {
                lock(&self.board).running.insert(activity.clone(), Instant::now());
                if bar.is_none() {
                    self.print(began(activity, self.naming));
                }
            }
            Event::Ended(span) => self.end(span),
            Event::Withdrawn(activity) => {
                lock(&self.board).running.shift_remove(activity);
                let stopped = Line::styled(YELLOW, format!("{:>VERB_WIDTH$} ", "stopped"));
                self.print(stopped.then(subject(activity, self.naming)));
            }
            Event::Failed(error) => self.screen.print(Stream::Messages, error.diagnostics.iter().map(reason)),
            Event::RollingBack(stack) => self.print(Line::styled(YELLOW.bold(), format!("Rolling back stack {stack}"))),
            Event::Note(text) => self.screen.say(text),
            Event::Warning(warning) => self.screen.diagnose(Stream::Messages, std::slice::from_ref(warning)),
        }
    }

    /// Takes the live display down, and gives every activity that has ended.
    pub fn finish(&self) -> Vec<Span> {
        self.screen.end_live();
        let board = std::mem::take(&mut *lock(&self.board));
        board.ended
    }

    fn start(&self, changes: usize) {
        if changes == 0 || !Stream::Messages.is_capable() {
            return;
        }
        let (board, redactor, naming) = (Arc::clone(&self.board), self.screen.redactor.clone(), self.naming);
        let colour = Stream::Messages.colour();
        let running = move |_: &ProgressState, out: &mut dyn fmt::Write| {
            for line in lock(&board).lines(naming) {
                let _ = writeln!(out, "{}", line.render(&redactor, colour));
            }
        };
        let template = match colour {
            Colour::On => "{running}{spinner:.cyan} [{bar:30.cyan}] {pos}/{len} changes, {elapsed}",
            Colour::Off => "{running}{spinner} [{bar:30}] {pos}/{len} changes, {elapsed}",
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.screen.end_live();
        let bar = ProgressBar::new(changes as u64).with_style(style.with_key("running", running).progress_chars("=> "));
        bar.enable_steady_tick(REDRAW_EVERY);
        self.screen.show_live(bar.clone());
        // Dropping a bar may draw it, which needs the board.
        let _earlier = lock(&self.board).bar.replace(bar);
    }

    fn end(&self, span: &Span) {
        {
            let mut board = lock(&self.board);
            board.running.shift_remove(&span.activity);
            board.ended.push(span.clone());
        }
        let (style, verb) = outcome(span);
        let line = Line::styled(style, format!("{verb:>VERB_WIDTH$} ")).then(subject(&span.activity, self.naming));
        self.print(line.with(DIM, format!(" {}", duration(span.end.saturating_sub(span.start)))));
    }

    fn print(&self, line: Line) {
        self.screen.print(Stream::Messages, [line]);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.finish();
    }
}

impl Board {
    fn lines(&self, naming: Naming) -> Vec<Line> {
        let line = |(activity, since): (&Activity, &Instant)| {
            began(activity, naming).with(DIM, format!(" {}", duration(since.elapsed())))
        };
        let more = self.running.len().saturating_sub(RUNNING_SHOWN);
        let more = (more > 0).then(|| Line::styled(DIM, format!("and {more} more")).indented(VERB_WIDTH + 1));
        self.running.iter().take(RUNNING_SHOWN).map(line).chain(more).collect()
    }
}

fn began(activity: &Activity, naming: Naming) -> Line {
    Line::styled(CYAN, format!("{:>VERB_WIDTH$} ", ongoing(activity.doing))).then(subject(activity, naming))
}

/// Its first line. The whole follows when the run has ended.
fn reason(failure: &Diagnostic) -> Line {
    Line::styled(RED, failure.message.lines().next().unwrap_or_default()).indented(VERB_WIDTH + 1)
}

fn subject(activity: &Activity, naming: Naming) -> Line {
    Line::styled(BOLD, naming.of(activity)).and(format!(" ({})", activity.type_name))
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}
