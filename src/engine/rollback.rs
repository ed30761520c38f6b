//! Deploying again what an earlier run deployed. What undoes a failed deploy is in `apply::rollback`.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

use super::job::{CompiledGoal, force, state_of};
use super::kept_source::{KeptSource, numbered};
use super::no_echo::SentValues;
use super::saved::no_echo_parameters;
use super::{Deployment, Engine, Job};
use crate::assets::{self, Artifact};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::plan::{GuardOverrides, Purpose, Target};
use crate::source::{StackOverrides, StackSource};
use crate::stack::Stack;
use crate::state::{Run, State};
use crate::template::{Parameters, Template};
use crate::value::{Secret, Value};

pub struct Rollback {
    pub(super) source: KeptSource<'static>,
    /// What the user allows. It has no sources.
    pub(super) flags: Deployment,
}

impl Rollback {
    pub(super) fn compile_goal(&self, states: &[State]) -> Result<CompiledGoal> {
        let mut stack = Stack::clone(&self.source.stack);
        let state = state_of(&stack.key, states)?;
        // Going back to older code is no reason to drop a guard that was set since.
        stack.settings.termination_protection = state.settings.termination_protection;
        let replace = &self.flags.replace;
        let guard_overrides = GuardOverrides {
            delete_first: replace.any_fixed_name,
            refactor: self.flags.refactor,
            ..GuardOverrides::default()
        };
        let targets = vec![Target::new(stack, state.clone(), Catalog::default())];
        let mut compiled = CompiledGoal::new(Purpose::Deploy, targets, guard_overrides);
        let mistakes: Vec<_> = replace.ids.iter().filter_map(|id| force(id, &mut compiled.goal.targets)).collect();
        if mistakes.is_empty() { Ok(compiled) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }
}

impl Engine<'_> {
    /// The job that goes back to run `to`, or else to the successful deploy before the last, and that run's number.
    pub async fn rollback(&self, key: &StackKey, to: Option<u64>, flags: Deployment) -> Result<(u64, Job)> {
        let state = self.load(key).await?.state;
        let (number, run) = choose(&state, to)?;
        let mut source = self.kept_source(key, number, run).await?;
        let given = &flags.overrides.parameters;
        let declared = source.template.iter().flat_map(|template| &template.no_echo);
        let mut secret = SentValues::of(&state).names;
        secret.extend(no_echo_parameters(&source.stack).into_keys().chain(declared).map(String::as_str));
        let as_then = &source.stack.settings.parameters;
        let is_new = |(name, text): &(&String, &SecretString)| {
            !secret.contains(name.as_str()) && as_then.get(*name).is_none_or(|then| then.value != text.expose_secret())
        };
        if let Some((name, _)) = given.iter().find(is_new) {
            let sources = vec![recompiled(&source, name, given)?];
            let overrides = StackOverrides { tags: Some(source.stack.settings.tags.clone()), ..flags.overrides };
            return Ok((number, Job::Deploy(Deployment { sources, overrides, ..flags })));
        }
        let values = given.iter().filter(|(name, _)| secret.contains(name.as_str()));
        let held = values
            .map(|(name, text)| Ok((name.clone(), self.held_secrets.hold_parameter(key, name, text.expose_secret())?)));
        let held = held.collect::<Result<_>>()?;
        take_no_echo_values(source.stack.to_mut(), held)?;
        let gone = assets::unpublished(&self.accounts.of(key)?.session, &key.environment(), &source.artifacts).await?;
        let job = Job::Rollback(Box::new(Rollback { source, flags }));
        self.check_not_needed(&job, number, &gone).await.map(|()| (number, job))
    }

    /// An artifact that is gone matters only if a resource that changes names it.
    async fn check_not_needed(&self, job: &Job, number: u64, gone: &[Artifact]) -> Result<()> {
        if gone.is_empty() {
            return Ok(());
        }
        let planned = self.plan(job).await?;
        let mut refusals = Vec::new();
        for (target, plan) in planned.goal.with_plans(&planned.plan) {
            for change in plan.changes.iter().filter(|change| !change.properties.is_empty()) {
                let properties = target.stack.resources.get(&change.address).map(|declared| &declared.properties);
                let texts: Vec<&str> = properties.into_iter().flat_map(Value::walk).filter_map(Value::as_str).collect();
                let needed = gone.iter().filter(|artifact| texts.iter().any(|text| artifact.is_named_in(text)));
                refusals.extend(needed.map(|artifact| {
                    let address = &change.address;
                    Diagnostic::error(format!("{artifact}, the artifact that {address} had in run {number}, is gone"))
                        .code("ARTIFACT_GONE")
                        .help("check out that version and deploy it, which publishes it again; nothing was changed")
                }));
            }
        }
        if refusals.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Refused, refusals)) }
    }
}

/// A value need not be the one that the run had: a password may have been rotated since.
fn take_no_echo_values(stack: &mut Stack, mut held: BTreeMap<String, Secret>) -> Result<()> {
    let read = no_echo_parameters(stack);
    let missing = read.keys().filter(|name| !held.contains_key(**name)).map(|name| {
        Diagnostic::error(format!("state does not hold the NoEcho parameter {name}"))
            .help(format!("give it again with -p {name}=VALUE"))
    });
    let missing: Vec<Diagnostic> = missing.collect();
    if !missing.is_empty() {
        return Err(Error::new(ErrorKind::BadInput, missing));
    }
    held.retain(|name, secret| read.get(name).is_some_and(|earlier| *earlier != secret));
    let successor = |leaf: &Value| match leaf {
        Value::Secret(secret) => held.get(secret.parameter_name()?).cloned().map(Value::from),
        _ => None,
    };
    let properties = stack.resources.values_mut().map(|declared| &mut declared.properties);
    for value in properties.chain(stack.outputs.values_mut().map(|output| &mut output.value)) {
        *value = value.substitute::<Error>(&mut |leaf| Ok(successor(leaf)))?;
    }
    stack.settings.no_echo_given.extend(held.into_keys());
    Ok(())
}

/// The last deploy counts even if it failed, so `deploy || rollback` never goes back two versions.
fn choose(state: &State, to: Option<u64>) -> Result<(u64, &Run)> {
    let key = &state.key;
    let history = format!("`cloudlane state history --stack {}` shows its runs", key.name);
    let Some(number) = to else {
        let mut earlier = state.runs().rev().filter(|(_, run)| run.is_deploy()).skip(1);
        return earlier.find(|(_, run)| run.has_deployed()).ok_or_else(|| {
            Error::bad_input(format!("stack {key} has no successful deploy before its last one")).help(history)
        });
    };
    let run = Some(numbered(state, number)?).filter(|run| run.has_deployed());
    run.map(|run| (number, run)).ok_or_else(|| {
        Error::bad_input(format!("run {number} of stack {key} is no deploy that succeeded")).help(history)
    })
}

/// The kept template with another value of the parameter `changed`, if it is whole without a checkout.
fn recompiled(source: &KeptSource<'_>, changed: &str, given: &Parameters) -> Result<StackSource> {
    let whole = source.template.as_ref().filter(|template| !template.masked && source.artifacts.is_empty());
    let whole = whole.ok_or_else(|| {
        Error::bad_input(format!("-p {changed} cannot be changed, since that run's template needs its checkout"))
            .help("here -p is only for NoEcho values")
    })?;
    let template = Template::parse("the kept template", whole.text.as_bytes())?;
    let as_then =
        source.stack.settings.parameters.iter().map(|(name, kept)| (name.clone(), kept.value.as_str().into()));
    let (after, reset) = (source.stack.after.clone(), template.parameter_names().map(str::to_owned).collect());
    let parameters = as_then.chain(given.clone()).collect();
    Ok(StackSource { after, reset, ..StackSource::of_template(source.stack.key.clone(), template, parameters) })
}
