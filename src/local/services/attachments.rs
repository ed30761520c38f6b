//! The service calls behind the types that Cloud Control lacks.
//!
//! Each attachment is kept as a resource of its CloudFormation type, with the call's fields as its
//! model. As elsewhere in this cloud, what it refers to need not exist.

mod access_keys;
mod analytics;
mod brokers;
mod file_systems;
mod networking;

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::Context;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};

const ACL_ENTRY: &str = "AWS::EC2::NetworkAclEntry";
const MEMBERSHIP: &str = "AWS::IAM::UserToGroupAddition";
const CERTIFICATE: &str = "AWS::ElasticLoadBalancingV2::ListenerCertificate";

/// None if the call is not about one of those types.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    let is_about = |method, leaf| call.action.starts_with(method) && call.action.ends_with(leaf);
    Some(match (call.service.as_str(), call.action.as_str()) {
        ("ec2", "CreateNetworkAclEntry" | "ReplaceNetworkAclEntry" | "DeleteNetworkAclEntry") => {
            acl_entry(context, call)
        }
        ("ec2", "DescribeNetworkAcls") => acl(context, call),
        ("iam", "AddUserToGroup" | "RemoveUserFromGroup") => membership(context, call),
        ("elasticloadbalancing", "AddListenerCertificates" | "RemoveListenerCertificates") => {
            certificates(context, call)
        }
        // A schema cannot be read back or deleted, so there is nothing to keep.
        ("appsync", _) if is_about("POST", "/schemacreation") => Ok(json!({ "status": "PROCESSING" })),
        ("appsync", _) if is_about("GET", "/schemacreation") => Ok(json!({ "status": "SUCCESS" })),
        _ => {
            let services =
                [access_keys::answer, analytics::answer, brokers::answer, file_systems::answer, networking::answer];
            return services.into_iter().find_map(|answer| answer(context, call));
        }
    })
}

fn acl(context: &Context<'_>, call: &Call) -> Answer {
    let acl = call.required("NetworkAclId.1")?;
    let entries = context.world.resources_of(context.region, ACL_ENTRY).map(|entry| &entry.model);
    let entries = entries.filter(|entry| entry["NetworkAclId"] == acl).map(|entry| {
        json!({
            "ruleNumber": entry["RuleNumber"],
            "egress": entry["Egress"],
            "protocol": entry["Protocol"],
            "ruleAction": entry["RuleAction"],
            "cidrBlock": entry["CidrBlock"],
            "ipv6CidrBlock": entry["Ipv6CidrBlock"],
        })
    });
    let entries: Json = entries.collect();
    Ok(json!({ "networkAclSet": { "item": { "networkAclId": acl, "entrySet": { "item": entries } } } }))
}

fn acl_entry(context: &mut Context<'_>, call: &Call) -> Answer {
    let (acl, number) = (call.required("NetworkAclId")?, call.required("RuleNumber")?);
    let identifier = format!("{acl}|{number}|{}", call.required("Egress")?);
    let key = Key::new(context.region, ACL_ENTRY, &identifier);
    if call.action != "CreateNetworkAclEntry" {
        existing(context, ACL_ENTRY, &identifier, "InvalidNetworkAclEntry.NotFound")?;
    } else if context.world.resource(&key).is_some() {
        let message = format!("The network acl entry identified by {number} already exists.");
        return Err(Refusal::new("NetworkAclEntryAlreadyExists", message));
    }
    match call.action.as_str() {
        "DeleteNetworkAclEntry" => context.world.commit(Change::Remove(key)),
        _ => context.world.put(Resource::new(key, fields(call))),
    }
    Ok(json!({ "return": true }))
}

fn membership(context: &mut Context<'_>, call: &Call) -> Answer {
    let identifier = format!("{}|{}", call.required("GroupName")?, call.required("UserName")?);
    let key = Key::new(context.region, MEMBERSHIP, &identifier);
    match call.action.as_str() {
        "AddUserToGroup" => context.world.put(Resource::new(key, fields(call))),
        _ => context.world.commit(Change::Remove(key)),
    }
    Ok(json!({}))
}

fn certificates(context: &mut Context<'_>, call: &Call) -> Answer {
    let listener = call.required("ListenerArn")?;
    for arn in (1..).map_while(|number| call.text(&format!("Certificates.member.{number}.CertificateArn"))) {
        let key = Key::new(context.region, CERTIFICATE, &format!("{listener}|{arn}"));
        let model = json!({ "ListenerArn": listener, "CertificateArn": arn });
        match call.action.as_str() {
            "AddListenerCertificates" => context.world.put(Resource::new(key, model)),
            _ => context.world.commit(Change::Remove(key)),
        }
    }
    Ok(json!({}))
}

fn fields(call: &Call) -> Json {
    let fields = call.body.as_object().into_iter().flatten();
    fields.filter(|(name, _)| !["Action", "Version"].contains(&name.as_str())).map(|(n, v)| (n, v.clone())).collect()
}
