//! Seeded lifecycles: random graphs and edits, in one stack or two, under random failures, lost replies and kills.
//!
//! `SIMULATION_LIFECYCLES` sets how many are run, and `SIMULATION_SEED` the first seed.

mod design;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use serde_json::json;

use self::design::{Design, SECRET_NAME};
use super::templates::{PARAMETER, SECRET};
use super::world::{Moment, World, deployment, key};
use crate::engine::Job;
use crate::local::controls::{Fault, Key};
use crate::provider::Verb;
use crate::state::{RunOutcome, State};

const LIFECYCLES: u64 = 200;
const SECRET_TEXT: &str = "hush-hush";
const FLAGS: &[&str] = &["--replace", "--force-stateful-recreation"];

#[derive(Clone, Copy, PartialEq)]
enum Weather {
    Calm,
    Stormy,
}

#[test]
fn any_sequence_of_edits_converges() {
    each_seed(LIFECYCLES / 4, Weather::Calm);
}

#[test]
fn nothing_is_lost_under_faults_and_kills() {
    each_seed(LIFECYCLES, Weather::Stormy);
}

fn each_seed(lifecycles: u64, weather: Weather) {
    let setting = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = setting("SIMULATION_SEED");
    let count = setting("SIMULATION_LIFECYCLES").or(first.map(|_| 1)).unwrap_or(lifecycles);
    for seed in (first.unwrap_or(0)..).take(count.try_into().unwrap()) {
        // The engine's own jitter comes from this thread's generator.
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let world = runtime.block_on(async { World::new() });
        let lived = catch_unwind(AssertUnwindSafe(|| runtime.block_on(lifecycle(&world, seed, weather))));
        assert!(lived.is_ok(), "{}\nreplay with SIMULATION_SEED={seed} cargo test --lib simulation", world.printed());
    }
}

async fn lifecycle(world: &World, seed: u64, weather: Weather) {
    let mut rng = Rng::with_seed(seed);
    world.cloud.seed(seed);
    // Parsing them anew for every run would take most of the time.
    world.deny_schemas();
    let secret = world.cloud.plant(SECRET, json!({"Name": SECRET_NAME, "SecretString": SECRET_TEXT}));
    let stacks: &[&str] = if seed % 3 == 2 { &["base", "app"] } else { &["app"] };
    let destroy = Job::Destroy { stacks: stacks.iter().copied().map(key).collect(), skip_final_snapshot: false };
    let mut designs = vec![Design::new(stacks)];
    // The design that the account is known to match.
    let mut settled: Option<Design> = None;

    for round in 0..6 {
        let mut design = designs[if rng.u8(..4) == 0 { rng.usize(..designs.len()) } else { designs.len() - 1 }].clone();
        (0..if round == 0 { 8 } else { rng.usize(..4) }).for_each(|_| design.edit(&mut rng));
        designs.push(design.clone());
        if rng.u8(..3) == 0 {
            world
                .cloud
                .edit(SECRET, secret.as_str(), |model| model["SecretString"] = format!("{SECRET_TEXT}-{round}").into());
        }
        let stormy = weather == Weather::Stormy && rng.u8(..5) > 0;
        if stormy {
            brew(world, &mut rng);
        }
        let flags = [FLAGS, if rng.u8(..4) == 0 { &["--no-rollback"] } else { &[] }].concat();
        let printed_before = world.printed().len();
        let destroys = stormy && rng.u8(..10) == 0;
        let ran = if destroys { world.run(&destroy).await } else { world.run(&deploy(&design, &flags)).await };
        world.heal();
        world.print(&format!("round {round}: {ran:?} of {}", json!(design.templates())));

        let met_doubt = settle_doubts(world, printed_before);
        assert!(stormy || met_doubt || ran.error.is_none(), "a run without faults failed");
        settled = match (&ran.error, ran.outcomes.as_slice()) {
            (Some(error), _) if error.to_string().contains("the bucket did not answer") => None,
            (None, _) if !ran.killed && !destroys => Some(design),
            (
                Some(_),
                [RunOutcome::RolledBack] | [RunOutcome::RolledBack, RunOutcome::RolledBack | RunOutcome::Skipped],
            ) => settled,
            _ => None,
        };
        check_nothing_is_lost(world, stacks).await;
        if let Some(design) = &settled {
            check_matches(world, design).await;
        }
    }
    let printed_before = world.printed().len();
    world.run(&destroy).await.assert_ok();
    settle_doubts(world, printed_before);
    assert_eq!(world.inventory().await, [SECRET]);
    assert!(!world.leaked(SECRET_TEXT), "a secret leaked");
}

fn deploy(design: &Design, flags: &[&str]) -> Job {
    let templates = design.templates();
    Job::Deploy(deployment(&Vec::from_iter(templates.iter().map(|(name, template)| (*name, template))), flags))
}

/// Arranges for the next run to meet trouble.
fn brew(world: &World, rng: &mut Rng) {
    let moment = |rng: &mut Rng| if rng.bool() { Moment::Before } else { Moment::After };
    if rng.bool() {
        let reach = if rng.bool() { 30 } else { 90 };
        world.kill_at(rng.usize(..reach), moment(rng));
    }
    if rng.u8(..8) == 0 {
        let mut rng = rng.fork();
        world.on_write(move || (rng.u8(..10) == 0).then(|| moment(&mut rng)));
    }
    let (odds, mut rng) = ([6, 15, 60][rng.usize(..3)], rng.fork());
    world.on_call(move |call| {
        if call.service != "cloudcontrolapi" || rng.u8(..odds) > 0 {
            return None;
        }
        Some(match rng.u8(..if call.is_mutation() { 10 } else { 3 }) {
            0 => Fault::LoseReply,
            1 => Fault::refuse("ThrottlingException", "Rate exceeded"),
            2 => Fault::Refuse { status: 500, code: "ServiceInternalErrorException".into(), message: "oops".into() },
            3 => Fault::refuse("AccessDeniedException", "no"),
            4 => Fault::fail("Throttling", "slow down"),
            5 => Fault::fail_after_effect("ServiceInternalError", "oops"),
            6 | 7 => Fault::fail_after_effect("NotStabilized", "never ready"),
            _ => Fault::fail("InvalidRequest", &format!("{} is not valid", call.document())),
        })
    });
}

/// Deletes, as its owner would, each resource that a run said it could not prove to be its own.
fn settle_doubts(world: &World, printed_before: usize) -> bool {
    let printed = world.printed().split_off(printed_before);
    let is_doubted = |key: &Key| {
        printed.lines().any(|line| line.starts_with(&format!("{} exists, but may be older", key.identifier)))
    };
    let doubted: Vec<Key> = world.cloud.resources().into_keys().filter(is_doubted).collect();
    doubted.iter().for_each(|key| world.cloud.remove(key.type_name.as_str(), key.identifier.as_str()));
    !doubted.is_empty()
}

/// Holds after every run, however it ended.
async fn check_nothing_is_lost(world: &World, stacks: &[&str]) {
    world.inventory().await;
    let states = futures::future::join_all(stacks.iter().map(|name| world.state(name))).await;
    let mut recorded = BTreeSet::new();
    for (_, record) in states.iter().flat_map(State::records) {
        recorded.insert((record.type_name().clone(), record.identifier.clone()));
    }
    let mut creating: BTreeMap<_, usize> = BTreeMap::new();
    for operation in
        states.iter().flat_map(|state| state.pending.values()).filter(|operation| operation.work.verb() == Verb::Create)
    {
        *creating.entry(&operation.work.config().unwrap().declared.type_name).or_default() += 1;
    }
    let resources = world.cloud.resources();
    for key in resources.keys().filter(|key| key.type_name.as_str() != SECRET) {
        if !recorded.contains(&(key.type_name.clone(), key.identifier.clone())) {
            match creating.get_mut(&key.type_name).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => panic!("{key:?} is orphaned"),
            }
        }
    }

    // A resource on its way out may outlast one that it names.
    let mutations = world.cloud.mutations();
    for (reader, gone) in world.cloud.dangling_references() {
        let is_current = states
            .iter()
            .flat_map(|state| state.resources.values())
            .any(|record| record.is_same_resource(&reader.type_name, &reader.identifier));
        let gone_type =
            &mutations.iter().find(|mutation| mutation.identifier.as_ref() == Some(&gone)).unwrap().type_name;
        let went_first = Design::is_deleted_first(gone_type.as_str());
        assert!(!is_current || went_first, "{reader:?} names {gone}, which was deleted");
    }
}

/// Holds after a deploy that succeeded, or that was rolled back to one.
async fn check_matches(world: &World, design: &Design) {
    let mut types = world.inventory().await;
    types.retain(|name| name != SECRET);
    assert_eq!(types, design.types());
    assert_eq!(world.cloud.dangling_references(), []);
    let plan = world.plan(&deploy(design, &[])).await;
    assert!(plan.is_empty(), "the next plan is not empty: {plan:#?}");

    // A secret that was rotated since its last update is the one thing that may differ.
    let drifts = futures::future::join_all(design.templates().into_iter().map(|(name, _)| world.drift(name))).await;
    for resource in drifts.iter().flat_map(|drift| &drift.resources).filter(|resource| resource.finding.is_drift()) {
        let is_rotated = resource.record.type_name().as_str() == PARAMETER
            && resource.record.applied().secrets().any(crate::value::Secret::is_reference);
        assert!(is_rotated, "{} is not as declared", resource.address);
    }
}
