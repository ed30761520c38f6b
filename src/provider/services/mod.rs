//! Stand-ins for types that Cloud Control lacks, made of calls to their own services.
//!
//! To add one, implement [`StandIn`] in a file, and name it in [`STAND_INS`] and in the catalog's routes.

mod graphql_schema;
mod membership;
mod network_acl_entry;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use serde_json::json;

use super::{Cause, Data, Failure, Inquiry, Live, Mutation, Outcome, Progress, Provider, Request};
use crate::aws::{CallError, Session, Urgency};
use crate::names::{Identifier, Ticket, TypeName};
use crate::value::{Json, Revealed};

const STAND_INS: &[(&str, &dyn StandIn)] = &[
    ("AWS::AppSync::GraphQLSchema", &graphql_schema::GraphQlSchema),
    ("AWS::EC2::NetworkAclEntry", &network_acl_entry::NetworkAclEntry),
    ("AWS::ElasticLoadBalancingV2::ListenerCertificate", &membership::LISTENER_CERTIFICATES),
    ("AWS::IAM::UserToGroupAddition", &membership::GROUP_USERS),
];

/// These services take no idempotency token, so every method must be safe to run twice.
#[async_trait]
trait StandIn: Sync {
    fn permissions(&self) -> &[&'static str];

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Identifier, Failure>;

    async fn update(&self, job: &Job<'_>, before: &Json, after: &Json) -> Result<(), Failure>;

    /// Succeeds if the resource is gone already.
    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure>;
}

struct Job<'a> {
    session: &'a Session,
    request: &'a Request<'a>,
}

impl Job<'_> {
    fn failed(&self, error: &CallError) -> Failure {
        Failure::of_mutation(self.request.verb, error)
    }
}

fn stand_in(type_name: &TypeName) -> Option<&'static dyn StandIn> {
    STAND_INS.iter().find(|(name, _)| *name == type_name.as_str()).map(|(_, stand_in)| *stand_in)
}

pub fn permissions(type_name: &TypeName) -> &'static [&'static str] {
    stand_in(type_name).map_or(&[], StandIn::permissions)
}

pub struct ServiceProvider {
    pub session: Session,
}

impl ServiceProvider {
    async fn carry_out(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Outcome, Failure> {
        let stand_in = stand_in(request.type_name);
        let stand_in = stand_in.ok_or_else(|| Failure::rejected(format!("{} has no stand-in", request.type_name)))?;
        let job = Job { session: &self.session, request };
        let identifier = match *mutation {
            Mutation::Create { properties } => stand_in.create(&job, properties.expose()).await?,
            Mutation::Update { identifier, before, after } => {
                stand_in.update(&job, before.expose(), after.expose()).await?;
                identifier.clone()
            }
            Mutation::Delete { properties, .. } => {
                return stand_in.delete(&job, properties.expose()).await.map(|()| Outcome::default());
            }
            Mutation::Patch { .. } => {
                return Err(Failure::rejected(format!("{} cannot be patched", request.type_name)));
            }
        };
        // `Id` is the only attribute that CloudFormation has for any of these types.
        let data = Data { attributes: Revealed::new(json!({"Id": identifier})), no_echo: false };
        Ok(Outcome { identifier: Some(identifier), data: Some(data) })
    }
}

#[async_trait]
impl Provider for ServiceProvider {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        let outcome = tokio::time::timeout(request.timeout, self.carry_out(request, mutation)).await;
        let too_long = format!("it has not ended after {}", humantime::format_duration(request.timeout));
        outcome.map_err(|_| Failure::new(Cause::InDoubt, too_long))?.map(Progress::Done)
    }

    async fn finish(&self, _: &Request<'_>, ticket: &Ticket) -> Result<Outcome, Failure> {
        Err(Failure::unknown_ticket(ticket))
    }

    async fn read(&self, _: &TypeName, _: &Identifier, _: Urgency) -> Result<Live, Failure> {
        Ok(Live::Unreadable)
    }

    async fn inquire(&self, _: &Request<'_>) -> Result<Inquiry, Failure> {
        Ok(Inquiry::CannotTell)
    }
}

/// The scalar at a JSON pointer, as a query call spells it.
fn text(properties: &Json, pointer: &str) -> Option<String> {
    match properties.pointer(pointer)? {
        Json::String(text) => Some(text.clone()),
        scalar @ (Json::Bool(_) | Json::Number(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

fn required(properties: &Json, pointer: &str) -> Result<String, Failure> {
    text(properties, pointer).ok_or_else(|| Failure::rejected(format!("the property {pointer} is missing")))
}
