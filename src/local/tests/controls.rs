use tokio::time::{Instant, timeout};

use super::*;
use crate::local::controls::{Fault, Status, Verb};

#[tokio::test(start_paused = true)]
async fn each_fault_has_its_effect_and_its_reply() {
    for (fault, reply, resources_left) in [
        (Fault::refuse("AccessDeniedException", "no"), Some("AccessDeniedException: no"), 0),
        (Fault::fail("InvalidRequest", "no"), Some("InvalidRequest: no"), 0),
        (Fault::fail_after_effect("NotStabilized", "no"), Some("NotStabilized: no"), 1),
        (Fault::LoseReply, Some("no reply: "), 1),
        (Fault::HangBefore, None, 0),
        (Fault::HangAfter, None, 1),
    ] {
        let api = Api::new();
        api.cloud.set_hook(move |call| call.is_mutation().then(|| fault.clone()));
        let outcome = timeout(Duration::from_secs(60), api.create(VPC, json!({}))).await;
        assert_eq!(outcome.ok().map(Result::unwrap_err).as_deref(), reply);
        assert_eq!(api.cloud.resources().len(), resources_left);
        api.cloud.clear_hook();
        api.create(VPC, json!({})).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn calls_take_a_round_trip_and_count_against_the_quota() {
    let (api, began) = (Api::new(), Instant::now());
    api.cloud.set_latency(Duration::from_millis(100));
    api.cloud.set_quota(5);
    futures::future::join_all((0..8).map(|_| api.get(VPC, "vpc-1"))).await;
    assert_eq!(began.elapsed(), Duration::from_millis(100));
    tokio::time::advance(Duration::from_millis(200)).await;
    assert_fails(api.get(VPC, "vpc-1").await, "ResourceNotFoundException", "vpc-1");
    let counts = api.cloud.call_counts();
    assert_eq!((counts.by_action["GetResource"], counts.throttled), (9, 3));
}

#[tokio::test(start_paused = true)]
async fn the_ledger_has_each_operation_once() {
    let (api, properties) = (Api::new(), json!({ "QueueName": "jobs" }));
    api.cloud.set_durations(|_, _| Duration::from_secs(3));
    api.start_create(QUEUE, &properties, Some("token")).await.unwrap();
    let url = api.finish(&api.start_create(QUEUE, &properties, Some("token")).await.unwrap()).await.unwrap();

    let [only] = &api.cloud.mutations()[..] else { panic!("a replay is no mutation") };
    assert_eq!((only.verb, only.status, only.type_name.as_str()), (Verb::Create, Status::Success, QUEUE));
    assert_eq!((only.identifier.as_ref().unwrap().as_str(), only.client_token.as_deref()), (&*url, Some("token")));
    assert_eq!((&only.document, only.started, only.ends), (&properties, Duration::ZERO, Duration::from_secs(3)));
}

#[tokio::test]
async fn tampering_shows_in_reads_and_a_seed_repeats_ids() {
    let (api, twin) = (Api::new(), LocalCloud::in_memory());
    api.cloud.seed(7);
    twin.seed(7);
    let id = api.cloud.plant(VPC, json!({}));
    assert_eq!(twin.plant(VPC, json!({})), id);

    api.cloud.edit(VPC, id.as_str(), |model| model["EnableDnsSupport"] = json!(false));
    assert_eq!(api.get(VPC, id.as_str()).await.unwrap()["EnableDnsSupport"], false);
    api.cloud.remove(VPC, id.as_str());
    assert_fails(api.get(VPC, id.as_str()).await, "ResourceNotFoundException", id.as_str());
}
