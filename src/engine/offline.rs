//! Compiling with no credentials and no network, for the commands that only look at a template.

use std::collections::BTreeSet;

use super::OfflineHost;
use super::compile::{World, compile};
use crate::aws::Cloud;
use crate::catalog::Catalog;
use crate::error::{Error, ErrorKind, Result};
use crate::names::{Address, Environment, Region, TypeName};
use crate::source::{Expander, Selection, StackOverrides, StackSource};
use crate::stack::Settings;
use crate::template::{Compiled, Inputs, Listing, MissingParameters, SsmFact, Template};
use crate::value::{Reference, Value};

/// The result is fit to look at, not to deploy: what only the account knows is assumed.
pub async fn compile_offline(
    selection: &Selection,
    overrides: &StackOverrides,
    environment: &Environment,
    host: &OfflineHost<'_>,
) -> Result<Vec<(StackSource, Compiled)>> {
    let (mut stacks, mut mistakes) = (Vec::new(), Vec::new());
    for source in selection.sources(environment, Cloud::Offline, &overrides.parameters).await? {
        let inputs = Inputs {
            environment: &source.key.environment(),
            name: &source.key.name,
            stack_id: None,
            given: &source.given,
            settings: source.settings(&Settings::default(), overrides),
            without_signals: overrides.without_signals,
            missing_parameters: MissingParameters::Assume,
        };
        let expander = Expander {
            source: &source,
            options: &overrides.expanding,
            host,
            missing_parameters: inputs.missing_parameters,
        };
        match compile(&expander, &inputs, &Offline).await {
            Ok((compiled, _)) => stacks.push((source, compiled)),
            Err(error) if error.kind == ErrorKind::BadInput => mistakes.extend(error.diagnostics),
            Err(error) => return Err(error),
        }
    }
    if mistakes.is_empty() { Ok(stacks) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
}

struct Offline;

impl World for Offline {
    async fn schemas(&self, _: &BTreeSet<TypeName>) -> Catalog {
        crate::provider::with_direct_types(Catalog::default())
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

    async fn guess(&self, _: &Reference) -> Result<Option<Value>> {
        Ok(None)
    }

    async fn listing(&self, _: &TypeName) -> Listing {
        Listing::Unavailable
    }
}
