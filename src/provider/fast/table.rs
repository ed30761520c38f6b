//! `AWS::DynamoDB::Table`

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called, unless_missing, until};
use super::resource::{Evidence, Kind, Resource, Tag, Tags, TakenName, parse};
use crate::aws::{CallError, Fault, Service, paginate};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::DynamoDB::Table",
    parse: parse::<Table>,
    on_taken_name: TakenName::Refused,
    set_later: &["PointInTimeRecoverySpecification", "TimeToLiveSpecification"],
    permissions: &[
        "dynamodb:CreateTable",
        "dynamodb:DeleteTable",
        "dynamodb:DescribeTable",
        "dynamodb:DescribeTimeToLive",
        "dynamodb:ListTagsOfResource",
        "dynamodb:TagResource",
        "dynamodb:UpdateContinuousBackups",
        "dynamodb:UpdateTimeToLive",
    ],
};

/// What is serialised goes into `CreateTable` under the same names.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Table {
    #[serde(rename = "TableName")]
    name: String,
    attribute_definitions: Vec<AttributeDefinition>,
    key_schema: Vec<KeyElement>,
    billing_mode: Option<String>,
    deletion_protection_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    global_secondary_indexes: Vec<Index>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    local_secondary_indexes: Vec<Index>,
    provisioned_throughput: Option<Throughput>,
    #[serde(rename = "TableClass")]
    class: Option<String>,
    #[serde(rename = "SSESpecification")]
    encryption: Option<Encryption>,
    stream_specification: Option<Stream>,
    #[serde(skip_serializing)]
    point_in_time_recovery_specification: Option<Recovery>,
    #[serde(skip_serializing)]
    time_to_live_specification: Option<TimeToLive>,
    #[serde(default, skip_serializing)]
    tags: Tags,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct AttributeDefinition {
    attribute_name: String,
    attribute_type: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct KeyElement {
    attribute_name: String,
    key_type: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Index {
    #[serde(rename = "IndexName")]
    name: String,
    key_schema: Vec<KeyElement>,
    projection: Projection,
    provisioned_throughput: Option<Throughput>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Projection {
    projection_type: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    non_key_attributes: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Throughput {
    read_capacity_units: u64,
    write_capacity_units: u64,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Encryption {
    #[serde(rename(deserialize = "SSEEnabled", serialize = "Enabled"))]
    enabled: bool,
    #[serde(rename = "SSEType")]
    kind: Option<String>,
    #[serde(rename = "KMSMasterKeyId")]
    key: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Stream {
    stream_view_type: String,
    /// A template turns the stream on by declaring it.
    #[serde(skip_deserializing, default = "on")]
    stream_enabled: bool,
}

fn on() -> bool {
    true
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Recovery {
    #[serde(default)]
    point_in_time_recovery_enabled: bool,
    recovery_period_in_days: Option<u32>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct TimeToLive {
    enabled: bool,
    attribute_name: Option<String>,
}

impl Table {
    fn arn(&self, api: &Api) -> String {
        api.arn("dynamodb", &format!("table/{}", self.name))
    }

    async fn on_table(&self, api: &Api, action: &str) -> Called<Json> {
        api.json(Service::DynamoDb, action, json!({"TableName": self.name})).await
    }

    /// Until then DynamoDB refuses changes, and may not show the tags.
    async fn until_made(&self, api: &Api) -> Called<()> {
        until(|| async {
            let described = self.on_table(api, "DescribeTable").await?;
            let indexes = described.pointer("/Table/GlobalSecondaryIndexes").and_then(Json::as_array);
            let of_indexes = indexes.into_iter().flatten().filter_map(|index| index.get("IndexStatus"));
            let mut statuses = described.pointer("/Table/TableStatus").into_iter().chain(of_indexes);
            Ok(statuses.all(|status| status != "CREATING"))
        })
        .await
    }

    async fn set_expiry(&self, api: &Api, expiry: &TimeToLive) -> Called<()> {
        let request = json!({"TableName": self.name, "TimeToLiveSpecification": expiry});
        let Err(error) = api.json(Service::DynamoDb, "UpdateTimeToLive", request).await else { return Ok(()) };
        if error.fault != Fault::Refused {
            return Err(error);
        }
        // Turning it on twice is refused.
        let described = self.on_table(api, "DescribeTimeToLive").await?;
        let status = described.pointer("/TimeToLiveDescription/TimeToLiveStatus").and_then(Json::as_str);
        if matches!(status, Some("ENABLED" | "ENABLING")) { Ok(()) } else { Err(error) }
    }
}

#[async_trait]
impl Resource for Table {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(self.name.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let page = |token: Option<String>| async move {
            let request = json!({"ResourceArn": self.arn(api), "NextToken": token});
            let page = api.json(Service::DynamoDb, "ListTagsOfResource", request).await?;
            let tags = page.get("Tags").and_then(Json::as_array).cloned().unwrap_or_default();
            Ok::<_, CallError>((tags, page.get("NextToken").and_then(Json::as_str).map(str::to_owned)))
        };
        let tags = async {
            self.until_made(api).await?;
            paginate(page).await
        };
        Ok(unless_missing(tags.await)?.map(|tags| Evidence::of_json_tags(Some(&Json::Array(tags)))))
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let mut request = json!(self);
        if let Json::Object(members) = &mut request {
            members.insert("Tags".to_owned(), json!(self.tags.with(mark)));
        }
        let reply = api.json_once(Service::DynamoDb, "CreateTable", request).await?;
        Ok(json!({"Arn": self.arn(api), "StreamArn": reply.pointer("/TableDescription/LatestStreamArn")}))
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        self.until_made(api).await?;
        if let Some(expiry) = self.time_to_live_specification.as_ref().filter(|expiry| expiry.enabled) {
            self.set_expiry(api, expiry).await?;
        }
        let recovery = self.point_in_time_recovery_specification.as_ref();
        if let Some(recovery) = recovery.filter(|recovery| recovery.point_in_time_recovery_enabled) {
            let request = json!({"TableName": self.name, "PointInTimeRecoverySpecification": recovery});
            api.json(Service::DynamoDb, "UpdateContinuousBackups", request).await?;
        }
        Ok(())
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        let request = json!({"ResourceArn": self.arn(api), "Tags": [mark]});
        api.json(Service::DynamoDb, "TagResource", request).await.map(|_| true)
    }

    /// The name stays taken while the table is DELETING.
    async fn delete(&self, api: &Api) -> Called<()> {
        self.on_table(api, "DeleteTable").await?;
        until(|| async { Ok(unless_missing(self.on_table(api, "DescribeTable").await)?.is_none()) }).await
    }

    async fn may_be_half_deleted(&self, api: &Api) -> Called<bool> {
        let described = unless_missing(self.on_table(api, "DescribeTable").await)?;
        Ok(described.is_none_or(|table| table.pointer("/Table/TableStatus").is_some_and(|status| status == "DELETING")))
    }
}
