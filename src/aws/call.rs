//! A call to a service, in the JSON, Query or REST protocol.

use bytes::Bytes;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::retry::Resend;
use super::{CallError, Fault, Service};
use crate::value::Json;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Sent with [`Session::send`](super::Session::send). It must be safe to repeat, unless it is marked [`Call::once`].
#[derive(Clone)]
pub struct Call {
    pub(super) service: Service,
    pub(super) method: Method,
    /// With the query.
    pub(super) path: String,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: Bytes,
    pub(super) resend: Resend,
}

impl Call {
    pub fn json(service: Service, action: &str, body: &Json) -> Self {
        let call = Self::rest(service, Method::POST, &[""]).header("content-type", service.json_content_type());
        let call = call.header("x-amz-target", format!("{}.{action}", service.api().version));
        Self { body: body.to_string().into(), ..call }
    }

    /// The reply is XML.
    pub fn query(service: Service, action: &str, fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", action), ("Version", service.api().version)])
            .extend_pairs(fields)
            .finish();
        let call = Self::rest(service, Method::POST, &[""]).header("content-type", "application/x-www-form-urlencoded");
        Self { body: body.into(), ..call }
    }

    pub fn rest(service: Service, method: Method, segments: &[&str]) -> Self {
        let path = segments.iter().flat_map(|segment| ["/"].into_iter().chain(escape(segment))).collect();
        Self { service, method, path, headers: Vec::new(), body: Bytes::new(), resend: Resend::Always }
    }

    /// Adds to the query string.
    pub fn parameter(mut self, name: &str, value: &str) -> Self {
        self.path.push(if self.path.contains('?') { '&' } else { '?' });
        self.path.extend(escape(name).chain(["="]).chain(escape(value)));
        self
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(self, body: &Json) -> Self {
        Self { body: body.to_string().into(), ..self.header("content-type", "application/json") }
    }

    /// For a call that would act twice. If its reply is lost, the error says that it may have run.
    pub fn once(self) -> Self {
        Self { resend: Resend::IfNotReceived, ..self }
    }
}

fn escape(text: &str) -> impl Iterator<Item = &str> {
    utf8_percent_encode(text, RESERVED)
}

/// The body of a successful reply.
pub struct Reply(pub(super) Bytes);

impl Reply {
    /// An empty body is `null`.
    pub fn json(&self) -> Result<Json, CallError> {
        if self.0.is_empty() {
            return Ok(Json::Null);
        }
        serde_json::from_slice(&self.0).map_err(|_| CallError::new(Fault::Unanswered, "the reply from AWS is not JSON"))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}
