//! One region's Cloud Control endpoint, behind its limiter and its poller.

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_cloudcontrol::Client;
use aws_sdk_cloudcontrol::types::{OperationStatus, ProgressEvent, ResourceRequestStatusFilter};

use super::pacing::{Limiter, PAGE_SIZE, Page, Poller, Requests, Watch};
use super::{CallError, Fault, Urgency};
use crate::names::Ticket;

pub struct CloudControl {
    endpoint: Arc<Endpoint>,
    poller: Poller,
}

struct Endpoint {
    client: Client,
    limiter: Limiter,
}

impl CloudControl {
    pub(super) fn new(config: &SdkConfig) -> Self {
        let endpoint = Arc::new(Endpoint { client: Client::new(config), limiter: Limiter::default() });
        Self { poller: Poller::new(endpoint.clone(), endpoint.limiter.clone()), endpoint }
    }

    /// Every attempt waits its turn.
    pub async fn call<T, E, F>(&self, urgency: Urgency, call: impl Fn(&Client) -> F) -> Result<T, CallError>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        self.endpoint.limiter.call(urgency, || call(&self.endpoint.client)).await
    }

    /// One attempt, or none if calls are scarce.
    pub async fn call_if_plentiful<T, E, F>(
        &self,
        urgency: Urgency,
        call: impl FnOnce(&Client) -> F,
    ) -> Option<Result<T, CallError>>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        self.endpoint.limiter.call_if_plentiful(urgency, || call(&self.endpoint.client)).await
    }

    /// See [`Poller::hurry`].
    pub fn hurry(&self) {
        self.poller.hurry();
    }

    /// The operation's last event. An error means that its status cannot be had.
    pub async fn wait(&self, watch: Watch<'_>) -> Result<ProgressEvent, CallError> {
        self.poller.wait(watch).await
    }
}

#[async_trait]
impl Requests for Endpoint {
    async fn status(&self, ticket: &Ticket, urgency: Urgency) -> Result<ProgressEvent, CallError> {
        let call = || self.client.get_resource_request_status().request_token(ticket.as_str()).send();
        let event = self.limiter.call(urgency, call).await?.progress_event;
        event.ok_or_else(|| CallError::new(Fault::Unanswered, "Cloud Control's reply holds no status"))
    }

    async fn running(&self, next: Option<String>) -> Result<Page, CallError> {
        let running = vec![OperationStatus::Pending, OperationStatus::InProgress, OperationStatus::CancelInProgress];
        let filter = ResourceRequestStatusFilter::builder().set_operation_statuses(Some(running)).build();
        let request = self.client.list_resource_requests().resource_request_status_filter(filter);
        let request = request.max_results(PAGE_SIZE.into()).set_next_token(next);
        let page = self.limiter.call(Urgency::GREATEST, || request.clone().send()).await?;
        let events = page.resource_request_status_summaries.unwrap_or_default();
        Ok(Page { events, next: page.next_token.filter(|token| !token.is_empty()) })
    }
}
