//! Secrets that a run learns late or in part, and runs that have to do without one.

use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deployment, destroy, key};
use crate::engine::Job;
use crate::error::ErrorKind::{BadInput, Failed};
use crate::local::controls::Fault;
use crate::value::Json;

const GIVEN: &[&str] = &["-p Token=hidden-Zq81xw"];

fn with_token(resources: Json) -> Json {
    with(template(resources), "/Parameters/Token", json!({"Type": "String", "NoEcho": true}))
}

fn app(stacks: &[(&str, &Json)]) -> Job {
    let mut app = deployment(stacks, &[]);
    for (later, (earlier, _)) in app.sources.iter_mut().skip(1).zip(stacks) {
        later.after.insert(key(earlier));
    }
    Job::Deploy(app)
}

fn writer(value: &str) -> Json {
    template(json!({"P": with(parameter(json!(value)), "/Properties/Name", json!("/shared"))}))
}

fn from_ssm(no_echo: bool) -> Json {
    json!({"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/shared", "NoEcho": no_echo})
}

#[tokio::test(start_paused = true)]
async fn the_earlier_value_in_a_list_is_masked() {
    let world = World::new();
    let stack =
        with_token(json!({"Topic": resource(TOPIC, json!({"Tags": [{"Key": "t", "Value": {"Ref": "Token"}}]}))}));
    world.deploy(&stack, GIVEN).await.assert_ok();
    world.inject("UpdateResource", TOPIC, 1, Fault::fail("InvalidRequest", "it has hidden-Zq81xw"));
    world.deploy(&stack, &["-p Token=second-Lm45"]).await.assert_fails(Failed, "it has ****");
    assert!(!world.leaked("Zq81xw"));
}

#[tokio::test(start_paused = true)]
async fn a_piece_of_a_secret_is_masked() {
    let piece = json!({"Fn::Select": [1, {"Fn::Split": ["-", {"Ref": "Token"}]}]});
    for text in ["{{resolve:secretsmanager:${Piece}}}", "is ${Piece}"] {
        let (world, name) = (World::new(), json!({"Fn::Sub": [text, {"Piece": piece}]}));
        world.inject("CreateResource", TOPIC, 1, Fault::fail("InvalidRequest", "not Zq81xw"));
        let stack = with_token(json!({"Topic": resource(TOPIC, json!({"DisplayName": name}))}));
        world.deploy(&stack, GIVEN).await.assert_fails(Failed, "****");
        assert!(!world.leaked("Zq81xw"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_no_echo_value_that_an_earlier_stack_writes_to_ssm_is_followed_and_not_stored() {
    let world = World::new();
    let reader = template(json!({"Topic": resource(TOPIC, json!({"DisplayName": {"Ref": "Shared"}}))}));
    let reader = with(reader, "/Parameters/Shared", from_ssm(true));
    for (name, mutations) in [("one", 2), ("one", 0), ("two", 2)] {
        let secret = format!("{name}-Zq81xw");
        if mutations > 0 {
            world.cloud.plant(SECRET, json!({"Name": name, "SecretString": secret}));
        }
        let writer = writer(&format!("{{{{resolve:secretsmanager:{name}}}}}"));
        world.run(&app(&[("writer", &writer), ("reader", &reader)])).await.assert_ok();
        assert_eq!((&world.only(TOPIC)["DisplayName"], world.mutations().len()), (&json!(secret), mutations));
    }
    assert!(!world.leaked("Zq81xw"));
}

#[tokio::test(start_paused = true)]
async fn an_output_alone_may_read_what_an_earlier_stack_writes_and_pass_it_on() {
    let relay = with(template(json!({"Jobs": {"Type": QUEUE}})), "/Parameters/Shared", from_ssm(false));
    let relay = with(relay, "/Outputs/Out", json!({"Value": {"Ref": "Shared"}, "Export": {"Name": "out"}}));
    let reader = template(json!({"Topic": resource(TOPIC, json!({"DisplayName": {"Fn::ImportValue": "out"}}))}));
    let world = World::new();
    world.run(&app(&[("writer", &writer("blue")), ("relay", &relay), ("reader", &reader)])).await.assert_ok();
    assert_eq!(world.only(TOPIC)["DisplayName"], "blue");
}

#[tokio::test(start_paused = true)]
async fn destroy_settles_a_killed_custom_resource_without_its_value_and_purges_the_response() {
    let properties = json!({"ServiceToken": "arn:aws:sns:us-east-1:123456789012:users", "Password": {"Ref": "Token"}});
    let stack = with_token(json!({"User": resource("Custom::User", properties)}));
    let mut sent_again = 0;
    for call in 0.. {
        let world = World::new();
        world.kill_at(call, Moment::After);
        if !world.deploy(&stack, GIVEN).await.killed {
            assert!(world.state("app").await.responses.is_empty());
            break;
        }
        world.run(&destroy("app")).await.assert_ok();
        assert!(world.state("app").await.holds_nothing());
        sent_again += usize::from(world.printed().contains("without the NoEcho value"));
    }
    assert!(sent_again > 0);
}

#[tokio::test(start_paused = true)]
async fn a_refused_probe_leaves_no_update_in_doubt() {
    let queue = |delay: u8| template(json!({"Jobs": resource(QUEUE, json!({"DelaySeconds": delay}))}));
    for (code, moment) in [("AccessDeniedException", Moment::After), ("InvalidRequestException", Moment::Before)] {
        let world = World::new();
        world.deploy(&queue(1), &[]).await.assert_ok();
        world.kill_on("UpdateResource", QUEUE, moment);
        assert!(world.deploy(&queue(2), &[]).await.killed);
        world.inject("DeleteResource", "probe", usize::MAX, Fault::refuse(code, "no"));
        world.deploy(&queue(1), &[]).await.assert_ok();
        world.inventory().await;
        assert_eq!(world.only(QUEUE)["DelaySeconds"], 1);
    }
}

#[tokio::test(start_paused = true)]
async fn what_grows_too_large_once_it_is_filled_in_is_bad_input() {
    let world = World::new();
    let plan = async |stack: &Json, given: &str| {
        let job = super::world::deploy(stack, &[given]);
        let error = world.engine(async |engine| engine.plan(&job).await).await.err().unwrap();
        assert_eq!(error.kind, BadInput);
        error.to_string()
    };
    let spread = |text: Json| {
        let text = json!({"Fn::Join": ["x".repeat(1 << 20), {"Fn::Split": [":", text]}]});
        (0..20).map(|number| (format!("T{number}"), resource(TOPIC, json!({"DisplayName": text})))).collect::<Json>()
    };
    let first = with_token(json!({"First": {"Type": TOPIC}}));
    assert!(plan(&first, &format!("-p Token={}", "x".repeat(2 << 20))).await.contains("longer than 1 MiB"));
    assert!(plan(&with_token(spread(json!({"Ref": "Token"}))), "-p Token=a:b:c:d:e:f").await.contains("grows by"));
    world.deploy(&first, GIVEN).await.assert_ok();
    let readers = with(with_token(spread(json!({"Ref": "First"}))), "/Resources/First/Type", json!(TOPIC));
    assert!(plan(&readers, GIVEN[0]).await.contains("grow by more than 64 MiB"));
}
