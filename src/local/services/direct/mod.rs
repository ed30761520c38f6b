//! The calls of `--fast`. They work on the models that Cloud Control reads, so both routes see one account.
//!
//! As on AWS, some of them succeed on a name that is taken. As elsewhere in this cloud, what a
//! resource refers to need not exist.

mod bucket;
mod iam;
mod messaging;
mod storage;

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::existing;
use crate::local::schema::{ResourceType, items, text};
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::local::{Context, cloud_control};
use crate::names::TypeName;

/// `None` if the call is not one of them.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    let service: fn(&mut Context<'_>, &Call) -> Result<Option<Json>, Refusal> = match call.service.as_str() {
        "iam" => iam::answer,
        "sqs" => messaging::queues,
        "sns" => messaging::topics,
        "events" => messaging::rules,
        "logs" => storage::log_groups,
        "dynamodb" => storage::tables,
        "lambda" => storage::functions,
        "s3" => bucket::answer,
        _ => return None,
    };
    service(context, call).transpose()
}

impl Call {
    /// Whether it changes a resource without Cloud Control.
    pub fn is_direct_write(&self) -> bool {
        ["dynamodb", "events", "iam", "lambda", "logs", "s3", "sns", "sqs"].contains(&self.service.as_str())
            && !["Describe", "Get", "List", "GET", "HEAD"].iter().any(|verb| self.action.starts_with(verb))
    }
}

/// A type, and its service's code for a resource that is missing.
#[derive(Clone, Copy)]
struct Kind(&'static str, &'static str);

impl Kind {
    fn resource_type(self) -> Result<Arc<ResourceType>, Refusal> {
        ResourceType::find(&TypeName::new(self.0)).ok_or_else(|| Refusal::invalid(format!("{} is not known", self.0)))
    }

    fn get(self, context: &Context<'_>, identifier: &str) -> Result<Arc<Resource>, Refusal> {
        existing(context, self.0, identifier, self.1)
    }

    /// The resource that a create would make, and whether its name is taken.
    fn draft(self, context: &mut Context<'_>, model: Json, tags: Vec<Json>) -> Result<(Resource, bool), Refusal> {
        let resource_type = self.resource_type()?;
        let violations = resource_type.root().validate(&model, &|text| context.world.is_placeholder(text));
        if let Some(violation) = violations.first() {
            return Err(Refusal::invalid(violation.to_string()));
        }
        if let Some(failure) = context.too_new(&resource_type.name, &model) {
            return Err(Refusal::invalid(failure.message));
        }
        let mut resource = cloud_control::build(context, &resource_type, model);
        self.add_tags(&mut resource, tags)?;
        let Resource { key, unique_names, .. } = &resource;
        let is_taken = context.world.resource(key).is_some()
            || unique_names.iter().any(|name| context.world.named(&key.region, &key.type_name, name).is_some());
        Ok((resource, is_taken))
    }

    /// `taken` is the code that refuses a taken name. Without one, the call then succeeds and does nothing.
    fn create(
        self,
        context: &mut Context<'_>,
        model: Json,
        tags: Vec<Json>,
        taken: Option<&str>,
    ) -> Result<Resource, Refusal> {
        match (self.draft(context, model, tags)?, taken) {
            ((resource, true), Some(code)) => {
                Err(Refusal::new(code, format!("{} already exists", resource.key.identifier)))
            }
            ((resource, true), None) => Ok(resource),
            ((resource, false), _) => {
                context.world.put(resource.clone());
                Ok(resource)
            }
        }
    }

    /// For a policy, which one call both makes and replaces.
    fn put(self, context: &mut Context<'_>, model: Json) -> Answer {
        let (resource, _) = self.draft(context, model, Vec::new())?;
        context.world.put(resource);
        Ok(json!({}))
    }

    fn edit(self, context: &mut Context<'_>, identifier: &str, change: impl FnOnce(&mut Map<String, Json>)) -> Answer {
        let before = self.get(context, identifier)?;
        let mut model = before.model.clone();
        model.as_object_mut().map(change);
        let resource = cloud_control::revise(context, &*self.resource_type()?, &before, model);
        context.world.put(resource);
        Ok(json!({}))
    }

    fn set(self, context: &mut Context<'_>, identifier: &str, property: &str, value: Json) -> Answer {
        self.edit(context, identifier, |model| drop(model.insert(property.to_owned(), value)))
    }

    /// Takes the items that `leaves` picks out of a list, and adds `new`.
    fn relist(
        self,
        context: &mut Context<'_>,
        (identifier, list): (&str, &str),
        leaves: impl Fn(&Json) -> bool,
        new: impl IntoIterator<Item = Json>,
    ) -> Answer {
        self.edit(context, identifier, |model| {
            let all: Vec<Json> =
                items(model.get(list)).iter().filter(|item| !leaves(item)).cloned().chain(new).collect();
            if all.is_empty() {
                model.shift_remove(list)
            } else {
                model.insert(list.to_owned(), all.into())
            };
        })
    }

    fn remove(self, context: &mut Context<'_>, identifier: &str) -> Answer {
        self.get(context, identifier)?;
        context.world.commit(Change::Remove(Key::new(context.region, self.0, identifier)));
        Ok(json!({}))
    }

    fn tag(self, context: &mut Context<'_>, identifier: &str, tags: Vec<Json>) -> Answer {
        let mut resource = Arc::unwrap_or_clone(self.get(context, identifier)?);
        self.add_tags(&mut resource, tags)?;
        context.world.put(resource);
        Ok(json!({}))
    }

    fn add_tags(self, resource: &mut Resource, new: Vec<Json>) -> Result<(), Refusal> {
        let mut tags = tags_of(resource).to_vec();
        tags.retain(|old| new.iter().all(|tag| tag.get("Key") != old.get("Key")));
        tags.extend(new);
        let has_property = self.resource_type()?.root().at(&crate::local::schema::Path::parse("Tags")).is_some();
        match resource.model.as_object_mut() {
            Some(model) if has_property && !tags.is_empty() => drop(model.insert("Tags".to_owned(), tags.into())),
            _ => resource.unmodelled_tags = tags,
        }
        Ok(())
    }
}

fn tags_of(resource: &Resource) -> &[Json] {
    resource.model.get("Tags").map_or(resource.unmodelled_tags.as_slice(), |tags| items(Some(tags)))
}

fn tag_map(resource: &Resource) -> Json {
    let pair = |tag: &Json| Some((text(tag.get("Key")?), tag.get("Value")?.clone()));
    tags_of(resource).iter().filter_map(pair).collect()
}

/// The tags of a call, in whichever way its protocol spells them.
fn tags_in(call: &Call) -> Vec<Json> {
    let tag = |key: &str, value: Json| json!({ "Key": key, "Value": value });
    match call.body.get("Tags").or_else(|| call.body.get("tags")) {
        Some(Json::Object(tags)) => tags.iter().map(|(key, value)| tag(key, value.clone())).collect(),
        Some(tags) => items(Some(tags)).to_vec(),
        None => numbered(call, "Tags.member", ["Key", "Value"]).map(|(key, value)| tag(key, value.into())).collect(),
    }
}

/// The pairs of a Query call's list or map.
fn numbered<'c>(call: &'c Call, list: &'c str, halves: [&'c str; 2]) -> impl Iterator<Item = (&'c str, &'c str)> {
    (1..).map_while(move |number| {
        let [key, value] = halves.map(|half| call.text(&format!("{list}.{number}.{half}")));
        key.zip(value)
    })
}

/// The members that a call and a model spell alike.
fn members(call: &Call, names: &[&str]) -> Map<String, Json> {
    names.iter().filter_map(|name| Some(((*name).to_owned(), call.body.get(name)?.clone()))).collect()
}

/// A number, a flag or a document, which a call carries as text.
fn parsed(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// Turns the members that a call carries as text into what a model holds.
fn parse_members(model: &mut Map<String, Json>, is_parsed: impl Fn(&str) -> bool) {
    for (_, value) in model.iter_mut().filter(|(name, _)| is_parsed(name)) {
        *value = parsed(&text(value));
    }
}
