//! Publishing an asset as a step of the graph, which only the asset's readers wait for.

use std::rc::Rc;

use crate::assets::{Asset, Publisher};
use crate::names::StackKey;
use crate::plan::{ResourceRef, StackIndex, Wiring};
use crate::value::Value;

pub struct Upload {
    pub publisher: Rc<Publisher>,
    pub asset: Asset,
    /// The stacks that list the asset. They fail if it cannot be published.
    pub stacks: Vec<StackKey>,
}

impl Upload {
    pub(super) fn owners<'a>(&'a self, wiring: &'a Wiring<'_>) -> impl Iterator<Item = StackIndex> + 'a {
        self.stacks.iter().filter_map(|key| wiring.index(key))
    }

    /// The resources that name the asset. `None` if there may be others: where a stack lists the
    /// asset and no resource names it, or where an output passes its name on.
    pub(super) fn readers<'a>(&self, wiring: &Wiring<'a>) -> Option<Vec<ResourceRef<'a>>> {
        let fingerprints = self.asset.fingerprints();
        let names_asset = |value: &Value| {
            value.walk().filter_map(Value::as_str).any(|text| fingerprints.iter().any(|part| text.contains(part)))
        };
        let mut readers = Vec::new();
        for stack in self.owners(wiring) {
            let (declared, known) = (&wiring.targets[stack].stack, readers.len());
            let naming = declared.resources.iter().filter(|(_, declared)| names_asset(&declared.properties));
            readers.extend(naming.map(|(address, _)| ResourceRef { stack, address }));
            if readers.len() == known || declared.outputs.values().any(|output| names_asset(&output.value)) {
                return None;
            }
        }
        Some(readers)
    }
}
