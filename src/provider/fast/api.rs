//! The calls of one account and region, and what their errors mean across the services.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::aws::{Call, CallError, Service, Session};
use crate::names::{AccountId, TypeName};
use crate::value::Json;

pub type Called<T> = Result<T, CallError>;

/// Each service's code for a resource that does not exist.
const MISSING: &[&str] = &[
    "AWS.SimpleQueueService.NonExistentQueue",
    "NoSuchBucket",
    "NoSuchEntity",
    "NotFound",
    "QueueDoesNotExist",
    "ResourceNotFound",
    "ResourceNotFoundException",
];
/// Each service's code for a name that is taken.
const TAKEN: &[&str] = &[
    "BucketAlreadyExists",
    "BucketAlreadyOwnedByYou",
    "EntityAlreadyExists",
    "QueueAlreadyExists",
    "QueueNameExists",
    "ResourceAlreadyExistsException",
];
/// Another change of the same resource is under way.
const BUSY: &[&str] = &[
    "ConcurrentAccess",
    "ConcurrentModification",
    "ConcurrentModificationException",
    "ContinuousBackupsUnavailableException",
    "EntityTemporarilyUnmodifiable",
    "OperationAbortedException",
    "ResourceInUseException",
];
const BUSY_PATIENCE: Duration = Duration::from_secs(120);
/// These services are eventually consistent, so what was made a moment ago may seem to be missing.
const LAG_PATIENCE: Duration = Duration::from_secs(6);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Api {
    pub session: Session,
    pub account: AccountId,
    /// The type that the calls are made for.
    pub type_name: TypeName,
}

impl Api {
    pub fn arn(&self, service: &str, resource: &str) -> String {
        let region = if service == "iam" { "" } else { self.session.region().as_str() };
        format!("arn:{}:{service}:{region}:{}:{resource}", self.session.region().partition().name, self.account)
    }

    /// The user agent shows in CloudTrail, where it tells these calls from those made by hand.
    fn with_agent(&self, call: Call) -> Call {
        let type_name = self.type_name.as_str().replace("::", ".");
        call.header("user-agent", format!("cloudlane/{} type/{type_name}", env!("CARGO_PKG_VERSION")))
    }

    pub async fn send(&self, call: Call) -> Called<Json> {
        self.session.send(&self.with_agent(call)).await?.json()
    }

    async fn send_for_xml(&self, call: Call) -> Called<String> {
        Ok(self.session.send(&self.with_agent(call)).await?.text())
    }

    pub async fn json(&self, service: Service, action: &str, body: Json) -> Called<Json> {
        self.send(Call::json(service, action, &without_nulls(body))).await
    }

    pub async fn query(&self, service: Service, action: &str, fields: &[(&str, &str)]) -> Called<String> {
        self.send_for_xml(Call::query(service, action, fields)).await
    }

    /// For the call that takes a name. After a lost reply, only a look can say whether to send it again.
    pub async fn json_once(&self, service: Service, action: &str, body: Json) -> Called<Json> {
        self.send(Call::json(service, action, &without_nulls(body)).once()).await
    }

    pub async fn query_once(
        &self,
        service: Service,
        action: &str,
        fields: impl IntoIterator<Item = (String, String)>,
    ) -> Called<String> {
        self.send_for_xml(Call::query(service, action, &Vec::from_iter(fields)).once()).await
    }
}

/// A member that a template leaves out is left out of the call.
fn without_nulls(mut value: Json) -> Json {
    match &mut value {
        Json::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(|member| *member = without_nulls(member.take()));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| *item = without_nulls(item.take())),
        _ => {}
    }
    value
}

fn is_among(codes: &[&str], error: &CallError) -> bool {
    codes.iter().any(|code| error.is(code))
}

pub fn is_missing(error: &CallError) -> bool {
    is_among(MISSING, error)
}

pub fn is_taken(error: &CallError) -> bool {
    is_among(TAKEN, error) || error.message.to_lowercase().contains("already exists")
}

pub fn unless_missing<T>(reply: Called<T>) -> Called<Option<T>> {
    match reply {
        Err(error) if is_missing(&error) => Ok(None),
        reply => reply.map(Some),
    }
}

/// How long to go on with calls that need something which was just made.
pub fn while_lagging(error: &CallError) -> Duration {
    if is_missing(error) { LAG_PATIENCE } else { Duration::ZERO }
}

pub fn while_busy(error: &CallError) -> Duration {
    // DynamoDB changes only so many tables at once, and has one code for that and for its quotas.
    let is_crowded = error.is("LimitExceededException") && error.message.contains("simultaneous");
    if is_crowded || is_among(BUSY, error) { BUSY_PATIENCE } else { Duration::ZERO }
}

/// Calls `is_so` until it holds. The services that are asked allow hundreds of such reads a second,
/// and these waits are short, so the pause need not grow.
pub async fn until<F: Future<Output = Called<bool>>>(is_so: impl Fn() -> F) -> Called<()> {
    while !is_so().await? {
        sleep(FIRST_PAUSE).await;
    }
    Ok(())
}

/// Makes the calls again for as long as `patience` allows for their error.
pub async fn patiently<T, F: Future<Output = Called<T>>>(
    patience: impl Fn(&CallError) -> Duration,
    calls: impl Fn() -> F,
) -> Called<T> {
    let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match calls().await {
            Err(error) if began.elapsed() < patience(&error) => sleep(pause).await,
            reply => return reply,
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
