//! Which undeclared value a refusal points at.
//!
//! To name an empty value is enough. Any other may be somebody's setting, so the refusal must also
//! say that it has no place in the request.

use std::cmp::Reverse;
use std::ops::Range;

use regex::Regex;

use super::members::Member;
use crate::catalog::tables::obstacles::SAFEGUARDS;
use crate::compare::place::is_hollow;

/// Names that a message may use as plain words. They count only after the name of what holds them.
const COMMON_WORDS: &[&str] = &[
    "action",
    "arn",
    "code",
    "configuration",
    "enable",
    "enabled",
    "id",
    "key",
    "mode",
    "name",
    "parameter",
    "request",
    "resource",
    "role",
    "service",
    "state",
    "status",
    "type",
    "value",
    "version",
];

const UNWANTED: [&str; 6] = [
    r"(not|n't|never) (be )?(both )?(set|specif|provid|us(e|ed)\b|giv|includ|combin|pass|present|support|allow|permit|accept|applic|expect|recogni|compatible)",
    r"not (a )?valid (for|with|when|in|if|on)|invalid (for|with|when)|no longer",
    r"\b(only|exactly|at most) one\b|\b(either|both)\b|mutually exclusive|conflicts? with|incompatible",
    r"\bonly (be )?(set|specif|provid|used|support|valid|allow|appli|avail)|(set|specify|valid|supported|allowed) only",
    r"unrecogni[sz]ed|unsupported|unknown (parameter|option|attribute|field|key)|deprecated|extraneous",
    r"model validation failed",
];

/// These ask for another value or for more rights, and not for less to be sent.
const WANTED: [&str; 2] = [
    r"(greater|less|more|larger|smaller|higher|lower|longer|shorter) than|\b(exceed|between|above|below)",
    r"required key|accessdenied|not authorized",
];

/// One member, and its like in the other items of a list.
pub fn culprits<'m, 'a>(refusal: &str, members: &'m [Member<'a>]) -> Option<Vec<&'m Member<'a>>> {
    let message = Message::new(refusal);
    let mentioned: Vec<(&Member, Range<usize>)> =
        members.iter().flat_map(|member| message.mentions(member.name).map(move |span| (member, span))).collect();
    let is_in_longer_name = |span: &Range<usize>| {
        mentioned.iter().any(|(_, other)| other != span && other.start <= span.start && span.end <= other.end)
    };
    let is_meant = |member: &Member| {
        let has_declared_namesake =
            || members.iter().any(|other| other.name == member.name && !other.declared().is_empty());
        let is_vague = COMMON_WORDS.contains(&letters(member.name).as_str())
            || !is_hollow(member.value) && has_declared_namesake();
        // The name of a list does not say which of its items is meant.
        !is_vague || message.mentions(member.holder.place.path.name()).next().is_some()
    };
    let may_go =
        |member: &Member| member.can_go() && (is_hollow(member.value) || message.rejects && !is_safeguard(member));
    // Where a message spells a path, its subject is the last step.
    let leads_to_another = |member: &Member, span: &Range<usize>| {
        let inside = format!("{}/", member.pointer);
        mentioned
            .iter()
            .any(|(other, later)| later.start >= span.end && other.pointer.starts_with(&inside) && is_meant(other))
    };
    let suspects = mentioned.iter().filter(|(member, span)| {
        may_go(member) && is_meant(member) && !is_in_longer_name(span) && !leads_to_another(member, span)
    });
    let named_parents =
        |member: &Member| member.holder.place.path.keys().filter(|key| message.mentions(key).next().is_some()).count();
    let (culprit, _) = suspects.min_by_key(|(member, span)| {
        (!is_hollow(member.value), !member.place.is_deprecated(), span.start, Reverse(named_parents(member)))
    })?;
    let is_alike = |member: &&Member| {
        member.label() == culprit.label() && member.can_go() && is_hollow(member.value) == is_hollow(culprit.value)
    };
    Some(members.iter().filter(is_alike).collect())
}

fn is_safeguard(member: &Member) -> bool {
    let label = member.label().to_string().to_lowercase();
    SAFEGUARDS.iter().any(|word| label.contains(&word.to_lowercase()))
}

struct Message {
    words: Vec<String>,
    /// Whether it says that something should not have been sent.
    rejects: bool,
}

impl Message {
    fn new(text: &str) -> Self {
        let says =
            |patterns: &[&str], text: &str| Regex::new(&patterns.join("|")).is_ok_and(|signs| signs.is_match(text));
        let text = text.to_lowercase();
        // What follows is the SDK's account of the call.
        let own = text.split("(service:").next().unwrap_or_default();
        let words = own.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self { words: words.map(str::to_owned).collect(), rejects: says(&UNWANTED, own) && !says(&WANTED, &text) }
    }

    /// The runs of words that spell `name`: `Max Capacity`, `maxCapacity` or `max_capacity`.
    fn mentions(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        let name = letters(name);
        (0..self.words.len()).filter_map(move |start| {
            let mut rest = Some(name.as_str()).filter(|name| !name.is_empty())?;
            for (index, word) in self.words.iter().enumerate().skip(start) {
                if word.trim_end_matches('s') == rest.trim_end_matches('s') {
                    return Some(start..index + 1);
                }
                rest = rest.strip_prefix(word.as_str())?;
            }
            None
        })
    }
}

fn letters(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}
