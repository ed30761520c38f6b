use aws_sdk_cloudcontrol::types::{Operation, ResourceRequestStatusFilter};

use super::*;

fn slow() -> Api {
    let api = Api::new();
    api.cloud.set_durations(|_, _| Duration::from_secs(10));
    api
}

#[tokio::test(start_paused = true)]
async fn an_operation_ends_by_the_clock_and_only_then_shows_a_made_up_identifier() {
    let api = slow();
    let started = api.start_create(VPC, &json!({}), None).await.unwrap();
    tokio::time::advance(Duration::from_secs(9)).await;
    let running = api.poll(&started).await.unwrap();
    assert_eq!((running.operation_status(), running.identifier()), (Some(&OperationStatus::InProgress), None));

    tokio::time::advance(Duration::from_secs(1)).await;
    let ended = api.poll(&started).await.unwrap();
    assert_eq!(ended.operation_status(), Some(&OperationStatus::Success));
    assert!(ended.identifier().unwrap().starts_with("vpc-"));
}

#[tokio::test(start_paused = true)]
async fn one_operation_at_a_time_runs_on_a_resource() {
    let (api, bucket) = (slow(), json!({ "BucketName": "logs" }));
    let started = api.start_create("AWS::S3::Bucket", &bucket, None).await.unwrap();
    assert_eq!(started.identifier(), Some("logs"));
    let running = format!("logs with RequestToken {}", started.request_token().unwrap());
    assert_fails(api.delete("AWS::S3::Bucket", "logs").await, "ConcurrentOperationException", &running);
    assert_fails(api.create("AWS::S3::Bucket", bucket).await, "ConcurrentOperationException", &running);
    api.finish(&started).await.unwrap();
    api.delete("AWS::S3::Bucket", "logs").await.unwrap();
}

#[tokio::test]
async fn a_token_replays_for_36_hours_even_after_a_delete() {
    let (api, empty) = (Api::new(), json!({}));
    let first = api.start_create(VPC, &empty, Some("token")).await.unwrap();
    api.delete(VPC, &api.finish(&first).await.unwrap()).await.unwrap();

    api.cloud.age(Duration::from_hours(35));
    let replay = api.start_create(VPC, &empty, Some("token")).await.unwrap();
    assert_eq!(
        (replay.request_token(), replay.operation_status()),
        (first.request_token(), Some(&OperationStatus::Success))
    );
    assert!(api.cloud.resources().is_empty());
    let other = api.start_create(QUEUE, &empty, Some("token")).await;
    assert_fails(other, "ClientTokenConflictException", first.request_token().unwrap());

    api.cloud.age(Duration::from_hours(1));
    api.start_create(VPC, &empty, Some("token")).await.unwrap();
    assert_eq!(api.cloud.resources().len(), 1);
    api.poll(&first).await.unwrap();
    api.cloud.age(Duration::from_hours(6 * 24));
    assert_fails(api.poll(&first).await, "RequestTokenNotFoundException", "was not found");
}

#[tokio::test]
async fn inputs_outside_the_limits_are_refused() {
    let (api, empty) = (Api::new(), json!({}));
    assert_fails(api.start_create(VPC, &empty, Some("a_b")).await, "ValidationException", "ClientToken");
    assert_fails(api.create(VPC, json!({ "CidrBlock": "x".repeat(262_144) })).await, "ValidationException", "length");
    assert_fails(api.create(VPC, json!([])).await, "ValidationException", "not a JSON object");
    assert_fails(api.create("Custom::Seed", json!({})).await, "ValidationException", "TypeName");
    assert_fails(api.create("AWS::No::Such", json!({})).await, "TypeNotFoundException", "AWS::No::Such");
    assert_fails(api.create("AWS::IAM::Policy", json!({})).await, "UnsupportedActionException", "CREATE");
    assert_fails(api.update("AWS::EC2::KeyPair", "k", json!([])).await, "UnsupportedActionException", "UPDATE");
}

#[tokio::test(start_paused = true)]
async fn cancelling_undoes_nothing() {
    let api = slow();
    let cancel = async |event: &ProgressEvent| {
        let reply = api.client.cancel_resource_request().set_request_token(event.request_token.clone()).send().await;
        reply.map(|reply| reply.progress_event.unwrap().operation_status.unwrap()).map_err(describe)
    };
    let cancelled = api.start_create(VPC, &json!({}), None).await.unwrap();
    assert_eq!(cancel(&cancelled).await, Ok(OperationStatus::CancelInProgress));
    let finished = api.start_create(VPC, &json!({}), None).await.unwrap();
    api.finish(&finished).await.unwrap();
    assert_eq!(cancel(&cancelled).await, Ok(OperationStatus::CancelComplete));
    assert_fails(cancel(&finished).await, "ValidationException", "already in status SUCCESS");
    assert_eq!(api.cloud.resources().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_history_is_filtered_and_paged() {
    let api = slow();
    let mut made = Vec::new();
    for _ in 0..7 {
        made.insert(0, api.create(VPC, json!({})).await.unwrap());
    }
    api.delete(VPC, "vpc-missing").await.unwrap_err();
    api.start_create(QUEUE, &json!({}), None).await.unwrap();

    let list = async |verb: Option<Operation>, status: Option<OperationStatus>| {
        let filter = ResourceRequestStatusFilter::builder()
            .set_operations(verb.map(|verb| vec![verb]))
            .set_operation_statuses(status.map(|status| vec![status]));
        let call = api.client.list_resource_requests().resource_request_status_filter(filter.build()).max_results(3);
        let events = call.into_paginator().items().send().try_collect().await.unwrap();
        events.into_iter().map(|event| event.identifier.or(event.type_name).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(list(None, None).await.len(), 9);
    assert_eq!(list(Some(Operation::Create), Some(OperationStatus::Success)).await, made);
    assert_eq!(list(Some(Operation::Delete), None).await, ["vpc-missing"]);
    assert_eq!(list(None, Some(OperationStatus::InProgress)).await, [QUEUE]);
}
