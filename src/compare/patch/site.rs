//! A place in the desired properties, with what has happened there since the last deploy.

use super::PatchInput;
use crate::compare::place::Place;
use crate::compare::same::same_at;
use crate::value::{Json, Value, child_pointer};

pub struct Site<'a> {
    pub place: Place<'a>,
    /// What earlier declarations had here. Not followed into lists.
    pub previous: Vec<&'a Value>,
    /// With the indexes of the desired lists.
    pointer: String,
    input: &'a PatchInput<'a>,
}

impl<'a> Site<'a> {
    pub fn root(place: &Place<'a>, input: &'a PatchInput<'a>) -> Self {
        Self { place: place.clone(), previous: input.previous.to_vec(), pointer: String::new(), input }
    }

    pub fn child(&self, key: &str) -> Self {
        let previous = self.previous.iter().filter_map(|value| value.get(key)).collect();
        Self { place: self.place.child(key), previous, pointer: child_pointer(&self.pointer, key), input: self.input }
    }

    pub fn item(&self, index: usize) -> Self {
        let pointer = format!("{}/{index}", self.pointer);
        Self { place: self.place.item(), previous: Vec::new(), pointer, input: self.input }
    }

    /// Whether a changed pointer is at, above or below this site.
    pub fn is_changed(&self) -> bool {
        self.input.changed.iter().any(|changed| within(changed, &self.pointer) || within(&self.pointer, changed))
    }

    /// Whether the live value here is ours to remove.
    pub fn is_ours(&self) -> bool {
        !self.previous.is_empty() || self.input.changed.contains(&self.pointer)
    }

    /// Whether an earlier declaration is known to have had something else here.
    pub fn was_other_than(&self, desired: &Json) -> bool {
        let differs = |before: &&Value| !before.has_secret() && !same_at(&self.place, before, &desired.into());
        self.previous.iter().any(differs)
    }

    /// A change that no declaration accounts for undoes drift.
    pub fn is_reverted_to(&self, desired: &Json) -> bool {
        let is_same = |before: &&Value| same_at(&self.place, before, &desired.into());
        self.is_changed() && !self.previous.is_empty() && self.previous.iter().all(is_same)
    }

    /// The earlier declarations as JSON, with `true` in place of each secret.
    pub fn previous_json(&self) -> impl Iterator<Item = Json> {
        self.previous.iter().filter_map(|before| before.to_json_with(&|_| Some(true.into())))
    }

    /// Whether the live value must stay as it is.
    pub fn is_fixed(&self) -> bool {
        self.place.is_create_only()
            || self.place.is_read_only()
            || self.input.untouched.iter().any(|untouched| within(&self.pointer, untouched))
    }

    pub fn holds_untouched(&self) -> bool {
        self.input.untouched.iter().any(|untouched| within(untouched, &self.pointer))
    }
}

fn within(pointer: &str, ancestor: &str) -> bool {
    pointer.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
