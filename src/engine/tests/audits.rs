//! Drift in what a template does not declare, and in what it ignores.

use serde_json::json;

use super::templates::*;
use super::world::*;
use crate::error::ErrorKind::BadInput;
use crate::value::Json;

const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

fn edit(world: &World, type_name: &str, change: impl FnOnce(&mut Json)) {
    let identifier = world.cloud.resources_of(type_name).into_keys().next().unwrap();
    world.cloud.edit(type_name, identifier.as_str(), change);
}

async fn drifted(world: &World) -> Vec<String> {
    let drift = world.drift("app").await;
    drift.resources.iter().flat_map(|it| it.finding.differences()).map(|it| it.path.clone()).collect()
}

async fn record(world: &World) {
    world.engine(async |engine| engine.record_undeclared(&key("app")).await).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn access_granted_by_hand_is_reported_until_it_is_reverted() {
    let stack = template(json!({"Role": role("worker", "/"), "Images": resource("AWS::ECR::Repository", json!({}))}));
    let world = World::new();
    world.deploy(&stack, &[]).await.assert_ok();
    edit(&world, ROLE, |role| role["ManagedPolicyArns"] = json!([ADMIN]));
    edit(&world, "AWS::ECR::Repository", |it| it["RepositoryPolicyText"] = json!({"Statement": [{"Principal": "*"}]}));
    record(&world).await;
    assert_eq!(drifted(&world).await, ["/RepositoryPolicyText", "/ManagedPolicyArns"]);

    world.deploy(&stack, &["--revert-drift"]).await.assert_ok();
    record(&world).await;
    assert_eq!(drifted(&world).await, [""; 0]);
    assert!(!world.only(ROLE).to_string().contains(ADMIN));
}

#[tokio::test(start_paused = true)]
async fn a_recording_watches_undeclared_values_and_holds_no_text() {
    let (world, stack) = (World::new(), template(json!({"Jobs": resource(QUEUE, json!({"DelaySeconds": 1}))})));
    world.deploy(&stack, &[]).await.assert_ok();
    edit(&world, QUEUE, |queue| (queue["KmsMasterKeyId"], queue["VisibilityTimeout"]) = (json!("hush-hush"), json!(5)));
    assert_eq!(drifted(&world).await, [""; 0]);
    record(&world).await;
    assert!(drifted(&world).await.is_empty() && !world.leaked("hush-hush"));

    edit(&world, QUEUE, |queue| {
        (queue["KmsMasterKeyId"], queue["VisibilityTimeout"]) = (json!("another"), json!(6));
        queue["Tags"] = json!([{"Key": "by", "Value": "hand"}]);
    });
    assert_eq!(drifted(&world).await, ["/KmsMasterKeyId", "/Tags", "/VisibilityTimeout"]);
    assert!(world.plan(&deploy(&stack, &["--revert-drift"])).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_a_later_deploy_changes_or_attaches_is_no_drift() {
    let stack = template(json!({"Role": role("worker", "/"), "Jobs": resource(QUEUE, json!({"DelaySeconds": 1}))}));
    let world = World::new();
    world.deploy(&stack, &[]).await.assert_ok();
    record(&world).await;
    let stack = with(stack, "/Resources/Jobs/Properties", json!({"VisibilityTimeout": 9}));
    world.deploy(&with(stack, "/Resources/Grant", policy("grant", json!([{"Ref": "Role"}]))), &[]).await.assert_ok();
    edit(&world, ROLE, |role| role["Policies"] = json!([{"PolicyName": "grant", "PolicyDocument": {"Statement": []}}]));
    assert_eq!(drifted(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_path_is_neither_reported_nor_reverted() {
    let plain = template(json!({"Jobs": resource(QUEUE, json!({"DelaySeconds": 1, "VisibilityTimeout": 2}))}));
    let ignoring = |path| with(plain.clone(), "/Resources/Jobs/Metadata/Cloudlane/Ignore", json!([path]));
    let world = World::new();
    world.deploy(&plain, &[]).await.assert_ok();
    edit(&world, QUEUE, |queue| (queue["DelaySeconds"], queue["VisibilityTimeout"]) = (json!(8), json!(9)));
    world.deploy(&ignoring("/DelaySeconds"), &["--revert-drift"]).await.assert_ok();
    let queue = world.only(QUEUE);
    assert_eq!((&queue["DelaySeconds"], &queue["VisibilityTimeout"]), (&json!(8), &json!(2)));
    assert_eq!(drifted(&world).await, [""; 0]);

    world.deploy(&ignoring("/DelaySecond"), &[]).await.assert_fails(BadInput, "did you mean DelaySeconds");
    world.deploy(&ignoring("DelaySeconds"), &[]).await.assert_fails(BadInput, "JSON pointer");
}
