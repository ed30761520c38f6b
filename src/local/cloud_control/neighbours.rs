//! What resources do to each other: attributes that another sets, and records that exclude one another.

use serde_json::Value as Json;

use crate::local::Context;
use crate::local::schema::{Path, items};
use crate::local::world::{HandlerFailure, Key, Resource};

/// The type that is read, its attribute, the type that sets it, and that type's link and value.
const SET_BY_OTHERS: &[[&str; 5]] = &[
    ["AWS::EC2::Instance", "PublicIp", "AWS::EC2::EIP", "InstanceId", "PublicIp"],
    ["AWS::EC2::Instance", "PublicIp", "AWS::EC2::EIPAssociation", "InstanceId", "EIP"],
    ["AWS::EC2::Subnet", "Ipv6CidrBlocks", "AWS::EC2::SubnetCidrBlock", "SubnetId", "Ipv6CidrBlock"],
    [
        "AWS::EC2::Subnet",
        "NetworkAclAssociationId",
        "AWS::EC2::SubnetNetworkAclAssociation",
        "SubnetId",
        "AssociationId",
    ],
    ["AWS::EC2::VPC", "CidrBlockAssociations", "AWS::EC2::VPCCidrBlock", "VpcId", "Id"],
    ["AWS::EC2::VPC", "Ipv6CidrBlocks", "AWS::EC2::VPCCidrBlock", "VpcId", "Ipv6CidrBlock"],
];

/// A list gains the other's value, and anything else becomes it.
pub fn with_attributes_of_others(context: &Context<'_>, key: &Key, mut model: Json) -> Json {
    for [_, attribute, other, link, value] in SET_BY_OTHERS.iter().filter(|[read, ..]| *read == key.type_name.as_str())
    {
        let others = context.world.resources_of(context.region, other).map(|other| &other.model);
        for value in others.filter(|other| other[link] == key.identifier.as_str()).filter_map(|other| other.get(value))
        {
            let value = match model.get(attribute) {
                list @ Some(Json::Array(_)) => items(list).iter().chain([value]).cloned().collect(),
                _ => value.clone(),
            };
            Path::parse(attribute).set(&mut model, value);
        }
    }
    model
}

/// No other record may have the name of a CNAME.
pub fn conflict(context: &Context<'_>, Resource { key, model, .. }: &Resource) -> Option<HandlerFailure> {
    const RECORD: &str = "AWS::Route53::RecordSet";
    if key.type_name.as_str() != RECORD {
        return None;
    }
    let name = |record: &Json| record["Name"].as_str().unwrap_or_default().trim_end_matches('.').to_lowercase();
    let mut records = context.world.resources_of(context.region, RECORD).map(|other| &other.model);
    let other = records.find(|other| {
        (other["Type"] == "CNAME") != (model["Type"] == "CNAME")
            && other["HostedZoneId"] == model["HostedZoneId"]
            && name(other) == name(model)
    })?;
    let message = format!("A conflicting RRSet of type {} with the same DNS name already exists", other["Type"]);
    Some(HandlerFailure::new("InvalidRequest", message))
}
