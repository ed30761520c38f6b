//! What CloudFormation does before a delete and Cloud Control cannot, because its delete handlers
//! are given nothing but the identifier.

mod snapshot;
#[cfg(test)]
mod tests;

use serde_json::json;

pub use snapshot::Recipe;

use super::Failure;
use crate::aws::{CallError, Service, Session, paginate};
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Value};

pub fn empties_on_delete(type_name: &TypeName, properties: &Value) -> bool {
    type_name.as_str() == "AWS::ECR::Repository"
        && properties.get("EmptyOnDelete").and_then(Value::as_text) == Some("true")
}

pub fn permissions(type_name: &TypeName, properties: &Value) -> &'static [&'static str] {
    if empties_on_delete(type_name, properties) { &["ecr:BatchDeleteImage", "ecr:ListImages"] } else { &[] }
}

pub async fn before_delete(
    session: &Session,
    type_name: &TypeName,
    identifier: &Identifier,
    properties: &Value,
) -> Result<(), Failure> {
    if !empties_on_delete(type_name, properties) {
        return Ok(());
    }
    match empty_repository(session, identifier).await {
        Err(error) if !error.is("RepositoryNotFoundException") => {
            Err(Failure::of_call(&error).during("cannot empty it"))
        }
        _ => Ok(()),
    }
}

/// An image that a multi-platform image refers to can go only after it, hence several passes. What
/// cannot be deleted at all is left for the repository's own delete to report.
async fn empty_repository(session: &Session, name: &Identifier) -> Result<(), CallError> {
    const LARGEST_BATCH: usize = 100;
    loop {
        let mut progressed = false;
        for batch in images(session, name).await?.chunks(LARGEST_BATCH) {
            let request = json!({"repositoryName": name, "imageIds": batch});
            let reply = session.call_json(Service::Ecr, "BatchDeleteImage", &request).await?;
            progressed |= image_ids(&reply).next().is_some();
        }
        if !progressed {
            return Ok(());
        }
    }
}

async fn images(session: &Session, name: &Identifier) -> Result<Vec<Json>, CallError> {
    paginate(|token| async move {
        let mut request = json!({"repositoryName": name, "maxResults": 1000});
        if let Some(token) = token {
            request["nextToken"] = token.into();
        }
        let page = session.call_json(Service::Ecr, "ListImages", &request).await?;
        Ok((image_ids(&page).cloned().collect(), page.get("nextToken").and_then(Json::as_str).map(str::to_owned)))
    })
    .await
}

fn image_ids(reply: &Json) -> impl Iterator<Item = &Json> {
    reply.get("imageIds").and_then(Json::as_array).into_iter().flatten()
}
