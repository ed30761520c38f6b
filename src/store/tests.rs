use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::names::{AccountId, Environment, Region};

async fn keeps_the_contract(store: &dyn Store) {
    let put = async |key, body: &'static str, condition| store.put(key, body.into(), condition).await.unwrap();
    assert!(store.get("a/b/state").await.unwrap().is_none());
    let Written::Stored(first) = put("a/b/state", "1", Condition::Absent).await else { panic!("it was absent") };
    assert_eq!(put("a/b/state", "x", Condition::Absent).await, Written::Conflict);
    let Written::Stored(second) = put("a/b/state", "2", Condition::At(&first)).await else { panic!("it matched") };
    assert_eq!(put("a/b/state", "y", Condition::At(&first)).await, Written::Conflict);
    assert_eq!(put("a/gone", "z", Condition::At(&first)).await, Written::Conflict);
    put("a/a", "3", Condition::Absent).await;
    assert_eq!(store.list("a").await.unwrap(), ["a", "b"]);
    assert_eq!(store.list("").await.unwrap(), ["a"]);

    store.delete("a/b/state", Some(&first)).await.unwrap();
    assert_eq!(store.get("a/b/state").await.unwrap().unwrap().body, "2");
    store.delete("a/b/state", Some(&second)).await.unwrap();
    store.delete("a/b/state", None).await.unwrap();
    assert_eq!(store.list("a/").await.unwrap(), ["a"]);
    assert!(store.list("none").await.unwrap().is_empty());
}

#[tokio::test]
async fn memory_and_folder_keep_the_contract() {
    keeps_the_contract(&MemoryStore::default()).await;
    let folder = tempfile::tempdir().unwrap();
    keeps_the_contract(&FolderStore::new(folder.path().join("state"))).await;
}

#[tokio::test]
async fn of_racing_writers_to_a_folder_one_wins() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        async |n: u8| FolderStore::new(folder.path().into()).put("lock", vec![n].into(), Condition::Absent).await;
    let results = futures::future::try_join_all((0..16).map(write)).await.unwrap();
    assert_eq!(results.iter().filter(|written| **written != Written::Conflict).count(), 1);
}

fn object(body: &str) -> Reply {
    Reply::ok(body).header("etag", "\"new\"")
}

fn named(replies: impl Into<Vec<Reply>>) -> (FakeAws, S3Store) {
    let aws = FakeAws::replying(replies);
    (aws.clone(), S3Store::at(&aws.session(), "s3://state/team/").unwrap())
}

fn default(replies: impl Into<Vec<Reply>>) -> (FakeAws, S3Store) {
    let aws = FakeAws::replying(replies);
    let environment = Environment { account: AccountId::new("123"), region: Region::new("eu-west-1") };
    (aws.clone(), S3Store::default_for(&aws.session(), &environment))
}

#[tokio::test(start_paused = true)]
async fn a_conditional_write_tells_its_own_lost_attempt_from_a_rival() {
    let (stored, in_the_way) =
        (|| Written::Stored(Version("\"new\"".into())), || Reply::s3_error(412, "PreconditionFailed"));
    let cases = [
        (vec![Reply::s3_error(409, "ConditionalRequestConflict"), object("")], stored()),
        (vec![Reply::Lost, in_the_way(), object("mine")], stored()),
        (vec![Reply::Lost, in_the_way(), object("theirs")], Written::Conflict),
        (vec![Reply::s3_error(404, "NoSuchKey")], Written::Conflict),
    ];
    for (replies, expected) in cases {
        let (aws, store) = named(replies);
        assert_eq!(store.put("k", "mine".into(), Condition::At(&Version("old".into()))).await.unwrap(), expected);
        let call = &aws.calls()[0];
        assert!(call.path.starts_with("/state/team/k"), "{}", call.path);
        assert_eq!((call.headers.get("if-match"), &*call.body), (Some("old"), "mine"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bucket_is_followed_to_its_region() {
    let moved = Reply::s3_error(301, "PermanentRedirect").header("x-amz-bucket-region", "us-west-2");
    let (aws, store) = named([moved, object("1")]);
    for _ in 0..2 {
        assert!(store.get("k").await.unwrap().is_some());
    }
    let scopes: Vec<_> = aws.calls().iter().map(|call| call.scope()).collect();
    assert_eq!(scopes, ["eu-west-1/s3", "us-west-2/s3", "us-west-2/s3"]);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_not_taken_for_absent() {
    for (status, code, words) in
        [(404, "NoSuchBucket", "s3://state does not exist"), (403, "AccessDenied", "s3://state/team/k")]
    {
        let (aws, store) = named([Reply::s3_error(status, code)]);
        assert!(store.get("k").await.is_err_and(|error| error.to_string().contains(words)), "{code}");
        assert_eq!(aws.calls().len(), 1);
    }
    assert!(S3Store::at(&FakeAws::replying([]).session(), "state").is_err());
}

#[tokio::test(start_paused = true)]
async fn the_default_bucket_is_made_by_the_first_write() {
    let missing = || Reply::s3_error(404, "NoSuchBucket");
    let (aws, store) = default([missing(), missing(), missing(), object("")]);
    assert!(store.get("k").await.unwrap().is_none() && store.list("stacks").await.unwrap().is_empty());
    assert_ne!(store.put("k", "1".into(), Condition::Absent).await.unwrap(), Written::Conflict);

    let mut calls = aws.calls();
    let create = calls.remove(3);
    assert!(create.path.starts_with("/cloudlane-state-123-eu-west-1") && create.body.contains("eu-west-1"));
    assert!(calls.iter().all(|call| call.headers.get("x-amz-expected-bucket-owner") == Some("123")));
    let settings: Vec<_> = calls[3..8].iter().filter_map(|call| call.path.rsplit('?').next()).collect();
    assert_eq!(settings, ["publicAccessBlock", "encryption", "policy", "lifecycle", "versioning"]);
}

#[tokio::test(start_paused = true)]
async fn a_half_made_bucket_is_finished_but_a_suspended_one_is_left() {
    for (status, calls) in [("", 8), ("<Status>Suspended</Status>", 3)] {
        let versioning = Reply::ok(format!("<VersioningConfiguration>{status}</VersioningConfiguration>"));
        let (aws, store) = default([object(""), versioning, object("")]);
        for key in ["a", "b"] {
            store.put(key, "1".into(), Condition::Absent).await.unwrap();
        }
        assert_eq!(aws.calls().len(), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_bucket_that_s3_denies_at_first_is_waited_for() {
    let missing = || Reply::s3_error(404, "NoSuchBucket");
    let made = [missing(), object(""), missing(), missing()].into_iter().chain((0..5).map(|_| object("")));
    let (_, store) = default(Vec::from_iter(made.chain([missing(), object(""), missing(), object("1")])));
    assert_ne!(store.put("k", "1".into(), Condition::Absent).await.unwrap(), Written::Conflict);
    assert_eq!(store.get("k").await.unwrap().unwrap().body, "1");
}

#[tokio::test(start_paused = true)]
async fn an_object_of_the_default_bucket_is_absent_only_if_a_listing_agrees() {
    let missing = || Reply::s3_error(404, "NoSuchKey");
    let listing =
        |key| Reply::ok(format!("<ListBucketResult><Contents><Key>{key}</Key></Contents></ListBucketResult>"));
    let (_, store) = default([missing(), listing("k"), object("1"), missing(), listing("k2")]);
    assert_eq!(store.get("k").await.unwrap().unwrap().body, "1");
    assert!(store.get("k").await.unwrap().is_none());

    let (_, store) = default([missing(), listing("k"), object("")]);
    assert_ne!(store.put("k", "2".into(), Condition::At(&Version("old".into()))).await.unwrap(), Written::Conflict);
}
