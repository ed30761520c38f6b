//! What must hold of the account and of state between runs.

use std::collections::{BTreeMap, BTreeSet};

use super::design::Design;
use crate::engine::tests::templates::{PARAMETER, SECRET};
use crate::engine::tests::world::World;
use crate::names::Identifier;
use crate::provider::Verb;
use crate::state::{Record, State};
use crate::value::Secret;

/// Holds after every run, however it ended.
pub fn check_nothing_is_lost(world: &World, states: &[State], taken_down: &BTreeSet<Identifier>) {
    let records = || states.iter().flat_map(State::records).map(|(_, record)| record);
    let current = || states.iter().flat_map(|state| state.resources.values());
    let pending = || states.iter().flat_map(|state| state.pending.values());
    let resources = world.cloud.resources();

    let mut creating: BTreeMap<_, usize> = BTreeMap::new();
    for operation in pending().filter(|operation| operation.work.verb() == Verb::Create) {
        *creating.entry(&operation.work.config().unwrap().declared.type_name).or_default() += 1;
    }
    for key in resources.keys().filter(|key| key.type_name.as_str() != SECRET) {
        if !records().any(|record| record.is_same_resource(&key.type_name, &key.identifier)) {
            match creating.get_mut(&key.type_name).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => panic!("{key:?} is orphaned"),
            }
        }
    }

    let is_in_doubt =
        |record: &Record| record.may_be_gone() || pending().any(|operation| operation.instance == record.instance);
    for record in current().filter(|record| !is_in_doubt(record)) {
        let exists = resources.keys().any(|key| record.is_same_resource(&key.type_name, &key.identifier));
        assert!(exists, "state holds {}, which is gone", record.identifier);
    }

    // A resource on its way out may outlast one that it names.
    let mutations = world.cloud.mutations();
    for (reader, gone) in world.cloud.dangling_references() {
        let is_current = current().any(|record| record.is_same_resource(&reader.type_name, &reader.identifier));
        let made = mutations.iter().find(|mutation| mutation.identifier.as_ref() == Some(&gone)).unwrap();
        let went_first =
            Design::is_deleted_first(made.type_name.as_str(), &made.document) || taken_down.contains(&gone);
        assert!(!is_current || went_first, "{reader:?} names {gone}, which was deleted");
    }
}

/// Holds after a deploy that succeeded, or that was rolled back to one.
pub async fn check_matches(world: &World, design: &Design, changed_by_hand: &BTreeSet<Identifier>) {
    let mut types = world.inventory().await;
    types.retain(|name| name != SECRET);
    assert_eq!(types, design.types());
    assert_eq!(world.cloud.dangling_references(), []);
    let plan = world.plan(&design.deploy(&[])).await;
    assert!(plan.is_empty(), "the next plan is not empty: {plan:#?}");

    let drifts = futures::future::join_all(design.templates().into_iter().map(|(name, _)| world.drift(name))).await;
    for resource in drifts.iter().flat_map(|drift| &drift.resources).filter(|resource| resource.finding.is_drift()) {
        let record = &resource.record;
        let is_rotated =
            record.type_name().as_str() == PARAMETER && record.applied().secrets().any(Secret::is_reference);
        assert!(is_rotated || changed_by_hand.contains(&record.identifier), "{} is not as declared", resource.address);
    }
}
