//! What went wrong, where, and what to do about it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::names::Address;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each kind has an exit code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An operation failed.
    Failed,
    /// The input is wrong, and nothing was changed.
    BadInput,
    /// A guard refused, or a plan no longer holds.
    Refused,
    /// Another run holds the lock.
    Locked,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub fn new(kind: ErrorKind, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { kind, diagnostics: diagnostics.into_iter().collect() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, [Diagnostic::error(message)])
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadInput, [Diagnostic::error(message)])
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, [Diagnostic::error(message)])
    }

    pub fn locked(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Locked, [Diagnostic::error(message)])
    }

    /// Sets the next step of the last diagnostic.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(last) = self.diagnostics.last_mut() {
            last.help = Some(help.into());
        }
        self
    }

    pub fn about(mut self, resource: &Address) -> Self {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.resource = Some(resource.clone()));
        self
    }

    /// Says what was being done: `<context>: <message>`.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.message = format!("{context}: {}", diagnostic.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<&str> = self.diagnostics.iter().map(|d| d.message.as_str()).collect();
        f.write_str(&messages.join("; "))
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable name that scripts may match, such as `STATEFUL_REPLACE_BLOCKED`.
    pub code: Option<&'static str>,
    pub message: String,
    pub location: Option<Location>,
    /// The resource whose operation failed.
    pub resource: Option<Address>,
    /// Shown under the offending text.
    pub label: Option<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code: None,
            message: message.into(),
            location: None,
            resource: None,
            label: None,
            help: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds a "did you mean" if one of `candidates` is close to `given`.
    pub fn suggest<'a>(self, given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(given, candidates) {
            Some(name) => self.help(format!("did you mean {name}?")),
            None => self,
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn into_error(self, kind: ErrorKind) -> Error {
        Error::new(kind, [self])
    }
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let tolerance = given.len().div_ceil(3).clamp(1, 8);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(given.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&given, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// A file's decoded text, and the name by which the user knows it.
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A range of bytes in a source.
#[derive(Clone)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Location {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        let before = self.source.text.bytes().take(self.span.start);
        before.filter(|byte| *byte == b'\n').count() + 1
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}
