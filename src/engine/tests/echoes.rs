//! Updates of resources whose handlers refuse their own read, or act on what is sent again.

use serde_json::json;

use super::templates::*;
use super::world::World;
use crate::error::ErrorKind::{Failed, Refused};
use crate::local::controls::{Fault, Verb};
use crate::value::Json;

const ROLE_ARN: &str = "arn:aws:iam::123456789012:role/run";
const DATABASE: &str = "AWS::RDS::DBInstance";

fn one(type_name: &str, properties: &Json) -> Json {
    template(json!({"It": resource(type_name, properties.clone())}))
}

fn patches(world: &World) -> Vec<String> {
    let updates = world.cloud.mutations().into_iter().filter(|mutation| mutation.verb == Verb::Update);
    updates.map(|update| update.document.to_string()).collect()
}

#[tokio::test(start_paused = true)]
async fn what_a_handler_is_known_to_refuse_is_left_out_of_the_first_attempt() {
    let command = json!({"Name": "glueetl", "ScriptLocation": "s3://jobs/etl.py"});
    let launch = json!({"LaunchTemplateName": "workers", "Version": "1"});
    let cases = [
        ("ApiGatewayV2::Stage", json!({"ApiId": "a", "StageName": "s", "AutoDeploy": true}), "Description", "new"),
        (
            "AutoScaling::AutoScalingGroup",
            json!({"MinSize": "0", "MaxSize": "1", "LaunchTemplate": launch}),
            "MaxSize",
            "2",
        ),
        ("EC2::Volume", json!({"AvailabilityZone": "us-east-1a", "Size": 8, "VolumeType": "gp3"}), "VolumeType", "gp2"),
        ("ECS::Service", json!({"SchedulingStrategy": "DAEMON"}), "TaskDefinition", "web:2"),
        ("Glue::Job", json!({"Role": ROLE_ARN, "Command": command, "WorkerType": "G.1X"}), "Description", "new"),
        ("GuardDuty::Detector", json!({"Enable": true}), "FindingPublishingFrequency", "ONE_HOUR"),
        ("KinesisVideo::Stream", json!({}), "DeviceName", "door"),
        ("OpenSearchService::Domain", json!({}), "IPAddressType", "dualstack"),
        ("SQS::Queue", json!({}), "KmsMasterKeyId", "alias/jobs"),
    ];
    for (name, before, property, value) in cases {
        let (world, type_name) = (World::new(), format!("AWS::{name}"));
        world.deploy(&one(&type_name, &before), &[]).await.assert_ok();
        world.deploy(&one(&type_name, &with(before, &format!("/{property}"), json!(value))), &[]).await.assert_ok();
        assert_eq!((&world.only(&type_name)[property], patches(&world).len()), (&json!(value), 1), "{name}");
        assert!(world.printed().contains("left out of the update"), "{name}");
    }
}

async fn queue_with_a_strangers_settings() -> (World, Json) {
    let world = World::new();
    world.deploy(&one(QUEUE, &json!({})), &[]).await.assert_ok();
    world.cloud.edit(QUEUE, world.only(QUEUE)["QueueUrl"].as_str().unwrap(), |queue| {
        (queue["DelaySeconds"], queue["VisibilityTimeout"]) = (json!(5), json!(45));
    });
    (world, one(QUEUE, &json!({"MaximumMessageSize": 2048})))
}

#[tokio::test(start_paused = true)]
async fn an_update_is_tried_again_without_what_its_refusal_names() {
    let (world, edited) = queue_with_a_strangers_settings().await;
    world.inject("UpdateResource", QUEUE, 1, Fault::fail("InvalidRequest", "Delay seconds cannot be set here"));
    world.deploy(&edited, &[]).await.assert_ok();
    let queue = world.only(QUEUE);
    assert_eq!((&queue["MaximumMessageSize"], &queue["VisibilityTimeout"]), (&json!(2048), &json!(45)));
    assert!(queue["DelaySeconds"] != 5 && world.printed().contains("DelaySeconds"));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_points_at_nothing_drops_nothing() {
    let (world, edited) = queue_with_a_strangers_settings().await;
    world.inject("UpdateResource", QUEUE, 1, Fault::fail("InvalidRequest", "That is not supported"));
    world.deploy(&edited, &["--no-rollback"]).await.assert_fails(Failed, "not supported");
    assert_eq!((&world.only(QUEUE)["DelaySeconds"], patches(&world).len()), (&json!(5), 1));
}

#[tokio::test(start_paused = true)]
async fn aws_tags_outlast_a_change_of_tags() {
    let (world, system) = (World::new(), json!({"Key": "aws:cloudformation:stack-name", "Value": "app"}));
    let topic = |team| one(TOPIC, &json!({"Tags": [{"Key": "team", "Value": team}]}));
    world.deploy(&topic("shop"), &[]).await.assert_ok();
    world.cloud.edit(TOPIC, world.only(TOPIC)["TopicArn"].as_str().unwrap(), |topic| {
        topic["Tags"].as_array_mut().unwrap().push(system.clone());
    });
    world.deploy(&topic("search"), &[]).await.assert_ok();
    world.deploy(&one(TOPIC, &json!({})), &[]).await.assert_ok();
    assert_eq!(world.only(TOPIC)["Tags"], json!([system]));
}

#[tokio::test(start_paused = true)]
async fn an_origin_and_a_password_are_sent_only_when_they_change() {
    let database = |size, password, snapshot| {
        one(
            DATABASE,
            &json!({"DBInstanceClass": size, "MasterUserPassword": password, "DBSnapshotIdentifier": snapshot}),
        )
    };
    let world = World::new();
    for (size, password) in
        [("db.m7g.large", "first-one"), ("db.m7g.xlarge", "first-one"), ("db.m7g.xlarge", "second-one")]
    {
        world.deploy(&database(size, password, "monday"), &[]).await.assert_ok();
    }
    let sent = patches(&world);
    assert!(!sent[0].contains("MasterUserPassword") && sent[1].contains("second-one"), "{sent:?}");

    // Another snapshot only may replace, so it is tried, and the guard stops what the refusal leads to.
    let restored = database("db.m7g.xlarge", "second-one", "tuesday");
    world.deploy(&restored, &[]).await.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED");
    assert_eq!(patches(&world).len(), 3);
    assert!(world.printed().contains("unless the service makes the change in place"));
    world.mutations();
    world.deploy(&restored, &["--force-stateful-recreation"]).await.assert_ok();
    assert_eq!(world.mutations(), [format!("Create {DATABASE}"), format!("Delete {DATABASE}")]);
}

#[tokio::test(start_paused = true)]
async fn a_change_that_only_may_replace_a_database_needs_no_flag() {
    let (world, kind) = (World::new(), "AWS::RDS::DBCluster");
    for user in ["admin", "owner"] {
        world.deploy(&one(kind, &json!({"Engine": "aurora-mysql", "MasterUsername": user})), &[]).await.assert_ok();
    }
    assert_eq!(world.mutations(), [format!("Create {kind}"), format!("Update {kind}")]);
}
