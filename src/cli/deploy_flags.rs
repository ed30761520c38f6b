//! The flags of `cdk deploy` that `deploy` takes too.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use serde_json::json;

use super::flags::check_writable;
use super::help::headings;
use super::render::outputs;
use crate::apply::StackReport;
use crate::assembly::{AppSettings, Approval};
use crate::engine::{Consent, Options};
use crate::error::{Diagnostic, Error, Result};
use crate::files::unwritable;
use crate::redact::Redactor;
use crate::state::RunOutcome;

#[derive(Args)]
pub struct CdkDeploy {
    /// When to ask first; broadening asks only if access widens [default: any-change]
    #[arg(long, value_name = "WHEN", value_parser = approval(), help_heading = headings::CDK)]
    require_approval: Option<Approval>,
    /// Write the stacks' outputs to this file, as JSON
    #[arg(short = 'O', long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = headings::CDK)]
    outputs_file: Option<PathBuf>,
    #[arg(long, hide = true, alias = "hotswap-fallback")]
    hotswap: bool,
    #[arg(short, long, hide = true)]
    force: bool,
    /// The third method only prepares a deploy, so it must not pass for one of these
    #[arg(short, long, hide = true, value_parser = ["direct", "change-set"])]
    method: Option<String>,
    #[arg(long, hide = true, aliases = ["no-asset-parallelism", "asset-prebuild", "no-asset-prebuild"], overrides_with = "asset_parallelism")]
    asset_parallelism: bool,
}

impl CdkDeploy {
    /// `--yes` has given its consent already, and wins.
    pub fn options(&self, settings: &AppSettings, options: Options) -> Options {
        match self.require_approval.or(settings.require_approval).unwrap_or_default() {
            Approval::Never => Options { consent: Consent::Given, ..options },
            approval => Options { approval, ..options },
        }
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        let unhonoured = [
            (self.hotswap, "--hotswap has no effect: this is a full deploy", "--fast is the nearest to it"),
            (
                self.force,
                "--force has no effect: what has not changed is left alone",
                "--revert-drift undoes changes made by hand",
            ),
        ];
        unhonoured
            .into_iter()
            .filter(|(given, ..)| *given)
            .map(|(_, what, help)| Diagnostic::warning(what).help(help))
            .collect()
    }

    /// Makes sure before the deploy that the file can be written after it.
    pub fn outputs_file(&self, settings: &AppSettings) -> Result<Option<OutputsFile>> {
        let Some(path) = self.outputs_file.as_ref().or(settings.outputs_file.as_ref()) else { return Ok(None) };
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.map_err(|error| Error::bad_input(format!("{} cannot be written: {}", path.display(), error.kind())))?;
        check_writable(path).map(|()| Some(OutputsFile(path.clone())))
    }
}

pub struct OutputsFile(PathBuf);

impl OutputsFile {
    /// As in the CDK, it has the stacks that were deployed and have outputs, even if another failed.
    pub fn write(&self, stacks: &[StackReport], redactor: &Redactor) -> Result<()> {
        let deployed = stacks
            .iter()
            .filter(|stack| matches!(stack.outcome, RunOutcome::Succeeded | RunOutcome::CleanupIncomplete));
        let mut deployed = deployed.peekable();
        // A run that deployed nothing leaves the last outputs true.
        if deployed.peek().is_none() {
            return Ok(());
        }
        let outputs = deployed.map(|stack| (stack.key.to_string(), outputs::values(&stack.outputs, redactor)));
        let outputs: BTreeMap<_, _> = outputs.filter(|(_, values)| !values.is_empty()).collect();
        fs::write(&self.0, format!("{:#}\n", json!(outputs))).map_err(|cause| unwritable(&self.0, cause))
    }
}

fn approval() -> impl TypedValueParser<Value = Approval> {
    PossibleValuesParser::new(["never", "any-change", "broadening"])
        .try_map(|word| serde_json::from_value::<Approval>(json!(word)))
}
