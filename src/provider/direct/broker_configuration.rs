//! `AWS::AmazonMQ::ConfigurationAssociation`
//!
//! A broker's new configuration is only pending until it reboots. CloudFormation's handler reboots
//! it, and so does this.

use async_trait::async_trait;
use http::Method;
use serde_json::json;

use super::{Created, DirectProvider, Job, required, text};
use crate::aws::{Call, CallError, Service, wait_for};
use crate::names::Identifier;
use crate::provider::Failure;
use crate::value::Json;

pub struct BrokerConfiguration;

async fn send(job: &Job<'_>, call: Call) -> Result<Json, CallError> {
    job.session.send(&call).await?.json()
}

async fn describe(job: &Job<'_>, broker: &str) -> Result<Json, CallError> {
    send(job, Call::rest(Service::Mq, Method::GET, &["v1", "brokers", broker])).await
}

/// `None` while the broker is starting or rebooting.
fn settled(broker: Json) -> Option<Json> {
    let state = text(&broker, "/brokerState");
    (!matches!(state.as_deref(), Some("CREATION_IN_PROGRESS" | "REBOOT_IN_PROGRESS"))).then_some(broker)
}

#[async_trait]
impl DirectProvider for BrokerConfiguration {
    fn create_only(&self) -> &[&'static str] {
        &["Broker"]
    }

    fn permissions(&self) -> &[&'static str] {
        &["mq:DescribeBroker", "mq:RebootBroker", "mq:UpdateBroker"]
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let broker = required(properties, "/Broker")?;
        let id = required(properties, "/Configuration/Id")?;
        let wanted = json!({"id": id, "revision": properties.pointer("/Configuration/Revision")});
        let is_applied = |broker: &Json| {
            let at = |stage| broker.get("configurations")?.get(stage).filter(|found| !found.is_null());
            let is_wanted = |found: &Json| ["id", "revision"].iter().all(|key| found.get(key) == wanted.get(key));
            at("current").is_some_and(is_wanted) && at("pending").is_none_or(is_wanted)
        };

        let before = wait_for(|| async { describe(job, &broker).await.map(settled) }).await;
        if !is_applied(&before.map_err(|error| job.unread(&error))?) {
            let update = Call::rest(Service::Mq, Method::PUT, &["v1", "brokers", &broker]);
            send(job, update.body(&json!({"configuration": wanted}))).await.map_err(|error| job.failed(&error))?;
            let reboot = Call::rest(Service::Mq, Method::POST, &["v1", "brokers", &broker, "reboot"]).once();
            send(job, reboot).await.map_err(|error| job.failed(&error))?;

            // A broker may still say that it is running just after it was told to reboot.
            let is_yet_to_reboot = |broker: &Json| {
                text(broker, "/brokerState").as_deref() == Some("RUNNING")
                    && broker.pointer("/configurations/pending").is_some_and(|pending| !pending.is_null())
                    && !is_applied(broker)
            };
            let rebooted = |broker| settled(broker).filter(|broker| !is_yet_to_reboot(broker));
            let after = wait_for(|| async { describe(job, &broker).await.map(rebooted) }).await;
            let after = after.map_err(|error| Failure::in_doubt(&error))?;
            if !is_applied(&after) {
                let state = text(&after, "/brokerState").unwrap_or_default();
                return Err(Failure::rejected(format!("broker {broker} is {state}, without the configuration {id}")));
            }
        }
        Ok(Identifier::new(broker).into())
    }

    async fn update(&self, job: &Job<'_>, _: &Json, after: &Json) -> Result<(), Failure> {
        self.create(job, after).await.map(drop)
    }

    /// A broker always has a configuration, so it keeps this one.
    async fn delete(&self, _: &Job<'_>, _: &Json) -> Result<(), Failure> {
        Ok(())
    }
}
