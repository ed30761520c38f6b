//! Any resource that Cloud Control can read or list.

use serde::Deserialize;
use serde_json::{Map, json};

use super::{Fallback, only};
use crate::aws::{Session, Urgency, lookup};
use crate::error::{Error, Result};
use crate::names::{Identifier, TypeName};
use crate::value::Json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    type_name: TypeName,
    exact_identifier: Option<String>,
    property_match: Option<Map<String, Json>>,
    resource_model: Option<Json>,
    properties_to_return: Vec<String>,
    #[serde(default)]
    expected_match_count: Expected,
    #[serde(flatten)]
    fallback: Fallback,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Expected {
    #[default]
    Any,
    AtLeastOne,
    AtMostOne,
    ExactlyOne,
}

pub async fn resources(session: &Session, question: Question) -> Result<Json> {
    let type_name = &question.type_name;
    let (mut found, expected, what) = match (&question.exact_identifier, &question.property_match) {
        (Some(id), None) => (read(session, type_name, id).await?, Expected::ExactlyOne, format!("{type_name} {id}")),
        (None, Some(wanted)) => {
            let mut listed = lookup::list_resources(session, type_name, question.resource_model.as_ref()).await?;
            listed.retain(|(_, model)| wanted.iter().all(|(path, value)| at(model, path) == Some(value)));
            (listed, question.expected_match_count, format!("{type_name} with {}", json!(wanted)))
        }
        _ => return Err(Error::bad_input("it must give either an identifier or properties to match")),
    };
    match (expected, found.is_empty()) {
        (Expected::AtLeastOne | Expected::ExactlyOne, true) => return question.fallback.or_missing(&what),
        (Expected::AtMostOne | Expected::ExactlyOne, false) => found = vec![only(found, &what)?],
        _ => {}
    }
    let summary = |(identifier, model): &(Identifier, Json)| {
        let fields = question.properties_to_return.iter().map(|path| {
            let value =
                at(model, path).ok_or_else(|| Error::bad_input(format!("{type_name} {identifier} has no {path}")))?;
            Ok((path.clone(), value.clone()))
        });
        fields.chain([Ok(("Identifier".to_owned(), json!(identifier)))]).collect::<Result<Json>>()
    };
    found.iter().map(summary).collect()
}

async fn read(session: &Session, type_name: &TypeName, identifier: &str) -> Result<Vec<(Identifier, Json)>> {
    let reply = session.cloud_control().call(Urgency::default(), |client| {
        client.get_resource().type_name(type_name.as_str()).identifier(identifier).send()
    });
    let found = match reply.await {
        Err(error) if error.is("ResourceNotFoundException") => None,
        reply => {
            reply.map_err(|error| error.during(format!("cannot read {type_name} {identifier}")))?.resource_description
        }
    };
    let found = found.map(|resource| {
        let model = resource.properties().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        (Identifier::new(resource.identifier().unwrap_or(identifier)), model)
    });
    Ok(found.into_iter().collect())
}

/// `path` has dots between its keys and indexes.
fn at<'a>(model: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('.').try_fold(model, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)))
}
