//! From what the user names on the command line to the stacks that it stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{SourceKind, StackSource, cdk, classify};
use crate::assembly::{Assembly, Closure};
use crate::error::{Error, Result};
use crate::names::{Environment, StackKey};
use crate::template::{Parameters, Template};

pub struct Selection {
    pub source: PathBuf,
    /// The name of a template's stack, or patterns that pick stacks of an app.
    pub stacks: Vec<String>,
    /// CDK context values.
    pub context: Vec<(String, String)>,
}

/// Whether a stack that an app ties to an account must be in the caller's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccountCheck {
    Strict,
    /// Nothing is deployed to a real account.
    Waived,
}

impl Selection {
    /// The selected stacks and those that they depend on, in dependency order.
    pub async fn sources(
        &self,
        environment: &Environment,
        check: AccountCheck,
        parameters: &Parameters,
    ) -> Result<Vec<StackSource>> {
        let assembly = match classify(&self.source)? {
            SourceKind::Template(path) => {
                let (template, key) = (Template::read(&path)?, self.only_stack(environment, &path)?);
                return Ok(vec![StackSource::of_template(key, template, parameters.clone())]);
            }
            SourceKind::Assembly(folder) => Assembly::read(&folder)?,
            SourceKind::App(folder) => Assembly::synthesize(&folder, environment, &self.context).await?,
        };
        cdk::sources(
            &assembly.select(&self.stacks, Closure::WithDependencies, environment)?,
            environment,
            check,
            parameters,
        )
    }

    /// Only the stacks that were named, or all of an app's: destroying one never brings others along.
    pub async fn keys(&self, environment: &Environment, check: AccountCheck) -> Result<Vec<StackKey>> {
        let assembly = match classify(&self.source)? {
            SourceKind::Template(path) if self.stacks.is_empty() => return Err(needs_a_name(&path)),
            SourceKind::Template(_) => return named(&self.stacks, environment),
            SourceKind::Assembly(folder) => Assembly::read(&folder)?,
            SourceKind::App(folder) => Assembly::synthesize(&folder, environment, &self.context).await?,
        };
        let artifacts = assembly.select(&self.stacks, Closure::Alone, environment)?;
        artifacts.into_iter().map(|artifact| cdk::key(artifact, environment, check)).collect()
    }

    fn only_stack(&self, environment: &Environment, template: &Path) -> Result<StackKey> {
        match named(&self.stacks, environment)?.as_slice() {
            [] => Err(needs_a_name(template)),
            [key] => Ok(key.clone()),
            _ => Err(Error::bad_input("a template makes one stack, but --stack was given more than once")),
        }
    }
}

/// The stacks of these names in the default region, each once.
pub fn named(names: &[String], environment: &Environment) -> Result<Vec<StackKey>> {
    let keys = names.iter().collect::<BTreeSet<_>>().into_iter().map(|name| {
        let name = name.parse().map_err(|rule| Error::bad_input(format!("{name:?} is not a stack name: {rule}")))?;
        Ok(StackKey::new(name, environment))
    });
    keys.collect()
}

fn needs_a_name(template: &Path) -> Error {
    Error::bad_input(format!("{} is a template, so its stack needs a name", template.display()))
        .help("pass --stack NAME")
}
