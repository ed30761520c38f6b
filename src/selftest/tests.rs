//! The self-test against the local cloud: as it is, and with each assumption broken in turn.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use bytes::Bytes;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{ASSUMPTIONS, Report, Selftest, Verdict};
use crate::accounts::{Accounts, Settings, StatePlace};
use crate::aws::Session;
use crate::error::{ErrorKind, Result};
use crate::local::LocalCloud;
use crate::local::controls::Fault;
use crate::redact::Redactor;
use crate::store::{Condition, MemoryStore, Object, Store, Version, Written};
use crate::value::Json;

/// Edits a JSON call, given its action, the request and, once there is one, the reply.
type Edit = fn(&str, &mut Json, Option<&mut Json>);

#[derive(Clone)]
struct Tampered(LocalCloud, Edit);

impl fmt::Debug for Tampered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tampered")
    }
}

impl HttpConnector for Tampered {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let Self(cloud, edit) = self.clone();
        let Some(action) = request.headers().get("x-amz-target").and_then(|target| target.rsplit('.').next()) else {
            return cloud.call(request);
        };
        let (action, mut sent) = (action.to_owned(), serde_json::from_slice(request.body().bytes().unwrap()).unwrap());
        edit(&action, &mut sent, None);
        *request.body_mut() = sent.to_string().into();
        HttpConnectorFuture::new(async move {
            let mut response = cloud.call(request).await?;
            let mut reply = serde_json::from_slice(response.body().bytes().unwrap()).unwrap();
            edit(&action, &mut sent, Some(&mut reply));
            *response.body_mut() = reply.to_string().into();
            Ok(response)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    OverwritesOnCreate,
    OverwritesNewer,
    DeletesNewer,
    ListsLate,
}

#[derive(Default)]
struct FlawedStore {
    inner: MemoryStore,
    flaw: Mutex<Option<Flaw>>,
}

impl FlawedStore {
    fn has(&self, flaw: Flaw) -> bool {
        *self.flaw.lock().unwrap() == Some(flaw)
    }
}

#[async_trait]
impl Store for FlawedStore {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.inner.get(key).await
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        let flaw =
            if matches!(condition, Condition::Absent) { Flaw::OverwritesOnCreate } else { Flaw::OverwritesNewer };
        let current = self.inner.get(key).await?.filter(|_| self.has(flaw));
        self.inner.put(key, body, current.as_ref().map_or(condition, |object| Condition::At(&object.version))).await
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        self.inner.delete(key, version.filter(|_| !self.has(Flaw::DeletesNewer))).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        if self.has(Flaw::ListsLate) { Ok(Vec::new()) } else { self.inner.list(folder).await }
    }

    fn address(&self, key: &str) -> String {
        self.inner.address(key)
    }
}

struct Account {
    cloud: LocalCloud,
    store: Arc<FlawedStore>,
    edit: Edit,
    iam_wait: Duration,
    interrupt: CancellationToken,
}

impl Account {
    fn new() -> Self {
        let cloud = LocalCloud::in_memory();
        cloud.set_pace(1.0);
        let (iam_wait, interrupt) = (Duration::from_secs(15), CancellationToken::new());
        Self { cloud, store: Arc::default(), edit: |_, _, _| {}, iam_wait, interrupt }
    }

    fn editing(edit: Edit) -> Self {
        Self { edit, ..Self::new() }
    }

    fn with(flaw: Flaw) -> Self {
        let account = Self::new();
        *account.store.flaw.lock().unwrap() = Some(flaw);
        account
    }

    async fn try_selftest(&self) -> Result<Report> {
        let connector = SharedHttpConnector::new(Tampered(self.cloud.clone(), self.edit));
        let session = Session::over(http_client_fn(move |_, _| connector.clone()), LocalCloud::default_region());
        let settings = Settings { state: StatePlace::Local(self.store.clone()), role_arn: None, schema_cache: None };
        let accounts = Accounts::connect(session, settings, Redactor::default()).await?;
        let regional = &accounts.at(&accounts.default_environment())?;
        let (iam_wait, interrupt) = (self.iam_wait, &self.interrupt);
        Selftest { regional, caller: "me", iam_wait, interrupt, on_finding: &|_| {} }.run().await
    }

    /// The assumptions that do not hold. Nothing may be left.
    async fn doubts(&self) -> Vec<(&'static str, Verdict, String)> {
        let report = self.try_selftest().await.unwrap();
        assert_eq!(report.leftovers, [""; 0]);
        assert_eq!(Vec::from_iter(self.cloud.resources().into_keys()), []);
        let doubts = report.findings.into_iter().filter(|finding| finding.verdict != Verdict::Holds);
        doubts.map(|finding| (finding.assumption, finding.verdict, finding.detail)).collect()
    }
}

fn forget_token_of(specimen: &str, request: &mut Json) {
    if is_about(request, specimen) {
        request.as_object_mut().unwrap().remove("ClientToken");
    }
}

fn is_about(request: &Json, words: &str) -> bool {
    request.to_string().contains(words)
}

fn edit_model(reply: Option<&mut Json>, edit: impl FnOnce(&mut Json)) {
    if let Some(text) = reply.and_then(|reply| reply.pointer_mut("/ResourceDescription/Properties")) {
        let mut model = text.as_str().unwrap().parse().unwrap();
        edit(&mut model);
        *text = model.to_string().into();
    }
}

fn edit_failure(reply: Option<&mut Json>, code: &str, changes: &Json) {
    if let Some(event) =
        reply.and_then(|reply| reply.get_mut("ProgressEvent")).filter(|event| event["ErrorCode"] == code)
    {
        json_patch::merge(event, changes);
    }
}

fn breaking_tokens() -> Vec<(&'static str, Account)> {
    vec![
        ("is replayed", Account::editing(|_, sent, _| forget_token_of("-replay", sent))),
        ("second request", Account::editing(|_, sent, _| forget_token_of("-conflict-2", sent))),
        ("that was sent", Account::editing(|_, sent, _| forget_token_of("-probe-sent", sent))),
        ("was not sent", Account::editing(|_, sent, _| forget_token_of("-probe-unsent", sent))),
        (
            "is listed",
            Account::editing(|action, _, reply| {
                if let (Some(reply), "ListResourceRequests") = (reply, action) {
                    *reply = json!({});
                }
            }),
        ),
    ]
}

fn breaking_handlers() -> Vec<(&'static str, Account)> {
    let taken_name: Edit = |_, _, reply| edit_failure(reply, "AlreadyExists", &json!({"OperationStatus": "SUCCESS"}));
    let slow_read: Edit = |action, sent, _| {
        if action == "GetResource" && is_about(sent, "-read") {
            sent["Identifier"] = "another".into();
        }
    };
    let vague_delete: Edit = |_, _, reply| {
        let is_second_delete = reply.as_deref().is_some_and(|reply| is_about(reply, "-missing"));
        edit_failure(reply.filter(|_| is_second_delete), "NotFound", &json!({"ErrorCode": "InvalidRequest"}));
    };
    let stale_base: Edit = |action, sent, _| {
        if action == "UpdateResource" && is_about(sent, "-base") {
            sent["PatchDocument"] = json!([{"op": "add", "path": "/RetentionInDays", "value": 1}]).to_string().into();
        }
    };
    let lenient_patch: Edit = |action, sent, _| {
        if action == "UpdateResource" && is_about(sent, "-create-only") {
            sent["PatchDocument"] = json!([{"op": "add", "path": "/Value", "value": "x"}]).to_string().into();
        }
    };
    let strict_patch: Edit = |action, sent, _| {
        if action == "UpdateResource" && is_about(sent, "AllowedPattern") {
            sent["PatchDocument"] = sent["PatchDocument"].as_str().unwrap().replace(r#""add""#, r#""replace""#).into();
        }
    };
    let edits = [
        ("taken name", taken_name),
        ("read soon", slow_read),
        ("missing resource", vague_delete),
        ("live resource", stale_base),
        ("create-only", lenient_patch),
        ("write-only", strict_patch),
    ];
    edits.map(|(claim, edit)| (claim, Account::editing(edit))).into()
}

fn breaking_the_rest() -> Vec<(&'static str, Account)> {
    let moving_arn: Edit = |action, sent, reply| {
        if action == "GetResource" && is_about(sent, "-early") {
            edit_model(reply, |model| model["Arn"] = format!("arn:{}", fastrand::u64(..)).into());
        }
    };
    let other_setting: Edit = |action, sent, _| {
        if action == "PutRetentionPolicy" && is_about(sent, "-fast") {
            sent["retentionInDays"] = 7.into();
        }
    };
    vec![
        ("two writers", Account::with(Flaw::OverwritesOnCreate)),
        ("stale write", Account::with(Flaw::OverwritesNewer)),
        ("stale delete", Account::with(Flaw::DeletesNewer)),
        ("shows at once", Account::with(Flaw::ListsLate)),
        ("before its handler ends", Account::editing(moving_arn)),
        ("spreads", Account { iam_wait: Duration::from_secs(2), ..Account::new() }),
        ("--fast", Account::editing(other_setting)),
    ]
}

#[tokio::test(start_paused = true)]
async fn every_assumption_holds_on_a_faithful_cloud() {
    let account = Account::new();
    assert_eq!(account.doubts().await, []);
    assert_eq!(account.store.list("selftest/123456789012/us-east-1").await.unwrap(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn breaking_an_assumption_breaks_its_verdict_and_no_other() {
    let mut covered = BTreeSet::new();
    for (words, account) in [breaking_tokens(), breaking_handlers(), breaking_the_rest()].into_iter().flatten() {
        let doubts = account.doubts().await;
        let [(claim, Verdict::Broken, _)] = doubts[..] else { panic!("{words}: {doubts:#?}") };
        assert!(claim.contains(words), "{words}: {doubts:#?}");
        covered.insert(claim);
    }
    assert_eq!(covered.len(), ASSUMPTIONS.len());
}

#[tokio::test(start_paused = true)]
async fn what_is_denied_is_untested_and_names_nobody() {
    let account = Account::new();
    let denial = Fault::refuse("AccessDeniedException", "arn:aws:iam::123456789012:user/someone is not authorized");
    account.cloud.set_hook(move |call| (call.service != "sts").then(|| denial.clone()));
    let doubts = account.doubts().await;
    assert_eq!(doubts.len(), ASSUMPTIONS.len() - 4, "only the store can be tried");
    for (claim, verdict, detail) in doubts {
        assert_eq!(verdict, Verdict::Untested, "{claim}");
        assert!(!detail.contains("123456789012") && !detail.contains("someone"), "{detail}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_run_still_removes_what_it_made() {
    let account = Account::new();
    let interrupt = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        assert!(!account.cloud.resources().is_empty());
        account.interrupt.cancel();
    };
    let (doubts, ()) = tokio::join!(account.doubts(), interrupt);
    assert!(doubts.iter().any(|(_, verdict, detail)| *verdict == Verdict::Untested && detail == "interrupted"));
}

#[tokio::test(start_paused = true)]
async fn a_running_self_test_keeps_a_second_one_out() {
    let account = Account::new();
    let second = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        account.try_selftest().await.err().map(|error| error.kind)
    };
    assert_eq!(tokio::join!(account.doubts(), second), (Vec::new(), Some(ErrorKind::Locked)));
}

#[tokio::test(start_paused = true)]
async fn the_next_run_removes_what_one_left_and_nothing_else() {
    let account = Account::new();
    account
        .cloud
        .set_hook(|call| (call.action == "DeleteResource").then(|| Fault::refuse("AccessDeniedException", "no")));
    assert_eq!(account.try_selftest().await.unwrap().leftovers.is_empty(), account.cloud.resources().is_empty());
    assert!(!account.cloud.resources().is_empty());

    account.cloud.clear_hook();
    let namesake = account.cloud.plant("AWS::Logs::LogGroup", json!({"LogGroupName": "cloudlane-selftest-mine"}));
    assert_eq!(account.try_selftest().await.unwrap().leftovers, [""; 0]);
    assert_eq!(Vec::from_iter(account.cloud.resources().into_keys().map(|key| key.identifier)), [namesake]);
}
