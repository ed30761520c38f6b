//! From a template as it is written to one that the compiler can read: includes, macros, SAM and
//! local paths. Each is a function from tree to tree, and they run in CloudFormation's order.

mod arguments;
mod expansion;
mod graft;
mod macros;
mod package;
mod sam;
mod snippets;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use self::arguments::Arguments;
pub use self::expansion::Expansion;
pub use self::package::{ArtifactStores, StateBucket, local_paths};
use super::StackSource;
use crate::aws::Session;
use crate::error::{Diagnostic, Error, Result};
use crate::names::{Address, StackName};
use crate::template::{self, Compiled, Inputs, Instance, Known, MissingParameters, Node, Span, Template};

const LANGUAGE_EXTENSIONS: &str = "AWS::LanguageExtensions";
const SERVERLESS: &str = "AWS::Serverless-2016-10-31";
const INCLUDE: &str = "AWS::Include";

/// What the user says of how templates are expanded.
#[derive(Clone, Default)]
pub struct ExpandOptions {
    pub stores: ArtifactStores,
    /// The Lambda function behind each macro's name.
    pub macros: BTreeMap<String, String>,
}

/// What expanding needs from the command that it is part of.
#[async_trait(?Send)]
pub trait Host {
    /// `None` offline and on the local cloud, where what only an account can give is left out.
    fn session(&self) -> Option<&Session>;

    fn state_bucket(&self) -> StateBucket;

    /// Tells the user of a wait.
    fn note(&self, text: &str);

    /// `None` if it is not to be had yet.
    async fn ssm_parameter(&self, name: &str) -> Result<Option<String>>;

    /// The function of the macro that a deployed stack declares under this name.
    async fn macro_function(&self, name: &str) -> Result<Option<String>>;
}

/// Expands the templates of one stack, and records what it finds in the source's [`Expansion`].
pub struct Expander<'a> {
    pub source: &'a StackSource,
    pub options: &'a ExpandOptions,
    pub host: &'a dyn Host,
    pub missing_parameters: MissingParameters,
}

/// One template's turn: the root's, or a nested stack's.
struct Turn<'a> {
    expander: &'a Expander<'a>,
    /// `None` for the root.
    stack: Option<&'a Address>,
    name: &'a StackName,
    arguments: Arguments,
}

impl Expander<'_> {
    pub async fn root(&self, inputs: &Inputs<'_>) -> Result<Arc<Template>> {
        let template = &self.source.template;
        let arguments = Arguments::of_root(template, inputs);
        Turn { expander: self, stack: None, name: inputs.name, arguments }.expand_once(template).await
    }

    pub fn read(&self, path: &Path) -> Result<Template> {
        self.source.expansion.note_input(path);
        Template::read(path)
    }

    /// The template at a URL that is not read from S3 with the caller's credentials.
    pub async fn fetch(&self, url: &str) -> Option<Result<Template>> {
        match self.source.nested_template(url) {
            Some(path) => Some(self.read(&path)),
            None => sam::fetch_application(self, url).await,
        }
    }

    /// A nested template may depend on its arguments, and then goes on to [`Self::instance`].
    pub fn nested(template: Template) -> Template {
        if needs_expanding(&template) { template.awaiting_arguments() } else { template }
    }

    pub async fn instance(&self, template: &Arc<Template>, instance: &Instance) -> Result<Arc<Template>> {
        let arguments = Arguments::of_nested(template, instance);
        let turn = Turn { expander: self, stack: Some(&instance.stack), name: &instance.name, arguments };
        turn.expand_once(template).await
    }

    /// Adds to a compiled stack what only expanding knows.
    pub fn conclude(&self, compiled: &mut Compiled) {
        self.source.expansion.conclude(compiled);
    }

    /// Adds to the compiler's mistakes what was left out, which may be their cause.
    pub fn explain(&self, mut error: Error) -> Error {
        error.diagnostics.splice(0..0, self.source.expansion.gaps());
        error
    }

    fn assumes_parameters(&self) -> bool {
        self.missing_parameters == MissingParameters::Assume
    }

    fn allow_reading(&self, url: &str) {
        let partition = self.source.key.region.partition().name;
        let object = url.strip_prefix("s3://").unwrap_or("*");
        self.source.expansion.note_permission("s3:GetObject", format!("arn:{partition}:s3:::{object}"));
    }

    fn warn(&self, warning: Diagnostic) {
        self.source.expansion.warn(warning);
    }

    /// Says that something is left out which a deploy to an account would have.
    fn go_without(&self, what: &str, template: &Template, span: Span) {
        let warning = Diagnostic::warning(format!("{what} is left out"))
            .help("only a plan or deploy with an AWS account, and all parameters, can expand it");
        self.source.expansion.warn_of_gap(warning.at(template.locate(span)));
    }
}

impl Turn<'_> {
    /// A run compiles again after a prompt or a recovery, and must get the tree that it showed.
    async fn expand_once(&self, template: &Arc<Template>) -> Result<Arc<Template>> {
        if !needs_expanding(template) {
            return Ok(Arc::clone(template));
        }
        let (expansion, key) = (&self.expander.source.expansion, (self.stack.cloned(), self.arguments.open.clone()));
        if let Some(expanded) = expansion.recall(&key) {
            return Ok(expanded);
        }
        let expanded = Arc::new(Box::pin(self.expand(Template::clone(template))).await?);
        expansion.remember(key, Arc::clone(&expanded));
        Ok(expanded)
    }

    async fn expand(&self, template: Template) -> Result<Template> {
        let mut template = snippets::expand(self, template).await?;
        // The compiler knows the language extensions, and names those that nothing here can run.
        let mut left = Vec::new();
        let transforms = declared_transforms(&template).to_vec();
        for (position, transform) in transforms.iter().enumerate() {
            template = match transform_name(transform) {
                Some(LANGUAGE_EXTENSIONS) => {
                    left.push(transform.clone());
                    let is_read_later = position + 1 < transforms.len() || package::has_paths_in_loops(&template);
                    if is_read_later { self.write_out_sections(&template)? } else { template }
                }
                Some(SERVERLESS) => sam::expand(self, &package::run(self, template).await?, transform.span).await?,
                Some(INCLUDE) => snippets::include_at_top(self, template, transform).await?,
                Some(name) if macros::is_users(name) => {
                    macros::run_on_template(self, &package::run(self, template).await?, transform).await?
                }
                _ => {
                    left.push(transform.clone());
                    template
                }
            };
        }
        let root = template.root();
        let root = if left.is_empty() {
            root.without("Transform")
        } else {
            root.with("Transform", Node::list(left, root.span))
        };
        package::run(self, template.with_root(root)?).await
    }

    fn write_out_sections(&self, template: &Template) -> Result<Template> {
        let mut root = template.root().clone();
        for name in ["Globals", "Resources", "Outputs"] {
            if let Some(section) = template.root().get(name) {
                root = root.with(name, self.write_out(template, section)?);
            }
        }
        template.with_root(root)
    }

    /// The node with every function worked out that needs only parameters, mappings and conditions.
    fn write_out(&self, template: &Template, node: &Node) -> Result<Node> {
        let environment = &self.expander.source.key.environment();
        template::write_out(template, node, &Known { environment, name: self.name, arguments: &self.arguments.open })
    }

    fn address_of(&self, logical_id: &str) -> Address {
        self.stack.map_or_else(|| Address::new(logical_id), |stack| stack.child(logical_id))
    }
}

fn needs_expanding(template: &Template) -> bool {
    declared_transforms(template).iter().any(|transform| transform_name(transform) != Some(LANGUAGE_EXTENSIONS))
        || snippets::has_any(template.root())
        || package::has_any(template)
}

fn declared_transforms(template: &Template) -> &[Node] {
    template.root().get("Transform").map(Node::one_or_many).unwrap_or_default()
}

/// A transform is a name, or a map with a `Name` and `Parameters`.
fn transform_name(transform: &Node) -> Option<&str> {
    transform.get("Name").unwrap_or(transform).spelling()
}
