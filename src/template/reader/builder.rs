//! What the JSON and YAML readers share: the limits, and what becomes of a repeated key.

use std::collections::HashMap;

use super::{Duplicate, Flaw};
use crate::template::limits::{self, Size};
use crate::template::tree::{Content, Entry, Node, Span};

#[derive(Default)]
pub struct Builder {
    pub size: Size,
    pub duplicates: Vec<Duplicate>,
}

impl Builder {
    /// The level of a list or map that starts inside `level` others.
    pub fn descend(&mut self, level: usize, span: Span) -> Result<usize, Flaw> {
        self.count(Size::values(1), span)?;
        if level < limits::LEVELS { Ok(level + 1) } else { Err(too_deep(span)) }
    }

    pub fn count(&mut self, size: Size, span: Span) -> Result<(), Flaw> {
        self.size.add(size);
        match self.size.excess(limits::DOCUMENT) {
            Some(excess) => Err(Flaw::new(span, format!("holds {excess}, counting what its aliases repeat"))),
            None => Ok(()),
        }
    }

    /// Counts a node once more, for the alias at `span`.
    pub fn count_again(&mut self, node: &Node, level: usize, span: Span) -> Result<(), Flaw> {
        match &node.content {
            Content::List(items) => {
                let level = self.descend(level, span)?;
                items.iter().try_for_each(|item| self.count_again(item, level, span))
            }
            Content::Map(entries) => {
                let level = self.descend(level, span)?;
                entries.iter().try_for_each(|entry| {
                    self.size.bytes += entry.key.len();
                    self.count_again(&entry.value, level, span)
                })
            }
            _ => self.count(Size::of_text(node.spelling().unwrap_or_default()), span),
        }
    }

    /// A map of `entries`, the last of each key, and of those `merged` ones whose keys it does not have yet.
    pub fn map(&mut self, mut entries: Vec<Entry>, mut merged: Vec<Entry>) -> Content {
        if entries.len() + merged.len() > 1 {
            let mut seen = HashMap::with_capacity(entries.len());
            for entry in &entries {
                if let Some(first) = seen.insert(entry.key.clone(), entry.key_span) {
                    self.duplicates.push(Duplicate { key: entry.key.clone(), first, again: entry.key_span });
                }
            }
            if seen.len() < entries.len() {
                entries.retain(|entry| seen.get(&entry.key) == Some(&entry.key_span));
            }
            merged.retain(|entry| seen.insert(entry.key.clone(), entry.key_span).is_none());
        }
        Content::Map(merged.into_iter().chain(entries).collect())
    }
}

pub fn too_deep(span: Span) -> Flaw {
    Flaw::new(span, format!("nests lists and maps more than {} levels deep", limits::LEVELS))
}
