//! A VPC, with its subnets sorted into groups.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::query::Describe;
use super::{only, without_nulls};
use crate::aws::Element;
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::value::Json;

const KIND_TAG: &str = "aws-cdk:subnet-type";
const GROUP_TAG: &str = "aws-cdk:subnet-name";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    filter: BTreeMap<String, String>,
    #[serde(default)]
    return_asymmetric_subnets: bool,
    return_vpn_gateways: Option<bool>,
    subnet_group_name_tag: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Isolated,
    Private,
    Public,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Isolated, Self::Private, Self::Public];

    fn name(self) -> &'static str {
        match self {
            Self::Isolated => "Isolated",
            Self::Private => "Private",
            Self::Public => "Public",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Subnet<'a> {
    subnet_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cidr: Option<&'a str>,
    availability_zone: &'a str,
    route_table_id: &'a str,
}

/// By kind and name, in the order that EC2 listed them.
type Groups<'a> = IndexMap<(Kind, &'a str), Vec<Subnet<'a>>>;

pub async fn describe(session: &Session, question: Question) -> Result<Json> {
    let call =
        question.filter.iter().fold(Describe::ec2("DescribeVpcs"), |call, (name, value)| call.filter(name, [value]));
    let vpc = only(call.items(session, "vpcSet").await?, &format!("VPC with {}", json!(question.filter)))?;
    let id = vpc.text("vpcId").unwrap_or_default();
    let (subnets, tables, gateway) = tokio::try_join!(
        Describe::ec2("DescribeSubnets").filter("vpc-id", [id]).items(session, "subnetSet"),
        Describe::ec2("DescribeRouteTables").filter("vpc-id", [id]).items(session, "routeTableSet"),
        async { if question.return_vpn_gateways == Some(false) { Ok(None) } else { vpn_gateway(session, id).await } },
    )?;
    let groups = group(&subnets, &tables, question.subnet_group_name_tag.as_deref())?;

    let mut answer = json!({
        "vpcId": id,
        "vpcCidrBlock": vpc.text("cidrBlock"),
        "ownerAccountId": vpc.text("ownerId"),
        "availabilityZones": [],
    });
    if !question.return_asymmetric_subnets {
        add_flat_lists(&mut answer, &groups)?;
    }
    answer["vpnGatewayId"] = json!(gateway);
    if question.return_asymmetric_subnets {
        let listed =
            groups.iter().map(|((kind, name), subnets)| json!({"name": name, "type": kind.name(), "subnets": subnets}));
        answer["subnetGroups"] = listed.collect();
    }
    Ok(without_nulls(answer))
}

async fn vpn_gateway(session: &Session, vpc: &str) -> Result<Option<String>> {
    let call = Describe::ec2("DescribeVpnGateways").filter("attachment.vpc-id", [vpc]);
    let call = call.filter("attachment.state", ["attached"]).filter("state", ["available"]);
    Ok(match call.items(session, "vpnGatewaySet").await?.as_slice() {
        [gateway] => gateway.text("vpnGatewayId").map(str::to_owned),
        _ => None,
    })
}

fn group<'a>(subnets: &'a [Element], tables: &'a [Element], name_tag: Option<&str>) -> Result<Groups<'a>> {
    let table_with = |field, value| {
        tables.iter().find(|table| table.items("associationSet").iter().any(|link| link.text(field) == Some(value)))
    };
    let mut groups = Groups::new();
    for subnet in subnets {
        let id = subnet.text("subnetId").unwrap_or_default();
        let unfit = |why: &str| Error::bad_input(format!("subnet {id} {why}"));
        let table = table_with("subnetId", id).or_else(|| table_with("main", "true"));
        let table = table.ok_or_else(|| unfit("has no route table"))?;
        let kind = kind_of(subnet, table).ok_or_else(|| unfit(&format!("has an unknown {KIND_TAG}")))?;
        let name = match name_tag {
            Some(key) => tag(subnet, key).ok_or_else(|| unfit(&format!("has no tag {key} to name its group")))?,
            None => tag(subnet, GROUP_TAG).unwrap_or(kind.name()),
        };
        groups.entry((kind, name)).or_default().push(Subnet {
            subnet_id: id,
            cidr: subnet.text("cidrBlock"),
            availability_zone: subnet.text("availabilityZone").unwrap_or_default(),
            route_table_id: table.text("routeTableId").unwrap_or_default(),
        });
    }
    groups.values_mut().for_each(|subnets| subnets.sort_by_key(|subnet| subnet.availability_zone));
    Ok(groups)
}

fn tag<'a>(subnet: &'a Element, key: &str) -> Option<&'a str> {
    subnet.items("tagSet").iter().find(|tag| tag.text("key") == Some(key))?.text("value")
}

fn kind_of(subnet: &Element, table: &Element) -> Option<Kind> {
    if let Some(tagged) = tag(subnet, KIND_TAG) {
        return Kind::ALL.into_iter().find(|kind| kind.name() == tagged);
    }
    let routes = table.items("routeSet");
    let to_internet = |route: &Element| route.text("gatewayId").is_some_and(|id| id.starts_with("igw-"));
    let way_out = |route: &Element| {
        route.text("destinationCidrBlock") == Some("0.0.0.0/0")
            && route.text("natGatewayId").or(route.text("transitGatewayId")).is_some()
    };
    Some(if subnet.text("mapPublicIpOnLaunch") == Some("true") || routes.iter().any(to_internet) {
        Kind::Public
    } else if routes.iter().any(way_out) {
        Kind::Private
    } else {
        Kind::Isolated
    })
}

/// The older form of the answer, which holds only if every group spans the same zones.
fn add_flat_lists(answer: &mut Json, groups: &Groups<'_>) -> Result<()> {
    let mut spans =
        groups.values().map(|subnets| Vec::from_iter(subnets.iter().map(|subnet| subnet.availability_zone)));
    let zones = spans.next().unwrap_or_default();
    if spans.any(|other| other != zones) {
        return Err(Error::bad_input("the VPC's groups of subnets are not all in the same zones"));
    }
    answer["availabilityZones"] = json!(zones);
    for kind in Kind::ALL.into_iter().filter(|kind| groups.keys().any(|(other, _)| other == kind)) {
        let of_kind = || groups.iter().filter(|((other, _), _)| *other == kind);
        let (prefix, subnets) = (kind.name().to_lowercase(), || of_kind().flat_map(|(_, subnets)| subnets));
        answer[format!("{prefix}SubnetIds")] = subnets().map(|subnet| subnet.subnet_id).collect();
        answer[format!("{prefix}SubnetNames")] = of_kind().map(|((_, name), _)| *name).collect();
        answer[format!("{prefix}SubnetRouteTableIds")] = subnets().map(|subnet| subnet.route_table_id).collect();
    }
    Ok(())
}
