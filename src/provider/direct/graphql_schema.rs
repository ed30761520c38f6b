//! `AWS::AppSync::GraphQLSchema`

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde_json::json;

use super::{Created, DirectProvider, Job, required, text};
use crate::aws::{Call, Service, lookup, wait_for};
use crate::names::Identifier;
use crate::provider::{Cause, Failure};
use crate::value::Json;

pub struct GraphQlSchema;

async fn definition(job: &Job<'_>, properties: &Json) -> Result<Vec<u8>, Failure> {
    match (text(properties, "/Definition"), text(properties, "/DefinitionS3Location")) {
        (Some(definition), _) => Ok(definition.into()),
        (None, Some(url)) => lookup::template_at(job.session, &url)
            .await
            .map(Vec::from)
            .map_err(|error| Failure::rejected(error.to_string())),
        (None, None) => Err(Failure::rejected("it needs a Definition or a DefinitionS3Location")),
    }
}

#[async_trait]
impl DirectProvider for GraphQlSchema {
    fn create_only(&self) -> &[&'static str] {
        &["ApiId"]
    }

    fn permissions(&self) -> &[&'static str] {
        &["appsync:GetSchemaCreationStatus", "appsync:StartSchemaCreation", "s3:GetObject"]
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let api = required(properties, "/ApiId")?;
        let path = ["v1", "apis", &api, "schemacreation"];
        let body = json!({"definition": STANDARD.encode(definition(job, properties).await?)});
        let start = Call::rest(Service::AppSync, Method::POST, &path).body(&body);
        job.session.send(&start).await.map_err(|error| job.failed(&error))?;
        let status = Call::rest(Service::AppSync, Method::GET, &path);
        wait_for(|| async {
            let progress = job.session.send(&status).await.and_then(|reply| reply.json());
            let progress = progress.map_err(|error| Failure::new(Cause::InDoubt, error.to_string()))?;
            match text(&progress, "/status").as_deref() {
                Some("SUCCESS" | "ACTIVE") => Ok(Some(Identifier::new(format!("{api}GraphQLSchema")).into())),
                Some("PROCESSING") => Ok(None),
                _ => {
                    let why = text(&progress, "/details").unwrap_or_else(|| "no reason was given".to_owned());
                    Err(Failure::rejected(format!("AppSync did not accept the schema: {why}")))
                }
            }
        })
        .await
    }

    async fn update(&self, job: &Job<'_>, _: &Json, after: &Json) -> Result<(), Failure> {
        self.create(job, after).await.map(drop)
    }

    /// AppSync has no call that removes a schema. It goes with its API.
    async fn delete(&self, _: &Job<'_>, _: &Json) -> Result<(), Failure> {
        Ok(())
    }
}
