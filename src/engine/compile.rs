//! Compiles a template, fetching what the compiler asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use secrecy::ExposeSecret;

use super::following::follow_sources;
use super::outside::Outside;
use super::{Engine, Unit, Wishes};
use crate::account::Regional;
use crate::aws::lookup;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::names::{Address, Region, TypeName};
use crate::stack::{Declaration, Output, Stack};
use crate::state::State;
use crate::template::{
    self, Compilation, Compiled, Facts, Inputs, Listing, MissingParameters, Need, SsmFact, Template, TemplateLocation,
};
use crate::value::{Read, Revealed, Value};

pub(super) const SSM_PARAMETER: &str = "AWS::SSM::Parameter";

/// Where the compiler's questions are answered.
pub(super) trait World {
    async fn schemas(&self, types: &BTreeSet<TypeName>) -> Catalog;
    async fn zones(&self, region: &Region) -> Result<Vec<String>>;
    async fn ssm_parameter(&self, name: &str) -> Result<SsmFact>;
    async fn template_at(&self, url: &str, stack: &Address) -> Result<Template>;
    async fn guess(&self, read: &Read) -> Result<Option<Value>>;
    async fn listing(&self, type_name: &TypeName) -> Listing;
}

enum Answer {
    None,
    Zones(Region, Vec<String>),
    Ssm(String, SsmFact),
    Template(TemplateLocation, Result<Arc<Template>>),
    Guess(Read, Option<Value>),
    Listing(TypeName, Listing),
}

pub(super) async fn compile(unit: &Unit, inputs: &Inputs<'_>, world: &impl World) -> Result<(Compiled, Catalog)> {
    let loaded_types = unit.template.resource_types();
    let mut facts = Facts { catalog: world.schemas(&loaded_types).await, loaded_types, ..Facts::default() };
    let mut compiled = loop {
        let needs = match template::compile(&unit.template, inputs, &facts)? {
            Compilation::Done(compiled) => break *compiled,
            Compilation::Needs(needs) => needs,
        };
        let types =
            needs.iter().filter_map(|need| if let Need::Schema(name) = need { Some(name.clone()) } else { None });
        facts.loaded_types.extend(types);
        let answers = try_join_all(needs.into_iter().map(|need| answer(need, unit, world)));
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
                Answer::Guess(read, value) => drop(facts.guesses.insert(read, value)),
                Answer::Listing(type_name, listing) => drop(facts.lookups.insert(type_name, listing)),
            }
        }
    };
    follow_sources(&mut compiled.stack, &facts.catalog)?;
    compiled.stack.after.clone_from(&unit.after);
    if let Some(artifact) = &unit.artifact {
        compiled.warnings.extend(artifact.warnings.iter().cloned());
        for (address, declared) in &mut compiled.stack.resources {
            declared.construct_path =
                artifact.construct_paths.get(address.declared()).cloned().or(declared.construct_path.take());
        }
    }
    Ok((compiled, facts.catalog))
}

async fn answer(need: Need, unit: &Unit, world: &impl World) -> Result<Answer> {
    Ok(match need {
        Need::Schema(_) => Answer::None,
        Need::AvailabilityZones(region) => Answer::Zones(region.clone(), world.zones(&region).await?),
        Need::SsmParameter(name) => Answer::Ssm(name.clone(), world.ssm_parameter(&name).await?),
        Need::Guess(read) => Answer::Guess(read.clone(), world.guess(&read).await?),
        Need::Lookup(type_name) => Answer::Listing(type_name.clone(), world.listing(&type_name).await),
        Need::Template(location) => {
            let template = match &location {
                TemplateLocation::Path(path) => Template::read(path),
                TemplateLocation::Url { url, stack } => {
                    match unit.artifact.as_ref().and_then(|artifact| artifact.nested_template(url)) {
                        Some(path) => Template::read(&path),
                        None => world.template_at(url, stack).await,
                    }
                }
            };
            Answer::Template(location, template.map(Arc::new))
        }
    })
}

/// The account, as one stack of a run sees it.
pub(super) struct Online<'a> {
    pub regional: Arc<Regional>,
    pub outside: &'a Outside<'a>,
    pub state: &'a State,
    /// The stacks of the run that come before this one, with their states.
    pub earlier: Vec<(&'a Stack, &'a State)>,
    /// Nested templates that are already at hand.
    pub nested: BTreeMap<Address, &'a [u8]>,
}

impl Engine<'_> {
    pub(super) async fn compile(
        &self,
        unit: &Unit,
        wishes: &Wishes,
        world: &Online<'_>,
    ) -> Result<(Compiled, Catalog)> {
        let inputs = Inputs {
            environment: &world.regional.environment,
            name: &unit.key.name,
            stack_id: world.state.stored_id(),
            given: &unit.given,
            settings: unit.settings(&world.state.settings, wishes),
            without_signals: wishes.without_signals,
            missing_parameters: MissingParameters::Refuse,
        };
        let (compiled, catalog) = compile(unit, &inputs, world).await?;
        for (secret, text) in &compiled.no_echo {
            self.account.hold_secret(secret.clone(), Revealed::new(text.expose_secret().into()));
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
        self.regional.schemas.load(types).await
    }

    async fn zones(&self, region: &Region) -> Result<Vec<String>> {
        lookup::availability_zones(&self.regional.session.in_region(region)).await
    }

    async fn ssm_parameter(&self, name: &str) -> Result<SsmFact> {
        if self
            .earlier
            .iter()
            .any(|(stack, _)| stack.key.region == self.state.key.region && writer_of(stack, name).is_some())
        {
            return Ok(SsmFact::Later);
        }
        Ok(match self.outside.ssm_parameter(&self.regional, name).await? {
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

    async fn guess(&self, read: &Read) -> Result<Option<Value>> {
        for (stack, state) in &self.earlier {
            let gives = |(name, output): &(&String, &Output)| match read {
                Read::Export(export) => {
                    stack.key.region == self.state.key.region && output.export.as_ref() == Some(export)
                }
                Read::Output { stack: key, name: wanted, role: None } => *key == stack.key && wanted == *name,
                _ => false,
            };
            if let Some((name, output)) = stack.outputs.iter().find(gives) {
                let stored = || state.outputs.get(name).map(|output| output.value.clone());
                return Ok(if output.value.has_unknown() { stored() } else { Some(output.value.clone()) });
            }
        }
        Ok(match read {
            Read::Resource { address, attribute } => {
                self.state.resources.get(address).and_then(|record| record.attributes.get(attribute).cloned())
            }
            _ => self.outside.supply(&self.state.key, read).await?.map(|supplied| supplied.value),
        })
    }

    async fn listing(&self, type_name: &TypeName) -> Listing {
        let listed: Result<_, Error> = lookup::list_resources(&self.regional.session, type_name, None).await;
        listed.map_or(Listing::Unavailable, Listing::Resources)
    }
}
