//! A JSON or YAML document with positions. Cloning a node shares its contents.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Location, Source};
use crate::value::{Numeral, Value};

/// A range of bytes in one of a template's files, which are far smaller than 4 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: u32,
    end: u32,
    /// 0 for the template's own, and from 1 for those that it includes.
    file: u32,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: narrow(range.start), end: narrow(range.end.max(range.start)), file: 0 }
    }
}

fn narrow(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

impl Span {
    pub fn start(self) -> usize {
        self.start as usize
    }

    pub(super) fn end(self) -> usize {
        self.end as usize
    }

    pub(super) fn file(self) -> usize {
        self.file as usize
    }

    pub(super) fn in_file(self, file: usize) -> Self {
        Self { file: narrow(file), ..self }
    }

    /// Only the beginning of the span's first line, which is enough to point at.
    pub fn locate(self, source: &Arc<Source>) -> Location {
        const SHOWN_BYTES: usize = 120;
        let start = source.text.floor_char_boundary(self.start());
        let end = source.text.floor_char_boundary((self.end as usize).min(start + SHOWN_BYTES));
        let first_line = source.text.get(start..end).and_then(|text| text.lines().next()).unwrap_or_default();
        Location { source: source.clone(), span: start..start + first_line.len() }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    /// The text is as the file spells it, whatever it stands for.
    Scalar(Scalar, Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool(bool),
    Number,
    Text,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    pub fn text(text: &str, span: Span) -> Self {
        Self { span, content: Content::Scalar(Scalar::Text, text.into()) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn spelling(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(_, text) => Some(text),
            _ => None,
        }
    }

    /// A scalar as CloudFormation would pass it on, where `yes` is "true".
    pub fn as_text(&self) -> Option<&str> {
        match self.content {
            Content::Scalar(Scalar::Bool(true), _) => Some("true"),
            Content::Scalar(Scalar::Bool(false), _) => Some("false"),
            _ => self.spelling(),
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&[Entry]> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items of a list, or else the node itself.
    pub fn one_or_many(&self) -> &[Node] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// The entry under `key`, unless its value is null.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.as_map()?.iter().find(|entry| *entry.key == *key).filter(|entry| !entry.value.is_null())
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The name and argument of the intrinsic function that this node calls.
    pub fn as_call(&self) -> Option<&Entry> {
        match self.as_map()? {
            [entry] if &*entry.key == "Ref" || (entry.key.starts_with("Fn::") && !entry.is_loop()) => Some(entry),
            _ => None,
        }
    }

    /// Calls `visit` on every entry of every map in this node.
    pub fn visit_entries(&self, visit: &mut impl FnMut(&Entry)) {
        self.as_list().unwrap_or_default().iter().for_each(|item| item.visit_entries(visit));
        for entry in self.as_map().unwrap_or_default() {
            visit(entry);
            entry.value.visit_entries(visit);
        }
    }

    /// What kind of node this is, for messages.
    pub fn kind(&self) -> &'static str {
        match self.content {
            Content::Null => "empty",
            Content::Scalar(Scalar::Bool(_), _) => "a boolean",
            Content::Scalar(Scalar::Number, _) => "a number",
            Content::Scalar(Scalar::Text, _) => "a string",
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        }
    }
}

impl Scalar {
    pub fn value(self, text: &str) -> Value {
        match self {
            Self::Bool(flag) => Value::Bool(flag),
            Self::Number => Numeral::parse(text).map_or_else(|| text.into(), Value::Number),
            Self::Text => text.into(),
        }
    }
}

impl Entry {
    pub fn is_loop(&self) -> bool {
        self.key.starts_with("Fn::ForEach::")
    }
}
