use serde_json::json;

use super::templates::*;
use super::world::{World, deploy, destroy, key};
use crate::engine::{Job, SavedPlan};
use crate::error::ErrorKind::{BadInput, Failed, Refused};
use crate::plan::Action;
use crate::value::Json;

const FORCE: &str = "--force-stateful-recreation";
const BLOCKED: &str = "STATEFUL_REPLACE_BLOCKED";

async fn deployed(template: &Json) -> World {
    let world = World::new();
    world.deploy(template, &[]).await.assert_ok();
    world.mutations();
    world
}

fn logs(name: &str) -> Json {
    template(json!({"Logs": resource(LOGS, json!({"LogGroupName": name}))}))
}

#[tokio::test(start_paused = true)]
async fn a_replacement_cascades_and_the_old_resources_go_last() {
    let world = deployed(&network(0)).await;
    world.deploy(&network(1), &[]).await.assert_ok();
    let expected = [("Create", VPC), ("Create", SUBNET), ("Update", PARAMETER), ("Delete", SUBNET), ("Delete", VPC)];
    assert_eq!(world.mutations(), expected.map(|(verb, type_name)| format!("{verb} {type_name}")));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_value_is_traced_to_its_source() {
    let plan = deployed(&network(0)).await.plan(&deploy(&network(1), &[])).await;
    let reader = plan.stacks[0].changes.iter().find(|change| change.address.as_str() == "Where").unwrap();
    assert_eq!(reader.action, Action::Update);
    assert_eq!((reader.properties[0].is_unknown(), reader.properties[0].causes[0].address.as_str()), (true, "Subnet"));
}

#[tokio::test(start_paused = true)]
async fn data_is_lost_only_when_forced() {
    let world = deployed(&logs("one")).await;
    world.deploy(&logs("two"), &["--replace"]).await.assert_fails(Refused, BLOCKED);
    world.deploy(&logs("one"), &["--replace=Logs"]).await.assert_fails(Refused, BLOCKED);
    world.deploy(&template(json!({})), &[]).await.assert_fails(Refused, "has left the template");
    assert!(world.mutations().is_empty());
    world.deploy(&logs("two"), &[FORCE]).await.assert_ok();
    assert_eq!(world.only(LOGS)["LogGroupName"], "two");
}

#[tokio::test(start_paused = true)]
async fn a_reader_of_a_replaced_resource_is_guarded_before_any_change() {
    let stack =
        |block| with(network(block), "/Resources/Logs", resource(LOGS, json!({"LogGroupName": {"Ref": "Vpc"}})));
    let world = deployed(&stack(0)).await;
    world.deploy(&stack(1), &[]).await.assert_fails(Refused, BLOCKED);
    assert!(world.mutations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_value_that_an_update_turns_out_to_move_stops_the_run_there() {
    let stack = |name: &str, note: &str| {
        let source = with(parameter(json!(name)), "/Properties/Description", json!(note));
        template(json!({"Name": source, "Logs": resource(LOGS, json!({"LogGroupName": {"Fn::GetAtt": "Name.Value"}}))}))
    };
    let world = deployed(&stack("one", "a")).await;
    world.deploy(&stack("one", "b"), &[]).await.assert_ok();
    world.deploy(&stack("two", "b"), &[]).await.assert_fails(Refused, BLOCKED);
    assert_eq!((&world.only(LOGS)["LogGroupName"], &world.only(PARAMETER)["Value"]), (&json!("one"), &json!("one")));
}

#[tokio::test(start_paused = true)]
async fn a_retained_resource_is_never_deleted_to_free_its_name() {
    let stack = |path| {
        with(template(json!({"Role": role("worker", path)})), "/Resources/Role/UpdateReplacePolicy", json!("Retain"))
    };
    let world = deployed(&stack("/a/")).await;
    world.deploy(&stack("/b/"), &["--replace"]).await.assert_fails(Refused, "NAME_COLLISION");
    assert!(world.mutations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_went_with_a_remade_parent_is_made_again() {
    let stack =
        |path| template(json!({"Role": role("worker", path), "Policy": policy("read", json!([{"Ref": "Role"}]))}));
    let world = deployed(&stack("/a/")).await;
    world.cloud.remove(ROLE_POLICY, "read|worker");
    world.deploy(&stack("/b/"), &["--replace"]).await.assert_ok();
    assert_eq!(world.inventory().await, [ROLE, ROLE_POLICY]);
}

#[tokio::test(start_paused = true)]
async fn a_named_resource_moves_to_its_new_logical_id() {
    let world = deployed(&logs("audit")).await;
    let renamed = template(json!({"Audit": logs("audit")["Resources"]["Logs"]}));
    world.deploy(&renamed, &[]).await.assert_ok();
    assert!(world.mutations().is_empty());
    assert_eq!(world.state("app").await.resources.keys().map(ToString::to_string).collect::<Vec<_>>(), ["Audit"]);
}

#[tokio::test(start_paused = true)]
async fn declaring_the_generated_name_changes_nothing() {
    let world = deployed(&template(json!({"Logs": resource(LOGS, json!({}))}))).await;
    world.deploy(&logs(world.only(LOGS)["LogGroupName"].as_str().unwrap()), &[]).await.assert_ok();
    assert!(world.mutations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_new_reader_gets_an_attribute_that_was_not_kept() {
    let world = deployed(&logs("audit")).await;
    let stack = with(logs("audit"), "/Resources/Reader", parameter(json!({"Fn::GetAtt": "Logs.Arn"})));
    assert!(
        !world.plan(&deploy(&stack, &[])).await.stacks[0].changes[0]
            .properties
            .iter()
            .any(|change| change.is_unknown())
    );
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.only(PARAMETER)["Value"], world.only(LOGS)["Arn"]);
}

#[tokio::test(start_paused = true)]
async fn a_stateful_resource_deleted_by_hand_is_made_again_without_force() {
    let world = deployed(&logs("audit")).await;
    world.cloud.remove(LOGS, "audit");
    let edited = with(logs("audit"), "/Resources/Logs/Properties/RetentionInDays", json!(7));
    world.deploy(&edited, &[]).await.assert_fails(Failed, "--replace=Logs");
    world.deploy(&edited, &["--replace=Log"]).await.assert_fails(BadInput, "did you mean Logs?");
    world.deploy(&edited, &["--replace=Logs"]).await.assert_ok();
    assert_eq!(world.only(LOGS)["RetentionInDays"], 7);
}

#[tokio::test(start_paused = true)]
async fn reverting_a_deletion_brings_the_readers_along() {
    let world = deployed(&network(0)).await;
    world.cloud.remove(SUBNET, world.only(SUBNET)["SubnetId"].as_str().unwrap());
    world.run(&Job::Revert { stack: key("app"), lose_data: Default::default() }).await.assert_ok();
    assert_eq!(world.only(PARAMETER)["Value"], world.only(SUBNET)["SubnetId"]);
    assert!(world.plan(&deploy(&network(0), &[])).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn destroy_keeps_a_replaced_resource_whose_deletion_policy_retains() {
    let stack = |name| then_a_topic(with(logs(name), "/Resources/Logs/DeletionPolicy", json!("Retain")));
    let world = deployed(&with(logs("one"), "/Resources/Logs/DeletionPolicy", json!("Retain"))).await;
    world.inject("CreateResource", TOPIC, 1, crate::local::controls::Fault::fail("InvalidRequest", "no"));
    world.deploy(&stack("two"), &[FORCE, "--no-rollback"]).await.assert_fails(Failed, "Last");
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(world.inventory().await, [LOGS, LOGS]);
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_refuses_an_import_that_has_moved() {
    let exporter = |value| json!({"Resources": {}, "Outputs": {"O": {"Value": value, "Export": {"Name": "shared"}}}});
    let export = async |world: &World, value| {
        world.run(&Job::Deploy(super::world::deployment(&[("source", &exporter(value))], &[]))).await
    };
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    export(&world, "one").await.assert_ok();
    let (job, path) = (
        deploy(&template(json!({"P": parameter(json!({"Fn::ImportValue": "shared"}))})), &[]),
        folder.path().join("plan"),
    );
    let Job::Deploy(deployment) = &job else { unreachable!() };
    world
        .engine(async |engine| SavedPlan::new(engine.accounts, deployment, &engine.plan(&job).await?)?.write(&path))
        .await
        .unwrap();
    let saved = Job::Saved(Box::new(SavedPlan::read(&path).unwrap()));

    export(&world, "two").await.assert_ok();
    world.run(&saved).await.assert_fails(Refused, "/Value of P would not be as it showed");
    export(&world, "one").await.assert_ok();
    world.run(&saved).await.assert_ok();
    world.run(&saved).await.assert_fails(Refused, "has changed since");

    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("String", "StringList")).unwrap();
    assert!(SavedPlan::read(&path).err().unwrap().to_string().contains("was changed after it was saved"));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_another_resource_still_has_is_warned_of() {
    let stack = with(logs("two"), "/Resources/Heir", logs("one")["Resources"]["Logs"].clone());
    let plan = deployed(&logs("one")).await.plan(&deploy(&stack, &[])).await;
    assert!(plan.warnings[0].message.starts_with("Heir (AWS::Logs::LogGroup) needs a name that Logs has"));
}
