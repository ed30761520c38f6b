//! Parameter values from a file, in the forms that the AWS CLI and CodePipeline use.

use std::path::Path;

use super::Parameters;
use super::reader::{self, Document};
use super::tree::{Content, Entry, Node, Span};
use crate::error::{Error, Result};

const FORMS: &str = "write a map of names to values, a list of KEY=VALUE strings, \
    a list of {ParameterKey, ParameterValue} objects, or {\"Parameters\": {...}}";

/// Errors give a line but never show it, since the file may hold secrets.
pub fn read_parameter_file(path: &Path) -> Result<Parameters> {
    parse(&path.display().to_string(), &reader::read_bytes(path)?)
}

pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Parameters> {
    let document = reader::parse(name, bytes).map_err(without_snippets)?;
    let mut file = ParameterFile { document: &document, parameters: Parameters::new() };
    if let Some(duplicate) = document.duplicates.first() {
        return Err(file.mistake(duplicate.again, "this key is given twice"));
    }
    file.read()?;
    Ok(file.parameters)
}

fn without_snippets(mut error: Error) -> Error {
    for diagnostic in &mut error.diagnostics {
        if let Some(location) = diagnostic.location.take() {
            diagnostic.message = format!("{} (line {})", diagnostic.message, location.line());
        }
    }
    error
}

struct ParameterFile<'a> {
    document: &'a Document,
    parameters: Parameters,
}

impl ParameterFile<'_> {
    fn read(&mut self) -> Result<()> {
        let root = &self.document.root;
        if root.get("Resources").is_some_and(|resources| resources.as_map().is_some()) {
            return Err(self.mistake(root.span, "this is a template, not a parameter file").help(FORMS));
        }
        let body = self.unwrap(root)?;
        match &body.content {
            Content::List(items) => items.iter().try_for_each(|item| self.read_item(item)),
            Content::Map(_) if body.get("ParameterKey").is_some() => self.read_item(body),
            Content::Map(entries) => entries.iter().try_for_each(|entry| self.add_node(&entry.key, &entry.value)),
            _ => Err(self.mistake(body.span, "this is neither a map nor a list").help(FORMS)),
        }
    }

    /// What is under `Parameters`, unless that is just the name of a parameter.
    fn unwrap<'n>(&self, root: &'n Node) -> Result<&'n Node> {
        let is_pair = |item: &Node| item.as_map().is_some() || item.spelling().is_some_and(|text| text.contains('='));
        let wraps =
            |inner: &&Node| inner.as_map().is_some() || inner.as_list().is_some_and(|all| all.iter().all(is_pair));
        let Some(inner) = root.get("Parameters").filter(wraps) else { return Ok(root) };
        let is_stray = |entry: &&Entry| !["Parameters", "Tags", "StackPolicy"].contains(&&*entry.key);
        match root.as_map().unwrap_or_default().iter().find(is_stray) {
            Some(stray) => Err(self
                .mistake(stray.key_span, "this key stands beside \"Parameters\", so the file's form is ambiguous")
                .help("put every parameter under \"Parameters\", or none")),
            None => Ok(inner),
        }
    }

    fn read_item(&mut self, item: &Node) -> Result<()> {
        if let Some((name, value)) = item.spelling().and_then(|pair| pair.split_once('=')) {
            return self.add(name, value.to_owned(), item.span);
        }
        let Some(name) = item.get("ParameterKey").and_then(Node::spelling) else {
            return Err(self.mistake(item.span, "this item has neither a ParameterKey nor an = sign").help(FORMS));
        };
        let keeps = item.get("UsePreviousValue").and_then(Node::as_text) == Some("true");
        match (item.get("ParameterValue"), keeps) {
            (Some(value), false) => self.add_node(name, value),
            // A parameter that is not given keeps its value.
            (None, true) => Ok(()),
            (Some(value), true) if value.spelling() == Some("") => Ok(()),
            (Some(_), true) => Err(self.mistake(item.span, &format!("{name} has both a value and UsePreviousValue"))),
            (None, false) => Err(self.mistake(item.span, &format!("{name} has no ParameterValue"))),
        }
    }

    fn add_node(&mut self, name: &str, value: &Node) -> Result<()> {
        let pieces: Option<Vec<&str>> = value.one_or_many().iter().map(Node::spelling).collect();
        let Some(pieces) = pieces else {
            let problem = format!("this value is {}, not a string, a number or a list of those", value.kind());
            return Err(self.mistake(value.span, &problem).help("put the value in quotes; \"\" is the empty one"));
        };
        self.add(name, pieces.join(","), value.span)
    }

    fn add(&mut self, name: &str, value: String, span: Span) -> Result<()> {
        match self.parameters.insert(name.to_owned(), value.into()) {
            Some(_) => Err(self.mistake(span, &format!("{name} is given twice"))),
            None => Ok(()),
        }
    }

    fn mistake(&self, span: Span, problem: &str) -> Error {
        let source = &self.document.source;
        Error::bad_input(format!("{}:{}: {problem}", source.name, span.locate(source).line()))
    }
}
