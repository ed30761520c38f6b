//! `AWS::SQS::Queue`, and `AWS::SQS::QueueInlinePolicy`, which an `AWS::SQS::QueuePolicy` becomes.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called, unless_missing};
use super::resource::{Document, Evidence, Kind, Resource, Tag, Tags, TakenName, parse, tag_map, text_members};
use crate::aws::{Service, wait_for};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::SQS::Queue",
    parse: parse::<Queue>,
    on_taken_name: TakenName::Accepted,
    set_later: &[],
    permissions: &["sqs:CreateQueue", "sqs:DeleteQueue", "sqs:ListQueueTags", "sqs:TagQueue"],
};

pub const POLICY_KIND: Kind = Kind {
    type_name: "AWS::SQS::QueueInlinePolicy",
    parse: parse::<QueuePolicy>,
    on_taken_name: TakenName::Overwritten,
    set_later: &[],
    permissions: &["sqs:GetQueueAttributes", "sqs:SetQueueAttributes"],
};

/// What is serialised is the queue's attributes.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Queue {
    #[serde(rename = "QueueName", skip_serializing)]
    name: String,
    #[serde(default, skip_serializing)]
    tags: Tags,
    // SQS refuses these two for a standard queue, even as false.
    #[serde(default, rename = "FifoQueue", skip_serializing_if = "std::ops::Not::not")]
    fifo: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    content_based_deduplication: bool,
    deduplication_scope: Option<String>,
    delay_seconds: Option<u32>,
    fifo_throughput_limit: Option<String>,
    kms_data_key_reuse_period_seconds: Option<u32>,
    kms_master_key_id: Option<String>,
    maximum_message_size: Option<u32>,
    message_retention_period: Option<u32>,
    receive_message_wait_time_seconds: Option<u32>,
    redrive_allow_policy: Option<Document>,
    redrive_policy: Option<Document>,
    sqs_managed_sse_enabled: Option<bool>,
    visibility_timeout: Option<u32>,
}

fn url_of(api: &Api, name: &str) -> String {
    let region = api.session.region();
    format!("https://sqs.{region}.{}/{}/{name}", region.partition().url_suffix, api.account)
}

impl Queue {
    fn url(&self, api: &Api) -> String {
        url_of(api, &self.name)
    }
}

#[async_trait]
impl Resource for Queue {
    fn identifier(&self, api: &Api) -> Option<String> {
        Some(self.url(api))
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let reply = unless_missing(api.json(Service::Sqs, "ListQueueTags", json!({"QueueUrl": self.url(api)})).await)?;
        Ok(reply.map(|reply| Evidence::of_json_tags(reply.get("Tags"))))
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let attributes = Some(text_members(self)).filter(|attributes| !attributes.is_empty());
        let request = json!({"QueueName": self.name, "Attributes": attributes, "tags": tag_map(&self.tags.with(mark))});
        api.json_once(Service::Sqs, "CreateQueue", request).await?;
        Ok(json!({"Arn": api.arn("sqs", &self.name), "QueueName": self.name}))
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let request = json!({"QueueUrl": self.url(api), "Tags": {&mark.key: mark.value}});
        api.json(Service::Sqs, "TagQueue", request).await.map(|_| true)
    }

    /// A deleted queue may go on answering for a minute, and its name would then seem taken.
    async fn delete(&self, api: &Api) -> Called<()> {
        api.json(Service::Sqs, "DeleteQueue", json!({"QueueUrl": self.url(api)})).await?;
        wait_for(|| async { Ok(self.look(api).await?.is_none().then_some(())) }).await
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct QueuePolicy {
    queue: String,
    policy_document: Document,
}

impl QueuePolicy {
    fn setting(&self, policy: &str) -> Json {
        json!({"QueueUrl": self.queue, "Attributes": {"Policy": policy}})
    }
}

#[async_trait]
impl Resource for QueuePolicy {
    fn identifier(&self, api: &Api) -> Option<String> {
        self.queue.starts_with(&url_of(api, "")).then(|| self.queue.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let request = json!({"QueueUrl": self.queue, "AttributeNames": ["Policy"]});
        let reply = unless_missing(api.json(Service::Sqs, "GetQueueAttributes", request).await)?.unwrap_or_default();
        let policy = reply.pointer("/Attributes/Policy").and_then(Json::as_str).filter(|text| !text.is_empty());
        Ok(policy.map(Evidence::of_document))
    }

    async fn claim(&self, api: &Api, _: &Tag) -> Called<Json> {
        let request = self.setting(&self.policy_document.text());
        api.json_once(Service::Sqs, "SetQueueAttributes", request).await.map(|_| Json::Null)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        api.json(Service::Sqs, "SetQueueAttributes", self.setting("")).await.map(drop)
    }
}
