use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deploy, destroy};
use crate::engine::Finding;
use crate::error::ErrorKind::{BadInput, Failed, Refused};
use crate::local::controls::Fault;
use crate::value::Json;

const FIRST: &str = "first-Zq81";
const SECOND: &str = "second-Lm45";

fn with_secret() -> World {
    let world = World::new();
    world.cloud.plant(SECRET, json!({"Name": "db", "SecretString": FIRST}));
    world
}

fn rotate(world: &World) {
    let id = world.cloud.resources_of(SECRET).pop_first().unwrap().0;
    world.cloud.edit(SECRET, id.as_str(), |model| model["SecretString"] = SECOND.into());
}

/// The reader has the source's value in the property given.
fn echoing(note: &str, type_name: &str, property: &str) -> Json {
    let source = with(parameter(json!("{{resolve:secretsmanager:db}}")), "/Properties/Description", json!(note));
    template(
        json!({"Source": source, "Reader": resource(type_name, json!({property: {"Fn::GetAtt": "Source.Value"}}))}),
    )
}

fn no_echo(note: &str) -> Json {
    let topic = resource(TOPIC, json!({"DisplayName": {"Fn::Sub": "is ${Token}"}, "KmsMasterKeyId": note}));
    with(template(json!({"Topic": topic})), "/Parameters/Token", json!({"Type": "String", "NoEcho": true}))
}

#[tokio::test(start_paused = true)]
async fn rotation_alone_changes_nothing_and_an_update_carries_it_to_the_readers() {
    let world = with_secret();
    world.deploy(&echoing("a", TOPIC, "DisplayName"), &[]).await.assert_ok();
    rotate(&world);
    world.deploy(&echoing("a", TOPIC, "DisplayName"), &[]).await.assert_ok();
    assert_eq!(world.only(TOPIC)["DisplayName"], FIRST);
    world.deploy(&echoing("b", TOPIC, "DisplayName"), &[]).await.assert_ok();
    assert_eq!(world.only(TOPIC)["DisplayName"], SECOND);
    assert!(!world.leaked(FIRST) && !world.leaked(SECOND));
}

#[tokio::test(start_paused = true)]
async fn a_create_only_reader_is_replaced_only_if_the_secret_moved_even_across_a_kill() {
    for rotates in [false, true] {
        let world = with_secret();
        world.deploy(&echoing("a", TOPIC, "TopicName"), &[]).await.assert_ok();
        if rotates {
            rotate(&world);
        }
        world.kill_on("UpdateResource", PARAMETER, Moment::After);
        assert!(world.deploy(&echoing("b", TOPIC, "TopicName"), &[]).await.killed);
        world.mutations();
        world.deploy(&echoing("b", TOPIC, "TopicName"), &[]).await.assert_ok();
        assert_eq!(world.mutations().len(), if rotates { 2 } else { 0 });
        assert_eq!(world.only(TOPIC)["TopicName"], if rotates { SECOND } else { FIRST });
        assert!(!world.printed().contains(FIRST) && !world.printed().contains(SECOND));
    }
}

#[tokio::test(start_paused = true)]
async fn a_moved_secret_does_not_get_past_the_stateful_guard() {
    let world = with_secret();
    world.deploy(&echoing("a", LOGS, "LogGroupName"), &[]).await.assert_ok();
    rotate(&world);
    world.deploy(&echoing("b", LOGS, "LogGroupName"), &[]).await.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED");
    assert_eq!(world.only(LOGS)["LogGroupName"], FIRST);
}

#[tokio::test(start_paused = true)]
async fn a_no_echo_value_is_compared_without_being_kept() {
    let (world, first, second) = (World::new(), format!("-p Token={FIRST}"), format!("-p Token={SECOND}"));
    world.deploy(&no_echo("a"), &[&first]).await.assert_ok();
    world.deploy(&no_echo("a"), &[&first]).await.assert_ok();
    world.deploy(&no_echo("a"), &[&second]).await.assert_ok();
    assert_eq!(world.mutations(), [format!("Create {TOPIC}"), format!("Update {TOPIC}")]);
    assert!(!world.leaked(FIRST) && !world.leaked(SECOND));
}

#[tokio::test(start_paused = true)]
async fn a_rollback_restores_what_it_can_and_names_the_no_echo_value_that_it_cannot() {
    let world = World::new();
    world.deploy(&no_echo("a"), &[&format!("-p Token={FIRST}")]).await.assert_ok();
    world.inject("CreateResource", "last", 1, Fault::fail("InvalidRequest", &format!("{SECOND} and is {FIRST}")));
    let failed = world.deploy(&then_a_topic(no_echo("b")), &[&format!("-p Token={SECOND}")]).await;
    failed.assert_fails(Failed, "keeps the new value of the NoEcho parameter Token");
    assert_eq!(world.only(TOPIC)["KmsMasterKeyId"], "a");
    assert!(!world.leaked(FIRST) && !world.leaked(SECOND));
}

#[tokio::test(start_paused = true)]
async fn destroy_finds_a_create_whose_no_echo_value_it_was_not_given() {
    let world = World::new();
    world.kill_on("CreateResource", TOPIC, Moment::After);
    assert!(world.deploy(&no_echo("a"), &[&format!("-p Token={FIRST}")]).await.killed);
    world.run(&destroy("app")).await.assert_ok();
    assert!(world.inventory().await.is_empty() && !world.leaked(FIRST));
}

#[tokio::test(start_paused = true)]
async fn drift_masks_a_secret_on_both_sides() {
    let world = with_secret();
    world.deploy(&echoing("a", TOPIC, "DisplayName"), &[]).await.assert_ok();
    let arn = world.only(TOPIC)["TopicArn"].as_str().unwrap().to_owned();
    world.cloud.edit(TOPIC, &arn, |model| model["DisplayName"] = "another secret".into());
    let Finding::Compared { differences, .. } = world.drift("app").await.resources.remove(0).finding else { panic!() };
    assert_eq!((&differences[0].expected, &differences[0].actual), (&json!("****"), &json!("****")));
}

#[tokio::test(start_paused = true)]
async fn a_failed_delete_does_not_quote_a_secret_that_the_run_never_sent() {
    let world = World::new();
    world.deploy(&no_echo("a"), &[&format!("-p Token={FIRST}")]).await.assert_ok();
    world.inject(
        "DeleteResource",
        TOPIC,
        1,
        Fault::fail("InvalidRequest", &format!("the topic that is {FIRST} stays")),
    );
    world.run(&destroy("app")).await.assert_fails(Failed, "the topic that **** stays");
    assert!(!world.leaked(FIRST));
}

#[tokio::test(start_paused = true)]
async fn a_no_echo_value_that_was_given_never_falls_back_on_its_default() {
    let (world, stack) = (World::new(), with(no_echo("a"), "/Parameters/Token/Default", json!("changeme")));
    world.deploy(&stack, &[]).await.assert_ok();
    world.deploy(&stack, &[&format!("-p Token={FIRST}")]).await.assert_ok();
    world.deploy(&stack, &[]).await.assert_fails(BadInput, "-p Token=VALUE each time");
    assert_eq!(world.only(TOPIC)["DisplayName"], format!("is {FIRST}"));
    world.deploy(&stack, &["-p Token=changeme"]).await.assert_ok();
    world.deploy(&stack, &[]).await.assert_ok();
}

#[tokio::test(start_paused = true)]
async fn a_reference_to_the_stacks_own_secret_follows_its_new_value() {
    for reference in
        [json!({"Fn::Sub": "{{resolve:secretsmanager:${Secret}}}"}), json!("{{resolve:secretsmanager:own}}")]
    {
        let stack = |note: &str| {
            let secret =
                resource(SECRET, json!({"Name": "own", "Description": note, "SecretString": {"Ref": "Token"}}));
            let topic = json!({"Type": TOPIC, "DependsOn": "Secret", "Properties": {"DisplayName": reference}});
            with(no_echo(""), "/Resources", json!({"Secret": secret, "Topic": topic}))
        };
        let (world, first, second) = (World::new(), format!("-p Token={FIRST}"), format!("-p Token={SECOND}"));
        world.deploy(&stack("a"), &[&first]).await.assert_ok();
        assert_eq!(world.plan(&deploy(&stack("b"), &[&first])).await.stacks[0].changes.len(), 1);
        world.kill_on("UpdateResource", SECRET, Moment::After);
        assert!(world.deploy(&stack("a"), &[&second]).await.killed);
        world.deploy(&stack("a"), &[&second]).await.assert_ok();
        assert_eq!(world.only(TOPIC)["DisplayName"], SECOND);
        assert!(world.plan(&deploy(&stack("a"), &[&second])).await.is_empty());
        assert!(!world.leaked(FIRST) && !world.leaked(SECOND));
    }
}
