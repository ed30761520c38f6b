//! Attributes that change when another resource refers to theirs, as a VPC's do with a new CIDR block.

use crate::names::TypeName;

/// The type that is changed, the types that change it, and its attributes that follow.
pub const CHANGED_BY: &[(&str, &[&str], &[&str])] = &[
    ("EC2::Instance", &["EC2::EIP", "EC2::EIPAssociation"], &["PublicDnsName", "PublicIp"]),
    ("EC2::NetworkInterface", &["EC2::EIPAssociation"], &["PublicIpDnsNameOptions"]),
    ("EC2::Subnet", &["EC2::SubnetCidrBlock"], &["Ipv6CidrBlocks"]),
    ("EC2::Subnet", &["EC2::SubnetNetworkAclAssociation"], &["NetworkAclAssociationId"]),
    ("EC2::VPC", &["EC2::VPCCidrBlock"], &["CidrBlockAssociations", "Ipv6CidrBlocks"]),
    (
        "ElasticLoadBalancingV2::TargetGroup",
        &["ElasticLoadBalancingV2::Listener", "ElasticLoadBalancingV2::ListenerRule"],
        &["LoadBalancerArns"],
    ),
    ("Lightsail::Instance", &["Lightsail::StaticIp"], &["IsStaticIp", "PublicIpAddress"]),
    ("NetworkFirewall::Firewall", &["NetworkFirewall::VpcEndpointAssociation"], &["NumberOfAssociations"]),
    ("RDS::DBInstance", &["RDS::DBCluster"], &["ReadReplicaDBClusterIdentifiers"]),
    ("RDS::DBInstance", &["RDS::DBInstance"], &["ReadReplicaDBInstanceIdentifiers"]),
];

/// Attributes with these endings are empty while all is well.
pub const EMPTY_WHEN_WELL: &[&str] = &["Details", "FailureRecommendations", "Message", "Reason", "Reasons"];

fn short(type_name: &TypeName) -> &str {
    type_name.as_str().trim_start_matches("AWS::")
}

/// Each type that is listed as changing the attribute.
fn listed(changed: &TypeName, attribute: &str) -> impl Iterator<Item = &'static str> {
    let head = attribute.split('.').next().unwrap_or_default();
    let rows =
        CHANGED_BY.iter().filter(move |(name, _, attributes)| *name == short(changed) && attributes.contains(&head));
    rows.flat_map(|(_, changers, _)| changers.iter().copied())
}

pub fn has_known_changer(changed: &TypeName, attribute: &str) -> bool {
    listed(changed, attribute).next().is_some()
}

/// What a type that is named after another adds to it: the `Scope` of an `IPAMScope`.
fn part<'a>(changer: &'a TypeName, changed: &TypeName) -> Option<&'a str> {
    changer.as_str().strip_prefix(changed.as_str()).filter(|part| !part.is_empty())
}

pub fn may_change(changer: &TypeName, changed: &TypeName) -> bool {
    part(changer, changed).is_some()
        || CHANGED_BY.iter().any(|(name, changers, _)| *name == short(changed) && changers.contains(&short(changer)))
}

/// Beyond the table, a part changes the attributes that list or count its like, or name the latest.
pub fn changes(changer: &TypeName, changed: &TypeName, attribute: &str) -> bool {
    let sums_up = attribute.ends_with('s') || attribute.ends_with("Count") || attribute.starts_with("Latest");
    listed(changed, attribute).any(|name| name == short(changer))
        || sums_up && part(changer, changed).is_some_and(|part| attribute.contains(part))
}
