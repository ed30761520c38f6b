use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::error::{ErrorKind, Result};
use crate::names::{Identifier, Region, StackName, TypeName};
use crate::stack::Declaration;
use crate::store::{Condition, MemoryStore, Store};
use crate::value::Value;

const STATE: &str = "stacks/1/here/app/state.json";
const RUNS: &str = "runs/1/here/app";
const AT_ONCE: LockWait = LockWait::Wait(Duration::ZERO);

#[derive(Default)]
struct Bucket(MemoryStore);

impl Bucket {
    fn backend(&self) -> StateBackend {
        StateBackend::new(
            Arc::new(self.0.clone()),
            crate::names::Environment { account: AccountId::new("1"), region: Region::new("here") },
        )
    }

    async fn load(&self) -> Result<Stored> {
        self.backend().load(&StackName::new("app")).await
    }

    async fn open_from(&self, seen: Stored, wait: LockWait) -> Result<Journal> {
        let holder = Holder::this_process("deploy", "arn:someone");
        Journal::open(&self.backend(), seen, holder, Duration::from_secs(60), wait, &CancellationToken::new()).await
    }

    async fn open(&self, wait: LockWait) -> Result<Journal> {
        self.open_from(self.load().await?, wait).await
    }

    async fn resources(&self) -> usize {
        self.load().await.unwrap().state.resources.len()
    }

    async fn overwrite(&self, key: &str, edit: impl FnOnce(String) -> String) {
        let object = self.0.get(key).await.unwrap().unwrap();
        let body = edit(String::from_utf8(object.body.to_vec()).unwrap());
        self.0.put(key, body.into(), Condition::At(&object.version)).await.unwrap();
    }
}

fn keep(number: usize) -> Entry {
    let properties = Value::from(&json!({"DisplayName": "x".repeat(500)}));
    let config =
        Config::new(Declaration::new(TypeName::new("AWS::SNS::Topic"), properties.clone()), properties, Vec::new());
    let record = Record::new(
        InstanceId::random(),
        crate::provider::ProviderId::CloudControl,
        Identifier::new(format!("topic-{number}")),
        config,
    );
    Entry::keep(&Address::new(format!("T{number}")), record)
}

async fn write(journal: &Journal, numbers: std::ops::Range<usize>) {
    for number in numbers {
        journal.record([keep(number)]);
        journal.flush().await.unwrap();
    }
}

#[tokio::test]
async fn a_closed_journal_leaves_one_object() {
    let bucket = Bucket::default();
    let journal = bucket.open(AT_ONCE).await.unwrap();
    write(&journal, 0..100).await;
    assert!(bucket.0.list(RUNS).await.unwrap().len() > 2, "a long journal is kept in segments");
    let state = journal.state();
    journal.close().await.unwrap();
    assert!(bucket.0.list(RUNS).await.unwrap().is_empty());
    assert_eq!(bucket.load().await.unwrap().state, state);
}

#[tokio::test]
async fn the_journals_of_killed_runs_add_up() {
    let bucket = Bucket::default();
    let first = bucket.open(AT_ONCE).await.unwrap();
    write(&first, 0..60).await;
    let id = first.state().id;
    drop(first);
    write(&bucket.open(LockWait::Break).await.unwrap(), 60..120).await;
    let stored = bucket.load().await.unwrap();
    assert_eq!((stored.state.resources.len(), stored.state.id), (120, id));
}

#[tokio::test]
async fn a_second_run_learns_who_holds_the_lock() {
    let bucket = Bucket::default();
    let _first = bucket.open(AT_ONCE).await.unwrap();
    let refusal = bucket.open(AT_ONCE).await.err().unwrap();
    assert_eq!(refusal.kind, ErrorKind::Locked);
    assert!(refusal.to_string().contains("locked by arn:someone, running deploy"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_starts_from_what_the_other_left() {
    let bucket = Bucket::default();
    let first = bucket.open(AT_ONCE).await.unwrap();
    let finish = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        write(&first, 0..1).await;
        first.close().await.unwrap();
    };
    let (second, ()) = tokio::join!(bucket.open(LockWait::Wait(Duration::from_secs(30))), finish);
    assert_eq!(second.unwrap().state().resources.len(), 1);
}

#[tokio::test]
async fn a_run_that_came_and_went_before_the_lock_is_not_overwritten() {
    let bucket = Bucket::default();
    let seen = bucket.load().await.unwrap();
    let other = bucket.open(AT_ONCE).await.unwrap();
    write(&other, 0..3).await;
    other.close().await.unwrap();
    write(&bucket.open_from(seen, AT_ONCE).await.unwrap(), 3..4).await;
    assert_eq!(bucket.resources().await, 4);
}

#[tokio::test]
async fn a_run_that_lost_its_lock_can_write_nothing_even_after_the_other_has_ended() {
    let bucket = Bucket::default();
    let sleeper = bucket.open(AT_ONCE).await.unwrap();
    write(&sleeper, 0..1).await;
    bucket.open(LockWait::Break).await.unwrap().close().await.unwrap();
    sleeper.record((1..100).map(keep));
    assert!(sleeper.flush().await.unwrap_err().to_string().contains("taken over"));
    assert!(sleeper.close().await.is_err());
    assert_eq!(bucket.resources().await, 1);
}

#[tokio::test]
async fn a_write_that_outlasts_the_lease_is_confirmed_by_another() {
    for (lease, writes) in [(Duration::from_secs(600), 1), (Duration::ZERO, 2)] {
        let (bucket, holder) = (Bucket::default(), Holder::this_process("deploy", "arn:someone"));
        let taken = writer::Writer::take(&bucket.backend(), bucket.load().await.unwrap(), &holder, lease).await;
        taken.unwrap().unwrap().0.append(vec![keep(0)]).await.unwrap();
        let stored = bucket.load().await.unwrap();
        assert_eq!((stored.lock.unwrap().0.writes, stored.state.resources.len()), (writes, 1));
    }
}

#[tokio::test]
async fn a_sleeper_that_wakes_to_close_harms_nothing() {
    let bucket = Bucket::default();
    let sleeper = bucket.open(AT_ONCE).await.unwrap();
    write(&sleeper, 0..60).await;
    let second = bucket.open(LockWait::Break).await.unwrap();
    write(&second, 60..120).await;
    assert!(sleeper.close().await.is_err());
    assert_eq!(bucket.resources().await, 120);
    write(&second, 120..121).await;
    second.close().await.unwrap();
    assert_eq!(bucket.resources().await, 121);
}

#[tokio::test]
async fn a_sleeper_that_wakes_to_close_does_not_revive_a_destroyed_stack() {
    for is_new in [true, false] {
        let bucket = Bucket::default();
        if !is_new {
            let first = bucket.open(AT_ONCE).await.unwrap();
            write(&first, 1..2).await;
            first.close().await.unwrap();
        }
        let sleeper = bucket.open(AT_ONCE).await.unwrap();
        write(&sleeper, 0..1).await;
        let destroyer = bucket.open(LockWait::Break).await.unwrap();
        destroyer.record(destroyer.state().resources.iter().map(|(address, record)| Entry::release(address, record)));
        destroyer.close_and_erase().await.unwrap();
        assert!(sleeper.close().await.is_err());
        assert!(bucket.backend().names().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn only_a_stack_that_holds_nothing_is_erased() {
    let bucket = Bucket::default();
    let journal = bucket.open(AT_ONCE).await.unwrap();
    write(&journal, 0..1).await;
    journal.close_and_erase().await.unwrap();
    let journal = bucket.open(AT_ONCE).await.unwrap();
    let (address, record) = journal.state().resources.pop_first().unwrap();
    journal.record([Entry::release(&address, &record)]);
    journal.close_and_erase().await.unwrap();
    assert!(bucket.backend().names().await.unwrap().is_empty());
}

#[tokio::test]
async fn damaged_or_newer_state_is_never_an_empty_stack() {
    type Edit = fn(String) -> String;
    let edits: [(Edit, &str); 6] = [
        (|text| text[..text.len() / 2].to_owned(), "is damaged"),
        (|_| String::new(), "is damaged"),
        (|_| "{}".to_owned(), "is damaged"),
        (|_| "[".repeat(100_000), "is damaged"),
        (|text| text.replace(r#""name": "app""#, r#""name": "other""#), "belongs to stack other"),
        (|text| text.replace(r#""format": 2"#, r#""format": 3"#), "has format 3"),
    ];
    for (edit, expected) in edits {
        let bucket = Bucket::default();
        let journal = bucket.open(AT_ONCE).await.unwrap();
        write(&journal, 0..1).await;
        journal.close().await.unwrap();
        bucket.overwrite(STATE, edit).await;
        let message = bucket.load().await.err().unwrap().to_string();
        assert!(message.contains(expected) && message.contains(STATE), "{message}");
    }
}

#[tokio::test]
async fn a_journal_with_a_piece_missing_is_damaged() {
    let bucket = Bucket::default();
    write(&bucket.open(AT_ONCE).await.unwrap(), 0..100).await;
    let segment = bucket.0.list(RUNS).await.unwrap().into_iter().find(|name| name != "lock.json").unwrap();
    bucket.0.delete(&format!("{RUNS}/{segment}"), None).await.unwrap();
    assert!(bucket.load().await.err().unwrap().to_string().contains("is missing"));
}

#[cfg(unix)]
#[test]
fn only_an_ended_process_on_this_host_is_known_dead() {
    let alive = Holder::this_process("deploy", "arn:someone");
    let mut child = std::process::Command::new("true").spawn().unwrap();
    child.wait().unwrap();
    let mut ended = alive.clone();
    ended.process.pid = child.id();
    let elsewhere = Holder { host: "another".into(), ..ended.clone() };
    assert_eq!([alive, ended, elsewhere].map(|holder| holder.is_known_dead()), [false, true, false]);
}
