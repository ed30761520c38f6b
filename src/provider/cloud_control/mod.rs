//! Resources that the Cloud Control API manages.

mod event;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use aws_sdk_cloudcontrol::Client;
use aws_sdk_cloudcontrol::operation::get_resource::builders::GetResourceFluentBuilder;
use aws_sdk_cloudcontrol::types::{Operation, OperationStatus, ProgressEvent, ResourceRequestStatusFilter};

use super::{Cause, Failure, Inquiry, Live, Mutation, Outcome, Progress, Provider, Request, Verb};
use crate::aws::{CallError, Fault, Session, Urgency, Watch, has_ended};
use crate::error::Result;
use crate::names::{Identifier, Ticket, TypeName};
use crate::value::Revealed;

#[derive(Clone)]
pub struct CloudControlProvider {
    pub session: Session,
    pub role_arn: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PastRequest {
    pub ticket: Ticket,
    pub identifier: Option<Identifier>,
    pub failed: bool,
}

impl CloudControlProvider {
    pub async fn is_vacant(&self, type_name: &TypeName, identifier: &Identifier, urgency: Urgency) -> bool {
        let read = |client: &Client| self.get(client, type_name, identifier).send();
        matches!(self.session.cloud_control().call_if_plentiful(urgency, read).await, Some(Err(error)) if is_gone(&error))
    }

    pub async fn history(&self, type_name: &TypeName, verb: Verb, since: jiff::Timestamp) -> Result<Vec<PastRequest>> {
        let filter = ResourceRequestStatusFilter::builder().operations(operation(verb)).build();
        let matches = |event: &ProgressEvent| {
            event.type_name() == Some(type_name.as_str())
                && event.event_time.is_none_or(|time| time.secs() >= since.as_second())
                && !event::names_probe(event)
        };
        let (mut requests, mut next) = (Vec::new(), None);
        loop {
            let page = self.session.cloud_control().call(Urgency::GREATEST, |client| {
                let list = client.list_resource_requests().resource_request_status_filter(filter.clone());
                list.max_results(100).set_next_token(next.clone()).send()
            });
            let page = page.await.map_err(|error| error.during("cannot list Cloud Control's past requests"))?;
            let events = page.resource_request_status_summaries.into_iter().flatten().filter(matches);
            requests.extend(events.filter_map(|event| {
                Some(PastRequest {
                    ticket: Ticket::new(event.request_token()?),
                    identifier: event.identifier().map(Identifier::new),
                    failed: has_ended(&event) && event.operation_status != Some(OperationStatus::Success),
                })
            }));
            next = page.next_token.filter(|token| !token.is_empty());
            if next.is_none() {
                return Ok(requests);
            }
        }
    }

    fn get(&self, client: &Client, type_name: &TypeName, identifier: &Identifier) -> GetResourceFluentBuilder {
        let get = client.get_resource().type_name(type_name.as_str()).identifier(identifier.as_str());
        get.set_role_arn(self.role_arn.clone())
    }

    async fn send(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Option<ProgressEvent>, CallError> {
        let (api, urgency) = (self.session.cloud_control(), request.urgency);
        let (type_name, token) = (request.type_name.as_str(), request.token.as_str());
        Ok(match mutation {
            Mutation::Create { properties } => {
                let create = |client: &Client| {
                    let create = client.create_resource().type_name(type_name).client_token(token);
                    create.desired_state(properties.expose().to_string()).set_role_arn(self.role_arn.clone()).send()
                };
                api.call(urgency, create).await?.progress_event
            }
            Mutation::Patch { identifier, patch, .. } => {
                let update = |client: &Client| {
                    let update = client.update_resource().type_name(type_name).identifier(identifier.as_str());
                    let update = update.patch_document(patch.to_string()).client_token(token);
                    update.set_role_arn(self.role_arn.clone()).send()
                };
                api.call(urgency, update).await?.progress_event
            }
            Mutation::Delete { identifier, .. } => {
                let delete = |client: &Client| {
                    let delete = client.delete_resource().type_name(type_name).identifier(identifier.as_str());
                    delete.client_token(token).set_role_arn(self.role_arn.clone()).send()
                };
                api.call(urgency, delete).await?.progress_event
            }
            Mutation::Update { .. } => {
                let message = format!("Cloud Control cannot read {type_name}, so it cannot update it");
                return Err(CallError::new(Fault::Refused, message));
            }
        })
    }

    /// What a refusal means depends on whether the token may have been accepted before.
    async fn after_refusal(&self, request: &Request<'_>, error: CallError) -> Result<Progress, Failure> {
        if error.is(TOKEN_CONFLICT) {
            return first_ticket(&error).map(Progress::Running);
        }
        if !error.may_have_run && !request.resumed {
            return Err(event::refusal(request.verb, &error));
        }
        // The service may have judged the request before it looked at the token.
        if error.fault == Fault::Refused {
            match self.inquire(request).await {
                Ok(Inquiry::Sent(ticket)) => return Ok(Progress::Running(ticket)),
                Ok(Inquiry::NeverSent) => return Err(event::refusal(request.verb, &error)),
                Ok(Inquiry::CannotTell) | Err(_) => {}
            }
        }
        Err(Failure::new(Cause::InDoubt, error.to_string()))
    }
}

#[async_trait]
impl Provider for CloudControlProvider {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        match self.send(request, mutation).await {
            Ok(Some(event)) if has_ended(&event) => event::outcome(request, &event).map(Progress::Done),
            Ok(event) => {
                let ticket = event.and_then(|event| event.request_token).map(Ticket::new);
                let lacking =
                    || Failure::new(Cause::InDoubt, "Cloud Control took the request but gave no RequestToken");
                ticket.map(Progress::Running).ok_or_else(lacking)
            }
            Err(error) => Box::pin(self.after_refusal(request, error)).await,
        }
    }

    async fn finish(&self, request: &Request<'_>, ticket: &Ticket) -> Result<Outcome, Failure> {
        let watch =
            Watch { ticket, kind: (request.type_name.clone(), operation(request.verb)), urgency: request.urgency };
        let why = match tokio::time::timeout(request.timeout, self.session.cloud_control().wait(watch)).await {
            Ok(Ok(event)) => return event::outcome(request, &event),
            Ok(Err(error)) => format!("the status of request {ticket} cannot be read: {error}"),
            Err(_) => format!("request {ticket} has not ended after {}", humantime::format_duration(request.timeout)),
        };
        Err(Failure::new(Cause::InDoubt, why))
    }

    async fn identifier_so_far(&self, request: &Request<'_>, ticket: &Ticket) -> Option<Identifier> {
        let status = |client: &Client| client.get_resource_request_status().request_token(ticket.as_str()).send();
        let event =
            self.session.cloud_control().call_if_plentiful(request.urgency, status).await?.ok()?.progress_event?;
        event.identifier().filter(|text| !text.is_empty() && !has_ended(&event)).map(Identifier::new)
    }

    async fn read(&self, type_name: &TypeName, identifier: &Identifier, urgency: Urgency) -> Result<Live, Failure> {
        match self.session.cloud_control().call(urgency, |client| self.get(client, type_name, identifier).send()).await
        {
            Ok(reply) => {
                let text = reply.resource_description.and_then(|resource| resource.properties).unwrap_or_default();
                let model = serde_json::from_str(&text).map(|model| Live::Model(Revealed::new(model)));
                model.map_err(|_| Failure::rejected("Cloud Control returned properties that are not JSON"))
            }
            Err(error) if is_gone(&error) => Ok(Live::Gone),
            Err(error) if error.is("UnsupportedActionException") => Ok(Live::Unreadable),
            Err(error) => Err(Failure::of_call(&error)),
        }
    }

    /// Sends the token with a delete of nothing. If that is accepted, the token is used up, so a
    /// copy of the first request that is still on its way can no longer run either.
    async fn inquire(&self, request: &Request<'_>) -> Result<Inquiry, Failure> {
        let probe = |client: &Client| {
            let delete = client.delete_resource().type_name(event::PROBE_TYPE).client_token(request.token.as_str());
            delete.identifier(format!("{}{}", event::PROBE_PREFIX, request.token)).send()
        };
        match self.session.cloud_control().call(request.urgency, probe).await {
            Ok(_) => Ok(Inquiry::NeverSent),
            Err(error) if error.is(TOKEN_CONFLICT) => first_ticket(&error).map(Inquiry::Sent),
            Err(error) if matches!(error.fault, Fault::Refused | Fault::Denied) => Ok(Inquiry::CannotTell),
            Err(error) => Err(Failure::new(Cause::InDoubt, format!("cannot learn whether it was sent: {error}"))),
        }
    }
}

const TOKEN_CONFLICT: &str = "ClientTokenConflictException";

fn first_ticket(conflict: &CallError) -> Result<Ticket, Failure> {
    let in_ticket = |c: char| c.is_ascii_alphanumeric() || "-+/=".contains(c);
    let after = conflict.message.rsplit_once("RequestToken").map(|(_, after)| after);
    let ticket = after.and_then(|after| after.split(|c| !in_ticket(c)).find(|word| !word.is_empty()));
    ticket.map(Ticket::new).ok_or_else(|| Failure::new(Cause::InDoubt, conflict.to_string()))
}

fn is_gone(error: &CallError) -> bool {
    error.is("ResourceNotFoundException") || error.message.contains("HandlerErrorCode: NotFound")
}

fn operation(verb: Verb) -> Operation {
    match verb {
        Verb::Create => Operation::Create,
        Verb::Update => Operation::Update,
        Verb::Delete => Operation::Delete,
    }
}
