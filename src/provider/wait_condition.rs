//! `AWS::CloudFormation::WaitCondition`: waiting for the signals that are PUT to a handle's URL.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::direct::signal_key;
use super::{Data, Failure, Mutation, Outcome, Progress, Provider, Request, Responses};
use crate::names::Identifier;
use crate::store::{S3Store, Store};
use crate::value::{Json, Revealed, Value};

pub const WAIT_CONDITION: &str = "AWS::CloudFormation::WaitCondition";

const LONGEST_TIMEOUT: Duration = Duration::from_hours(12);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct WaitCondition {
    pub responses: Responses,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Signal {
    status: String,
    unique_id: Json,
    #[serde(default)]
    data: Json,
    #[serde(default)]
    reason: Json,
}

#[derive(Default)]
struct Received {
    /// The data of each sender.
    successes: BTreeMap<String, String>,
    has_malformed: bool,
}

impl Received {
    /// As in CloudFormation, what is no signal is passed over, and a sender counts once.
    fn take(&mut self, body: &[u8]) -> Result<(), Failure> {
        match serde_json::from_slice::<Signal>(body) {
            Ok(signal) if signal.status == "SUCCESS" => {
                self.successes.entry(text(&signal.unique_id)).or_insert_with(|| text(&signal.data));
            }
            Ok(Signal { status, unique_id, reason, .. }) if status == "FAILURE" => {
                return Err(Failure::rejected(format!("{} signalled a failure: {}", text(&unique_id), text(&reason))));
            }
            _ => self.has_malformed = true,
        }
        Ok(())
    }
}

fn text(value: &Json) -> String {
    Value::from(value).as_text().unwrap_or_default().to_owned()
}

async fn wait(store: &S3Store, key: &str, count: usize, timeout: Duration) -> Result<Received, Failure> {
    let (started, mut received, mut seen) = (Instant::now(), Received::default(), None);
    loop {
        let is_last_look = started.elapsed() >= timeout;
        let newest = store.get(key).await.map_err(|error| Failure::rejected(error.to_string()))?;
        if let Some(newest) = newest.filter(|object| seen.as_ref() != Some(&object.version)) {
            // Each signal overwrites the last, so those that came between two looks are earlier versions.
            let earlier =
                store.versions(key).await.inspect_err(|error| tracing::warn!("signals may be missed: {error}"));
            earlier.iter().flatten().chain([&newest.body]).try_for_each(|body| received.take(body))?;
            seen = Some(newest.version);
        }
        if received.successes.len() >= count {
            return Ok(received);
        }
        if is_last_look {
            let (came, timeout) = (received.successes.len(), humantime::format_duration(timeout));
            let malformed = if received.has_malformed { ", and something that is no valid signal" } else { "" };
            return Err(Failure::rejected(format!("{came} of {count} signals came within {timeout}{malformed}")));
        }
        sleep((started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}

impl WaitCondition {
    async fn signals(&self, properties: &Json) -> Result<BTreeMap<String, String>, Failure> {
        let field = |name: &str| properties.get(name).map(text);
        let count = field("Count").map_or(Ok(1), |count| count.parse());
        let count: usize = count.map_err(|_| Failure::rejected("its Count must be a whole number"))?;
        if count == 0 {
            return Ok(BTreeMap::new());
        }
        let timeout = field("Timeout").and_then(|seconds| seconds.trim().parse().ok()).map(Duration::from_secs);
        let timeout = timeout.filter(|timeout| *timeout <= LONGEST_TIMEOUT);
        let timeout =
            timeout.ok_or_else(|| Failure::rejected("its Timeout must be a number of seconds up to 43200"))?;
        let key = field("Handle").as_deref().and_then(signal_key);
        let key =
            key.ok_or_else(|| Failure::rejected("its Handle must be a WaitConditionHandle that cloudlane made"))?;
        match &self.responses {
            Responses::Bucket(store) => Ok(wait(store, &key, count, timeout).await?.successes),
            Responses::Simulated => Ok(BTreeMap::new()),
        }
    }
}

#[async_trait]
impl Provider for WaitCondition {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        let Mutation::Create { properties } = mutation else { return Ok(Progress::Done(Outcome::default())) };
        let signals = json!(self.signals(properties.expose()).await?).to_string();
        let identifier = Identifier::new(format!("{}/{}/{}", request.stack_id, request.token, request.address));
        let attributes = Revealed::new(json!({"Data": signals, "Id": identifier}));
        Ok(Progress::Done(Outcome { identifier: Some(identifier), data: Some(Data { attributes, no_echo: false }) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_counts_once_and_a_failure_ends_the_wait() {
        let mut received = Received::default();
        let signal = |status, id: Json| json!({"Status": status, "UniqueId": id, "Data": "up", "Reason": "disk full"});
        for body in
            [signal("SUCCESS", json!("a")), signal("SUCCESS", json!("a")), signal("SUCCESS", json!(2)), json!([])]
        {
            received.take(body.to_string().as_bytes()).unwrap();
        }
        assert_eq!((json!(received.successes), received.has_malformed), (json!({"2": "up", "a": "up"}), true));
        let failure = received.take(signal("FAILURE", json!("b")).to_string().as_bytes()).unwrap_err();
        assert_eq!(failure.message, "b signalled a failure: disk full");
    }
}
