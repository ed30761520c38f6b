//! Deploys that could succeed and leave the account otherwise than the template says.

use serde_json::json;

use super::templates::*;
use super::world::{World, deploy, destroy};
use crate::error::ErrorKind::{Failed, Refused};
use crate::local::controls::Fault;
use crate::value::Json;

const RECORD: &str = "AWS::Route53::RecordSet";
const SCHEDULE: &str = "AWS::Scheduler::Schedule";

/// Each is a logical id and a type of record, all of one name.
fn records(records: &[(&str, &str)]) -> Json {
    let record = |kind| {
        let properties = json!({"HostedZoneId": "Z0123", "Name": "www.shop.example.", "Type": kind, "TTL": "60", "ResourceRecords": ["x"]});
        resource(RECORD, properties)
    };
    template(records.iter().map(|(id, kind)| (*id, record(*kind))).collect())
}

fn kinds(world: &World) -> Vec<String> {
    let mut kinds: Vec<_> =
        world.cloud.resources_of(RECORD).values().map(|record| record["Type"].to_string()).collect();
    kinds.sort();
    kinds.into_iter().map(|kind| kind.trim_matches('"').to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_cname_and_other_records_of_its_name_give_way_to_each_other_on_request() {
    let alias = records(&[("Www", "CNAME")]);
    for addresses in [records(&[("Www", "A"), ("Six", "AAAA")]), records(&[("Four", "A"), ("Six", "AAAA")])] {
        let world = World::new();
        world.deploy(&alias, &[]).await.assert_ok();
        for (stack, expected) in [(&addresses, &["A", "AAAA"][..]), (&alias, &["CNAME"])] {
            world.mutations();
            world.deploy(stack, &[]).await.assert_fails(Refused, "NAME_COLLISION");
            assert!(world.mutations().is_empty());
            world.deploy(stack, &["--replace"]).await.assert_ok();
            assert_eq!(kinds(&world), expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_brings_back_the_cname_that_gave_way() {
    let world = World::new();
    world.deploy(&records(&[("Www", "CNAME")]), &[]).await.assert_ok();
    world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "no"));
    world.deploy(&then_a_topic(records(&[("Four", "A")])), &["--replace"]).await.assert_fails(Failed, "Last");
    assert_eq!(kinds(&world), ["CNAME"]);
}

fn schedule(group: &str, pace: &str) -> Json {
    let target =
        json!({"Arn": "arn:aws:sqs:us-east-1:123456789012:jobs", "RoleArn": "arn:aws:iam::123456789012:role/run"});
    let properties = json!({
        "Name": "sweep", "GroupName": group, "ScheduleExpression": pace, "FlexibleTimeWindow": {"Mode": "OFF"},
        "StartDate": "2099-01-01T00:00:00.000Z", "Target": target,
    });
    resource(SCHEDULE, properties)
}

#[tokio::test(start_paused = true)]
async fn a_schedule_in_a_group_lives_a_whole_life_and_spares_its_namesake() {
    let world = World::new();
    let namesake = world.cloud.plant(SCHEDULE, schedule("default", "rate(9 days)")["Properties"].clone());
    let stack =
        |group, pace| template(json!({"Sweep": schedule(group, pace), "Name": parameter(json!({"Ref": "Sweep"}))}));
    let paces = || {
        let schedules = world.cloud.resources_of(SCHEDULE).into_iter();
        Vec::from_iter(schedules.map(|(place, schedule)| format!("{place} {}", schedule["ScheduleExpression"])))
    };
    for (group, pace) in [("jobs", "rate(1 hour)"), ("jobs", "rate(2 hours)"), ("chores", "rate(2 hours)")] {
        world.deploy(&stack(group, pace), &[]).await.assert_ok();
        assert_eq!(paces(), [format!("{group}/sweep \"{pace}\""), format!("{namesake} \"rate(9 days)\"")]);
        assert!(world.drift("app").await.observed().is_empty());
    }
    assert_eq!(world.only(PARAMETER)["Value"], "sweep");
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(paces(), [format!("{namesake} \"rate(9 days)\"")]);
}

fn with_label(value: &str) -> World {
    let world = World::new();
    world.cloud.plant(PARAMETER, json!({"Name": "/label", "Type": "String", "Value": value}));
    world
}

fn relabel(world: &World, value: &str) {
    world.cloud.edit(PARAMETER, "/label", |parameter| parameter["Value"] = value.into());
}

fn labelled(reference: &str) -> Json {
    template(json!({"Alerts": resource(TOPIC, json!({"DisplayName": format!("{{{{resolve:ssm:{reference}}}}}")}))}))
}

#[tokio::test(start_paused = true)]
async fn a_reference_with_no_version_follows_its_parameter_and_stores_no_value() {
    for (reference, expected) in [("/label", "second-label"), ("/label:1", "first-label")] {
        let (world, stack) = (with_label("first-label"), labelled(reference));
        world.deploy(&stack, &[]).await.assert_ok();
        relabel(&world, "second-label");
        world.deploy(&stack, &[]).await.assert_ok();
        assert_eq!(world.only(TOPIC)["DisplayName"], expected);
        assert_eq!(world.printed().contains("{{resolve:ssm:/label:2}}"), reference == "/label");
        assert!(!world.plan(&deploy(&stack, &[])).await.stacks[0].needs_applying() && !world.leaked(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn a_resource_with_no_version_in_state_is_compared_with_the_parameter() {
    let (world, stack) = (with_label("first-label"), labelled("/label"));
    world.deploy(&stack, &[]).await.assert_ok();
    let forget = |state: &mut Json| {
        state["resources"]["Alerts"].as_object_mut().unwrap().remove("parameters").unwrap();
    };
    world.edit_objects("state.json", forget).await;
    assert!(world.plan(&deploy(&stack, &[])).await.is_empty());
    relabel(&world, "second-label");
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.only(TOPIC)["DisplayName"], "second-label");
}

#[tokio::test(start_paused = true)]
async fn a_parameter_replaces_data_only_with_leave_and_only_if_its_value_moved() {
    let world = with_label("first-label");
    let stack = template(json!({"Logs": resource(LOGS, json!({"LogGroupName": "{{resolve:ssm:/label}}"}))}));
    world.deploy(&stack, &[]).await.assert_ok();
    world.mutations();
    relabel(&world, "first-label");
    world.deploy(&stack, &[]).await.assert_ok();
    relabel(&world, "second-label");
    world.deploy(&stack, &[]).await.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED");
    assert!(world.mutations().is_empty());
}
