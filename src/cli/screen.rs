//! The only way to stdout and stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressDrawTarget};
use serde::Serialize;

use super::render::{diagnostic, json};
use super::text::{Colour, Line, count};
use super::tty::{Echo, Muted};
use crate::error::{Diagnostic, Error, Result};
use crate::redact::Redactor;

/// All that the compiler reports of one template, and its count of the rest.
const DIAGNOSTICS_SHOWN: usize = crate::template::DIAGNOSTICS + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// stdout
    Results,
    /// stderr
    Messages,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Results => io::stdout().is_terminal(),
            Self::Messages => io::stderr().is_terminal(),
        }
    }

    /// Whether it takes cursor movement.
    pub fn is_capable(self) -> bool {
        self.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
    }

    pub fn colour(self) -> Colour {
        let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if self.is_capable() && !is_declined { Colour::On } else { Colour::Off }
    }
}

/// Printing never fails: a reader that has gone away must not stop a deploy.
#[derive(Clone, Default)]
pub struct Screen {
    pub redactor: Redactor,
    /// The live display, which makes way for whatever is printed.
    live: Arc<Mutex<Option<Live>>>,
    undelivered: Arc<OnceLock<io::Error>>,
}

struct Live {
    bar: ProgressBar,
    _echo: Option<Muted>,
}

impl Screen {
    pub fn print(&self, stream: Stream, lines: impl IntoIterator<Item = Line>) {
        let colour = stream.colour();
        self.write(stream, |out| {
            lines.into_iter().try_for_each(|line| writeln!(out, "{}", line.render(&self.redactor, colour)))
        });
    }

    pub fn say(&self, message: impl Display) {
        self.print(Stream::Messages, [Line::of(message)]);
    }

    /// Leaves the cursor on the line.
    pub fn prompt(&self, line: &Line) {
        let rendered = line.render(&self.redactor, Stream::Messages.colour());
        self.write(Stream::Messages, |out| write!(out, "{rendered} "));
    }

    pub fn diagnose(&self, stream: Stream, diagnostics: &[Diagnostic]) {
        self.write(stream, |out| {
            for shown in diagnostics.iter().take(DIAGNOSTICS_SHOWN) {
                writeln!(out, "{}", diagnostic::render(shown, &self.redactor, stream.colour()))?;
            }
            match diagnostics.len().saturating_sub(DIAGNOSTICS_SHOWN) {
                0 => Ok(()),
                more => writeln!(out, "… and {}", count(more, "more problem")),
            }
        });
    }

    /// The caller has scrubbed the values, since only it can tell them from the document's own words.
    pub fn json(&self, document: &impl Serialize) {
        self.write(Stream::Results, |out| json::write(out, document));
    }

    /// Text in a format of its own, already scrubbed and escaped.
    pub fn document(&self, text: &str) {
        self.write(Stream::Results, |out| out.write_all(text.as_bytes()));
    }

    /// Users' text, already scrubbed. A script gets it exactly, and a terminal with its control characters escaped.
    pub fn verbatim(&self, text: &str) {
        if Stream::Results.is_terminal() {
            self.print(Stream::Results, text.lines().map(Line::of));
        } else {
            self.document(text);
        }
    }

    pub fn show_live(&self, bar: ProgressBar) {
        *self.live() = Some(Live { bar, _echo: Muted::new(Echo::ControlKeys) });
    }

    /// For a question in the middle of a run, which the live display would draw over.
    pub fn without_live<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(bar) = self.live().as_ref().map(|live| live.bar.clone()) else { return work() };
        bar.set_draw_target(ProgressDrawTarget::hidden());
        let result = work();
        bar.set_draw_target(ProgressDrawTarget::stderr());
        result
    }

    pub fn end_live(&self) {
        if let Some(live) = self.live().take() {
            live.bar.finish_and_clear();
        }
    }

    pub fn note_delivery(&self, written: io::Result<()>) {
        if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.undelivered.get_or_init(|| error);
        }
    }

    /// A result that was lost, to a full disk say, must not pass for success.
    pub fn check_delivered(&self) -> Result<()> {
        self.undelivered.get().map_or(Ok(()), |error| Err(Error::failed(format!("stdout cannot be written: {error}"))))
    }

    fn write(&self, stream: Stream, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let send = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            content(&mut out).and_then(|()| out.flush())
        };
        // Colour is decided before this. The wrapper translates it for consoles that need that.
        let choice = if stream.is_terminal() { ColorChoice::Always } else { ColorChoice::AlwaysAnsi };
        let write = || match stream {
            Stream::Results => self.note_delivery(send(&mut AutoStream::new(io::stdout().lock(), choice))),
            Stream::Messages => drop(send(&mut AutoStream::new(io::stderr().lock(), choice))),
        };
        let live = self.live().as_ref().map(|live| live.bar.clone());
        match live {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn live(&self) -> MutexGuard<'_, Option<Live>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
