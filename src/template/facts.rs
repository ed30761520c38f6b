//! What compiling needs from the outside world, and the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Template;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::names::{Address, Identifier, Region, StackName, TypeName};
use crate::value::{Json, Reference, Value};

/// Each is answered in the field of [`Facts`] that it names, and is then not asked again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// `loaded_types`, whether or not the type turned out to exist.
    Schema(TypeName),
    /// `zones`
    AvailabilityZones(Region),
    /// `ssm`
    SsmParameter(String),
    /// `templates`
    Template(TemplateLocation),
    /// `instances`
    Instance(Instance),
    /// `guesses`: the value that a read had at the last deploy, or is otherwise likely to have.
    Guess(Reference),
    /// `lookups`: the account's resources of a type, for a rule.
    Lookup(TypeName),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TemplateLocation {
    /// `stack` is the nested stack that the template is for.
    Url {
        url: String,
        stack: Address,
    },
    Path(PathBuf),
}

/// A nested template as one stack uses it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub location: TemplateLocation,
    pub stack: Address,
    pub name: StackName,
    /// `None` for a value that is secret, or has to wait for something.
    pub arguments: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub struct Facts {
    pub catalog: Catalog,
    pub loaded_types: BTreeSet<TypeName>,
    pub zones: BTreeMap<Region, Vec<String>>,
    pub ssm: BTreeMap<String, SsmFact>,
    pub templates: BTreeMap<TemplateLocation, Result<Arc<Template>>>,
    pub instances: BTreeMap<Instance, Result<Arc<Template>>>,
    pub guesses: BTreeMap<Reference, Option<Value>>,
    pub lookups: BTreeMap<TypeName, Listing>,
}

#[derive(Clone, Debug)]
pub enum SsmFact {
    Value(String),
    Missing,
    /// Not to be had yet, so it compiles to [`Reference::SsmParameter`].
    Later,
}

#[derive(Clone, Debug)]
pub enum Listing {
    /// As Cloud Control lists them: each identifier with its model.
    Resources(Vec<(Identifier, Json)>),
    /// The assertions that need the listing are skipped, with a warning.
    Unavailable,
}
