//! Gives the JSON that a transform returns the positions of the tree that it was made from.

use std::collections::HashMap;

use crate::template::{Content, Entry, Node, Scalar, Span};
use crate::value::Json;

/// The entries of a tree that hold a scalar or call a function, by key and value. A transform moves
/// these about, but seldom changes them.
#[derive(Default)]
pub struct Landmarks(HashMap<(String, String), Entry>);

impl Landmarks {
    pub fn of(node: &Node) -> Self {
        Self::among(node, |entry| entry.value.spelling().is_some() || is_call(&entry.key))
    }

    /// Over a whole template, a plain value such as `Effect: Allow` says nothing of where it came from.
    pub fn calls_of(node: &Node) -> Self {
        Self::among(node, |entry| is_call(&entry.key))
    }

    fn among(node: &Node, is_landmark: impl Fn(&Entry) -> bool) -> Self {
        let mut found = HashMap::new();
        node.visit_entries(&mut |entry| {
            if is_landmark(entry) {
                let alone = Node::map([entry.clone()], entry.key_span).to_json();
                let value = alone.get(&*entry.key).map(Json::to_string).unwrap_or_default();
                found.entry((entry.key.to_string(), value)).or_insert_with(|| entry.clone());
            }
        });
        Self(found)
    }
}

fn is_call(key: &str) -> bool {
    key == "Ref" || key.starts_with("Fn::")
}

/// `before` is what stood in this place, and `near` the position of whatever is new.
pub fn graft(json: &Json, before: Option<&Node>, near: Span, landmarks: &[&Landmarks]) -> Node {
    let span = before.map_or(near, |node| node.span);
    // A number that is unchanged keeps its spelling, where JSON has made 5.1 of 5.10.
    if let Some(same) = before.filter(|node| node.spelling().is_some() && node.to_json() == *json) {
        return same.clone();
    }
    let content = match json {
        Json::Null => Content::Null,
        Json::Bool(flag) => Content::Scalar(Scalar::Bool(*flag), flag.to_string().into()),
        Json::Number(number) => Content::Scalar(Scalar::Number, number.to_string().into()),
        Json::String(text) => Content::Scalar(Scalar::Text, text.as_str().into()),
        Json::Array(items) => {
            let earlier = before.and_then(Node::as_list).filter(|earlier| earlier.len() == items.len());
            let item = |(index, item)| graft(item, earlier.and_then(|list| list.get(index)), span, landmarks);
            Content::List(items.iter().enumerate().map(item).collect())
        }
        Json::Object(fields) => {
            let earlier: HashMap<&str, &Entry> =
                before.map(Node::entries).unwrap_or_default().iter().map(|entry| (&*entry.key, entry)).collect();
            let entry = |(key, value): (&String, &Json)| match earlier
                .get(key.as_str())
                .copied()
                .or_else(|| find(landmarks, key, value))
            {
                Some(entry) => entry.holding(graft(value, Some(&entry.value), span, landmarks)),
                None => Entry::new(key, graft(value, None, span, landmarks)),
            };
            Content::Map(fields.iter().map(entry).collect())
        }
    };
    Node { span, content }
}

fn find<'a>(landmarks: &[&'a Landmarks], key: &str, value: &Json) -> Option<&'a Entry> {
    let sought =
        (is_call(key) || !(value.is_object() || value.is_array())).then(|| (key.to_owned(), value.to_string()))?;
    landmarks.iter().find_map(|landmarks| landmarks.0.get(&sought))
}
