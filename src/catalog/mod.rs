//! What is known about each resource type: its schema, and the facts that no schema states.
//!
//! Schemas come from `DescribeType` through a [`Loader`], with a bundled snapshot behind it. The
//! other facts are in [`tables`], and apply to a schema whichever way it came.

mod attributes;
mod bundle;
mod clash;
mod conform;
mod exclusion;
mod expansion;
mod groups;
mod identity;
mod loader;
mod naming;
mod node;
mod path;
mod ranges;
mod resending;
mod schema;
pub mod tables;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use bundle::{bundled, bundled_document, bundled_names};
pub use conform::{Problem, ProblemKind};
pub use expansion::Expansion;
pub use groups::{group_and_name, with_group};
pub use loader::{Loader, Registry};
pub use naming::GeneratedName;
pub use node::{Kind, Node};
pub use path::PropertyPath;
pub use schema::{Handler, Route, Schema};

use crate::error::{Diagnostic, ErrorKind, Result};
use crate::names::TypeName;

/// The schemas that a run works with. Looking one up never does I/O.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    schemas: BTreeMap<TypeName, Arc<Schema>>,
    missing_here: BTreeSet<TypeName>,
}

impl Catalog {
    pub fn insert(&mut self, schema: Arc<Schema>) {
        self.schemas.insert(schema.type_name().clone(), schema);
    }

    pub fn find(&self, type_name: &TypeName) -> Option<Arc<Schema>> {
        match self.schemas.get(type_name) {
            Some(schema) => Some(schema.clone()),
            None if type_name.is_custom() => Some(Arc::new(Schema::custom(type_name))),
            None => bundled(type_name),
        }
    }

    pub fn get(&self, type_name: &TypeName) -> Result<Arc<Schema>> {
        self.find(type_name).ok_or_else(|| {
            Diagnostic::error(format!("there is no schema for the resource type {type_name}"))
                .help("check that the type is active in this region, and that cloudformation:DescribeType is allowed")
                .suggest(type_name.as_str(), bundled_names().map(|name| -> &str { name }))
                .into_error(ErrorKind::BadInput)
        })
    }

    /// Whether the registry said that this region lacks the type.
    pub fn is_missing_here(&self, type_name: &TypeName) -> bool {
        self.missing_here.contains(type_name)
    }
}

/// The words of a name in camel case. An acronym stays with the word after it.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let runs = name.as_bytes().chunk_by(|before, after| before.is_ascii_uppercase() || !after.is_ascii_uppercase());
    runs.filter_map(|run| str::from_utf8(run).ok())
}
