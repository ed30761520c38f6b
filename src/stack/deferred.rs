//! The part of a stack that can be compiled only once the deploy has given it some values.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Stack;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::Address;
use crate::value::Reference;

/// While a stack has one, it is deployed only in part: it publishes no outputs and deletes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Deferred {
    /// The nested stacks and expansions that lack a value.
    pub unexpanded: BTreeMap<Address, Unexpanded>,
    /// The resources that are left out because they come after those.
    pub held_back: BTreeSet<Address>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Unexpanded {
    pub awaits: BTreeSet<Reference>,
    /// Why it cannot be expanded with the values as they are now.
    #[serde(skip)]
    pub obstacles: Vec<Diagnostic>,
}

impl Deferred {
    /// Whether the template may yet turn out to have a resource at this address.
    pub fn covers(&self, address: &Address) -> bool {
        self.held_back.contains(address) || self.is_unexpanded(address)
    }

    /// Whether the address is that of something unexpanded, or is inside it.
    pub fn is_unexpanded(&self, address: &Address) -> bool {
        let declared = address.declared();
        let enclosing = declared.match_indices('/').filter_map(|(end, _)| declared.get(..end));
        enclosing.chain([declared]).any(|prefix| self.unexpanded.contains_key(prefix))
    }
}

impl Stack {
    pub fn defers(&self, address: &Address) -> bool {
        self.deferred.as_ref().is_some_and(|deferred| deferred.covers(address))
    }

    /// False for an address whose resource has left the template.
    pub fn may_declare(&self, address: &Address) -> bool {
        self.resources.contains_key(address) || self.defers(address)
    }

    /// Takes these resources out, with the outputs that may need something that is left out.
    pub fn hold_back(&mut self, addresses: impl IntoIterator<Item = Address>) {
        let deferred = self.deferred.get_or_insert_default();
        deferred.held_back.extend(addresses);
        self.resources.retain(|address, _| !deferred.covers(address));
        let is_there = |read: &Reference| match read {
            Reference::Resource { address, .. } => !deferred.covers(address),
            other => !other.is_external(),
        };
        self.outputs.retain(|_, output| output.value.reads().into_iter().all(is_there));
        self.assumptions.retain(|assumption| assumption.reads().all(is_there));
    }

    /// For a stack that comes after one with a deferred part. `existing` is what its state holds.
    pub fn hold_back_all<'a>(&mut self, existing: impl Iterator<Item = &'a Address>) {
        let addresses: Vec<Address> = existing.cloned().chain(self.resources.keys().cloned()).collect();
        self.hold_back(addresses);
        self.deferred.iter_mut().for_each(|deferred| deferred.unexpanded.clear());
    }

    /// For a command that needs the whole of a stack, and deploys none of it.
    pub fn require_whole(&self) -> Result<()> {
        let unexpanded = self.deferred.iter().flat_map(|deferred| &deferred.unexpanded);
        let mistakes: Vec<Diagnostic> = unexpanded.flat_map(|(address, it)| it.mistakes(address)).collect();
        if mistakes.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }
}

impl Unexpanded {
    pub fn awaited(&self) -> String {
        self.awaits.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }

    pub fn mistakes(&self, address: &Address) -> Vec<Diagnostic> {
        if self.obstacles.is_empty() {
            let message = format!("{address} cannot be expanded without a usable value for {}", self.awaited());
            return vec![Diagnostic::error(message)];
        }
        self.obstacles.clone()
    }
}
