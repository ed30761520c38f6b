use serde_json::json;

use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::names::Identifier;
use crate::provider::testing::Subject;
use crate::provider::{Settings, Verb};
use crate::value::Attribute;

const FUNCTION: &str = "arn:aws:lambda:eu-west-1:1:function:seed";

fn response(fields: Json) -> Reply {
    let mut body = json!({
        "Status": "SUCCESS",
        "PhysicalResourceId": "new",
        "RequestId": "token-1",
        "StackId": "stack-1",
        "LogicalResourceId": "Thing",
    });
    json_patch::merge(&mut body, &fields);
    Reply::ok(body).header("etag", "\"1\"")
}

/// A handler that uploads `response` once it has been called.
fn handler(response: Reply) -> (FakeAws, Subject) {
    let mut called = false;
    let aws = FakeAws::answering(move |call| match &*call.method {
        "POST" => {
            called = true;
            Reply::new(202, "")
        }
        _ if called => response.clone(),
        _ => Reply::s3_error(404, "NoSuchKey"),
    });
    (aws.clone(), Subject::new(aws.session(), "Custom::Seed"))
}

#[tokio::test(start_paused = true)]
async fn a_function_gets_scalars_as_strings_and_answers_through_the_bucket() {
    let (aws, seed) = handler(response(json!({"Data": {"Rows": 3}, "NoEcho": true})));
    let (before, after) = (json!({"ServiceToken": FUNCTION, "N": 1}), json!({"ServiceToken": FUNCTION, "N": [true]}));
    let Outcome { identifier, data } = seed.update(before, after).await.unwrap();
    let data = data.unwrap();
    assert_eq!((identifier, data.no_echo), (Some(Identifier::new("new")), true));
    assert_eq!(data.attributes.expose(), &json!({"Rows": "3"}));

    let call = &aws.calls()[0];
    assert_eq!(call.path, format!("/2015-03-31/functions/{}/invocations", FUNCTION.replace(':', "%3A")));
    assert_eq!(call.headers.get("x-amz-invocation-type"), Some("Event"));
    let event = call.json();
    assert_eq!([&event["RequestType"], &event["PhysicalResourceId"]], ["Update", "old"]);
    assert_eq!([&event["OldResourceProperties"]["N"], &event["ResourceProperties"]["N"][0]], ["1", "true"]);
    let url = event["ResponseURL"].as_str().unwrap();
    assert!(url.contains("/state/responses/token-1?") && url.contains("X-Amz-SignedHeaders=host&"), "{url}");
}

#[tokio::test(start_paused = true)]
async fn a_topic_gets_the_request_as_its_message() {
    let (aws, seed) = handler(response(json!({})));
    seed.create(json!({"ServiceToken": "arn:aws:sns:eu-west-1:1:seed"})).await.unwrap();
    let event: Json = serde_json::from_str(&aws.calls()[0].field("Message").unwrap()).unwrap();
    assert_eq!((event["RequestId"].as_str(), event.get("PhysicalResourceId")), (Some("token-1"), None));
}

#[tokio::test(start_paused = true)]
async fn a_bad_response_fails_the_create_and_names_what_it_can() {
    let cases = [
        (json!({"Status": "FAILED", "Reason": "no room"}), "no room", Some("new")),
        (json!({"Status": "OK"}), "Status", Some("new")),
        (json!({"RequestId": "other"}), "RequestId", Some("new")),
        (json!({"PhysicalResourceId": ""}), "PhysicalResourceId", None),
        (json!({"Data": [1]}), "Data", Some("new")),
        (json!({"Data": {"A": "a".repeat(5000)}}), "4096", Some("new")),
        (json!("text"), "JSON object", None),
    ];
    for (fields, words, identifier) in cases {
        let failure = handler(response(fields)).1.create(json!({"ServiceToken": FUNCTION})).await.unwrap_err();
        assert!(failure.cause == Cause::Rejected && failure.message.contains(words), "{failure:?}");
        assert_eq!(failure.identifier, identifier.map(Identifier::new));
    }
}

#[tokio::test(start_paused = true)]
async fn silence_fails_after_the_service_timeout() {
    let ((_, seed), started) = (handler(Reply::s3_error(404, "NoSuchKey")), Instant::now());
    let failure = seed.create(json!({"ServiceToken": FUNCTION, "ServiceTimeout": "10"})).await.unwrap_err();
    assert_eq!((failure.cause, started.elapsed().as_secs()), (Cause::Rejected, 10));
}

#[tokio::test(start_paused = true)]
async fn bad_settings_reach_no_handler() {
    let (aws, seed) = handler(response(json!({})));
    assert!(seed.create(json!({"ServiceToken": "seed"})).await.is_err());
    assert!(seed.create(json!({"ServiceToken": FUNCTION, "ServiceTimeout": 0})).await.is_err());
    let moved = seed.update(json!({"ServiceToken": "arn:aws:sns:r:1:t"}), json!({"ServiceToken": FUNCTION})).await;
    assert_eq!((moved.unwrap_err().cause, aws.calls().len()), (Cause::NotUpdatable, 0));
}

#[tokio::test(start_paused = true)]
async fn a_resumed_request_is_sent_again_only_while_it_has_no_response() {
    let (aws, seed) = handler(response(json!({})));
    let seed = seed.resumed();
    assert!(matches!(seed.provider().inquire(&seed.request(Verb::Create)).await, Ok(Inquiry::CannotTell)));
    for _ in 0..2 {
        seed.create(json!({"ServiceToken": FUNCTION})).await.unwrap();
    }
    assert_eq!(aws.actions().iter().filter(|action| *action == "POST").count(), 1);
    assert!(matches!(seed.provider().inquire(&seed.request(Verb::Create)).await, Ok(Inquiry::Sent(_))));
}

#[tokio::test(start_paused = true)]
async fn acknowledging_removes_every_version_of_the_response() {
    let version = |kind, key, id| format!("<{kind}><Key>responses/{key}</Key><VersionId>{id}</VersionId></{kind}>");
    let listed =
        [version("Version", "token-1", 1), version("Version", "token-10", 2), version("DeleteMarker", "token-1", 3)];
    let listing = Reply::ok(format!("<ListVersionsResult>{}</ListVersionsResult>", listed.concat()));
    let aws = FakeAws::replying([listing, Reply::new(204, "")]);
    Subject::new(aws.session(), "Custom::Seed").provider().acknowledge(&Token::new("token-1")).await;
    let deleted = aws.calls().into_iter().filter_map(|call| Some(call.path.split_once("versionId=")?.1.to_owned()));
    assert_eq!(deleted.collect::<Vec<_>>(), ["1", "3"]);
}

#[tokio::test]
async fn a_simulated_resource_is_stable_and_has_what_is_read() {
    let settings = Settings { role_arn: None, responses: Responses::Simulated };
    let mut seed = Subject::with(FakeAws::replying([]).session(), "Custom::Seed", settings);
    seed.wanted = vec![Attribute::Ref, Attribute::Named("Rows".into())];
    let create = async || seed.create(json!({"ServiceToken": FUNCTION})).await.unwrap();
    assert_eq!(create().await.identifier.unwrap(), create().await.identifier.unwrap());
    assert_eq!(create().await.data.unwrap().attributes.expose(), &json!({"Rows": "simulated-Thing-Rows"}));
}
