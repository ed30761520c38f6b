//! When a new resource cannot stand beside an old one, and whose a resource of that name is.

use std::net::Ipv4Addr;

use super::Schema;
use super::tables::{delete_order, ownership, unique_keys};
use crate::names::{Environment, Identifier};
use crate::value::{Json, Value};

impl Schema {
    /// Whether a resource with the properties `new` is sure to be refused while `old` exists.
    pub fn clashes(&self, old: &Value, new: &Value) -> bool {
        if self.excludes(old, new) {
            return true;
        }
        let Some((old, new)) = self.unique_key(old).zip(self.unique_key(new)) else { return false };
        let (Some(old), Some(new)) = (old.as_map(), new.as_map().filter(|_| !new.has_unknown())) else { return false };
        let is_taken = |(pointer, value): (&String, &Value)| {
            old.get(pointer).is_some_and(|held| held == value || pointer == "/CidrBlock" && blocks_overlap(held, value))
        };
        old.len() == new.len() && new.iter().all(is_taken)
    }

    /// Whether what clashes is a network address rather than a name.
    pub fn is_named_by_address(&self) -> bool {
        let is_address = |name: &&str| matches!(*name, "AllocationId" | "CidrBlock" | "PrivateIpAddress");
        self.entry(unique_keys::KEYS).is_some_and(|key| key.names.iter().any(is_address))
    }

    /// Whether a resource that is made again is sure to get another identifier, whatever its name.
    pub fn issues_new_identifier(&self) -> bool {
        self.has_issued_id() || self.is_held_by_readers() || self.short_name().starts_with("ElasticLoadBalancingV2::")
    }

    fn has_issued_id(&self) -> bool {
        matches!(self.primary_identifier(), [only] if self.is_read_only(only) && only.name().ends_with("Id"))
    }

    /// Whether the service refuses to delete it while another resource uses it.
    pub fn is_held_by_readers(&self) -> bool {
        delete_order::HELD_BY_READERS.contains(&self.short_name())
    }

    /// The identifier that whatever has this resource's name would have, where that can be told.
    pub fn identifier_of_name(&self, properties: &Json, environment: &Environment) -> Option<Identifier> {
        match self.entry(ownership::RETURNS_EXISTING) {
            Some(spell) => spell(properties, environment).map(Identifier::new),
            None => self.predict_identifier(properties),
        }
    }

    /// Whether a failed create with these properties may name a resource that was there before it.
    pub fn may_name_older(&self, properties: &Value) -> bool {
        let shape = properties.to_json_with(&|_| Some("secret".into())).unwrap_or_default();
        let is_listed = ownership::NAMES_ONLY_WHAT_IT_MADE.iter().any(|prefix| self.short_name().starts_with(prefix));
        self.predict_identifier(&shape).is_some()
            || self.unique_key(properties).is_some() && !(is_listed && self.has_issued_id())
    }

    /// Whether a create may get as far as waiting for an older resource to become ready.
    pub fn returns_existing(&self) -> bool {
        self.entry(ownership::RETURNS_EXISTING).is_some()
    }
}

fn blocks_overlap(one: &Value, other: &Value) -> bool {
    let parse = |block: &Value| {
        let (address, length) = block.as_str()?.split_once('/')?;
        Some((address.parse::<Ipv4Addr>().ok()?.to_bits(), length.parse::<u32>().ok()?))
    };
    parse(one).zip(parse(other)).is_some_and(|((one, one_length), (other, other_length))| {
        (one ^ other).leading_zeros() >= one_length.min(other_length)
    })
}
