//! An earlier state as a target, for a rollback or for reverting drift.

use std::collections::{BTreeMap, BTreeSet};

use super::{Supplied, Target};
use crate::catalog::Catalog;
use crate::names::{Address, InstanceId};
use crate::stack::{Output, Stack};
use crate::state::{Input, State};
use crate::value::{Reference, Value};

pub struct Baseline {
    /// The resource that each address had.
    pub instances: BTreeMap<Address, InstanceId>,
    /// Every resource that the stack held. Going back deletes none of them unasked.
    pub held: BTreeSet<InstanceId>,
    /// The reads that keep the value they gave: those of other stacks that are not going back,
    /// and those that an earlier, unfinished run had left behind their source.
    pub frozen: BTreeMap<Address, Vec<Input>>,
}

impl Target {
    /// From `current` back to `state`. `together` are the earlier states of all the stacks that go back.
    pub fn restoring(state: &State, current: State, together: &[&State], catalog: Catalog) -> Self {
        let follows = |input: &Input| source_value(input, state, together) == Some(&input.value);
        let mut stack = Stack::empty(state.key.clone());
        (stack.settings, stack.after) = (state.settings.clone(), state.after.clone());
        let mut baseline = Baseline {
            instances: BTreeMap::new(),
            held: state.records().map(|(_, record)| record.instance.clone()).collect(),
            frozen: BTreeMap::new(),
        };
        for (address, record) in &state.resources {
            stack.resources.insert(address.clone(), record.declared().clone());
            baseline.instances.insert(address.clone(), record.instance.clone());
            let frozen = record.config.inputs.iter().filter(|input| !follows(input));
            baseline.frozen.insert(address.clone(), frozen.cloned().collect());
        }
        let mut external = BTreeMap::new();
        for (name, output) in &state.outputs {
            let (foreign, own): (Vec<_>, Vec<_>) =
                output.inputs.iter().partition(|input| !matches!(input.read, Reference::Resource { .. }));
            let value = if own.into_iter().all(follows) { &output.declared.value } else { &output.value };
            stack.outputs.insert(name.clone(), Output { value: value.clone(), ..output.declared.clone() });
            for Input { read, value, from } in foreign.into_iter().cloned() {
                external.insert(read, Supplied { value, from });
            }
        }
        Self { external, baseline: Some(baseline), ..Self::new(stack, current, catalog) }
    }
}

fn source_value<'a>(input: &Input, own: &'a State, together: &[&'a State]) -> Option<&'a Value> {
    match &input.read {
        Reference::Resource { address, attribute } => own.resources.get(address)?.attributes.get(attribute),
        Reference::Output { .. } | Reference::Export(_) => {
            let exporter = together.iter().find(|state| Some(&state.key) == input.from.as_ref())?;
            exporter.output_read_as(&input.read).map(|output| &output.value)
        }
        Reference::SsmParameter(_) | Reference::StackId => None,
    }
}
