//! A deploy does what its plan showed, in the order that it showed.

use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deploy};
use crate::error::ErrorKind::{Failed, Refused};
use crate::local::controls::Fault;
use crate::value::{Json, Value};

const INTERFACE: &str = "AWS::EC2::NetworkInterface";
const REVERT: &str = "--revert-drift";

fn queue(delay: u8) -> Json {
    template(json!({"Jobs": resource(QUEUE, json!({"DelaySeconds": delay, "VisibilityTimeout": 30}))}))
}

async fn with_queue_changed_by_hand(property: &str, value: u16) -> World {
    let world = World::new();
    world.deploy(&queue(1), &[]).await.assert_ok();
    world.cloud.edit(QUEUE, world.only(QUEUE)["QueueUrl"].as_str().unwrap(), |model| model[property] = json!(value));
    world
}

fn settings(world: &World) -> Json {
    json!([world.only(QUEUE)["DelaySeconds"], world.only(QUEUE)["VisibilityTimeout"]])
}

#[tokio::test(start_paused = true)]
async fn a_value_changed_by_hand_outlasts_an_update_and_a_rollback() {
    let world = with_queue_changed_by_hand("VisibilityTimeout", 900).await;
    world.deploy(&queue(2), &[]).await.assert_ok();
    assert!(world.printed().contains("left as it is: VisibilityTimeout"));
    world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "no"));
    world.deploy(&then_a_topic(queue(3)), &[]).await.assert_fails(Failed, "Last");
    assert_eq!(settings(&world), json!([2, 900]));
}

#[tokio::test(start_paused = true)]
async fn reverted_drift_is_shown_once_from_its_live_value() {
    for (property, expected) in [
        ("DelaySeconds", json!([["/DelaySeconds", 900, 2]])),
        ("VisibilityTimeout", json!([["/DelaySeconds", 1, 2], ["/VisibilityTimeout", 900, 30]])),
    ] {
        let world = with_queue_changed_by_hand(property, 900).await;
        let plan = world.plan(&deploy(&queue(2), &[REVERT])).await;
        let side = |value: &Option<Value>| value.as_ref().and_then(Value::to_json);
        let shown = plan.stacks[0].changes[0].properties.iter();
        let shown: Json = shown.map(|change| json!([change.path, side(&change.before), side(&change.after)])).collect();
        assert_eq!(shown, expected);
        world.deploy(&queue(2), &[REVERT]).await.assert_ok();
        assert_eq!(settings(&world), json!([2, 30]));
    }
}

fn subnet_in_use(zone: &str, block: &str) -> Json {
    template(json!({
        "Subnet": resource(SUBNET, json!({"VpcId": "vpc-0", "CidrBlock": block, "AvailabilityZone": zone})),
        "Card": resource(INTERFACE, json!({"SubnetId": {"Ref": "Subnet"}})),
    }))
}

async fn with_subnet_in_use() -> World {
    let world = World::new();
    world.deploy(&subnet_in_use("a", "10.0.1.0/24"), &[]).await.assert_ok();
    world.mutations();
    world
}

#[tokio::test(start_paused = true)]
async fn the_readers_of_what_is_deleted_first_go_before_it() {
    for after in [subnet_in_use("b", "10.0.1.0/24"), subnet_in_use("a", "10.0.1.128/25")] {
        let world = with_subnet_in_use().await;
        world.deploy(&after, &[]).await.assert_fails(Refused, "NAME_COLLISION");
        let plan = world.plan(&deploy(&after, &["--replace"])).await;
        let [card, subnet] = plan.stacks[0].changes.as_slice() else { panic!("{plan:?}") };
        assert!(card.replacement().unwrap().delete_first && subnet.takes_down[0].address == card.address);

        world.deploy(&after, &["--replace"]).await.assert_ok();
        let order = [("Delete", INTERFACE), ("Delete", SUBNET), ("Create", SUBNET), ("Create", INTERFACE)];
        assert_eq!(world.mutations(), order.map(|(verb, type_name)| format!("{verb} {type_name}")));
    }
}

#[tokio::test(start_paused = true)]
async fn so_does_a_reader_that_knows_it_by_an_earlier_logical_id() {
    let world = with_subnet_in_use().await;
    let renamed = |zone| template(json!({"Renamed": subnet_in_use(zone, "10.0.1.0/24")["Resources"]["Subnet"]}));
    world.inject("DeleteResource", INTERFACE, 1, Fault::refuse("AccessDeniedException", "no"));
    world.deploy(&renamed("a"), &[]).await.assert_fails(Failed, "could not be deleted");
    world.deploy(&renamed("b"), &["--replace"]).await.assert_ok();
    assert_eq!(world.inventory().await, [SUBNET]);
}

#[tokio::test(start_paused = true)]
async fn so_does_a_reader_that_leaves_the_template_or_the_resource() {
    let moved = with(subnet_in_use("b", "10.0.1.0/24"), "/Resources/Card/Properties/SubnetId", json!("subnet-0"));
    let alone = template(json!({"Subnet": moved["Resources"]["Subnet"]}));
    for (after, expected) in [(moved, vec![INTERFACE, SUBNET]), (alone, vec![SUBNET])] {
        let world = with_subnet_in_use().await;
        world.deploy(&after, &["--replace"]).await.assert_ok();
        assert_eq!(world.inventory().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_takedown_is_rolled_back_and_survives_a_kill() {
    let (world, after) = (with_subnet_in_use().await, subnet_in_use("b", "10.0.1.0/24"));
    world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "no"));
    world.deploy(&then_a_topic(after.clone()), &["--replace"]).await.assert_fails(Failed, "Last");
    assert_eq!(world.only(SUBNET)["AvailabilityZone"], "a");
    assert_eq!(world.only(INTERFACE)["SubnetId"], world.only(SUBNET)["SubnetId"]);

    world.kill_on("DeleteResource", SUBNET, Moment::After);
    assert!(world.deploy(&after, &["--replace"]).await.killed);
    world.heal();
    world.deploy(&after, &["--replace"]).await.assert_ok();
    assert_eq!(world.only(INTERFACE)["SubnetId"], world.only(SUBNET)["SubnetId"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_stays_in_the_way_is_warned_of() {
    let stack = |zone| with(subnet_in_use(zone, "10.0.1.0/24"), "/Resources/Card/UpdateReplacePolicy", json!("Retain"));
    let plan = with_subnet_in_use().await.plan(&deploy(&stack("b"), &["--replace"])).await;
    assert!(plan.warnings.iter().any(|warning| warning.message.contains("still in use by Card")), "{plan:?}");
}

#[tokio::test(start_paused = true)]
async fn the_update_of_a_resource_that_is_taken_back_names_the_secrets_that_it_reads_again() {
    let world = World::new();
    world.cloud.plant(SECRET, json!({"Name": "shared", "SecretString": "hush-hush"}));
    let described = |text: &str| {
        let secret = parameter(json!("{{resolve:secretsmanager:shared}}"));
        template(json!({"It": with(secret, "/Properties/Description", json!(text))}))
    };
    world.deploy(&described("one"), &[]).await.assert_ok();
    world.inject("DeleteResource", PARAMETER, 1, Fault::refuse("AccessDeniedException", "no"));
    let other = template(json!({"It": resource(TOPIC, json!({}))}));
    world.deploy(&other, &["--force-stateful-recreation"]).await.assert_fails(Failed, "could not be deleted");

    let plan = world.plan(&deploy(&described("two"), &[])).await;
    let taken_back = plan.stacks[0].changes.iter().find(|change| change.takeover.is_some()).unwrap();
    assert_eq!(taken_back.resolves_again, ["/Value"]);
}
