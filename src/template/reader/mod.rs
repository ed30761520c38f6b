//! Bytes to a tree, however the file was saved.

mod builder;
mod continuation;
mod json;
#[cfg(test)]
pub mod tests;
mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use self::continuation::Indented;
use super::limits::{self, Size};
use super::tree::{Node, Span};
use crate::error::{Diagnostic, Error, ErrorKind, Result, Source};

#[derive(Clone)]
pub struct Document {
    pub source: Arc<Source>,
    pub root: Node,
    pub size: Size,
    /// The tree has only the last of each.
    pub duplicates: Vec<Duplicate>,
}

#[derive(Clone)]
pub struct Duplicate {
    pub key: Arc<str>,
    pub first: Span,
    pub again: Span,
}

impl Duplicate {
    pub fn moved(&self, to: impl Fn(Span) -> Span) -> Self {
        Self { key: Arc::clone(&self.key), first: to(self.first), again: to(self.again) }
    }
}

/// Why a text cannot be read. It never quotes the text, which may be secret.
struct Flaw {
    span: Span,
    message: String,
    help: Option<&'static str>,
}

impl Flaw {
    fn new(span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self { span: span.into(), message: message.into(), help: None }
    }

    fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }
}

/// Stops just past the limit, so that a file of any size is refused quickly.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::bad_input(format!("cannot read {}: {error}", path.display())))?;
    Ok(bytes)
}

pub fn parse(name: &str, bytes: &[u8]) -> Result<Document> {
    let source = Arc::new(Source { name: name.to_owned(), text: decode(name, bytes)? });
    match parse_text(&source.text) {
        Ok((root, _)) if root.is_null() => Err(Error::bad_input(format!("{name} is empty"))),
        Ok((root, builder)) => Ok(Document { source, root, size: builder.size, duplicates: builder.duplicates }),
        Err(flaw) => {
            let diagnostic = Diagnostic::error(format!("{name} {}", flaw.message)).at(flaw.span.locate(&source));
            Err(Diagnostic { help: flaw.help.map(str::to_owned), ..diagnostic }.into_error(ErrorKind::BadInput))
        }
    }
}

fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(Error::bad_input(format!("{name} is larger than {} MiB", limits::FILE_BYTES >> 20)));
    }
    // A byte-order mark overrides this. Without one, the ASCII that a file starts with gives UTF-16 away.
    let likely = match bytes {
        [0, 1..=127, ..] => UTF_16BE,
        [1..=127, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    let (text, encoding, malformed) = likely.decode(bytes);
    let (offset, problem) = if let Some(offset) = text.find('\0') {
        (offset, "is not text, or is UTF-32: it has a NUL character".to_owned())
    } else if malformed {
        (text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0), format!("has bytes that are not {}", encoding.name()))
    } else {
        return Ok(text.into_owned());
    };
    let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
    Err(Error::bad_input(format!("{name}:{line} {problem}")).help("save the file as UTF-8"))
}

/// The content decides the format, since templates go by any extension.
fn parse_text(text: &str) -> Result<(Node, builder::Builder), Flaw> {
    if let Some(marker) = conflict_marker(text) {
        let flaw = Flaw::new(marker..marker + 7, "has an unresolved merge conflict");
        // The marker may be a line of a script, so it is blamed only if the file does not parse.
        return yaml::parse(text).map_err(|_| flaw);
    }
    if !looks_like_json(text) {
        return parse_yaml(text);
    }
    json::parse(text).or_else(|flaw| {
        // YAML's flow style looks like JSON and allows more, but it would take `//` for part of a key.
        if text.get(flaw.span.start()..).is_some_and(|rest| rest.starts_with('/')) {
            return Err(flaw.help("JSON has no comments: remove them, or write the template in YAML"));
        }
        yaml::parse(text).map_err(|_| flaw)
    })
}

fn parse_yaml(text: &str) -> Result<(Node, builder::Builder), Flaw> {
    yaml::parse(text).or_else(|flaw| {
        let Some(indented) = Indented::of(text) else { return Err(flaw) };
        let original = |span: Span| Span::from(indented.original(span.start())..indented.original(span.end()));
        match yaml::parse(&indented.text) {
            Ok((root, mut builder)) => {
                builder.duplicates.iter_mut().for_each(|duplicate| *duplicate = duplicate.moved(original));
                Ok((root.moved(&original), builder))
            }
            // A quote or bracket that was left open is better shown where it starts.
            Err(later) if indented.is_on_moved_line(later.span.start()) => Err(flaw),
            Err(later) => Err(Flaw { span: original(later.span), ..later }),
        }
    })
}

fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    match text.strip_prefix(['{', '[']) {
        Some(rest) => rest.trim_start().starts_with(['"', '{', '}', ']', '/']),
        None => text.starts_with("//") || text.starts_with("/*"),
    }
}

fn conflict_marker(text: &str) -> Option<usize> {
    text.find("\n<<<<<<< ").map(|newline| newline + 1)
}
