//! What the account looks like: who is calling, its zones, and its registry of types.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::catalog;
use crate::local::schema::ResourceType;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::{ACCOUNT, Context, generate, wall_clock};
use crate::names::TypeName;

/// Enough for a template that selects the fourth zone.
const ZONE_LETTERS: [char; 4] = ['a', 'b', 'c', 'd'];

pub fn caller(context: &Context<'_>) -> Json {
    let arn = format!("arn:{}:iam::{ACCOUNT}:user/local", context.region.partition().name);
    json!({ "Account": ACCOUNT, "Arn": arn, "UserId": "AIDALOCAL" })
}

/// Any role can be assumed, and leads to the same account.
pub fn assume_role(context: &mut Context<'_>, call: &Call) -> Answer {
    let role = call.required("RoleArn")?.rsplit('/').next().unwrap_or_default();
    let (partition, session) = (context.region.partition().name, call.required("RoleSessionName")?);
    let expiry = wall_clock().saturating_add(Duration::from_hours(12)).as_secs().cast_signed();
    Ok(json!({
        "Credentials": {
            "AccessKeyId": "local",
            "SecretAccessKey": "local",
            "SessionToken": generate::uuid(context.rng),
            "Expiration": jiff::Timestamp::from_second(expiry).unwrap_or_default(),
        },
        "AssumedRoleUser": {
            "Arn": format!("arn:{partition}:sts::{ACCOUNT}:assumed-role/{role}/{session}"),
            "AssumedRoleId": format!("AROALOCAL:{session}"),
        },
    }))
}

pub fn describe_type(context: &Context<'_>, call: &Call) -> Answer {
    let name = TypeName::new(call.required("TypeName")?);
    let unknown = || Refusal::new("TypeNotFoundException", format!("The type '{name}' cannot be found."));
    let (found, document) = ResourceType::find(&name).zip(catalog::bundled_document(&name)).ok_or_else(unknown)?;
    let provisioning = match (found.is_provisionable(), found.handler("update")) {
        (false, _) => "NON_PROVISIONABLE",
        (true, None) => "IMMUTABLE",
        (true, Some(_)) => "FULLY_MUTABLE",
    };
    let (region, dashed) = (context.region, name.as_str().replace("::", "-"));
    Ok(json!({
        "Arn": format!("arn:{}:cloudformation:{region}::type/resource/{dashed}", region.partition().name),
        "Type": "RESOURCE",
        "TypeName": name,
        "Schema": document,
        "ProvisioningType": provisioning,
        "DeprecatedStatus": "LIVE",
        "Visibility": "PUBLIC",
    }))
}

pub fn no_such_stack(call: &Call) -> Answer {
    match call.text("StackName") {
        Some(name) => Err(Refusal::new("ValidationError", format!("Stack with id {name} does not exist"))),
        None => Ok(json!({ "Stacks": {} })),
    }
}

pub fn zones(context: &Context<'_>) -> Json {
    let region = context.region;
    let zones = ZONE_LETTERS.map(|letter| {
        json!({
            "zoneName": format!("{region}{letter}"),
            "zoneState": "available",
            "zoneType": "availability-zone",
            "regionName": region,
            "optInStatus": "opt-in-not-required",
        })
    });
    json!({ "availabilityZoneInfo": { "item": zones } })
}

/// The account has no default VPC, so no subnet is the default of its zone.
pub fn subnets(context: &Context<'_>, call: &Call) -> Json {
    const FILTERS: [(&str, &str); 4] = [
        ("subnet-id", "subnetId"),
        ("vpc-id", "vpcId"),
        ("availability-zone", "availabilityZone"),
        ("default-for-az", "defaultForAz"),
    ];
    let numbered = |prefix: String| (1..).map_while(move |n| call.text(&format!("{prefix}.{n}"))).collect::<Vec<_>>();
    let named =
        (1..).map_while(|n| Some((call.text(&format!("Filter.{n}.Name"))?, numbered(format!("Filter.{n}.Value")))));
    let filters: Vec<_> = named.chain([("subnet-id", numbered("SubnetId".to_owned()))]).collect();
    let is_wanted = |subnet: &Json| {
        filters.iter().filter(|(_, values)| !values.is_empty()).all(|(name, values)| {
            let field = FILTERS.iter().find(|(filter, field)| filter == name || field == name);
            field.is_none_or(|(_, field)| values.iter().any(|value| subnet.get(field).is_some_and(|has| has == value)))
        })
    };
    let subnets = context.world.resources_of(context.region, "AWS::EC2::Subnet").map(|subnet| {
        json!({
            "subnetId": subnet.key.identifier,
            "vpcId": subnet.text("/VpcId"),
            "cidrBlock": subnet.text("/CidrBlock"),
            "availabilityZone": subnet.text("/AvailabilityZone"),
            "defaultForAz": "false",
            "state": "available",
        })
    });
    json!({ "subnetSet": { "item": subnets.filter(is_wanted).collect::<Vec<_>>() } })
}
