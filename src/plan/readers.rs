//! Who reads each resource now, by what state recorded, across the stacks of a run.

use std::collections::HashMap;
use std::sync::Arc;

use super::{PerStack, ResourceRef, Target};
use crate::names::{Address, InstanceId};
use crate::state::{Input, Record, State};
use crate::value::Reference;

/// A resource that state holds, current or deposed.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    pub place: ResourceRef<'a>,
    pub record: &'a Arc<Record>,
}

/// One resource's reading of another.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub reader: Held<'a>,
    pub input: &'a Input,
}

pub struct Readers<'a>(HashMap<&'a InstanceId, Vec<Reading<'a>>>);

impl<'a> Readers<'a> {
    pub fn new(targets: &'a PerStack<Target>) -> Self {
        let states: Vec<&State> = targets.iter().map(|target| &target.state).collect();
        let mut readings: HashMap<&InstanceId, Vec<Reading>> = HashMap::new();
        for (stack, target) in targets.iter_enumerated() {
            for (address, record) in target.state.records() {
                let reader = Held { place: ResourceRef { stack, address }, record };
                for input in &record.config.inputs {
                    for (_, _, source) in sources(input, &target.state, &states) {
                        readings.entry(&source.instance).or_default().push(Reading { reader, input });
                    }
                }
            }
        }
        Self(readings)
    }

    pub fn of(&self, source: &InstanceId) -> &[Reading<'a>] {
        self.0.get(source).map_or(&[], Vec::as_slice)
    }
}

/// The resources, among `states`, whose values `input` of the stack `own` holds.
pub fn sources<'a>(input: &Input, own: &'a State, states: &[&'a State]) -> Vec<(&'a State, &'a Address, &'a Record)> {
    let (mut found, mut waiting, mut seen) = (Vec::new(), vec![(input, own)], Vec::new());
    while let Some((input, state)) = waiting.pop() {
        if let Reference::Resource { address, attribute } = &input.read {
            let current = state.resources.get_key_value(address);
            let deposed = state.deposed.get_key_value(address).into_iter();
            let deposed = deposed.flat_map(|(address, old)| old.iter().map(move |old| (address, &old.record)));
            let gave_it =
                |(_, record): &(&Address, &Arc<Record>)| record.attributes.get(attribute) == Some(&input.value);
            let givers = current.into_iter().chain(deposed).filter(gave_it);
            found.extend(givers.map(|(address, record)| (state, address, &**record)));
            if current.is_none() {
                found.extend(identified_by(input, state));
            }
        } else if let Some(exporter) = states.iter().copied().find(|state| Some(&state.key) == input.from.as_ref())
            && !seen.contains(&(&exporter.key, &input.read))
        {
            seen.push((&exporter.key, &input.read));
            match exporter.output_read_as(&input.read) {
                Some(output) => waiting.extend(output.inputs.iter().map(|input| (input, exporter))),
                None => found.extend(identified_by(input, exporter)),
            }
        }
    }
    found
}

/// An unfinished run may leave a reader whose source has moved, or whose export was never recorded.
fn identified_by<'a>(input: &Input, state: &'a State) -> impl Iterator<Item = (&'a State, &'a Address, &'a Record)> {
    let named = state.resources.iter().filter(|(_, record)| input.value.as_str() == Some(record.identifier.as_str()));
    named.map(move |(address, record)| (state, address, &**record))
}
