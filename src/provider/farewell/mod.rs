//! What CloudFormation does before a delete and Cloud Control cannot, because its delete handlers
//! are given nothing but the identifier.

mod snapshot;
#[cfg(test)]
mod tests;

use serde_json::json;

pub use snapshot::Recipe;

use super::Failure;
use crate::aws::{Service, Session};
use crate::names::{Identifier, TypeName};
use crate::value::Value;

fn empties_on_delete(type_name: &TypeName, properties: &Value) -> bool {
    type_name.as_str() == "AWS::ECR::Repository"
        && properties.get("EmptyOnDelete").and_then(Value::as_text) == Some("true")
}

pub fn permissions(type_name: &TypeName, properties: &Value) -> &'static [&'static str] {
    if empties_on_delete(type_name, properties) { &["ecr:DeleteRepository"] } else { &[] }
}

/// Only a forced delete empties a repository in one step, multi-platform images included. The
/// delete that follows then finds it gone.
pub async fn before_delete(
    session: &Session,
    type_name: &TypeName,
    identifier: &Identifier,
    properties: &Value,
) -> Result<(), Failure> {
    if !empties_on_delete(type_name, properties) {
        return Ok(());
    }
    let forced = json!({"repositoryName": identifier, "force": true});
    match session.call_json(Service::Ecr, "DeleteRepository", &forced).await {
        Err(error) if !error.is("RepositoryNotFoundException") => {
            Err(Failure::of_call(&error).during("cannot empty it"))
        }
        _ => Ok(()),
    }
}
