//! AWS's JSON, Query and REST protocols, as far as telling what a call asks and wording the answer.

use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use serde_json::{Value as Json, json};

use super::LocalCloud;
use crate::names::Region;

#[derive(Clone, Debug)]
pub struct Call {
    /// The SigV4 signing name, such as `cloudcontrolapi`.
    pub service: String,
    pub region: Region,
    /// The operation's name, or for a REST call its method and path.
    pub action: String,
    /// An object. The fields of a Query call are flat strings.
    pub body: Json,
    /// The type of the resource that a direct call is made for, which its user agent gives.
    pub origin: Option<String>,
    protocol: Protocol,
}

#[derive(Clone, Copy, Debug)]
enum Protocol {
    Json,
    Query,
    Ec2Query,
    RestXml,
}

pub type Answer = Result<Json, Refusal>;

/// An error that a call gets at once.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    pub message: String,
}

impl Refusal {
    /// The status is 400 even where an API's definition says 404 or 409, as recorded on AWS.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { status: 400, code: code.to_owned(), message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("ValidationException", message)
    }

    pub fn not_simulated(call: &Call) -> Self {
        let Call { service, action, .. } = call;
        Self::new("NotSimulated", format!("{service} {action} is not simulated by --local; it needs an AWS account"))
    }
}

impl Call {
    pub(super) fn decode(request: &HttpRequest) -> Self {
        let header = |name| request.headers().get(name);
        // Credential=<key>/<date>/<region>/<service>/aws4_request
        let mut scope = header("authorization").unwrap_or_default().split('/').skip(2);
        let region = scope.next().map_or_else(LocalCloud::default_region, Region::new);
        let service = scope.next().unwrap_or("unsigned").to_owned();
        let bytes = request.body().bytes().unwrap_or_default();
        let json_body = || serde_json::from_slice(bytes).unwrap_or_else(|_| json!({}));

        let (protocol, action, body) = if let Some(target) = header("x-amz-target") {
            (Protocol::Json, target.rsplit('.').next().unwrap_or_default().to_owned(), json_body())
        } else if header("content-type").is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded")) {
            let fields: Json = form_urlencoded::parse(bytes).collect();
            let protocol = if service == "ec2" { Protocol::Ec2Query } else { Protocol::Query };
            (protocol, fields.get("Action").and_then(Json::as_str).unwrap_or_default().to_owned(), fields)
        } else {
            let address = url::Url::parse(request.uri());
            let path = address.as_ref().map_or("/", url::Url::path);
            let action = format!("{} {path}", request.method());
            if service == "s3" {
                let setting =
                    address.as_ref().ok().and_then(|url| url.query_pairs().find(|(_, value)| value.is_empty()));
                let setting = setting.map(|(name, _)| format!("?{name}")).unwrap_or_default();
                let xml = str::from_utf8(bytes).ok().and_then(|text| roxmltree::Document::parse(text).ok());
                (Protocol::RestXml, action + &setting, xml.map_or(json!({}), |xml| content(xml.root_element())))
            } else if bytes.is_empty() {
                (Protocol::Json, action, address.iter().flat_map(url::Url::query_pairs).collect())
            } else {
                (Protocol::Json, action, json_body())
            }
        };
        let origin =
            header("user-agent").and_then(|agent| agent.split_once(" type/")).map(|(_, name)| name.replace('.', "::"));
        Self { service, region, action, body, origin, protocol }
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.body.get(field)?.as_str()
    }

    pub(super) fn required(&self, field: &str) -> Result<&str, Refusal> {
        self.text(field).ok_or_else(|| Refusal::invalid(format!("Value at '{field}' must not be null")))
    }

    pub(super) fn encode(&self, answer: Answer) -> Result<HttpResponse, ConnectorError> {
        let (status, body) = match answer {
            Ok(result) => (200, self.success(result)),
            Err(refusal) => (refusal.status, self.error(&refusal)),
        };
        let content_type = match self.protocol {
            Protocol::Json => "application/x-amz-json-1.0",
            Protocol::Query | Protocol::Ec2Query | Protocol::RestXml => "text/xml",
        };
        let status = status.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))?;
        let mut response = HttpResponse::new(status, SdkBody::from(body));
        response.headers_mut().insert("content-type", content_type);
        Ok(response)
    }

    fn success(&self, result: Json) -> String {
        let action = &self.action;
        match self.protocol {
            Protocol::Json => result.to_string(),
            Protocol::Query => element(&format!("{action}Response"), &json!({ format!("{action}Result"): result })),
            Protocol::Ec2Query => element(&format!("{action}Response"), &result),
            Protocol::RestXml => {
                result.as_object().into_iter().flatten().map(|(name, root)| element(name, root)).collect()
            }
        }
    }

    fn error(&self, Refusal { code, message, .. }: &Refusal) -> String {
        let error = json!({ "Type": "Sender", "Code": code, "Message": message });
        match self.protocol {
            Protocol::Json => {
                let namespace = if self.service == "cloudcontrolapi" { "com.amazon.cloudapiservice#" } else { "" };
                let key = if code == "ValidationException" { "message" } else { "Message" };
                json!({ "__type": format!("{namespace}{code}"), key: message }).to_string()
            }
            Protocol::Query => element("ErrorResponse", &json!({ "Error": error })),
            Protocol::Ec2Query => element("Response", &json!({ "Errors": { "Error": error } })),
            Protocol::RestXml => element("Error", &error),
        }
    }
}

/// The reverse of [`element`]. An element that repeats becomes a list.
fn content(node: roxmltree::Node<'_, '_>) -> Json {
    let mut children = serde_json::Map::new();
    for child in node.children().filter(roxmltree::Node::is_element) {
        match children.get_mut(child.tag_name().name()) {
            Some(Json::Array(items)) => items.push(content(child)),
            Some(first) => *first = json!([first.take(), content(child)]),
            None => drop(children.insert(child.tag_name().name().to_owned(), content(child))),
        }
    }
    if children.is_empty() { node.text().unwrap_or_default().into() } else { children.into() }
}

/// An object's keys become child elements, a list repeats the element, and null leaves it out.
fn element(name: &str, value: &Json) -> String {
    let content = match value {
        Json::Null => return String::new(),
        Json::Array(items) => return items.iter().map(|item| element(name, item)).collect(),
        Json::Object(children) => children.iter().map(|(name, child)| element(name, child)).collect(),
        Json::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        scalar => scalar.to_string(),
    };
    format!("<{name}>{content}</{name}>")
}
