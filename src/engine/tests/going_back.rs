use serde_json::json;

use super::templates::*;
use super::world::{Ran, World, deployment, destroy, key};
use crate::error::ErrorKind::{BadInput, Failed, Refused};
use crate::local::controls::Fault;
use crate::state::SOURCES_KEPT;
use crate::value::Json;

fn release(note: impl std::fmt::Display) -> Json {
    let template = template(json!({"Note": parameter(json!({"Fn::Sub": format!("{note} ${{Size}}")}))}));
    with(template, "/Parameters/Size", json!({"Type": "String", "Default": "small"}))
}

async fn roll_back(world: &World, to: Option<u64>, flags: &[&str]) -> Ran {
    let mut given = deployment(&[("app", &json!({}))], flags);
    given.overrides.parameters = given.sources.remove(0).given;
    let report = world.engine(async |engine| engine.run(&engine.rollback(&key("app"), to, given).await?.1).await);
    let error = report.await.map_or_else(Some, |report| report?.error());
    Ran { error, ..Ran::default() }
}

async fn kept(world: &World, run: Option<u64>) -> Option<String> {
    world.engine(async |engine| engine.kept_template(&key("app"), run).await).await.ok()
}

fn note(world: &World) -> Json {
    world.only(PARAMETER)["Value"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_run_comes_back_with_the_parameters_that_it_had() {
    let world = World::new();
    world.deploy(&release("first"), &[]).await.assert_ok();
    roll_back(&world, None, &[]).await.assert_fails(BadInput, "no successful deploy before");
    world.deploy(&release("second"), &["-p Size=large"]).await.assert_ok();
    roll_back(&world, None, &[]).await.assert_ok();
    assert_eq!(note(&world), "first small");
    roll_back(&world, None, &[]).await.assert_ok();
    assert_eq!(note(&world), "second large");
    roll_back(&world, Some(1), &["-p Size=huge"]).await.assert_ok();
    assert_eq!(note(&world), "first huge");
    roll_back(&world, Some(9), &[]).await.assert_fails(BadInput, "has no run 9");
}

#[tokio::test(start_paused = true)]
async fn after_a_failed_deploy_the_last_good_one_is_meant() {
    let world = World::new();
    world.deploy(&release("first"), &[]).await.assert_ok();
    world.deploy(&release("second"), &[]).await.assert_ok();
    world.inject("CreateResource", "last", 1, Fault::fail("InvalidRequest", "no"));
    world.deploy(&then_a_topic(release("third")), &["--no-rollback"]).await.assert_fails(Failed, "no");
    assert!(
        kept(&world, None).await.unwrap().contains("second") && kept(&world, Some(3)).await.unwrap().contains("third")
    );
    roll_back(&world, Some(3), &[]).await.assert_fails(BadInput, "no deploy that succeeded");
    roll_back(&world, None, &[]).await.assert_ok();
    assert_eq!(note(&world), "second small");
}

#[tokio::test(start_paused = true)]
async fn going_back_is_guarded() {
    let world = World::new();
    world.deploy(&release("first"), &[]).await.assert_ok();
    world.deploy(&with(release("first"), "/Resources/Logs", resource(LOGS, json!({}))), &[]).await.assert_ok();
    roll_back(&world, None, &[]).await.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED");
    roll_back(&world, None, &["--force-stateful-recreation"]).await.assert_ok();
    assert_eq!(world.inventory().await, [PARAMETER]);
}

#[tokio::test(start_paused = true)]
async fn no_secret_is_kept_so_it_is_given_again() {
    let secret = |note| {
        with(with(release(note), "/Parameters/Size/NoEcho", json!(true)), "/Parameters/Size/Default", json!("hunter2"))
    };
    let world = World::new();
    world.deploy(&secret("first"), &["-p Size=swordfish"]).await.assert_ok();
    world.deploy(&secret("second"), &["-p Size=swordfish"]).await.assert_ok();
    roll_back(&world, None, &[]).await.assert_fails(BadInput, "-p Size=VALUE");
    roll_back(&world, None, &["-p Size=rotated-since"]).await.assert_ok();
    assert_eq!(note(&world), "first rotated-since");
    assert!(kept(&world, None).await.unwrap().contains("first ${Size}"));
    assert!(["hunter2", "swordfish", "rotated-since"].iter().all(|secret| !world.leaked(secret)));
}

#[tokio::test(start_paused = true)]
async fn only_recent_sources_are_kept_and_none_outlives_its_stack() {
    let world = World::new();
    let stored = async || {
        let count = std::cell::Cell::new(0);
        world
            .edit_objects(".json", |object| count.set(count.get() + usize::from(object.get("template").is_some())))
            .await;
        count.get()
    };
    for number in 0..SOURCES_KEPT + 2 {
        world.deploy(&release(number), &[]).await.assert_ok();
    }
    // The last one had not succeeded yet when it dropped the old ones.
    assert!(kept(&world, Some(1)).await.is_none() && kept(&world, Some(2)).await.is_some());
    assert_eq!(stored().await, SOURCES_KEPT + 1);
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(stored().await, 0);
}
