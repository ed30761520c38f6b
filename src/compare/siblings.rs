//! What the other resources of a deploy add to one resource's model.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::catalog::tables::siblings::{Adds, SIBLINGS};
use crate::catalog::{PropertyPath, Schema};
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Value};

/// By whatever the sibling calls its parent: a name, an id or an ARN.
type Index = HashMap<String, Vec<Claim>>;

/// An item that a sibling puts in a parent's list. The live item may hold more keys.
#[derive(Debug)]
struct Claim {
    parent_type: &'static str,
    list: &'static str,
    item: Json,
}

#[derive(Clone, Debug, Default)]
pub struct Siblings(Arc<Index>);

impl Siblings {
    /// From each resource's type, applied properties and identifier.
    pub fn new<'a>(resources: impl Iterator<Item = (&'a TypeName, &'a Value, &'a Identifier)>) -> Self {
        let mut index = Index::new();
        for (type_name, properties, identifier) in resources {
            let short_name = type_name.as_str().strip_prefix("AWS::");
            for (_, sibling) in SIBLINGS.iter().filter(|(name, _)| Some(*name) == short_name) {
                let parents = sibling.links.iter().filter_map(|link| properties.get(link)).flat_map(each);
                for parent in parents.filter_map(Value::as_text) {
                    let claim = |item| Claim { parent_type: sibling.parent, list: sibling.list, item };
                    let items = items(&sibling.adds, properties, identifier);
                    index.entry(parent.to_owned()).or_default().extend(items.into_iter().map(claim));
                }
            }
        }
        Self(Arc::new(index))
    }

    pub fn attached_to(&self, schema: &Schema, identifier: &Identifier, applied: &Value) -> Attached {
        let name = schema.name_property().and_then(|property| applied.get(property)?.as_str());
        Attached {
            siblings: self.clone(),
            names: name.into_iter().chain([identifier.as_str()]).map(Into::into).collect(),
        }
    }
}

fn each(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

fn items(adds: &Adds, properties: &Value, identifier: &Identifier) -> Vec<Json> {
    match adds {
        Adds::Identifier => vec![identifier.as_str().into()],
        Adds::Property(name) => properties.get(name).into_iter().flat_map(each).filter_map(Value::to_json).collect(),
        Adds::Fields(names) => {
            let known: Vec<_> =
                names.iter().filter_map(|name| Some((*name, properties.get(name)?.to_json()?))).collect();
            // An empty map would claim every item.
            (!known.is_empty()).then(|| Json::from_iter(known)).into_iter().collect()
        }
    }
}

/// What siblings add to one resource. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Attached {
    siblings: Siblings,
    names: Vec<String>,
}

impl Attached {
    /// A sibling may name its parent by an attribute, which only the live model shows.
    pub(super) fn claims(&self, schema: &Schema, live: &Json) -> Claims<'_> {
        let attributes = schema.read_only().iter().flat_map(|path| path.select_json(live)).filter_map(Json::as_str);
        let names: BTreeSet<&str> = self.names.iter().map(String::as_str).chain(attributes).collect();
        let claims = names.into_iter().filter_map(|name| self.siblings.0.get(name)).flatten();
        Claims(claims.filter(|claim| claim.parent_type == schema.short_name()).collect())
    }
}

#[derive(Default)]
pub struct Claims<'a>(Vec<&'a Claim>);

impl Claims<'_> {
    pub fn on(&self, list: &PropertyPath) -> impl Iterator<Item = &Json> {
        self.0.iter().filter(move |claim| list.segments() == [claim.list]).map(|claim| &claim.item)
    }
}
