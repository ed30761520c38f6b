//! Reads the fields that Cloud Control's calls share.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::local::Context;
use crate::local::schema::{Path, ResourceType};
use crate::local::wire::{Call, Refusal};
use crate::local::world::{Key, Resource};
use crate::names::{Identifier, TypeName};

const LONGEST_DOCUMENT: usize = 262_144;

pub fn check_limits(call: &Call) -> Result<(), Refusal> {
    const LENGTHS: [(&str, usize, usize); 7] = [
        ("DesiredState", 1, LONGEST_DOCUMENT),
        ("PatchDocument", 1, LONGEST_DOCUMENT),
        ("ResourceModel", 1, LONGEST_DOCUMENT),
        ("Identifier", 1, 1024),
        ("ClientToken", 1, 128),
        ("RequestToken", 1, 128),
        ("RoleArn", 20, 2048),
    ];
    for (field, least, most) in LENGTHS {
        if call.text(field).is_some_and(|text| !(least..=most).contains(&text.chars().count())) {
            return Err(unsatisfied(field, &format!("have length between {least} and {most}")));
        }
    }
    let in_alphabet = |c: char| c.is_ascii_alphanumeric() || "-+/=".contains(c);
    for field in ["ClientToken", "RequestToken"] {
        if call.text(field).is_some_and(|token| !token.chars().all(in_alphabet)) {
            return Err(unsatisfied(field, "satisfy regular expression pattern: [-A-Za-z0-9+/=]+"));
        }
    }
    let is_part = |part: &str| (2..=64).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric());
    if call.text("TypeName").is_some_and(|name| name.split("::").count() != 3 || !name.split("::").all(is_part)) {
        return Err(unsatisfied("TypeName", "have three alphanumeric parts"));
    }
    Ok(())
}

pub fn unsatisfied(field: &str, rule: &str) -> Refusal {
    Refusal::invalid(format!(
        "1 validation error detected: Value at '{field}' failed to satisfy constraint: Member must {rule}"
    ))
}

/// The call's type, if it has a handler for `action`.
pub fn resource_type(call: &Call, action: &str) -> Result<Arc<ResourceType>, Refusal> {
    let name = TypeName::new(call.required("TypeName")?);
    let unknown = || Refusal::new("TypeNotFoundException", format!("The type '{name}' cannot be found."));
    let found = ResourceType::find(&name).ok_or_else(unknown)?;
    if !found.is_provisionable() || found.handler(action).is_none() {
        let message = format!("Resource type {name} does not support {} action", action.to_uppercase());
        return Err(Refusal::new("UnsupportedActionException", message));
    }
    Ok(found)
}

/// A field that holds a JSON object as text.
pub fn document(call: &Call, field: &str) -> Result<Map<String, Json>, Refusal> {
    serde_json::from_str(call.required(field)?)
        .map_err(|_| Refusal::invalid(format!("Model validation failed (#: {field} is not a JSON object)")))
}

/// The resource that the call's identifier means, which need not exist.
pub fn key(context: &Context<'_>, call: &Call, resource_type: &ResourceType) -> Result<Key, Refusal> {
    let given = call.required("Identifier")?;
    let primary = &resource_type.primary_identifier;
    let invalid =
        || Refusal::invalid(format!("Identifier {given} is not valid for identifier {}", Path::list(primary)));
    let mut key = Key::new(context.region, resource_type.name.as_str(), given);
    if let Ok(parts) = serde_json::from_str::<Map<String, Json>>(given) {
        let parts: Vec<(Path, &Json)> =
            parts.iter().map(|(name, value)| (Path::parse(name.trim_start_matches("/properties")), value)).collect();
        let is_given = |paths: &Vec<Path>| paths.len() == parts.len() && parts.iter().all(|(p, _)| paths.contains(p));
        if !is_given(primary) && !resource_type.additional_identifiers.iter().any(is_given) {
            return Err(invalid());
        }
        let is_it = |found: &&Arc<Resource>| parts.iter().all(|(path, value)| path.first(&found.model) == Some(value));
        let found = context.world.resources_of(context.region, resource_type.name.as_str()).find(is_it);
        key.identifier = found.map_or_else(|| Identifier::new(given), |found| found.key.identifier.clone());
    } else if primary.len() > 1 && given.split('|').count() != primary.len() && context.world.resource(&key).is_none() {
        return Err(invalid());
    }
    Ok(key)
}

pub fn existing(context: &Context<'_>, key: &Key) -> Result<Arc<Resource>, Refusal> {
    let readable_at = context.world.running_on(key).and_then(|operation| operation.readable_at);
    let is_readable = readable_at.is_none_or(|time| time <= context.now);
    context.world.resource(key).filter(|_| is_readable).cloned().ok_or_else(|| {
        let (name, detail) = (&key.type_name, not_found(key));
        let message = format!("{name} Handler returned status FAILED: {detail} (HandlerErrorCode: NotFound)");
        Refusal::new("ResourceNotFoundException", message)
    })
}

pub fn not_found(Key { type_name, identifier, .. }: &Key) -> String {
    format!("Resource of type '{type_name}' with identifier '{identifier}' was not found.")
}
