//! `Mappings` and `Fn::FindInMap`.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::scope::Scope;
use super::{Halt, Step, all, placeholder};
use crate::template::limits::Size;
use crate::template::tree::{Entry, Node};
use crate::value::{Function, Value};

pub type Mappings<'a> = HashMap<&'a str, Step<Rc<Mapping<'a>>>>;
type Mapping<'a> = IndexMap<&'a str, IndexMap<&'a str, &'a Node>>;

const USAGE: &str = "Fn::FindInMap takes [mapping, key, key], and then an optional {DefaultValue: value}";

/// A key to look up. One that comes from a NoEcho parameter is kept out of messages.
struct Key {
    value: Value,
    /// The same key with its secrets still hidden, if it has any.
    secret: Option<Value>,
}

impl Key {
    /// For a call that has to wait, and is stored meanwhile.
    fn stored(self) -> Value {
        self.secret.unwrap_or(self.value)
    }
}

impl<'a> Scope<'_, 'a> {
    pub fn index_mappings(&mut self) {
        for mapping in self.template.section("Mappings") {
            let index = self.index_mapping(mapping).map(Rc::new);
            self.mappings.insert(&mapping.key, index);
        }
    }

    fn index_mapping(&mut self, mapping: &'a Entry) -> Step<Mapping<'a>> {
        let rows = self.entries(&mapping.value, &format!("mapping {}", mapping.key))?;
        let rows = all(rows.iter().map(|row| {
            let cells = self.entries(&row.value, "each entry of a mapping")?;
            Ok((&*row.key, cells.iter().map(|cell| (&*cell.key, &cell.value)).collect()))
        }))?;
        Ok(rows.into_iter().collect())
    }

    pub fn find_in_map(&mut self, argument: &Node) -> Step {
        let (name_node, first_node, second_node, default) = match argument.as_list() {
            Some([name, first, second]) => (name, first, second, None),
            Some([name, first, second, options]) => match options.as_map() {
                Some([option]) if &*option.key == "DefaultValue" => (name, first, second, Some(&option.value)),
                _ => return Err(self.mistake(options.span, USAGE)),
            },
            _ => return Err(self.mistake(argument.span, USAGE)),
        };
        let [name, first, second] = [name_node, first_node, second_node].map(|node| self.key(node));
        let name = name?;
        if self.is_assumed(&name.value) {
            return Ok(placeholder());
        }
        let text = self.require_text(&name.value, name_node.span, "the name of a mapping")?;
        let Some(mapping) = self.mappings.get(text.as_str()).cloned() else {
            let known = self.template.section("Mappings").iter().map(|mapping| &*mapping.key);
            return Err(self.missing_key("Mappings", &name, name_node, known));
        };
        let (mapping, first, second) = (mapping?, first?, second?);
        let (Some(first_text), Some(second_text)) = (first.value.as_text(), second.value.as_text()) else {
            let mut arguments = vec![self.mapping_by_value(&mapping, argument)?, first.stored(), second.stored()];
            arguments.extend(default.map(|default| self.evaluate(default)).transpose()?);
            return self.apply(Function::FindInMap, arguments, argument.span);
        };
        let row = mapping.get(first_text);
        let owner = if name.secret.is_some() { "the mapping".to_owned() } else { format!("mapping {text}") };
        match (row.and_then(|row| row.get(second_text).copied()).or(default), row) {
            (Some(found), _) => self.evaluate(found),
            (None, Some(row)) => {
                let owner = if first.secret.is_some() { owner } else { format!("{first_text} in {owner}") };
                Err(self.missing_key(&owner, &second, second_node, row.keys().copied()))
            }
            (None, None) => Err(self.missing_key(&owner, &first, first_node, mapping.keys().copied())),
        }
    }

    fn key(&mut self, node: &Node) -> Step<Key> {
        // The keys of a mapping keep their spelling, so `on` here must not become "true".
        let value = match node.spelling() {
            Some(text) => self.admit(text.into(), node.span)?,
            None => self.evaluate(node)?,
        };
        Ok(Key { value: self.reveal(&value, node.span)?, secret: value.has_secret().then_some(value) })
    }

    fn mapping_by_value(&mut self, mapping: &Mapping, argument: &Node) -> Step {
        let rows = mapping.iter().map(|(key, row)| {
            self.spend(Size::of_text(key), argument.span)?;
            let cells = row.iter().map(|(key, node)| Ok((key.to_string(), self.evaluate(node)?)));
            Ok((key.to_string(), Value::map(cells.collect::<Step<Vec<_>>>()?)))
        });
        Ok(Value::map(rows.collect::<Step<Vec<_>>>()?))
    }

    fn missing_key<'k>(
        &mut self,
        owner: &str,
        key: &Key,
        node: &Node,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Halt {
        match key.value.as_text().filter(|_| key.secret.is_none()) {
            Some(text) => self.report(self.unknown(node.span, format!("{owner} has no key {text}"), text, known)),
            None => self.mistake(node.span, format!("{owner} has no key for the value of a NoEcho parameter")),
        }
    }
}
