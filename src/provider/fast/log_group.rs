//! `AWS::Logs::LogGroup`

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, Called, unless_missing};
use super::resource::{Evidence, Kind, Resource, Tag, Tags, TakenName, parse, tag_map};
use crate::aws::Service;
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::Logs::LogGroup",
    parse: parse::<LogGroup>,
    on_taken_name: TakenName::Refused,
    set_later: &["RetentionInDays"],
    permissions: &[
        "logs:CreateLogGroup",
        "logs:DeleteLogGroup",
        "logs:ListTagsForResource",
        "logs:PutRetentionPolicy",
        "logs:TagResource",
    ],
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct LogGroup {
    #[serde(rename = "LogGroupName")]
    name: String,
    #[serde(rename = "LogGroupClass")]
    class: Option<String>,
    kms_key_id: Option<String>,
    retention_in_days: Option<u32>,
    #[serde(default)]
    tags: Tags,
}

impl LogGroup {
    /// As the tagging calls take it. The attribute ends in `:*`.
    fn arn(&self, api: &Api) -> String {
        api.arn("logs", &format!("log-group:{}", self.name))
    }
}

#[async_trait]
impl Resource for LogGroup {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(self.name.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let reply = api.json(Service::Logs, "ListTagsForResource", json!({"resourceArn": self.arn(api)})).await;
        Ok(unless_missing(reply)?.map(|reply| Evidence::of_json_tags(reply.get("tags"))))
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let request = json!({
            "logGroupName": self.name,
            "kmsKeyId": self.kms_key_id,
            "logGroupClass": self.class,
            "tags": tag_map(&self.tags.with(mark)),
        });
        api.json_once(Service::Logs, "CreateLogGroup", request).await?;
        Ok(json!({"Arn": format!("{}:*", self.arn(api))}))
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        let Some(days) = self.retention_in_days else { return Ok(()) };
        let request = json!({"logGroupName": self.name, "retentionInDays": days});
        api.json(Service::Logs, "PutRetentionPolicy", request).await.map(drop)
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let request = json!({"resourceArn": self.arn(api), "tags": {&mark.key: mark.value}});
        api.json(Service::Logs, "TagResource", request).await.map(|_| true)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        api.json(Service::Logs, "DeleteLogGroup", json!({"logGroupName": self.name})).await.map(drop)
    }
}
