//! GetResource and ListResources.

use serde_json::{Map, Value as Json, json};

use super::input;
use super::{lag, neighbours};
use crate::local::Context;
use crate::local::schema::items;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Key, Resource};

const PAGE: usize = 100;

pub fn get(context: &Context<'_>, call: &Call) -> Answer {
    let resource_type = input::resource_type(call, "read")?;
    let resource = input::existing(context, &input::key(context, call, &resource_type)?)?;
    let model = neighbours::with_attributes_of_others(context, &resource.key, resource_type.readable(&resource.model));
    let not_yet = || Refusal::new("ResourceNotFoundException", input::not_found(&resource.key));
    let description = describe(&resource, &lag::as_read(context, &resource.key, model).ok_or_else(not_yet)?);
    Ok(json!({ "TypeName": resource_type.name, "ResourceDescription": description }))
}

/// Gives only the identifier's properties, which is all that many of AWS's handlers give.
pub fn list(context: &Context<'_>, call: &Call) -> Answer {
    let resource_type = input::resource_type(call, "list")?;
    let filter =
        if call.text("ResourceModel").is_some() { input::document(call, "ResourceModel")? } else { Map::new() };
    let required = resource_type.handler("list").and_then(|handler| handler.pointer("/handlerSchema/required"));
    if let Some(name) = items(required).iter().filter_map(Json::as_str).find(|name| !filter.contains_key(*name)) {
        let message = format!("Missing or invalid ResourceModel property in {} list handler", resource_type.name);
        return Err(Refusal::new("InvalidRequestException", format!("{message}: required key [{name}] not found")));
    }

    let start = Key::new(context.region, resource_type.name.as_str(), call.text("NextToken").unwrap_or_default());
    let is_wanted = |model: &Json| filter.iter().all(|(name, wanted)| model.get(name).is_none_or(|has| has == wanted));
    let mut matching = context.world.resources_from(start).filter(|resource| is_wanted(&resource.model));
    let summarize = |resource: &Resource| {
        let mut summary = json!({});
        for path in &resource_type.primary_identifier {
            if let Some(value) = path.first(&resource.model) {
                path.set(&mut summary, value.clone());
            }
        }
        describe(resource, &summary)
    };
    let page: Vec<Json> = matching.by_ref().take(PAGE).map(|resource| summarize(resource)).collect();
    let next = matching.next().map(|resource| &resource.key.identifier);
    Ok(json!({ "TypeName": resource_type.name, "ResourceDescriptions": page, "NextToken": next }))
}

fn describe(resource: &Resource, properties: &Json) -> Json {
    json!({ "Identifier": resource.key.identifier, "Properties": properties.to_string() })
}
