//! Which of a project's stacks need which.

use std::collections::BTreeSet;

use super::Member;
use crate::names::StackKey;
use crate::source::StackSource;
use crate::template::Links;

/// One stack of a member.
pub struct Loaded {
    pub member: String,
    pub source: StackSource,
    /// Each way in which `-p` may name one of its parameters.
    pub parameters: Vec<String>,
    depends_on: Vec<String>,
    links: Links,
}

impl Loaded {
    pub fn new(member: &Member, source: StackSource) -> Self {
        Self {
            member: member.id.to_string(),
            parameters: source
                .template
                .parameter_names()
                .flat_map(|name| member.spellings(&source.key, name))
                .collect(),
            depends_on: member.depends_on.clone(),
            links: source.template.links(&source.key, &source.given),
            source,
        }
    }

    pub fn has_needs(&self) -> bool {
        !(self.depends_on.is_empty() && self.links.imports.is_empty() && self.links.stacks.is_empty())
    }

    fn reads(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.source.key, &other.source.key);
        let imports = ours.shares_environment(theirs) && !self.links.imports.is_disjoint(&other.links.exports);
        ours != theirs && (imports || self.links.stacks.contains(theirs.name.as_str()))
    }

    fn needs(&self, other: &Self) -> bool {
        self.reads(other) || self.depends_on.contains(&other.member) || self.source.after.contains(&other.source.key)
    }
}

/// `stacks`, and those of `others` that they need, directly or not.
pub fn with_dependencies(mut stacks: Vec<Loaded>, mut others: Vec<Loaded>) -> Vec<Loaded> {
    while let Some(needed) = others.iter().position(|other| stacks.iter().any(|stack| stack.needs(other))) {
        stacks.push(others.remove(needed));
    }
    stacks
}

/// Each stack after those that it needs. `key_of` gives the stack of a member that is not in the run.
pub fn ordered(mut waiting: Vec<Loaded>, key_of: impl Fn(&str) -> Option<StackKey>) -> Vec<StackSource> {
    StackKey::tell_apart(waiting.iter_mut().map(|stack| &mut stack.source.key));
    let keys = |fits: &dyn Fn(&Loaded) -> bool| -> BTreeSet<StackKey> {
        waiting.iter().filter(|other| fits(other)).map(|other| other.source.key.clone()).collect()
    };
    let stacks_of = |id: &String| {
        let in_run = keys(&|other| other.member == *id);
        if in_run.is_empty() { key_of(id).into_iter().collect() } else { in_run }
    };
    let edges: Vec<(BTreeSet<_>, _)> = (waiting.iter())
        .map(|stack| (stack.depends_on.iter().flat_map(stacks_of).collect(), keys(&|other| stack.reads(other))))
        .collect();
    let mut waiting: Vec<StackSource> = (waiting.into_iter().zip(edges))
        .map(|(Loaded { mut source, .. }, (after, imports_from))| {
            source.after.extend(after);
            StackSource { imports_from, ..source }
        })
        .collect();

    let mut sorted = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |source: &StackSource| waiting.iter().all(|other| !source.comes_after(&other.key));
        let mut ready: Vec<bool> = waiting.iter().map(is_ready).collect();
        // A circle may be only apparent, under conditions. The planner refuses a real one.
        if !ready.contains(&true) {
            ready[0] = true;
        }
        // All that are ready go together, so that their look-ups share round trips.
        let mut ready = ready.into_iter();
        sorted.extend(waiting.extract_if(.., |_| ready.next() == Some(true)));
    }
    sorted
}
