//! Nested stacks whose shape depends on what the deploy itself makes.

use serde_json::json;
use tempfile::TempDir;

use super::templates::*;
use super::world::{Moment, Ran, World, deployment, key};
use crate::engine::{Deployment, Job, SavedPlan};
use crate::error::ErrorKind::{BadInput, Failed, Refused};
use crate::local::controls::Fault;
use crate::source::StackSource;
use crate::state::RunOutcome::{RolledBack, Succeeded};
use crate::template::Template;
use crate::value::Json;

struct Project {
    world: World,
    folder: TempDir,
}

impl Project {
    fn with(children: &[(&str, Json)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, child) in children {
            let child = with(child.clone(), "/Parameters/In", json!({"Type": "String"}));
            std::fs::write(folder.path().join(format!("{name}.json")), child.to_string()).unwrap();
        }
        Self { world: World::new(), folder }
    }

    fn deployment(&self, root: &Json, flags: &[&str]) -> Deployment {
        let path = self.folder.path().join("root.json");
        std::fs::write(&path, root.to_string()).unwrap();
        let source = StackSource::of_template(key("app"), Template::read(&path).unwrap(), Default::default());
        Deployment { sources: vec![source], ..deployment(&[], flags) }
    }

    async fn deploy(&self, root: &Json, flags: &[&str]) -> Ran {
        self.world.run(&Job::Deploy(self.deployment(root, flags))).await
    }

    async fn assert_settled(&self, root: &Json) {
        let plan = self.world.plan(&Job::Deploy(self.deployment(root, &[]))).await;
        assert!(plan.stacks.iter().all(|stack| !stack.needs_applying()), "{plan:#?}");
    }
}

fn nested(url: Json, input: Json) -> Json {
    resource("AWS::CloudFormation::Stack", json!({"TemplateURL": url, "Parameters": {"In": input}}))
}

/// `value` reaches the child only through a resource, and `url` may read it too.
fn root(value: &str, url: &str) -> Json {
    let child = nested(json!({"Fn::Sub": url}), json!({"Fn::GetAtt": "Setting.Value"}));
    template(json!({"Setting": parameter(value.into()), "Child": child}))
}

fn only_when_on(type_name: &str) -> Json {
    let child = template(json!({"Optional": {"Type": type_name, "Condition": "On"}}));
    with(child, "/Conditions/On", json!({"Fn::Equals": [{"Ref": "In"}, "on"]}))
}

fn of_one(type_name: &str) -> Json {
    with(template(json!({"It": {"Type": type_name}})), "/Outputs/Id", json!({"Value": {"Ref": "It"}}))
}

#[tokio::test(start_paused = true)]
async fn a_condition_follows_its_value_either_way_in_one_run() {
    let project = Project::with(&[("child", only_when_on(TOPIC))]);
    for (value, expected) in [("on", &[TOPIC, PARAMETER][..]), ("off", &[PARAMETER]), ("on", &[TOPIC, PARAMETER])] {
        project.deploy(&root(value, "child.json"), &[]).await.assert_ok();
        assert_eq!(project.world.inventory().await, expected);
        project.assert_settled(&root(value, "child.json")).await;
    }
    let history = project.world.state("app").await.history;
    assert_eq!(history.iter().map(|run| run.ending.as_ref().unwrap().outcome).collect::<Vec<_>>(), [Succeeded; 3]);
    assert!(history[0].changes.iter().any(|line| line.starts_with("create Child/Optional")));
}

#[tokio::test(start_paused = true)]
async fn a_later_round_meets_the_guards_and_a_refusal_rolls_back_the_first() {
    let project = Project::with(&[("child", only_when_on(LOGS))]);
    project.deploy(&root("on", "child.json"), &[]).await.assert_ok();
    let refused = project.deploy(&root("off", "child.json"), &[]).await;
    assert_eq!(refused.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED"), [RolledBack]);
    assert_eq!(project.world.only(PARAMETER)["Value"], "on");
    assert_eq!(project.world.inventory().await, [LOGS, PARAMETER]);
    project.deploy(&root("off", "child.json"), &["--force-stateful-recreation"]).await.assert_ok();
    assert_eq!(project.world.inventory().await, [PARAMETER]);
}

fn by_url(value: &str) -> Json {
    let reader = resource(TOPIC, json!({"DisplayName": {"Fn::GetAtt": "Child.Outputs.Id"}}));
    let root = with(root(value, "${Setting.Value}.json"), "/Resources/Reader", reader);
    with(root, "/Outputs/Id", json!({"Value": {"Fn::GetAtt": "Child.Outputs.Id"}}))
}

#[tokio::test(start_paused = true)]
async fn a_template_is_chosen_by_a_value_and_its_readers_wait() {
    let project = Project::with(&[("queue", of_one(QUEUE))]);
    let plan = project.world.plan(&Job::Deploy(project.deployment(&by_url("queue"), &[]))).await;
    assert_eq!(plan.stacks[0].changes.len(), 1);
    assert!(plan.warnings[0].message.ends_with("Child, which needs Setting.Value; and what comes after: Reader"));

    project.deploy(&by_url("queue"), &["--replace=Child/It"]).await.assert_ok();
    assert_eq!(project.world.mutations(), [PARAMETER, QUEUE, TOPIC].map(|name| format!("Create {name}")));
    let url = project.world.only(QUEUE)["QueueUrl"].clone();
    assert_eq!(project.world.only(TOPIC)["DisplayName"], url);
    assert_eq!(project.world.state("app").await.outputs["Id"].value.to_json(), Some(url));
    project.assert_settled(&by_url("queue")).await;
}

#[tokio::test(start_paused = true)]
async fn a_value_that_exists_is_read_for_the_plan_and_a_missing_template_changes_nothing() {
    let project = Project::with(&[("queue", of_one(QUEUE))]);
    project.deploy(&template(json!({"Setting": parameter("queue".into())})), &[]).await.assert_ok();
    let plan = project.world.plan(&Job::Deploy(project.deployment(&by_url("queue"), &[]))).await;
    assert_eq!((plan.stacks[0].changes.len(), plan.warnings.len()), (2, 0));
    project.deploy(&root("queue", "${Setting.Value}.yaml"), &[]).await.assert_fails(BadInput, "queue.yaml");
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_a_later_round_rolls_back_every_round() {
    let project = Project::with(&[("queue", of_one(QUEUE))]);
    assert_eq!(project.deploy(&by_url("absent"), &[]).await.assert_fails(Failed, "absent.json"), [RolledBack]);
    project.world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "no"));
    assert_eq!(project.deploy(&by_url("queue"), &[]).await.assert_fails(Failed, "Reader"), [RolledBack]);
    assert!(project.world.inventory().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_is_held_back_is_not_taken_for_removed() {
    let project = Project::with(&[("logs", of_one(LOGS))]);
    let literal = with(by_url("logs"), "/Resources/Child", nested("logs.json".into(), "x".into()));
    let before = with(literal, "/Resources/Setting", json!({"Type": VPC, "Properties": {"CidrBlock": "10.0.0.0/16"}}));
    project.deploy(&before, &[]).await.assert_ok();
    project.world.mutations();
    project.deploy(&by_url("logs"), &[]).await.assert_ok();
    assert_eq!(project.world.mutations(), [format!("Create {PARAMETER}"), format!("Delete {VPC}")]);
}

#[tokio::test(start_paused = true)]
async fn exports_and_imports_are_named_after_values_along_a_chain() {
    let export = json!({"Value": {"Ref": "It"}, "Export": {"Name": {"Fn::Sub": "${In}-topic"}}});
    let first = with(with(of_one(TOPIC), "/Outputs/Id", export), "/Outputs/Prefix", json!({"Value": {"Ref": "In"}}));
    let import = json!({"Fn::ImportValue": {"Fn::Sub": "${In}-topic"}});
    let project = Project::with(&[("first", first), ("second", template(json!({"Reader": parameter(import)})))]);
    let root = template(json!({
        "Vpc": network(0)["Resources"]["Vpc"],
        "Second": nested("second.json".into(), json!({"Fn::GetAtt": "First.Outputs.Prefix"})),
        "First": nested("first.json".into(), json!({"Ref": "Vpc"})),
    }));
    let replaced = with(root.clone(), "/Resources/Vpc/Properties/CidrBlock", "10.1.0.0/16".into());
    for root in [root, replaced] {
        project.deploy(&root, &[]).await.assert_ok();
        assert_eq!(project.world.only(PARAMETER)["Value"], project.world.only(TOPIC)["TopicArn"]);
        let exported = project.world.state("app").await.outputs["First/Id"].declared.export.clone().unwrap();
        assert_eq!(exported.as_str(), format!("{}-topic", project.world.only(VPC)["VpcId"].as_str().unwrap()));
        project.assert_settled(&root).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_of_unknown_length_is_expanded_once_it_is_known() {
    let roles = json!({"Fn::Split": [",", {"Fn::GetAtt": "Names.Value"}]});
    let world = World::new();
    for (names, count) in [("a,b", 2), ("a,b,c", 3), ("c", 1)] {
        let stack = template(json!({"Names": parameter(names.into()), "Policy": policy("read", roles.clone())}));
        world.deploy(&stack, &[]).await.assert_ok();
        assert_eq!(world.cloud.resources_of(ROLE_POLICY).len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_does_only_what_it_showed_and_keeps_that() {
    let project = Project::with(&[("queue", of_one(QUEUE))]);
    let job = Job::Deploy(project.deployment(&by_url("queue"), &[]));
    let Job::Deploy(deployment) = &job else { unreachable!() };
    let saved =
        project.world.engine(async |engine| SavedPlan::new(engine.accounts, deployment, &engine.plan(&job).await?));
    project.world.run(&Job::Saved(Box::new(saved.await.unwrap()))).await.assert_fails(Refused, "make a new plan");
    assert_eq!(project.world.inventory().await, [PARAMETER]);
    assert_eq!(project.world.plan(&job).await.stacks[0].changes.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_kill_in_any_round_is_made_good_by_the_next_run() {
    for call in (0..).step_by(2) {
        let project = Project::with(&[("queue", of_one(QUEUE))]);
        project.world.kill_at(call, Moment::After);
        if !project.deploy(&by_url("queue"), &[]).await.killed {
            return assert!(call > 15);
        }
        project.deploy(&by_url("queue"), &[]).await.assert_ok();
        assert_eq!(project.world.inventory().await, [TOPIC, QUEUE, PARAMETER]);
    }
}
