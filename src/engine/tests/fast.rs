//! `--fast`: the same resources by direct calls, and the same promises.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::speed::{last, paced};
use super::templates::*;
use super::world::{Moment, World, deploy, destroy};
use crate::error::ErrorKind::Failed;
use crate::local::controls::{Fault, Key, Verb};
use crate::value::Json;

const FUNCTION: &str = "AWS::Lambda::Function";
const TABLE: &str = "AWS::DynamoDB::Table";

fn fast(world: World) -> World {
    world.deny_schemas();
    world.set_speed(|speed| speed.fast = true);
    world
}

fn allow(action: &str, on: Json) -> Json {
    json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": on}]})
}

fn table() -> Json {
    let properties = json!({
        "TableName": "orders",
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
        "StreamSpecification": {"StreamViewType": "KEYS_ONLY"},
        "SSESpecification": {"SSEEnabled": true},
        "TimeToLiveSpecification": {"AttributeName": "until", "Enabled": true},
        "PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": true},
    });
    resource(TABLE, properties)
}

/// One of each type, under fixed names, with every call of its create in use.
fn one_of_each() -> Json {
    let (tags, document) = (json!([{"Key": "team", "Value": "web"}]), allow("s3:GetObject", json!("*")));
    let (role, jobs) = (json!([{"Ref": "Role"}]), json!({"Fn::GetAtt": ["Jobs", "Arn"]}));
    let encryption = json!({"ServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}, "BucketKeyEnabled": false});
    let blocks = ["BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"];
    let source = template(json!({
        "Role": resource(ROLE, json!({
            "RoleName": "work",
            "AssumeRolePolicyDocument": document,
            "MaxSessionDuration": 7200,
            "ManagedPolicyArns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"],
            "Policies": [{"PolicyName": "own", "PolicyDocument": document}],
            "Tags": tags,
        })),
        "Policy": resource("AWS::IAM::Policy", json!({"PolicyName": "work", "PolicyDocument": document, "Roles": role})),
        "Shared": resource("AWS::IAM::ManagedPolicy", json!({"ManagedPolicyName": "shared", "Path": "/shop/", "PolicyDocument": document, "Roles": role})),
        "Profile": resource("AWS::IAM::InstanceProfile", json!({"InstanceProfileName": "work", "Roles": role})),
        "Jobs": resource(QUEUE, json!({"QueueName": "jobs", "DelaySeconds": 5, "Tags": tags})),
        "JobsPolicy": resource("AWS::SQS::QueuePolicy", json!({"Queues": [{"Ref": "Jobs"}], "PolicyDocument": document})),
        "News": resource(TOPIC, json!({"TopicName": "news", "DisplayName": "7", "Tags": tags})),
        "NewsPolicy": resource("AWS::SNS::TopicPolicy", json!({"Topics": [{"Ref": "News"}], "PolicyDocument": document})),
        "Hourly": resource("AWS::Events::Rule", json!({
            "Name": "hourly", "EventBusName": "shop", "EventPattern": {"source": ["shop"]}, "Targets": [{"Id": "a", "Arn": jobs}],
        })),
        "Logs": resource(LOGS, json!({"LogGroupName": "/shop/work", "RetentionInDays": 7, "Tags": tags})),
        "Files": resource("AWS::S3::Bucket", json!({
            "BucketName": "files",
            "BucketEncryption": {"ServerSideEncryptionConfiguration": [encryption]},
            "PublicAccessBlockConfiguration": Json::from_iter(blocks.map(|block| (block, true))),
            "VersioningConfiguration": {"Status": "Enabled"},
        })),
        "Orders": table(),
    }));
    let with_arn = ["Role", "Profile", "Jobs", "Hourly", "Logs", "Files", "Orders"];
    let arns = with_arn.map(|id| (format!("{id}Arn"), json!({"Value": {"Fn::GetAtt": [id, "Arn"]}})));
    let refs = source["Resources"].as_object().unwrap().keys().map(|id| (id.clone(), json!({"Value": {"Ref": id}})));
    let outputs = refs.chain(arns).collect();
    with(source, "/Outputs", outputs)
}

/// The account, less the marks and what differs between any two creates.
fn account(world: &World) -> BTreeMap<Key, Json> {
    let mut resources = world.cloud.resources();
    for model in resources.values_mut().filter_map(Json::as_object_mut) {
        model.retain(|name, _| {
            !["RoleId", "PolicyId", "StreamArn", "CreateDate", "UpdateDate"].contains(&name.as_str())
        });
        let tags = model.entry("Tags").or_insert(json!([])).as_array_mut().unwrap();
        tags.retain(|tag| tag["Key"] != "cloudlane:instance");
    }
    resources
}

async fn by_cloud_control() -> World {
    let world = World::new();
    world.deploy(&one_of_each(), &[]).await.assert_ok();
    world
}

#[tokio::test(start_paused = true)]
async fn both_routes_make_the_same_account_and_each_can_destroy_the_others() {
    let (usual, world) = (by_cloud_control().await, fast(paced()));
    world.deploy(&one_of_each(), &[]).await.assert_ok();
    assert!(world.cloud.mutations().is_empty(), "{}", world.printed());
    assert_eq!(account(&world), account(&usual));
    assert_eq!(world.state("app").await.outputs, usual.state("app").await.outputs);
    assert!(world.drift("app").await.resources.iter().all(|resource| !resource.finding.is_drift()));

    world.set_speed(|speed| speed.fast = false);
    let usual = fast(usual);
    usual.mutations();
    for world in [&world, &usual] {
        world.run(&destroy("app")).await.assert_ok();
        assert_eq!(world.inventory().await, [""; 0]);
    }
    assert_eq!(usual.mutations(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_call_loses_and_doubles_nothing() {
    let (expected, source) = (account(&by_cloud_control().await), one_of_each());
    for call in 0.. {
        let world = fast(World::new());
        world.kill_at(call, if call % 3 == 0 { Moment::Before } else { Moment::After });
        if !world.deploy(&source, &[]).await.killed {
            return assert!(call > 40);
        }
        world.set_speed(|speed| speed.fast = call % 4 < 2);
        if call % 2 == 0 {
            world.deploy(&source, &[]).await.assert_ok();
            assert_eq!(account(&world), expected, "killed at call {call}");
        }
        world.run(&destroy("app")).await.assert_ok();
        assert_eq!(world.inventory().await, [""; 0], "killed at call {call}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_reply_may_be_lost_once() {
    let (expected, world, mut seen) = (account(&by_cloud_control().await), fast(World::new()), Vec::new());
    world.on_call(move |call| {
        let this = (call.action.clone(), call.body.clone());
        (call.is_direct_write() && !seen.contains(&this)).then(|| seen.push(this)).map(|()| Fault::LoseReply)
    });
    world.deploy(&one_of_each(), &[]).await.assert_ok();
    assert_eq!(account(&world), expected);
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(world.inventory().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_call_hands_over_to_cloud_control_even_halfway() {
    let expected = account(&by_cloud_control().await);
    let first_calls = ["Create", "PutRule", "PUT /files/"];
    for halfway in [false, true] {
        let world = fast(World::new());
        world.on_call(move |call| {
            let is_first = first_calls.iter().any(|first| call.action.starts_with(first)) && !call.action.contains('?');
            let is_denied = call.is_direct_write() && !(halfway && is_first);
            is_denied.then(|| Fault::Refuse { status: 403, code: "AccessDenied".into(), message: "no".into() })
        });
        world.deploy(&one_of_each(), &[]).await.assert_ok();
        assert_eq!(account(&world), expected);
        world.run(&destroy("app")).await.assert_ok();
        assert_eq!(world.inventory().await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_namesake_is_taken_changed_or_deleted() {
    let world = fast(by_cloud_control().await);
    let before = world.cloud.resources();
    for (address, record) in &world.state("app").await.resources {
        let rival =
            template(json!({"Rival": resource(record.type_name().as_str(), record.applied().to_json().unwrap())}));
        let job = crate::engine::Job::Deploy(super::world::deployment(&[("other", &rival)], &[]));
        world.run(&job).await.assert_fails(Failed, "already exists");
        world.run(&destroy("other")).await.assert_ok();
        assert_eq!(world.cloud.resources(), before, "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_changes_hands_after_a_kill_is_left_to_its_new_owner() {
    let source = template(json!({"News": resource(TOPIC, json!({"TopicName": "news"}))}));
    let world = fast(World::new());
    world.kill_on("CreateTopic", "", Moment::Before);
    assert!(world.deploy(&source, &[]).await.killed);
    world.heal();
    world.cloud.plant(TOPIC, json!({"TopicName": "news"}));
    world.deploy(&source, &[]).await.assert_fails(Failed, "already exists");

    // Cloud Control made this one, so it has no mark until the delete gives it one.
    let world = World::new();
    world.deploy(&source, &[]).await.assert_ok();
    let world = fast(world);
    world.kill_on("DeleteTopic", "", Moment::After);
    assert!(world.run(&destroy("app")).await.killed);
    world.heal();
    world.cloud.plant(TOPIC, json!({"TopicName": "news"}));
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(world.inventory().await, [TOPIC]);
}

#[tokio::test(start_paused = true)]
async fn a_name_taken_between_the_look_and_the_call_is_not_adopted() {
    let world = fast(World::new());
    let cloud = world.cloud.clone();
    world.on_call(move |call| {
        if call.action == "CreateQueue" {
            cloud.plant(QUEUE, json!({"QueueName": "jobs"}));
        }
        None
    });
    let source = template(json!({"Jobs": resource(QUEUE, json!({"QueueName": "jobs"}))}));
    world.deploy(&source, &[]).await.assert_fails(Failed, "already exists");
    assert_eq!(world.inventory().await, [QUEUE]);
}

fn worker(action: &str, code: &str) -> Json {
    let document = allow(action, json!({"Fn::GetAtt": ["Orders", "Arn"]}));
    let settings = json!({"Role": {"Fn::GetAtt": ["Role", "Arn"]}, "Runtime": "python3.12", "Handler": "index.handler", "Code": {"ZipFile": code}});
    template(json!({
        "Orders": table(),
        "Role": role("work", "/"),
        "Policy": with(policy("work", json!([{"Ref": "Role"}])), "/Properties/PolicyDocument", document),
        "Work": with(resource(FUNCTION, settings), "/DependsOn", json!("Policy")),
    }))
}

#[tokio::test(start_paused = true)]
async fn a_policy_names_a_table_at_once_and_a_function_waits_for_the_policy_to_spread() {
    let world = fast(paced());
    world.deploy(&worker("dynamodb:GetItem", "one"), &[]).await.assert_ok();
    // A second each for the role and the policy, and fifteen for IAM.
    assert_eq!(last(&world, Verb::Create, FUNCTION).started.as_secs(), 17, "{}", world.printed());
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_iam_passes_through_what_is_unchanged_and_outlasts_a_run() {
    let stack = |action: &str, note: &str| {
        with(worker(action, "one"), "/Resources/Note", with(parameter(json!(note)), "/DependsOn", json!("Work")))
    };
    let world = fast(paced());
    world.deploy(&stack("s3:A", "a"), &[]).await.assert_ok();
    for (action, note) in [("s3:B", "b"), ("s3:B", "c")] {
        let began = tokio::time::Instant::now();
        world.deploy(&stack(action, note), &[]).await.assert_ok();
        assert!(began.elapsed() > Duration::from_secs(10), "{note}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_code_alone_and_an_untouched_policy_are_updated_directly() {
    let world = fast(paced());
    world.deploy(&worker("s3:A", "one"), &[]).await.assert_ok();
    world.mutations();
    world.deploy(&worker("s3:B", "two"), &[]).await.assert_ok();
    assert_eq!(world.mutations(), [""; 0]);
    assert_eq!(world.only(FUNCTION)["Code"]["ZipFile"], "two");
    assert_eq!(world.only(ROLE_POLICY)["PolicyDocument"]["Statement"][0]["Action"], "s3:B");
    assert!(world.plan(&deploy(&worker("s3:B", "two"), &[])).await.is_empty());

    world
        .cloud
        .edit(ROLE_POLICY, "work|work", |model| model["PolicyDocument"]["Statement"][0]["Effect"] = "Deny".into());
    let source = with(worker("s3:C", "three"), "/Resources/Work/Properties/Timeout", json!(9));
    world.deploy(&source, &[]).await.assert_ok();
    assert_eq!(world.mutations(), [ROLE_POLICY, FUNCTION].map(|type_name| format!("Update {type_name}")));
}

#[tokio::test(start_paused = true)]
async fn a_plan_names_what_goes_through_cloud_control_and_the_run_agrees() {
    let world = fast(World::new());
    let source = template(json!({
        "Note": parameter(json!("30")),
        "Jobs": resource(QUEUE, json!({"DelaySeconds": {"Fn::GetAtt": ["Note", "Value"]}})),
        "News": resource(TOPIC, json!({"Subscription": [{"Protocol": "email", "Endpoint": "a@example.com"}]})),
        "Logs": resource(LOGS, json!({"DeletionProtectionEnabled": false})),
    }));
    let detours =
        world.engine(async |engine| engine.detours(&engine.plan(&deploy(&source, &[])).await?)).await.unwrap();
    let expected = [
        "Logs: the direct calls do not cover DeletionProtectionEnabled",
        "News: the direct calls do not cover Subscription",
        "Note: there are no direct calls for its type",
    ];
    assert_eq!(Vec::from_iter(detours.iter().map(|detour| format!("{}: {}", detour.address, detour.reason))), expected);

    world.deploy(&source, &[]).await.assert_ok();
    let mut made = world.mutations();
    made.sort();
    assert_eq!(made, [LOGS, TOPIC, PARAMETER].map(|type_name| format!("Create {type_name}")));
}

#[tokio::test(start_paused = true)]
async fn data_that_a_killed_run_had_not_yet_deleted_is_left_to_the_next_plan() {
    let named = |type_name: &str, property: &str| resource(type_name, json!({property: "kept"}));
    let holders = [
        (table(), "DeleteTable"),
        (named(LOGS, "LogGroupName"), "DeleteLogGroup"),
        (named(QUEUE, "QueueName"), "DeleteQueue"),
    ];
    for (holder, action) in holders {
        let (world, source) = (fast(World::new()), template(json!({"Data": holder})));
        world.deploy(&source, &[]).await.assert_ok();
        let before = world.cloud.resources();
        world.kill_on(action, "", Moment::Before);
        assert!(world.run(&destroy("app")).await.killed);
        world.heal();
        world.deploy(&source, &[]).await.assert_ok();
        assert_eq!(world.cloud.resources(), before, "{action}");
    }
}
