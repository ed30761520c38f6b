//! `AWS::EC2::NetworkInterfacePermission`

use async_trait::async_trait;

use super::{Created, DirectProvider, Job, required};
use crate::aws::{Call, CallError, Service, wait_for, xml};
use crate::names::Identifier;
use crate::provider::{Cause, Failure};
use crate::value::Json;

const ID: &str = "networkInterfacePermissionId";

pub struct InterfacePermission;

struct Grant {
    interface: String,
    account: String,
    permission: String,
}

impl Grant {
    async fn find(&self, job: &Job<'_>) -> Result<Option<xml::Record>, CallError> {
        let filter = [
            ("Filter.1.Name", "network-interface-permission.network-interface-id"),
            ("Filter.1.Value.1", &self.interface),
            ("Filter.2.Name", "network-interface-permission.aws-account-id"),
            ("Filter.2.Value.1", &self.account),
        ];
        let listed = job.session.call_query(Service::Ec2, "DescribeNetworkInterfacePermissions", &filter).await?;
        let is_this = |found: &xml::Record| {
            found.get("permission") == Some(&self.permission) && matches!(state(found), "pending" | "granted")
        };
        Ok(xml::records(&listed, "networkInterfacePermissions")?.into_iter().find(is_this))
    }

    async fn give(&self, job: &Job<'_>) -> Result<String, CallError> {
        let fields = [
            ("NetworkInterfaceId", &self.interface),
            ("AwsAccountId", &self.account),
            ("Permission", &self.permission),
        ];
        let call = Call::query(Service::Ec2, "CreateNetworkInterfacePermission", &fields).once();
        Ok(job.session.send(&call).await?.text())
    }
}

fn state(permission: &xml::Record) -> &str {
    permission.get("state").map_or("granted", String::as_str)
}

#[async_trait]
impl DirectProvider for InterfacePermission {
    fn create_only(&self) -> &[&'static str] {
        &["NetworkInterfaceId", "AwsAccountId", "Permission"]
    }

    fn permissions(&self) -> &[&'static str] {
        &[
            "ec2:CreateNetworkInterfacePermission",
            "ec2:DeleteNetworkInterfacePermission",
            "ec2:DescribeNetworkInterfacePermissions",
        ]
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let grant = Grant {
            interface: required(properties, "/NetworkInterfaceId")?,
            account: required(properties, "/AwsAccountId")?,
            permission: required(properties, "/Permission")?,
        };
        let found = async || grant.find(job).await.map_err(|error| Failure::in_doubt(&error));
        let id_of = |permission: xml::Record| permission.get(ID).cloned();
        // A permission carries no mark of its owner. It is ours only if we may have asked for it.
        let id = match grant.find(job).await.map_err(|error| job.unread(&error))?.and_then(id_of) {
            Some(id) if job.request.resumed => id,
            Some(id) => {
                let taken = Failure::new(Cause::AlreadyExists, format!("the permission already exists as {id}"));
                return Err(Failure { identifier: Some(Identifier::new(id)), ..taken });
            }
            None => match grant.give(job).await {
                Ok(reply) => {
                    let id = xml::text(&reply, ID).ok_or_else(|| Failure::new(Cause::InDoubt, "EC2 gave no id"))?;
                    if xml::text(&reply, "state").is_none_or(|state| state != "pending") {
                        return Ok(Identifier::new(id).into());
                    }
                    id
                }
                Err(error) if error.may_have_run => {
                    found().await?.and_then(id_of).ok_or_else(|| Failure::in_doubt(&error))?
                }
                // A new interface takes a moment to reach every part of EC2.
                Err(error) if error.is("InvalidNetworkInterfaceID.NotFound") => {
                    return Err(Failure::new(Cause::Transient, error.to_string()));
                }
                Err(error) => return Err(job.failed(&error)),
            },
        };
        wait_for(|| async { found().await.map(|found| found.filter(|found| state(found) == "granted")) }).await?;
        Ok(Identifier::new(id).into())
    }

    /// Every property is create-only.
    async fn update(&self, _: &Job<'_>, _: &Json, _: &Json) -> Result<(), Failure> {
        Ok(())
    }

    async fn delete(&self, job: &Job<'_>, _: &Json) -> Result<(), Failure> {
        let fields = [("NetworkInterfacePermissionId", job.identifier()?)];
        match job.session.call_query(Service::Ec2, "DeleteNetworkInterfacePermission", &fields).await {
            Err(error) if !error.code.as_deref().is_some_and(|code| code.ends_with(".NotFound")) => {
                Err(job.failed(&error))
            }
            _ => Ok(()),
        }
    }
}
