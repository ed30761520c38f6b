//! `cloudlane.toml` as it is written. The comments on its fields are what editors show, through its JSON Schema.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::Spanned;

use crate::error::{Diagnostic, Error, ErrorKind, Location, Result, Source, nearest};

pub type Text = Spanned<String>;
pub type Table<T> = IndexMap<Text, T>;

/// A cloudlane project: stacks that make one plan and one run. An environment may override any of it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Project")]
pub struct Layer {
    /// Credentials for any other account are refused.
    #[schemars(with = "String", regex(pattern = r"^[0-9]{12}$"))]
    pub account: Option<Text>,
    /// The region, unless --region is given.
    #[schemars(with = "String")]
    pub region: Option<Text>,
    /// The AWS profile, unless --profile is given.
    #[schemars(with = "String")]
    pub profile: Option<String>,
    /// Where state is kept, as s3://BUCKET[/PREFIX], unless --state is given.
    #[schemars(with = "String")]
    pub state: Option<String>,
    /// What every stack's name starts with.
    #[schemars(with = "String")]
    pub prefix: Option<String>,
    /// Whether destroy refuses the stacks.
    #[schemars(with = "bool")]
    pub termination_protection: Option<bool>,
    /// Values for each stack that declares the parameter.
    #[schemars(schema_with = "parameters")]
    pub parameters: Table<Spanned<toml::Value>>,
    /// Tags for every resource that takes tags.
    #[schemars(with = "BTreeMap<String, String>")]
    pub tags: Table<String>,
    /// The stacks, by name.
    #[schemars(with = "BTreeMap<String, StackLayer>")]
    pub stacks: Table<StackLayer>,
    /// The environments that --env selects from. They do not nest.
    #[schemars(with = "BTreeMap<String, Layer>")]
    pub env: Table<Layer>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Stack")]
pub struct StackLayer {
    /// A template, or the folder of a SAM app, a CDK app or a cloud assembly, relative to this file.
    #[schemars(with = "String")]
    pub source: Option<Text>,
    /// False leaves the stack out.
    #[schemars(with = "bool")]
    pub enabled: Option<bool>,
    /// The region of this stack alone.
    #[schemars(with = "String")]
    pub region: Option<Text>,
    /// Stacks that must come first, besides those that it imports from.
    #[schemars(with = "Vec<String>")]
    pub depends_on: Option<Vec<Text>>,
    /// Whether destroy refuses the stack.
    #[schemars(with = "bool")]
    pub termination_protection: Option<bool>,
    /// Values that win over the project's.
    #[schemars(schema_with = "parameters")]
    pub parameters: Table<Spanned<toml::Value>>,
    /// Tags that are added to the project's.
    #[schemars(with = "BTreeMap<String, String>")]
    pub tags: Table<String>,
    /// Context values for a CDK app.
    #[schemars(with = "BTreeMap<String, String>")]
    pub context: IndexMap<String, String>,
}

fn parameters(_: &mut SchemaGenerator) -> Schema {
    let scalar = ["string", "number", "boolean"];
    json_schema!({
        "type": "object",
        "additionalProperties": {"anyOf": [{"type": scalar}, {"type": "array", "items": {"type": scalar}}]},
    })
}

/// The file's text, to say where a mistake is.
pub struct File(Arc<Source>);

impl File {
    pub fn read(path: &Path) -> Result<(Self, Layer)> {
        let file = Self(Arc::new(Source { name: path.display().to_string(), text: crate::files::read_text(path)? }));
        match toml::from_str(&file.0.text) {
            Ok(layer) => Ok((file, layer)),
            Err(error) => Err(file.explain(&error)),
        }
    }

    pub fn spelling(&self, span: Range<usize>) -> &str {
        self.0.text.get(span).unwrap_or_default()
    }

    /// `file:line`. The line is never quoted, since a value on it may be a secret.
    pub fn place(&self, span: Range<usize>) -> String {
        format!("{}:{}", self.0.name, Location { source: Arc::clone(&self.0), span }.line())
    }

    pub fn mistake(&self, span: Range<usize>, problem: impl std::fmt::Display) -> Error {
        Error::bad_input(format!("{}: {problem}", self.place(span)))
    }

    /// For a name that is none of `known`.
    pub fn unknown<'k>(&self, name: &Text, problem: &str, known: impl Iterator<Item = &'k str>) -> Error {
        let mistake = Diagnostic::error(format!("{}: {problem}", self.place(name.span())));
        with_choices(mistake, name.get_ref(), known.collect())
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        // Serde's words are: unknown field `tagz`, expected one of `account`, `region`
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        match quoted.next().filter(|_| error.message().starts_with("unknown field")) {
            Some(key) => {
                self.unknown(&Spanned::new(span, key.to_owned()), &format!("there is no setting {key}"), quoted)
            }
            None => crate::files::toml_mistake(&self.0.name, &self.0.text, error),
        }
    }
}

/// Names the nearest of `known`, or else all of them.
pub fn with_choices(mistake: Diagnostic, given: &str, known: Vec<&str>) -> Error {
    let mistake = match nearest(given, known.iter().copied()) {
        None if !known.is_empty() => mistake.help(format!("it must be one of {}", known.join(", "))),
        _ => mistake.suggest(given, known),
    };
    mistake.into_error(ErrorKind::BadInput)
}
