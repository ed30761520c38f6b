//! Giving resources other addresses, in their own stack or another, with no call to any service.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Entry, Input, Record, State, StoredOutput};
use crate::names::{Address, InstanceId, StackKey, TypeName};
use crate::stack::Declaration;
use crate::value::{FunctionError, Reference, Secret, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    pub from: Place,
    pub to: Place,
    pub instance: InstanceId,
    #[serde(rename = "type")]
    pub type_name: TypeName,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ResourcePlace")]
pub struct Place {
    pub stack: StackKey,
    pub address: Address,
}

impl Move {
    pub fn crosses_stacks(&self) -> bool {
        self.from.stack != self.to.stack
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, type_name, .. } = self;
        if self.crosses_stacks() {
            write!(f, "{from} to {to} ({type_name})")
        } else {
            write!(f, "{} to {} ({type_name})", from.address, to.address)
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.stack, self.address)
    }
}

/// What some moves do to one stack.
#[derive(Default)]
pub(super) struct MoveEntries {
    /// Takes in the resources of other stacks.
    pub arrive: Vec<Entry>,
    /// Lets go of those that left, and brings the rest up to date.
    pub finish: Vec<Entry>,
}

pub(super) fn entries(moves: &[Move], states: &[&State]) -> BTreeMap<StackKey, MoveEntries> {
    let mut all = BTreeMap::<StackKey, MoveEntries>::new();
    let by_instance: HashMap<_, _> = moves.iter().map(|moved| (&moved.instance, &moved.to)).collect();
    for state in
        states.iter().filter(|state| moves.iter().any(|one| [&one.from.stack, &one.to.stack].contains(&&state.key)))
    {
        let leaving = moves.iter().filter(|moved| moved.from.stack == state.key);
        let by_address: HashMap<_, _> = leaving.map(|moved| (&moved.from.address, &moved.to)).collect();
        let seen_from =
            |home| Renaming { origin: &state.key, home, by_address: &by_address, by_instance: &by_instance };
        for (address, record) in &state.resources {
            let to = by_address.get(address);
            let (home, new_address) = to.map_or((&state.key, address), |to| (&to.stack, &to.address));
            let renamed = seen_from(home).record(record);
            if to.is_some() {
                all.entry(state.key.clone()).or_default().finish.push(Entry::release(address, record));
            }
            if to.is_some() || renamed != **record {
                let entries = all.entry(home.clone()).or_default();
                let phase = if *home == state.key { &mut entries.finish } else { &mut entries.arrive };
                phase.push(Entry::keep(new_address, Arc::new(renamed)));
            }
        }
        let outputs =
            state.outputs.iter().map(|(name, output)| (name.clone(), seen_from(&state.key).output(output))).collect();
        if outputs != state.outputs {
            all.entry(state.key.clone()).or_default().finish.push(Entry::Publish(outputs));
        }
    }
    all
}

/// The states as they will be, each still at its present revision. For a plan, which writes nothing.
pub fn preview(moves: &[Move], states: Vec<&mut State>) {
    let mut entries = entries(moves, &states.iter().map(|state| &**state).collect::<Vec<_>>());
    for state in states {
        let (MoveEntries { arrive, finish }, serial) = (entries.remove(&state.key).unwrap_or_default(), state.serial);
        arrive.into_iter().chain(finish).for_each(|entry| state.apply(entry));
        state.serial = serial;
    }
}

/// Rewrites what was recorded in the stack `origin` for its place in `home`. A read that comes to
/// cross stacks stays as it is, with the value that it gave, until a deploy brings the new template.
struct Renaming<'a> {
    origin: &'a StackKey,
    home: &'a StackKey,
    by_address: &'a HashMap<&'a Address, &'a Place>,
    by_instance: &'a HashMap<&'a InstanceId, &'a Place>,
}

impl Renaming<'_> {
    /// `None` if the resource ends up in another stack than `home`.
    fn address(&self, old: &Address) -> Option<Address> {
        let (stack, new) = self.by_address.get(old).map_or((self.origin, old), |to| (&to.stack, &to.address));
        (stack == self.home).then(|| new.clone())
    }

    fn read(&self, read: &Reference) -> Reference {
        let mut read = read.clone();
        if let Reference::Resource { address, .. } = &mut read
            && let Some(new) = self.address(address)
        {
            *address = new;
        }
        read
    }

    fn value(&self, value: &Value) -> Value {
        let renamed = value.substitute::<FunctionError>(&mut |leaf| {
            Ok(match leaf.clone() {
                Value::Unknown(read) => Some(Value::Unknown(Box::new(self.read(&read)))),
                Value::Secret(mut secret) => {
                    if let Secret::Attribute { stack, instance, .. } = &mut *secret
                        && let Some(to) = self.by_instance.get(&*instance)
                    {
                        stack.clone_from(&to.stack);
                    }
                    Some(Value::Secret(secret))
                }
                _ => None,
            })
        });
        // No function can be evaluated, and so fail, while its arguments are as unknown as before.
        renamed.unwrap_or_else(|_| value.clone())
    }

    fn inputs(&self, inputs: &[Input]) -> Vec<Input> {
        let renamed = |input: &Input| Input {
            read: self.read(&input.read),
            value: self.value(&input.value),
            from: input.from.clone(),
        };
        let mut inputs: Vec<Input> = inputs.iter().map(renamed).collect();
        inputs.sort_by(|one, other| one.read.cmp(&other.read));
        inputs
    }

    fn declaration(&self, declared: &Declaration) -> Declaration {
        let mut declared = declared.clone();
        declared.properties = self.value(&declared.properties);
        declared.depends_on = declared.depends_on.iter().filter_map(|address| self.address(address)).collect();
        if let Some(policy) = &mut declared.update_policy {
            policy.settings = self.value(&policy.settings);
        }
        for assumption in &mut declared.assumptions {
            (assumption.left, assumption.right) = (self.value(&assumption.left), self.value(&assumption.right));
        }
        declared
    }

    fn record(&self, record: &Record) -> Record {
        let old = &record.config;
        let mut config =
            Config::new(self.declaration(&old.declared), self.value(old.applied()), self.inputs(&old.inputs));
        config.generated_name.clone_from(&old.generated_name);
        config.parameters.clone_from(&old.parameters);
        let attributes = record.attributes.iter().map(|(name, value)| (name.clone(), self.value(value))).collect();
        Record { config, attributes, ..record.clone() }
    }

    fn output(&self, output: &StoredOutput) -> StoredOutput {
        let mut output = output.clone();
        (output.value, output.inputs) = (self.value(&output.value), self.inputs(&output.inputs));
        output.declared.value = self.value(&output.declared.value);
        output
    }
}
