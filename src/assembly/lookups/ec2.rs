//! Zones, images and security groups.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::query::Describe;
use super::{none_found, only};
use crate::aws::Element;
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::value::Json;

pub async fn zones(session: &Session) -> Result<Json> {
    let zones = Describe::ec2("DescribeAvailabilityZones").items(session, "availabilityZoneInfo").await?;
    let available = zones.iter().filter(|zone| zone.text("zoneState") == Some("available"));
    Ok(available.filter_map(|zone| zone.text("zoneName")).collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointQuestion {
    service_name: String,
}

pub async fn endpoint_zones(session: &Session, question: EndpointQuestion) -> Result<Json> {
    let call = Describe::ec2("DescribeVpcEndpointServices").list("ServiceName", [question.service_name]);
    let services = call.items(session, "serviceDetailSet").await?;
    Ok(services.iter().take(1).flat_map(|service| service.texts("availabilityZoneSet")).collect())
}

#[derive(Deserialize)]
pub struct ImageQuestion {
    #[serde(default)]
    owners: Vec<String>,
    filters: BTreeMap<String, Vec<String>>,
}

/// The newest that fits.
pub async fn image(session: &Session, ImageQuestion { owners, filters }: ImageQuestion) -> Result<Json> {
    let call = Describe::ec2("DescribeImages").list("Owner", &owners);
    let call = filters.iter().fold(call, |call, (name, values)| call.filter(name, values));
    let images = call.items(session, "imagesSet").await?;
    let made = |image: &&Element| image.text("creationDate").and_then(|date| date.parse::<jiff::Timestamp>().ok());
    let newest = images.iter().rev().max_by_key(made).and_then(|image| image.text("imageId"));
    newest.map(Json::from).ok_or_else(|| none_found(&format!("image with {}", json!(filters))))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupQuestion {
    security_group_id: Option<String>,
    security_group_name: Option<String>,
    vpc_id: Option<String>,
}

pub async fn security_group(session: &Session, question: GroupQuestion) -> Result<Json> {
    let GroupQuestion { security_group_id: id, security_group_name: name, vpc_id } = &question;
    let Some(wanted) = id.as_ref().xor(name.as_ref()) else {
        return Err(Error::bad_input("it must give either the group's id or its name"));
    };
    let call = Describe::ec2("DescribeSecurityGroups").list("GroupId", id).filter("vpc-id", vpc_id);
    let groups = call.filter("group-name", name).items(session, "securityGroupInfo").await?;
    let group = only(groups, &format!("security group {wanted}"))?;
    let lets_out = |ranges, field, everywhere| {
        let any_protocol =
            group.items("ipPermissionsEgress").iter().filter(|rule| rule.text("ipProtocol") == Some("-1"));
        any_protocol.flat_map(|rule| rule.items(ranges)).any(|range| range.text(field) == Some(everywhere))
    };
    Ok(json!({
        "securityGroupId": group.text("groupId"),
        "allowAllOutbound": lets_out("ipRanges", "cidrIp", "0.0.0.0/0") && lets_out("ipv6Ranges", "cidrIpv6", "::/0"),
    }))
}
