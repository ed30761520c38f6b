//! The rules of security groups, and which cover which.

use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::{Widening, is_same, items, text};
use crate::names::TypeName;
use crate::value::Value;

const PEERS: [&str; 7] = [
    "CidrIp",
    "CidrIpv6",
    "DestinationPrefixListId",
    "DestinationSecurityGroupId",
    "SourcePrefixListId",
    "SourceSecurityGroupId",
    "SourceSecurityGroupName",
];
/// The CDK's rule for "no traffic" names this address, which no machine has.
const NOWHERE: &str = "255.255.255.255/32";
const ANY_PROTOCOL: &str = "-1";

struct Rule<'a>(&'a Value);

pub(super) fn widenings(type_name: &TypeName, before: &Value, after: &Value) -> Vec<Widening> {
    let Some(kind) = type_name.as_str().strip_prefix("AWS::EC2::") else { return Vec::new() };
    let mut found = Vec::new();
    for (list, direction) in [("SecurityGroupIngress", "from"), ("SecurityGroupEgress", "to")] {
        let [before, after] = [before, after].map(|properties| {
            let rules = match kind {
                "SecurityGroup" => items(properties.get(list)),
                _ => items(Some(properties).filter(|properties| kind == list && properties.as_map().is_some())),
            };
            rules.iter().map(Rule).collect::<Vec<_>>()
        });
        let opened = after.iter().filter(|rule| !before.iter().any(|earlier| earlier.covers(rule)));
        found.extend(opened.filter_map(|rule| {
            let peer = rule.peer().map(text).filter(|peer| peer != NOWHERE)?;
            Some(Widening::of(format!("opens {} {direction} {peer}", rule.traffic()), [rule.0]))
        }));
    }
    found
}

impl Rule<'_> {
    fn peer(&self) -> Option<&Value> {
        PEERS.iter().find_map(|name| self.0.get(name))
    }

    fn protocol(&self) -> String {
        match self.0.get("IpProtocol").map(text).unwrap_or_default().to_lowercase().as_str() {
            "6" => "tcp",
            "17" => "udp",
            "all" => ANY_PROTOCOL,
            other => other,
        }
        .to_owned()
    }

    /// For ICMP the two numbers are a type and a code, and so no range.
    fn ports(&self) -> Option<RangeInclusive<i32>> {
        let port = |name| self.0.get(name)?.as_text()?.parse().ok();
        Some(port("FromPort")?..=port("ToPort")?).filter(|_| ["tcp", "udp"].contains(&self.protocol().as_str()))
    }

    fn traffic(&self) -> String {
        match (self.protocol(), self.ports()) {
            (protocol, _) if protocol == ANY_PROTOCOL => "all traffic".to_owned(),
            (protocol, Some(ports)) if ports.start() == ports.end() => format!("{protocol} {}", ports.start()),
            (protocol, Some(ports)) => format!("{protocol} {}-{}", ports.start(), ports.end()),
            (protocol, None) => protocol,
        }
    }

    fn covers(&self, other: &Self) -> bool {
        let agree = |name| match (self.0.get(name), other.0.get(name)) {
            (Some(ours), Some(theirs)) => is_same(ours, theirs),
            (ours, theirs) => ours == theirs,
        };
        let block = |rule: &Self| rule.peer()?.as_str()?.parse::<IpNet>().ok();
        let peers =
            block(self).zip(block(other)).map_or(self.peer() == other.peer(), |(ours, theirs)| ours.contains(&theirs));
        let ports = match self.ports().zip(other.ports()) {
            Some((ours, theirs)) => ours.contains(theirs.start()) && ours.contains(theirs.end()),
            None => agree("FromPort") && agree("ToPort"),
        };
        let traffic = self.protocol() == ANY_PROTOCOL || self.protocol() == other.protocol() && ports;
        agree("GroupId") && agree("GroupName") && peers && traffic
    }
}
