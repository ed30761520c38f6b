//! The words and flags that say which stacks of which source are meant.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::arguments::follows_a_parameter;
use super::flags::pair;
use super::help::headings;
use crate::assembly::{AppOptions, Pattern, Picks};
use crate::error::{Error, Result};
use crate::redact::MASK;
use crate::source::{Selection, SourceKind, classify};

const TEMPLATE_ENDINGS: [&str; 4] = ["json", "template", "yaml", "yml"];

#[derive(Args)]
pub struct Source {
    /// A template, a folder with cloudlane.toml, cdk.json or template.yaml, or a cloud assembly [default: the current folder]; then stacks of an app
    #[arg(value_name = "SOURCE | STACK", value_hint = ValueHint::AnyPath)]
    pub words: Vec<PathBuf>,
    /// The name of a template's stack, or a stack to select from an app [default for an app: all]
    #[arg(long = "stack", value_name = "NAME")]
    pub stacks: Vec<String>,
    /// The stacks that are in no stage
    #[arg(long, help_heading = headings::CDK)]
    all: bool,
    /// Bring no other stack along
    #[arg(short, long, help_heading = headings::CDK)]
    exclusively: bool,
    #[arg(from_global)]
    env: Option<String>,
    #[command(flatten)]
    app: AppFlags,
}

/// How an app is run.
#[derive(Args)]
pub struct AppFlags {
    /// A context value
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = pair, help_heading = headings::CDK)]
    context: Vec<(String, String)>,
    /// The command that runs the app, or a cloud assembly
    #[arg(short, long, value_name = "COMMAND", help_heading = headings::CDK)]
    app: Option<String>,
    /// Where the app writes its assembly [default: cdk.out]
    #[arg(short, long, value_name = "FOLDER", value_hint = ValueHint::DirPath, help_heading = headings::CDK)]
    output: Option<PathBuf>,
    /// Stop if the app needs a look-up that is not saved
    #[arg(long, help_heading = headings::CDK)]
    no_lookups: bool,
    #[arg(long, hide = true)]
    build: Option<String>,
    #[command(flatten)]
    _ignored: WithoutEffect,
}

/// The CDK's flags for what cloudlane does not print or send anyway.
#[derive(Args)]
struct WithoutEffect {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ci: Option<bool>,
    #[arg(long, hide = true, value_parser = ["bar", "events", "errors-only"])]
    progress: Option<String>,
    #[arg(long, hide = true)]
    no_notices: bool,
    #[arg(long, hide = true, alias = "no-telemetry")]
    no_version_reporting: bool,
    #[arg(long, hide = true)]
    toolkit_stack_name: Option<String>,
    #[arg(short, long, hide = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

impl AppFlags {
    pub fn options(&self) -> AppOptions {
        AppOptions {
            command: self.app.clone(),
            build: self.build.clone(),
            output: self.output.clone(),
            context: self.context.clone(),
            no_lookups: self.no_lookups,
        }
    }
}

impl Source {
    /// Whether only `--stack` says what is meant.
    pub fn has_only_names(&self) -> bool {
        self.words.is_empty() && self.app.app.is_none()
    }

    pub fn selection(&self) -> Result<Selection> {
        // In `-p A=1 B=2` the second pair lands here, and its value may be a secret.
        for word in self.words.iter().filter(|word| !word.exists()) {
            if let Some((name, _)) = word.to_string_lossy().split_once('=') {
                let stray = Error::bad_input(format!("{name}={MASK} is taken for the SOURCE, and does not exist"));
                return Err(stray.help("give each parameter its own flag: -p A=1 -p B=2"));
            }
        }
        let (source, patterns) = match self.words.split_first() {
            Some((first, rest)) if self.is_source(first) => (first.clone(), rest),
            _ => (".".into(), self.words.as_slice()),
        };
        let shown = |word: &Path| if follows_a_parameter(word) { MASK.to_owned() } else { word.display().to_string() };
        if let Some(word) = patterns.first().filter(|_| matches!(classify(&source), Ok(SourceKind::Template(_)))) {
            let stray =
                format!("unexpected argument '{}': a template makes one stack, which --stack names", shown(word));
            return Err(Error::bad_input(stray).help("each parameter is one word after its own flag: -p A=1 -p B=2"));
        }
        let patterns = patterns.iter().map(|word| Pattern::new(&word.to_string_lossy(), &shown(word)));
        let patterns = patterns.collect::<Result<_>>()?;
        let picks = Picks { patterns, top_level: self.all, exclusively: self.exclusively };
        Ok(Selection { source, stacks: self.stacks.clone(), picks, app: self.app.options(), env: self.env.clone() })
    }

    /// Where there are no stacks to select, even a word that names nothing is a mistaken SOURCE.
    fn is_source(&self, word: &Path) -> bool {
        if self.app.app.is_some() {
            return false;
        }
        let has_stacks = classify(Path::new(".")).is_ok_and(|kind| !matches!(kind, SourceKind::Template(_)));
        let looks_like_a_path = word.is_absolute()
            || word.starts_with(".")
            || word.starts_with("..")
            || word.extension().is_some_and(|ending| TEMPLATE_ENDINGS.iter().any(|known| ending == *known));
        let holds_resources = |file: &Path| {
            crate::template::Template::read(file).is_ok_and(|template| !template.resource_types().is_empty())
        };
        !has_stacks
            || looks_like_a_path
            || if word.is_file() { word.ends_with("cdk.json") || holds_resources(word) } else { classify(word).is_ok() }
    }
}
