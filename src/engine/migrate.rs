//! Imports a whole stack from CloudFormation, and leaves that stack as it is.

use std::collections::{BTreeMap, BTreeSet};

use secrecy::{ExposeSecret, SecretString};

use super::Engine;
use super::import::Finder;
use crate::accounts::Regional;
use crate::apply::SecretResolver;
use crate::aws::Urgency;
use crate::catalog::{Route, Schema};
use crate::cloudformation::{self, DeployedStack};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, Identifier, StackKey};
use crate::plan::{Goal, StackIndex};
use crate::provider::{Descriptor, Live};
use crate::source::{StackOverrides, StackSource};
use crate::state::Config;
use crate::template::{Parameters, Template};
use crate::value::{Attribute, Reference, Value};

struct Deployed<'a> {
    secrets: SecretResolver<'a>,
    stack: &'a StackKey,
    regional: &'a Regional,
    physical_ids: BTreeMap<Address, &'a str>,
    /// What custom resources returned, as far as it shows elsewhere.
    data: BTreeMap<Address, BTreeMap<Attribute, Value>>,
}

impl Engine<'_> {
    /// Gives how many resources were imported, and how to retire the old stack.
    pub async fn import_from_cloudformation(&self, key: &StackKey, no_echo: &Parameters) -> Result<(usize, String)> {
        let regional = self.accounts.of(key)?;
        let (stored, deployed) =
            tokio::try_join!(self.accounts.load(key), cloudformation::read_stack(&regional.session, &key.name))?;
        if !stored.state.holds_nothing() {
            return Err(Error::bad_input(format!(
                "cloudlane already has a stack {key} with resources in {}",
                key.region
            )));
        }
        let template = Template::parse(&format!("the template of {key}"), &deployed.template)?;
        let source = StackSource::of_template(key.clone(), template, self.parameters_of(&deployed, no_echo)?);

        let mut state = stored.state.clone();
        (state.id, state.serial) = (deployed.id.clone(), state.serial.max(1));
        state.settings.tags.clone_from(&deployed.tags);
        state.settings.notification_arns.clone_from(&deployed.notification_arns);
        state.settings.termination_protection = deployed.termination_protection;
        let (mut physical_ids, mut nested) = (BTreeMap::new(), BTreeMap::new());
        for (parent, stack) in family(&deployed) {
            let address = |id: &str| parent.as_ref().map_or_else(|| Address::new(id), |parent| parent.child(id));
            physical_ids
                .extend(stack.resources.iter().map(|(id, resource)| (address(id), resource.physical_id.as_str())));
            state.settings.nested_stack_ids.extend(parent.clone().map(|parent| (parent, stack.id.clone())));
            nested.extend(parent.map(|parent| (parent, stack.template.as_slice())));
        }
        // The signals were sent long ago.
        let overrides = StackOverrides { without_signals: true, ..StackOverrides::default() };
        let goal = self.goal_for_import(&source, &overrides, &state, nested).await?;
        self.warn(&mismatches(&goal, &deployed, &physical_ids));

        let mut finder =
            Deployed { secrets: self.secrets(), stack: key, regional: &regional, physical_ids, data: BTreeMap::new() };
        finder.data = finder.custom_data(&goal, &deployed).await;
        let imported = self.adopt(stored, goal, &finder).await?;
        Ok((imported, cloudformation::retirement_steps(&deployed, &key.name, &key.region)))
    }

    /// CloudFormation does not return NoEcho values.
    fn parameters_of(&self, deployed: &DeployedStack, no_echo: &Parameters) -> Result<Parameters> {
        let (mut given, mut mistakes) = (Parameters::new(), Vec::new());
        for (name, value) in &deployed.parameters {
            let value = match (value, no_echo.get(name)) {
                (Some(value), _) => Some(value.as_str().into()),
                (None, Some(value)) => Some(value.clone()),
                (None, None) => self.console.ask_secret(&format!("The value of the NoEcho parameter {name}:"))?,
            };
            match value {
                Some(value) => drop(given.insert(name.clone(), value)),
                None => mistakes.push(
                    Diagnostic::error(format!("CloudFormation does not return the NoEcho parameter {name}"))
                        .help(format!("give the value that the stack has with -p {name}=VALUE")),
                ),
            }
        }
        // The stack's own parameter file holds the others too.
        let fits = |name: &String, text: &SecretString| {
            deployed
                .parameters
                .get(name)
                .is_some_and(|value| value.as_deref().is_none_or(|value| value == text.expose_secret()))
        };
        let unwanted = no_echo.iter().filter(|(name, text)| !fits(name, text)).map(|(name, _)| name);
        mistakes.extend(
            unwanted.map(|name| Diagnostic::error(format!("-p {name} is not a NoEcho parameter of the stack"))),
        );
        if mistakes.is_empty() { Ok(given) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }
}

/// The stack and all that are nested in it, each with its address.
fn family(root: &DeployedStack) -> Vec<(Option<Address>, &DeployedStack)> {
    let (mut found, mut waiting) = (Vec::new(), vec![(None::<Address>, root)]);
    while let Some((address, stack)) = waiting.pop() {
        let child = |id: &str| address.as_ref().map_or_else(|| Address::new(id), |parent| parent.child(id));
        waiting.extend(stack.nested.iter().map(|(id, nested)| (Some(child(id)), nested)));
        found.push((address, stack));
    }
    found
}

fn mismatches(goal: &Goal, deployed: &DeployedStack, physical_ids: &BTreeMap<Address, &str>) -> Vec<Diagnostic> {
    let declared: BTreeSet<&str> =
        goal.targets[StackIndex::FIRST].stack.resources.keys().map(Address::declared).collect();
    let absent = declared.iter().filter(|id| !physical_ids.contains_key(**id)).map(|id| {
        Diagnostic::warning(format!(
            "{id} is in the template, but not in stack {}; the next deploy creates it",
            deployed.id
        ))
    });
    let unmanaged = physical_ids.keys().filter(|address| !declared.contains(address.as_str()));
    absent
        .chain(unmanaged.map(|address| {
            Diagnostic::warning(format!("{address} is not imported, since cloudlane would not deploy it"))
        }))
        .collect()
}

impl Deployed<'_> {
    /// A custom resource's data is nowhere to be read, but an output or a property may be just that.
    async fn custom_data(
        &self,
        goal: &Goal,
        deployed: &DeployedStack,
    ) -> BTreeMap<Address, BTreeMap<Attribute, Value>> {
        let target = &goal.targets[StackIndex::FIRST];
        let custom_read = |value: &Value| {
            let Value::Unknown(read) = value else { return None };
            let Reference::Resource { address, attribute: attribute @ Attribute::Named(_) } = &**read else {
                return None;
            };
            target.stack.resources.get(address)?.type_name.is_custom().then(|| (address.clone(), attribute.clone()))
        };
        let mut shown = Vec::new();
        for (name, output) in &target.stack.outputs {
            shown.extend(
                custom_read(&output.value).zip(deployed.outputs.get(name).map(|text| Value::from(text.as_str()))),
            );
        }
        for (address, declared) in &target.stack.resources {
            let reads: Vec<_> = declared
                .properties
                .opaque_parts()
                .into_iter()
                .filter_map(|(at, value)| Some((at, custom_read(value)?)))
                .collect();
            let Some(schema) = target.catalog.find(&declared.type_name).filter(|_| !reads.is_empty()) else { continue };
            let config = Config::new(declared.clone(), declared.properties.clone(), Vec::new());
            let (Ok(identifier), Ok(descriptor)) =
                (self.identify(address, &schema, &config).await, Descriptor::of(&schema))
            else {
                continue;
            };
            let provider = self.regional.providers.get(descriptor.provider);
            if let Ok(Live::Model(live)) = provider.read(&declared.type_name, &identifier, Urgency::default()).await {
                shown.extend(
                    reads.into_iter().filter_map(|(at, read)| Some((read, Value::from(live.expose().pointer(&at)?)))),
                );
            }
        }
        let mut data = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ((address, attribute), value) in shown {
            data.entry(address).or_default().insert(attribute, value);
        }
        data
    }
}

impl Finder for Deployed<'_> {
    fn names(&self, address: &Address) -> bool {
        self.physical_ids.contains_key(address.declared())
    }

    async fn identify(&self, address: &Address, schema: &Schema, config: &Config) -> Result<Identifier> {
        let Regional { session, environment, .. } = self.regional;
        let physical_id = self.physical_ids.get(address.declared()).copied().unwrap_or_default();
        // A direct provider finds its resource by the properties.
        if matches!(schema.route(), Route::Direct) {
            return Ok(Identifier::new(physical_id));
        }
        let (properties, _) = self.secrets.reveal(self.stack, schema, config.applied()).await;
        if config.declared.expanded_from.is_none() {
            return cloudformation::find_identifier(session, environment, schema, physical_id, properties.expose())
                .await;
        }
        // The physical id is that of the whole, and says nothing of this part.
        let name = properties.expose().get("Name").and_then(|name| name.as_str()).unwrap_or_default();
        match schema.predict_identifier(properties.expose()) {
            Some(identifier) => Ok(identifier),
            None => {
                cloudformation::find_identifier(
                    session,
                    environment,
                    schema,
                    name.trim_end_matches('.'),
                    properties.expose(),
                )
                .await
            }
        }
    }

    fn vouch(&self, address: &Address) -> Option<BTreeMap<Attribute, Value>> {
        Some(self.data.get(address).cloned().unwrap_or_default())
    }
}
