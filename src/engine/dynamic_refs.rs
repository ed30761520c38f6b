//! Ties a `{{resolve:…}}` to the stack's own parameter or secret that it names.
//!
//! The reference's text stays the same when its source is given a new value. With the source's
//! [`Attribute::Version`] joined to it, the reader changes with the source, like any other reader.

use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::names::Address;
use crate::stack::{Declaration, Stack, spelt_out};
use crate::value::{Attribute, DynamicReference, Function, Reference, Secret, Value};

/// The resources that a reference can name, with their fixed names.
type Sources = BTreeMap<Address, Option<String>>;

pub fn tie_to_sources(stack: &mut Stack, catalog: &Catalog) -> Result<()> {
    let sources: Sources = (stack.resources.iter())
        .filter(|(_, declared)| catalog.find(&declared.type_name).is_some_and(|schema| schema.is_referenced()))
        .map(|(address, declared)| {
            (address.clone(), declared.properties.get("Name").and_then(Value::as_str).map(str::to_owned))
        })
        .collect();
    let readers =
        stack.resources.iter().filter(|(_, declared)| !sources.is_empty() && declared.properties.has_reference());
    let with_sources = |(address, declared): (&Address, &Declaration)| {
        let before = spelt_out(&stack.resources, &declared.depends_on).into_iter();
        let before = before.filter_map(|address| Some((address.clone(), sources.get(address)?.clone())));
        (address.clone(), before.collect())
    };
    let readers: BTreeMap<Address, Sources> = readers.map(with_sources).collect();
    for (address, declared) in &mut stack.resources {
        readers.get(address).map_or(Ok(()), |before| tie(&mut declared.properties, before))?;
    }
    Ok(())
}

fn tie(value: &mut Value, sources: &Sources) -> Result<()> {
    match value {
        Value::List(items) => items.iter_mut().try_for_each(|item| tie(item, sources)),
        Value::Map(entries) => entries.values_mut().try_for_each(|item| tie(item, sources)),
        _ if is_text(value) => {
            let named = sources.iter().filter(|(address, name)| names(value, address, name.as_deref()));
            let versions = named
                .map(|(address, _)| Reference::Resource { address: address.clone(), attribute: Attribute::Version });
            let versions: Vec<Value> = versions.map(Value::from).collect();
            if !versions.is_empty() {
                let parts = Value::list([std::mem::take(value)].into_iter().chain(versions));
                *value = Function::Join.apply(vec!["".into(), parts])?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn is_text(value: &Value) -> bool {
    match value {
        Value::Call(call) => matches!(call.function, Function::Join | Function::Base64 | Function::ToJsonString),
        Value::Secret(secret) => secret.is_reference(),
        _ => false,
    }
}

/// Whether a reference in `value` is built from the source's `Ref`, or spells its name.
fn names(value: &Value, source: &Address, name: Option<&str>) -> bool {
    let texts = value.walk().filter_map(|part| match part {
        Value::Secret(secret) if let Secret::Reference(text) = &**secret => Some(text.as_str()),
        other => other.as_str(),
    });
    let references: Vec<&str> = texts.flat_map(|text| text.split(DynamicReference::OPENING).skip(1)).collect();
    let spells_name = |reference: &&str| name.is_some() && reference.split([':', '}']).nth(1) == name;
    let reads_source = |read: &&Reference| matches!(read, Reference::Resource { address, .. } if address == source);
    references.iter().any(spells_name) || (!references.is_empty() && value.reads().iter().any(reads_source))
}
