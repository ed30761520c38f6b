//! Takes out of an update what only the read put there, and what would make the handler refuse it.
//!
//! A value goes only if the schema, a fact about the type or a refusal points at it. Trying without
//! it to see what happens is not safe: a handler may apply that much, and then refuse the rest.

use json_patch::Patch;

use super::members::{Member, members, named, remove};
use super::{blame, difference};
use crate::catalog::tables::obstacles::{OBSTACLES, When};
use crate::catalog::{Node, PropertyPath, Schema, bundled};
use crate::compare::place::{Place, is_hollow};
use crate::value::Json;

/// A patch, and what it was made from.
pub struct Draft<'a> {
    pub schema: &'a Schema,
    pub live: &'a Json,
    pub desired: &'a Json,
    pub patch: &'a Patch,
}

pub struct Cleared {
    pub patch: Patch,
    pub left_out: Vec<PropertyPath>,
}

impl Draft<'_> {
    /// `refusals` are the service's answers to earlier attempts, oldest first.
    pub fn clear(&self, refusals: &[String]) -> Cleared {
        let mut cleared = Cleared { patch: self.patch.clone(), left_out: Vec::new() };
        let mut patched = self.live.clone();
        if json_patch::patch(&mut patched, self.patch).is_err() {
            return cleared;
        }
        let (root, mut model, mut refusals) = (Place::root(self.schema), patched.clone(), refusals.iter());
        loop {
            let members = members(&root, &model, self.desired);
            let obstacles = match foreseen(self.schema, &members) {
                Some(obstacle) => vec![obstacle],
                None => refusals.by_ref().find_map(|refusal| blame::culprits(refusal, &members)).unwrap_or_default(),
            };
            let label = obstacles.first().map(|obstacle| obstacle.label());
            // Last first, so that the indexes hold.
            let pointers: Vec<String> = obstacles.iter().rev().map(|obstacle| obstacle.pointer.clone()).collect();
            if pointers.iter().filter(|pointer| remove(&mut model, pointer)).count() == 0 {
                break;
            }
            cleared.left_out.extend(label.filter(|label| !cleared.left_out.contains(label)));
        }
        if let (Some(patched), Some(model)) = (patched.as_object(), model.as_object()) {
            difference(&root, patched, model, &mut cleared.patch.0);
        }
        cleared
    }
}

fn foreseen<'m, 'a>(schema: &Schema, members: &'m [Member<'a>]) -> Option<&'m Member<'a>> {
    let spare: Vec<&Member> = members.iter().filter(|member| member.can_go()).collect();
    let by_fact = schema.entries(OBSTACLES).find_map(|(paths, when)| {
        let is_listed = |member: &Member| paths.iter().any(|path| PropertyPath::parse(path) == member.label());
        spare.iter().find(|member| is_listed(member) && holds(when, member))
    });
    // Only the bundled schema has a linter's notes on what excludes what.
    let annotated = bundled(schema.type_name());
    let by_schema = || {
        spare.iter().find(|member| {
            let holder = &member.holder.place;
            let noted = annotated.as_ref().map(|schema| schema.root().at(holder.path.segments()));
            is_debris(member) || noted.iter().chain([&holder.node]).any(|node| is_excluded(node, member))
        })
    };
    by_fact.or_else(by_schema).copied()
}

fn holds(when: &When, member: &Member) -> bool {
    match when {
        When::Always => true,
        When::Empty => is_hollow(member.value),
        When::Beside(others) => others.iter().any(|other| has_set(member.holder.value, other)),
        When::Where(path, values) => {
            let found = PropertyPath::parse(path).select_json(member.holder.value);
            found.into_iter().filter_map(Json::as_str).any(|found| values.contains(&found))
        }
    }
}

fn has_set(holder: &Json, name: &str) -> bool {
    named(holder, name).into_iter().any(|value| !is_hollow(value) && *value != false)
}

/// A value that says nothing, and that the schema refuses.
fn is_debris(Member { place: Place { node, .. }, value, .. }: &Member) -> bool {
    let needs_some = |keyword| node.keyword(keyword).and_then(Json::as_u64).is_some_and(|least| least > 0);
    match value {
        Json::Null => !node.kinds().is_empty(),
        Json::Array(items) => items.is_empty() && needs_some("minItems"),
        Json::Object(entries) => entries.is_empty() && (needs_some("minProperties") || !node.required().is_empty()),
        Json::String(text) if text.is_empty() => {
            let pattern = node.keyword("pattern").and_then(Json::as_str);
            let pattern = pattern.and_then(|pattern| fancy_regex::Regex::new(pattern).ok());
            needs_some("minLength")
                || pattern.is_some_and(|pattern| matches!(pattern.is_match(""), Ok(false)))
                || node.keyword("enum").and_then(Json::as_array).is_some_and(|allowed| !allowed.contains(value))
                || node.coerce("".into(), "").is_err()
        }
        _ => false,
    }
}

/// Whether the holder's schema forbids the member beside one that the template declares.
fn is_excluded(holder: &Node, member: &Member) -> bool {
    fn names(list: Option<&Json>) -> Vec<&str> {
        list.and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str).collect()
    }
    let branches = holder.keyword("oneOf").and_then(Json::as_array).into_iter().flatten();
    let choices = branches.map(|branch| names(branch.get("required"))).filter(|required| required.len() == 1);
    let mut groups = vec![choices.flatten().collect(), names(holder.keyword("requiredXor"))];
    for (one, others) in holder.keyword("dependentExcluded").and_then(Json::as_object).into_iter().flatten() {
        groups.extend(names(Some(others)).into_iter().map(|other| vec![one.as_str(), other]));
    }
    let is_chosen = |other: &&str| {
        has_set(member.holder.value, other) && member.holder.declared.iter().any(|declared| has_set(declared, other))
    };
    let rivals = groups.into_iter().filter(|group| group.contains(&member.name)).flatten();
    rivals.filter(|other| *other != member.name).any(|other| is_chosen(&other))
}
