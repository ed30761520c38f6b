//! `plan --fast`: the changes that will go through Cloud Control all the same, and why.

use super::{Engine, PlannedRun};
use crate::error::Result;
use crate::names::{Address, StackKey};
use crate::plan::{Action, Change, Disposal, Target};
use crate::provider::{Descriptor, ProviderId, Verb, fast};

pub struct Detour {
    pub stack: StackKey,
    pub address: Address,
    pub reason: String,
}

impl Engine<'_> {
    /// A call that turns out to be denied is a reason too, which no plan can know.
    pub fn detours(&self, PlannedRun { goal, plan }: &PlannedRun) -> Result<Vec<Detour>> {
        let mut detours = Vec::new();
        for (target, planned) in goal.with_plans(plan) {
            let for_all = self.accounts.of(target.key())?.providers.fast().obstacle();
            detours.extend(planned.changes.iter().filter_map(|change| {
                let reason = obstacle(target, change, for_all)?;
                Some(Detour { stack: planned.key.clone(), address: change.address.clone(), reason })
            }));
        }
        Ok(detours)
    }
}

fn obstacle(target: &Target, change: &Change, for_all: Option<&str>) -> Option<String> {
    let (verb, declared, mut properties) = match &change.action {
        Action::Remove { disposal: Disposal::Forget, .. } | Action::Import { .. } => return None,
        Action::Update if change.properties.is_empty() => return None,
        Action::Remove { instance, .. } => {
            let record = target.state.record(&change.address, instance)?;
            (Verb::Delete, record.declared(), record.config.named())
        }
        action => {
            let declared = target.stack.resources.get(&change.address)?;
            (if *action == Action::Update { Verb::Update } else { Verb::Create }, declared, declared.properties.clone())
        }
    };
    let schema = target.catalog.find(&declared.type_name)?;
    if Descriptor::of(&schema).ok()?.provider != ProviderId::CloudControl {
        return None;
    }
    if let Some(name) =
        schema.generate_name(&target.key().name, &change.address, &properties).filter(|_| verb == Verb::Create)
    {
        properties = name.apply(properties);
    }
    let changed: Vec<String> = change.properties.iter().map(|property| property.path.clone()).collect();
    let candidate =
        fast::Candidate { verb, type_name: &declared.type_name, properties: &properties, changed: &changed };
    for_all.map(str::to_owned).or_else(|| candidate.obstacle())
}
