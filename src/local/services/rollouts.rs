//! Instance refreshes and CodeDeploy's Lambda deployments. Each ends at the first call that comes after its time.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Key, Resource};
use crate::local::{Context, generate};
use crate::names::TypeName;

const REFRESH: &str = "AWS::AutoScaling::InstanceRefresh";
const DEPLOYMENT: &str = "AWS::CodeDeploy::Deployment";
const IN_PROGRESS: &str = "InProgress";

/// `None` if the call is not about a rollout.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    let action = match (call.service.as_str(), call.action.as_str()) {
        ("autoscaling", "StartInstanceRefresh") => start_refresh,
        ("autoscaling", "DescribeInstanceRefreshes") => describe_refreshes,
        ("autoscaling", "CancelInstanceRefresh") => cancel_refresh,
        ("codedeploy", "CreateDeployment") => create_deployment,
        ("codedeploy", "GetDeployment") => get_deployment,
        ("codedeploy", "ListDeployments") => list_deployments,
        ("codedeploy", "StopDeployment") => stop_deployment,
        _ => return None,
    };
    end_those_due(context);
    Some(action(context, call))
}

fn start_refresh(context: &mut Context<'_>, call: &Call) -> Answer {
    let group = call.required("AutoScalingGroupName")?;
    existing(context, "AWS::AutoScaling::AutoScalingGroup", group, "ValidationError")?;
    if running(context, REFRESH, group).is_some() {
        return Err(Refusal::new("InstanceRefreshInProgress", "An Instance Refresh is already in progress"));
    }
    let id = generate::uuid(context.rng);
    begin(context, REFRESH, &id, group, Json::Null);
    Ok(json!({"InstanceRefreshId": id}))
}

fn describe_refreshes(context: &mut Context<'_>, call: &Call) -> Answer {
    let (group, wanted) = (call.required("AutoScalingGroupName")?, call.text("InstanceRefreshIds.member.1"));
    let mut found = of_group(context, REFRESH, group);
    found.retain(|refresh| wanted.is_none_or(|id| refresh.key.identifier.as_str() == id));
    let described = found.iter().map(|refresh| {
        json!({
            "InstanceRefreshId": refresh.key.identifier,
            "AutoScalingGroupName": group,
            "Status": refresh.text("/Status"),
            "StatusReason": refresh.text("/Reason"),
            "PercentageComplete": if refresh.text("/Status") == Some("Successful") { 100 } else { 0 },
        })
    });
    Ok(json!({"InstanceRefreshes": {"member": described.collect::<Json>()}}))
}

fn cancel_refresh(context: &mut Context<'_>, call: &Call) -> Answer {
    let refresh = running(context, REFRESH, call.required("AutoScalingGroupName")?);
    let refresh = refresh.ok_or_else(|| Refusal::new("ActiveInstanceRefreshNotFound", "No refresh is in progress"))?;
    amend(context, &refresh, [("Status", "Cancelled"), ("Reason", "Cancelled on request")]);
    Ok(json!({"InstanceRefreshId": refresh.key.identifier}))
}

fn deployment_group(context: &Context<'_>, call: &Call) -> Result<String, Refusal> {
    let (application, name) = (call.required("applicationName")?, call.required("deploymentGroupName")?);
    existing(context, "AWS::CodeDeploy::Application", application, "ApplicationDoesNotExistException")?;
    let mut groups = context.world.resources_of(context.region, "AWS::CodeDeploy::DeploymentGroup");
    let names = (Some(application), Some(name));
    if groups.any(|group| (group.text("/ApplicationName"), group.text("/DeploymentGroupName")) == names) {
        return Ok(format!("{application}/{name}"));
    }
    Err(Refusal::new("DeploymentGroupDoesNotExistException", format!("No Deployment Group found for name: {name}")))
}

fn create_deployment(context: &mut Context<'_>, call: &Call) -> Answer {
    let group = deployment_group(context, call)?;
    if running(context, DEPLOYMENT, &group).is_some() {
        return Err(Refusal::new("DeploymentLimitExceededException", "The group already has an active Deployment"));
    }
    let content = call.body.pointer("/revision/appSpecContent/content").and_then(Json::as_str);
    let app_spec: Option<Json> = content.and_then(|content| serde_json::from_str(content).ok());
    let app_spec = app_spec.ok_or_else(|| Refusal::new("InvalidRevisionException", "The AppSpec is not valid"))?;
    let id = format!("d-{}", generate::digest(&generate::uuid(context.rng), 9).to_uppercase());
    begin(context, DEPLOYMENT, &id, &group, json!({"Description": call.text("description"), "AppSpec": app_spec}));
    Ok(json!({"deploymentId": id}))
}

fn deployment(context: &Context<'_>, call: &Call) -> Result<Arc<Resource>, Refusal> {
    existing(context, DEPLOYMENT, call.required("deploymentId")?, "DeploymentDoesNotExistException")
}

fn get_deployment(context: &mut Context<'_>, call: &Call) -> Answer {
    let found = deployment(context, call)?;
    let fields = [
        ("deploymentId", Some(json!(found.key.identifier))),
        ("status", found.text("/Status").map(Json::from)),
        ("description", found.text("/Request/Description").map(Json::from)),
        ("errorInformation", found.text("/Reason").map(|reason| json!({"message": reason}))),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Ok(json!({"deploymentInfo": fields.collect::<Json>()}))
}

fn list_deployments(context: &mut Context<'_>, call: &Call) -> Answer {
    let statuses = call.body.get("includeOnlyStatuses").and_then(Json::as_array);
    let mut found = of_group(context, DEPLOYMENT, &deployment_group(context, call)?);
    found.retain(|it| statuses.is_none_or(|statuses| statuses.contains(&json!(it.text("/Status")))));
    Ok(json!({"deployments": found.iter().map(|it| json!(it.key.identifier)).collect::<Json>()}))
}

fn stop_deployment(context: &mut Context<'_>, call: &Call) -> Answer {
    let found = deployment(context, call)?;
    if !is_running(&found) {
        return Err(Refusal::new("DeploymentAlreadyCompletedException", "The deployment has already completed"));
    }
    amend(context, &found, [("Status", "Stopped"), ("Reason", "Stopped on request")]);
    Ok(json!({"status": "Succeeded"}))
}

fn begin(context: &mut Context<'_>, kind: &str, id: &str, group: &str, request: Json) {
    let ends = context.now.saturating_add((context.durations)(&TypeName::new(kind), &request));
    let serial = context.world.count(kind.to_owned());
    let model = json!({"Group": group, "Serial": serial, "Ends": ends.as_secs_f64(), "Status": IN_PROGRESS, "Request": request});
    context.world.put(Resource::new(Key::new(context.region, kind, id), model));
}

fn end_those_due(context: &mut Context<'_>) {
    let due = |context: &Context<'_>, kind| -> Vec<Arc<Resource>> {
        let ends = |it: &Resource| Duration::try_from_secs_f64(it.model.get("Ends")?.as_f64()?).ok();
        let all = context.world.resources_of(context.region, kind);
        all.filter(|it| is_running(it) && ends(it) <= Some(context.now)).cloned().collect()
    };
    for refresh in due(context, REFRESH) {
        amend(context, &refresh, [("Status", "Successful")]);
    }
    for deployment in due(context, DEPLOYMENT) {
        match shift_traffic(context, &deployment) {
            Ok(()) => amend(context, &deployment, [("Status", "Succeeded")]),
            Err(reason) => amend(context, &deployment, [("Status", "Failed"), ("Reason", reason.as_str())]),
        }
    }
}

/// No hook runs here, but each must exist.
fn shift_traffic(context: &mut Context<'_>, deployment: &Resource) -> Result<(), String> {
    let section = |name| deployment.model.pointer(name).and_then(Json::as_array).into_iter().flatten();
    let values = |name| section(name).filter_map(Json::as_object).flat_map(|entries| entries.values());
    for hook in values("/Request/AppSpec/Hooks").filter_map(Json::as_str) {
        if context.world.resource(&Key::new(context.region, "AWS::Lambda::Function", function_name(hook))).is_none() {
            return Err(format!("The hook function {hook} does not exist"));
        }
    }
    let function = values("/Request/AppSpec/Resources").next().ok_or("The AppSpec names no function")?;
    let field = |name: &str| function.get("Properties")?.get(name)?.as_str();
    let is_named = |alias: &&Arc<Resource>| {
        alias.text("/FunctionName").map(function_name) == field("Name") && alias.text("/Name") == field("Alias")
    };
    let alias = context.world.resources_of(context.region, "AWS::Lambda::Alias").find(is_named).cloned();
    let alias = alias.filter(|alias| alias.text("/FunctionVersion") == field("CurrentVersion"));
    let alias = alias.ok_or("The alias does not exist, or does not point to the CurrentVersion")?;
    amend(context, &alias, [("FunctionVersion", field("TargetVersion").ok_or("The AppSpec has no TargetVersion")?)]);
    Ok(())
}

fn function_name(name_or_arn: &str) -> &str {
    name_or_arn.split(':').nth(6).unwrap_or(name_or_arn)
}

/// Newest first.
fn of_group(context: &Context<'_>, kind: &str, group: &str) -> Vec<Arc<Resource>> {
    let all = context.world.resources_of(context.region, kind);
    let mut found: Vec<_> = all.filter(|it| it.text("/Group") == Some(group)).cloned().collect();
    found.sort_by_key(|it| std::cmp::Reverse(it.model.get("Serial").and_then(Json::as_u64)));
    found
}

fn running(context: &Context<'_>, kind: &str, group: &str) -> Option<Arc<Resource>> {
    of_group(context, kind, group).into_iter().find(|it| is_running(it))
}

fn is_running(rollout: &Resource) -> bool {
    rollout.text("/Status") == Some(IN_PROGRESS)
}

fn amend<const N: usize>(context: &mut Context<'_>, resource: &Resource, fields: [(&str, &str); N]) {
    let mut resource = resource.clone();
    if let Some(model) = resource.model.as_object_mut() {
        model.extend(fields.map(|(name, value)| (name.to_owned(), value.into())));
    }
    context.world.put(resource);
}
