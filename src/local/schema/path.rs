//! Places in a model.

use std::fmt;

use serde_json::{Value as Json, json};

/// Property names, and `*` for every item of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(Vec<String>);

impl Path {
    /// From `/A/*/B` or `A/*/B`. A final `*` means the list itself.
    pub fn parse(pointer: &str) -> Self {
        let segments = pointer.trim_end_matches("/*").split('/').filter(|segment| !segment.is_empty());
        Self(segments.map(str::to_owned).collect())
    }

    pub fn segments(&self) -> &[String] {
        &self.0
    }

    pub fn leaf(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map(|(_, parent)| parent.to_vec()).unwrap_or_default())
    }

    pub fn join(&self, name: &str) -> Self {
        Self(self.0.iter().cloned().chain([name.to_owned()]).collect())
    }

    pub fn spans_a_list(&self) -> bool {
        self.0.iter().any(|segment| segment == "*")
    }

    /// Whether `other` is this place, or inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(own, other)| own == other || own == "*")
    }

    pub fn select<'a>(&self, model: &'a Json) -> Vec<&'a Json> {
        self.0.iter().fold(vec![model], |found, segment| {
            let step = |value: &'a Json| match value {
                Json::Array(list) if segment == "*" => list.iter().collect(),
                _ => Vec::from_iter(value.get(segment)),
            };
            found.into_iter().flat_map(step).collect()
        })
    }

    pub fn first<'a>(&self, model: &'a Json) -> Option<&'a Json> {
        self.select(model).first().copied()
    }

    pub fn select_mut<'a>(&self, model: &'a mut Json) -> Vec<&'a mut Json> {
        self.0.iter().fold(vec![model], |found, segment| {
            let step = |value: &'a mut Json| match (value, segment.as_str()) {
                (Json::Array(list), "*") => list.iter_mut().collect(),
                (other, name) => Vec::from_iter(other.get_mut(name)),
            };
            found.into_iter().flat_map(step).collect()
        })
    }

    pub fn remove(&self, model: &mut Json) {
        for parent in self.parent().select_mut(model).into_iter().filter_map(Json::as_object_mut) {
            parent.shift_remove(self.leaf());
        }
    }

    /// Makes any missing parents. Does nothing where a parent is not an object.
    pub fn set(&self, model: &mut Json, value: Json) {
        let place = self.0.iter().try_fold(model, |parent, segment| {
            Some(parent.as_object_mut()?.entry(segment.as_str()).or_insert_with(|| json!({})))
        });
        if let Some(place) = place {
            *place = value;
        }
    }

    /// As AWS lists paths in a message: `[/properties/A, /properties/B]`.
    pub fn list<'a>(paths: impl IntoIterator<Item = &'a Self>) -> String {
        let pointers: Vec<String> = paths.into_iter().map(|path| format!("/properties{path}")).collect();
        format!("[{}]", pointers.join(", "))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| write!(f, "/{segment}"))
    }
}
