//! Goals made from a few lines of YAML, with no cloud.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Goal, GuardOverrides, Known, Purpose, ResourceRef, StackIndex, Target, Wiring};
use crate::catalog::Catalog;
use crate::names::{AccountId, Environment, Identifier, InstanceId, Region, StackName};
use crate::provider::ProviderId;
use crate::stack::{Settings, Stack};
use crate::state::{Record, State};
use crate::template::{Compilation, Facts, Inputs, MissingParameters, Parameters, Template, compile};
use crate::value::{Attribute, Reference, Value};

/// `resources` is the body of the template's `Resources`, in YAML's flow style.
fn stack(resources: &str, outputs: &str) -> Stack {
    let text = format!("Resources: {{{resources}}}\nOutputs: {{{outputs}}}");
    let template = Template::parse("app.yaml", text.as_bytes()).unwrap();
    let inputs = Inputs {
        environment: &Environment { account: AccountId::new("111122223333"), region: Region::new("eu-west-1") },
        name: &StackName::new("app"),
        stack_id: None,
        given: &Parameters::new(),
        settings: Settings::default(),
        without_signals: false,
        missing_parameters: MissingParameters::Refuse,
    };
    let mut facts = Facts::default();
    facts.loaded_types.extend(template.resource_types());
    let Compilation::Done(compiled) = compile(&template, &inputs, &facts).unwrap() else { panic!("it needs facts") };
    compiled.stack
}

/// The first deploy of a stack.
pub fn new_stack(resources: &str, outputs: &str) -> Goal {
    let stack = stack(resources, outputs);
    let state = State::new(stack.key.clone());
    Goal {
        purpose: Purpose::Deploy,
        targets: vec![Target::new(stack, state, Catalog::default())].into(),
        guard_overrides: GuardOverrides::default(),
        other_stacks: Vec::new(),
    }
}

/// A deploy of `after` over a stack that holds `before`.
pub fn change(before: &str, after: &str) -> Goal {
    let mut goal = new_stack(after, "");
    goal.targets[StackIndex::FIRST].state = deployed(&new_stack(before, ""));
    goal
}

fn deployed(goal: &Goal) -> State {
    let (wiring, target) = (Wiring::new(&goal.targets).unwrap(), &goal.targets[StackIndex::FIRST]);
    let mut wanted = wiring.wanted();
    let resources = wiring.in_order().into_iter().map(|(place, declared)| {
        let schema = target.catalog.get(&declared.type_name).unwrap();
        let config = wiring.configure(place, declared, &schema, &Invented).unwrap();
        let identifier = Identifier::new(place.address.as_str());
        let mut record = Record::new(InstanceId::random(), ProviderId::CloudControl, identifier, config);
        let with_value = |attribute: Attribute| Some((attribute.clone(), Invented.attribute(place, &attribute)?));
        record.attributes = wanted.remove(&place).into_iter().flatten().filter_map(with_value).collect();
        (place.address.clone(), Arc::new(record))
    });
    State { serial: 1, resources: resources.collect::<BTreeMap<_, _>>(), ..target.state.clone() }
}

/// Every attribute of a resource is its address.
struct Invented;

impl Known for Invented {
    fn attribute(&self, place: ResourceRef<'_>, _: &Attribute) -> Option<Value> {
        Some(place.address.as_str().into())
    }

    fn record(&self, _: ResourceRef<'_>) -> Option<Arc<Record>> {
        None
    }

    fn other(&self, _: StackIndex, _: &Reference) -> Option<Value> {
        None
    }
}
