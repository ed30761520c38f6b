//! The ways in which a resource or its data could be lost.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deployment, destroy};
use crate::engine::Job;
use crate::error::ErrorKind::{Failed, Refused};
use crate::local::controls::Fault;
use crate::state::RunOutcome;
use crate::value::Json;

const BUCKET: &str = "AWS::S3::Bucket";
const FORCE: &str = "--force-stateful-recreation";

async fn deployed(template: &Json) -> World {
    let world = World::new();
    world.deploy(template, &[]).await.assert_ok();
    world
}

fn self_emptying_bucket(id: &str, note: &str) -> Json {
    let handler = "arn:aws:lambda:us-east-1:123456789012:function:empty";
    let emptier = json!({"ServiceToken": handler, "BucketName": {"Ref": id}, "Note": note});
    template(json!({
        id: resource(BUCKET, json!({"BucketName": "photos"})),
        format!("{id}Emptier"): resource("Custom::S3AutoDeleteObjects", emptier),
    }))
}

#[tokio::test(start_paused = true)]
async fn a_move_takes_its_companion_along_or_is_refused() {
    let world = deployed(&self_emptying_bucket("Photos", "a")).await;
    world.deploy(&self_emptying_bucket("Pictures", "b"), &[FORCE]).await.assert_fails(Refused, "may empty it");
    world.deploy(&self_emptying_bucket("Pictures", "a"), &[]).await.assert_ok();
    assert!(!world.printed().contains("Delete PhotosEmptier") && !world.printed().contains("Create PicturesEmptier"));
    assert_eq!(world.state("app").await.resources.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_move_does_not_lift_the_old_resources_retain() {
    let stack = |id: &str, path| template(json!({id: role("worker", path)}));
    for policy in ["/Resources/Old/DeletionPolicy", "/Resources/Old/UpdateReplacePolicy"] {
        let world = deployed(&with(stack("Old", "/a/"), policy, json!("Retain"))).await;
        world.deploy(&stack("New", "/b/"), &["--replace", FORCE]).await.assert_fails(Refused, "a policy keeps the old");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_create_is_cleaned_up_only_if_its_url_or_arn_was_free() {
    for (type_name, properties) in [(QUEUE, json!({"QueueName": "orders"})), (TOPIC, json!({"TopicName": "news"}))] {
        let (world, stack) = (World::new(), template(json!({"It": resource(type_name, properties.clone())})));
        world.inject("CreateResource", type_name, 1, Fault::fail_after_effect("AccessDenied", "no"));
        world.deploy(&stack, &[]).await.assert_fails(Failed, "It");
        assert!(world.inventory().await.is_empty());

        let older = world.cloud.plant(type_name, properties);
        for code in ["AccessDenied", "NotStabilized"] {
            let event = json!({"OperationStatus": "FAILED", "ErrorCode": code, "Identifier": older});
            world.inject("CreateResource", type_name, 1, Fault::Reply(json!({"ProgressEvent": event})));
            world.deploy(&stack, &[]).await.assert_fails(Failed, "It");
            world.run(&destroy("app")).await.assert_ok();
            assert_eq!(world.inventory().await, [type_name]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_went_with_its_role_is_put_back_after_a_kill() {
    let stack =
        |path| template(json!({"Role": role("worker", path), "Policy": policy("read", json!([{"Ref": "Role"}]))}));
    let world = deployed(&stack("/a/")).await;
    world.kill_on("CreateResource", ROLE, Moment::After);
    assert!(world.deploy(&stack("/b/"), &["--replace"]).await.killed);
    world.heal();
    world.cloud.remove(ROLE_POLICY, "read|worker");
    world.deploy(&stack("/b/"), &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [ROLE, ROLE_POLICY]);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_made_again_returns_to_the_lists_that_held_it() {
    const PROFILE: &str = "AWS::IAM::InstanceProfile";
    let profile = resource(PROFILE, json!({"InstanceProfileName": "hosts", "Roles": [{"Ref": "Role"}]}));
    let stack = |path| template(json!({"Role": role("worker", path), "Profile": profile}));
    let world = deployed(&stack("/a/")).await;
    world.cloud.edit(PROFILE, "hosts", |model| model["Roles"] = json!([]));
    world.deploy(&stack("/b/"), &["--replace"]).await.assert_ok();
    assert_eq!(world.only(PROFILE)["Roles"], json!(["worker"]));
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_withdraws_the_deletes_that_wait_for_the_quota() {
    let queues = (0..60).map(|number| (format!("Q{number}"), json!({"Type": QUEUE})));
    let world = deployed(&template(queues.collect())).await;
    world.cloud.set_quota(5);
    let interrupt = world.next_interrupt();
    world.on_call(move |call| call.is_mutation().then(|| interrupt.cancel()).and(None));
    assert_eq!(world.run(&destroy("app")).await.assert_fails(Failed, "interrupted"), [RunOutcome::Interrupted]);
    let (left, state) = (world.inventory().await.len(), world.state("app").await);
    assert!(left >= 50 && state.resources.len() == left && state.pending.is_empty(), "{left} are left");
}

/// The members of the one group, as the calls so far leave them. `full` cannot be added.
fn watch_members(world: &World) -> impl Fn() -> Vec<String> + use<> {
    let members = Arc::new(Mutex::new(BTreeSet::new()));
    let watched = Arc::clone(&members);
    world.on_call(move |call| {
        let (user, mut members) = (call.text("UserName")?.to_owned(), watched.lock().unwrap());
        match call.action.as_str() {
            "AddUserToGroup" if user == "full" => return Some(Fault::refuse("LimitExceeded", "no room")),
            "AddUserToGroup" => members.insert(user),
            _ => members.remove(&user),
        };
        None
    });
    move || members.lock().unwrap().iter().cloned().collect()
}

fn memberships(lists: Json) -> Json {
    let addition =
        |users: &Json| resource("AWS::IAM::UserToGroupAddition", json!({"GroupName": "staff", "Users": users}));
    template(lists.as_object().unwrap().iter().map(|(id, users)| (id.clone(), addition(users))).collect())
}

#[tokio::test(start_paused = true)]
async fn a_member_stays_while_any_resource_declares_it_and_no_longer() {
    let world = World::new();
    let members = watch_members(&world);
    world.deploy(&memberships(json!({"A": ["ann"]})), &[]).await.assert_ok();
    world.deploy(&memberships(json!({"A": ["ann", "bob"]})), &["--replace=A"]).await.assert_ok();
    assert_eq!(members(), ["ann", "bob"]);
    world.deploy(&memberships(json!({"A": ["ann"], "B": ["ann", "bob"]})), &[]).await.assert_ok();
    assert_eq!(members(), ["ann", "bob"]);

    world.deploy(&memberships(json!({"B": ["cy", "full"]})), &["--no-rollback"]).await.assert_fails(Failed, "no room");
    world.deploy(&memberships(json!({"B": ["dee"]})), &[]).await.assert_ok();
    assert_eq!(members(), ["dee"]);

    world.run(&Job::Deploy(deployment(&[("other", &memberships(json!({"C": ["dee"]})))], &[]))).await.assert_ok();
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(members(), ["dee"]);
    world.run(&destroy("other")).await.assert_ok();
    assert!(members().is_empty());
}

#[tokio::test(start_paused = true)]
async fn custom_resources_that_share_a_physical_id_each_get_their_delete() {
    let user = |name| resource("Custom::User", json!({"ServiceToken": "arn:aws:sns:us-east-1:1:users", "Name": name}));
    let world = deployed(&template(json!({"Ann": user("ann"), "Bob": user("bob")}))).await;
    let share =
        |state: &mut Json| state["resources"]["Bob"]["identifier"] = state["resources"]["Ann"]["identifier"].clone();
    world.edit_objects("state.json", share).await;
    world.deploy(&template(json!({"Ann": user("ann")})), &[]).await.assert_ok();
    assert!(world.printed().contains("Delete Bob: true"));
}
