//! Lists from custom resources on the local cloud.
//!
//! No handler runs there, so each attribute is made-up text. Where a template reads one as a list, it
//! is given a list of such attributes instead: `Ips.0`, `Ips.1` and so on.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Kind, Node};
use crate::names::Address;
use crate::stack::Stack;
use crate::value::{Attribute, Function, Reference, Value};

/// Many properties that take a list want two items, as for two zones.
const ITEMS: usize = 2;

pub fn spread_lists(stack: &mut Stack, catalog: &Catalog) {
    let custom = stack.resources.iter().filter(|(_, declared)| declared.type_name.is_custom());
    let lists = Lists { custom: custom.map(|(address, _)| address.clone()).collect() };
    if lists.custom.is_empty() {
        return;
    }
    for declared in stack.resources.values_mut() {
        let schema = catalog.find(&declared.type_name);
        lists.spread(&mut declared.properties, schema.as_ref().map(|schema| schema.root()).as_ref());
    }
    stack.outputs.values_mut().for_each(|output| lists.spread(&mut output.value, None));
}

struct Lists {
    custom: BTreeSet<Address>,
}

impl Lists {
    /// `place` is the value's place in its schema.
    fn spread(&self, value: &mut Value, place: Option<&Node>) {
        if place.is_some_and(|place| place.kinds() == [Kind::Array].into()) {
            self.make_list(value);
        }
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| self.spread(item, place.map(Node::items).as_ref())),
            Value::Map(entries) => {
                entries.iter_mut().for_each(|(key, inner)| self.spread(inner, place.map(|it| it.child(key)).as_ref()));
            }
            Value::Call(call) => {
                match (call.function, call.arguments.as_mut_slice()) {
                    (Function::Select, [index, list]) => {
                        if let Some(item) = index.as_text().and_then(|index| self.item(list, index)) {
                            *value = item;
                            return;
                        }
                        self.make_list(list);
                    }
                    (Function::Join, [_, list]) | (Function::Length, [list]) => self.make_list(list),
                    _ => {}
                }
                call.arguments.iter_mut().for_each(|argument| self.spread(argument, None));
            }
            _ => {}
        }
    }

    fn make_list(&self, value: &mut Value) {
        if let Some(items) = (0..ITEMS).map(|index| self.item(value, &index.to_string())).collect() {
            *value = Value::List(items);
        }
    }

    /// `None` unless `list` is an attribute of a custom resource, or the pieces of one.
    fn item(&self, list: &Value, index: &str) -> Option<Value> {
        match list {
            Value::Call(call) if call.function == Function::Split => self.item(call.arguments.last()?, index),
            Value::Unknown(read) => match &**read {
                Reference::Resource { address, attribute: Attribute::Named(name) } if self.custom.contains(address) => {
                    let attribute = Attribute::Named(format!("{name}.{index}"));
                    Some(Reference::Resource { address: address.clone(), attribute }.into())
                }
                _ => None,
            },
            _ => None,
        }
    }
}
