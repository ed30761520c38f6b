//! One resource type: its schema, corrected and completed by the tables.

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::naming::NameRule;
use super::tables::replacement::Change;
use super::tables::{delete_order, durations, replacement, routes, snapshots, stateful};
use super::{Expansion, Node, PropertyPath, bundle};
use crate::error::{Error, Result};
use crate::names::TypeName;
use crate::stack::Policy;
use crate::value::{Json, Value};

const DEFAULT_TIMEOUT_MINUTES: u32 = 120;

/// What carries out operations on a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    CloudControl,
    Custom,
    /// A provider that calls the type's own service.
    Direct,
    /// Resources of another type, which Cloud Control can provision.
    Expansion(&'static Expansion),
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    Create,
    Read,
    Update,
    Delete,
}

#[derive(Default, Deserialize)]
struct Handlers {
    create: Option<HandlerTerms>,
    read: Option<HandlerTerms>,
    update: Option<HandlerTerms>,
    delete: Option<HandlerTerms>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HandlerTerms {
    #[serde(default)]
    permissions: Vec<String>,
    timeout_in_minutes: Option<u32>,
}

pub struct Schema {
    type_name: TypeName,
    document: Json,
    handlers: Handlers,
    route: Route,
    primary_identifier: Vec<PropertyPath>,
    create_only: Vec<PropertyPath>,
    conditional_create_only: Vec<PropertyPath>,
    write_only: Vec<PropertyPath>,
    read_only: Vec<PropertyPath>,

    pub(super) name_rule: OnceLock<Option<NameRule>>,
}

impl Schema {
    pub fn parse(json: &str) -> Result<Self> {
        let invalid = |why: &dyn fmt::Display| Error::failed(format!("a resource schema is not valid: {why}"));
        let document: Json = serde_json::from_str(json).map_err(|error| invalid(&error))?;
        let type_name =
            document.get("typeName").and_then(Json::as_str).ok_or_else(|| invalid(&"it has no typeName"))?;
        let type_name = TypeName::new(type_name);
        if type_name.is_custom() {
            return Ok(Self::custom(&type_name));
        }
        if !document.get("properties").is_some_and(Json::is_object) {
            return Err(invalid(&format!("{type_name} has no properties")));
        }
        let handlers = document.get("handlers").map(Handlers::deserialize).transpose();
        let handlers = handlers.map_err(|error| invalid(&error))?.unwrap_or_default();
        Ok(Self::new(type_name, document, handlers))
    }

    /// A custom resource takes any property, and its provider decides what a change means.
    pub(super) fn custom(type_name: &TypeName) -> Self {
        let document = json!({
            "typeName": type_name,
            "properties": {"ServiceToken": {"type": "string"}},
            "required": ["ServiceToken"],
            "createOnlyProperties": ["/properties/ServiceToken"],
        });
        Self::new(type_name.clone(), document, Handlers::default())
    }

    /// The bundled schema of a type that a direct provider serves.
    pub fn direct(type_name: &TypeName, create_only: &[&str]) -> Option<Self> {
        let mut schema = Self::parse(&super::bundled_document(type_name)?).ok()?;
        schema.route = Route::Direct;
        schema.correct(Change::Replaces, create_only);
        Some(schema)
    }

    fn new(type_name: TypeName, document: Json, handlers: Handlers) -> Self {
        let paths = |keyword| document.get(keyword).map(paths_in).unwrap_or_default();
        let mut schema = Self {
            primary_identifier: paths("primaryIdentifier"),
            create_only: paths("createOnlyProperties"),
            conditional_create_only: paths("conditionalCreateOnlyProperties"),
            write_only: paths("writeOnlyProperties"),
            read_only: paths("readOnlyProperties"),
            route: Route::Unsupported,

            name_rule: OnceLock::new(),
            type_name,
            document,
            handlers,
        };
        schema.route = schema.choose_route();
        schema.correct_replacement();
        schema
    }

    fn choose_route(&self) -> Route {
        let Handlers { create, read, delete, .. } = &self.handlers;
        if self.type_name.is_custom() {
            Route::Custom
        } else if let Some(expansion) = self.entry(routes::EXPANSIONS) {
            // Even once Cloud Control has the type. Deleting the old parts would undo the new whole.
            Route::Expansion(expansion)
        } else if create.is_some() && read.is_some() && delete.is_some() {
            Route::CloudControl
        } else {
            Route::Unsupported
        }
    }

    fn correct_replacement(&mut self) {
        // An update handler may not change the identifier, whether or not the schema says so.
        let chosen = self.primary_identifier.iter().filter(|part| !self.is_read_only(part));
        let unmarked: Vec<_> = chosen.filter(|part| !self.is_create_only(part)).cloned().collect();
        self.conditional_create_only.retain(|listed| !unmarked.contains(listed));
        self.create_only.extend(unmarked);
        for (change, pointers) in self.entries(replacement::OVERRIDES).collect::<Vec<_>>() {
            self.correct(*change, pointers);
        }
    }

    fn correct(&mut self, change: Change, pointers: &[&str]) {
        for path in pointers.iter().map(|pointer| PropertyPath::parse(pointer)) {
            self.create_only.retain(|listed| *listed != path);
            self.conditional_create_only.retain(|listed| *listed != path);
            if change == Change::Replaces {
                self.create_only.push(path);
            }
        }
    }

    /// Where data is at stake, a change that `known` says may replace still counts for the guards.
    pub(super) fn keep_guards_of(&mut self, known: &Self) {
        if self.holds_data() {
            for path in known.create_only.iter().chain(&known.conditional_create_only) {
                if !self.create_only.iter().chain(&self.conditional_create_only).any(|listed| listed.meets(path)) {
                    self.conditional_create_only.push(path.clone());
                }
            }
        }
    }

    pub fn document(&self) -> &Json {
        &self.document
    }

    pub fn type_name(&self) -> &TypeName {
        &self.type_name
    }

    /// The name without `AWS::`, as the tables write it.
    pub fn short_name(&self) -> &str {
        self.type_name.as_str().strip_prefix("AWS::").unwrap_or(self.type_name.as_str())
    }

    /// The last part of the name, such as `Bucket`.
    pub(super) fn noun(&self) -> &str {
        self.short_name().rsplit("::").next().unwrap_or_default()
    }

    /// This type's rows in a table.
    pub fn entries<T>(&self, table: &'static [(&str, T)]) -> impl Iterator<Item = &'static T> {
        table.iter().filter(|(name, _)| *name == self.short_name()).map(|(_, entry)| entry)
    }

    pub fn entry<T>(&self, table: &'static [(&str, T)]) -> Option<&'static T> {
        self.entries(table).next()
    }

    pub fn root(&self) -> Node<'_> {
        Node::root(&self.document)
    }

    pub fn route(&self) -> Route {
        self.route
    }

    pub fn can_update(&self) -> bool {
        self.handlers.update.is_some() || matches!(self.route, Route::Custom | Route::Direct | Route::Expansion(_))
    }

    pub fn primary_identifier(&self) -> &[PropertyPath] {
        &self.primary_identifier
    }

    pub fn create_only(&self) -> &[PropertyPath] {
        &self.create_only
    }

    pub fn conditional_create_only(&self) -> &[PropertyPath] {
        &self.conditional_create_only
    }

    pub fn write_only(&self) -> &[PropertyPath] {
        &self.write_only
    }

    pub fn read_only(&self) -> &[PropertyPath] {
        &self.read_only
    }

    pub fn is_create_only(&self, path: &PropertyPath) -> bool {
        self.create_only.iter().any(|listed| listed.covers(path))
    }

    pub fn is_write_only(&self, path: &PropertyPath) -> bool {
        self.write_only.iter().any(|listed| listed.covers(path))
    }

    pub fn is_read_only(&self, path: &PropertyPath) -> bool {
        self.read_only.iter().any(|listed| listed.covers(path))
    }

    pub fn deletes_before_create(&self) -> bool {
        self.document.get("replacementStrategy").is_some_and(|strategy| strategy == "delete_then_create")
    }

    /// Whether deleting such a resource loses something that a template cannot bring back.
    pub fn holds_data(&self) -> bool {
        if bundle::is_bundled(&self.type_name) {
            stateful::HOLDS_DATA.contains(&self.short_name())
        } else {
            self.route != Route::Custom && stateful::NOUNS.iter().any(|noun| self.noun().ends_with(noun))
        }
    }

    pub fn holds_data_as_declared(&self, properties: &Value) -> bool {
        self.holds_data() && !self.is_cluster_member(properties)
    }

    fn is_cluster_member(&self, properties: &Value) -> bool {
        let cluster = self.entry(stateful::HELD_BY_CLUSTER).and_then(|property| properties.get(property));
        cluster.is_some_and(|cluster| cluster.as_str() != Some(""))
    }

    pub fn supports_snapshot(&self) -> bool {
        self.entry(snapshots::DEFAULT_POLICY).is_some()
    }

    pub fn default_deletion_policy(&self, properties: &Value) -> Policy {
        let policy = self.entry(snapshots::DEFAULT_POLICY).filter(|_| !self.is_cluster_member(properties));
        policy.copied().unwrap_or_default()
    }

    pub fn timeout(&self, handler: Handler) -> Duration {
        let minutes = self.terms(handler).and_then(|terms| terms.timeout_in_minutes);
        Duration::from_mins(minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES).into())
    }

    pub fn permissions(&self, handler: Handler) -> &[String] {
        self.terms(handler).map_or(&[], |terms| &terms.permissions)
    }

    fn terms(&self, handler: Handler) -> Option<&HandlerTerms> {
        match handler {
            Handler::Create => self.handlers.create.as_ref(),
            Handler::Read => self.handlers.read.as_ref(),
            Handler::Update => self.handlers.update.as_ref(),
            Handler::Delete => self.handlers.delete.as_ref(),
        }
    }

    /// Roughly how long a create takes. Good only for ranking chains of operations.
    pub fn typical_duration(&self) -> Duration {
        Duration::from_secs(*self.entry(durations::SECONDS).unwrap_or(&durations::USUAL_SECONDS))
    }

    /// The types that must be deleted before this one, though no template says so.
    pub fn deleted_after(&self) -> &[&str] {
        self.entry(delete_order::DELETED_AFTER).copied().unwrap_or_default()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.type_name).finish()
    }
}

/// The paths in a schema's list of pointers.
pub(super) fn paths_in(pointers: &Json) -> Vec<PropertyPath> {
    let pointers = pointers.as_array().into_iter().flatten().filter_map(Json::as_str);
    pointers.map(PropertyPath::from_schema).filter(|path| !path.segments().is_empty()).collect()
}
