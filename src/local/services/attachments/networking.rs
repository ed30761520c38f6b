//! EC2's route propagations and network interface permissions.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::local::{Context, generate};

const PROPAGATION: &str = "AWS::EC2::VPNGatewayRoutePropagation";
const PERMISSION: &str = "AWS::EC2::NetworkInterfacePermission";

/// None if the call is about neither.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    Some(match (call.service.as_str(), call.action.as_str()) {
        ("ec2", "EnableVgwRoutePropagation" | "DisableVgwRoutePropagation") => propagation(context, call),
        ("ec2", "CreateNetworkInterfacePermission") => grant(context, call),
        ("ec2", "DescribeNetworkInterfacePermissions") => permissions(context, call),
        ("ec2", "DeleteNetworkInterfacePermission") => revoke(context, call),
        _ => return None,
    })
}

fn propagation(context: &mut Context<'_>, call: &Call) -> Answer {
    let (gateway, table) = (call.required("GatewayId")?, call.required("RouteTableId")?);
    let key = Key::new(context.region, PROPAGATION, &format!("{gateway}|{table}"));
    if call.action.starts_with("Enable") {
        context.world.put(Resource::new(key, json!({ "GatewayId": gateway, "RouteTableId": table })));
    } else {
        context.world.commit(Change::Remove(key));
    }
    Ok(json!({ "return": true }))
}

fn grant(context: &mut Context<'_>, call: &Call) -> Answer {
    let permission = call.required("Permission")?;
    if !["INSTANCE-ATTACH", "EIP-ASSOCIATE"].contains(&permission) {
        return Err(Refusal::new("InvalidParameterValue", format!("Invalid value '{permission}' for permission")));
    }
    let id = format!("eni-perm-{}", generate::digest(&generate::uuid(context.rng), 17));
    let model = json!({
        "networkInterfacePermissionId": id,
        "networkInterfaceId": call.required("NetworkInterfaceId")?,
        "awsAccountId": call.required("AwsAccountId")?,
        "permission": permission,
        "permissionState": { "state": "granted" },
    });
    context.world.put(Resource::new(Key::new(context.region, PERMISSION, &id), model.clone()));
    Ok(json!({ "interfacePermission": model }))
}

fn permissions(context: &Context<'_>, call: &Call) -> Answer {
    let mut found: Vec<&Json> = context.world.resources_of(context.region, PERMISSION).map(|it| &it.model).collect();
    for (number, name) in (1..).map_while(|number| Some((number, call.text(&format!("Filter.{number}.Name"))?))) {
        let field = match name.strip_prefix("network-interface-permission.") {
            Some("network-interface-id") => "networkInterfaceId",
            Some("aws-account-id") => "awsAccountId",
            _ => return Err(Refusal::new("InvalidParameterValue", format!("The filter '{name}' is invalid"))),
        };
        let value = call.required(&format!("Filter.{number}.Value.1"))?;
        found.retain(|model| model[field] == value);
    }
    Ok(json!({ "networkInterfacePermissions": { "item": found } }))
}

fn revoke(context: &mut Context<'_>, call: &Call) -> Answer {
    let id = call.required("NetworkInterfacePermissionId")?;
    let found = existing(context, PERMISSION, id, "InvalidPermissionID.NotFound")?;
    context.world.commit(Change::Remove(found.key.clone()));
    Ok(json!({ "return": true }))
}
