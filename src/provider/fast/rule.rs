//! `AWS::Events::Rule`

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called, unless_missing};
use super::resource::{Document, Evidence, Kind, Resource, Tag, Tags, TakenName, parse};
use crate::aws::{CallError, Service, paginate};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::Events::Rule",
    parse: parse::<Rule>,
    on_taken_name: TakenName::Accepted,
    set_later: &["Targets"],
    permissions: &[
        "events:DeleteRule",
        "events:DescribeRule",
        "events:ListTagsForResource",
        "events:ListTargetsByRule",
        "events:PutRule",
        "events:PutTargets",
        "events:RemoveTargets",
        "events:TagResource",
        "iam:PassRole",
    ],
};

const DEFAULT_BUS: &str = "default";
const TARGETS_A_CALL: usize = 10;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Rule {
    name: String,
    description: Option<String>,
    event_bus_name: Option<String>,
    event_pattern: Option<Document>,
    role_arn: Option<String>,
    schedule_expression: Option<String>,
    state: Option<String>,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    targets: Vec<Target>,
}

/// The members that a template and the API spell alike.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Target {
    id: String,
    arn: String,
    dead_letter_config: Option<DeadLetterConfig>,
    input: Option<String>,
    input_path: Option<String>,
    input_transformer: Option<InputTransformer>,
    retry_policy: Option<RetryPolicy>,
    role_arn: Option<String>,
    sqs_parameters: Option<SqsParameters>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct DeadLetterConfig {
    arn: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct InputTransformer {
    input_paths_map: Option<BTreeMap<String, String>>,
    input_template: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct RetryPolicy {
    maximum_event_age_in_seconds: Option<u32>,
    maximum_retry_attempts: Option<u32>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct SqsParameters {
    message_group_id: String,
}

impl Rule {
    /// A template may name the bus by its ARN.
    fn bus(&self, api: &Api) -> &str {
        let bus = self.event_bus_name.as_deref().unwrap_or(DEFAULT_BUS);
        bus.strip_prefix(&api.arn("events", "event-bus/")).unwrap_or(bus)
    }

    fn arn(&self, api: &Api) -> String {
        match self.bus(api) {
            DEFAULT_BUS => api.arn("events", &format!("rule/{}", self.name)),
            bus => api.arn("events", &format!("rule/{bus}/{}", self.name)),
        }
    }

    async fn on_rule(&self, api: &Api, action: &str) -> Called<Json> {
        api.json(Service::EventBridge, action, json!({"Name": self.name, "EventBusName": self.bus(api)})).await
    }

    /// A target that is refused is reported inside a reply of success.
    async fn on_targets(&self, api: &Api, action: &str, member: &str, value: Json) -> Called<Json> {
        let request = json!({"Rule": self.name, "EventBusName": self.bus(api), member: value});
        let reply = api.json(Service::EventBridge, action, request).await?;
        let Some(failed) = reply.pointer("/FailedEntries/0") else { return Ok(reply) };
        let text = |name: &str| failed.get(name).and_then(Json::as_str);
        let message =
            format!("target {}: {}", text("TargetId").unwrap_or("?"), text("ErrorMessage").unwrap_or("refused"));
        Err(CallError::answered(400, text("ErrorCode"), Some(&message)))
    }
}

#[async_trait]
impl Resource for Rule {
    fn identifier(&self, api: &Api) -> Option<String> {
        (!self.bus(api).starts_with("arn:")).then(|| self.arn(api))
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let tags = async {
            self.on_rule(api, "DescribeRule").await?;
            api.json(Service::EventBridge, "ListTagsForResource", json!({"ResourceARN": self.arn(api)})).await
        };
        Ok(unless_missing(tags.await)?.map(|reply| Evidence::of_json_tags(reply.get("Tags"))))
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let request = json!({
            "Name": self.name,
            "Description": self.description,
            "EventBusName": self.bus(api),
            "EventPattern": self.event_pattern,
            "RoleArn": self.role_arn,
            "ScheduleExpression": self.schedule_expression,
            "State": self.state,
            "Tags": self.tags.with(mark),
        });
        api.json_once(Service::EventBridge, "PutRule", request).await.map(|_| Json::Null)
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        for targets in self.targets.chunks(TARGETS_A_CALL) {
            self.on_targets(api, "PutTargets", "Targets", json!(targets)).await?;
        }
        Ok(())
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let request = json!({"ResourceARN": self.arn(api), "Tags": [mark]});
        api.json(Service::EventBridge, "TagResource", request).await.map(|_| true)
    }

    /// EventBridge deletes only a rule with no targets.
    async fn delete(&self, api: &Api) -> Called<()> {
        let ids = paginate(|token: Option<String>| async move {
            let page = self.on_targets(api, "ListTargetsByRule", "NextToken", json!(token)).await?;
            let targets = page.get("Targets").and_then(Json::as_array).into_iter().flatten();
            let ids: Vec<Json> = targets.filter_map(|target| target.get("Id").cloned()).collect();
            Ok::<_, CallError>((ids, page.get("NextToken").and_then(Json::as_str).map(str::to_owned)))
        });
        for ids in ids.await?.chunks(TARGETS_A_CALL) {
            self.on_targets(api, "RemoveTargets", "Ids", json!(ids)).await?;
        }
        self.on_rule(api, "DeleteRule").await.map(drop)
    }

    async fn may_be_half_deleted(&self, _api: &Api) -> Called<bool> {
        Ok(true)
    }
}
