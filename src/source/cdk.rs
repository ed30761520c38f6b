//! The stacks of a cloud assembly as sources.

use std::collections::BTreeSet;

use super::{AccountCheck, SourceSettings, StackSource};
use crate::assembly::StackArtifact;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Environment, Region, StackKey, StackName};
use crate::template::{Parameters, Template};

pub(super) fn sources(
    artifacts: &[&StackArtifact],
    caller: &Environment,
    check: AccountCheck,
    parameters: &Parameters,
) -> Result<Vec<StackSource>> {
    let (mut sources, mut declared) = (Vec::new(), BTreeSet::new());
    for artifact in artifacts {
        let template = Template::read(&artifact.template)?;
        let mut given: Parameters =
            artifact.parameters.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        for name in template.parameter_names() {
            for spelling in [name.to_owned(), format!("{}:{name}", artifact.name)] {
                given.extend(parameters.get(&spelling).map(|value| (name.to_owned(), value.clone())));
                declared.insert(spelling);
            }
        }
        sources.push(StackSource {
            after: artifact.after.iter().map(|(name, region)| key_in(name, region.as_ref(), caller)).collect(),
            settings: Some(SourceSettings {
                tags: artifact.tags.clone(),
                notification_arns: artifact.notification_arns.clone(),
                termination_protection: artifact.termination_protection,
            }),
            assets: artifact.assets.clone(),
            local_templates: artifact.plain_files.clone(),
            construct_paths: artifact.construct_paths.clone(),
            bootstrap: artifact.bootstrap.clone(),
            warnings: artifact.warnings.clone(),
            ..StackSource::of_template(key(artifact, caller, check)?, template, given)
        });
    }
    let unknown = parameters.keys().filter(|name| !declared.contains(*name)).map(|name| {
        Diagnostic::error(format!("no selected stack has a parameter {name}"))
            .suggest(name, declared.iter().map(String::as_str))
    });
    let unknown: Vec<Diagnostic> = unknown.collect();
    if unknown.is_empty() { Ok(sources) } else { Err(Error::new(ErrorKind::BadInput, unknown)) }
}

pub(super) fn key(artifact: &StackArtifact, caller: &Environment, check: AccountCheck) -> Result<StackKey> {
    if let Some(account) =
        artifact.account.as_ref().filter(|account| check == AccountCheck::Strict && **account != caller.account)
    {
        let (name, ours) = (&artifact.name, &caller.account);
        return Err(Error::bad_input(format!(
            "stack {name} is for account {account}, but the credentials are for {ours}"
        ))
        .help("select one account's stacks with --stack, and its credentials with --profile"));
    }
    Ok(key_in(&artifact.name, artifact.region.as_ref(), caller))
}

fn key_in(name: &StackName, region: Option<&Region>, caller: &Environment) -> StackKey {
    StackKey { region: region.unwrap_or(&caller.region).clone(), ..StackKey::new(name.clone(), caller) }
}
