//! Deploys a type that Cloud Control lacks as several resources of a type that it has.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::names::{Address, TypeName};
use crate::value::{Map, Reference, Value};

#[derive(Debug, PartialEq)]
pub struct Expansion {
    /// The lists to fan out over, in step with `targets`.
    pub(super) lists: &'static [&'static str],
    pub(super) targets: &'static [Target],
    /// The properties that every part inherits.
    pub(super) shared: &'static [&'static str],
    /// The property that `Ref` gives. Otherwise CloudFormation makes up an id that nothing can use.
    pub(super) reference: Option<&'static str>,
}

/// What each item of a list becomes.
#[derive(Debug, PartialEq)]
pub(super) struct Target {
    pub type_name: &'static str,
    pub item: Item,
}

#[derive(Debug, PartialEq)]
pub(super) enum Item {
    /// The item is the value of one property. The prefix keeps the keys of several lists apart.
    Property { name: &'static str, key_prefix: &'static str },
    /// The item is a map of properties, of which these tell it from the others.
    Properties { key: &'static [&'static str] },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Readable, unique, free of brackets and secrets, and the same however the list is ordered.
    pub key: String,
    pub type_name: TypeName,
    pub properties: Value,
}

impl Expansion {
    /// The properties that [`Expansion::parts`] needs as lists of a known length.
    pub fn lists(&self) -> &[&str] {
        self.lists
    }

    pub fn parts(&self, properties: &Value) -> Result<Vec<Part>, String> {
        let shared = self.shared.iter().filter_map(|name| Some((name.to_string(), properties.get(name)?.clone())));
        let shared: Map = shared.collect();
        let mut by_key: BTreeMap<String, Vec<Part>> = BTreeMap::new();
        for (list, target) in self.lists.iter().zip(self.targets) {
            let Some(items) = properties.get(list) else { continue };
            for item in items.as_list().ok_or_else(|| format!("{list} must be a list, but is {}", items.kind()))? {
                let part = target.part(item, shared.clone());
                let part =
                    part.ok_or_else(|| format!("each item of {list} must be a map, but one is {}", item.kind()))?;
                let namesakes = by_key.entry(part.key.clone()).or_default();
                if !namesakes.contains(&part) {
                    namesakes.push(part);
                }
            }
        }
        for part in by_key.values_mut().filter(|namesakes| namesakes.len() > 1).flatten() {
            let own = part.properties.as_map().into_iter().flatten().filter(|(name, _)| !shared.contains_key(*name));
            part.key = format!("{}-{}", part.key, fingerprint(&Value::list(own.map(|(_, value)| value.clone()))));
        }
        Ok(by_key.into_values().flatten().collect())
    }

    /// What `Ref` of the declared resource gives, and its attribute `Id`.
    pub fn reference(&self, properties: &Value, address: &Address) -> Value {
        let declared = self.reference.and_then(|name| properties.get(name));
        declared.cloned().unwrap_or_else(|| address.logical_id().into())
    }
}

impl Target {
    fn part(&self, item: &Value, mut properties: Map) -> Option<Part> {
        let key = match self.item {
            Item::Property { name, key_prefix } => {
                properties.insert(name.to_owned(), item.clone());
                // Of a URL or an ARN, the name at the end is enough.
                let name = item.as_text().and_then(|text| text.rsplit(['/', ':']).next());
                format!("{key_prefix}{}", name.map_or_else(|| label(item), str::to_owned))
            }
            Item::Properties { key } => {
                properties.extend(item.as_map()?.clone());
                key.iter().filter_map(|name| item.get(name)).map(label).collect::<Vec<_>>().join(":")
            }
        };
        let key = key.replace(|c: char| matches!(c, '[' | ']') || c.is_whitespace() || c.is_control(), "_");
        Some(Part { key, type_name: TypeName::new(self.type_name), properties: Value::Map(properties) })
    }
}

fn label(value: &Value) -> String {
    let name = |read: &Reference| match read {
        Reference::Resource { address, .. } => address.logical_id().to_owned(),
        Reference::Export(name) => name.to_string(),
        Reference::Output { name, .. } | Reference::SsmParameter(name) => name.clone(),
        Reference::StackId => "StackId".to_owned(),
    };
    match (value, value.as_text()) {
        (_, Some(text)) => text.to_owned(),
        (Value::Unknown(read), _) => name(read),
        _ => value.reads().into_iter().take(1).map(name).chain([fingerprint(value)]).collect::<Vec<_>>().join("-"),
    }
}

/// A value holds only the origin of a secret, so this reveals none.
fn fingerprint(value: &Value) -> String {
    let digest = Sha256::digest(serde_json::to_vec(value).unwrap_or_default());
    hex::encode(digest).chars().take(8).collect()
}
