use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deploy, destroy, key};
use crate::error::ErrorKind::Failed;
use crate::local::controls::Fault;
use crate::state::RunOutcome;
use crate::value::Json;

fn rejection() -> Fault {
    Fault::fail("InvalidRequest", "not today")
}

#[tokio::test(start_paused = true)]
async fn a_replacement_killed_at_any_call_can_be_finished_undone_or_destroyed() {
    for moment in [Moment::Before, Moment::After] {
        'calls: for call in 0.. {
            for next in [Some(network(1)), Some(network(0)), None] {
                let world = World::new();
                world.deny_schemas();
                world.deploy(&network(0), &[]).await.assert_ok();
                world.kill_at(call, moment);
                if !world.deploy(&network(1), &[]).await.killed {
                    assert!(call > 20);
                    break 'calls;
                }
                world.run(&next.as_ref().map_or(destroy("app"), |template| deploy(template, &[]))).await.assert_ok();
                let expected: &[&str] = if next.is_some() { &[SUBNET, VPC, PARAMETER] } else { &[] };
                assert_eq!(world.inventory().await, expected, "{moment:?} call {call}");
                assert_eq!(world.cloud.dangling_references(), [], "{moment:?} call {call}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_was_never_sent_is_not_made_up_for() {
    let (world, logs) = (World::new(), template(json!({"Logs": resource(LOGS, json!({}))})));
    world.deploy(&logs, &[]).await.assert_ok();
    world.mutations();
    world.kill_on("DeleteResource", LOGS, Moment::Before);
    assert!(world.run(&destroy("app")).await.killed);
    world.deploy(&logs, &[]).await.assert_ok();
    assert!(world.mutations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_rollback_gives_back_the_very_resources() {
    let world = World::new();
    world.deploy(&network(0), &[]).await.assert_ok();
    let before: Vec<_> = world.cloud.resources().into_keys().collect();
    world.inject("CreateResource", TOPIC, 1, rejection());
    let outcomes = world.deploy(&then_a_topic(network(1)), &[]).await.assert_fails(Failed, "not today");
    assert_eq!((outcomes, world.cloud.resources().into_keys().collect()), (vec![RunOutcome::RolledBack], before));
    let ending = world.state("app").await.history.pop().unwrap().ending.unwrap();
    assert!(ending.errors[0].contains("Last (AWS::SNS::Topic) could not be created: not today"), "{ending:?}");
}

#[tokio::test(start_paused = true)]
async fn without_rollback_the_next_deploy_goes_on() {
    let (world, stack) = (World::new(), then_a_topic(network(0)));
    world.inject("CreateResource", TOPIC, 1, rejection());
    world.deploy(&stack, &["--no-rollback"]).await.assert_fails(Failed, "not today");
    world.mutations();
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.mutations(), [format!("Create {TOPIC}")]);
}

#[tokio::test(start_paused = true)]
async fn a_retained_resource_outlives_the_rollback_and_is_used_again() {
    let retained = |policy: &str| json!({"Type": QUEUE, "DeletionPolicy": policy});
    let stack = then_a_topic(template(json!({"Kept": retained("Retain"), "Fresh": retained("RetainExceptOnCreate")})));
    let world = World::new();
    world.inject("CreateResource", TOPIC, 1, rejection());
    world.deploy(&stack, &[]).await.assert_fails(Failed, "not today");
    assert_eq!(world.inventory().await, [QUEUE]);
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [TOPIC, QUEUE, QUEUE]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_create_never_deletes_what_had_the_name_before() {
    let stack = template(json!({"Logs": resource(LOGS, json!({"LogGroupName": "shared"}))}));
    for fault in [Fault::fail("AccessDenied", "no"), Fault::fail_after_effect("GeneralServiceException", "no")] {
        let world = World::new();
        world.cloud.plant(LOGS, json!({"LogGroupName": "shared"}));
        world.inject("CreateResource", LOGS, 1, fault);
        world.deploy(&stack, &[]).await.assert_fails(Failed, "Logs");
        world.run(&destroy("app")).await.assert_ok();
        assert_eq!(world.inventory().await, [LOGS]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_first_clears_what_the_failed_create_left() {
    let world = World::new();
    world.inject("CreateResource", LOGS, 2, Fault::fail_after_effect("ServiceInternalError", "oops"));
    world.deploy(&template(json!({"Logs": resource(LOGS, json!({"LogGroupName": "mine"}))})), &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [LOGS]);
}

#[tokio::test(start_paused = true)]
async fn retries_end() {
    let world = World::new();
    world.inject("CreateResource", VPC, usize::MAX, Fault::fail("Throttling", "slow down"));
    world.deploy(&network(0), &[]).await.assert_fails(Failed, "slow down");
    assert!((2..30).contains(&world.cloud.mutations().len()));
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_keeps_failing_repeats_nothing_and_rolls_nothing_back() {
    let world = World::new();
    world.on_call(|call| call.action.contains("Request").then(|| Fault::refuse("AccessDeniedException", "no")));
    world.deploy(&network(0), &[]).await.assert_fails(Failed, "may still be running");
    world.heal();
    world.deploy(&network(0), &[]).await.assert_ok();
    assert_eq!(world.mutations().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_starts_nothing_new_and_records_what_is_in_flight() {
    let world = World::new();
    let interrupt = world.next_interrupt();
    world.on_call(move |call| call.is_mutation().then(|| interrupt.cancel()).and(None));
    assert_eq!(world.deploy(&network(0), &[]).await.assert_fails(Failed, "interrupted"), [RunOutcome::Interrupted]);
    let state = world.state("app").await;
    assert_eq!((world.inventory().await, state.resources.len(), state.pending.len()), (vec![VPC.to_owned()], 1, 0));
}

/// A run that was killed at its create, two days ago.
async fn long_dead(stack: &Json, moment: Moment) -> World {
    let world = World::new();
    world.kill_on("CreateResource", "", moment);
    assert!(world.deploy(stack, &[]).await.killed);
    world.cloud.age(Duration::from_secs(48 * 3600));
    let then = Json::from((Timestamp::now() - SignedDuration::from_hours(48)).to_string());
    let age = |lock: &mut Json| {
        let entries = lock["tail"]["entries"].as_array_mut().unwrap();
        *entries.iter_mut().find_map(|entry| entry.pointer_mut("/intend/operation/began")).unwrap() = then.clone();
    };
    world.edit_objects("lock.json", age).await;
    world
}

#[tokio::test(start_paused = true)]
async fn past_the_tokens_life_a_generated_name_or_an_empty_history_settles_it() {
    for (type_name, moment) in
        [(LOGS, Moment::After), (QUEUE, Moment::After), (LOGS, Moment::Before), (VPC, Moment::Before)]
    {
        let stack = template(json!({"It": {"Type": type_name}}));
        let world = long_dead(&stack, moment).await;
        world.deploy(&stack, &[]).await.assert_ok();
        assert_eq!(world.inventory().await, [type_name]);
    }
}

#[tokio::test(start_paused = true)]
async fn where_doubt_remains_the_user_settles_it() {
    let stack = template(json!({"Vpc": {"Type": VPC}}));
    let world = long_dead(&stack, Moment::After).await;
    let vpc = world.only(VPC)["VpcId"].as_str().unwrap().to_owned();
    world.deploy(&stack, &[]).await.assert_fails(Failed, &format!("it may be {vpc}"));
    let deployment = super::world::deployment(&[("app", &stack)], &[]);
    world
        .engine(async |engine| {
            engine.import(&deployment.sources[0], &deployment.overrides, &[("Vpc".into(), vpc)]).await
        })
        .await
        .unwrap();
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [VPC]);

    let world = long_dead(&stack, Moment::After).await;
    world.engine(async |engine| engine.forget(&key("app"), "Vpc").await).await.unwrap();
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [VPC, VPC]);
}

#[tokio::test(start_paused = true)]
async fn what_a_failed_create_left_gives_up_its_name_to_a_new_logical_id() {
    let (world, logs) = (World::new(), resource(LOGS, json!({"LogGroupName": "mine"})));
    world.inject("CreateResource", LOGS, 1, Fault::fail_after_effect("NotStabilized", "never ready"));
    world.deploy(&template(json!({"Old": logs})), &["--no-rollback"]).await.assert_fails(Failed, "never ready");
    world.deploy(&template(json!({"New": logs})), &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [LOGS]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_delete_that_worked_is_noticed() {
    let (world, stack) = (World::new(), template(json!({"News": {"Type": TOPIC}})));
    world.deploy(&stack, &[]).await.assert_ok();
    world.inject("DeleteResource", TOPIC, 1, Fault::fail_after_effect("NotStabilized", "never gone"));
    world.run(&destroy("app")).await.assert_fails(Failed, "never gone");
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.inventory().await, [TOPIC]);
}
