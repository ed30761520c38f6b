//! The request and the response of CloudFormation's custom resource protocol.

use std::time::Duration;

use serde_json::json;

use crate::names::Identifier;
use crate::provider::{Cause, Data, Failure, Mutation, Outcome, Request, Verb};
use crate::value::{Json, Revealed};

pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
const LARGEST_RESPONSE: usize = 4096;
const LONGEST_PHYSICAL_ID: usize = 1024;

#[derive(Clone, Copy)]
pub enum Handler<'a> {
    Function(&'a str),
    Topic(&'a str),
}

impl<'a> Handler<'a> {
    pub fn parse(arn: &'a str) -> Option<Self> {
        match arn.strip_prefix("arn:")?.split(':').nth(1)? {
            "lambda" => Some(Self::Function(arn)),
            "sns" => Some(Self::Topic(arn)),
            _ => None,
        }
    }
}

pub struct Message<'a> {
    pub handler: Handler<'a>,
    pub timeout: Duration,
    identifier: Option<&'a Identifier>,
    properties: &'a Json,
    old_properties: Option<&'a Json>,
}

impl<'a> Message<'a> {
    pub fn new(mutation: &Mutation<'a>) -> Result<Self, Failure> {
        let (identifier, properties, old_properties) = match *mutation {
            Mutation::Create { properties } => (None, properties.expose(), None),
            Mutation::Update { identifier, before, after } => (Some(identifier), after.expose(), Some(before.expose())),
            Mutation::Delete { identifier, properties } => (Some(identifier), properties.expose(), None),
            Mutation::Patch { .. } => return Err(Failure::rejected("a custom resource cannot be patched")),
        };
        let service_token = properties.get("ServiceToken");
        let handler = service_token.and_then(Json::as_str).and_then(Handler::parse);
        let handler = handler
            .ok_or_else(|| Failure::rejected("ServiceToken must be the ARN of a Lambda function or an SNS topic"))?;
        if old_properties.and_then(|old| old.get("ServiceToken")).is_some_and(|old| Some(old) != service_token) {
            return Err(Failure::new(Cause::NotUpdatable, "the ServiceToken of a custom resource cannot change"));
        }
        Ok(Self { handler, timeout: timeout(properties)?, identifier, properties, old_properties })
    }

    pub fn event(&self, request: &Request<'_>, response_url: &str) -> Json {
        let (Handler::Function(service_token) | Handler::Topic(service_token)) = self.handler;
        let request_type = match request.verb {
            Verb::Create => "Create",
            Verb::Update => "Update",
            Verb::Delete => "Delete",
        };
        as_strings(&json!({
            "RequestType": request_type,
            "ServiceToken": service_token,
            "ResponseURL": response_url,
            "StackId": request.stack_id,
            "RequestId": request.token,
            "LogicalResourceId": request.address.logical_id(),
            "PhysicalResourceId": self.identifier,
            "ResourceType": request.type_name,
            "ResourceProperties": self.properties,
            "OldResourceProperties": self.old_properties,
        }))
    }
}

fn timeout(properties: &Json) -> Result<Duration, Failure> {
    let Some(given) = properties.get("ServiceTimeout") else { return Ok(LONGEST_TIMEOUT) };
    let seconds = as_strings(given).as_str().and_then(|text| text.parse().ok());
    let timeout = seconds.map(Duration::from_secs).filter(|timeout| !timeout.is_zero() && *timeout <= LONGEST_TIMEOUT);
    timeout.ok_or_else(|| Failure::rejected("ServiceTimeout must be a whole number of seconds from 1 to 3600"))
}

/// CloudFormation passes numbers and booleans as strings and leaves nulls out, and handlers rely on it.
fn as_strings(json: &Json) -> Json {
    match json {
        Json::Bool(_) | Json::Number(_) => Json::String(json.to_string()),
        Json::Array(items) => items.iter().map(as_strings).collect(),
        Json::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key.clone(), as_strings(value))).collect()
        }
        Json::Null | Json::String(_) => json.clone(),
    }
}

pub fn outcome(request: &Request<'_>, body: &[u8]) -> Result<Outcome, Failure> {
    let response = as_strings(&serde_json::from_slice(body).unwrap_or_default());
    let text = |field: &str| response.get(field).and_then(Json::as_str);
    let identifier = text("PhysicalResourceId").filter(|id| (1..=LONGEST_PHYSICAL_ID).contains(&id.len()));
    let identifier = identifier.map(Identifier::new);
    let failed = |message: String| Failure {
        identifier: identifier.clone().filter(|_| request.verb == Verb::Create),
        ..Failure::rejected(message)
    };
    let invalid = |why: &str| Err(failed(format!("the handler's response is not valid: {why}")));
    let echoes = [
        ("RequestId", request.token.as_str()),
        ("StackId", request.stack_id.as_str()),
        ("LogicalResourceId", request.address.logical_id()),
    ];
    let attributes = response.get("Data").cloned().unwrap_or_else(|| json!({}));

    if !response.is_object() {
        invalid("it is not a JSON object")
    } else if text("Status") == Some("FAILED") {
        Err(failed(format!("the handler failed: {}", text("Reason").unwrap_or("it gave no reason"))))
    } else if text("Status") != Some("SUCCESS") {
        invalid("Status must be SUCCESS or FAILED")
    } else if let Some((field, _)) = echoes.into_iter().find(|(field, sent)| text(field) != Some(sent)) {
        invalid(&format!("{field} must be the one in the request"))
    } else if body.len() > LARGEST_RESPONSE {
        invalid(&format!("it is longer than {LARGEST_RESPONSE} bytes"))
    } else if request.verb == Verb::Delete {
        Ok(Outcome::default())
    } else if identifier.is_none() {
        invalid(&format!("PhysicalResourceId must be a string of 1 to {LONGEST_PHYSICAL_ID} bytes"))
    } else if !attributes.is_object() {
        invalid("Data must be an object")
    } else {
        let no_echo = text("NoEcho").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        Ok(Outcome { identifier, data: Some(Data { attributes: Revealed::new(attributes), no_echo }) })
    }
}
