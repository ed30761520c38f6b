//! Compiles a template, fetching what the compiler asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use secrecy::ExposeSecret;

use super::Engine;
use super::dynamic_refs::tie_to_sources;
use super::expansion::OnlineHost;
use super::external_values::ExternalValues;
use super::no_echo::SentValues;
use super::simulated_lists::spread_lists;
use crate::accounts::Regional;
use crate::aws::lookup;
use crate::catalog::Catalog;
use crate::error::{Error, ErrorKind, Result};
use crate::names::{Address, Region, TypeName};
use crate::source::{Expander, StackOverrides, StackSource};
use crate::stack::{Declaration, Output, Stack};
use crate::state::State;
use crate::template::{
    self, Compilation, Compiled, Facts, Inputs, Instance, Listing, MissingParameters, Need, SsmFact, Template,
    TemplateLocation,
};
use crate::template::{Budget, NESTED_TEMPLATES};
use crate::value::{Reference, Revealed, Value};

pub(super) const SSM_PARAMETER: &str = "AWS::SSM::Parameter";

/// Where the compiler's questions are answered.
pub(super) trait World {
    async fn schemas(&self, types: &BTreeSet<TypeName>) -> Catalog;
    async fn zones(&self, region: &Region) -> Result<Vec<String>>;
    async fn ssm_parameter(&self, name: &str) -> Result<SsmFact>;
    async fn template_at(&self, url: &str, stack: &Address) -> Result<Template>;
    async fn guess(&self, read: &Reference) -> Result<Option<Value>>;
    async fn listing(&self, type_name: &TypeName) -> Listing;
}

enum Answer {
    None,
    Zones(Region, Vec<String>),
    Ssm(String, SsmFact),
    Template(TemplateLocation, Result<Arc<Template>>),
    Instance(Instance, Result<Arc<Template>>),
    Guess(Reference, Option<Value>),
    Listing(TypeName, Listing),
}

pub(super) async fn compile(
    expander: &Expander<'_>,
    inputs: &Inputs<'_>,
    world: &impl World,
) -> Result<(Compiled, Catalog)> {
    let (source, template) = (expander.source, expander.root(inputs).await?);
    let loaded_types = template.resource_types();
    let mut facts = Facts { catalog: world.schemas(&loaded_types).await, loaded_types, ..Facts::default() };
    let room = Budget::new(NESTED_TEMPLATES);
    let mut compiled = loop {
        let needs = match template::compile(&template, inputs, &facts).map_err(|error| expander.explain(error))? {
            Compilation::Done(compiled) => break *compiled,
            Compilation::Needs(needs) => needs,
        };
        let types =
            needs.iter().filter_map(|need| if let Need::Schema(name) = need { Some(name.clone()) } else { None });
        facts.loaded_types.extend(types);
        let answers =
            try_join_all(needs.into_iter().map(|need| answer(need, expander, &facts.templates, &room, world)));
        let answers = {
            let (catalog, answers) = tokio::join!(world.schemas(&facts.loaded_types), answers);
            facts.catalog = catalog;
            answers?
        };
        for answer in answers {
            match answer {
                Answer::None => {}
                Answer::Zones(region, zones) => drop(facts.zones.insert(region, zones)),
                Answer::Ssm(name, fact) => drop(facts.ssm.insert(name, fact)),
                Answer::Template(location, template) => drop(facts.templates.insert(location, template)),
                Answer::Instance(instance, template) => drop(facts.instances.insert(instance, template)),
                Answer::Guess(read, value) => drop(facts.guesses.insert(read, value)),
                Answer::Listing(type_name, listing) => drop(facts.lookups.insert(type_name, listing)),
            }
        }
    };
    expander.conclude(&mut compiled);
    tie_to_sources(&mut compiled.stack, &facts.catalog)?;
    compiled.stack.key.clone_from(&source.key);
    compiled.stack.after.clone_from(&source.after);
    compiled.warnings.extend(source.warnings.iter().cloned());
    for (address, declared) in &mut compiled.stack.resources {
        declared.construct_path =
            source.construct_paths.get(address.declared()).cloned().or(declared.construct_path.take());
    }
    Ok((compiled, facts.catalog))
}

async fn answer(
    need: Need,
    expander: &Expander<'_>,
    templates: &BTreeMap<TemplateLocation, Result<Arc<Template>>>,
    room: &Budget,
    world: &impl World,
) -> Result<Answer> {
    Ok(match need {
        Need::Schema(_) => Answer::None,
        Need::AvailabilityZones(region) => Answer::Zones(region.clone(), world.zones(&region).await?),
        Need::SsmParameter(name) => Answer::Ssm(name.clone(), world.ssm_parameter(&name).await?),
        Need::Guess(read) => Answer::Guess(read.clone(), world.guess(&read).await?),
        Need::Lookup(type_name) => Answer::Listing(type_name.clone(), world.listing(&type_name).await),
        Need::Template(location) => {
            let template = match &location {
                TemplateLocation::Path(path) => expander.read(path),
                TemplateLocation::Url { url, stack } => match expander.fetch(url).await {
                    Some(template) => template,
                    None => world.template_at(url, stack).await,
                },
            };
            room.spend(Template::size_of(&template)).map_err(|excess| {
                Error::bad_input(format!("the nested templates of stack {} come to {excess}", expander.source.key))
            })?;
            Answer::Template(location, template.map(|template| Arc::new(Expander::nested(template))))
        }
        Need::Instance(instance) => {
            let Some(Ok(template)) = templates.get(&instance.location) else {
                return Err(Error::failed(format!("the template of {} was not loaded", instance.stack)));
            };
            let expanded = match expander.instance(template, &instance).await {
                Err(error) if error.kind != ErrorKind::BadInput => return Err(error),
                expanded => expanded,
            };
            Answer::Instance(instance, expanded)
        }
    })
}

/// The account, as one stack of a run sees it.
pub(super) struct Online<'a> {
    pub regional: Arc<Regional>,
    pub external: &'a ExternalValues<'a>,
    pub state: &'a State,
    /// The stacks of the run that come before this one, with their states.
    pub earlier: Vec<(&'a Stack, &'a State)>,
    /// Nested templates that are already at hand.
    pub nested: BTreeMap<Address, &'a [u8]>,
}

impl Engine<'_> {
    pub(super) async fn compile(
        &self,
        source: &StackSource,
        overrides: &StackOverrides,
        world: &Online<'_>,
    ) -> Result<(Compiled, Catalog)> {
        let sent = SentValues::of(world.state);
        let inputs = Inputs {
            environment: &world.regional.environment,
            name: &source.key.name,
            stack_id: world.state.stored_id(),
            given: &self.hold_retired_values(source, &sent)?,
            settings: source.settings(&world.state.settings, overrides),
            without_signals: overrides.without_signals,
            missing_parameters: MissingParameters::Refuse,
        };
        let host = &OnlineHost { engine: self, world };
        let expander =
            Expander { source, options: &overrides.expanding, host, missing_parameters: inputs.missing_parameters };
        let (mut compiled, catalog) = compile(&expander, &inputs, world).await?;
        if self.accounts.is_local() {
            spread_lists(&mut compiled.stack, &catalog);
        }
        for (secret, text) in &compiled.no_echo {
            self.held_secrets.hold(secret.clone(), Revealed::new(text.expose_secret().into()));
        }
        for (name, text) in compiled.unread_no_echo.iter().filter(|(name, _)| sent.names.contains(name.as_str())) {
            self.held_secrets.hold_parameter(&source.key, name, text.expose_secret())?;
        }
        Ok((compiled, catalog))
    }
}

/// The resource that declares an SSM parameter of this name.
pub(super) fn writer_of<'s>(stack: &'s Stack, name: &str) -> Option<&'s Address> {
    let writes = |declared: &Declaration| {
        declared.type_name.as_str() == SSM_PARAMETER
            && declared.properties.get("Name").and_then(Value::as_str) == Some(name)
    };
    stack.resources.iter().find(|(_, declared)| writes(declared)).map(|(address, _)| address)
}

impl World for Online<'_> {
    async fn schemas(&self, types: &BTreeSet<TypeName>) -> Catalog {
        self.regional.catalog(types).await
    }

    async fn zones(&self, region: &Region) -> Result<Vec<String>> {
        self.external.zones(&self.regional, region).await
    }

    async fn ssm_parameter(&self, name: &str) -> Result<SsmFact> {
        if self
            .earlier
            .iter()
            .any(|(stack, _)| stack.key.shares_environment(&self.state.key) && writer_of(stack, name).is_some())
        {
            return Ok(SsmFact::Later);
        }
        Ok(match self.external.ssm_parameter(&self.regional, name).await? {
            Some(value) => SsmFact::Value(value),
            None if self.earlier.is_empty() => SsmFact::Missing,
            None => SsmFact::Later,
        })
    }

    async fn template_at(&self, url: &str, stack: &Address) -> Result<Template> {
        match self.nested.get(stack) {
            Some(bytes) => Template::parse(url, bytes),
            None => Template::parse(url, &lookup::template_at(&self.regional.session, url).await?),
        }
    }

    async fn guess(&self, read: &Reference) -> Result<Option<Value>> {
        if let Some(value) = self.external.foreseen(&self.state.key, read) {
            return Ok(Some(value));
        }
        for (stack, state) in &self.earlier {
            let gives = |(name, output): &(&String, &Output)| match read {
                Reference::Export(export) => {
                    stack.key.shares_environment(&self.state.key) && output.export.as_ref() == Some(export)
                }
                Reference::Output { stack: key, name: wanted, role: None } => *key == stack.key && wanted == *name,
                _ => false,
            };
            if let Some((name, output)) = stack.outputs.iter().find(gives) {
                let stored = || state.outputs.get(name).map(|output| output.value.clone());
                return Ok(if output.value.has_unknown() { stored() } else { Some(output.value.clone()) });
            }
        }
        Ok(match read {
            Reference::Resource { address, attribute } => {
                self.state.resources.get(address).and_then(|record| record.attributes.get(attribute).cloned())
            }
            _ => self.external.supply(&self.state.key, read).await?.map(|supplied| supplied.value),
        })
    }

    async fn listing(&self, type_name: &TypeName) -> Listing {
        let listed: Result<_, Error> = lookup::list_resources(&self.regional.session, type_name, None).await;
        listed.map_or(Listing::Unavailable, Listing::Resources)
    }
}
