//! The cloud as the real SDK sees it.

mod controls;
mod every_type;
mod persistence;
mod requests;
mod resources;
mod services;

use std::time::Duration;

use aws_sdk_cloudcontrol::config::retry::RetryConfig;
use aws_sdk_cloudcontrol::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_cloudcontrol::error::ProvideErrorMetadata;
use aws_sdk_cloudcontrol::types::{OperationStatus, ProgressEvent};
use aws_sdk_cloudcontrol::{Client, Config};
use serde_json::{Value as Json, json};

use super::LocalCloud;

const QUEUE: &str = "AWS::SQS::Queue";
const VPC: &str = "AWS::EC2::VPC";

/// An error as `<code>: <message>`.
type Outcome<T> = Result<T, String>;

fn describe(error: impl ProvideErrorMetadata) -> String {
    format!("{}: {}", error.code().unwrap_or("no reply"), error.message().unwrap_or_default())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Outcome<T>, code: &str, fragment: &str) {
    let error = outcome.unwrap_err();
    assert!(error.starts_with(&format!("{code}: ")) && error.contains(fragment), "{error}");
}

fn add(path: &str, value: Json) -> Json {
    json!([{ "op": "add", "path": path, "value": value }])
}

struct Api {
    cloud: LocalCloud,
    client: Client,
}

impl Api {
    fn new() -> Self {
        Self::over(&LocalCloud::in_memory(), "us-east-1")
    }

    fn over(cloud: &LocalCloud, region: &'static str) -> Self {
        let config = Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region))
            .credentials_provider(Credentials::new("local", "local", None, None, "test"))
            .retry_config(RetryConfig::disabled())
            .endpoint_url("http://cloud.invalid")
            .http_client(cloud.http_client());
        Self { cloud: cloud.clone(), client: Client::from_conf(config.build()) }
    }

    async fn start_create(&self, type_name: &str, properties: &Json, token: Option<&str>) -> Outcome<ProgressEvent> {
        let call = self.client.create_resource().type_name(type_name).desired_state(properties.to_string());
        Ok(call.set_client_token(token.map(str::to_owned)).send().await.map_err(describe)?.progress_event.unwrap())
    }

    async fn poll(&self, event: &ProgressEvent) -> Outcome<ProgressEvent> {
        let call = self.client.get_resource_request_status().set_request_token(event.request_token.clone());
        Ok(call.send().await.map_err(describe)?.progress_event.unwrap())
    }

    /// The identifier, once the operation has succeeded.
    async fn finish(&self, started: &ProgressEvent) -> Outcome<String> {
        loop {
            let event = self.poll(started).await?;
            match event.operation_status().unwrap() {
                OperationStatus::InProgress => tokio::time::sleep(Duration::from_millis(50)).await,
                OperationStatus::Success => return Ok(event.identifier.unwrap()),
                _ => return Err(format!("{}: {}", event.error_code.unwrap(), event.status_message.unwrap())),
            }
        }
    }

    async fn create(&self, type_name: &str, properties: Json) -> Outcome<String> {
        self.finish(&self.start_create(type_name, &properties, None).await?).await
    }

    async fn update(&self, type_name: &str, identifier: &str, patch: Json) -> Outcome<String> {
        let call = self.client.update_resource().type_name(type_name).identifier(identifier);
        let started = call.patch_document(patch.to_string()).send().await.map_err(describe)?;
        self.finish(started.progress_event().unwrap()).await
    }

    async fn delete(&self, type_name: &str, identifier: &str) -> Outcome<String> {
        let call = self.client.delete_resource().type_name(type_name).identifier(identifier);
        self.finish(call.send().await.map_err(describe)?.progress_event().unwrap()).await
    }

    async fn get(&self, type_name: &str, identifier: &str) -> Outcome<Json> {
        let reply = self.client.get_resource().type_name(type_name).identifier(identifier).send().await;
        Ok(reply.map_err(describe)?.resource_description.unwrap().properties.unwrap().parse().unwrap())
    }
}
