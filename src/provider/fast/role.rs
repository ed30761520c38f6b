//! `AWS::IAM::Role`

use async_trait::async_trait;
use futures::future::join;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called};
use super::iam;
use super::resource::{Document, Evidence, Kind, Resource, Tag, Tags, TakenName, parse, tag_fields, text_members};
use crate::aws::{Service, xml};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::IAM::Role",
    parse: parse::<Role>,
    on_taken_name: TakenName::Refused,
    set_later: &["ManagedPolicyArns", "Policies"],
    permissions: &[
        "iam:AttachRolePolicy",
        "iam:CreateRole",
        "iam:DeleteRole",
        "iam:DeleteRolePolicy",
        "iam:DetachRolePolicy",
        "iam:GetRole",
        "iam:ListAttachedRolePolicies",
        "iam:ListRolePolicies",
        "iam:PutRolePolicy",
        "iam:TagRole",
    ],
};

/// What is serialised goes into `CreateRole` under the same names.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Role {
    role_name: String,
    assume_role_policy_document: Document,
    description: Option<String>,
    max_session_duration: Option<u32>,
    path: Option<String>,
    permissions_boundary: Option<String>,
    #[serde(default, skip_serializing)]
    managed_policy_arns: Vec<String>,
    #[serde(default, skip_serializing)]
    policies: Vec<Policy>,
    #[serde(default, skip_serializing)]
    tags: Tags,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Policy {
    policy_name: String,
    policy_document: Document,
}

impl Role {
    fn subject(&self) -> iam::Subject<'_> {
        ("RoleName", &self.role_name)
    }
}

#[async_trait]
impl Resource for Role {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(self.role_name.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        iam::look(api, "GetRole", self.subject()).await
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        // Templates write "no boundary" as an empty one, which the call refuses.
        let settings = text_members(self).into_iter().filter(|(_, value)| !value.is_empty());
        let fields: Vec<_> = settings.chain(tag_fields(&self.tags.with(mark))).collect();
        let reply = api.query_once(Service::Iam, "CreateRole", fields).await?;
        Ok(json!({"Arn": xml::text(&reply, "Arn"), "RoleId": xml::text(&reply, "RoleId")}))
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        let attach = self
            .managed_policy_arns
            .iter()
            .map(|arn| async move { iam::call(api, "AttachRolePolicy", &[self.subject(), ("PolicyArn", arn)]).await });
        let put = self.policies.iter().map(|policy| async move {
            let (name, document) = (policy.policy_name.as_str(), policy.policy_document.text());
            iam::call(api, "PutRolePolicy", &[self.subject(), ("PolicyName", name), ("PolicyDocument", &document)])
                .await
        });
        let (attached, put) = join(iam::all(attach), iam::all(put)).await;
        attached.and(put)
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        iam::mark(api, "TagRole", self.subject(), mark).await
    }

    /// IAM deletes only a role with no policies, whoever put them there.
    async fn delete(&self, api: &Api) -> Called<()> {
        let clear = |listing: &'static str, list: &'static str, item: &'static str, action: &'static str, field| async move {
            let names = iam::listed(&iam::pages(api, listing, self.subject()).await?, list, item);
            let removals = names
                .into_iter()
                .map(|name| async move { iam::remove(api, action, &[self.subject(), (field, &name)]).await });
            iam::all(removals).await
        };
        let attached =
            clear("ListAttachedRolePolicies", "AttachedPolicies", "PolicyArn", "DetachRolePolicy", "PolicyArn");
        let inline = clear("ListRolePolicies", "PolicyNames", "member", "DeleteRolePolicy", "PolicyName");
        iam::all([attached, inline]).await?;
        iam::call(api, "DeleteRole", &[self.subject()]).await
    }

    async fn may_be_half_deleted(&self, _api: &Api) -> Called<bool> {
        Ok(true)
    }
}
