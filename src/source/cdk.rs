//! The selected stacks of a cloud assembly, and their sources.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use super::{SourceSettings, StackSource};
use crate::assembly::{Assembly, Closure, StackArtifact, Wanted};
use crate::assets::fill_placeholders;
use crate::aws::{BootstrapRoles, Cloud};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{AccountId, Environment, StackKey};
use crate::template::{Parameters, Template};

pub struct AppStacks {
    assembly: Assembly,
    /// Of every stack of the assembly.
    keys: Vec<StackKey>,
    chosen: BTreeSet<usize>,
    is_everything: bool,
    caller: AccountId,
}

impl AppStacks {
    pub fn select(
        assembly: Assembly,
        wanted: Wanted<'_>,
        closure: Closure,
        caller: &Environment,
        cloud: Cloud<'_>,
    ) -> Result<Self> {
        let key = |stack: &StackArtifact| {
            let account = stack.account.as_ref().filter(|_| !matches!(cloud, Cloud::Local(_)));
            let (account, region) =
                (account.unwrap_or(&caller.account), stack.region.as_ref().unwrap_or(&caller.region));
            StackKey::new(stack.name.clone(), &Environment { account: account.clone(), region: region.clone() })
        };
        let mut keys: Vec<StackKey> = assembly.stacks.iter().map(key).collect();
        StackKey::tell_apart(&mut keys);
        let chosen = assembly.select(wanted, closure, &keys)?;
        Ok(Self { assembly, keys, chosen, is_everything: wanted.is_everything(), caller: caller.account.clone() })
    }

    /// In dependency order.
    pub fn iter(&self) -> impl Iterator<Item = (&StackArtifact, &StackKey)> {
        self.chosen.iter().filter_map(|position| self.assembly.stacks.get(*position).zip(self.keys.get(*position)))
    }

    pub fn keys(&self) -> Vec<StackKey> {
        self.iter().map(|(_, key)| key.clone()).collect()
    }

    /// Gets credentials for every stack's account, or fails.
    pub async fn enter(&self, cloud: Cloud<'_>) -> Result<()> {
        self.check_names_are_distinct()?;
        let Cloud::Aws(identities) = cloud else { return Ok(()) };
        let accounts: BTreeSet<_> = self.iter().map(|(_, key)| &key.account).collect();
        let foreign = || self.iter().filter(|(_, key)| !identities.has_credentials_for(&key.account));
        if self.is_everything && (accounts.len() > 1 || foreign().next().is_some()) {
            let stacks: Vec<String> =
                self.iter().map(|(stack, key)| format!("{} in {}", stack.path, key.account)).collect();
            let message =
                format!("no stack was selected, and not all are in the caller's account: {}", stacks.join(", "));
            return Err(Error::bad_input(message).help("name the stacks, or select every one with '**'"));
        }
        let mut entrances = BTreeMap::new();
        for (stack, key) in foreign() {
            let roles = stack.roles.as_ref().map(|roles| filled(roles, &key.environment()));
            if let Some((other, _)) =
                entrances.insert(key.environment(), (&stack.path, roles.clone())).filter(|(_, other)| *other != roles)
            {
                let message = format!("{other} and {} name different roles in one account and region", stack.path);
                return Err(
                    Error::bad_input(message).help("select them in separate runs, or add a --profile for the account")
                );
            }
        }
        let entries = entrances.iter().map(|(environment, (_, roles))| identities.enter(environment, roles.as_ref()));
        try_join_all(entries).await.map(drop)
    }

    fn check_names_are_distinct(&self) -> Result<()> {
        let mut paths = BTreeMap::new();
        all_well(self.iter().filter_map(|(StackArtifact { path, name, .. }, key)| {
            let other = paths.insert(key, path)?;
            let message = format!("{other} and {path} are both named {name}, in the same account and region");
            Some(Diagnostic::error(message).help("give one another stackName, or select one by its path"))
        }))
    }

    /// The errors that the app itself reports.
    pub fn check_annotations(&self) -> Result<()> {
        all_well(self.iter().flat_map(|(stack, _)| stack.errors.iter().cloned()))
    }

    /// The CDK takes no selection to mean the top level, which is often a pipeline that deploys the stages.
    pub fn stages_warning(&self) -> Option<Diagnostic> {
        let staged: Vec<&str> =
            self.iter().filter(|(stack, _)| stack.is_in_stage).map(|(stack, _)| &*stack.path).collect();
        (self.is_everything && !staged.is_empty() && staged.len() < self.chosen.len()).then(|| {
            Diagnostic::warning(format!(
                "no stack was selected, so those of stages are included: {}",
                staged.join(", ")
            ))
            .help("pass --all for the top level alone, or '**' for every stack")
        })
    }

    pub(super) fn sources(&self, parameters: &Parameters) -> Result<Vec<StackSource>> {
        self.check_annotations()?;
        let (mut sources, mut declared, mut warning) = (Vec::new(), BTreeSet::new(), self.stages_warning());
        for (artifact, key) in self.iter() {
            let template = Template::read(&artifact.template)?;
            let mut given: Parameters =
                artifact.parameters.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
            let prefixes = key.spellings().into_iter().chain([artifact.path.clone()]).map(|stack| stack + ":");
            for prefix in [String::new()].into_iter().chain(prefixes) {
                for name in template.parameter_names() {
                    let spelling = format!("{prefix}{name}");
                    given.extend(parameters.get(&spelling).map(|value| (name.to_owned(), value.clone())));
                    declared.insert(spelling);
                }
            }
            let roles = artifact
                .roles
                .as_ref()
                .filter(|_| key.account != self.caller)
                .map(|roles| filled(roles, &key.environment()));
            let roles = roles.into_iter().flat_map(|roles| [roles.deploy].into_iter().chain(roles.lookup));
            sources.push(StackSource {
                after: artifact.dependencies.iter().filter_map(|position| self.keys.get(*position)).cloned().collect(),
                settings: Some(SourceSettings {
                    tags: artifact.tags.clone(),
                    notification_arns: Some(artifact.notification_arns.clone()),
                    termination_protection: Some(artifact.termination_protection),
                }),
                assets: artifact.assets.clone(),
                local_templates: artifact.plain_files.clone(),
                construct_paths: artifact.construct_paths.clone(),
                foreign_roles: roles.map(|role| role.arn).collect(),
                bootstrap: artifact.bootstrap.clone(),
                warnings: warning.take().into_iter().chain(artifact.warnings.clone()).collect(),
                ..StackSource::of_template(key.clone(), template, given)
            });
        }
        all_well(parameters.keys().filter(|name| !declared.contains(*name)).map(|name| {
            Diagnostic::error(format!("no selected stack has a parameter {name}"))
                .suggest(name, declared.iter().map(String::as_str))
        }))?;
        Ok(sources)
    }
}

fn filled(roles: &BootstrapRoles, environment: &Environment) -> BootstrapRoles {
    let mut roles = roles.clone();
    let assumed = [&mut roles.deploy].into_iter().chain(&mut roles.lookup).map(|role| &mut role.arn);
    assumed.chain(&mut roles.execution).for_each(|arn| *arn = fill_placeholders(arn, environment));
    roles
}

fn all_well(mistakes: impl Iterator<Item = Diagnostic>) -> Result<()> {
    let mistakes: Vec<Diagnostic> = mistakes.collect();
    if mistakes.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
}
