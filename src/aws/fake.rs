//! A scripted AWS for tests of what goes over the wire.

use std::fmt;
use std::sync::{Arc, Mutex};

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::http::Headers;
use serde_json::json;

use super::Session;
use crate::names::Region;
use crate::value::Json;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: Headers,
    pub body: String,
}

impl Call {
    /// The operation of a JSON or query call, else the HTTP method.
    pub fn action(&self) -> String {
        let target = self.headers.get("x-amz-target").and_then(|target| target.rsplit('.').next());
        target.map(str::to_owned).or_else(|| self.field("Action")).unwrap_or_else(|| self.method.clone())
    }

    pub fn field(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.body.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap()
    }

    /// `<region>/<service>`, as signed.
    pub fn scope(&self) -> String {
        self.headers.get("authorization").unwrap().split('/').skip(2).take(2).collect::<Vec<_>>().join("/")
    }
}

#[derive(Clone)]
pub enum Reply {
    Http { status: u16, headers: Vec<(&'static str, String)>, body: String },
    Lost,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self::Http { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn ok(body: impl ToString) -> Self {
        Self::new(200, body)
    }

    pub fn json_error(code: &str, message: &str) -> Self {
        Self::new(400, json!({"__type": format!("com.amazon.service#{code}"), "Message": message}))
    }

    pub fn s3_error(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code><Message>no</Message></Error>"))
    }

    pub fn query_error(code: &str, message: &str) -> Self {
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        Self::new(400, format!("<ErrorResponse>{error}</ErrorResponse>"))
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Http { headers, .. } = &mut self {
            headers.push((name, value.to_owned()));
        }
        self
    }
}

type Answer = Box<dyn FnMut(&Call) -> Reply + Send>;

#[derive(Clone)]
pub struct FakeAws {
    answer: Arc<Mutex<Answer>>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl FakeAws {
    pub fn answering(answer: impl FnMut(&Call) -> Reply + Send + 'static) -> Self {
        Self { answer: Arc::new(Mutex::new(Box::new(answer))), calls: Arc::default() }
    }

    /// Gives the replies in order, and the last one for ever.
    pub fn replying(replies: impl Into<Vec<Reply>>) -> Self {
        let mut replies = replies.into();
        Self::answering(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() })
    }

    pub fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    pub fn session(&self) -> Session {
        Session::over(self.http_client(), Region::new("eu-west-1"))
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn actions(&self) -> Vec<String> {
        self.calls().iter().map(Call::action).collect()
    }
}

impl HttpConnector for FakeAws {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let call = Call {
            method: request.method().to_owned(),
            path: request.uri().strip_prefix("http://cloud.invalid").unwrap().to_owned(),
            headers: request.headers().clone(),
            body: String::from_utf8_lossy(request.body().bytes().unwrap()).into_owned(),
        };
        let reply = self.answer.lock().unwrap()(&call);
        self.calls.lock().unwrap().push(call);
        HttpConnectorFuture::ready(match reply {
            Reply::Lost => Err(ConnectorError::io("connection reset".into())),
            Reply::Http { status, headers, body } => {
                let mut response = HttpResponse::new(status.try_into().unwrap(), body.into());
                for (name, value) in headers {
                    response.headers_mut().insert(name, value);
                }
                Ok(response)
            }
        })
    }
}

impl fmt::Debug for FakeAws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FakeAws")
    }
}
