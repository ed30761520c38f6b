//! Update policies. Every call to Auto Scaling and CodeDeploy is checked against its API model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use super::api_model::{is_modelled, reply_problems, request_problems};
use super::templates::*;
use super::world::{Moment, World, deploy};
use crate::aws::{Service, Session};
use crate::error::ErrorKind::{BadInput, Failed};
use crate::local::LocalCloud;
use crate::local::controls::{Call, Fault};
use crate::stack::RolloutKind;
use crate::state::RunOutcome;
use crate::value::Json;

const ALIAS: &str = "AWS::Lambda::Alias";
const DEPLOYMENT: &str = "AWS::CodeDeploy::Deployment";
const REFRESH: &str = "AWS::AutoScaling::InstanceRefresh";
const ROLE_ARN: &str = "arn:aws:iam::123456789012:role/any";

fn canary(version: &str) -> Json {
    let function = json!({"FunctionName": "api", "Role": ROLE_ARN, "Code": {"ZipFile": "x"}});
    let alias = json!({"FunctionName": {"Ref": "Api"}, "Name": "live", "FunctionVersion": version});
    let policy = json!({"ApplicationName": {"Ref": "App"}, "DeploymentGroupName": {"Ref": "Group"}});
    let group = json!({"ApplicationName": {"Ref": "App"}, "ServiceRoleArn": ROLE_ARN});
    let resources = json!({
        "Api": resource("AWS::Lambda::Function", function),
        "App": resource("AWS::CodeDeploy::Application", json!({"ComputePlatform": "Lambda"})),
        "Group": resource("AWS::CodeDeploy::DeploymentGroup", group),
        "Live": with(resource(ALIAS, alias), "/UpdatePolicy/CodeDeployLambdaAliasUpdate", policy),
    });
    template(resources)
}

fn with_hook(template: Json, function: Json) -> Json {
    with(template, "/Resources/Live/UpdatePolicy/CodeDeployLambdaAliasUpdate/BeforeAllowTrafficHook", function)
}

fn fleet(version: &str) -> Json {
    let launch = json!({"LaunchTemplateId": "lt-0123456789abcdef0", "Version": version});
    let group = json!({"MinSize": "4", "MaxSize": "8", "LaunchTemplate": launch});
    let policy = json!({"MinInstancesInService": 1, "MaxBatchSize": 2, "PauseTime": "PT1M30S"});
    let group = resource("AWS::AutoScaling::AutoScalingGroup", group);
    template(json!({"Fleet": with(group, "/UpdatePolicy/AutoScalingRollingUpdate", policy)}))
}

#[derive(Clone, Default)]
struct Calls(Arc<Mutex<Vec<Call>>>);

impl Calls {
    /// From now on, with `fault` for the first call of an action.
    fn watch(world: &World, mut fault: Option<(&'static str, Fault)>) -> Self {
        let calls = Self::default();
        let seen = calls.clone();
        world.on_call(move |call| {
            if is_modelled(call) {
                assert_eq!(request_problems(call), [""; 0]);
                seen.0.lock().unwrap().push(call.clone());
            }
            fault.take_if(|(action, _)| *action == call.action).map(|(_, fault)| fault)
        });
        calls
    }

    fn of(&self, action: &str) -> Vec<Json> {
        self.0.lock().unwrap().iter().filter(|call| call.action == action).map(|call| call.body.clone()).collect()
    }
}

async fn deployed(template: &Json) -> (World, Calls) {
    let world = World::new();
    let is_rollout = |name: &str| [DEPLOYMENT, REFRESH].contains(&name);
    world.cloud.set_durations(move |kind, _| Duration::from_secs(if is_rollout(kind.as_str()) { 60 } else { 0 }));
    let calls = Calls::watch(&world, None);
    world.deploy(template, &[]).await.assert_ok();
    assert!(calls.0.lock().unwrap().is_empty());
    world.mutations();
    (world, calls)
}

fn statuses(world: &World, kind: &str) -> Vec<String> {
    let mut all: Vec<Json> = world.cloud.resources_of(kind).into_values().collect();
    all.sort_by_key(|rollout| rollout["Serial"].as_u64());
    all.iter().map(|rollout| rollout["Status"].as_str().unwrap().to_owned()).collect()
}

async fn planned_rollout(world: &World, template: &Json) -> Option<RolloutKind> {
    world.plan(&deploy(template, &[])).await.stacks[0].changes.iter().find_map(|change| change.rollout)
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_moved_by_codedeploy_and_by_nothing_else() {
    let (world, calls) = deployed(&canary("1")).await;
    let next = with_hook(canary("2"), json!({"Ref": "Api"}));
    assert_eq!(planned_rollout(&world, &next).await, Some(RolloutKind::CodeDeploy));
    world.deploy(&next, &[]).await.assert_ok();
    assert_eq!((world.only(ALIAS)["FunctionVersion"].clone(), world.mutations()), (json!("2"), Vec::new()));
    assert!(world.printed().contains("InProgress") && world.plan(&deploy(&next, &[])).await.is_empty());

    let [request] = calls.of("CreateDeployment").try_into().unwrap();
    let app_spec: Json = request["revision"]["appSpecContent"]["content"].as_str().unwrap().parse().unwrap();
    let properties = json!({"Name": "api", "Alias": "live", "CurrentVersion": "1", "TargetVersion": "2"});
    let resources = json!([{"api": {"Type": "AWS::Lambda::Function", "Properties": properties}}]);
    assert_eq!(app_spec, json!({"version": 0.0, "Resources": resources, "Hooks": [{"BeforeAllowTraffic": "api"}]}));
}

#[tokio::test(start_paused = true)]
async fn the_local_cloud_replies_as_codedeploy_does() {
    let (world, calls) = deployed(&canary("1")).await;
    world.deploy(&with_hook(canary("2"), json!("absent")), &[]).await.assert_fails(Failed, "absent");
    let session = Session::over(world.cloud.http_client(), LocalCloud::default_region());
    let reply = async |action, request: &Json| {
        let reply = session.call_json(Service::CodeDeploy, action, request).await.unwrap();
        assert_eq!(reply_problems("codedeploy", action, &reply), [""; 0]);
        reply
    };
    let request = calls.of("CreateDeployment").remove(0);
    reply("GetDeployment", &calls.of("GetDeployment")[0]).await;
    reply("StopDeployment", &reply("CreateDeployment", &request).await).await;
    let group = ["applicationName", "deploymentGroupName"].into_iter().map(|name| (name, request[name].clone()));
    reply("ListDeployments", &group.collect()).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_canary_fails_the_deploy_and_leaves_the_old_version() {
    let (world, _) = deployed(&canary("1")).await;
    let ran = world.deploy(&with_hook(canary("2"), json!("absent")), &[]).await;
    assert_eq!(ran.assert_fails(Failed, "absent does not exist"), [RunOutcome::RolledBack]);
    assert_eq!(world.only(ALIAS)["FunctionVersion"], "1");
    assert!(world.plan(&deploy(&canary("1"), &[])).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn after_a_later_failure_the_alias_goes_straight_back() {
    let (world, _) = deployed(&canary("1")).await;
    world.inject("CreateResource", "last", 1, Fault::fail("InvalidRequest", "no"));
    assert_eq!(
        world.deploy(&then_a_topic(canary("2")), &[]).await.assert_fails(Failed, "no"),
        [RunOutcome::RolledBack]
    );
    assert_eq!(world.only(ALIAS)["FunctionVersion"], "1");
    assert_eq!(statuses(&world, DEPLOYMENT), ["Succeeded"]);
}

type Release = fn(&str) -> Json;

const KINDS: [(Release, &str, [&str; 2], [&str; 2]); 2] = [
    (canary, DEPLOYMENT, ["CreateDeployment", "GetDeployment"], ["Stopped", "Succeeded"]),
    (fleet, REFRESH, ["StartInstanceRefresh", "DescribeInstanceRefreshes"], ["Cancelled", "Successful"]),
];

#[tokio::test(start_paused = true)]
async fn a_killed_rollout_is_taken_up_and_not_begun_twice() {
    for (release, kind, actions, [_, succeeded]) in KINDS {
        for (action, moment) in actions.into_iter().flat_map(|it| [(it, Moment::Before), (it, Moment::After)]) {
            let (world, _) = deployed(&release("1")).await;
            world.kill_on(action, "", moment);
            assert!(world.deploy(&release("2"), &[]).await.killed);
            Calls::watch(&world, None);
            assert!(planned_rollout(&world, &release("2")).await.is_some());
            world.deploy(&release("2"), &[]).await.assert_ok();
            assert_eq!(statuses(&world, kind), [succeeded], "{action} {moment:?}");
            assert!(world.plan(&deploy(&release("2"), &[])).await.is_empty());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_begins_no_second_rollout() {
    for (release, kind, [start, _], [_, succeeded]) in KINDS {
        let (world, _) = deployed(&release("1")).await;
        let calls = Calls::watch(&world, Some((start, Fault::LoseReply)));
        world.deploy(&release("2"), &[]).await.assert_ok();
        assert_eq!((calls.of(start).len(), statuses(&world, kind)), (1, vec![succeeded.to_owned()]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollout_that_is_out_of_date_is_stopped_first() {
    for (release, kind, [start, _], expected) in KINDS {
        let (world, _) = deployed(&release("1")).await;
        world.kill_on(start, "", Moment::After);
        assert!(world.deploy(&release("2"), &[]).await.killed);
        Calls::watch(&world, None);
        world.deploy(&release("3"), &[]).await.assert_ok();
        assert_eq!(statuses(&world, kind), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn instances_are_replaced_only_when_they_would_differ() {
    let (world, calls) = deployed(&fleet("1")).await;
    let larger = with(fleet("1"), "/Resources/Fleet/Properties/MaxSize", json!("9"));
    assert_eq!(planned_rollout(&world, &larger).await, None);
    world.deploy(&larger, &[]).await.assert_ok();
    world.deploy(&fleet("2"), &[]).await.assert_ok();
    let moved = with(fleet("2"), "/Resources/Fleet/Properties/PlacementGroup", json!("close"));
    world.deploy(&moved, &[]).await.assert_ok();

    let preferences = |request: &Json| {
        ["MinHealthyPercentage", "MaxHealthyPercentage", "InstanceWarmup", "SkipMatching"]
            .map(|name| request[format!("Preferences.{name}")].as_str().unwrap().to_owned())
    };
    let sent: Vec<_> = calls.of("StartInstanceRefresh").iter().map(preferences).collect();
    assert_eq!(sent, [["50", "100", "90", "true"], ["50", "100", "90", "false"]]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_failed_stays_due() {
    let (world, _) = deployed(&fleet("1")).await;
    Calls::watch(&world, Some(("StartInstanceRefresh", Fault::refuse("ValidationError", "unhealthy"))));
    world.deploy(&fleet("2"), &["--no-rollback"]).await.assert_fails(Failed, "unhealthy");
    assert_eq!(planned_rollout(&world, &fleet("2")).await, Some(RolloutKind::InstanceRefresh));
    world.deploy(&fleet("2"), &[]).await.assert_ok();
    assert_eq!(statuses(&world, REFRESH), ["Successful"]);
}

#[tokio::test(start_paused = true)]
async fn going_back_refreshes_only_a_group_that_was_changed() {
    let (world, _) = deployed(&fleet("1")).await;
    world.inject("UpdateResource", "", 1, Fault::fail("InvalidRequest", "no"));
    assert_eq!(world.deploy(&fleet("2"), &[]).await.assert_fails(Failed, "no"), [RunOutcome::RolledBack]);
    assert!(statuses(&world, REFRESH).is_empty() && world.plan(&deploy(&fleet("1"), &[])).await.is_empty());

    world.inject("CreateResource", "last", 1, Fault::fail("InvalidRequest", "no"));
    assert_eq!(world.deploy(&then_a_topic(fleet("2")), &[]).await.assert_fails(Failed, "no"), [RunOutcome::RolledBack]);
    assert_eq!(statuses(&world, REFRESH), ["Successful", "Successful"]);
}

#[tokio::test(start_paused = true)]
async fn what_is_not_honoured_is_named_and_a_mistake_is_refused() {
    const POLICY: &str = "/Resources/Fleet/UpdatePolicy";
    let (world, _) = deployed(&fleet("1")).await;
    let more = with(fleet("2"), &format!("{POLICY}/AutoScalingRollingUpdate/WaitOnResourceSignals"), json!(true));
    let more = with(more, &format!("{POLICY}/AutoScalingReplacingUpdate/WillReplace"), json!(true));
    let [warning] = world.plan(&deploy(&more, &[])).await.warnings.try_into().unwrap();
    assert!(
        warning.message.contains("WaitOnResourceSignals") && warning.message.contains("AutoScalingReplacingUpdate")
    );
    assert!(world.plan(&deploy(&fleet("2"), &[])).await.warnings.is_empty());

    let wrong = with(fleet("2"), &format!("{POLICY}/AutoScalingRollingUpdate/PauseTime"), json!("soon"));
    world.deploy(&wrong, &[]).await.assert_fails(BadInput, "PauseTime must be a duration");
}
