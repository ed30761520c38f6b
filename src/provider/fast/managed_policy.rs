//! `AWS::IAM::ManagedPolicy`

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called};
use super::iam;
use super::resource::{Document, Empty, Evidence, Kind, Resource, Tag, TakenName, parse, tag_fields, text_members};
use crate::aws::{Service, xml};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::IAM::ManagedPolicy",
    parse: parse::<ManagedPolicy>,
    on_taken_name: TakenName::Refused,
    set_later: &["Roles"],
    permissions: &[
        "iam:AttachRolePolicy",
        "iam:CreatePolicy",
        "iam:DeletePolicy",
        "iam:DeletePolicyVersion",
        "iam:DetachGroupPolicy",
        "iam:DetachRolePolicy",
        "iam:DetachUserPolicy",
        "iam:GetPolicy",
        "iam:ListEntitiesForPolicy",
        "iam:ListPolicyVersions",
        "iam:TagPolicy",
    ],
};

/// The list, the field and the call for each kind of holder.
const HOLDERS: [(&str, &str, &str); 3] = [
    ("PolicyGroups", "GroupName", "DetachGroupPolicy"),
    ("PolicyRoles", "RoleName", "DetachRolePolicy"),
    ("PolicyUsers", "UserName", "DetachUserPolicy"),
];

/// What is serialised goes into `CreatePolicy`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct ManagedPolicy {
    #[serde(rename(deserialize = "ManagedPolicyName", serialize = "PolicyName"))]
    name: String,
    policy_document: Document,
    description: Option<String>,
    path: Option<String>,
    #[serde(default, skip_serializing)]
    roles: Vec<String>,
    #[serde(default, skip_serializing, rename = "Groups")]
    _groups: Empty,
    #[serde(default, skip_serializing, rename = "Users")]
    _users: Empty,
}

impl ManagedPolicy {
    fn arn(&self, api: &Api) -> String {
        api.arn("iam", &format!("policy{}{}", self.path.as_deref().unwrap_or("/"), self.name))
    }
}

#[async_trait]
impl Resource for ManagedPolicy {
    fn identifier(&self, api: &Api) -> Option<String> {
        Some(self.arn(api))
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        iam::look(api, "GetPolicy", ("PolicyArn", &self.arn(api))).await
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let fields: Vec<_> = text_members(self).into_iter().chain(tag_fields(std::slice::from_ref(mark))).collect();
        let reply = api.query_once(Service::Iam, "CreatePolicy", fields).await?;
        Ok(json!({"PolicyId": xml::text(&reply, "PolicyId")}))
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        let arn = self.arn(api);
        let policy = ("PolicyArn", arn.as_str());
        let attach = self
            .roles
            .iter()
            .map(|role| async move { iam::call(api, "AttachRolePolicy", &[policy, ("RoleName", role)]).await });
        iam::all(attach).await
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        iam::mark(api, "TagPolicy", ("PolicyArn", &self.arn(api)), mark).await
    }

    /// IAM deletes only a policy with no holders and one version.
    async fn delete(&self, api: &Api) -> Called<()> {
        let arn = self.arn(api);
        let policy = ("PolicyArn", arn.as_str());
        let (holders, versions) = futures::try_join!(
            iam::pages(api, "ListEntitiesForPolicy", policy),
            iam::pages(api, "ListPolicyVersions", policy)
        )?;
        let mut removals = Vec::new();
        for (list, field, action) in HOLDERS {
            removals.extend(iam::listed(&holders, list, field).into_iter().map(|name| (action, field, name)));
        }
        for page in &versions {
            for mut version in xml::records(page, "Versions")? {
                if version.get("IsDefaultVersion").is_some_and(|flag| flag == "false") {
                    removals.extend(version.remove("VersionId").map(|id| ("DeletePolicyVersion", "VersionId", id)));
                }
            }
        }
        let mut calls = Vec::new();
        for (action, field, value) in removals {
            calls.push(async move { iam::remove(api, action, &[policy, (field, &value)]).await });
        }
        iam::all(calls).await?;
        iam::call(api, "DeletePolicy", &[policy]).await
    }

    async fn may_be_half_deleted(&self, _api: &Api) -> Called<bool> {
        Ok(true)
    }
}
