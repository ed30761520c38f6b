//! From CloudFormation's physical id to Cloud Control's identifier.

use serde_json::{Map, Value as Json};

use crate::aws::{Session, lookup};
use crate::catalog::{PropertyPath, Route, Schema};
use crate::error::{Error, Result};
use crate::names::{Environment, Identifier};
use crate::value::Attribute;

const NAME_IT: &str = "give its identifier: `cloudlane import SOURCE --resource ID=IDENTIFIER`";

/// `properties` are the declared ones, as far as they are known.
pub async fn find_identifier(
    session: &Session,
    environment: &Environment,
    schema: &Schema,
    physical_id: &str,
    properties: &Json,
) -> Result<Identifier> {
    let session = session.in_region(&environment.region);
    let search = async || search(&session, schema, physical_id, properties).await;
    let Some(derived) = schema.identifier_from_physical_id(physical_id, properties, environment) else {
        return search().await;
    };
    // An identifier that was pieced together may be spelt in another way than the service has it.
    if derived.as_str() != physical_id && lookup::is_missing(&session, schema.type_name(), &derived).await {
        return Ok(search().await.unwrap_or(derived));
    }
    Ok(derived)
}

async fn search(session: &Session, schema: &Schema, physical_id: &str, properties: &Json) -> Result<Identifier> {
    let type_name = schema.type_name();
    let unknown = |reason: &str| {
        Error::failed(format!("cannot tell which {type_name} has the physical id {physical_id}: {reason}"))
            .help(NAME_IT)
    };
    let handler = schema.document().pointer("/handlers/list").filter(|_| matches!(schema.route(), Route::CloudControl));
    let handler = handler.ok_or_else(|| unknown("Cloud Control cannot list this type"))?;
    let parent =
        parent_model(handler, properties).map_err(|name| unknown(&format!("listing them takes its {name}")))?;

    let mut listed = lookup::list_resources(session, type_name, parent.as_ref()).await?;
    listed.sort_by(|(a, _), (b, _)| a.cmp(b));
    listed.dedup_by(|(a, _), (b, _)| a == b);
    listed.retain(|(identifier, _)| fits_declaration(schema, identifier, properties));
    match best_matches(schema, &listed, physical_id).as_slice() {
        [] => Err(unknown("none that Cloud Control lists matches, so it may have been deleted")),
        [only] => Ok(Identifier::new(only)),
        several => Err(unknown(&format!("it could be {}", several.join(" or ")))),
    }
}

/// The declared values that the list handler takes. The error names one that it needs and lacks.
fn parent_model<'a>(handler: &'a Json, properties: &Json) -> Result<Option<Json>, &'a str> {
    let Some(input) = handler.get("handlerSchema") else { return Ok(None) };
    let list = |schema: &'a Json, key: &str| schema.get(key).and_then(Json::as_array).into_iter().flatten();
    let required = |schema: &'a Json| list(schema, "required").filter_map(Json::as_str);
    let is_declared = |name: &str| properties.get(name).is_some_and(|value| !value.is_null());

    let choices: Vec<&Json> = list(input, "oneOf").chain(list(input, "anyOf")).collect();
    let choice = choices.iter().find(|choice| required(choice).all(is_declared)).or(choices.first());
    let mut names: Vec<&str> = required(input).chain(choice.into_iter().flat_map(|choice| required(choice))).collect();
    if let Some(missing) = names.iter().find(|name| !is_declared(name)) {
        return Err(missing);
    }
    // An optional parent has a default, such as the default cluster, under which ours would not be listed.
    if choices.is_empty() {
        let optional = input.get("properties").and_then(Json::as_object).into_iter().flat_map(Map::keys);
        names.extend(optional.map(String::as_str).filter(|name| is_declared(name)));
    }
    let model: Map<_, _> =
        names.iter().filter_map(|&name| Some((name.into(), properties.get(name)?.clone()))).collect();
    Ok((!model.is_empty()).then_some(Json::Object(model)))
}

/// A child's name can repeat under other parents, and a handler may list them all.
fn fits_declaration(schema: &Schema, identifier: &Identifier, properties: &Json) -> bool {
    let parts: Vec<&str> = identifier.as_str().split('|').collect();
    let paths = schema.primary_identifier();
    let fits = |(part, path): (&&str, &PropertyPath)| {
        let declared = path.select_json(properties).into_iter().find_map(Json::as_str);
        declared.is_none_or(|declared| is_name_in(part, declared) || is_name_in(declared, part))
    };
    parts.len() != paths.len() || parts.iter().zip(paths).all(fits)
}

/// A template may name a parent that the identifier gives by its ARN, or the other way round.
fn is_name_in(name: &str, name_or_arn: &str) -> bool {
    name_or_arn.strip_suffix(name).is_some_and(|before| before.is_empty() || before.ends_with(['/', ':']))
}

/// A physical id is nearly always what `Ref` gives, so that is the stronger sign.
fn best_matches<'a>(schema: &Schema, listed: &'a [(Identifier, Json)], physical_id: &str) -> Vec<&'a str> {
    // With the declared properties as what was sent, every candidate would have the declared name.
    let by_ref = listed.iter().filter(|(identifier, model)| {
        let reference = schema.attribute(&Attribute::Ref, identifier, model, Some(model));
        identifier.as_str() == physical_id || reference.is_some_and(|reference| reference == physical_id)
    });
    let by_ref: Vec<&str> = by_ref.map(|(identifier, _)| identifier.as_str()).collect();
    if !by_ref.is_empty() {
        return by_ref;
    }
    let identifiers = listed.iter().map(|(identifier, _)| identifier.as_str());
    identifiers.filter(|identifier| identifier.split('|').any(|part| part == physical_id)).collect()
}
