//! The SAM transform, by AWS's own translator.

mod applications;
mod blame;
mod python;
mod translator;

use std::collections::BTreeMap;

use serde_json::json;

pub use self::applications::fetch as fetch_application;
use super::Turn;
use super::arguments::{self, Handed};
use super::graft::{Landmarks, graft};
use crate::error::Result;
use crate::template::{Entry, Node, Span, Template};
use crate::value::Json;

const TYPE_PREFIX: &str = "AWS::Serverless::";
/// The sections that the translator reads, or may add to or rename things in.
const SECTIONS: [&str; 5] = ["Globals", "Mappings", "Conditions", "Resources", "Outputs"];

/// `declared_at` is where the template names the transform.
pub async fn expand(turn: &Turn<'_>, template: &Template, declared_at: Span) -> Result<Template> {
    let (expander, resources) = (turn.expander, resources_of(template));
    if let Some(unexpanded) = resources.iter().find(|resource| resource.is_loop()) {
        return Err(template.mistake(unexpanded.key_span, "this loop cannot be expanded before SAM runs").help(
            "list AWS::LanguageExtensions first in Transform, and loop over a list that is known before the deploy",
        ));
    }
    if let Some(odd) = resources.iter().find(|resource| resource.value.as_map().is_none()) {
        let message = format!("resource {} must be a map, but is {}", odd.key, odd.value.kind());
        return Err(template.mistake(odd.key_span, message));
    }
    if !resources.iter().any(|resource| sam_type(resource).is_some() || resource.value.get("Connectors").is_some()) {
        return template.with_root(template.root().without("Globals"));
    }

    let template = &applications::locate(turn, template)?;
    let mut handed = turn.hand_over(template).await?;
    if expander.assumes_parameters() {
        assume_names(template, &mut handed);
    }
    let sections = template.root().entries().iter().filter(|it| SECTIONS.contains(&&*it.key) && !it.value.is_null());
    let request = json!({"template": Node::map(sections.cloned(), declared_at).to_json(), "parameters": handed.values});
    let reply = translator::translate(&request, &expander.source.key.region, &|text| expander.host.note(text)).await?;
    if !reply.errors.is_empty() {
        return Err(blame::mistakes(template, &reply.errors, &handed.unknown, declared_at));
    }

    let mut root = template.root().without("Globals");
    let calls = Landmarks::calls_of(template.root());
    for (name, section) in reply.template.as_object().into_iter().flatten() {
        let section = match (name.as_str(), template.root().get(name)) {
            ("Resources", Some(before)) => {
                let origins = Origins { turn, template, makers: &reply.makers, calls: &calls, declared_at };
                Node::map(origins.place_all(section), before.span)
            }
            (_, before) => graft(section, before, declared_at, &[&calls]),
        };
        root = root.with(name, handed.take_back(template, &section)?);
    }
    template.with_root(root)
}

/// SAM makes logical ids from a few values, so a check that goes without parameters needs some text.
fn assume_names(template: &Template, handed: &mut Handed) {
    let mut aliases = Vec::new();
    template.root().visit_entries(&mut |entry| {
        let name = entry.value.get("Ref").and_then(Node::spelling).filter(|_| &*entry.key == "AutoPublishAlias");
        aliases.extend(name.map(str::to_owned));
    });
    for Entry { key, value, .. } in arguments::declared(template) {
        let allowed = value.get("AllowedValues").and_then(|values| values.as_list()?.first()?.as_text());
        let assumed = allowed.or_else(|| aliases.iter().any(|name| **name == **key).then_some("unknown"));
        if let Some(assumed) = assumed.filter(|_| handed.unknown.iter().any(|name| **name == **key)) {
            handed.set(key, assumed.into());
        }
    }
}

/// Ties each resource of the translator's result to the text that it came from.
struct Origins<'a> {
    turn: &'a Turn<'a>,
    template: &'a Template,
    makers: &'a BTreeMap<String, String>,
    calls: &'a Landmarks,
    declared_at: Span,
}

impl Origins<'_> {
    fn place_all(&self, resources: &Json) -> Vec<Entry> {
        let written: BTreeMap<&str, &Entry> = resources_of(self.template).iter().map(|it| (&*it.key, it)).collect();
        let globals = self.template.root().get("Globals").map(Landmarks::of).unwrap_or_default();
        let place = |(id, resource): (&String, &Json)| {
            let marked = self.makers.get(id).unwrap_or(id);
            // A connector inside a resource is named after it. What several resources share has no one maker.
            let has_connectors =
                |entry: &&&Entry| entry.value.get("Connectors").is_some() && id.starts_with(&*entry.key);
            let maker = written.get(marked.as_str()).or_else(|| written.values().rfind(has_connectors));
            let made_by = match maker {
                Some(maker) if *maker.key == **id && sam_type(maker).is_none() => None,
                Some(maker) => Some(format!("{} ({})", maker.key, type_of(maker).unwrap_or_default())),
                None => Some(shared_maker(id).to_owned()),
            };
            if let Some(made_by) = made_by {
                self.turn.expander.source.expansion.note_maker(self.turn.address_of(id), made_by);
            }
            let key_span = maker.map_or(self.declared_at, |maker| maker.key_span);
            let own = maker.map(|maker| Landmarks::of(&maker.value)).unwrap_or_default();
            let before = maker.filter(|maker| *maker.key == **id).map(|maker| &maker.value);
            let value = applications::tagged(graft(resource, before, key_span, &[&own, &globals, self.calls]));
            Entry { key: id.as_str().into(), key_span, value }
        };
        resources.as_object().into_iter().flatten().map(place).collect()
    }
}

fn shared_maker(logical_id: &str) -> &'static str {
    match logical_id {
        _ if logical_id.starts_with("ServerlessRestApi") => "the implicit API of Api events",
        _ if logical_id.starts_with("ServerlessHttpApi") => "the implicit API of HttpApi events",
        _ => "the SAM transform",
    }
}

fn resources_of(template: &Template) -> &[Entry] {
    template.root().get("Resources").map(Node::entries).unwrap_or_default()
}

fn type_of(resource: &Entry) -> Option<&str> {
    resource.value.get("Type")?.spelling()
}

/// Such as `Function`.
fn sam_type(resource: &Entry) -> Option<&str> {
    type_of(resource)?.strip_prefix(TYPE_PREFIX)
}
