//! Compiling with no credentials and no network, for the commands that only look at a template.

use std::collections::BTreeSet;

use super::compile::{World, compile};
use super::source::AccountCheck;
use super::{Selection, Unit, Wishes};
use crate::catalog::Catalog;
use crate::error::{Error, ErrorKind, Result};
use crate::names::{Address, Environment, Region, TypeName};
use crate::stack::Settings;
use crate::template::{Compiled, Inputs, Listing, MissingParameters, SsmFact, Template};
use crate::value::{Read, Value};

/// The result is fit to look at, not to deploy: what only the account knows is assumed.
pub async fn compile_offline(
    selection: &Selection,
    wishes: &Wishes,
    environment: &Environment,
) -> Result<Vec<(Unit, Compiled)>> {
    let (mut stacks, mut mistakes) = (Vec::new(), Vec::new());
    for unit in selection.units(environment, AccountCheck::Waived, &wishes.parameters).await? {
        let inputs = Inputs {
            environment: &Environment { region: unit.key.region.clone(), ..environment.clone() },
            name: &unit.key.name,
            stack_id: None,
            given: &unit.given,
            settings: unit.settings(&Settings::default(), wishes),
            without_signals: wishes.without_signals,
            missing_parameters: MissingParameters::Assume,
        };
        match compile(&unit, &inputs, &Offline).await {
            Ok((compiled, _)) => stacks.push((unit, compiled)),
            Err(error) => mistakes.extend(error.diagnostics),
        }
    }
    if mistakes.is_empty() { Ok(stacks) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
}

struct Offline;

impl World for Offline {
    async fn schemas(&self, _: &BTreeSet<TypeName>) -> Catalog {
        Catalog::default()
    }

    /// As many as the largest region has.
    async fn zones(&self, region: &Region) -> Result<Vec<String>> {
        Ok(('a'..='f').map(|zone| format!("{region}{zone}")).collect())
    }

    async fn ssm_parameter(&self, _: &str) -> Result<SsmFact> {
        Ok(SsmFact::Later)
    }

    async fn template_at(&self, url: &str, _: &Address) -> Result<Template> {
        Err(Error::bad_input(format!("{url} cannot be read without the network"))
            .help("give the nested template as a local path, or use `cloudlane plan`"))
    }

    async fn guess(&self, _: &Read) -> Result<Option<Value>> {
        Ok(None)
    }

    async fn listing(&self, _: &TypeName) -> Listing {
        Listing::Unavailable
    }
}
