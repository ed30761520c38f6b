//! Finds the line that a message of the translator is about.

use super::resources_of;
use crate::error::{Diagnostic, Error, ErrorKind};
use crate::template::{Entry, Span, Template};

/// `unknown` are the parameters that had no value.
pub fn mistakes(template: &Template, messages: &[String], unknown: &[String], declared_at: Span) -> Error {
    let mistake = |message: &String| {
        let subject = subject_of(template, message);
        let place = subject.map_or(declared_at, |subject| key_named_in(subject, message));
        let mut mistake = Diagnostic::error(message).at(template.locate(place));
        let mut read = Vec::new();
        subject.map_or(template.root(), |subject| &subject.value).visit_entries(&mut |entry| {
            read.extend(unknown.iter().find(|name| &*entry.key == "Ref" && entry.value.spelling() == Some(name)));
        });
        mistake.help = read.first().map(|name| format!("parameter {name} has no value yet, which may be the cause"));
        mistake
    };
    Error::new(ErrorKind::BadInput, messages.iter().map(mistake))
}

/// The translator puts logical ids in square brackets.
fn subject_of<'t>(template: &'t Template, message: &str) -> Option<&'t Entry> {
    let mut ids = message.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0.trim_matches('\'')));
    let resource =
        |id: &str| resources_of(template).iter().filter(|it| id.starts_with(&*it.key)).max_by_key(|it| it.key.len());
    ids.find_map(resource).or_else(|| template.root().entry("Globals").filter(|_| message.contains("Globals")))
}

/// Follows the message's words down through the keys of the subject, as far as they lead.
fn key_named_in(subject: &Entry, message: &str) -> Span {
    // A list of what is allowed names keys that are not at fault.
    let complaint = message.split("Must be one of").next().unwrap_or(message);
    let mut found = subject.clone();
    for word in complaint.split(|c: char| !c.is_alphanumeric()).filter(|word| !["Resource", "Type"].contains(word)) {
        let mut inner = None;
        found.value.visit_entries(&mut |entry| {
            if inner.is_none() && *entry.key == *word {
                inner = Some(entry.clone());
            }
        });
        found = inner.unwrap_or(found);
    }
    found.key_span
}
