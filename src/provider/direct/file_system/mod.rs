//! `AWS::FSx::FileSystem`
//!
//! FSx takes idempotency tokens, so a create that is sent again gives the same file system.

mod changes;

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Created, DirectProvider, Job, text};
use crate::aws::{CallError, Service, wait_for};
use crate::names::Identifier;
use crate::provider::{Cause, Data, Failure};
use crate::value::{Json, Revealed};

const NOT_FOUND: &str = "FileSystemNotFound";
/// Declared with the file system, but only its delete takes it.
const DELETE_OPTIONS: &str = "/OpenZFSConfiguration/Options";

/// Each attribute, and where a description has it.
const ATTRIBUTES: [(&str, &str); 6] = [
    ("Id", "/FileSystemId"),
    ("DNSName", "/DNSName"),
    ("ResourceARN", "/ResourceARN"),
    ("LustreMountName", "/LustreConfiguration/MountName"),
    ("OntapInterclusterIpAddresses", "/OntapConfiguration/Endpoints/Intercluster/IpAddresses"),
    ("RootVolumeId", "/OpenZFSConfiguration/RootVolumeId"),
];

pub struct FileSystem;

async fn call(job: &Job<'_>, action: &str, body: &Json) -> Result<Json, CallError> {
    job.session.call_json(Service::Fsx, action, body).await
}

/// `None` if there is no such file system.
async fn describe(job: &Job<'_>, id: &str) -> Result<Option<Json>, CallError> {
    match call(job, "DescribeFileSystems", &json!({"FileSystemIds": [id]})).await {
        Err(error) if error.is(NOT_FOUND) => Ok(None),
        described => Ok(described?.pointer("/FileSystems/0").cloned()),
    }
}

fn lifecycle(described: &Json) -> &str {
    described.get("Lifecycle").and_then(Json::as_str).unwrap_or_default()
}

fn actions(described: &Json) -> impl Iterator<Item = &Json> {
    described.get("AdministrativeActions").and_then(Json::as_array).into_iter().flatten()
}

fn reason(failed: &Json) -> String {
    text(failed, "/FailureDetails/Message").unwrap_or_else(|| "no reason was given".to_owned())
}

/// Its description once no change is under way. Optimizing storage takes hours, and blocks nothing.
async fn settled(job: &Job<'_>, id: &str) -> Result<Option<Json>, CallError> {
    let is_running = |action: &Json| {
        matches!(text(action, "/Status").as_deref(), Some("PENDING" | "IN_PROGRESS"))
            && text(action, "/AdministrativeActionType").is_none_or(|kind| !kind.ends_with("_OPTIMIZATION"))
    };
    let is_busy = |found: &Json| matches!(lifecycle(found), "CREATING" | "UPDATING") || actions(found).any(is_running);
    wait_for(|| async { Ok(Some(describe(job, id).await?).filter(|found| !found.as_ref().is_some_and(is_busy))) }).await
}

#[async_trait]
impl DirectProvider for FileSystem {
    fn create_only(&self) -> &[&'static str] {
        changes::CREATE_ONLY
    }

    /// FSx acts on the network, the key, the directory and the logs as its caller.
    fn permissions(&self) -> &[&'static str] {
        &[
            "ds:DescribeDirectories",
            "ec2:CreateTags",
            "ec2:DescribeNetworkInterfaces",
            "ec2:DescribeRouteTables",
            "ec2:DescribeSecurityGroups",
            "ec2:DescribeSubnets",
            "ec2:DescribeVpcs",
            "ec2:GetSecurityGroupsForVpc",
            "fsx:AssociateFileSystemAliases",
            "fsx:CreateBackup",
            "fsx:CreateFileSystem",
            "fsx:CreateFileSystemFromBackup",
            "fsx:DeleteFileSystem",
            "fsx:DescribeFileSystems",
            "fsx:DisassociateFileSystemAliases",
            "fsx:TagResource",
            "fsx:UntagResource",
            "fsx:UpdateFileSystem",
            "fsx:UpdateVolume",
            "kms:CreateGrant",
            "kms:DescribeKey",
            "logs:CreateLogGroup",
            "logs:CreateLogStream",
            "logs:DescribeLogGroups",
            "logs:PutLogEvents",
        ]
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let mut body = properties.as_object().cloned().unwrap_or_default();
        body.insert("ClientRequestToken".to_owned(), json!(job.request.token));
        if let Some(Json::Object(settings)) = body.get_mut("OpenZFSConfiguration") {
            settings.shift_remove("Options");
        }
        // The service refuses an empty list of tags.
        body.retain(|_, value| value.as_array().is_none_or(|items| !items.is_empty()));
        let action = if body.contains_key("BackupId") {
            body.shift_remove("FileSystemType");
            "CreateFileSystemFromBackup"
        } else {
            "CreateFileSystem"
        };
        let reply = call(job, action, &Json::Object(body)).await.map_err(|error| job.failed(&error))?;
        let id = text(&reply, "/FileSystem/FileSystemId");
        let id = id.ok_or_else(|| Failure::new(Cause::InDoubt, "FSx gave no id"))?;

        // A new file system may not be found at first.
        let made = wait_for(|| settled(job, &id)).await.map_err(|error| Failure::in_doubt(&error))?;
        let identifier = Identifier::new(id);
        if lifecycle(&made) != "AVAILABLE" {
            let failure = Failure::new(Cause::NotStabilized, format!("it is {}: {}", lifecycle(&made), reason(&made)));
            return Err(Failure { identifier: Some(identifier), ..failure });
        }
        let attributes = ATTRIBUTES.into_iter().filter_map(|(name, at)| Some((name, made.pointer(at)?.clone())));
        Ok(Created { identifier, data: Data { attributes: Revealed::new(attributes.collect()), no_echo: false } })
    }

    async fn update(&self, job: &Job<'_>, before: &Json, after: &Json) -> Result<(), Failure> {
        let id = job.identifier()?;
        let gone = || Failure::new(Cause::NotFound, format!("the file system {id} does not exist"));
        let mut live = settled(job, id).await.map_err(|error| job.unread(&error))?.ok_or_else(gone)?;
        for changes::Change { action, setting, mut body } in changes::between(before, after, &live) {
            if !action.ends_with("agResource") {
                let token = hex::encode(Sha256::digest(format!("{}/{action}/{setting}", job.request.token)));
                body["ClientRequestToken"] = format!("{token:.32}").into();
            }
            call(job, action, &body).await.map_err(|error| job.failed(&error))?;
            let now = settled(job, id).await.map_err(|error| Failure::in_doubt(&error))?.ok_or_else(gone)?;
            let is_new_failure = |action: &&Json| {
                text(action, "/Status").as_deref() == Some("FAILED") && actions(&live).all(|old| old != *action)
            };
            if let Some(failed) = actions(&now).find(is_new_failure) {
                return Err(Failure::rejected(format!("FSx could not change {setting}: {}", reason(failed))));
            }
            live = now;
        }
        Ok(())
    }

    /// Whether a final backup is taken is left to the service, as CloudFormation leaves it.
    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure> {
        let id = job.identifier()?;
        let Some(live) = settled(job, id).await.map_err(|error| job.unread(&error))? else { return Ok(()) };
        if lifecycle(&live) != "DELETING" {
            let mut body = json!({"FileSystemId": id, "ClientRequestToken": job.request.token});
            if let Some(options) = properties.pointer(DELETE_OPTIONS) {
                body["OpenZFSConfiguration"] = json!({"Options": options});
            }
            match call(job, "DeleteFileSystem", &body).await {
                Err(error) if !error.is(NOT_FOUND) => return Err(job.failed(&error)),
                _ => {}
            }
        }
        // One whose final backup fails comes back.
        let has_begun = AtomicBool::new(false);
        wait_for(|| async {
            let Some(live) = describe(job, id).await.map_err(|error| Failure::in_doubt(&error))? else {
                return Ok(Some(()));
            };
            let is_deleting = lifecycle(&live) == "DELETING";
            if has_begun.swap(is_deleting, Ordering::Relaxed) && !is_deleting {
                return Err(Failure::rejected(format!("it is {} again: {}", lifecycle(&live), reason(&live))));
            }
            Ok(None)
        })
        .await
    }
}
