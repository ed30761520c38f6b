//! The calls that expanding a template takes: macros, applications, and the bucket for its code.

use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use bytes::Bytes;
use http::Method;
use serde_json::json;

use super::retry::{bounded, retry};
use super::signed::exchange;
use super::{Call, CallError, Fault, Service, Session, wait_for};
use crate::error::{Error, Result};
use crate::names::Region;
use crate::value::Json;

/// The repository first copies an application's code to the region.
const APPLICATION_TIMEOUT: Duration = Duration::from_secs(300);

/// Waits for the function's result. If the function raises an error, that is the result.
pub async fn invoke(session: &Session, function: &str, event: &Json) -> Result<Json> {
    let call = Call::rest(Service::Lambda, Method::POST, &["2015-03-31", "functions", function, "invocations"]);
    let reply = session.home_of(function).send(&call.body(event)).await.and_then(|reply| reply.json());
    reply.map_err(|error| match error {
        error if error.is("ResourceNotFoundException") => Error::bad_input(format!("there is no function {function}")),
        error => error.during(format!("cannot invoke {function}")),
    })
}

/// A signed link to the template of an application in the Serverless Application Repository.
pub async fn application_link(session: &Session, application: &str, version: &str) -> Result<String> {
    let doing = format!("cannot get version {version} of {application}");
    let ask = async |call: Call| {
        let reply = session.send(&call).await.and_then(|reply| reply.json());
        reply.map_err(|error| error.during(&doing))
    };
    let text = |reply: &Json, field: &str| reply.get(field).and_then(Json::as_str).unwrap_or_default().to_owned();
    let link = |reply: &Json| match text(reply, "status").as_str() {
        "ACTIVE" => Ok(Some(text(reply, "templateUrl"))),
        "PREPARING" => Ok(None),
        status => Err(Error::failed(format!("{doing}: its template is {status:?}"))),
    };
    let create = Call::rest(Service::ServerlessRepo, Method::POST, &["applications", application, "templates"]);
    let created = ask(create.body(&json!({"semanticVersion": version}))).await?;
    if let Some(link) = link(&created)? {
        return Ok(link);
    }
    let id = text(&created, "templateId");
    let get = Call::rest(Service::ServerlessRepo, Method::GET, &["applications", application, "templates", &id]);
    let ready = wait_for(|| async { link(&ask(get.clone()).await?) });
    let too_long = |_| Error::failed(format!("{doing}: its template is still being prepared"));
    tokio::time::timeout(APPLICATION_TIMEOUT, ready).await.map_err(too_long)?
}

/// Fetches a link as it is given, with no credentials. Messages call it `name`, since the link is one.
pub async fn signed_link(session: &Session, link: &str, name: &str) -> Result<Bytes> {
    let attempt = async || {
        let request = HttpRequest::get(link).map_err(|_| CallError::new(Fault::Refused, "its link is not a URL"))?;
        exchange(session.transport()?, request).await
    };
    retry(|| bounded(attempt())).await.map_err(|error| error.during(format!("cannot read {name}")))
}

/// `None` if S3 does not say. It does in most refusals too.
pub async fn bucket_region(session: &Session, bucket: &str) -> Result<Option<Region>> {
    match retry(|| bounded(session.s3_once().head_bucket().bucket(bucket).send())).await {
        Ok(reply) => Ok(reply.bucket_region.map(Region::new)),
        Err(error) if error.status == Some(404) => Err(Error::bad_input(format!("there is no bucket {bucket}"))
            .help("create it, or name another for packaged code with --artifact-bucket")),
        Err(error) => Ok(error.bucket_region),
    }
}
