//! What tests and benchmarks can do to the cloud: slow it, break it, tamper with it and inspect it.
//!
//! Methods that take a type and an identifier work in the default region. They panic when misused.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::client::result::ConnectorError;
use fastrand::Rng;
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::schema::{ResourceType, strings};
pub use super::wire::Call;
use super::wire::{Answer, Refusal};
use super::world::{Change, HandlerFailure, Operation};
pub use super::world::{Key, Status, Verb};
use super::{Context, ForcedFailure, LocalCloud, cloud_control, lock, services};
use crate::names::{Identifier, TypeName};

/// What the hook does to a call.
#[derive(Clone, Debug)]
pub enum Fault {
    /// An error at once, with no effect.
    Refuse { status: u16, code: String, message: String },
    /// This answer, with no effect, as from a replica that lags.
    Reply(Json),
    /// The operation is accepted, changes nothing, and ends FAILED with this handler error code.
    Fail { code: String, message: String },
    /// The operation ends FAILED, though it did its work: a create leaves its resource.
    FailAfterEffect { code: String, message: String },
    /// The call takes effect, and the connection breaks before the reply.
    LoseReply,
    /// The call never arrives and never returns.
    HangBefore,
    /// The call takes effect and never returns.
    HangAfter,
}

impl Fault {
    pub fn refuse(code: &str, message: &str) -> Self {
        Self::Refuse { status: 400, code: code.to_owned(), message: message.to_owned() }
    }

    pub fn fail(code: &str, message: &str) -> Self {
        Self::Fail { code: code.to_owned(), message: message.to_owned() }
    }

    pub fn fail_after_effect(code: &str, message: &str) -> Self {
        Self::FailAfterEffect { code: code.to_owned(), message: message.to_owned() }
    }
}

impl Call {
    /// Whether this is a Cloud Control create, update or delete.
    pub fn is_mutation(&self) -> bool {
        matches!(self.action.as_str(), "CreateResource" | "UpdateResource" | "DeleteResource")
    }

    /// A create's desired state, an update's patch, or else null.
    pub fn document(&self) -> Json {
        let text = self.text("DesiredState").or_else(|| self.text("PatchDocument"));
        text.and_then(|text| text.parse().ok()).unwrap_or_default()
    }
}

/// A Cloud Control operation that was started. A replay or a refused call is none.
#[derive(Clone, Debug)]
pub struct Mutation {
    pub verb: Verb,
    pub type_name: TypeName,
    pub identifier: Option<Identifier>,
    pub client_token: Option<String>,
    /// See [`Call::document`].
    pub document: Json,
    pub status: Status,
    /// Since the cloud was made.
    pub started: Duration,
    pub ends: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct CallCounts {
    /// Throttled calls included.
    pub by_action: BTreeMap<String, usize>,
    pub throttled: usize,
}

type Hook = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

#[derive(Default)]
pub(super) struct Controls {
    latency: Duration,
    quota: Option<Quota>,
    hook: Option<Hook>,
    counts: CallCounts,
    /// By request token.
    documents: BTreeMap<String, Json>,
}

/// A token bucket that holds one second's calls.
struct Quota {
    per_second: f64,
    available: f64,
    refilled: Instant,
}

impl Quota {
    fn admits(&mut self) -> bool {
        let elapsed = std::mem::replace(&mut self.refilled, Instant::now()).elapsed();
        self.available = (self.available + elapsed.as_secs_f64() * self.per_second).min(self.per_second);
        let admitted = self.available >= 1.0;
        self.available -= f64::from(admitted);
        admitted
    }
}

impl Controls {
    fn fault_for(&mut self, call: &Call) -> Option<Fault> {
        *self.counts.by_action.entry(call.action.clone()).or_default() += 1;
        if call.service == "cloudcontrolapi" && self.quota.as_mut().is_some_and(|quota| !quota.admits()) {
            self.counts.throttled += 1;
            return Some(Fault::refuse("ThrottlingException", "Rate exceeded"));
        }
        self.hook.as_mut()?(call)
    }
}

impl LocalCloud {
    /// Makes every generated id, name and secret repeatable.
    pub fn seed(&self, seed: u64) {
        lock(&self.state).rng = Rng::with_seed(seed);
    }

    /// How long an operation takes, given the type and the properties.
    pub fn set_durations(&self, durations: impl Fn(&TypeName, &Json) -> Duration + Send + 'static) {
        lock(&self.state).durations = Box::new(durations);
    }

    /// The time of a round trip. A call takes effect halfway through.
    pub fn set_latency(&self, round_trip: Duration) {
        lock(&self.controls).latency = round_trip;
    }

    /// Throttles Cloud Control's calls, in all regions together, past this rate.
    pub fn set_quota(&self, calls_per_second: u32) {
        let per_second = f64::from(calls_per_second);
        lock(&self.controls).quota = Some(Quota { per_second, available: per_second, refilled: Instant::now() });
    }

    /// Shows `hook` each call that the quota admits. It may inspect and tamper with resources, but
    /// must not call the setters, [`Self::call_counts`] or [`Self::mutations`].
    pub fn set_hook(&self, hook: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        lock(&self.controls).hook = Some(Box::new(hook));
    }

    pub fn clear_hook(&self) {
        lock(&self.controls).hook = None;
    }

    pub fn call_counts(&self) -> CallCounts {
        lock(&self.controls).counts.clone()
    }

    /// Oldest first.
    pub fn mutations(&self) -> Vec<Mutation> {
        let origin = lock(&self.state).clock.origin;
        let operations: Vec<_> = self.inspect(|context| context.world.operations().cloned().collect());
        let documents = &lock(&self.controls).documents;
        let mutation = |operation: &Arc<Operation>| Mutation {
            verb: operation.verb,
            type_name: operation.type_name.clone(),
            identifier: operation.identifier.clone(),
            client_token: operation.client_token.clone(),
            document: documents.get(&operation.request_token).cloned().unwrap_or_default(),
            status: operation.status,
            started: operation.started.saturating_sub(origin),
            ends: operation.ends.saturating_sub(origin),
        };
        operations.iter().map(mutation).collect()
    }

    /// Every resource in every region, with its write-only values.
    pub fn resources(&self) -> BTreeMap<Key, Json> {
        self.inspect(|context| {
            context.world.resources().map(|found| (found.key.clone(), found.model.clone())).collect()
        })
    }

    pub fn resources_of(&self, type_name: &str) -> BTreeMap<Identifier, Json> {
        self.inspect(|context| {
            let resources = context.world.resources_of(context.region, type_name);
            resources.map(|found| (found.key.identifier.clone(), found.model.clone())).collect()
        })
    }

    /// Makes a resource behind the engine's back, without validating it.
    pub fn plant(&self, type_name: &str, properties: Json) -> Identifier {
        self.inspect(|context| {
            let mut resource = cloud_control::build(context, &bundled(type_name), properties);
            services::record_value(&mut resource, context.rng).expect("a valid secret");
            let identifier = resource.key.identifier.clone();
            context.world.put(resource);
            identifier
        })
    }

    /// Changes a resource behind the engine's back. A secret or a parameter gets a new version.
    pub fn edit(&self, type_name: &str, identifier: &str, change: impl FnOnce(&mut Json)) {
        self.inspect(|context| {
            let key = Key::new(context.region, type_name, identifier);
            let before = Arc::clone(context.world.resource(&key).expect("a resource to edit"));
            let mut model = before.model.clone();
            change(&mut model);
            let mut resource = cloud_control::revise(context, &bundled(type_name), &before, model);
            services::record_value(&mut resource, context.rng).expect("a valid secret");
            context.world.put(resource);
        });
    }

    pub fn remove(&self, type_name: &str, identifier: &str) {
        self.inspect(|context| {
            let key = Key::new(context.region, type_name, identifier);
            assert!(context.world.resource(&key).is_some(), "there is no {key:?} to remove");
            context.world.commit(Change::Remove(key));
        });
    }

    /// Moves this cloud's clock on, which ends running operations and leaves event times alone.
    /// Client tokens expire after 36 hours, and requests after 7 days.
    pub fn age(&self, by: Duration) {
        lock(&self.state).clock.origin += by;
    }

    /// Living resources that hold, as a whole value, the identifier of one that Cloud Control deleted.
    pub fn dangling_references(&self) -> Vec<(Key, Identifier)> {
        self.inspect(|Context { world, .. }| {
            let living: HashSet<&Identifier> = world.resources().map(|found| &found.key.identifier).collect();
            let deletes = world.operations().filter(|done| (done.verb, done.status) == (Verb::Delete, Status::Success));
            let mut gone: HashSet<&str> = deletes.filter_map(|done| Some(done.identifier.as_ref()?.as_str())).collect();
            gone.retain(|identifier| !living.contains(&Identifier::new(identifier)));
            let mentions =
                world.resources().flat_map(|found| strings(&found.model).into_iter().map(move |text| (found, text)));
            let dangling = mentions.filter(|(_, text)| gone.contains(text));
            dangling.map(|(found, text)| (found.key.clone(), Identifier::new(text))).collect()
        })
    }

    fn inspect<T>(&self, work: impl FnOnce(&mut Context<'_>) -> T) -> T {
        self.transact(&Self::default_region(), work).expect("a usable cloud")
    }

    pub(super) async fn answer_under_controls(&self, call: &Call) -> Result<Answer, ConnectorError> {
        let one_way = lock(&self.controls).latency / 2;
        travel(one_way).await;
        let fault = lock(&self.controls).fault_for(call);
        let failing = |code: &str, message: &str, takes_effect| {
            self.answer(call, Some(ForcedFailure { failure: HandlerFailure::new(code, message), takes_effect }))
        };
        let answer = match &fault {
            Some(Fault::HangBefore) => std::future::pending().await,
            Some(Fault::Refuse { status, code, message }) => {
                Err(Refusal { status: *status, ..Refusal::new(code, message) })
            }
            Some(Fault::Reply(reply)) => Ok(reply.clone()),
            Some(Fault::Fail { code, message }) => failing(code, message, false),
            Some(Fault::FailAfterEffect { code, message }) => failing(code, message, true),
            Some(Fault::LoseReply | Fault::HangAfter) | None => self.answer(call, None),
        };
        let request_token =
            answer.as_ref().ok().and_then(|reply| reply.pointer("/ProgressEvent/RequestToken")?.as_str());
        if let Some(token) = request_token.filter(|_| call.is_mutation()) {
            lock(&self.controls).documents.insert(token.to_owned(), call.document());
        }
        travel(one_way).await;
        match fault {
            Some(Fault::HangAfter) => std::future::pending().await,
            Some(Fault::LoseReply) => Err(ConnectorError::io("the connection broke before the reply".into())),
            _ => Ok(answer),
        }
    }
}

/// Even a sleep of no time waits for the timer's next tick.
async fn travel(time: Duration) {
    if !time.is_zero() {
        sleep(time).await;
    }
}

fn bundled(type_name: &str) -> Arc<ResourceType> {
    ResourceType::find(&TypeName::new(type_name)).expect("a bundled type")
}
