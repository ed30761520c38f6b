//! A template whose tree was changed, and may come from several files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Template;
use super::limits::{self, Size};
use super::reader::{self, Duplicate};
use super::tree::{Node, Span};
use crate::error::{Diagnostic, Error, ErrorKind, Location, Result, Source};

/// A file that gave a part of the tree.
#[derive(Clone)]
pub struct Part {
    source: Arc<Source>,
    path: Option<PathBuf>,
}

impl Template {
    pub fn root(&self) -> &Node {
        &self.document.root
    }

    /// The same files, with another tree.
    pub fn with_root(&self, root: Node) -> Result<Self> {
        let mut size = Size::default();
        let levels = root.measure(&mut size);
        let too_deep = (levels > limits::LEVELS).then(|| format!("more than {} levels", limits::LEVELS));
        let misshapen = root.as_map().is_none().then(|| format!("{}, not a map", root.kind()));
        if let Some(problem) = too_deep.or(misshapen).or_else(|| size.excess(limits::DOCUMENT)) {
            return Err(Error::bad_input(format!("{} expands to {problem}", self.document.source.name)));
        }
        let mut template = self.clone();
        (template.document.root, template.document.size) = (root, size);
        Ok(template)
    }

    /// The tree of another file, which may then become a part of this template's.
    pub fn read_part(&mut self, path: &Path) -> Result<Node> {
        self.add_part(&path.display().to_string(), &reader::read_bytes(path)?, Some(path))
    }

    /// As [`Self::read_part`], for a file that was downloaded.
    pub fn parse_part(&mut self, name: &str, bytes: &[u8]) -> Result<Node> {
        self.add_part(name, bytes, None)
    }

    fn add_part(&mut self, name: &str, bytes: &[u8], path: Option<&Path>) -> Result<Node> {
        let document = reader::parse(name, bytes)?;
        self.parts.push(Part { source: document.source, path: path.map(Path::to_owned) });
        let file = self.parts.len();
        let in_file = |span: Span| span.in_file(file);
        self.document.duplicates.extend(document.duplicates.iter().map(|duplicate| duplicate.moved(in_file)));
        Ok(document.root.moved(&in_file))
    }

    /// For a key that two files put in one map.
    pub fn note_repeated_key(&mut self, key: &Arc<str>, first: Span, again: Span) {
        self.document.duplicates.push(Duplicate { key: Arc::clone(key), first, again });
    }

    pub fn locate(&self, span: Span) -> Location {
        span.locate(self.part_of(span).map_or(&self.document.source, |part| &part.source))
    }

    pub fn mistake(&self, span: Span, message: impl Into<String>) -> Error {
        Diagnostic::error(message).at(self.locate(span)).into_error(ErrorKind::BadInput)
    }

    /// Points those of an error's messages at `span` that point nowhere yet.
    pub fn blame(&self, span: Span, mut error: Error) -> Error {
        for diagnostic in &mut error.diagnostics {
            diagnostic.location.get_or_insert_with(|| self.locate(span));
        }
        error
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Where a path that is written at `span` starts. `None` in a file that was downloaded.
    pub fn folder_of(&self, span: Span) -> Option<&Path> {
        self.part_of(span).map_or(&self.path, |part| &part.path).as_deref()?.parent()
    }

    fn part_of(&self, span: Span) -> Option<&Part> {
        self.parts.get(span.file().checked_sub(1)?)
    }
}
