//! Decides what a create, an update or a delete comes to, for any type.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::neighbours;
use super::{echoes, input, patch, resent};
use crate::local::schema::{Path, ResourceType, Violation, ViolationKind, items, text};
use crate::local::wire::{Call, Refusal};
use crate::local::world::{Change, HandlerFailure, Key, Resource, Verb};
use crate::local::{Context, facts, generate, services};

pub struct Decision {
    /// After a name clash, the resource that was there first.
    pub key: Key,
    pub identifier_was_given: bool,
    pub duration: Duration,
    pub outcome: Result<Change, HandlerFailure>,
}

pub fn create(context: &mut Context<'_>, call: &Call) -> Result<Decision, Refusal> {
    let resource_type = input::resource_type(call, "create")?;
    let mut desired = Json::Object(input::document(call, "DesiredState")?);
    refuse(violations(context, &resource_type, &desired))?;
    resource_type.read_only.iter().for_each(|path| path.remove(&mut desired));

    let identifier_was_given = resource_type.primary_identifier.iter().all(|path| path.first(&desired).is_some());
    let duration = context.duration(Verb::Create, &resource_type.name, &desired);
    let too_new = context.too_new(&resource_type.name, &desired);
    let mut resource = build(context, &resource_type, desired);
    if let Some(failure) = too_new.or_else(|| neighbours::conflict(context, &resource)) {
        let duration = Duration::ZERO;
        return Ok(Decision { key: resource.key, identifier_was_given, duration, outcome: Err(failure) });
    }
    let place = services::place(&resource);
    let reported = std::mem::replace(&mut resource.key, place);
    let first = context.world.resource(&resource.key).map(|_| reported.clone());
    let first = first.or_else(|| namesake(context, &resource));
    let key = first.clone().unwrap_or(reported);
    if identifier_was_given {
        refuse_if_occupied(context, &key)?;
    }
    let outcome = first.map_or_else(|| store(context, resource, &Json::Null), |first| Err(already_exists(&first)));
    Ok(Decision { key, identifier_was_given, duration, outcome })
}

pub fn update(context: &mut Context<'_>, call: &Call) -> Result<Decision, Refusal> {
    let resource_type = input::resource_type(call, "update")?;
    let key = input::key(context, call, &resource_type)?;
    refuse_if_occupied(context, &key)?;
    let before = input::existing(context, &key)?;
    let live = resource_type.readable(&before.model);
    let mut desired = patch::apply(&resource_type, &live, call.required("PatchDocument")?)?;

    // A default or a made-up value that breaks a constraint is this cloud's doing, not the caller's.
    let mut found = violations(context, &resource_type, &desired);
    found.retain(|violation| !resource_type.is_read_only(&Path::parse(&violation.pointer)));
    if !found.is_empty() {
        let inherited = violations(context, &resource_type, &live);
        found.retain(|violation| violation.kind == ViolationKind::Structure || !inherited.contains(violation));
    }
    refuse(found)?;

    let refusal =
        echoes::refusal(&resource_type.name, &desired).or_else(|| resent::refusal(&resource_type.name, &desired));
    resent::keep_unsent(&resource_type.name, &before.model, &mut desired);

    // Every other write-only value is lost unless the patch brought it again.
    let is_fixed = |path: &&Path| resource_type.create_only.iter().any(|fixed| fixed.contains(path));
    let fixed_and_hidden = resource_type.write_only.iter().filter(is_fixed);
    for path in fixed_and_hidden.chain(&resource_type.read_only).filter(|path| !path.spans_a_list()) {
        if let (Some(value), Some(_)) = (path.first(&before.model), path.parent().first(&desired)) {
            path.set(&mut desired, value.clone());
        }
    }
    facts::advance_version(&resource_type.name, &mut desired, context.rng);

    let duration = context.duration(Verb::Update, &resource_type.name, &desired);
    let keeps_identifier = resource_type.identifier(&desired) == resource_type.identifier(&before.model);
    let resource = revise(context, &resource_type, &before, desired);
    let outcome = match namesake(context, &resource) {
        Some(first) => Err(already_exists(&first)),
        None if keeps_identifier => refusal.map_or_else(|| store(context, resource, &before.model), Err),
        None => Err(HandlerFailure::new("NotUpdatable", "The primary identifier of a resource cannot be updated.")),
    };
    Ok(Decision { key, identifier_was_given: true, duration, outcome })
}

pub fn delete(context: &mut Context<'_>, call: &Call) -> Result<Decision, Refusal> {
    let resource_type = input::resource_type(call, "delete")?;
    let key = input::key(context, call, &resource_type)?;
    refuse_if_occupied(context, &key)?;
    let (duration, outcome) = match context.world.resource(&key) {
        Some(resource) => (context.duration(Verb::Delete, &key.type_name, &resource.model), remove(context, resource)),
        None => (Duration::ZERO, Err(HandlerFailure::new("NotFound", input::not_found(&key)))),
    };
    Ok(Decision { key, identifier_was_given: true, duration, outcome })
}

/// A new resource, with all that the service adds to the properties it is given.
pub(in crate::local) fn build(context: &mut Context<'_>, resource_type: &ResourceType, model: Json) -> Resource {
    let blank = Resource::new(Key::new(context.region, resource_type.name.as_str(), ""), Json::Null);
    let mut resource = revise(context, resource_type, &blank, model);
    resource.ready_at = context.ready_at(&resource_type.name);
    resource.key.identifier = resource_type.identifier(&resource.model);
    resource
}

/// The same resource with another model.
pub(in crate::local) fn revise(
    context: &mut Context<'_>,
    resource_type: &ResourceType,
    before: &Resource,
    mut model: Json,
) -> Resource {
    let mut placeholders = before.placeholders.clone();
    placeholders.extend(generate::complete(context, resource_type, &mut model));
    echoes::add_to(&resource_type.name, &mut model);
    resource_type.root().reorder(&mut model);
    Resource {
        key: before.key.clone(),
        unique_names: unique_names(resource_type, &model),
        holds: facts::held_by(&resource_type.name, &model),
        placeholders,
        versions: before.versions.clone(),
        unmodelled_tags: before.unmodelled_tags.clone(),
        ready_at: before.ready_at,
        model,
    }
}

fn unique_names(resource_type: &ResourceType, model: &Json) -> Vec<String> {
    let is_a_name = |paths: &&Vec<Path>| paths.iter().any(|path| path.leaf().ends_with("Name"));
    let listed = facts::unique_name(&resource_type.name);
    let name = |paths: &Vec<Path>| {
        let parts: Option<Vec<String>> = paths.iter().map(|path| path.first(model).map(text)).collect();
        Some(parts?.join("|"))
    };
    match listed {
        Some(listed) => Vec::from_iter(name(&listed)),
        None => resource_type.additional_identifiers.iter().filter(is_a_name).filter_map(name).collect(),
    }
}

fn namesake(context: &Context<'_>, Resource { key, unique_names, .. }: &Resource) -> Option<Key> {
    let named = unique_names.iter().filter_map(|name| context.world.named(&key.region, &key.type_name, name));
    named.map(|other| &other.key).find(|other| *other != key).cloned()
}

fn reserved_tags(model: &Json) -> BTreeSet<&str> {
    let tags = model.get("Tags");
    let listed = items(tags).iter().filter_map(|tag| tag.get("Key")?.as_str());
    let mapped = tags.and_then(Json::as_object).into_iter().flat_map(|tags| tags.keys().map(String::as_str));
    listed.chain(mapped).filter(|key| key.starts_with("aws:")).collect()
}

fn store(context: &mut Context<'_>, mut resource: Resource, before: &Json) -> Result<Change, HandlerFailure> {
    if reserved_tags(&resource.model) != reserved_tags(before) {
        return Err(HandlerFailure::new("InvalidRequest", "Tag keys starting with 'aws:' are reserved."));
    }
    services::record_value(&mut resource, context.rng)?;
    Ok(Change::Put(Arc::new(resource)))
}

fn remove(context: &Context<'_>, Resource { key, model, .. }: &Resource) -> Result<Change, HandlerFailure> {
    let identifier = &key.identifier;
    let obstacle = if let Some(property) = facts::deletion_protection(model) {
        format!("'{identifier}' is protected from deletion. Turn off {property} and try again.")
    } else if let Some(holder) = context.world.holder_of(key).filter(|_| facts::can_be_held(&key.type_name)) {
        let (kind, holder) = (&holder.type_name, &holder.identifier);
        format!(
            "DependencyViolation: '{identifier}' has dependencies and cannot be deleted: {kind} '{holder}' uses it."
        )
    } else {
        return Ok(Change::Remove(key.clone()));
    };
    Err(HandlerFailure::new("InvalidRequest", obstacle))
}

/// With no account, a user has only placeholders for the ARNs and keys of things outside this cloud.
/// So the form of text is judged only where it is empty, or is the resource's own name.
fn violations(context: &Context<'_>, resource_type: &ResourceType, model: &Json) -> Vec<Violation> {
    let own_names = ["/Name".to_owned(), format!("/{}Name", resource_type.service_and_kind().1)];
    let is_judged = |Violation { kind, pointer, .. }: &Violation| {
        *kind != ViolationKind::Form
            || own_names.contains(pointer)
            || model.pointer(pointer).is_some_and(|text| text == "")
    };
    let mut found = resource_type.root().validate(model, &|text| context.world.is_placeholder(text));
    found.retain(is_judged);
    found
}

fn refuse(violations: Vec<Violation>) -> Result<(), Refusal> {
    if violations.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = violations.iter().map(Violation::to_string).collect();
    Err(Refusal::invalid(format!("Model validation failed ({})", lines.join("\n"))))
}

fn refuse_if_occupied(context: &Context<'_>, key: &Key) -> Result<(), Refusal> {
    let Some(running) = context.world.running_on(key) else { return Ok(()) };
    let (identifier, token) = (&key.identifier, &running.request_token);
    let message = format!("Concurrent operation found for resource {identifier} with RequestToken {token}");
    Err(Refusal::new("ConcurrentOperationException", message))
}

fn already_exists(Key { type_name, identifier, .. }: &Key) -> HandlerFailure {
    let message = format!("Resource of type '{type_name}' with identifier '{identifier}' already exists.");
    HandlerFailure::new("AlreadyExists", message)
}
