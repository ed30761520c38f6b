//! A resource schema as the service reads it.
//!
//! Only the document is shared with the catalog. Its corrections and conversions are left out on
//! purpose, so that this cloud judges the engine's requests independently.

mod path;
mod validate;

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use serde_json::Value as Json;

pub use self::path::Path;
pub use self::validate::{Violation, ViolationKind};
use crate::catalog::{self, Schema};
use crate::names::{Identifier, TypeName};

/// Lists that services keep in order, though a schema calls them unordered.
#[rustfmt::skip]
const SEQUENCES: &[&str] = &[
    "BucketColumns", "CacheBehaviors", "Columns", "Command", "ContainerArguments", "ContainerEntrypoint",
    "DnsSearchDomains", "DnsServers", "Functions", "MetricTransformations", "PartitionKeys", "PlacementStrategy",
    "SearchDomains", "SortColumns", "Stages", "Transformations", "TransformerConfig",
];

pub struct ResourceType {
    pub name: TypeName,
    pub primary_identifier: Vec<Path>,
    pub additional_identifiers: Vec<Vec<Path>>,
    pub create_only: Vec<Path>,
    pub read_only: Vec<Path>,
    pub write_only: Vec<Path>,
    schema: Arc<Schema>,
}

impl ResourceType {
    pub fn find(name: &TypeName) -> Option<Arc<Self>> {
        static KNOWN: LazyLock<DashMap<TypeName, Arc<ResourceType>>> = LazyLock::new(DashMap::new);
        if let Some(known) = KNOWN.get(name) {
            return Some(Arc::clone(&known));
        }
        let schema = catalog::bundled(name)?;
        let keyword = |keyword| schema.document().get(keyword);
        let found = Arc::new(Self {
            name: name.clone(),
            primary_identifier: paths(keyword("primaryIdentifier")),
            additional_identifiers: items(keyword("additionalIdentifiers")).iter().map(Some).map(paths).collect(),
            create_only: paths(keyword("createOnlyProperties")),
            read_only: paths(keyword("readOnlyProperties")),
            write_only: paths(keyword("writeOnlyProperties")),
            schema,
        });
        KNOWN.insert(name.clone(), Arc::clone(&found));
        Some(found)
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self.schema.document(), keywords: self.schema.document() }
    }

    pub fn handler(&self, action: &str) -> Option<&Json> {
        self.schema.document().get("handlers")?.get(action)
    }

    pub fn is_provisionable(&self) -> bool {
        ["create", "read", "delete"].iter().all(|action| self.handler(action).is_some())
    }

    /// The type's service and kind: `SQS` and `Queue`.
    pub fn service_and_kind(&self) -> (&str, &str) {
        let mut parts = self.name.as_str().split("::").skip(1);
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    pub fn is_read_only(&self, path: &Path) -> bool {
        self.read_only.iter().any(|read_only| read_only.contains(path))
    }

    pub fn identifier(&self, model: &Json) -> Identifier {
        let part = |path: &Path| path.first(model).map(text).unwrap_or_default();
        Identifier::new(self.primary_identifier.iter().map(part).collect::<Vec<_>>().join("|"))
    }

    /// The model as a read returns it.
    pub fn readable(&self, model: &Json) -> Json {
        let mut model = model.clone();
        self.write_only.iter().for_each(|path| path.remove(&mut model));
        model
    }
}

/// The part of a schema that describes one value.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Json,
    keywords: &'a Json,
}

impl<'a> Node<'a> {
    /// The keyword, from this node or from the definition that it refers to.
    pub fn get(self, keyword: &str) -> Option<&'a Json> {
        const LONGEST_CHAIN: usize = 8;
        let referent = |keywords: &&'a Json| self.document.pointer(keywords.get("$ref")?.as_str()?.strip_prefix('#')?);
        std::iter::successors(Some(self.keywords), referent).take(LONGEST_CHAIN).find_map(|found| found.get(keyword))
    }

    fn child(self, keywords: &'a Json) -> Self {
        Self { keywords, ..self }
    }

    pub fn property(self, name: &str) -> Option<Self> {
        Some(self.child(self.get("properties")?.get(name)?))
    }

    pub fn properties(self) -> impl Iterator<Item = (&'a str, Self)> {
        let properties = self.get("properties").and_then(Json::as_object).into_iter().flatten();
        properties.map(move |(name, keywords)| (name.as_str(), self.child(keywords)))
    }

    pub fn item(self) -> Option<Self> {
        Some(self.child(self.get("items")?))
    }

    pub fn at(self, path: &Path) -> Option<Self> {
        path.segments().iter().try_fold(self, |node, step| if step == "*" { node.item() } else { node.property(step) })
    }

    pub fn types(self) -> impl Iterator<Item = &'a str> {
        let types = self.get("type").map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
        types.into_iter().flatten().filter_map(Json::as_str)
    }

    /// Adds the schema's defaults to each object that is there.
    pub fn add_defaults(self, value: &mut Json) {
        if let Json::Object(object) = value {
            for (name, property) in self.properties() {
                // Some schemas give a default that they would themselves refuse.
                if !object.contains_key(name)
                    && let Some(default) = property.get("default").filter(|default| property.accepts(default))
                {
                    object.insert(name.to_owned(), default.clone());
                }
            }
        }
        self.for_each_child(value, Self::add_defaults);
    }

    /// Puts each unordered list in an order that is stable, and unlikely to be the one it came in.
    pub fn reorder(self, value: &mut Json) {
        self.reorder_inside(value);
        if let (Json::Array(list), Some(Json::Bool(false))) = (value, self.get("insertionOrder")) {
            list.sort_by_cached_key(|item| std::cmp::Reverse(canonical(item)));
        }
    }

    fn reorder_inside(self, value: &mut Json) {
        let Json::Object(object) = value else { return self.for_each_child(value, Self::reorder) };
        for (name, child) in object {
            match self.property(name) {
                Some(list) if SEQUENCES.contains(&name.as_str()) => list.reorder_inside(child),
                Some(property) => property.reorder(child),
                None => {}
            }
        }
    }

    fn for_each_child(self, value: &mut Json, visit: fn(Self, &mut Json)) {
        match (value, self.item()) {
            (Json::Array(list), Some(item)) => list.iter_mut().for_each(|child| visit(item, child)),
            (Json::Object(object), _) => {
                let known = object.iter_mut().filter_map(|(name, child)| Some((self.property(name)?, child)));
                known.for_each(|(property, child)| visit(property, child));
            }
            _ => {}
        }
    }
}

/// JSON text that does not depend on the order of keys.
pub fn canonical(value: &Json) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// A string as it is, and anything else as JSON.
pub fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn items(list: Option<&Json>) -> &[Json] {
    list.and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// Every string in a value, at any depth.
pub fn strings(value: &Json) -> Vec<&str> {
    match value {
        Json::String(text) => vec![text],
        Json::Array(list) => list.iter().flat_map(strings).collect(),
        Json::Object(object) => object.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn paths(pointers: Option<&Json>) -> Vec<Path> {
    let pointers = items(pointers).iter().filter_map(Json::as_str);
    pointers.filter_map(|pointer| pointer.strip_prefix("/properties")).map(Path::parse).collect()
}
