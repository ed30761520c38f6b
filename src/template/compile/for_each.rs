//! `Fn::ForEach`, expanded on the tree so that it can make names as well as values.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::evaluate::unfit;
use super::scope::Scope;
use super::{Step, all};
use crate::template::limits::Size;
use crate::template::tree::{Content, Entry, Node, Scalar, Span};
use crate::value::Value;

/// One turn of a loop.
struct Binding<'a> {
    identifier: &'a str,
    item: &'a str,
    /// `${identifier}` with the item, and `&{identifier}` with its letters and digits.
    replacements: [(String, String); 2],
}

impl<'a> Scope<'_, 'a> {
    /// A section's entries. Where a loop fails, those outside any loop.
    pub fn expand_section(&mut self, name: &str) -> Cow<'a, [Entry]> {
        let entries = self.template.section(name);
        let Ok(expanded) = self.traced(|scope| scope.expand_loops(entries)) else {
            self.lacks_names = true;
            return entries.iter().filter(|entry| !entry.is_loop()).cloned().collect();
        };
        self.place.trace.include(&expanded.trace);
        expanded.value
    }

    pub fn expand_loops<'n>(&mut self, entries: &'n [Entry]) -> Step<Cow<'n, [Entry]>> {
        if !entries.iter().any(Entry::is_loop) {
            return Ok(Cow::Borrowed(entries));
        }
        let mut expanded = Vec::new();
        all(entries.iter().map(|entry| self.expand_entry(entry.clone(), &mut expanded)))?;
        let mut seen = HashSet::new();
        if let Some(again) = expanded.iter().find(|entry| !seen.insert(&entry.key)) {
            return Err(self.mistake(again.key_span, format!("Fn::ForEach makes the key {} appear twice", again.key)));
        }
        Ok(Cow::Owned(expanded))
    }

    fn expand_entry(&mut self, entry: Entry, expanded: &mut Vec<Entry>) -> Step<()> {
        if !entry.is_loop() {
            expanded.push(entry);
            return Ok(());
        }
        self.require_language_extensions("Fn::ForEach", entry.key_span);
        let [identifier, collection, body] =
            self.arguments(&entry.value, "Fn::ForEach takes [identifier, list, map]")?;
        let identifier = self.known_text(identifier, "the identifier of Fn::ForEach")?;
        let body = self.entries(body, "the last argument of Fn::ForEach")?;
        for item in self.collection(collection)? {
            self.spend(Size::of_text(&identifier), entry.key_span)?;
            let alphanumeric = item.chars().filter(char::is_ascii_alphanumeric).collect();
            let replacements =
                [(format!("${{{identifier}}}"), item.clone()), (format!("&{{{identifier}}}"), alphanumeric)];
            let binding = Binding { identifier: &identifier, item: &item, replacements };
            for inner in body {
                let filled = self.fill_entry(inner, &binding)?;
                self.descend(entry.key_span, |scope| scope.expand_entry(filled, expanded))?;
            }
        }
        Ok(())
    }

    fn collection(&mut self, node: &Node) -> Step<Vec<String>> {
        let items = match self.evaluate(node)? {
            Value::List(items) => items,
            value if self.is_assumed(&value) => {
                self.lacks_names = true;
                vec![value]
            }
            value if let Some(stack) = self.stack_given(&value) => {
                let items = self.assume_length(&stack, value, "the collection of Fn::ForEach", node.span)?;
                items.as_list().unwrap_or_default().to_vec()
            }
            value => return Err(self.mistake(node.span, unfit(&value, "the collection of Fn::ForEach", "a list"))),
        };
        items.iter().map(|item| self.require_text(item, node.span, "an item of Fn::ForEach")).collect()
    }

    fn fill_entry(&mut self, entry: &Entry, binding: &Binding) -> Step<Entry> {
        let key = self.fill_text(&entry.key, binding, entry.key_span)?;
        Ok(Entry { key, key_span: entry.key_span, value: self.fill(&entry.value, binding)? })
    }

    fn fill(&mut self, node: &Node, binding: &Binding) -> Step<Node> {
        self.spend(Size::values(1), node.span)?;
        let content = match &node.content {
            Content::Map(entries) => match &**entries {
                [call] if &*call.key == "Ref" && call.value.spelling() == Some(binding.identifier) => {
                    self.spend(Size::of_text(binding.item), node.span)?;
                    return Ok(Node::text(binding.item, node.span));
                }
                _ => Content::Map(entries.iter().map(|entry| self.fill_entry(entry, binding)).collect::<Step<_>>()?),
            },
            Content::List(items) => {
                Content::List(items.iter().map(|item| self.fill(item, binding)).collect::<Step<_>>()?)
            }
            Content::Scalar(Scalar::Text, text) => {
                Content::Scalar(Scalar::Text, self.fill_text(text, binding, node.span)?)
            }
            other => other.clone(),
        };
        Ok(Node { span: node.span, content })
    }

    fn fill_text(&mut self, text: &Arc<str>, binding: &Binding, span: Span) -> Step<Arc<str>> {
        self.spend(Size { values: 0, bytes: text.len() }, span)?;
        let mut text = text.clone();
        for (pattern, replacement) in &binding.replacements {
            let count = if pattern.len() <= text.len() { text.matches(pattern).count() } else { 0 };
            if count > 0 {
                self.spend(Size { values: 0, bytes: count.saturating_mul(replacement.len()) }, span)?;
                text = text.replace(pattern, replacement).into();
            }
        }
        Ok(text)
    }
}
