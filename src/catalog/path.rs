//! The pointers by which a schema names its properties.

use std::fmt;

use crate::value::{Json, Value, child_pointer};

/// Stands for every item of a list.
const EVERY: &str = "*";

/// A place in a resource's properties, such as `/Rules/*/Name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PropertyPath(Vec<String>);

impl PropertyPath {
    /// Reads a JSON pointer into the properties. The first slash is optional.
    pub fn parse(pointer: &str) -> Self {
        let pointer = pointer.strip_prefix('/').unwrap_or(pointer);
        pointer.split_terminator('/').map(|segment| segment.replace("~1", "/").replace("~0", "~")).collect()
    }

    /// Reads a pointer as schemas write it. Every item of a list is the same as the list.
    pub(super) fn from_schema(pointer: &str) -> Self {
        Self::parse(pointer.strip_prefix("/properties/").unwrap_or(pointer).trim_end_matches("/*"))
    }

    pub fn segments(&self) -> &[String] {
        &self.0
    }

    /// The last segment.
    pub fn name(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn child(&self, key: &str) -> Self {
        self.0.iter().map(String::as_str).chain([key]).collect()
    }

    pub fn every_item(&self) -> Self {
        self.child(EVERY)
    }

    /// The segments that are keys, and not `*`.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|segment| *segment != EVERY)
    }

    pub fn crosses_list(&self) -> bool {
        self.0.iter().any(|segment| segment == EVERY)
    }

    /// The values at this path. An opaque ancestor is selected itself, as it may hold one.
    pub fn select<'a>(&self, properties: &'a Value) -> Vec<&'a Value> {
        self.descend(properties, |value, segment, found| match value {
            Value::List(items) if segment == EVERY => found.extend(items),
            Value::Map(entries) if segment == EVERY => found.extend(entries.values()),
            opaque if opaque.is_opaque() => found.push(opaque),
            other => found.extend(other.get(segment)),
        })
    }

    pub fn select_json<'a>(&self, model: &'a Json) -> Vec<&'a Json> {
        self.descend(model, |value, segment, found| match value {
            Json::Array(items) if segment == EVERY => found.extend(items),
            Json::Object(entries) if segment == EVERY => found.extend(entries.values()),
            other => found.extend(other.get(segment).filter(|value| !value.is_null())),
        })
    }

    fn descend<'a, T>(&self, root: &'a T, step: impl Fn(&'a T, &str, &mut Vec<&'a T>)) -> Vec<&'a T> {
        self.0.iter().fold(vec![root], |level, segment| {
            let mut found = Vec::new();
            level.into_iter().for_each(|value| step(value, segment, &mut found));
            found
        })
    }

    /// Whether the JSON pointer is at, above or below this path.
    pub fn overlaps(&self, pointer: &str) -> bool {
        self.meets(&Self::parse(pointer))
    }

    /// Whether `other` is at, above or below this path.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == theirs || ours == EVERY || theirs == EVERY)
    }

    /// Whether `other` is at or below this path.
    pub fn covers(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len()
            && self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == theirs || ours == EVERY)
    }
}

impl<S: Into<String>> FromIterator<S> for PropertyPath {
    fn from_iter<I: IntoIterator<Item = S>>(segments: I) -> Self {
        Self(segments.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| f.write_str(&child_pointer("", segment)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Reference;

    #[test]
    fn a_path_spans_lists_and_stops_at_what_is_opaque() {
        let path = PropertyPath::from_schema("/properties/Rules/*/Name");
        let model = json!({"Rules": [{"Name": "a"}, {}, {"Name": "b"}]});
        assert_eq!(path.select_json(&model), [&json!("a"), &json!("b")]);
        let unknown = Value::from(Reference::StackId);
        assert_eq!(path.select(&Value::map([("Rules".to_owned(), unknown.clone())])), [&unknown]);
    }

    #[test]
    fn a_path_overlaps_its_ancestors_and_descendants_only() {
        let path = PropertyPath::parse("/Rules/*/Name");
        assert!(["", "/Rules", "/Rules/3/Name", "/Rules/3/Name/First"].iter().all(|pointer| path.overlaps(pointer)));
        assert!(!path.overlaps("/Rules/3/Other") && !path.overlaps("/Rule"));
    }

    #[test]
    fn escapes_survive_a_round_trip() {
        let path = PropertyPath::parse("/Tags/a~1b~0c");
        assert_eq!((path.name(), path.to_string().as_str()), ("a/b~c", "/Tags/a~1b~0c"));
    }
}
