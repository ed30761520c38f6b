//! `AWS::IAM::RolePolicy`, which is also what an `AWS::IAM::Policy` becomes for each of its roles.

use async_trait::async_trait;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::api::{Api, Called, unless_missing};
use super::iam;
use super::resource::{Document, Evidence, Kind, Resource, Tag, TakenName, parse, text_members};
use crate::aws::{Service, xml};
use crate::value::Json;

pub const KIND: Kind = Kind {
    type_name: "AWS::IAM::RolePolicy",
    parse: parse::<RolePolicy>,
    on_taken_name: TakenName::Overwritten,
    set_later: &[],
    permissions: &["iam:DeleteRolePolicy", "iam:GetRolePolicy", "iam:PutRolePolicy"],
};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct RolePolicy {
    role_name: String,
    policy_name: String,
    policy_document: Document,
}

impl RolePolicy {
    fn names(&self) -> [(&str, &str); 2] {
        [("RoleName", &self.role_name), ("PolicyName", &self.policy_name)]
    }
}

#[async_trait]
impl Resource for RolePolicy {
    fn identifier(&self, _: &Api) -> Option<String> {
        Some(format!("{}|{}", self.policy_name, self.role_name))
    }

    async fn look(&self, api: &Api) -> Called<Option<Evidence>> {
        let reply = unless_missing(api.query(Service::Iam, "GetRolePolicy", &self.names()).await)?;
        Ok(reply.map(|reply| {
            let encoded = xml::text(&reply, "PolicyDocument").unwrap_or_default();
            Evidence::of_document(&percent_decode_str(&encoded).decode_utf8_lossy())
        }))
    }

    async fn claim(&self, api: &Api, _: &Tag) -> Called<Json> {
        api.query_once(Service::Iam, "PutRolePolicy", text_members(self)).await.map(|_| Json::Null)
    }

    async fn delete(&self, api: &Api) -> Called<()> {
        iam::call(api, "DeleteRolePolicy", &self.names()).await
    }
}
