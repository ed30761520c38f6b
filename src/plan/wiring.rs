//! Which resource, in which stack of the run, each read comes from.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use petgraph::algo::{tarjan_scc, toposort};
use petgraph::graphmap::DiGraphMap;

use super::changers::{Changers, changers_in};
use super::followed_parameters;
use super::{PerStack, ResourceRef, StackIndex, Target};
use crate::catalog::Schema;
use crate::error::{Error, Result};
use crate::names::{Environment, ExportName, StackKey};
use crate::stack::{Declaration, Output, Tags};
use crate::state::{Config, Input, Outputs, Record, StoredOutput};
use crate::template::{Budget, GROWTH, Size};
use crate::value::{Attribute, Reference, Value};

/// The values that exist so far: foreseen ones while planning, real ones while applying.
pub trait Known {
    fn attribute(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Value>;

    /// The resource that state has at an address.
    fn record(&self, place: ResourceRef<'_>) -> Option<Arc<Record>>;

    /// A read that neither a resource nor a stack answers.
    fn other(&self, stack: StackIndex, read: &Reference) -> Option<Value>;
}

/// Follows references across the stacks of a run.
pub struct Wiring<'a> {
    pub targets: &'a PerStack<Target>,
    indexes: HashMap<&'a StackKey, StackIndex>,
    exports: HashMap<(Environment, &'a ExportName), (StackIndex, &'a Output)>,
    /// For each stack, those of the run whose outputs it reads.
    read_stacks: PerStack<BTreeSet<StackIndex>>,
    pub(super) changers: PerStack<Changers<'a>>,
    /// What a resource waits for though its template does not say so.
    pub(super) implied: HashMap<ResourceRef<'a>, Vec<ResourceRef<'a>>>,
    growth: Budget,
}

impl<'a> Wiring<'a> {
    pub fn new(targets: &'a PerStack<Target>) -> Result<Self> {
        let indexes = targets.iter_enumerated().map(|(index, target)| (target.key(), index)).collect();
        let mut wiring = Self {
            targets,
            indexes,
            exports: HashMap::new(),
            read_stacks: PerStack::new(),
            changers: targets.iter().map(|target| changers_in(&target.stack)).collect(),
            implied: HashMap::new(),
            growth: Budget::new(GROWTH),
        };
        for (index, target) in targets.iter_enumerated() {
            for output in target.stack.outputs.values() {
                let Some(name) = &output.export else { continue };
                if let Some((other, _)) = wiring.exports.insert((target.key().environment(), name), (index, output)) {
                    return Err(super::exports::taken(name, target.key(), targets[other].key()));
                }
            }
        }
        let read_by = |(index, target): (StackIndex, &Target)| {
            target.stack.reads().filter_map(|read| Some(wiring.output(index, read)?.0)).collect()
        };
        wiring.read_stacks = targets.iter_enumerated().map(read_by).collect();
        wiring.check_for_cycles()?;
        wiring.implied = wiring.implied_dependencies();
        Ok(wiring)
    }

    fn check_for_cycles(&self) -> Result<()> {
        let edges = self.targets.keys().flat_map(|stack| self.upstream(stack).map(move |earlier| (earlier, stack)));
        let graph: DiGraphMap<StackIndex, ()> = edges.collect();
        let Err(cycle) = toposort(&graph, None) else { return Ok(()) };
        let members = tarjan_scc(&graph).into_iter().filter(|members| members.contains(&cycle.node_id())).flatten();
        let names: BTreeSet<&str> = members.map(|stack| self.targets[stack].key().name.as_str()).collect();
        let names = Vec::from_iter(names).join(", ");
        Err(Error::bad_input(format!("these stacks depend on themselves or on each other in a circle: {names}")))
    }

    pub fn index(&self, key: &StackKey) -> Option<StackIndex> {
        self.indexes.get(key).copied()
    }

    /// The stacks of the run that this one reads, or that its app puts before it.
    pub fn upstream(&self, stack: StackIndex) -> impl Iterator<Item = StackIndex> {
        let declared = self.targets[stack].stack.after.iter().filter_map(|key| self.index(key));
        declared.chain(self.read_stacks[stack].iter().copied()).collect::<BTreeSet<_>>().into_iter()
    }

    pub fn reads_stack(&self, reader: StackIndex, source: StackIndex) -> bool {
        self.read_stacks[reader].contains(&source)
    }

    /// The output, of a stack in the run, that answers a read.
    pub fn output(&self, stack: StackIndex, read: &Reference) -> Option<(StackIndex, &'a Output)> {
        match read {
            Reference::Export(name) => self.exports.get(&(self.targets[stack].key().environment(), name)).copied(),
            Reference::Output { stack, name, role: None } => {
                let index = self.index(stack)?;
                Some((index, self.targets[index].stack.outputs.get(name)?))
            }
            _ => None,
        }
    }

    /// The attributes that a read comes down to, through any index of outputs.
    pub fn sources<'r>(&self, stack: StackIndex, read: &'r Reference) -> BTreeSet<(ResourceRef<'r>, &'r Attribute)>
    where
        'a: 'r,
    {
        let (mut found, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![(stack, read)]);
        while let Some((stack, read)) = waiting.pop() {
            if let Reference::Resource { address, attribute } = read {
                found.insert((ResourceRef { stack, address }, attribute));
            } else if let Some((source, output)) = self.output(stack, read)
                && seen.insert((stack, read))
            {
                waiting.extend(output.value.reads().into_iter().map(|read| (source, read)));
            }
        }
        found
    }

    /// The attributes of each resource that something reads.
    pub fn wanted(&self) -> HashMap<ResourceRef<'a>, Vec<Attribute>> {
        let mut wanted: HashMap<ResourceRef<'a>, Vec<Attribute>> = HashMap::new();
        for (stack, target) in self.targets.iter_enumerated() {
            for read in target.stack.reads().collect::<BTreeSet<_>>() {
                if let Reference::Resource { address, attribute } = read {
                    wanted.entry(ResourceRef { stack, address }).or_default().push(attribute.clone());
                }
            }
        }
        wanted
    }

    pub(super) fn input(&self, stack: StackIndex, read: &Reference, known: &impl Known) -> Result<Option<Input>> {
        let given = |value, from| Input { read: read.clone(), value, from };
        if let Reference::Resource { address, attribute } = read {
            return Ok(known.attribute(ResourceRef { stack, address }, attribute).map(|value| given(value, None)));
        }
        if let Some((source, output)) = self.output(stack, read) {
            let value = self.resolve_output(source, output, known)?.value;
            return Ok((!value.has_unknown()).then(|| given(value, Some(self.targets[source].key().clone()))));
        }
        let external = self.targets[stack].external.get(read).cloned();
        let external = external.map(|supplied| given(supplied.value, supplied.from));
        Ok(external.or_else(|| known.other(stack, read).map(|value| given(value, None))))
    }

    /// What each read gives. Those that are still unknown are left out.
    fn inputs(
        &self,
        stack: StackIndex,
        reads: BTreeSet<&Reference>,
        frozen: &[Input],
        known: &impl Known,
    ) -> Result<Vec<Input>> {
        let input = |read: &Reference| match frozen.iter().find(|input| input.read == *read) {
            Some(input) => Ok(Some(input.clone())),
            None => self.input(stack, read, known),
        };
        reads.into_iter().filter_map(|read| input(read).transpose()).collect()
    }

    pub fn resolve_output(&self, stack: StackIndex, output: &Output, known: &impl Known) -> Result<StoredOutput> {
        let inputs = self.inputs(stack, output.value.reads(), &[], known)?;
        let value = match resolve(&output.value, &inputs)? {
            // CloudFormation's outputs are text.
            scalar @ (Value::Bool(_) | Value::Number(_)) => scalar.as_text().unwrap_or_default().into(),
            other => other,
        };
        self.account_for(&output.value, &value, &inputs)?;
        Ok(StoredOutput { value, declared: output.clone(), inputs })
    }

    pub fn resolve_outputs(&self, stack: StackIndex, known: &impl Known) -> Result<Outputs> {
        let resolved = self.targets[stack].stack.outputs.iter().map(|(name, output)| {
            let output = self.resolve_output(stack, output, known);
            Ok((name.clone(), output.map_err(|error| error.context(format!("output {name}")))?))
        });
        resolved.collect()
    }

    /// A declaration with what is known filled in, as a new resource would get it.
    pub fn configure(
        &self,
        place: ResourceRef<'_>,
        declared: &Declaration,
        schema: &Schema,
        known: &impl Known,
    ) -> Result<Config> {
        let baseline = self.targets[place.stack].baseline.as_ref();
        let frozen = baseline.and_then(|baseline| baseline.frozen.get(place.address)).map_or(&[][..], Vec::as_slice);
        let inputs = self.inputs(place.stack, declared.reads(), frozen, known)?;
        // Most resources are as they were, and shaping is the largest cost of a plan.
        let unchanged =
            known.record(place).filter(|old| old.config.declared == *declared && old.config.inputs == inputs);
        match unchanged {
            Some(old) => Ok(Config::new(declared.clone(), old.applied().clone(), inputs)),
            None => {
                let config = shape(declared.clone(), inputs, schema)?;
                self.account_for(&declared.properties, config.applied(), &config.inputs).map(|()| config)
            }
        }
    }

    /// The compiler bounds a template, but not what its functions make of values that come later.
    fn account_for(&self, declared: &Value, resolved: &Value, inputs: &[Input]) -> Result<()> {
        let mut growth = Size::growth(declared, resolved);
        inputs.iter().for_each(|input| growth.add(Size::growth(&Value::Null, &input.value)));
        self.growth.spend(growth).map_err(|excess| {
            Error::bad_input(format!("with the values that they read filled in, the run's stacks grow by {excess}"))
        })
    }
}

/// The configuration for a resource that exists: it keeps its generated name, and keeps its stack
/// tags if new ones would replace it.
pub(super) fn in_place(config: &Config, existing: &Config, schema: &Schema) -> Result<Config> {
    let stack_tags: &Tags = &existing.declared.stack_tags;
    let mut config = if schema.can_retag() || config.declared.stack_tags == *stack_tags {
        config.clone()
    } else {
        shape(Declaration { stack_tags: stack_tags.clone(), ..config.declared.clone() }, config.inputs.clone(), schema)?
    };
    config.generated_name =
        existing.generated_name.clone().filter(|name| config.applied().get(&name.property).is_none());
    if !existing.parameters.is_empty() {
        let followed = followed_parameters(config.applied());
        config.parameters.extend(existing.parameters.clone().into_iter().filter(|(name, _)| followed.contains(name)));
    }
    Ok(config)
}

fn shape(declared: Declaration, inputs: Vec<Input>, schema: &Schema) -> Result<Config> {
    let mut applied = schema.with_tags(resolve(&declared.properties, &inputs)?.seal(), &declared.stack_tags);
    if applied != declared.properties {
        // What conforming cannot mend is left for the service to refuse, in its own words.
        (applied, _) = schema.conform(applied);
    }
    Ok(Config::new(declared, applied, inputs))
}

pub(super) fn resolve(value: &Value, inputs: &[Input]) -> Result<Value> {
    let by_read: HashMap<&Reference, &Value> = inputs.iter().map(|input| (&input.read, &input.value)).collect();
    value.resolve(|read| Ok(by_read.get(read).map(|value| (*value).clone())))
}
