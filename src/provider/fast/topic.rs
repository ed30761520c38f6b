//! `AWS::SNS::Topic`, and `AWS::SNS::TopicInlinePolicy`, which an `AWS::SNS::TopicPolicy` becomes.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called, unless_missing};
use super::resource::{
    Document, Empty, Evidence, Kind, Resource, Tag, Tags, TakenName, parse, tag_fields, text_members,
};
use crate::aws::{Service, xml};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::SNS::Topic",
    parse: parse::<Topic>,
    on_taken_name: TakenName::Accepted,
    set_later: &[],
    permissions: &[
        "sns:CreateTopic",
        "sns:DeleteTopic",
        "sns:GetTopicAttributes",
        "sns:ListTagsForResource",
        "sns:TagResource",
    ],
};

pub const POLICY_KIND: Kind = Kind {
    type_name: "AWS::SNS::TopicInlinePolicy",
    parse: parse::<TopicPolicy>,
    on_taken_name: TakenName::Overwritten,
    set_later: &[],
    permissions: &["sns:GetTopicAttributes", "sns:SetTopicAttributes"],
};

/// What is serialised is the topic's attributes.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Topic {
    #[serde(rename = "TopicName", skip_serializing)]
    name: String,
    #[serde(default, skip_serializing)]
    tags: Tags,
    #[serde(default, skip_serializing, rename = "Subscription")]
    _subscriptions: Empty,
    // SNS refuses these two for a standard topic, even as false.
    #[serde(default, rename = "FifoTopic", skip_serializing_if = "std::ops::Not::not")]
    fifo: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    content_based_deduplication: bool,
    display_name: Option<String>,
    fifo_throughput_scope: Option<String>,
    kms_master_key_id: Option<String>,
    signature_version: Option<String>,
    tracing_config: Option<String>,
}

impl Topic {
    fn arn(&self, api: &Api) -> String {
        api.arn("sns", &self.name)
    }
}

async fn attributes(api: &Api, arn: &str) -> Called<Option<String>> {
    unless_missing(api.query(Service::Sns, "GetTopicAttributes", &[("TopicArn", arn)]).await)
}

#[async_trait]
impl Resource for Topic {
    fn identifier(&self, api: &Api) -> Option<String> {
        Some(self.arn(api))
    }

    /// Tags are asked for second, since SNS allows only ten such calls a second.
    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let arn = self.arn(api);
        if attributes(api, &arn).await?.is_none() {
            return Ok(None);
        }
        let tags = unless_missing(api.query(Service::Sns, "ListTagsForResource", &[("ResourceArn", &arn)]).await)?;
        tags.as_deref().map(Evidence::of_xml_tags).transpose()
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let mut fields = tag_fields(&self.tags.with(mark));
        fields.push(("Name".to_owned(), self.name.clone()));
        for ((name, value), number) in text_members(self).into_iter().zip(1..) {
            fields.push((format!("Attributes.entry.{number}.key"), name));
            fields.push((format!("Attributes.entry.{number}.value"), value));
        }
        api.query_once(Service::Sns, "CreateTopic", fields).await?;
        Ok(json!({"TopicName": self.name}))
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let (arn, Tag { key, value }) = (self.arn(api), mark);
        let fields = [("ResourceArn", arn.as_str()), ("Tags.member.1.Key", key), ("Tags.member.1.Value", value)];
        api.query(Service::Sns, "TagResource", &fields).await.map(|_| true)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        api.query(Service::Sns, "DeleteTopic", &[("TopicArn", &self.arn(api))]).await.map(drop)
    }
}

const DEFAULT_POLICY_ID: &str = "__default_policy_ID";
const DEFAULT_STATEMENT_ID: &str = "__default_statement_ID";

/// A topic always has a policy. This resource exists while that is not the one it was made with.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct TopicPolicy {
    topic_arn: String,
    policy_document: Document,
}

impl TopicPolicy {
    fn setting<'a>(&'a self, policy: &'a str) -> [(&'a str, &'a str); 3] {
        [("TopicArn", &self.topic_arn), ("AttributeName", "Policy"), ("AttributeValue", policy)]
    }
}

fn owner_only(api: &Api) -> Json {
    json!({"StringEquals": {"AWS:SourceOwner": api.account}})
}

/// `AddPermission` and the console keep the default's ids while they change what it allows.
fn is_default(api: &Api, policy: &Json) -> bool {
    let is_untouched = |statement: &Json| {
        statement.get("Sid").is_some_and(|id| id == DEFAULT_STATEMENT_ID)
            && statement.get("Condition") == Some(&owner_only(api))
    };
    let statements = policy.get("Statement").and_then(Json::as_array);
    policy.get("Id").is_some_and(|id| id == DEFAULT_POLICY_ID)
        && statements.is_some_and(|statements| statements.iter().all(is_untouched))
}

#[async_trait]
impl Resource for TopicPolicy {
    fn identifier(&self, api: &Api) -> Option<String> {
        self.topic_arn.starts_with(&api.arn("sns", "")).then(|| self.topic_arn.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let Some(reply) = attributes(api, &self.topic_arn).await? else { return Ok(None) };
        let mut entries = xml::records(&reply, "Attributes")?.into_iter();
        let policy = entries.find(|entry| entry.get("key").is_some_and(|key| key == "Policy"));
        let policy = policy.and_then(|entry| entry.get("value").map(|text| Evidence::of_document(text)));
        Ok(policy.filter(|policy| !matches!(policy, Evidence::Document(policy) if is_default(api, policy))))
    }

    async fn claim(&self, api: &Api, _: &Tag) -> Called<Json> {
        let policy = self.policy_document.text();
        let fields = self.setting(&policy).map(|(name, value)| (name.to_owned(), value.to_owned()));
        api.query_once(Service::Sns, "SetTopicAttributes", fields).await.map(|_| Json::Null)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        let actions = [
            "SNS:GetTopicAttributes",
            "SNS:SetTopicAttributes",
            "SNS:AddPermission",
            "SNS:RemovePermission",
            "SNS:DeleteTopic",
            "SNS:Subscribe",
            "SNS:ListSubscriptionsByTopic",
            "SNS:Publish",
        ];
        let statement = json!({
            "Sid": DEFAULT_STATEMENT_ID,
            "Effect": "Allow",
            "Principal": {"AWS": "*"},
            "Action": actions,
            "Resource": self.topic_arn,
            "Condition": owner_only(api),
        });
        let default = json!({"Version": "2008-10-17", "Id": DEFAULT_POLICY_ID, "Statement": [statement]}).to_string();
        api.query(Service::Sns, "SetTopicAttributes", &self.setting(&default)).await.map(drop)
    }
}
