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

    pub(super) fn readers<'a>(&self, wiring: &Wiring<'a>) -> Option<Vec<ResourceRef<'a>>> {
        readers(&self.asset.fingerprints(), self.owners(wiring), wiring)
    }
}

/// The resources that name an asset. `None` if there may be others: where a stack lists the
/// asset and no resource names it, or where an output passes its name on.
fn readers<'a>(
    fingerprints: &[&str],
    owners: impl IntoIterator<Item = StackIndex>,
    wiring: &Wiring<'a>,
) -> Option<Vec<ResourceRef<'a>>> {
    let names_asset = |value: &Value| {
        value.walk().filter_map(Value::as_str).any(|text| fingerprints.iter().any(|part| text.contains(part)))
    };
    let mut readers = Vec::new();
    for stack in owners {
        let (declared, known) = (&wiring.targets[stack].stack, readers.len());
        let naming = declared.resources.iter().filter(|(_, declared)| names_asset(&declared.properties));
        readers.extend(naming.map(|(address, _)| ResourceRef { stack, address }));
        if readers.len() == known || declared.outputs.values().any(|output| names_asset(&output.value)) {
            return None;
        }
    }
    Some(readers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::new_stack;

    #[test]
    fn only_readers_wait_for_an_asset_unless_they_cannot_be_told() {
        let resources = "Other: {Type: 'AWS::SNS::Topic'}, \
            Reader: {Type: 'AWS::SNS::Topic', Properties: {DisplayName: !Sub '${Other}/c0ffee.zip'}}";
        let rows = [("c0ffee", "", Some("Reader")), ("decade", "", None), ("c0ffee", "Key: {Value: c0ffee.zip}", None)];
        for (fingerprint, outputs, expected) in rows {
            let goal = new_stack(resources, outputs);
            let found = readers(&[fingerprint], [StackIndex::FIRST], &Wiring::new(&goal.targets).unwrap());
            let found = found.map(|found| found.iter().map(|reader| reader.address.as_str()).collect::<String>());
            assert_eq!(found.as_deref(), expected);
        }
    }
}
