//! Custom resources: a request goes to the user's function or topic, and the answer comes back as
//! an upload to the state bucket.

mod message;
mod simulated;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::Method;
use tokio::time::{Instant, sleep};

use self::message::{Handler, LONGEST_TIMEOUT, Message};
use super::{Cause, Failure, Inquiry, Mutation, Outcome, Progress, Provider, Request};
use crate::aws::{Call, CallError, Service, Session};
use crate::names::{Ticket, Token};
use crate::store::{S3Store, Store};
use crate::value::Json;

/// How long a request that an earlier run may have sent gets to be answered before it is sent again.
const GRACE: Duration = Duration::from_secs(5);
const URL_LIFETIME: Duration = Duration::from_secs(2 * 3600);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Responses {
    Bucket(Arc<S3Store>),
    /// No handler runs, and every request succeeds.
    Simulated,
}

pub fn provider(session: Session, responses: Responses) -> Box<dyn Provider> {
    match responses {
        Responses::Bucket(store) => Box::new(CustomProvider { session, store }),
        Responses::Simulated => Box::new(simulated::Simulated),
    }
}

/// The actions that sending to `service_token` takes. Either kind of handler, if it is not known yet.
pub fn permissions(service_token: Option<&str>) -> &'static [&'static str] {
    match service_token.and_then(Handler::parse) {
        Some(Handler::Function(_)) => &["lambda:InvokeFunction"],
        Some(Handler::Topic(_)) => &["sns:Publish"],
        None => &["lambda:InvokeFunction", "sns:Publish"],
    }
}

struct CustomProvider {
    session: Session,
    store: Arc<S3Store>,
}

impl CustomProvider {
    async fn send(&self, handler: Handler<'_>, event: &Json) -> Result<(), CallError> {
        match handler {
            Handler::Function(arn) => {
                let path = ["2015-03-31", "functions", arn, "invocations"];
                let call = Call::rest(Service::Lambda, Method::POST, &path).header("x-amz-invocation-type", "Event");
                self.session.home_of(arn).send(&call.body(event)).await.map(drop)
            }
            Handler::Topic(arn) => {
                let message = event.to_string();
                let subject = "AWS CloudFormation custom resource request";
                let fields = [("TopicArn", arn), ("Subject", subject), ("Message", &message)];
                self.session.home_of(arn).call_query(Service::Sns, "Publish", &fields).await.map(drop)
            }
        }
    }

    async fn response_within(&self, token: &Token, patience: Duration) -> Result<Option<Bytes>, Failure> {
        let started = Instant::now();
        loop {
            let last_look = started.elapsed() >= patience;
            let response = self.store.get(&response_key(token)).await;
            let response = response.map_err(|error| Failure::new(Cause::InDoubt, error.to_string()))?;
            if response.is_some() || last_look {
                return Ok(response.map(|object| object.body));
            }
            sleep((started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }
}

#[async_trait]
impl Provider for CustomProvider {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        if request.resumed
            && let Some(response) = self.response_within(request.token, GRACE).await?
        {
            return message::outcome(request, &response).map(Progress::Done);
        }
        let message = Message::new(mutation)?;
        self.store.make_keys_last(message.timeout).await;
        let url = self.store.presign_put(&response_key(request.token), URL_LIFETIME).await;
        let event = message.event(request, &url.map_err(|error| Failure::rejected(error.to_string()))?);
        match self.send(message.handler, &event).await {
            Ok(()) => Ok(Progress::Running(ticket_for(message.timeout))),
            Err(error) => Err(Failure::of_mutation(request.verb, &error).during("cannot reach its ServiceToken")),
        }
    }

    async fn finish(&self, request: &Request<'_>, ticket: &Ticket) -> Result<Outcome, Failure> {
        let timeout = humantime::parse_duration(ticket.as_str()).unwrap_or(LONGEST_TIMEOUT);
        let response = self.response_within(request.token, timeout).await?.ok_or_else(|| {
            Failure::rejected(format!(
                "the handler sent no response within {}; its logs should say why, and it must be able to reach S3",
                humantime::format_duration(timeout)
            ))
        })?;
        message::outcome(request, &response)
    }

    async fn inquire(&self, request: &Request<'_>) -> Result<Inquiry, Failure> {
        let response = self.response_within(request.token, Duration::ZERO).await?;
        Ok(response.map_or(Inquiry::CannotTell, |_| Inquiry::Sent(ticket_for(GRACE))))
    }

    /// The response may hold NoEcho data.
    async fn acknowledge(&self, token: &Token) {
        if let Err(error) = self.store.purge(&response_key(token)).await {
            tracing::warn!("a custom resource's response may remain in the state bucket: {error}");
        }
    }
}

fn response_key(token: &Token) -> String {
    format!("responses/{token}")
}

/// The token says where the response will be. The ticket adds how long to wait for it.
fn ticket_for(timeout: Duration) -> Ticket {
    Ticket::new(humantime::format_duration(timeout).to_string())
}
