//! The mistakes found so far: each one once, and only as many as anyone would read.

use std::cell::Cell;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::template::limits;

#[derive(Default)]
pub struct Diagnostics {
    errors: Capped,
    warnings: Capped,
    /// Pairs of characters that the searches for a near name may have compared.
    compared: Cell<usize>,
}

#[derive(Default)]
struct Capped {
    kept: Vec<Diagnostic>,
    left_out: usize,
}

impl Diagnostics {
    pub fn add(&mut self, mut diagnostic: Diagnostic) {
        shorten(&mut diagnostic.message);
        diagnostic.help.iter_mut().for_each(shorten);
        let list = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        if list.has(&diagnostic) {
            return;
        }
        if list.kept.len() < limits::DIAGNOSTICS { list.kept.push(diagnostic) } else { list.left_out += 1 }
    }

    /// Adds a "did you mean", unless the search would be wasted on a diagnostic that is not shown.
    pub fn suggest<'a>(
        &self,
        mut diagnostic: Diagnostic,
        given: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        shorten(&mut diagnostic.message);
        let list = if diagnostic.is_error() { &self.errors } else { &self.warnings };
        let is_shown = list.kept.len() < limits::DIAGNOSTICS && !list.has(&diagnostic);
        let candidates = candidates.into_iter().take_while(|candidate| {
            self.compared.update(|compared| compared.saturating_add(given.len().saturating_mul(candidate.len())));
            self.compared.get() <= limits::SUGGESTION_COMPARISONS
        });
        if is_shown && given.len() <= limits::NAME_BYTES { diagnostic.suggest(given, candidates) } else { diagnostic }
    }

    pub fn is_full(&self) -> bool {
        self.errors.kept.len() >= limits::DIAGNOSTICS
    }

    /// The warnings, or else the errors.
    pub fn finish(self) -> Result<Vec<Diagnostic>> {
        if self.errors.kept.is_empty() {
            Ok(self.warnings.in_file_order(|count| Diagnostic::warning(format!("and {count} more warnings"))))
        } else {
            let errors = self.errors.in_file_order(|count| Diagnostic::error(format!("and {count} more mistakes")));
            Err(Error::new(ErrorKind::BadInput, errors))
        }
    }
}

impl Capped {
    fn has(&self, diagnostic: &Diagnostic) -> bool {
        self.kept.iter().any(|kept| kept.message == diagnostic.message && place(kept) == place(diagnostic))
    }

    fn in_file_order(mut self, rest: impl Fn(usize) -> Diagnostic) -> Vec<Diagnostic> {
        self.kept.sort_by(|left, right| place(left).cmp(&place(right)));
        self.kept.extend((self.left_out > 0).then(|| rest(self.left_out)));
        self.kept
    }
}

fn place(diagnostic: &Diagnostic) -> Option<(&str, usize)> {
    diagnostic.location.as_ref().map(|location| (location.source.name.as_str(), location.span.start))
}

fn shorten(text: &mut String) {
    if text.len() > limits::MESSAGE_BYTES {
        text.truncate(text.floor_char_boundary(limits::MESSAGE_BYTES - '…'.len_utf8()));
        text.push('…');
    }
}
