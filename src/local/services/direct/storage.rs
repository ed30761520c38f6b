//! Log groups, tables, and the code of functions.

use std::io::{Cursor, read_to_string};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::{Kind, members, tag_map, tags_in, tags_of};
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::Resource;
use crate::local::{Context, facts, pace};

const MISSING: &str = "ResourceNotFoundException";
const LOG_GROUP: Kind = Kind("AWS::Logs::LogGroup", MISSING);
const TABLE: Kind = Kind("AWS::DynamoDB::Table", MISSING);
const FUNCTION: Kind = Kind("AWS::Lambda::Function", MISSING);

/// The name in a call, or at the end of the ARN in it.
fn name_in<'c>(call: &'c Call, name: &str, arn: &str, before_name: &str) -> Result<&'c str, Refusal> {
    let in_arn = call.text(arn).and_then(|arn| arn.split_once(before_name));
    in_arn.map_or_else(|| call.required(name), |(_, name)| Ok(name))
}

fn keep_busy(context: &mut Context<'_>, resource: Resource, seconds: f64) {
    let ready_at = context.after(seconds);
    context.world.put(Resource { ready_at, ..resource });
}

pub fn log_groups(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let name = || name_in(call, "logGroupName", "resourceArn", ":log-group:");
    let answer = match call.action.as_str() {
        "CreateLogGroup" => {
            let spellings =
                [("logGroupName", "LogGroupName"), ("kmsKeyId", "KmsKeyId"), ("logGroupClass", "LogGroupClass")];
            let model =
                spellings.into_iter().filter_map(|(field, property)| Some((property, call.text(field)?))).collect();
            LOG_GROUP.create(context, model, tags_in(call), Some("ResourceAlreadyExistsException")).map(|_| json!({}))
        }
        "PutRetentionPolicy" => {
            let days = call.body.get("retentionInDays").cloned().unwrap_or_default();
            LOG_GROUP.set(context, name()?, "RetentionInDays", days)
        }
        "ListTagsForResource" => Ok(json!({ "tags": tag_map(&*LOG_GROUP.get(context, name()?)?) })),
        "TagResource" => LOG_GROUP.tag(context, name()?, tags_in(call)),
        "DeleteLogGroup" => LOG_GROUP.remove(context, name()?),
        _ => return Ok(None),
    };
    answer.map(Some)
}

pub fn tables(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let name = || name_in(call, "TableName", "ResourceArn", ":table/");
    let set = |context: &mut Context<'_>, property: &str| {
        active_table(context, name()?)?;
        TABLE.set(context, name()?, property, call.body.get(property).cloned().unwrap_or_default())
    };
    let answer = match call.action.as_str() {
        "CreateTable" => create_table(context, call),
        "DescribeTable" => Ok(json!({ "Table": describe_table(context, &*TABLE.get(context, name()?)?) })),
        "UpdateTimeToLive" => set(context, "TimeToLiveSpecification"),
        "UpdateContinuousBackups" => set(context, "PointInTimeRecoverySpecification"),
        "DescribeTimeToLive" => {
            let is_on =
                TABLE.get(context, name()?)?.model.pointer("/TimeToLiveSpecification/Enabled") == Some(&json!(true));
            Ok(json!({ "TimeToLiveDescription": { "TimeToLiveStatus": if is_on { "ENABLED" } else { "DISABLED" } } }))
        }
        "ListTagsOfResource" => Ok(json!({ "Tags": tags_of(&*TABLE.get(context, name()?)?) })),
        "TagResource" => TABLE.tag(context, name()?, tags_in(call)),
        "DeleteTable" if facts::deletion_protection(&active_table(context, name()?)?.model).is_some() => {
            Err(Refusal::invalid("Resource cannot be deleted as it is currently protected against deletion."))
        }
        "DeleteTable" => TABLE.remove(context, name()?),
        _ => return Ok(None),
    };
    answer.map(Some)
}

fn create_table(context: &mut Context<'_>, call: &Call) -> Answer {
    let mut model = call.body.as_object().cloned().unwrap_or_default();
    model.shift_remove("Tags");
    if let Some(Json::Object(stream)) = model.get_mut("StreamSpecification") {
        stream.shift_remove("StreamEnabled");
    }
    if let Some(Json::Object(encryption)) = model.get_mut("SSESpecification") {
        let enabled = encryption.shift_remove("Enabled").unwrap_or_default();
        encryption.insert("SSEEnabled".to_owned(), enabled);
    }
    let table = TABLE.create(context, model.into(), tags_in(call), Some("ResourceInUseException"))?;
    let stream = table.model.get("StreamArn").cloned();
    keep_busy(context, table, pace::TABLE_ACTIVE);
    Ok(json!({ "TableDescription": { "TableStatus": "CREATING", "LatestStreamArn": stream } }))
}

fn describe_table(context: &Context<'_>, table: &Resource) -> Json {
    json!({ "TableStatus": if table.ready_at > context.now { "CREATING" } else { "ACTIVE" } })
}

fn active_table(context: &Context<'_>, name: &str) -> Result<Arc<Resource>, Refusal> {
    Some(TABLE.get(context, name)?)
        .filter(|table| table.ready_at <= context.now)
        .ok_or_else(|| Refusal::new("ResourceInUseException", format!("Table is being created: {name}")))
}

pub fn functions(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let is_updating = |context: &Context<'_>, name| FUNCTION.get(context, name).map(|it| it.ready_at > context.now);
    match call.action.split('/').collect::<Vec<_>>().as_slice() {
        ["GET ", _, "functions", name] => {
            let status = if is_updating(context, name)? { "InProgress" } else { "Successful" };
            Ok(Some(json!({ "Configuration": { "LastUpdateStatus": status } })))
        }
        ["PUT ", _, "functions", name, "code"] if is_updating(context, name)? => {
            Err(Refusal::new("ResourceConflictException", format!("An update is in progress for resource: {name}")))
        }
        ["PUT ", _, "functions", name, "code"] => {
            let mut code = members(call, &["ImageUri", "S3Bucket", "S3Key", "S3ObjectVersion"]);
            if let Some(archive) = call.text("ZipFile") {
                let unreadable = || Refusal::new("InvalidParameterValueException", "Could not unzip uploaded file.");
                code.insert("ZipFile".to_owned(), first_file(archive).ok_or_else(unreadable)?.into());
            }
            FUNCTION.set(context, name, "Code", code.into())?;
            let function = Arc::unwrap_or_clone(FUNCTION.get(context, name)?);
            keep_busy(context, function, pace::CODE_SWAP);
            Ok(Some(json!({ "LastUpdateStatus": "InProgress" })))
        }
        _ => Ok(None),
    }
}

fn first_file(encoded: &str) -> Option<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(STANDARD.decode(encoded).ok()?)).ok()?;
    let file = archive.by_index(0).ok()?;
    read_to_string(file).ok()
}
