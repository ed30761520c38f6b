//! Which readers may start before the create of what they read has finished.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Speed;
use super::scheduler::Moment;
use crate::plan::{Action, Change, ResourceRef, Wiring};
use crate::provider::is_iam;
use crate::stack::Declaration;
use crate::value::Attribute;

/// Any pair that is not listed waits for the end.
#[derive(Default)]
pub struct EarlyStarts<'a> {
    /// By source, then reader.
    needs: HashMap<(ResourceRef<'a>, ResourceRef<'a>), Moment>,
    sources: HashSet<ResourceRef<'a>>,
}

impl<'a> EarlyStarts<'a> {
    pub fn new(wiring: &Wiring<'a>, changes: &HashMap<ResourceRef<'a>, &Change>, speed: Speed) -> Self {
        let mut starts = Self::default();
        for (reader, declared) in wiring.declarations() {
            if !changes.get(&reader).is_some_and(|change| may_start_early(declared, change)) {
                continue;
            }
            let enough = enough_for(declared, speed);
            let awaited = wiring.targets[reader.stack].stack.awaited.get(reader.address);
            let mut needs = BTreeMap::new();
            for (source, attribute) in declared.reads().into_iter().flat_map(|read| wiring.sources(reader.stack, read))
            {
                let is_awaited =
                    source.stack == reader.stack && awaited.is_some_and(|all| all.contains(source.address));
                let need = if is_awaited || !is_fixed_at_create(attribute) { Moment::Finished } else { enough };
                let greatest = needs.entry(source).or_insert(need);
                *greatest = need.max(*greatest);
            }
            for (source, need) in needs.into_iter().filter(|(_, need)| *need < Moment::Finished) {
                starts.needs.insert((source, reader), need);
                starts.sources.insert(source);
            }
        }
        starts
    }

    pub fn need(&self, source: ResourceRef<'a>, reader: ResourceRef<'a>) -> Moment {
        self.needs.get(&(source, reader)).copied().unwrap_or(Moment::Finished)
    }

    pub fn has_early_reader(&self, source: ResourceRef<'a>) -> bool {
        self.sources.contains(&source)
    }
}

/// A policy only names a resource, which need not work yet, and IAM knows its own changes at once.
/// But it refuses a role that trusts a principal which has not spread, and only `--fast` takes that retry.
fn enough_for(reader: &Declaration, speed: Speed) -> Moment {
    let may_be_refused = reader.type_name.as_str() == "AWS::IAM::Role";
    if is_iam(&reader.type_name) && (speed.fast || !may_be_refused) { Moment::Named } else { Moment::Usable }
}

/// If the source fails late, a rollback must be able to undo what the reader did. It cannot bring
/// back what a replacement deleted first, and nobody knows what a custom resource does.
fn may_start_early(declared: &Declaration, change: &Change) -> bool {
    matches!(change.action, Action::Create | Action::Update) && !declared.type_name.is_custom()
}

/// Whether the rest of a create leaves the attribute as it is, unlike a count, a date or a version.
pub fn is_fixed_at_create(attribute: &Attribute) -> bool {
    match attribute {
        Attribute::Ref => true,
        Attribute::Named(name) => {
            ["Arn", "Id", "Name", "Url"].iter().any(|ending| name.ends_with(ending)) && !name.contains("Version")
        }
        Attribute::Version => false,
    }
}
