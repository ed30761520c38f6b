//! A place in a model, and what the schema and the tables say about the values there.

use crate::catalog::tables::readback;
use crate::catalog::{Node, PropertyPath, Schema};
use crate::value::Json;

#[derive(Clone)]
pub struct Place<'a> {
    pub schema: &'a Schema,
    /// With `*` for each list on the way.
    pub path: PropertyPath,
    pub node: Node<'a>,
    /// Whether the schema chose the last key. A key that a user chose says nothing about its value.
    is_named: bool,
    /// Whether this is inside an IAM policy, or another document in which every key counts.
    pub in_document: bool,
}

impl<'a> Place<'a> {
    pub fn root(schema: &'a Schema) -> Self {
        Self { schema, path: PropertyPath::default(), node: schema.root(), is_named: true, in_document: false }
    }

    pub fn at(schema: &'a Schema, path: &PropertyPath) -> Self {
        path.segments().iter().fold(Self::root(schema), |place, segment| {
            let is_item = segment == "*" || segment.parse::<usize>().is_ok() && place.node.items().is_defined();
            if is_item { place.item() } else { place.child(segment) }
        })
    }

    pub fn child(&self, key: &str) -> Self {
        let named = self.node.property(key);
        let is_named = named.is_defined();
        let node = if is_named { named } else { self.node.entry() };
        Self { path: self.path.child(key), node, is_named, ..*self }
    }

    pub fn item(&self) -> Self {
        Self { path: self.path.every_item(), node: self.node.items(), ..*self }
    }

    /// This place, given that it holds `value`.
    pub fn holding(&self, value: &Json) -> Self {
        let is_listed = self.is_called(readback::EXHAUSTIVE_DOCUMENTS);
        let is_document = (is_listed || value.get("Statement").is_some()) && self.is_free_form();
        Self { in_document: self.in_document || is_document, ..self.clone() }
    }

    /// The last key, which the items of a list share with it.
    pub fn key(&self) -> &str {
        self.path.keys().next_back().unwrap_or_default()
    }

    /// Whether the schema's name for this place has one of these endings.
    pub fn is_called(&self, endings: &[&str]) -> bool {
        self.is_named && endings.iter().any(|ending| self.key().ends_with(ending))
    }

    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// Whether text here is the user's own, which no service parses.
    pub fn is_verbatim(&self) -> bool {
        !self.is_named || self.is_called(readback::VERBATIM)
    }

    /// Whether the keys of an object here are the user's to choose.
    pub fn is_free_form(&self) -> bool {
        self.node.property_names().is_empty()
    }

    pub fn is_tags(&self) -> bool {
        self.is_called(&["Tags"])
    }

    /// Whether the service adds its own items to a list of these.
    pub fn is_filled(&self, items: &[Json]) -> bool {
        self.is_called(readback::FILLED) && items.iter().all(|item| item_name(item).is_some())
            || self.is_listed_in(readback::ADDED_TO)
    }

    pub fn has_meaningful_order(&self) -> bool {
        readback::ORDERED.iter().any(|ending| self.key().ends_with(ending))
            && !self.is_listed_in(readback::UNORDERED_IN)
            || self.is_listed_in(readback::ORDERED_IN)
    }

    pub fn is_deprecated(&self) -> bool {
        let pointers = self.schema.document().get("deprecatedProperties").and_then(Json::as_array);
        let pointers =
            pointers.into_iter().flatten().filter_map(|pointer| pointer.as_str()?.strip_prefix("/properties"));
        pointers.map(PropertyPath::parse).any(|path| path.covers(&self.path))
    }

    pub fn is_listed_in(&self, table: &'static [(&str, &str)]) -> bool {
        self.schema.entries(table).any(|pointer| PropertyPath::parse(pointer) == self.path)
    }

    pub fn is_create_only(&self) -> bool {
        self.schema.is_create_only(&self.path)
    }

    pub fn is_read_only(&self) -> bool {
        self.schema.is_read_only(&self.path)
    }

    pub fn is_write_only(&self) -> bool {
        self.schema.is_write_only(&self.path)
    }

    /// Whether a read says nothing about the value here.
    pub fn is_unreadable(&self) -> bool {
        // Some schemas leave the `*` out of their pointers.
        let keys: PropertyPath = self.path.keys().collect();
        self.schema.write_only().iter().any(|path| path.covers(if path.crosses_list() { &self.path } else { &keys }))
            || self.is_listed_in(readback::NOT_RETURNED)
    }

    /// Whether the value here is, or holds, one that no update may change.
    pub fn holds_fixed(&self) -> bool {
        self.schema.create_only().iter().chain(self.schema.read_only()).any(|fixed| self.path.covers(fixed))
    }

    /// `value` as a read would give it.
    pub fn without_write_only(&self, value: &Json) -> Json {
        match value {
            _ if !self.schema.write_only().iter().any(|path| self.path.covers(path)) => value.clone(),
            Json::Array(items) => items.iter().map(|item| self.item().without_write_only(item)).collect(),
            Json::Object(entries) => {
                let members = entries.iter().map(|(key, value)| (key, self.child(key), value));
                let readable = members.filter(|(_, place, _)| !place.is_write_only());
                readable.map(|(key, place, value)| (key.clone(), place.without_write_only(value))).collect()
            }
            scalar => scalar.clone(),
        }
    }
}

/// What tells an item from the others in its list, such as a tag's key.
pub fn item_name(item: &Json) -> Option<Vec<&str>> {
    readback::ITEM_NAMES.iter().find_map(|keys| keys.iter().map(|key| item.get(key)?.as_str()).collect())
}

pub fn is_system_tag(key: &str) -> bool {
    readback::SYSTEM_TAG_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// The key of an item in a list of tags.
pub fn tag_key(tag: &Json) -> &str {
    item_name(tag).and_then(|name| name.first().copied()).unwrap_or_default()
}

/// Whether a value holds nothing but, at most, more of nothing.
pub fn is_hollow(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.iter().all(is_hollow),
        Json::Object(entries) => entries.values().all(is_hollow),
        Json::Bool(_) | Json::Number(_) => false,
    }
}
