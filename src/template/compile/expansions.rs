//! Resources that are deployed as several of another type, which Cloud Control can provision.

use super::scope::{Scope, Traced};
use super::{Step, all};
use crate::catalog::{Expansion, Schema};
use crate::stack::Declaration;
use crate::template::limits::Size;
use crate::template::tree::Entry;
use crate::value::Value;

impl Scope<'_, '_> {
    /// Returns the `Ref` of the declared resource.
    pub fn declare_expansion(&mut self, entry: &Entry, schema: &Schema, expansion: &Expansion) -> Step<Traced<Value>> {
        let span = entry.key_span;
        let address = self.place.address_of(&entry.key);
        let properties = self.properties(entry, schema);
        let mut value = properties.value;
        properties.outcome?;
        self.spell_out_lists(entry, expansion, &mut value)?;
        let parts =
            expansion.parts(&value).map_err(|problem| self.mistake(span, format!("{}: {problem}", entry.key)))?;
        let declarations = all(parts.into_iter().map(|part| {
            let part_schema = self.schema(&part.type_name, span)?;
            let (properties, problems) = part_schema.conform(part.properties);
            self.report_problems(entry, &problems)?;
            let declaration = self.declaration(entry, &part_schema, properties)?;
            Ok((
                address.with_part(&part.key),
                Declaration { expanded_from: Some(schema.type_name().clone()), ..declaration },
            ))
        }))?;
        self.record(entry, declarations)?;
        Ok(expansion.reference(&value, &address).into())
    }

    /// Makes each list that the expansion fans out over a real one, and accounts for the copies to come.
    fn spell_out_lists(&mut self, entry: &Entry, expansion: &Expansion, properties: &mut Value) -> Step<()> {
        let Value::Map(properties) = properties else { return Ok(()) };
        let (mut shared, mut parts) = (Size::default(), 0);
        for (name, value) in properties {
            if !expansion.lists().contains(&name.as_str()) {
                shared.add(Size::of_value(value).0);
                continue;
            }
            if value.is_opaque() {
                let span = self.place_of(entry, std::slice::from_ref(name)).value;
                let address = self.place.address_of(&entry.key);
                *value = self.assume_length(&address, std::mem::take(value), &format!("{name} in {address}"), span)?;
            }
            parts += value.as_list().map_or(0, <[Value]>::len);
        }
        (0..parts).try_for_each(|_| self.spend(shared, entry.key_span))
    }
}
