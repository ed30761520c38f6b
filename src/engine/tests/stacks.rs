use std::time::Duration;

use serde_json::json;

use super::templates::*;
use super::world::{Ran, World, deployment, destroy, key};
use crate::engine::Job;
use crate::error::ErrorKind::{BadInput, Failed, Refused};
use crate::local::controls::Fault;
use crate::state::RunOutcome::{CleanupIncomplete, RolledBack, Skipped, Succeeded};
use crate::value::Json;

fn exporter(block: u8) -> Json {
    let vpc = template(json!({"Vpc": network(block)["Resources"]["Vpc"]}));
    with(vpc, "/Outputs/Id", json!({"Value": {"Ref": "Vpc"}, "Export": {"Name": "vpc"}}))
}

fn importer() -> Json {
    template(json!({"Group": resource(GROUP, json!({"VpcId": {"Fn::ImportValue": "vpc"}, "GroupDescription": "web"}))}))
}

async fn deploy(world: &World, stacks: &[(&str, &Json)]) -> Ran {
    world.run(&Job::Deploy(deployment(stacks, &[]))).await
}

async fn with_both() -> World {
    let world = World::new();
    deploy(&world, &[("net", &exporter(0)), ("web", &importer())]).await.assert_ok();
    world.mutations();
    world
}

#[tokio::test(start_paused = true)]
async fn a_replacement_crosses_stacks_only_in_one_run() {
    let world = with_both().await;
    deploy(&world, &[("net", &exporter(1))]).await.assert_fails(Refused, "imported by web");
    world.run(&destroy("net")).await.assert_fails(Refused, "imported by web");
    deploy(&world, &[("net", &network(0)), ("web", &importer())]).await.assert_fails(Refused, "EXPORT_IN_USE");
    deploy(&world, &[("net", &exporter(1)), ("web", &importer())]).await.assert_ok();
    let expected = [("Create", VPC), ("Create", GROUP), ("Delete", GROUP), ("Delete", VPC)];
    assert_eq!(world.mutations(), expected.map(|(verb, type_name)| format!("{verb} {type_name}")));
    world.run(&Job::Destroy { stacks: vec![key("net"), key("web")], skip_final_snapshot: false }).await.assert_ok();
    assert_eq!(world.mutations(), [format!("Delete {GROUP}"), format!("Delete {VPC}")]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_waits_for_what_it_reads_and_not_for_its_whole_stack() {
    let world = World::new();
    world.cloud.set_durations(|type_name, _| Duration::from_secs(if type_name.as_str() == QUEUE { 60 } else { 1 }));
    deploy(&world, &[("net", &with(exporter(0), "/Resources/Slow/Type", json!(QUEUE))), ("web", &importer())])
        .await
        .assert_ok();
    let group = world.cloud.mutations().into_iter().find(|mutation| mutation.type_name.as_str() == GROUP).unwrap();
    assert!(group.ends < Duration::from_secs(10));
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_fails_takes_back_the_readers_that_had_started() {
    let world = with_both().await;
    let before = world.only(GROUP);
    world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "no"));
    let other = template(json!({"Jobs": {"Type": QUEUE}}));
    let ran = deploy(&world, &[("net", &then_a_topic(exporter(1))), ("web", &importer()), ("jobs", &other)]).await;
    assert_eq!(ran.assert_fails(Failed, "Last"), [RolledBack, Skipped, Succeeded]);
    assert_eq!((world.inventory().await, world.only(GROUP)), ([GROUP, VPC, QUEUE].map(String::from).to_vec(), before));
}

#[tokio::test(start_paused = true)]
async fn what_a_failed_reader_still_uses_is_kept_until_it_has_followed() {
    let world = with_both().await;
    world.inject("CreateResource", GROUP, 1, Fault::fail("InvalidRequest", "no"));
    let ran = deploy(&world, &[("net", &exporter(1)), ("web", &importer())]).await;
    assert_eq!(ran.assert_fails(Failed, "Group"), [CleanupIncomplete, RolledBack]);
    deploy(&world, &[("net", &exporter(1))]).await.assert_ok();
    assert_eq!(world.inventory().await, [GROUP, VPC, VPC]);
    deploy(&world, &[("web", &importer())]).await.assert_ok();
    deploy(&world, &[("net", &exporter(1))]).await.assert_ok();
    assert_eq!(world.only(GROUP)["VpcId"], world.only(VPC)["VpcId"]);
}

#[tokio::test(start_paused = true)]
async fn an_export_must_exist_and_be_unique() {
    let world = with_both().await;
    deploy(&world, &[("twin", &exporter(0))]).await.assert_fails(BadInput, "so does stack net");
    let misspelt = template(json!({"P": parameter(json!({"Fn::ImportValue": "vcp"}))}));
    deploy(&world, &[("other", &misspelt)]).await.assert_fails(BadInput, "did you mean vpc?");
}

#[tokio::test(start_paused = true)]
async fn an_ssm_parameter_that_an_earlier_stack_writes_is_read_once_written() {
    let world = World::new();
    let reader = template(json!({"Topic": resource(TOPIC, json!({"DisplayName": {"Ref": "Shared"}}))}));
    let reader =
        with(reader, "/Parameters/Shared", json!({"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/shared"}));
    for (value, mutations) in [("one", 2), ("one", 0), ("two", 2)] {
        let writer = template(json!({"P": with(parameter(json!(value)), "/Properties/Name", json!("/shared"))}));
        let mut app = deployment(&[("writer", &writer), ("reader", &reader)], &[]);
        app.sources[1].after.insert(key("writer"));
        world.run(&Job::Deploy(app)).await.assert_ok();
        assert_eq!((&world.only(TOPIC)["DisplayName"], world.mutations().len()), (&json!(value), mutations));
    }
}

#[tokio::test(start_paused = true)]
async fn a_resource_of_one_stack_cannot_be_imported_into_another() {
    let (world, stack) = (with_both().await, template(json!({"Vpc": {"Type": VPC}})));
    let (other, vpc) = (deployment(&[("other", &stack)], &[]), world.only(VPC)["VpcId"].as_str().unwrap().to_owned());
    let import =
        world.engine(async |engine| engine.import(&other.sources[0], &other.overrides, &[("Vpc".into(), vpc)]).await);
    assert!(import.await.unwrap_err().to_string().starts_with("stack net already holds vpc-"));
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_what_another_stack_attached_by_name() {
    let inline = |name: &str| json!({"PolicyName": name, "PolicyDocument": {"Statement": []}});
    let owner =
        |name| template(json!({"Role": with(role("worker", "/"), "/Properties/Policies", json!([inline(name)]))}));
    let world = World::new();
    deploy(&world, &[("owner", &owner("first"))]).await.assert_ok();
    deploy(&world, &[("guest", &template(json!({"Policy": policy("guest", json!(["worker"]))})))]).await.assert_ok();
    world.cloud.edit(ROLE, "worker", |model| model["Policies"] = json!([inline("first"), inline("guest")]));
    deploy(&world, &[("owner", &owner("second"))]).await.assert_ok();
    let policies = world.only(ROLE)["Policies"].as_array().unwrap().clone();
    assert!(
        policies.len() == 2 && policies.contains(&inline("guest")) && policies.contains(&inline("second")),
        "{policies:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_stacks_of_a_run_share_one_look_up_of_the_zones() {
    let world = World::new();
    let zoned = |stack| with(stack, "/Outputs/Zone", json!({"Value": {"Fn::Select": [0, {"Fn::GetAZs": ""}]}}));
    world.plan(&Job::Deploy(deployment(&[("net", &zoned(exporter(0))), ("web", &zoned(importer()))], &[]))).await;
    assert_eq!(world.cloud.call_counts().by_action["DescribeAvailabilityZones"], 1);
}
