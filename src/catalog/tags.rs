//! Merges a stack's tags into a resource's own, in whatever shape its type keeps them.

use super::{Kind, Node, PropertyPath, Schema};
use crate::stack::Tags;
use crate::value::{Json, Map, Value};

/// The names that types give to the two halves of a tag.
const PAIRS: [(&str, &str); 3] = [("Key", "Value"), ("TagKey", "TagValue"), ("key", "value")];

impl Schema {
    /// The resource's own tags win. Tags that are still opaque are left as they are.
    pub fn with_tags(&self, mut properties: Value, stack_tags: &Tags) -> Value {
        if !stack_tags.is_empty()
            && let Some(path) = self.tag_path()
        {
            self.add_tags(&mut properties, path.segments(), &self.root(), stack_tags);
        }
        properties
    }

    /// Whether tags can change in place.
    pub fn can_retag(&self) -> bool {
        self.can_update()
            && self.tagging("tagUpdatable") != Some(&Json::Bool(false))
            && self.tag_path().is_some_and(|path| !self.is_create_only(&path))
    }

    fn tagging(&self, keyword: &str) -> Option<&Json> {
        self.document().get("tagging")?.get(keyword)
    }

    fn tag_path(&self) -> Option<PropertyPath> {
        let taggable = self.tagging("taggable").or_else(|| self.document().get("taggable"));
        let pointer = self.tagging("tagProperty").and_then(Json::as_str).unwrap_or("Tags");
        let path = PropertyPath::from_schema(pointer.trim_start_matches('#'));
        let usable = self.root().at(path.segments()).is_defined() && !self.is_read_only(&path);
        (usable && taggable != Some(&Json::Bool(false))).then_some(path)
    }

    fn add_tags(&self, holder: &mut Value, path: &[String], node: &Node, tags: &Tags) {
        let Some((key, rest)) = path.split_first() else { return merge(holder, node, tags) };
        match holder {
            Value::Map(entries) => {
                let node = node.child(key);
                let empty = || match node.kinds().contains(&Kind::Array) {
                    true => Value::List(Vec::new()),
                    false => Value::Map(Map::new()),
                };
                self.add_tags(entries.entry(key.clone()).or_insert_with(empty), rest, &node, tags);
            }
            // EC2's TagSpecifications: a list of tags for each kind of thing that the call makes.
            Value::List(specifications) => {
                if specifications.is_empty() {
                    let kind = super::words(self.noun()).collect::<Vec<_>>().join("-").to_lowercase();
                    specifications.push(Value::map([("ResourceType".to_owned(), kind.into())]));
                }
                specifications.iter_mut().for_each(|each| self.add_tags(each, rest, &node.items(), tags));
            }
            _ => {}
        }
    }
}

fn merge(own: &mut Value, node: &Node, tags: &Tags) {
    match own {
        // CloudFront wraps the list in an object.
        Value::Map(entries) if node.property("Items").is_defined() => {
            let items = entries.entry("Items".to_owned()).or_insert_with(|| Value::List(Vec::new()));
            merge(items, &node.property("Items"), tags);
        }
        Value::Map(entries) if !node.is_closed() => {
            for (key, value) in tags {
                entries.entry(key.clone()).or_insert_with(|| value.as_str().into());
            }
        }
        Value::List(items) => {
            let item = node.items();
            let named = PAIRS.into_iter().find(|(key, _)| item.property(key).is_defined());
            let (key_name, value_name) = named.unwrap_or(PAIRS[0]);
            for (key, value) in tags {
                if !items.iter().any(|tag| tag.get(key_name).and_then(Value::as_text) == Some(key)) {
                    let halves = [(key_name, key.as_str().into()), (value_name, value.as_str().into())];
                    // CloudFormation hands stack tags on to an Auto Scaling group's instances.
                    let flag = Some(("PropagateAtLaunch", Value::Bool(true)));
                    let fields = halves.into_iter().chain(flag.filter(|(name, _)| item.property(name).is_defined()));
                    items.push(Value::map(fields.map(|(name, value)| (name.to_owned(), value))));
                }
            }
        }
        Value::String(text) => {
            if let Ok(json @ Json::Object(_)) = serde_json::from_str(text) {
                *own = Value::from(&json);
                merge(own, node, tags);
            }
        }
        _ => {}
    }
}
