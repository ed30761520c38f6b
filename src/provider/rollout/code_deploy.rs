//! `CodeDeployLambdaAliasUpdate`, as a CodeDeploy deployment.

use async_trait::async_trait;
use serde_json::json;

use super::{RolloutGoal, RolloutService, RolloutStatus, Start, live_text};
use crate::aws::{Call, CallError, Fault, Service, Session};
use crate::names::{Ticket, Token};
use crate::value::{Json, Value};

/// `CreateDeployment` is also authorized for the configuration and the revision that it names.
pub const PERMISSIONS: &[&str] = &[
    "codedeploy:CreateDeployment",
    "codedeploy:GetApplicationRevision",
    "codedeploy:GetDeployment",
    "codedeploy:GetDeploymentConfig",
    "codedeploy:ListDeployments",
    "codedeploy:RegisterApplicationRevision",
    "codedeploy:StopDeployment",
];

const RUNNING: [&str; 5] = ["Created", "Queued", "InProgress", "Baking", "Ready"];

pub struct CodeDeploy<'a> {
    pub session: &'a Session,
    pub settings: &'a Value,
}

impl CodeDeploy<'_> {
    fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.as_text()
    }

    async fn deployment(&self, id: &str) -> Result<Json, CallError> {
        let reply = self.session.call_json(Service::CodeDeploy, "GetDeployment", &json!({"deploymentId": id})).await?;
        Ok(reply.get("deploymentInfo").cloned().unwrap_or_default())
    }

    fn app_spec(&self, live: &Json, target: &str) -> Json {
        let function = live_text(live, "FunctionName").unwrap_or_default();
        // An AppSpec takes the bare name, and an alias may have been given an ARN.
        let name = function.split_once(":function:").map_or(function.as_str(), |(_, name)| name);
        let properties = json!({
            "Name": name,
            "Alias": live_text(live, "Name"),
            "CurrentVersion": live_text(live, "FunctionVersion"),
            "TargetVersion": target,
        });
        let hooks = ["BeforeAllowTraffic", "AfterAllowTraffic"].into_iter();
        let hooks: Vec<Json> =
            hooks.filter_map(|hook| Some(json!({hook: self.setting(&format!("{hook}Hook"))?}))).collect();
        let resources = json!([{name: {"Type": "AWS::Lambda::Function", "Properties": properties}}]);
        let hooks = (!hooks.is_empty()).then(|| ("Hooks", hooks.into()));
        [("version", json!(0.0)), ("Resources", resources)].into_iter().chain(hooks).collect()
    }
}

fn text<'j>(deployment: &'j Json, pointer: &str) -> Option<&'j str> {
    deployment.pointer(pointer)?.as_str()
}

fn is_running(deployment: &Json) -> bool {
    text(deployment, "/status").is_some_and(|status| RUNNING.contains(&status))
}

fn description(token: &Token) -> String {
    format!("cloudlane {token}")
}

#[async_trait]
impl RolloutService for CodeDeploy<'_> {
    async fn start(&self, token: &Token, goal: &RolloutGoal<'_>) -> Result<Start, CallError> {
        let target = goal.target.get("FunctionVersion").and_then(Value::as_text);
        let target =
            target.ok_or_else(|| CallError::new(Fault::Refused, "its FunctionVersion must not be a secret"))?;
        if live_text(goal.live, "FunctionVersion").as_deref() == Some(target) {
            return Ok(Start::Needless);
        }
        let content = self.app_spec(goal.live, target).to_string();
        // Left half shifted, the alias would go on sending requests to a version that has failed.
        let events = ["DEPLOYMENT_FAILURE", "DEPLOYMENT_STOP_ON_ALARM", "DEPLOYMENT_STOP_ON_REQUEST"];
        let request = json!({
            "applicationName": self.setting("ApplicationName"),
            "deploymentGroupName": self.setting("DeploymentGroupName"),
            "description": description(token),
            "revision": {"revisionType": "AppSpecContent", "appSpecContent": {"content": content}},
            "autoRollbackConfiguration": {"enabled": true, "events": events},
        });
        match self.session.send(&Call::json(Service::CodeDeploy, "CreateDeployment", &request).once()).await {
            Ok(reply) => text(&reply.json()?, "/deploymentId")
                .map(|id| Start::Running(Ticket::new(id)))
                .ok_or_else(|| CallError::new(Fault::Unanswered, "the reply names no deployment")),
            Err(error) if error.is("DeploymentLimitExceededException") => Ok(Start::Busy),
            Err(error) => Err(error),
        }
    }

    /// A group runs one deployment at a time, so one page holds them all.
    async fn find(&self, token: &Token) -> Result<Option<Ticket>, CallError> {
        let request = json!({
            "applicationName": self.setting("ApplicationName"),
            "deploymentGroupName": self.setting("DeploymentGroupName"),
            "includeOnlyStatuses": RUNNING,
        });
        let listed = self.session.call_json(Service::CodeDeploy, "ListDeployments", &request).await?;
        for id in listed.get("deployments").and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str) {
            if text(&self.deployment(id).await?, "/description") == Some(&description(token)) {
                return Ok(Some(Ticket::new(id)));
            }
        }
        Ok(None)
    }

    async fn status(&self, ticket: &Ticket) -> Result<RolloutStatus, CallError> {
        let deployment = match self.deployment(ticket.as_str()).await {
            Err(error) if error.is("DeploymentDoesNotExistException") => {
                return Ok(RolloutStatus::Failed("CodeDeploy no longer knows of it".to_owned()));
            }
            deployment => deployment?,
        };
        let status = text(&deployment, "/status").unwrap_or_default();
        if status == "Succeeded" {
            return Ok(RolloutStatus::Succeeded);
        }
        if is_running(&deployment) {
            let pace = text(&deployment, "/deploymentConfigName").map(|name| format!(", as {name}"));
            return Ok(RolloutStatus::Running(format!("{status}{}", pace.unwrap_or_default())));
        }
        // Until its own rollback has ended, CodeDeploy is still changing the alias.
        if let Some(back) = text(&deployment, "/rollbackInfo/rollbackDeploymentId")
            && is_running(&self.deployment(back).await?)
        {
            return Ok(RolloutStatus::Running(format!("{status}, and {back} is moving the traffic back")));
        }
        let reason = text(&deployment, "/errorInformation/message").unwrap_or("no reason was given");
        Ok(RolloutStatus::Failed(format!("{status}: {reason}")))
    }

    async fn stop(&self, ticket: &Ticket) -> Result<(), CallError> {
        let request = json!({"deploymentId": ticket, "autoRollbackEnabled": true});
        match self.session.call_json(Service::CodeDeploy, "StopDeployment", &request).await {
            Err(error) if !error.is("DeploymentAlreadyCompletedException") => Err(error),
            _ => Ok(()),
        }
    }
}
