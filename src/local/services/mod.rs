//! The calls to other services that a deploy makes, answered from the same resources.

mod account;
mod attachments;
mod direct;
mod parameters;
mod rollouts;
mod schedules;
mod secrets;
mod snapshots;

use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

pub(super) use self::schedules::place;
use super::wire::{Answer, Call, Refusal};
use super::world::{HandlerFailure, Key, Resource, Version};
use super::{Context, generate};

pub(super) fn answer(context: &mut Context<'_>, call: &Call) -> Answer {
    match (call.service.as_str(), call.action.as_str()) {
        ("sts", "GetCallerIdentity") => Ok(account::caller(context)),
        ("sts", "AssumeRole") => account::assume_role(context, call),
        ("cloudformation", "DescribeType") => account::describe_type(context, call),
        ("cloudformation", "ListExports") => Ok(json!({ "Exports": {} })),
        ("cloudformation", "DescribeStacks" | "GetTemplate" | "ListStackResources") => account::no_such_stack(call),
        ("ec2", "DescribeAvailabilityZones") => Ok(account::zones(context)),
        ("ec2", "DescribeSubnets") => Ok(account::subnets(context, call)),
        ("scheduler", _) => schedules::answer(context, call),
        ("ssm", "GetParameter") => parameters::get(context, call),
        ("secretsmanager", "GetSecretValue") => secrets::get(context, call),
        ("ecr", "ListImages") => repository(context, call).map(|_| json!({ "imageIds": [] })),
        ("ecr", "BatchDeleteImage") => repository(context, call).map(|_| json!({ "imageIds": [], "failures": [] })),
        _ => attachments::answer(context, call)
            .or_else(|| snapshots::answer(context, call))
            .or_else(|| rollouts::answer(context, call))
            .or_else(|| direct::answer(context, call))
            .unwrap_or_else(|| Err(Refusal::not_simulated(call))),
    }
}

/// Adds a version to a secret or a parameter that is being given a value.
pub(super) fn record_value(resource: &mut Resource, rng: &mut Rng) -> Result<(), HandlerFailure> {
    let value = match resource.key.type_name.as_str() {
        parameters::TYPE => resource.text("/Value").map(str::to_owned),
        secrets::TYPE => secrets::new_value(resource, rng)?,
        _ => None,
    };
    resource.versions.extend(value.map(|value| Version { id: generate::uuid(rng), value }));
    Ok(())
}

/// Nothing can push an image here, so every repository is empty.
fn repository(context: &Context<'_>, call: &Call) -> Result<Arc<Resource>, Refusal> {
    existing(context, "AWS::ECR::Repository", call.required("repositoryName")?, "RepositoryNotFoundException")
}

/// The resource, or else the error that its service gives.
fn existing(context: &Context<'_>, type_name: &str, identifier: &str, code: &str) -> Result<Arc<Resource>, Refusal> {
    let found = context.world.resource(&Key::new(context.region, type_name, identifier)).cloned();
    found.ok_or_else(|| Refusal::new(code, format!("The {type_name} '{identifier}' does not exist in the local cloud")))
}
