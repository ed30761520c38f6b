//! From what the user names on the command line to the stacks that it stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::assembly::{self, Assembly, Closure, SourceKind, StackArtifact};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Environment, StackKey, StackName};
use crate::stack::{Settings, Tags};
use crate::template::{Parameters, Template};

pub struct Selection {
    pub source: PathBuf,
    /// The name of a template's stack, or patterns that pick stacks of an app.
    pub stacks: Vec<String>,
    /// CDK context values.
    pub context: Vec<(String, String)>,
}

/// What the user says of the stacks, besides their source.
#[derive(Clone, Default)]
pub struct Wishes {
    /// In an app, `Stack:Name` is for one stack and `Name` for each that declares it.
    pub parameters: Parameters,
    /// `None` keeps those that a template's stack has.
    pub tags: Option<Tags>,
    pub termination_protection: Option<bool>,
    pub without_signals: bool,
}

/// One stack to compile.
pub struct Unit {
    pub key: StackKey,
    pub template: Arc<Template>,
    pub given: Parameters,
    pub after: BTreeSet<StackKey>,
    pub artifact: Option<StackArtifact>,
}

impl Unit {
    pub fn of_template(key: StackKey, template: Template, given: Parameters) -> Self {
        Self { key, template: Arc::new(template), given, after: BTreeSet::new(), artifact: None }
    }

    pub(super) fn settings(&self, stored: &Settings, wishes: &Wishes) -> Settings {
        let mut settings = stored.clone();
        match &self.artifact {
            Some(artifact) => {
                settings.tags =
                    artifact.tags.clone().into_iter().chain(wishes.tags.clone().unwrap_or_default()).collect();
                settings.notification_arns.clone_from(&artifact.notification_arns);
                settings.termination_protection = artifact.termination_protection;
            }
            None => settings.tags = wishes.tags.clone().unwrap_or(settings.tags),
        }
        settings.termination_protection = wishes.termination_protection.unwrap_or(settings.termination_protection);
        settings
    }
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
    pub async fn units(
        &self,
        environment: &Environment,
        check: AccountCheck,
        parameters: &Parameters,
    ) -> Result<Vec<Unit>> {
        let assembly = match assembly::classify(&self.source)? {
            SourceKind::Template(path) => {
                let (template, key) = (Template::read(&path)?, self.only_stack(environment, &path)?);
                return Ok(vec![Unit::of_template(key, template, parameters.clone())]);
            }
            SourceKind::Assembly(folder) => Assembly::read(&folder)?,
            SourceKind::App(folder) => Assembly::synthesize(&folder, environment, &self.context).await?,
        };
        let mut unused: BTreeSet<&str> = parameters.keys().map(String::as_str).collect();
        let (mut units, mut declared) = (Vec::new(), BTreeSet::new());
        for artifact in assembly.select(&self.stacks, Closure::WithDependencies)? {
            let template = Template::read(&artifact.template)?;
            let mut given: Parameters =
                artifact.parameters.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
            for name in template.parameter_names() {
                for spelling in [name.to_owned(), format!("{}:{name}", artifact.name)] {
                    given.extend(parameters.get(&spelling).map(|value| (name.to_owned(), value.clone())));
                    unused.remove(spelling.as_str());
                    declared.insert(spelling);
                }
            }
            let key_of = |name: &StackName, region: &Option<_>| StackKey {
                name: name.clone(),
                region: region.clone().unwrap_or_else(|| environment.region.clone()),
            };
            let after = artifact.after.iter().map(|(name, region)| key_of(name, region)).collect();
            let unit = Unit::of_template(key(artifact, environment, check)?, template, given);
            units.push(Unit { after, artifact: Some(artifact.clone()), ..unit });
        }
        let unknown = unused.iter().map(|name| {
            Diagnostic::error(format!("no selected stack has a parameter {name}"))
                .suggest(name, declared.iter().map(String::as_str))
        });
        if !unused.is_empty() {
            return Err(Error::new(ErrorKind::BadInput, unknown));
        }
        check_distinct(units.iter().map(|unit| &unit.key))?;
        Ok(units)
    }

    /// Only the stacks that were named, or all of an app's: destroying one never brings others along.
    pub async fn keys(&self, environment: &Environment, check: AccountCheck) -> Result<Vec<StackKey>> {
        let assembly = match assembly::classify(&self.source)? {
            SourceKind::Template(path) if self.stacks.is_empty() => return Err(needs_a_name(&path)),
            SourceKind::Template(_) => return named(&self.stacks, environment),
            SourceKind::Assembly(folder) => Assembly::read(&folder)?,
            SourceKind::App(folder) => Assembly::synthesize(&folder, environment, &self.context).await?,
        };
        let artifacts = assembly.select(&self.stacks, Closure::Alone)?;
        let keys =
            artifacts.into_iter().map(|artifact| key(artifact, environment, check)).collect::<Result<Vec<_>>>()?;
        check_distinct(keys.iter()).map(|()| keys)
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
        Ok(StackKey { name, region: environment.region.clone() })
    });
    keys.collect()
}

fn needs_a_name(template: &Path) -> Error {
    Error::bad_input(format!("{} is a template, so its stack needs a name", template.display()))
        .help("pass --stack NAME")
}

fn key(artifact: &StackArtifact, caller: &Environment, check: AccountCheck) -> Result<StackKey> {
    if let Some(account) =
        artifact.account.as_ref().filter(|account| check == AccountCheck::Strict && **account != caller.account)
    {
        let (name, ours) = (&artifact.name, &caller.account);
        return Err(Error::bad_input(format!(
            "stack {name} is for account {account}, but the credentials are for {ours}"
        ))
        .help("select one account's stacks with --stack, and its credentials with --profile"));
    }
    Ok(StackKey {
        name: artifact.name.clone(),
        region: artifact.region.clone().unwrap_or_else(|| caller.region.clone()),
    })
}

fn check_distinct<'a>(mut keys: impl Iterator<Item = &'a StackKey>) -> Result<()> {
    let mut seen = BTreeSet::new();
    keys.find(|key| !seen.insert(*key)).map_or(Ok(()), |key| {
        Err(Error::bad_input(format!("the app has two stacks named {key} in {}", key.region))
            .help("select one of them with --stack"))
    })
}
