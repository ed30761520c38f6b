//! What is kept of a deploy, to show its template and to go back to it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Engine, Job};
use crate::apply::Upload;
use crate::assets::Artifact;
use crate::error::{Diagnostic, Error, Result};
use crate::names::StackKey;
use crate::plan::{Goal, Plan};
use crate::redact::Redactor;
use crate::stack::Stack;
use crate::state::{self, Format, Journal, Run, SOURCES_KEPT, State};
use crate::template::{Template, no_echo_parameters};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeptSource<'a> {
    format: Format,
    /// Absent after a plan that was saved in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<KeptTemplate>,
    /// What it compiled to. Compiling it again would take today's files, macros and SSM parameters.
    pub stack: Cow<'a, Stack>,
    /// Where its code was published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeptTemplate {
    /// Without the defaults of NoEcho parameters.
    pub text: String,
    /// The text spelled a secret elsewhere too, which is now masked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// The names of its NoEcho parameters.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub no_echo: BTreeSet<String>,
}

impl KeptTemplate {
    /// The template must have been compiled, so that the redactor knows what it passes to nested NoEcho parameters.
    pub(super) fn of(template: &Template, redactor: &Redactor) -> Self {
        let written = template.text_without_no_echo_defaults();
        let text = redactor.scrub(&written);
        Self { masked: text != written, text, no_echo: no_echo_parameters(template).into_iter().collect() }
    }
}

impl Engine<'_> {
    /// For each stack that the job changes. A deploy is not failed for the sake of its record.
    pub(super) async fn keep_sources(
        &self,
        job: &Job,
        goal: &Goal,
        plan: &Plan,
        journals: &[&Journal],
        uploads: &[Upload],
    ) {
        let changing = goal.with_plans(plan).filter(|(_, planned)| planned.needs_applying());
        let kept = changing.map(async |(target, _)| {
            let key = target.key();
            let journal = journals.iter().find(|journal| journal.key() == key);
            let Some((journal, source)) = journal.zip(self.source_of(job, &target.stack, uploads)) else { return };
            let written = async { self.accounts.of(key)?.backend.keep_source(journal, state::encode(&source)?).await };
            if let Err(error) = written.await {
                let warning = Diagnostic::warning(format!("the source of stack {key} may not be kept: {error}"));
                self.warn([&warning.help("`cloudlane rollback` cannot return to this deploy without it")]);
            }
        });
        join_all(kept).await;
    }

    fn source_of<'s>(&self, job: &Job, stack: &'s Stack, uploads: &[Upload]) -> Option<KeptSource<'s>> {
        let own = uploads.iter().filter(|upload| upload.stacks.contains(&stack.key));
        let published = own.flat_map(|upload| upload.asset.artifacts()).collect();
        let (template, artifacts) = match job {
            Job::Deploy(deployment) => {
                let source = deployment.sources.iter().find(|source| source.key == stack.key)?;
                (Some(KeptTemplate::of(&source.template, &self.accounts.redactor)), published)
            }
            Job::Saved(saved) => {
                (saved.stacks.iter().find(|saved| saved.stack.key == stack.key)?.template.clone(), published)
            }
            Job::Rollback(rollback) => (rollback.source.template.clone(), rollback.source.artifacts.clone()),
            _ => return None,
        };
        Some(KeptSource { format: Format, template, stack: Cow::Borrowed(stack), artifacts })
    }

    /// The template of a run, or else of the last deploy that succeeded.
    pub async fn kept_template(&self, key: &StackKey, run: Option<u64>) -> Result<String> {
        let state = self.load(key).await?.state;
        let (number, run) = match run {
            Some(number) => (number, numbered(&state, number)?),
            None => state.runs().rfind(|(_, run)| run.has_deployed()).ok_or_else(|| {
                Error::bad_input(format!("no deploy of stack {key} has succeeded yet")).help("name a run with --run")
            })?,
        };
        let template = self.kept_source(key, number, run).await?.template;
        template.map(|template| template.text).ok_or_else(|| not_kept(key, number))
    }

    pub(super) async fn kept_source(&self, key: &StackKey, number: u64, run: &Run) -> Result<KeptSource<'static>> {
        let digest = run.source.as_deref().ok_or_else(|| not_kept(key, number))?;
        let bytes = self.accounts.of(key)?.backend.source(&key.name, digest).await?;
        let decoded = state::decode_as_stored(&bytes.ok_or_else(|| not_kept(key, number))?);
        decoded.map_err(|why| Error::failed(format!("the source of run {number} of stack {key} {why}")))
    }
}

pub(super) fn numbered(state: &State, number: u64) -> Result<&Run> {
    state.runs().find_map(|(known, run)| (known == number).then_some(run)).ok_or_else(|| {
        Error::bad_input(format!("stack {} has no run {number}", state.key))
            .help(format!("`cloudlane state history --stack {}` numbers its runs", state.key.name))
    })
}

fn not_kept(key: &StackKey, number: u64) -> Error {
    Error::bad_input(format!("the source of run {number} of stack {key} is not kept"))
        .help(format!("state keeps those of the last {SOURCES_KEPT} deploys, if this version of cloudlane made them"))
}
