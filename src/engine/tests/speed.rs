//! Early starts and `--no-wait`, at AWS's pace.

use std::time::Duration;

use serde_json::json;

use super::templates::*;
use super::world::{World, destroy, key};
use crate::error::ErrorKind::Failed;
use crate::local::controls::{Fault, Mutation, Status, Verb};
use crate::state::RunOutcome;
use crate::value::Json;

const NAT: &str = "AWS::EC2::NatGateway";
const PROFILE: &str = "AWS::IAM::InstanceProfile";

pub fn paced() -> World {
    let world = World::new();
    world.cloud.set_pace(1.0);
    world
}

#[track_caller]
pub fn last(world: &World, verb: Verb, type_name: &str) -> Mutation {
    let all = world.cloud.mutations().into_iter();
    all.rev().find(|mutation| mutation.verb == verb && mutation.type_name.as_str() == type_name).expect("an operation")
}

fn arn(id: &str) -> Json {
    json!({"Fn::GetAtt": [id, "Arn"]})
}

fn queue_and_reader(queue: Json) -> Json {
    template(json!({"Jobs": resource(QUEUE, queue), "Note": parameter(arn("Jobs"))}))
}

fn started_early(world: &World, source: &str) -> bool {
    last(world, Verb::Create, PARAMETER).started < last(world, Verb::Create, source).ends
}

#[tokio::test(start_paused = true)]
async fn a_reader_starts_once_a_queue_can_be_read_and_the_run_still_waits() {
    for queue in [json!({}), json!({"QueueName": "jobs"})] {
        let world = paced();
        world.deploy(&queue_and_reader(queue), &[]).await.assert_ok();
        assert!(last(&world, Verb::Create, PARAMETER).started < Duration::from_secs(3));
        assert_eq!(last(&world, Verb::Create, QUEUE).status, Status::Success);
        assert_eq!(world.only(PARAMETER)["Value"], world.only(QUEUE)["Arn"]);
    }
}

#[tokio::test(start_paused = true)]
async fn depends_on_and_the_setting_each_rule_out_an_early_start() {
    let world = paced();
    let source = with(queue_and_reader(json!({})), "/Resources/Note/DependsOn", json!("Jobs"));
    world.deploy(&source, &[]).await.assert_ok();
    assert!(!started_early(&world, QUEUE));

    let world = paced();
    world.set_speed(|speed| speed.early_starts = false);
    world.deploy(&queue_and_reader(json!({})), &[]).await.assert_ok();
    assert!(!started_early(&world, QUEUE));
}

#[tokio::test(start_paused = true)]
async fn no_reader_starts_on_a_namesake_or_on_what_is_readable_before_it_works() {
    let world = paced();
    world.cloud.plant(QUEUE, json!({"QueueName": "jobs"}));
    world.deploy(&queue_and_reader(json!({"QueueName": "jobs"})), &[]).await.assert_fails(Failed, "already exists");
    assert!(world.mutations().is_empty());

    let source = with(gateway("subnet-1"), "/Resources/Note", parameter(json!({"Ref": "Nat"})));
    world.deploy(&source, &[]).await.assert_ok();
    assert!(!started_early(&world, NAT));
}

#[tokio::test(start_paused = true)]
async fn a_reader_of_iam_waits_for_the_timer_but_not_for_the_handler() {
    let world = paced();
    let profile = resource(PROFILE, json!({"Roles": ["outsider"]}));
    world.deploy(&template(json!({"Profile": profile, "Note": parameter(arn("Profile"))})), &[]).await.assert_ok();
    let waited =
        last(&world, Verb::Create, PARAMETER).started.saturating_sub(last(&world, Verb::Create, PROFILE).started);
    assert!((17..19).contains(&waited.as_secs()), "{waited:?}");
}

#[tokio::test(start_paused = true)]
async fn a_late_failure_is_not_retried_under_its_readers_and_they_are_deleted_first() {
    let world = paced();
    world.inject("CreateResource", QUEUE, 1, Fault::fail_after_effect("ServiceInternalError", "it broke late"));
    let outcomes = world.deploy(&queue_and_reader(json!({})), &[]).await.assert_fails(Failed, "it broke late");
    assert_eq!(outcomes, [RunOutcome::RolledBack]);
    assert!(started_early(&world, QUEUE));
    assert!(last(&world, Verb::Delete, PARAMETER).ends <= last(&world, Verb::Delete, QUEUE).started);
    assert!(world.inventory().await.is_empty());
}

fn gateway(subnet: &str) -> Json {
    template(json!({"Nat": resource(NAT, json!({"SubnetId": subnet}))}))
}

async fn without_waiting(world: &World, source: &Json) {
    world.set_speed(|speed| speed.no_wait = true);
    world.deploy(source, &[]).await.assert_ok();
    world.set_speed(|speed| speed.no_wait = false);
}

async fn wait(world: &World) -> crate::error::Result<usize> {
    world.engine(async |engine| engine.wait(&key("app")).await).await
}

#[tokio::test(start_paused = true)]
async fn no_wait_leaves_what_nothing_needs_and_wait_collects_it() {
    let world = paced();
    without_waiting(&world, &with(network(0), "/Resources/Nat", resource(NAT, json!({"SubnetId": {"Ref": "Subnet"}}))))
        .await;
    assert_eq!(last(&world, Verb::Create, NAT).status, Status::InProgress);
    assert!(world.state("app").await.pending.values().all(|operation| operation.detached));
    assert_eq!(wait(&world).await.unwrap(), 2);
    assert_eq!(wait(&world).await.unwrap(), 0);
    assert_eq!(world.state("app").await.resources.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn no_wait_stays_for_an_output_but_only_until_it_is_known() {
    let world = paced();
    let outputs = json!({"Nat": {"Value": {"Ref": "Nat"}}});
    without_waiting(&world, &with(gateway("subnet-1"), "/Outputs", outputs)).await;
    assert!(world.state("app").await.pending.is_empty());

    let world = paced();
    without_waiting(&world, &with(queue_and_reader(json!({})), "/Outputs", json!({"Jobs": {"Value": arn("Jobs")}})))
        .await;
    assert_eq!(last(&world, Verb::Create, QUEUE).status, Status::InProgress);
    assert_eq!(world.state("app").await.outputs["Jobs"].value.as_str(), world.only(QUEUE)["Arn"].as_str());
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_comes_before_the_run_leaves_is_rolled_back() {
    let world = paced();
    world.set_speed(|speed| speed.no_wait = true);
    world.inject("CreateResource", SUBNET, 1, Fault::fail("InvalidRequest", "no room"));
    let source = with(network(0), "/Resources/Nat", resource(NAT, json!({"SubnetId": "subnet-1"})));
    assert_eq!(world.deploy(&source, &[]).await.assert_fails(Failed, "no room"), [RunOutcome::RolledBack]);
    assert!(world.inventory().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn every_collector_names_a_failure_that_was_left_behind() {
    for collector in ["wait", "deploy", "destroy"] {
        let world = paced();
        world.inject("CreateResource", NAT, 1, Fault::fail_after_effect("NotStabilized", "no free address"));
        without_waiting(&world, &gateway("subnet-1")).await;
        match collector {
            "wait" => assert!(wait(&world).await.is_err()),
            "deploy" => world.deploy(&gateway("subnet-1"), &[]).await.assert_ok(),
            _ => world.run(&destroy("app")).await.assert_ok(),
        }
        let printed = world.printed();
        assert!(printed.contains("Nat (AWS::EC2::NatGateway) could not be created: no free address"), "{printed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_replaced_resource_goes_only_once_its_replacement_has_succeeded() {
    let world = paced();
    world.deploy(&gateway("subnet-1"), &[]).await.assert_ok();
    world.inject("CreateResource", NAT, 1, Fault::fail("InvalidRequest", "no room"));
    without_waiting(&world, &gateway("subnet-2")).await;
    assert!(wait(&world).await.is_err());
    assert_eq!(world.only(NAT)["SubnetId"], "subnet-1");

    without_waiting(&world, &gateway("subnet-2")).await;
    assert_eq!(world.cloud.resources_of(NAT).len(), 2);
    wait(&world).await.unwrap();
    assert_eq!(world.only(NAT)["SubnetId"], "subnet-2");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_deleted_while_a_create_runs_and_the_last_delete_is_left() {
    let world = paced();
    world.deploy(&gateway("subnet-1"), &[]).await.assert_ok();
    without_waiting(&world, &template(json!({"Next": resource(NAT, json!({"SubnetId": "subnet-2"}))}))).await;
    let delete = last(&world, Verb::Delete, NAT);
    assert!(last(&world, Verb::Create, NAT).ends <= delete.started && delete.status == Status::InProgress);
    assert_eq!(wait(&world).await.unwrap(), 1);
    assert_eq!(world.only(NAT)["SubnetId"], "subnet-2");
}
