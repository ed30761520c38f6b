//! The CloudFormation template language, compiled to a [`Stack`].
//!
//! Nothing here calls AWS. [`compile`] says what it needs to know, and is called again with the
//! answers until it needs nothing.

mod compile;
mod edit;
mod facts;
mod files;
mod limits;
mod links;
mod parameter_file;
mod reader;
#[cfg(test)]
mod tests;
mod text;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use secrecy::SecretString;

pub use compile::{Known, compile, default_of, no_echo_parameters, write_out};
pub use facts::{Facts, Instance, Listing, Need, SsmFact, TemplateLocation};
pub use limits::{Budget, DIAGNOSTICS, GROWTH, NESTED_TEMPLATES, Size};
pub use links::Links;
pub use parameter_file::read_parameter_file;
pub use tree::{Content, Entry, Node, Scalar, Span};

use crate::error::{Diagnostic, Error, Location, Result};
use crate::names::{Environment, StackId, StackName, TypeName};
use crate::stack::{Settings, Stack};
use crate::value::{Reference, Secret};
use reader::Document;

/// A template that is well-formed JSON or YAML. Its other mistakes are found by [`compile`].
#[derive(Clone)]
pub struct Template {
    document: Document,
    /// The file that it was read from, which the paths of its nested stacks start at.
    path: Option<PathBuf>,
    /// The other files that its tree was made from.
    parts: Vec<files::Part>,
    awaits_arguments: bool,
}

impl Template {
    pub fn read(path: &Path) -> Result<Self> {
        let template = Self::parse(&path.display().to_string(), &reader::read_bytes(path)?)?;
        Ok(Self { path: Some(path.to_owned()), ..template })
    }

    /// `name` is what messages call the template.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let document = reader::parse(name, bytes)?;
        if document.root.as_map().is_none() {
            let message = format!("{name} is not a template: it holds {}, not a map", document.root.kind());
            return Err(Error::bad_input(message).help("a template is a JSON or YAML map with a Resources section"));
        }
        Ok(Self { document, path: None, parts: Vec::new(), awaits_arguments: false })
    }

    /// For a nested template that is not final yet. It is asked for again, as a [`Need::Instance`].
    pub fn awaiting_arguments(self) -> Self {
        Self { awaits_arguments: true, ..self }
    }

    /// The types whose schemas compiling is likely to need, so that they can be fetched early.
    pub fn resource_types(&self) -> BTreeSet<TypeName> {
        let types = self.section("Resources").iter().filter_map(|resource| resource.value.get("Type")?.spelling());
        let distinct: BTreeSet<&str> = types.collect();
        distinct.into_iter().map(TypeName::new).filter(compile::is_in_registry).collect()
    }

    /// What keeping the result of a read takes. An error keeps the text that it points into.
    pub fn size_of(read: &Result<Self>) -> Size {
        match read {
            Ok(Self { document, .. }) => {
                Size { bytes: document.size.bytes.max(document.source.text.len()), ..document.size }
            }
            Err(error) => {
                let place = error.diagnostics.iter().find_map(|diagnostic| diagnostic.location.as_ref());
                Size::of_text(place.map_or("", |place| &place.source.text))
            }
        }
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.section("Parameters").iter().map(|parameter| &*parameter.key)
    }

    fn section(&self, name: &str) -> &[Entry] {
        self.document.root.get(name).and_then(Node::as_map).unwrap_or_default()
    }
}

pub type Parameters = BTreeMap<String, SecretString>;

pub struct Inputs<'a> {
    pub environment: &'a Environment,
    pub name: &'a StackName,
    /// `None` before the first deploy, when it compiles to [`Reference::StackId`].
    pub stack_id: Option<&'a StackId>,
    /// The parameters of this run.
    pub given: &'a Parameters,
    /// Its `parameters` are those remembered from earlier runs. The rest is final.
    pub settings: Settings,
    pub without_signals: bool,
    pub missing_parameters: MissingParameters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingParameters {
    Refuse,
    /// Goes on with an allowed value, or an unknown one. The result is not fit to deploy.
    Assume,
}

pub enum Compilation {
    Needs(BTreeSet<Need>),
    Done(Box<Compiled>),
}

pub struct Compiled {
    pub stack: Stack,
    /// The text of each NoEcho parameter that the stack holds as a secret.
    pub no_echo: Vec<(Secret, SecretString)>,
    /// The NoEcho parameters that nothing in the stack reads.
    pub unread_no_echo: Parameters,
    pub warnings: Vec<Diagnostic>,
    /// Where each value from outside the stack is first asked for.
    pub external_reads: Vec<(Reference, Location)>,
}
