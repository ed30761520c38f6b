//! Resources that change their logical id or their stack, with no call.

use serde_json::json;

use super::templates::*;
use super::world::*;
use crate::engine::Job;
use crate::error::ErrorKind::Refused;
use crate::value::Json;

/// The log group and its reader are in `home`, under ids that end in `suffix`.
fn layout(home: &str, suffix: &str, flags: &[&str]) -> Job {
    let stacks = ["app", "data"].map(|name| {
        let mut resources = json!({"Anchor": resource(TOPIC, json!({"DisplayName": name}))});
        if name == home {
            resources[format!("Logs{suffix}")] = resource(LOGS, json!({"LogGroupName": "orders"}));
            resources[format!("Reader{suffix}")] = parameter(json!({"Ref": format!("Logs{suffix}")}));
        }
        (name, template(resources))
    });
    let stacks: Vec<(&str, &Json)> = stacks.iter().map(|(name, template)| (*name, template)).collect();
    Job::Deploy(deployment(&stacks, flags))
}

async fn deployed() -> World {
    let world = World::new();
    world.run(&layout("app", "", &[])).await.assert_ok();
    world.mutations();
    world
}

async fn holders(world: &World) -> Vec<String> {
    let mut found = Vec::new();
    for state in [world.state("app").await, world.state("data").await] {
        let groups = state.records().filter(|(_, record)| record.type_name().as_str() == LOGS);
        found.extend(groups.map(|(address, _)| format!("{}:{address}", state.key)));
    }
    found
}

#[tokio::test(start_paused = true)]
async fn a_name_changes_stacks_only_as_a_move() {
    let world = deployed().await;
    world.run(&layout("data", "2", &["--force-stateful-recreation"])).await.assert_fails(Refused, "--refactor");
    world.run(&layout("data", "2", &["--refactor"])).await.assert_ok();
    assert_eq!((holders(&world).await, world.mutations()), (vec!["data:Logs2".to_owned()], Vec::new()));
    assert!(world.plan(&layout("data", "2", &[])).await.stacks.iter().all(|planned| !planned.needs_applying()));
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_call_of_a_move_leaves_the_resource_in_one_stack() {
    let moved = layout("data", "2", &["--refactor"]);
    for moment in [Moment::Before, Moment::After] {
        for call in 0.. {
            let world = deployed().await;
            world.kill_at(call, moment);
            if !world.run(&moved).await.killed {
                break;
            }
            assert_eq!(holders(&world).await.len(), 1, "{call} {moment:?}");
            // Going on and going back must both work from there.
            let (next, place) =
                if call % 2 == 0 { (&moved, "data:Logs2") } else { (&layout("app", "", &["--refactor"]), "app:Logs") };
            world.run(next).await.assert_ok();
            assert_eq!((holders(&world).await, world.mutations()), (vec![place.to_owned()], Vec::new()), "{call}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn state_mv_takes_its_readers_along_and_can_be_run_twice() {
    let world = deployed().await;
    for (old, new, moves) in [("Logs", "Logs2", 1), ("Reader", "Reader2", 1), ("Reader", "Reader2", 0)] {
        let moved = world.engine(async |engine| engine.move_resource(&key("app"), old, &key("app"), new).await).await;
        assert_eq!(moved.unwrap().len(), moves);
    }
    assert!(world.plan(&layout("app", "2", &[])).await.is_empty() && world.mutations().is_empty());
}
