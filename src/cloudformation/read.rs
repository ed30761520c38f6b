//! Reads a deployed stack, and the stacks nested in it.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{ResourceStatus, Stack, StackStatus, TemplateStage};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::{DeployedResource, DeployedStack};
use crate::aws::{CallError, Session};
use crate::error::{Error, Result};
use crate::names::{ExportName, StackId, StackName, TypeName};

const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
const CDK_METADATA: &str = "AWS::CDK::Metadata";
const SSM_TYPED: &str = "AWS::SSM::Parameter::Value";
const NO_ECHO: &str = "****";
const DEEPEST_NESTING: usize = 32;

pub async fn read_stack(session: &Session, name: &StackName) -> Result<DeployedStack> {
    let client = session.cloudformation();
    let stack = describe(&client, name.as_str()).await?.ok_or_else(|| {
        Error::bad_input(format!("CloudFormation has no stack {name} in {}", session.region()))
            .help("check the name, --region and --profile; `aws cloudformation describe-stacks` lists the stacks")
    })?;
    if let Some(root) = stack.root_id().or(stack.parent_id()).filter(|id| !id.is_empty()) {
        let root = root.split('/').nth(1).unwrap_or(root);
        return Err(Error::bad_input(format!("stack {name} is nested in {root}"))
            .help(format!("import {root}, which brings its nested stacks along")));
    }
    let deployed = read_tree(&client, &stack, 0).await?;

    // Reading takes many calls, and an update among them would leave a mix of two versions.
    let after = describe(&client, deployed.id.as_str()).await?;
    let version = |stack: &Stack| (stack.stack_status.clone(), stack.last_updated_time);
    if after.as_ref().map(version) != Some(version(&stack)) {
        return Err(Error::refused(format!("stack {name} changed while it was being read"))
            .help("wait until CloudFormation has finished, then import again"));
    }
    Ok(deployed)
}

/// Nested stacks are read one at a time, because CloudFormation allows few calls a second.
fn read_tree<'a>(client: &'a Client, stack: &'a Stack, depth: usize) -> BoxFuture<'a, Result<DeployedStack>> {
    async move {
        let name = stack.stack_name().unwrap_or_default();
        check_settled(name, stack.stack_status())?;
        if depth > DEEPEST_NESTING {
            return Err(Error::bad_input(format!("stack {name} is nested more than {DEEPEST_NESTING} deep")));
        }
        let id =
            stack.stack_id().ok_or_else(|| Error::failed(format!("CloudFormation gave no id for stack {name}")))?;
        let read = tokio::try_join!(processed_template(client, id), resources(client, id));
        let (template, mut resources) = read.map_err(|error| error.context(format!("stack {name}")))?;

        let mut nested = BTreeMap::new();
        let children: BTreeMap<_, _> = resources.extract_if(.., |_, r| r.type_name.as_str() == NESTED_STACK).collect();
        for (logical_id, resource) in children {
            let child = describe(client, &resource.physical_id).await?.ok_or_else(|| {
                Error::refused(format!("the nested stack {logical_id} of {name} no longer exists"))
                    .help(format!("remove it from {name} with CloudFormation, then import again"))
            })?;
            nested.insert(logical_id, read_tree(client, &child, depth + 1).await?);
        }

        let parameters = parameters(client, stack, &template).await?;
        let outputs = stack.outputs().iter();
        Ok(DeployedStack {
            id: StackId::new(id),
            template: template.into_bytes(),
            parameters,
            tags: stack.tags().iter().filter_map(|tag| tag.key.clone().zip(tag.value.clone())).collect(),
            notification_arns: stack.notification_arns().to_vec(),
            termination_protection: stack.enable_termination_protection().unwrap_or_default(),
            resources,
            exports: outputs.clone().filter_map(|output| output.export_name().map(ExportName::new)).collect(),
            outputs: outputs.filter_map(|output| output.output_key.clone().zip(output.output_value.clone())).collect(),
            nested,
        })
    }
    .boxed()
}

/// Only a stack at rest after a success or a finished rollback has what its template says.
fn check_settled(name: &str, status: Option<&StackStatus>) -> Result<()> {
    use StackStatus::*;
    let (problem, help) = match status {
        Some(CreateComplete | UpdateComplete | UpdateRollbackComplete | ImportComplete | ImportRollbackComplete) => {
            return Ok(());
        }
        Some(ReviewInProgress | RollbackComplete | DeleteComplete) => {
            ("has no resources to take over", "deploy its template instead")
        }
        Some(status) if status.as_str().ends_with("_IN_PROGRESS") => {
            ("is in the middle of an operation", "wait until CloudFormation has finished, then import again")
        }
        Some(UpdateRollbackFailed) => {
            ("may not match its template", "run `aws cloudformation continue-update-rollback`, then import again")
        }
        _ => (
            "may not match its template",
            "repair it with CloudFormation first, or import its resources one by one with --resource",
        ),
    };
    let status = status.map_or("no status", StackStatus::as_str);
    Err(Error::refused(format!("stack {name} {problem} ({status})")).help(help))
}

async fn describe(client: &Client, name_or_id: &str) -> Result<Option<Stack>> {
    match client.describe_stacks().stack_name(name_or_id).send().await.map_err(CallError::from) {
        Ok(reply) => Ok(reply.stacks.into_iter().flatten().next()),
        Err(error) if error.is("ValidationError") && error.message.contains("does not exist") => Ok(None),
        Err(error) => Err(error.during(format!("cannot read stack {name_or_id} from CloudFormation"))),
    }
}

async fn processed_template(client: &Client, id: &str) -> Result<String> {
    let reply = client.get_template().stack_name(id).template_stage(TemplateStage::Processed).send().await;
    let reply = reply.map_err(|error| CallError::from(error).during("cannot read its template"))?;
    reply.template_body.ok_or_else(|| Error::failed("CloudFormation gave no template"))
}

async fn parameters(client: &Client, stack: &Stack, template: &str) -> Result<BTreeMap<String, Option<String>>> {
    let given = stack.parameters().iter().filter_map(|parameter| {
        let value = Some(parameter.parameter_value().unwrap_or_default()).filter(|value| *value != NO_ECHO);
        Some((parameter.parameter_key.clone()?, value.map(str::to_owned)))
    });
    let mut given: BTreeMap<_, _> = given.collect();

    // AWS gives an SSM-typed parameter's name, with a ResolvedValue beside it. Emulators may give the
    // value in place of the name; such a parameter is left to follow its default.
    if template.contains(SSM_TYPED) && stack.parameters().iter().all(|parameter| parameter.resolved_value.is_none()) {
        let summary = client.get_template_summary().set_stack_name(stack.stack_id.clone()).send().await;
        let summary = summary.map_err(|error| CallError::from(error).during("cannot read the types of parameters"))?;
        let ssm_typed =
            summary.parameters().iter().filter(|p| p.parameter_type().is_some_and(|t| t.starts_with(SSM_TYPED)));
        for key in ssm_typed.filter_map(|parameter| parameter.parameter_key()) {
            given.remove(key);
        }
    }
    Ok(given)
}

async fn resources(client: &Client, id: &str) -> Result<BTreeMap<String, DeployedResource>> {
    let listing = client.list_stack_resources().stack_name(id).into_paginator().items().send().try_collect().await;
    let mut resources = BTreeMap::new();
    for summary in listing.map_err(|error| CallError::from(error).during("cannot list its resources"))? {
        let is_gone =
            matches!(summary.resource_status, Some(ResourceStatus::DeleteComplete | ResourceStatus::DeleteSkipped));
        if is_gone || summary.resource_type() == Some(CDK_METADATA) {
            continue;
        }
        let logical_id = summary.logical_resource_id.unwrap_or_default();
        let known = summary.resource_type.zip(summary.physical_resource_id.filter(|id| !id.is_empty()));
        let (type_name, physical_id) = known.ok_or_else(|| {
            Error::refused(format!("CloudFormation has no physical id for {logical_id}"))
                .help("update the stack with CloudFormation so that the resource is made or removed, then import again")
        })?;
        resources.insert(logical_id, DeployedResource { type_name: TypeName::new(type_name), physical_id });
    }
    Ok(resources)
}
