//! Types that add a list of members to something that exists without them.

use std::collections::HashSet;

use async_trait::async_trait;
use serde_json::json;

use super::{Created, DirectProvider, Job, required};
use crate::aws::Service;
use crate::names::{Identifier, TypeName};
use crate::provider::{Cause, Failure};
use crate::value::{Json, Value};

pub const GROUP_USERS: Membership = Membership {
    service: Service::Iam,
    group: "GroupName",
    group_field: "GroupName",
    list: "Users",
    in_item: "",
    member_field: "UserName",
    add: "AddUserToGroup",
    remove: "RemoveUserFromGroup",
    gone: &["NoSuchEntity"],
    permissions: &["iam:AddUserToGroup", "iam:RemoveUserFromGroup"],
};

pub const LISTENER_CERTIFICATES: Membership = Membership {
    service: Service::ElasticLoadBalancing,
    group: "ListenerArn",
    group_field: "ListenerArn",
    list: "Certificates",
    in_item: "/CertificateArn",
    member_field: "Certificates.member.1.CertificateArn",
    add: "AddListenerCertificates",
    remove: "RemoveListenerCertificates",
    gone: &["ListenerNotFound", "CertificateNotFound"],
    permissions: &["elasticloadbalancing:AddListenerCertificates", "elasticloadbalancing:RemoveListenerCertificates"],
};

pub const PROPAGATED_ROUTE_TABLES: Membership = Membership {
    service: Service::Ec2,
    group: "VpnGatewayId",
    group_field: "GatewayId",
    list: "RouteTableIds",
    in_item: "",
    member_field: "RouteTableId",
    add: "EnableVgwRoutePropagation",
    remove: "DisableVgwRoutePropagation",
    gone: &[
        "Gateway.NotAttached",
        "InvalidGatewayID.NotFound",
        "InvalidRouteTableID.NotFound",
        "InvalidVpnGatewayID.NotFound",
    ],
    permissions: &["ec2:DisableVgwRoutePropagation", "ec2:EnableVgwRoutePropagation"],
};

pub fn membership_of(type_name: &TypeName) -> Option<&'static Membership> {
    match type_name.as_str() {
        "AWS::EC2::VPNGatewayRoutePropagation" => Some(&PROPAGATED_ROUTE_TABLES),
        "AWS::ElasticLoadBalancingV2::ListenerCertificate" => Some(&LISTENER_CERTIFICATES),
        "AWS::IAM::UserToGroupAddition" => Some(&GROUP_USERS),
        _ => None,
    }
}

pub struct Membership {
    service: Service,
    group: &'static str,
    /// What the calls name that property.
    group_field: &'static str,
    list: &'static str,
    /// A pointer to the member within an item of the list.
    in_item: &'static str,
    member_field: &'static str,
    /// Adding a member twice is no error.
    add: &'static str,
    remove: &'static str,
    gone: &'static [&'static str],
    permissions: &'static [&'static str],
}

struct Members {
    group: String,
    names: Vec<String>,
}

impl Membership {
    /// Empty for a group that a secret names.
    pub fn group_of<'p>(&self, properties: &'p Value) -> &'p str {
        properties.get(self.group).and_then(Value::as_text).unwrap_or_default()
    }

    /// Properties that list each member in any of `sent`, less those that `declared` has in that group.
    pub fn removable(&self, sent: &[Json], declared: &[Json]) -> Json {
        let group = sent.first().and_then(|properties| properties.get(self.group));
        let items = |all: &[Json]| -> Vec<Json> {
            let lists = all.iter().filter(|properties| properties.get(self.group) == group);
            lists.filter_map(|properties| properties.get(self.list)?.as_array()).flatten().cloned().collect()
        };
        let mut seen: HashSet<Json> = items(declared).into_iter().collect();
        let removable: Json = items(sent).into_iter().filter(|item| seen.insert(item.clone())).collect();
        json!({self.group: group, self.list: removable})
    }

    fn members(&self, properties: &Json) -> Result<Members, Failure> {
        let count = properties.get(self.list).and_then(Json::as_array).map_or(0, Vec::len);
        let names = (0..count).map(|index| required(properties, &format!("/{}/{index}{}", self.list, self.in_item)));
        Ok(Members {
            group: required(properties, &format!("/{}", self.group))?,
            names: names.collect::<Result<_, _>>()?,
        })
    }

    async fn add(&self, job: &Job<'_>, group: &str, name: &str) -> Result<(), Failure> {
        let reply = job
            .session
            .call_query(self.service, self.add, &[(self.group_field, group), (self.member_field, name)])
            .await;
        reply.map(drop).map_err(|error| match job.failed(&error) {
            // A new gateway, attachment or route table takes a moment to reach every part of EC2.
            failure if self.service == Service::Ec2 && self.gone.iter().any(|code| error.is(code)) => {
                Failure { cause: Cause::Transient, ..failure }
            }
            failure => failure,
        })
    }

    async fn remove(&self, job: &Job<'_>, Members { group, names }: &Members) -> Result<(), Failure> {
        for name in names {
            let fields = [(self.group_field, group.as_str()), (self.member_field, name)];
            if let Err(error) = job.session.call_query(self.service, self.remove, &fields).await
                && !self.gone.iter().any(|code| error.is(code))
            {
                return Err(job.failed(&error));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl DirectProvider for Membership {
    fn create_only(&self) -> &[&'static str] {
        std::slice::from_ref(&self.group)
    }

    fn permissions(&self) -> &[&'static str] {
        self.permissions
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let Members { group, names } = self.members(properties)?;
        // Several resources may add to one group, and the members may change, so neither can name it.
        let identifier = Identifier::new(format!("{}-{}", job.request.address.logical_id(), job.request.token));
        for (added, name) in names.iter().enumerate() {
            let left_behind = (added > 0).then(|| identifier.clone());
            self.add(job, &group, name).await.map_err(|failure| Failure { identifier: left_behind, ..failure })?;
        }
        Ok(identifier.into())
    }

    async fn update(&self, job: &Job<'_>, before: &Json, after: &Json) -> Result<(), Failure> {
        let (mut leaving, wanted) = (self.members(before)?, self.members(after)?);
        for name in &wanted.names {
            self.add(job, &wanted.group, name).await?;
        }
        leaving.names.retain(|name| leaving.group != wanted.group || !wanted.names.contains(name));
        self.remove(job, &leaving).await
    }

    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure> {
        self.remove(job, &self.members(properties)?).await
    }
}
