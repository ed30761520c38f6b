//! Keeps the text of secrets out of messages that come back from a service.

mod index;
mod reading;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::Engine;

use self::index::{Index, fold};
use self::reading::Reading;
use crate::error::Error;
use crate::value::Json;

pub const MASK: &str = "****";

/// A shorter secret is looked for only as a whole word, since it is part of too much else.
const SHORTEST_INSIDE_A_WORD: usize = 5;
/// A shorter one is masked only in what a service says. Masked in our own words, it would be given away.
const SHORTEST_ANYWHERE: usize = 4;
/// This much of a secret's start, with no letter or digit after it, is taken for the secret cut short.
const SHORTEST_START: usize = 8;
/// This much is, whatever follows. It is more than two ARNs of one account have in common.
const TELLING_START: usize = 64;

/// Every secret that this process has seen.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Mutex<Index>>);

/// Whose words a text holds.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Us,
    /// It may have cut a secret short.
    Service,
}

impl Redactor {
    pub fn add(&self, secret: &str) {
        let mut index = self.index();
        for spelling in [secret, secret.trim(), &base64::prelude::BASE64_STANDARD_NO_PAD.encode(secret)] {
            index.insert(spelling);
        }
    }

    /// Adds every string and number inside `secret`.
    pub fn add_json(&self, secret: &Json) {
        scalars(secret, &mut |text| self.add(text));
    }

    /// A service may quote the name at the end of an identifier by itself.
    pub fn add_identifier(&self, identifier: &str) {
        self.add(identifier);
        identifier.split('|').filter_map(|part| part.rsplit(['/', ':']).next()).for_each(|name| self.add(name));
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        !self.find(text, Author::Us).is_empty()
    }

    pub fn occurs_in_json(&self, json: &Json) -> bool {
        let mut found = false;
        scalars(json, &mut |text| found |= self.occurs_in(text));
        found
    }

    pub fn scrub(&self, text: &str) -> String {
        mask(text, self.find(text, Author::Us).into_iter().filter(|found| found.len() >= SHORTEST_ANYWHERE))
    }

    /// For text that quotes a service.
    pub fn scrub_reply(&self, text: &str) -> String {
        mask(text, self.find(text, Author::Service))
    }

    pub fn scrub_error(&self, mut error: Error) -> Error {
        for diagnostic in &mut error.diagnostics {
            diagnostic.message = self.scrub_reply(&diagnostic.message);
        }
        error
    }

    /// The byte ranges of all occurrences, in order. They may overlap.
    fn find(&self, text: &str, author: Author) -> Vec<Range<usize>> {
        let (index, mut found) = (self.index(), Vec::new());
        if index.is_empty() {
            return found;
        }
        Reading::each(text, &mut |reading| {
            let folded = fold(&reading.bytes);
            let at = |start| Some(reading.in_message(start..start + secret_at(&index, &folded, start, author)?));
            found.extend((0..folded.len()).filter_map(at));
        });
        found.sort_unstable_by_key(|found| found.start);
        found
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The length of the secret that starts at this position, if one does.
fn secret_at(index: &Index, text: &[u8], start: usize, author: Author) -> Option<usize> {
    let rest = text.get(start..).filter(|rest| index.may_start(rest))?;
    let starts_word = !start.checked_sub(1).and_then(|before| text.get(before)).is_some_and(u8::is_ascii_alphanumeric);
    let ends_word = |length: usize| !rest.get(length).is_some_and(u8::is_ascii_alphanumeric);
    let whole =
        index.keys_at(rest).find(|length| *length >= SHORTEST_INSIDE_A_WORD || starts_word && ends_word(*length));
    let breaks_off = |length: usize| ends_word(length) || rest.get(length - 1) == Some(&b' ');
    let is_cut = |length: &usize| *length >= TELLING_START || *length >= SHORTEST_START && breaks_off(*length);
    whole.max((author == Author::Service).then(|| index.longest_start_at(rest)).filter(is_cut))
}

fn mask(text: &str, secrets: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut scrubbed, mut position) = (String::new(), 0);
    for secret in secrets {
        let start = text.floor_char_boundary(secret.start);
        if start >= position {
            scrubbed += text.get(position..start).unwrap_or_default();
            scrubbed += MASK;
        }
        position = position.max(text.ceil_char_boundary(secret.end));
    }
    scrubbed + text.get(position..).unwrap_or_default()
}

fn scalars(json: &Json, visit: &mut impl FnMut(&str)) {
    match json {
        Json::String(text) => visit(text),
        Json::Number(number) => visit(&number.to_string()),
        Json::Array(items) => items.iter().for_each(|item| scalars(item, visit)),
        Json::Object(entries) => entries.values().for_each(|value| scalars(value, visit)),
        Json::Null | Json::Bool(_) => {}
    }
}
