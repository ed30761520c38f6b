//! Every value of a model that an update could leave out, and whether the template declares it.

use crate::catalog::PropertyPath;
use crate::compare::place::{Place, is_hollow, item_name};
use crate::value::{Json, child_pointer};

/// An entry of an object, or an item of a list.
pub struct Member<'a> {
    pub place: Place<'a>,
    /// Its key, or the name of an item. `*` for an item that has none.
    pub name: &'a str,
    pub value: &'a Json,
    /// With the indexes of the model's lists.
    pub pointer: String,
    pub holder: Holder<'a>,
}

/// The object or list that a member is in.
#[derive(Clone)]
pub struct Holder<'a> {
    pub place: Place<'a>,
    pub value: &'a Json,
    /// What the template has here. An item with no name may be any of the declared ones.
    pub declared: Vec<&'a Json>,
}

impl<'a> Member<'a> {
    /// Its path, with an item's name at the end.
    pub fn label(&self) -> PropertyPath {
        self.holder.place.path.child(self.name)
    }

    /// Whether only the read has put it there, and the model is whole without it.
    pub fn can_go(&self) -> bool {
        let declared = self.declared();
        // What one item declares does not account for another's empty value.
        let is_stray =
            self.place.path.crosses_list() && is_hollow(self.value) && !declared.iter().copied().any(is_hollow);
        (declared.is_empty() || is_stray)
            && !(self.place.is_create_only() || self.place.is_read_only() || self.place.is_write_only())
            && (is_hollow(self.value) || !self.place.holds_fixed())
            && !self.holder.place.node.required().contains(self.name)
    }

    pub fn declared(&self) -> Vec<&'a Json> {
        self.holder.declared.iter().flat_map(|holder| named(holder, self.name)).collect()
    }
}

/// The members of an object or a list that go by `name`.
pub fn named<'j>(holder: &'j Json, name: &str) -> Vec<&'j Json> {
    match holder {
        Json::Array(items) => items.iter().filter(|item| name == UNNAMED || name_of(item) == name).collect(),
        _ => Vec::from_iter(holder.get(name)),
    }
}

const UNNAMED: &str = "*";

fn name_of(item: &Json) -> &str {
    item_name(item).and_then(|name| name.last().copied()).unwrap_or(UNNAMED)
}

/// Parents come before their children.
pub fn members<'a>(root: &Place<'a>, model: &'a Json, desired: &'a Json) -> Vec<Member<'a>> {
    let mut found = Vec::new();
    collect(&Holder { place: root.clone(), value: model, declared: vec![desired] }, "", &mut found);
    found
}

fn collect<'a>(holder: &Holder<'a>, pointer: &str, found: &mut Vec<Member<'a>>) {
    let entries = holder.value.as_object().into_iter().flatten();
    let entries = entries.map(|(key, value)| (holder.place.child(key), key.as_str(), value, key.clone()));
    let items = holder.value.as_array().into_iter().flatten().enumerate();
    let items = items.map(|(index, item)| (holder.place.item(), name_of(item), item, index.to_string()));
    for (place, name, value, step) in entries.chain(items) {
        let pointer = child_pointer(pointer, &step);
        let member = Member { place: place.clone(), name, value, pointer: pointer.clone(), holder: holder.clone() };
        let inner = Holder { place, value, declared: member.declared() };
        found.push(member);
        // A document is one value, and so is what was declared as text or cannot be had.
        let is_whole = !inner.place.node.is_defined()
            || inner.place.holding(value).in_document
            || inner.declared.iter().any(|declared| !declared.is_object() && !declared.is_array());
        if !is_whole {
            collect(&inner, &pointer, found);
        }
    }
}

pub fn remove(model: &mut Json, pointer: &str) -> bool {
    json_patch::jsonptr::Pointer::parse(pointer).is_ok_and(|pointer| pointer.delete(model).is_some())
}
