//! `AWS::IAM::InstanceProfile`

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Called};
use super::iam;
use super::resource::{Evidence, Kind, Resource, Tag, TakenName, parse, tag_fields, text_members};
use crate::aws::{Fault, Service, xml};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::IAM::InstanceProfile",
    parse: parse::<InstanceProfile>,
    on_taken_name: TakenName::Refused,
    set_later: &["Roles"],
    permissions: &[
        "iam:AddRoleToInstanceProfile",
        "iam:CreateInstanceProfile",
        "iam:DeleteInstanceProfile",
        "iam:GetInstanceProfile",
        "iam:PassRole",
        "iam:RemoveRoleFromInstanceProfile",
        "iam:TagInstanceProfile",
    ],
};

/// What is serialised goes into `CreateInstanceProfile`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct InstanceProfile {
    #[serde(rename = "InstanceProfileName")]
    name: String,
    path: Option<String>,
    #[serde(skip_serializing)]
    roles: Vec<String>,
}

impl InstanceProfile {
    fn subject(&self) -> iam::Subject<'_> {
        ("InstanceProfileName", &self.name)
    }

    async fn held_roles(&self, api: &Api) -> Called<Vec<String>> {
        let reply = api.query(Service::Iam, "GetInstanceProfile", &[self.subject()]).await?;
        Ok(iam::listed(&[reply], "Roles", "RoleName"))
    }
}

#[async_trait]
impl Resource for InstanceProfile {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(self.name.clone())
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        iam::look(api, "GetInstanceProfile", self.subject()).await
    }

    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json> {
        let fields: Vec<_> = text_members(self).into_iter().chain(tag_fields(std::slice::from_ref(mark))).collect();
        let reply = api.query_once(Service::Iam, "CreateInstanceProfile", fields).await?;
        Ok(json!({"Arn": xml::text(&reply, "Arn")}))
    }

    async fn complete(&self, api: &Api) -> Called<()> {
        for role in &self.roles {
            match iam::call(api, "AddRoleToInstanceProfile", &[self.subject(), ("RoleName", role)]).await {
                // A profile holds one role, so adding the same one twice is over its limit.
                Err(error) if error.fault == Fault::Refused && self.held_roles(api).await?.contains(role) => {}
                added => added?,
            }
        }
        Ok(())
    }

    async fn mark(&self, api: &Api, mark: &Tag) -> Called<bool> {
        iam::mark(api, "TagInstanceProfile", self.subject(), mark).await
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        for role in self.held_roles(api).await? {
            iam::remove(api, "RemoveRoleFromInstanceProfile", &[self.subject(), ("RoleName", &role)]).await?;
        }
        iam::call(api, "DeleteInstanceProfile", &[self.subject()]).await
    }

    async fn may_be_half_deleted(&self, _api: &Api) -> Called<bool> {
        Ok(true)
    }
}
