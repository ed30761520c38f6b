//! The services that carry out an `UpdatePolicy`. Neither takes a client token, so each can look for what it began.

mod code_deploy;
mod instance_refresh;

use async_trait::async_trait;

use self::code_deploy::CodeDeploy;
use self::instance_refresh::InstanceRefresh;
use crate::aws::{CallError, Session};
use crate::names::{Identifier, Ticket, Token};
use crate::stack::{RolloutKind, UpdatePolicy};
use crate::value::{Json, Value};

#[async_trait]
pub trait RolloutService: Send + Sync {
    /// Never sent twice: after a lost reply, ask [`RolloutService::find`].
    async fn start(&self, token: &Token, goal: &RolloutGoal<'_>) -> Result<Start, CallError>;

    /// The rollout under way that `token` may have begun.
    async fn find(&self, token: &Token) -> Result<Option<Ticket>, CallError>;

    async fn status(&self, ticket: &Ticket) -> Result<RolloutStatus, CallError>;

    /// Only asks. The rollout has stopped once its status says so.
    async fn stop(&self, ticket: &Ticket) -> Result<(), CallError>;
}

pub struct RolloutGoal<'a> {
    pub live: &'a Json,
    /// The declared properties that the rollout is to spread.
    pub target: &'a Value,
    /// Whether instances on the right launch template may be out of date all the same.
    pub replaces_all: bool,
}

pub enum Start {
    Running(Ticket),
    /// The resource is there already.
    Needless,
    /// Another rollout has the resource.
    Busy,
}

#[derive(Debug, PartialEq)]
pub enum RolloutStatus {
    /// With how far it has come.
    Running(String),
    Succeeded,
    Failed(String),
}

/// `policy` has its references resolved.
pub fn rollout_service<'a>(
    session: &'a Session,
    policy: &'a UpdatePolicy,
    identifier: &'a Identifier,
) -> Box<dyn RolloutService + 'a> {
    let settings = &policy.settings;
    match policy.kind {
        RolloutKind::InstanceRefresh => Box::new(InstanceRefresh { session, settings, group: identifier.as_str() }),
        RolloutKind::CodeDeploy => Box::new(CodeDeploy { session, settings }),
    }
}

pub fn rollout_permissions(kind: RolloutKind) -> &'static [&'static str] {
    match kind {
        RolloutKind::InstanceRefresh => instance_refresh::PERMISSIONS,
        RolloutKind::CodeDeploy => code_deploy::PERMISSIONS,
    }
}

/// A live model may spell a number either way.
fn live_text(live: &Json, property: &str) -> Option<String> {
    Value::from(live.get(property)?).as_text().map(str::to_owned)
}
