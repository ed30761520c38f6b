//! Exports between runs that overlap, and beside state that is damaged.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::templates::*;
use super::world::{World, deployment, destroy};
use crate::engine::Job;
use crate::error::ErrorKind::{BadInput, Failed};
use crate::value::Json;

fn exporter() -> Json {
    with(
        template(json!({"Jobs": {"Type": QUEUE}})),
        "/Outputs/Url",
        json!({"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}),
    )
}

fn importer() -> Json {
    template(json!({"Where": parameter(json!({"Fn::ImportValue": "jobs"}))}))
}

fn deploy(name: &str, template: &Json) -> Job {
    Job::Deploy(deployment(&[(name, template)], &[]))
}

/// Whether each succeeded, when the second starts this much after the first.
async fn race(world: &World, first: &Job, second: &Job, milliseconds: u64) -> [bool; 2] {
    let run = async |job, delay| {
        sleep(Duration::from_millis(delay)).await;
        let report = world.engine(async |engine| engine.run(job).await).await;
        report.is_ok_and(|report| report.is_none_or(|report| report.error().is_none()))
    };
    tokio::join!(run(first, 0), run(second, milliseconds)).into()
}

#[tokio::test(start_paused = true)]
async fn of_two_stacks_that_race_for_a_name_exactly_one_gets_it() {
    for [first, second] in [["one", "two"], ["two", "one"]] {
        for delay in (0..700).step_by(35) {
            let world = World::new();
            let [one, other] = race(&world, &deploy(first, &exporter()), &deploy(second, &exporter()), delay).await;
            assert!(one != other, "{delay} ms: {}", world.printed());
            assert_eq!(world.inventory().await, [QUEUE]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_and_the_removal_of_its_export_never_both_succeed() {
    let (import, removal) = (deploy("web", &importer()), destroy("net"));
    for [first, second] in [[&import, &removal], [&removal, &import]] {
        for delay in (0..700).step_by(35) {
            let world = World::new();
            world.run(&deploy("net", &exporter())).await.assert_ok();
            let [one, other] = race(&world, first, second, delay).await;
            assert!(one != other, "{delay} ms: {}", world.printed());
            assert_ne!(world.inventory().await, [PARAMETER]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn importing_a_resource_does_not_take_a_name_twice() {
    let world = World::new();
    world.run(&deploy("net", &exporter())).await.assert_ok();
    world.cloud.plant(LOGS, json!({"LogGroupName": "audit"}));
    let stack = with(exporter(), "/Resources/Jobs", resource(LOGS, json!({"LogGroupName": "audit"})));
    let (other, resources) = (deployment(&[("other", &stack)], &[]), [("Jobs".into(), "audit".into())]);
    let import = world.engine(async |engine| engine.import(&other.sources[0], &other.overrides, &resources).await);
    let error = import.await.unwrap_err();
    assert!(error.kind == BadInput && error.to_string().contains("so does stack net"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_damaged_stack_stops_only_what_might_harm_it() {
    let world = World::new();
    world.run(&deploy("net", &exporter())).await.assert_ok();
    world.run(&deploy("broken", &importer())).await.assert_ok();
    world.edit_objects("broken/state.json", |state| state["resources"] = json!(7)).await;

    let survey = world.engine(async |engine| engine.list().await).await.unwrap();
    assert!(survey.stacks.len() == 1 && survey.unreadable.unwrap().to_string().contains("stack broken"));
    assert!(!world.drift("net").await.resources[0].finding.is_drift());
    world.run(&deploy("web", &importer())).await.assert_ok();
    world.run(&deploy("net", &with(exporter(), "/Resources/Jobs/Properties/DelaySeconds", json!(5)))).await.assert_ok();
    world.run(&destroy("web")).await.assert_ok();
    world.run(&destroy("net")).await.assert_fails(Failed, "stack broken cannot be read");
}
