//! Telling a read that does not show an update yet.

use json_patch::PatchOperation;

use crate::aws::Doubt;
use crate::catalog::{PropertyPath, Schema};
use crate::compare;
use crate::state::Record;
use crate::value::{Attribute, Json};

/// An update that this run has sent.
#[derive(Clone, Copy)]
pub struct Patched<'a> {
    /// The live model that the patch was computed against.
    pub before: &'a Json,
    pub patch: &'a [PatchOperation],
}

impl Patched<'_> {
    fn readable_pointers(&self, schema: &Schema) -> impl Iterator<Item = &str> {
        let pointers = self.patch.iter().map(|operation| operation.path().as_str());
        pointers.filter(|pointer| !schema.write_only().iter().any(|hidden| hidden.meets(&PropertyPath::parse(pointer))))
    }
}

/// What a read of a resource that was just changed should show.
pub struct Expectation<'a> {
    pub schema: &'a Schema,
    pub record: &'a Record,
    pub attributes: &'a [&'a Attribute],
    pub patched: Option<Patched<'a>>,
}

impl Expectation<'_> {
    /// Only a patch proves a read stale. Without one, the value may have been changed by hand.
    pub fn doubt(&self) -> Doubt {
        if self.patched.is_some_and(|patched| self.sets_a_value(patched)) { Doubt::Lasting } else { Doubt::Brief }
    }

    /// A removed value may come back as the service's default.
    fn sets_a_value(&self, patched: Patched<'_>) -> bool {
        let is_declared = |pointer: &str| self.record.applied().pointer(pointer).is_some();
        patched.readable_pointers(self.schema).any(is_declared)
    }

    pub fn is_contradicted_by(&self, model: &Json) -> bool {
        match self.patched.filter(|patched| patched.readable_pointers(self.schema).next().is_some()) {
            Some(patched) => {
                patched.readable_pointers(self.schema).all(|at| model.pointer(at) == patched.before.pointer(at))
            }
            None => self.attributes.iter().any(|attribute| self.differs_from_declared(attribute, model)),
        }
    }

    fn differs_from_declared(&self, attribute: &Attribute, model: &Json) -> bool {
        let Some(pointer) = self.schema.attribute_source(attribute).map(|path| path.to_string()) else { return false };
        let declared = self.record.applied().pointer(&pointer).filter(|value| !value.has_secret());
        declared
            .zip(model.pointer(&pointer))
            .is_some_and(|(ours, live)| !compare::same(self.schema, &pointer, ours, &live.into()))
    }
}
