//! Keeps the text of secrets out of messages that come back from a service.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aho_corasick::AhoCorasick;
use base64::Engine;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::Error;
use crate::value::Json;

pub const MASK: &str = "****";

/// A shorter secret is looked for only as a whole word, since it is part of too much else.
const SHORTEST_INSIDE_A_WORD: usize = 5;
/// A shorter one is masked only in what a service says. Masked in our own words, it would be given away.
const SHORTEST_ANYWHERE: usize = 4;

/// Every secret that this process has seen.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    spellings: BTreeSet<String>,
    /// Built when next needed.
    finder: Option<AhoCorasick>,
}

impl Redactor {
    /// Services quote values escaped, encoded and in another case, so those spellings count too.
    pub fn add(&self, secret: &str) {
        let quoted = Json::from(secret).to_string();
        let mut spellings = vec![secret.to_owned(), secret.trim().to_owned()];
        spellings.extend(quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(str::to_owned));
        spellings.push(utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string());
        spellings.push(base64::prelude::BASE64_STANDARD_NO_PAD.encode(secret));
        let mut seen = self.seen();
        for spelling in spellings.into_iter().filter(|spelling| !spelling.is_empty()) {
            if seen.spellings.insert(spelling) {
                seen.finder = None;
            }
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
        !self.find(text).is_empty()
    }

    pub fn occurs_in_json(&self, json: &Json) -> bool {
        let mut found = false;
        scalars(json, &mut |text| found |= self.occurs_in(text));
        found
    }

    pub fn scrub(&self, text: &str) -> String {
        self.mask(text, SHORTEST_ANYWHERE)
    }

    /// For text that quotes a service.
    pub fn scrub_reply(&self, text: &str) -> String {
        self.mask(text, 1)
    }

    fn mask(&self, text: &str, shortest: usize) -> String {
        let (mut scrubbed, mut position) = (String::new(), 0);
        for (start, end) in self.find(text).into_iter().filter(|(start, end)| end - start >= shortest) {
            if start >= position {
                scrubbed += text.get(position..start).unwrap_or_default();
                scrubbed += MASK;
            }
            position = position.max(end);
        }
        scrubbed + text.get(position..).unwrap_or_default()
    }

    pub fn scrub_error(&self, mut error: Error) -> Error {
        for diagnostic in &mut error.diagnostics {
            diagnostic.message = self.scrub_reply(&diagnostic.message);
        }
        error
    }

    /// The byte ranges of all occurrences, in order. They may overlap.
    fn find(&self, text: &str) -> Vec<(usize, usize)> {
        let mut seen = self.seen();
        if seen.finder.is_none() {
            seen.finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&seen.spellings).ok();
        }
        let Some(finder) = &seen.finder else { return vec![(0, text.len())] };
        let is_word_at =
            |index: Option<usize>| index.and_then(|i| text.as_bytes().get(i)).is_some_and(u8::is_ascii_alphanumeric);
        let mut found: Vec<(usize, usize)> = finder
            .find_overlapping_iter(text)
            .map(|found| (found.start(), found.end()))
            .filter(|&(start, end)| {
                end - start >= SHORTEST_INSIDE_A_WORD || !(is_word_at(start.checked_sub(1)) || is_word_at(Some(end)))
            })
            .collect();
        found.sort_unstable();
        found
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(secrets: &[&str]) -> Redactor {
        let redactor = Redactor::default();
        secrets.iter().for_each(|secret| redactor.add(secret));
        redactor
    }

    #[test]
    fn a_secret_is_masked_however_it_is_quoted() {
        let redactor = knowing(&["Pa\"ss/word"]);
        for quoted in ["pa\"ss/WORD", "Pa\\\"ss/word", "Pa%22ss%2Fword", "UGEic3Mvd29yZA"] {
            assert_eq!(redactor.scrub(&format!("<{quoted}>")), "<****>");
        }
    }

    #[test]
    fn overlapping_secrets_leave_nothing_between_them() {
        assert_eq!(knowing(&["abcdef", "defghi"]).scrub("x abcdefghi y"), "x **** y");
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word_of_a_reply() {
        let redactor = knowing(&["at", ""]);
        assert_eq!(redactor.scrub_reply("at that state"), "**** that state");
        assert_eq!(redactor.scrub("at that state"), "at that state");
    }
}
