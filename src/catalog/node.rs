//! What a schema says about one place in a model, with references and combinators followed.

use std::collections::BTreeSet;

use crate::value::Json;

/// Bounds the work on a definition that refers to itself without ever reaching a property.
const MAX_DEFINITIONS: usize = 256;

/// A JSON Schema `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    fn named(name: &Json) -> Option<Self> {
        Some(match name.as_str()? {
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "array" => Self::Array,
            "object" => Self::Object,
            _ => return None,
        })
    }
}

/// The alternatives of `oneOf` and `anyOf` are merged: whatever one of them allows is allowed.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    document: &'a Json,
    /// The definitions that all hold, the nearest first.
    definitions: Vec<&'a Json>,
    alternatives: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub(super) fn root(document: &'a Json) -> Self {
        Self::of(document, [document])
    }

    fn of(document: &'a Json, definitions: impl IntoIterator<Item = &'a Json>) -> Self {
        let mut node = Self { document, definitions: Vec::new(), alternatives: Vec::new() };
        let mut budget = MAX_DEFINITIONS;
        definitions.into_iter().for_each(|definition| node.include(definition, &mut budget));
        node
    }

    fn include(&mut self, definition: &'a Json, budget: &mut usize) {
        let Some(left) = budget.checked_sub(1) else { return };
        *budget = left;
        self.definitions.push(definition);
        let document = self.document;
        let target = definition.get("$ref").and_then(|to| document.pointer(to.as_str()?.strip_prefix('#')?));
        for part in target.into_iter().chain(list(definition, "allOf")) {
            self.include(part, budget);
        }
        for choice in list(definition, "oneOf").chain(list(definition, "anyOf")) {
            let mut alternative = Self::of(document, []);
            alternative.include(choice, budget);
            self.alternatives.push(alternative);
        }
    }

    /// Whether the schema says anything at all about this place.
    pub fn is_defined(&self) -> bool {
        !self.definitions.is_empty() || !self.alternatives.is_empty()
    }

    /// The nearest value of a keyword such as `default`.
    pub fn keyword(&self, name: &str) -> Option<&'a Json> {
        self.constraint(name).or_else(|| self.alternatives.iter().find_map(|alternative| alternative.keyword(name)))
    }

    /// A keyword that holds whichever alternative applies.
    pub fn constraint(&self, name: &str) -> Option<&'a Json> {
        self.definitions.iter().find_map(|definition| definition.get(name))
    }

    /// The types allowed here. Empty if any is.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        match self.definitions.iter().find_map(|definition| definition.get("type")) {
            Some(Json::Array(names)) => names.iter().filter_map(Kind::named).collect(),
            Some(name) => Kind::named(name).into_iter().collect(),
            None => {
                let each = self.alternatives.iter().map(|node| Some(node.kinds()).filter(|kinds| !kinds.is_empty()));
                each.collect::<Option<Vec<_>>>().into_iter().flatten().flatten().collect()
            }
        }
    }

    pub fn items(&self) -> Self {
        self.step(&|node| Self::of(node.document, node.definitions.iter().filter_map(|each| each.get("items"))))
    }

    /// A property that the schema names, or else an entry of a map.
    pub fn child(&self, key: &str) -> Self {
        let named = self.property(key);
        if named.is_defined() { named } else { self.entry() }
    }

    /// Any entry of a map.
    pub fn entry(&self) -> Self {
        self.step(&Self::own_entry)
    }

    /// A property that the schema names.
    pub fn property(&self, key: &str) -> Self {
        self.step(&|node| {
            Self::of(node.document, node.definitions.iter().filter_map(|each| each.get("properties")?.get(key)))
        })
    }

    /// Key patterns are not matched, so the definition under any of them will do.
    fn own_entry(&self) -> Self {
        let by_pattern = self.definitions.iter().filter_map(|each| each.get("patternProperties")?.as_object());
        let others = self.definitions.iter().filter_map(|each| each.get("additionalProperties"));
        let choices = by_pattern.flat_map(|patterns| patterns.values()).chain(others.filter(|each| each.is_object()));
        let alternatives = choices.map(|choice| Self::of(self.document, [choice])).collect();
        Self { document: self.document, definitions: Vec::new(), alternatives }
    }

    fn step(&self, inner: &impl Fn(&Self) -> Self) -> Self {
        let mut node = inner(self);
        node.alternatives.extend(self.alternatives.iter().map(|each| each.step(inner)).filter(Self::is_defined));
        node
    }

    /// Follows the segments of a pointer, in which `*` or a number stands for a list's items.
    pub fn at(self, segments: &[String]) -> Self {
        segments.iter().fold(self, |node, segment| {
            let is_index = segment == "*" || segment.parse::<usize>().is_ok();
            is_index.then(|| node.items()).filter(Self::is_defined).unwrap_or_else(|| node.child(segment))
        })
    }

    pub fn property_names(&self) -> BTreeSet<&'a str> {
        let own = self.definitions.iter().filter_map(|each| each.get("properties")?.as_object());
        let own = own.flat_map(|properties| properties.keys().map(String::as_str));
        own.chain(self.alternatives.iter().flat_map(Self::property_names)).collect()
    }

    /// The keys that are needed whichever alternative applies.
    pub fn required(&self) -> BTreeSet<&'a str> {
        let own = self.definitions.iter().flat_map(|each| list(each, "required")).filter_map(Json::as_str);
        let shared = self.alternatives.iter().map(Self::required).reduce(|left, right| &left & &right);
        own.chain(shared.into_iter().flatten()).collect()
    }

    /// Whether keys that the schema does not name are refused.
    pub fn is_closed(&self) -> bool {
        let closes = |definition: &&Json| {
            definition.get("additionalProperties") == Some(&Json::Bool(false))
                && definition.get("patternProperties").is_none()
                && definition.get("properties").and_then(Json::as_object).is_some_and(|named| !named.is_empty())
        };
        self.definitions.iter().any(closes)
            || !self.alternatives.is_empty() && self.alternatives.iter().all(Self::is_closed)
    }

    /// What the schema says about the order of a list, if anything.
    pub fn is_ordered(&self) -> Option<bool> {
        self.keyword("insertionOrder")?.as_bool()
    }
}

fn list<'a>(definition: &'a Json, keyword: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    definition.get(keyword).and_then(Json::as_array).into_iter().flatten()
}
