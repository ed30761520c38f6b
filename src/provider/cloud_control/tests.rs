use serde_json::json;

use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::local::LocalCloud;
use crate::provider::testing::Subject;
use crate::provider::{Responses, Settings};
use crate::value::Json;

const QUEUE: &str = "AWS::SQS::Queue";

fn event(status: &str, mut fields: Json) -> Reply {
    fields["OperationStatus"] = status.into();
    fields["RequestToken"] = "request-1".into();
    Reply::ok(json!({"ProgressEvent": fields}))
}

fn running() -> Reply {
    event("IN_PROGRESS", json!({}))
}

fn created() -> Reply {
    event("SUCCESS", json!({"Identifier": "made"}))
}

fn conflict() -> Reply {
    let message = "ClientToken token-1 is already associated with an existing operation with RequestToken first-1";
    Reply::json_error(TOKEN_CONFLICT, message)
}

fn queue(replies: impl Into<Vec<Reply>>) -> (FakeAws, Subject) {
    let aws = FakeAws::replying(replies);
    (aws.clone(), Subject::new(aws.session(), QUEUE))
}

fn local_log_group() -> Subject {
    let session = Session::over(LocalCloud::in_memory().http_client(), LocalCloud::default_region());
    Subject::new(session, "AWS::Logs::LogGroup")
}

#[tokio::test(start_paused = true)]
async fn a_create_is_sent_again_under_the_same_token_and_role() {
    let throttled = Reply::json_error("ThrottlingException", "Rate exceeded");
    let aws = FakeAws::replying([Reply::Lost, throttled, Reply::new(500, ""), running(), running(), created()]);
    let settings = Settings { role_arn: Some("arn:role".into()), responses: Responses::Simulated };
    let outcome = Subject::with(aws.session(), QUEUE, settings).create(json!({"DelaySeconds": 1})).await.unwrap();
    assert_eq!(outcome.identifier, Some(Identifier::new("made")));
    let sent = json!({"TypeName": QUEUE, "RoleArn": "arn:role", "ClientToken": "token-1", "DesiredState": r#"{"DelaySeconds":1}"#});
    assert!(aws.calls()[..4].iter().all(|call| call.json() == sent));
}

#[tokio::test(start_paused = true)]
async fn a_handlers_failure_has_a_cause_and_a_patience() {
    let cases = [
        (Verb::Create, "InvalidRequest", "The CIDR is outside the VPC", Cause::Rejected, 0),
        (Verb::Create, "InvalidRequest", "The role cannot be assumed by Lambda.", Cause::Transient, 90),
        (Verb::Create, "GeneralServiceException", "Queue already exists", Cause::AlreadyExists, 0),
        (Verb::Create, "AlreadyExists", "You must wait 60 seconds after deleting a queue", Cause::Transient, 90),
        (Verb::Create, "NotFound", "There is no such subnet", Cause::Rejected, 0),
        (Verb::Create, "NotStabilized", "Check the execution role", Cause::NotStabilized, 0),
        (Verb::Create, "ResourceConflict", "", Cause::Conflict, 90),
        (Verb::Create, "Throttling", "", Cause::Transient, 90),
        (Verb::Create, "ServiceInternalError", "", Cause::Transient, 10),
        (Verb::Create, "AccessDenied", "me is not authorized to perform: it", Cause::Transient, 15),
        (Verb::Create, "AccessDenied", "me is not authorized to perform: it with an explicit deny", Cause::Rejected, 0),
        (Verb::Create, "InvalidRequest", "No, because it is in use", Cause::Rejected, 0),
        (Verb::Delete, "InvalidRequest", "It has dependencies and cannot be deleted.", Cause::Transient, 120),
        (Verb::Delete, "AccessDenied", "a policy protects it", Cause::Rejected, 0),
        (Verb::Delete, "NotFound", "The user with name x cannot be found", Cause::NotFound, 0),
    ];
    for (verb, code, message, cause, patience) in cases {
        let (_, queue) = queue([running(), event("FAILED", json!({"ErrorCode": code, "StatusMessage": message}))]);
        let outcome = if verb == Verb::Create { queue.create(json!({})).await } else { queue.delete(json!({})).await };
        let failure = outcome.unwrap_err();
        assert_eq!((failure.cause, failure.patience().as_secs()), (cause, patience), "{code}: {message}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_what_may_have_been_sent_is_in_doubt() {
    let error = |code| Reply::json_error(code, "no");
    let cases = [
        (vec![error("ValidationException")], Cause::Rejected),
        (vec![error("AccessDeniedException")], Cause::Rejected),
        (vec![error("ThrottlingException")], Cause::Transient),
        (vec![error("ConcurrentOperationException")], Cause::Conflict),
        (vec![error("NotUpdatableException")], Cause::NotUpdatable),
        (vec![Reply::Lost], Cause::InDoubt),
        (vec![Reply::Lost, error("AccessDeniedException")], Cause::InDoubt),
        (vec![Reply::Lost, error("ValidationException"), running()], Cause::Rejected),
        (vec![running(), Reply::Lost], Cause::InDoubt),
        (vec![running(), error("RequestTokenNotFoundException")], Cause::InDoubt),
        (vec![running()], Cause::InDoubt),
        (vec![event("SUCCESS", json!({}))], Cause::InDoubt),
    ];
    for (index, (replies, cause)) in cases.into_iter().enumerate() {
        assert_eq!(queue(replies).1.create(json!({})).await.unwrap_err().cause, cause, "case {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_used_token_leads_to_its_first_request() {
    let refused = Reply::json_error("ConcurrentOperationException", "Concurrent operation found");
    for replies in [vec![conflict(), created()], vec![refused, conflict(), created()]] {
        let (aws, queue) = queue(replies);
        assert!(queue.resumed().create(json!({})).await.is_ok());
        assert_eq!(aws.calls().last().unwrap().json(), json!({"RequestToken": "first-1"}));
    }
}

#[tokio::test(start_paused = true)]
async fn an_inquiry_finds_a_request_that_was_sent() {
    let logs = local_log_group();
    logs.create(json!({"LogGroupName": "app"})).await.unwrap();
    let request = logs.request(Verb::Create);
    let Ok(Inquiry::Sent(ticket)) = logs.provider().inquire(&request).await else { panic!("it was sent") };
    assert_eq!(logs.provider().finish(&request, &ticket).await.unwrap().identifier, Some(Identifier::new("app")));

    let history = logs.providers.request_history(request.type_name, Verb::Create, jiff::Timestamp::UNIX_EPOCH).await;
    assert_eq!(history.unwrap(), [PastRequest { ticket, identifier: Some(Identifier::new("app")), failed: false }]);
    assert!(!logs.providers.is_vacant(&logs.schema, &Identifier::new("app"), Urgency::default()).await);
}

#[tokio::test(start_paused = true)]
async fn an_inquiry_uses_up_a_token_that_was_never_sent() {
    let logs = local_log_group();
    for _ in 0..2 {
        assert!(matches!(logs.provider().inquire(&logs.request(Verb::Create)).await, Ok(Inquiry::NeverSent)));
    }
    for outcome in [logs.create(json!({"LogGroupName": "app"})).await, logs.delete(json!({})).await] {
        let failure = outcome.unwrap_err();
        assert_eq!((failure.cause, failure.identifier), (Cause::Transient, None));
    }
    assert!(logs.providers.is_vacant(&logs.schema, &Identifier::new("app"), Urgency::default()).await);
}

#[tokio::test(start_paused = true)]
async fn a_read_tells_gone_from_denied() {
    let read = async |reply| {
        let (_, queue) = queue([reply]);
        queue.provider().read(&TypeName::new(QUEUE), &Identifier::new("q"), Urgency::default()).await
    };
    let found = read(Reply::ok(json!({"ResourceDescription": {"Properties": r#"{"A":1}"#}}))).await;
    assert!(matches!(found, Ok(Live::Model(model)) if model.expose() == &json!({"A": 1})));
    assert!(matches!(read(Reply::json_error("ResourceNotFoundException", "no")).await, Ok(Live::Gone)));
    assert_eq!(read(Reply::json_error("AccessDeniedException", "no")).await.unwrap_err().cause, Cause::Rejected);
}
