//! What tells one resource from another: identifiers, and the names that cannot be shared.

use super::schema::paths_in;
use super::tables::references::{self, RefValue};
use super::tables::{physical_ids, unique_keys};
use super::{PropertyPath, Route, Schema};
use crate::names::{Environment, Identifier};
use crate::value::{Json, Value};

pub(super) const SEPARATOR: &str = "|";

impl Schema {
    /// The declared values that no two resources of this type can share. `None` if the name is
    /// left to the service or to us, or if names may repeat.
    pub fn unique_key(&self, properties: &Value) -> Option<Value> {
        let key = |names: &[PropertyPath], scope: &[PropertyPath]| {
            let entry = |path: &PropertyPath| Some((path.to_string(), (*path.select(properties).first()?).clone()));
            let names: Vec<_> = names.iter().map(entry).collect::<Option<_>>()?;
            Some(Value::map(names.into_iter().chain(scope.iter().filter_map(entry))))
        };
        if let Some(entry) = self.entry(unique_keys::KEYS) {
            let paths = |pointers: &[&str]| pointers.iter().copied().map(PropertyPath::parse).collect::<Vec<_>>();
            return key(&paths(entry.names), &paths(entry.scope));
        }
        if self.route() != Route::CloudControl || unique_keys::may_repeat(self.short_name()) {
            return None;
        }
        if self.is_chosen(self.primary_identifier()) {
            let is_defaulted = |part: &PropertyPath| unique_keys::DEFAULTED_SCOPES.contains(&part.name());
            let (scope, names): (Vec<_>, Vec<_>) = self.primary_identifier().iter().cloned().partition(is_defaulted);
            return key(&names, &scope);
        }
        let additional = self.document().get("additionalIdentifiers").and_then(Json::as_array).into_iter().flatten();
        let mut chosen = additional.map(paths_in).filter(|parts| self.is_chosen(parts));
        chosen.find_map(|parts| key(&parts, &self.scope())).or_else(|| {
            // An ARN is nearly always made from the name.
            let by_arn = self.primary_identifier().iter().any(|part| part.name().to_lowercase().ends_with("arn"));
            key(&[PropertyPath::from_iter([self.name_property().filter(|_| by_arn)?])], &self.scope())
        })
    }

    fn is_chosen(&self, parts: &[PropertyPath]) -> bool {
        !parts.is_empty() && !parts.iter().any(|part| self.is_read_only(part))
    }

    /// The properties that may name a parent or a version. With one too many, a clash is left for
    /// the service to refuse; with one too few, a resource would be deleted early for no reason.
    fn scope(&self) -> Vec<PropertyPath> {
        let is_scope = |name: &str| {
            unique_keys::SCOPE_ENDINGS.iter().any(|ending| name.ends_with(ending))
                && !unique_keys::NEVER_SCOPES.iter().any(|word| name.contains(word))
        };
        self.create_only().iter().filter(|path| path.segments().len() == 1 && is_scope(path.name())).cloned().collect()
    }

    /// The identifier that a create will get, if the caller sets every part of it.
    pub fn predict_identifier(&self, properties: &Json) -> Option<Identifier> {
        let predictable = self.route() == Route::CloudControl && self.is_chosen(self.primary_identifier());
        predictable.then(|| self.join_identifier(|part| text_at(part, properties)))?
    }

    fn join_identifier(&self, part: impl Fn(&PropertyPath) -> Option<String>) -> Option<Identifier> {
        let parts: Vec<String> = self.primary_identifier().iter().map(part).collect::<Option<_>>()?;
        Some(Identifier::new(parts.join(SEPARATOR)))
    }

    /// One part of an identifier. `None` if a separator inside a value makes that a guess.
    pub fn identifier_part<'a>(&self, identifier: &'a Identifier, path: &PropertyPath) -> Option<&'a str> {
        let position = self.primary_identifier().iter().position(|part| part == path)?;
        if self.primary_identifier().len() == 1 {
            return Some(identifier.as_str());
        }
        let parts: Vec<&str> = identifier.as_str().split(SEPARATOR).collect();
        parts.get(position).copied().filter(|_| parts.len() == self.primary_identifier().len())
    }

    /// The identifier of what CloudFormation knows as `physical_id`. `None` where it takes a search.
    pub fn identifier_from_physical_id(
        &self,
        physical_id: &str,
        properties: &Json,
        environment: &Environment,
    ) -> Option<Identifier> {
        match self.route() {
            Route::CloudControl => {}
            Route::Custom => return Some(Identifier::new(physical_id)),
            Route::Direct | Route::Expansion(_) | Route::Unsupported => return None,
        }
        if let Some(convert) = self.entry(physical_ids::CONVERSIONS) {
            return convert(physical_id, properties, environment).map(Identifier::new);
        }
        let predicted = self.predict_identifier(properties);
        match self.entry(references::EXCEPTIONS) {
            Some(RefValue::Property(name)) => self.join_identifier(|part| match part.name() == *name {
                true => Some(physical_id.to_owned()),
                false => text_at(part, properties),
            }),
            Some(_) => predicted,
            None => {
                // A resource made before its type joined the registry may have a made-up physical id.
                let agrees = |known: &Identifier| physical_id.to_lowercase().ends_with(&known.as_str().to_lowercase());
                let is_whole = physical_id.split(SEPARATOR).count() >= self.primary_identifier().len();
                if is_whole && predicted.as_ref().is_none_or(agrees) {
                    Some(Identifier::new(physical_id))
                } else {
                    predicted
                }
            }
        }
    }
}

/// The scalar at a path, as an identifier would spell it.
pub(super) fn text_at(path: &PropertyPath, model: &Json) -> Option<String> {
    match path.select_json(model).first()? {
        Json::String(text) => Some(text.clone()),
        scalar @ (Json::Number(_) | Json::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}
