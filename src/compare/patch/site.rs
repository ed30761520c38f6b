//! A place in the desired properties, with what has happened there since the last deploy.

use super::PatchInput;
use crate::catalog::PropertyPath;
use crate::compare::place::Place;
use crate::compare::same::same_at;
use crate::value::{Json, Value, child_pointer, pointers_overlap};

pub struct Site<'a> {
    pub place: Place<'a>,
    /// What earlier declarations had here. Not followed into lists.
    pub previous: Vec<&'a Value>,
    /// With the indexes of the desired lists.
    pointer: String,
    is_required: bool,
    input: &'a PatchInput<'a>,
}

impl<'a> Site<'a> {
    pub fn root(place: &Place<'a>, input: &'a PatchInput<'a>) -> Self {
        Self {
            place: place.clone(),
            previous: input.previous.to_vec(),
            pointer: String::new(),
            is_required: true,
            input,
        }
    }

    pub fn child(&self, key: &str) -> Self {
        let previous = self.previous.iter().filter_map(|value| value.get(key)).collect();
        let (pointer, is_required) = (child_pointer(&self.pointer, key), self.place.node.required().contains(key));
        Self { place: self.place.child(key), previous, pointer, is_required, input: self.input }
    }

    /// The site at a pointer that goes through maps alone.
    pub fn descend(self, pointer: &str) -> Self {
        PropertyPath::parse(pointer).segments().iter().fold(self, |site, key| site.child(key))
    }

    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    pub fn item(&self, index: usize) -> Self {
        let pointer = format!("{}/{index}", self.pointer);
        Self { place: self.place.item(), previous: Vec::new(), pointer, is_required: false, input: self.input }
    }

    /// Whether a changed pointer is at, above or below this site.
    pub fn is_changed(&self) -> bool {
        self.input.changed.iter().any(|changed| pointers_overlap(changed, &self.pointer))
    }

    /// Whether a write-only value here goes into the patch. Most always do.
    pub fn is_sent(&self) -> bool {
        let occasions = self.place.schema.occasions_to_send(&self.place.path);
        let is_changed = |path: &PropertyPath| self.input.changed.iter().any(|changed| path.overlaps(changed));
        occasions.is_empty() || occasions.iter().any(is_changed)
    }

    /// Whether the live value here is ours to remove.
    pub fn is_ours(&self) -> bool {
        !self.previous.is_empty() || self.input.changed.contains(&self.pointer)
    }

    /// Whether the plan changes the value here, or an earlier declaration is known to have had another.
    pub fn is_edited(&self, desired: &Json) -> bool {
        let differs = |before: &&Value| !before.has_secret() && !same_at(&self.place, before, &desired.into());
        self.is_changed() || self.previous.iter().any(differs)
    }

    /// Whether the live value stays, whatever it is. Every update resolves dynamic references anew,
    /// and a model that lacks a required value would be refused.
    pub fn keeps_live(&self, desired: &Json, live: Option<&Json>) -> bool {
        !self.previous.is_empty()
            && !self.is_edited(desired)
            && !self.previous.iter().any(|before| before.has_reference())
            && (live.is_some() || !self.is_required)
    }

    pub fn is_reverted(&self) -> bool {
        self.input.reverted.iter().any(|reverted| pointers_overlap(reverted, &self.pointer))
    }

    /// Whether parts of the value may take their live form. Untouched values go by their index in a
    /// list, so no item before them may drop out.
    pub fn can_be_rebased(&self) -> bool {
        let was_always_declared = !self.previous.is_empty() && self.previous.len() == self.input.previous.len();
        was_always_declared && !self.is_reverted() && !self.holds_untouched()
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
