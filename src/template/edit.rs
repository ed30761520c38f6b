//! Making one tree from another, for the stage that prepares a template for the compiler.

use std::sync::Arc;

use super::limits::Size;
use super::tree::{Content, Entry, Node, Scalar, Span};
use crate::value::{Json, Value};

impl Entry {
    /// The key is placed where the value is.
    pub fn new(key: &str, value: Node) -> Self {
        Self { key: key.into(), key_span: value.span, value }
    }

    pub fn holding(&self, value: Node) -> Self {
        Self { key: self.key.clone(), key_span: self.key_span, value }
    }
}

impl Node {
    pub fn map(entries: impl IntoIterator<Item = Entry>, span: Span) -> Self {
        Self { span, content: Content::Map(entries.into_iter().collect()) }
    }

    pub fn list(items: impl IntoIterator<Item = Self>, span: Span) -> Self {
        Self { span, content: Content::List(items.into_iter().collect()) }
    }

    /// A call of an intrinsic function.
    pub fn call(function: &str, argument: Self) -> Self {
        let span = argument.span;
        Self::map([Entry::new(function, argument)], span)
    }

    /// Every part of it is placed at `span`. `None` unless the value is wholly known.
    pub fn of_value(value: &Value, span: Span) -> Option<Self> {
        let scalar = |scalar| Some(Content::Scalar(scalar, value.as_text()?.into()));
        let content = match value {
            Value::Null => Content::Null,
            Value::Bool(flag) => scalar(Scalar::Bool(*flag))?,
            Value::Number(_) => scalar(Scalar::Number)?,
            Value::String(_) => scalar(Scalar::Text)?,
            Value::List(items) => {
                Content::List(items.iter().map(|item| Self::of_value(item, span)).collect::<Option<_>>()?)
            }
            Value::Map(entries) => {
                let entries = entries.iter().map(|(key, inner)| Some(Entry::new(key, Self::of_value(inner, span)?)));
                Content::Map(entries.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(Self { span, content })
    }

    /// Those of a map. Any other node has none.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().unwrap_or_default()
    }

    /// The node under a key of a key.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// This map with `value` under `key`, which keeps its place if it has one.
    pub fn with(&self, key: &str, value: Self) -> Self {
        let mut entries = self.entries().to_vec();
        match entries.iter_mut().find(|entry| *entry.key == *key) {
            Some(entry) => entry.value = value,
            None => entries.push(Entry::new(key, value)),
        }
        Self::map(entries, self.span)
    }

    pub fn without(&self, key: &str) -> Self {
        Self::map(self.entries().iter().filter(|entry| *entry.key != *key).cloned(), self.span)
    }

    /// The same list or map, with each item or value changed.
    pub fn try_map_children<E>(&self, mut change: impl FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        let content = match &self.content {
            Content::List(items) => Content::List(items.iter().map(change).collect::<Result<_, E>>()?),
            Content::Map(entries) => {
                let entries = entries.iter().map(|entry| Ok(entry.holding(change(&entry.value)?)));
                Content::Map(entries.collect::<Result<_, E>>()?)
            }
            other => other.clone(),
        };
        Ok(Self { span: self.span, content })
    }

    pub(super) fn moved(&self, to: &impl Fn(Span) -> Span) -> Self {
        let entry =
            |it: &Entry| Entry { key: Arc::clone(&it.key), key_span: to(it.key_span), value: it.value.moved(to) };
        let content = match &self.content {
            Content::List(items) => Content::List(items.iter().map(|item| item.moved(to)).collect()),
            Content::Map(entries) => Content::Map(entries.iter().map(entry).collect()),
            other => other.clone(),
        };
        Self { span: to(self.span), content }
    }

    /// As CloudFormation hands it to a transform: `Fn::GetAtt` has a list, however it was written.
    pub fn to_json(&self) -> Json {
        let entry = |Entry { key, value, .. }: &Entry| {
            let attribute = value.spelling().filter(|_| &**key == "Fn::GetAtt").and_then(|path| path.split_once('.'));
            (key.to_string(), attribute.map_or_else(|| value.to_json(), |(resource, name)| [resource, name].into()))
        };
        match &self.content {
            Content::Null => Json::Null,
            Content::Scalar(scalar, text) => scalar.value(text).to_json().unwrap_or_default(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => entries.iter().map(entry).collect(),
        }
    }

    /// Adds the node to `size`, and gives how many levels it has.
    pub(super) fn measure(&self, size: &mut Size) -> usize {
        size.add(Size::of_text(self.spelling().unwrap_or_default()));
        size.bytes += self.entries().iter().map(|entry| entry.key.len()).sum::<usize>();
        let children = self.entries().iter().map(|entry| &entry.value).chain(self.as_list().unwrap_or_default());
        children.map(|child| child.measure(size) + 1).max().unwrap_or(0)
    }
}
