//! Services that take their time, or fail after they have said yes, as the local cloud never does.

use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::provider::testing::Subject;

fn file_system(replies: &[Json]) -> (FakeAws, Subject) {
    let reply = |body: &Json| match body.as_str() {
        Some(code) => Reply::json_error(code, "no"),
        None => Reply::ok(json!({"FileSystem": body, "FileSystems": [body]})),
    };
    let aws = FakeAws::replying(replies.iter().map(reply).collect::<Vec<_>>());
    (aws.clone(), Subject::new(aws.session(), "AWS::FSx::FileSystem"))
}

fn described(lifecycle: &str, actions: Json) -> Json {
    let why = json!({"Message": "no route to the directory"});
    json!({"FileSystemId": "fs-1", "Lifecycle": lifecycle, "AdministrativeActions": actions, "FailureDetails": why})
}

#[tokio::test(start_paused = true)]
async fn a_file_system_that_never_comes_up_is_named_so_that_it_is_deleted() {
    let creating = described("CREATING", json!([]));
    let (_, subject) =
        file_system(&[creating.clone(), "FileSystemNotFound".into(), creating, described("FAILED", json!([]))]);
    let failure = subject.create(json!({"FileSystemType": "LUSTRE"})).await.unwrap_err();
    assert_eq!((failure.cause, failure.identifier), (Cause::NotStabilized, Some(Identifier::new("fs-1"))));
    assert!(failure.message.ends_with("no route to the directory"));
}

#[tokio::test(start_paused = true)]
async fn an_update_waits_for_its_action_but_not_for_optimization() {
    let with = |status| {
        let update = json!({"AdministrativeActionType": "FILE_SYSTEM_UPDATE", "Status": status});
        described(
            "AVAILABLE",
            json!([update, {"AdministrativeActionType": "STORAGE_OPTIMIZATION", "Status": "PENDING"}]),
        )
    };
    for (status, succeeds) in [("UPDATED_OPTIMIZING", true), ("FAILED", false)] {
        let idle = described("AVAILABLE", json!([]));
        let (aws, subject) = file_system(&[idle.clone(), idle, with("IN_PROGRESS"), with(status)]);
        let updated = subject.update(json!({"StorageCapacity": 1200}), json!({"StorageCapacity": 2400})).await;
        assert_eq!((updated.is_ok(), aws.calls().len()), (succeeds, 4));
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_ends_only_once_the_file_system_is_gone() {
    let [available, deleting] = ["AVAILABLE", "DELETING"].map(|lifecycle| described(lifecycle, json!([])));
    for (last, succeeds) in [("FileSystemNotFound".into(), true), (available.clone(), false)] {
        let (_, subject) =
            file_system(&[available.clone(), deleting.clone(), available.clone(), deleting.clone(), last]);
        assert_eq!(subject.delete(json!({})).await.is_ok(), succeeds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_comes_back_without_its_configuration_is_a_failure() {
    let wanted = json!({"id": "c-1", "revision": 2});
    let broker = |state, configurations| Reply::ok(json!({"brokerState": state, "configurations": configurations}));
    for (current, succeeds) in [(wanted.clone(), true), (json!({"id": "c-1", "revision": 1}), false)] {
        let aws = FakeAws::replying([
            broker("RUNNING", json!({})),
            Reply::ok("{}"),
            Reply::ok("{}"),
            broker("RUNNING", json!({"pending": wanted})),
            broker("REBOOT_IN_PROGRESS", json!({"pending": wanted})),
            broker("RUNNING", json!({"current": current})),
        ]);
        let subject = Subject::new(aws.session(), "AWS::AmazonMQ::ConfigurationAssociation");
        let created = subject.create(json!({"Broker": "b-1", "Configuration": {"Id": "c-1", "Revision": 2}})).await;
        assert_eq!((created.is_ok(), aws.calls().len()), (succeeds, 6));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_has_been_used_or_came_later_is_not_taken_for_a_lost_one() {
    let keys = "<R><AccessKeyMetadata><member><AccessKeyId>USED</AccessKeyId></member><member>\
                <AccessKeyId>LATER</AccessKeyId><CreateDate>2999-01-01T00:00:00Z</CreateDate></member></AccessKeyMetadata></R>";
    let aws =
        FakeAws::replying([Reply::ok(keys), Reply::ok("<R><LastUsedDate>2026-01-01T00:00:00Z</LastUsedDate></R>")]);
    let failure =
        Subject::new(aws.session(), ACCESS_KEY).resumed().create(json!({"UserName": "ci"})).await.unwrap_err();
    assert_eq!(failure.cause, Cause::Rejected);
    assert_eq!(aws.actions(), ["ListAccessKeys", "GetAccessKeyLastUsed"]);
}
