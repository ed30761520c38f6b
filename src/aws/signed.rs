//! Signing and sending the calls of services that have no SDK here.

use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::identity::Identity;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;

use super::call::{Call, Reply};
use super::session::is_region;
use super::transport::Transport;
use super::{CallError, Fault, Service, Session, Urgency, xml};
use crate::value::Json;

impl Session {
    /// Rides out throttling, at the pace that the service's quota allows.
    pub async fn send(&self, call: &Call) -> Result<Reply, CallError> {
        let limiter = self.limiter(call.service);
        limiter.call_with(call.resend, Urgency::default(), || self.send_once(call)).await.map(Reply)
    }

    pub async fn call_json(&self, service: Service, action: &str, body: &Json) -> Result<Json, CallError> {
        self.send(&Call::json(service, action, body)).await?.json()
    }

    /// The reply is XML.
    pub async fn call_query(
        &self,
        service: Service,
        action: &str,
        fields: &[(&str, &str)],
    ) -> Result<String, CallError> {
        Ok(self.send(&Call::query(service, action, fields)).await?.text())
    }

    async fn send_once(&self, call: &Call) -> Result<Bytes, CallError> {
        let transport = self.transport()?;
        let request = self.signed(call, &transport.identity().await?);
        let request =
            request.map_err(|error| CallError::new(Fault::Refused, format!("the call could not be made: {error}")))?;
        exchange(transport, request).await
    }

    fn signed(&self, call: &Call, identity: &Identity) -> Result<HttpRequest, BoxError> {
        if !is_region(self.region().as_str()) {
            return Err(format!("{:?} is not the name of a region", self.region().as_str()).into());
        }
        let api = call.service.api();
        let (endpoint, signing_region) = call.service.endpoint(self.region());
        let url = format!("{}{}", self.endpoint_of(api.id).unwrap_or(&endpoint).trim_end_matches('/'), call.path);
        let parameters = SigningParams::builder()
            .identity(identity)
            .region(signing_region)
            .name(api.signing_name)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let headers = call.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let builder = http::Request::builder().method(&call.method).uri(&url);
        let builder = headers.clone().fold(builder, |builder, (name, value)| builder.header(name, value));
        let mut request = builder.header("content-length", call.body.len()).body(SdkBody::from(call.body.clone()))?;
        let signable = SignableRequest::new(call.method.as_str(), &url, headers, SignableBody::Bytes(&call.body))?;
        sign(signable, &parameters.into())?.into_parts().0.apply_to_request_http1x(&mut request);
        Ok(request.try_into()?)
    }
}

pub(super) async fn exchange(transport: &Transport, request: HttpRequest) -> Result<Bytes, CallError> {
    let reply = transport.connector.call(request).await.map_err(|error| CallError::from(&error))?;
    let (status, code) = (reply.status(), reply.headers().get("x-amzn-errortype").map(str::to_owned));
    let body = read_body(ByteStream::new(reply.into_body())).await?;
    if status.is_success() { Ok(body) } else { Err(parse_error(status.as_u16(), code.as_deref(), &body)) }
}

pub(super) async fn read_body(body: ByteStream) -> Result<Bytes, CallError> {
    Ok(body.collect().await.map_err(|error| CallError::lost(&error))?.into_bytes())
}

fn parse_error(status: u16, header_code: Option<&str>, body: &[u8]) -> CallError {
    let json: Json = serde_json::from_slice(body).unwrap_or_default();
    let text = String::from_utf8_lossy(body);
    let field = |json_names: [&str; 2], xml_name: &str| {
        let in_json = json_names.into_iter().find_map(|name| json.get(name)?.as_str());
        in_json.map(str::to_owned).or_else(|| xml::text(&text, xml_name))
    };
    let code = header_code.map(str::to_owned).or_else(|| field(["__type", "code"], "Code"));
    // A code can come as `namespace#Code:address`.
    let code = code.as_deref().and_then(|code| code.split(':').next()?.rsplit('#').next());
    CallError::answered(status, code, field(["message", "Message"], "Message").as_deref())
}
