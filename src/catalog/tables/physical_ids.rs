//! Types whose identifier cannot be had by putting CloudFormation's physical id beside the
//! declared properties.

use super::references::custom_bus;
use crate::names::Environment;
use crate::value::Json;

/// From the physical id and the declared properties. `None` if it takes a search.
pub type Conversion = fn(&str, &Json, &Environment) -> Option<String>;

pub const CONVERSIONS: &[(&str, Conversion)] = &[
    // `arn:…:apis/<api>/apikeys/<key>`
    ("AppSync::ApiKey", |arn, _, _| {
        let (api, key) = arn.split_once(":apis/")?.1.split_once('/')?;
        Some(format!("{api}|{}", key.rsplit('/').next()?))
    }),
    // The dimension is often known only as the middle of the target's id.
    ("ApplicationAutoScaling::ScalingPolicy", |arn, properties, _| {
        let of_target = || text(properties, "ScalingTargetId")?.rsplit('|').nth(1);
        Some(format!("{arn}|{}", text(properties, "ScalableDimension").or_else(of_target)?))
    }),
    // `arn:…:job-definition/<name>:<revision>`
    ("Batch::JobDefinition", |arn, _, _| Some(arn.rsplit('/').next()?.split(':').next()?.to_owned())),
    // The id of a group that was declared without a VPC is its name.
    ("EC2::SecurityGroup", |id, _, _| id.starts_with("sg-").then(|| id.to_owned())),
    // A service that names no cluster is in the default one.
    ("ECS::Service", |arn, properties, _| Some(format!("{arn}|{}", text(properties, "Cluster").unwrap_or("default")))),
    // `<name>` or `<bus>|<name>`, where the identifier is the ARN.
    ("Events::Rule", event_rule),
];

#[expect(clippy::unnecessary_wraps, reason = "the table's other conversions can fail")]
pub(super) fn event_rule(id: &str, properties: &Json, Environment { account, region }: &Environment) -> Option<String> {
    if id.starts_with("arn:") && !id.contains('|') {
        return Some(id.to_owned());
    }
    let (bus, name) =
        id.rsplit_once('|').map_or((text(properties, "EventBusName"), id), |(bus, name)| (Some(bus), name));
    let bus = bus.and_then(custom_bus).map(|bus| format!("{bus}/")).unwrap_or_default();
    Some(format!("arn:{}:events:{region}:{account}:rule/{bus}{name}", region.partition().name))
}

fn text<'a>(properties: &'a Json, name: &str) -> Option<&'a str> {
    properties.get(name)?.as_str()
}
