//! The top of the command line.

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches};

use super::commands::Command;
use super::context::Global;
use super::help;
use super::screen::{Screen, Stream};
use super::text::Line;
use crate::error::{Error, ErrorKind, Result};
use crate::redact::MASK;

const EPILOGUE: &str = "\
Examples:
  cloudlane deploy shop.yaml --stack shop --local   Try a template, with no AWS account
  cloudlane plan shop.yaml --stack shop             See what a deploy would change
  cloudlane deploy                                  Deploy the SAM app, CDK app or project here

Environment:
  CLOUDLANE_STATE           The default for --state
  CLOUDLANE_LEASE_SECONDS   How long a lock outlives its last renewal [default: 60]
  AWS_*                     As in the AWS CLI
  RUST_LOG, NO_COLOR        As usual

Exit codes:
  0 done   1 failed   2 bad input   3 refused by a guard   4 locked   5 differences found";

/// Deploys CloudFormation templates, SAM apps and CDK apps straight through the AWS Cloud Control API
#[derive(Parser)]
#[command(name = "cloudlane", bin_name = "cloudlane", version, max_term_width = 110, after_help = EPILOGUE)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

impl Arguments {
    /// `None` if only help or the version was asked for.
    pub fn read(screen: &Screen) -> Result<Option<Self>> {
        let words: Vec<OsString> = std::env::args_os().collect();
        let reordered =
            |error| with_command_first(&words).find_map(|words| Self::parse_words(&words).ok()).ok_or(error);
        let mut error = match Self::parse_words(&words).or_else(reordered) {
            Ok(arguments) => return Ok(Some(arguments)),
            Err(error) => error,
        };
        if !error.use_stderr() {
            screen.note_delivery(error.print());
            return Ok(None);
        }
        if words.iter().any(|word| word.to_string_lossy().starts_with("-p") || word == "--parameter") {
            mask_stray_word(&mut error);
        }
        screen.print(Stream::Messages, error.to_string().lines().map(Line::of));
        Err(Error::new(ErrorKind::BadInput, []))
    }

    fn parse_words(words: &[OsString]) -> Result<Self, clap::Error> {
        Self::from_arg_matches(&help::with_groups(Self::command()).try_get_matches_from(words)?)
    }
}

/// The CDK takes flags before the command too. Any word may be the command, so each is tried in turn.
fn with_command_first(words: &[OsString]) -> impl Iterator<Item = Vec<OsString>> {
    let starts_with_flag = words.get(1).is_some_and(|word| word.to_string_lossy().starts_with('-'));
    let asks_for_text = words.iter().any(|word| ["-h", "--help", "-V", "--version"].iter().any(|flag| word == flag));
    (2..words.len()).filter(move |_| starts_with_flag && !asks_for_text).map(|position| {
        let mut words = words.to_vec();
        let command = words.remove(position);
        words.insert(1, command);
        words
    })
}

/// Whether a positional word may be the rest of a parameter's value that lacked its quotes.
pub fn follows_a_parameter(word: &std::path::Path) -> bool {
    let is_flag = |word: &OsString| ["-p", "--parameter"].iter().any(|flag| word.to_string_lossy().starts_with(flag));
    std::env::args_os().skip_while(|word| !is_flag(word)).any(|later| later == word.as_os_str())
}

/// In `-p Password hunter2` and `-p A=1 B=2`, the word that is left over may be a secret.
fn mask_stray_word(error: &mut clap::Error) {
    if error.kind() == clap::error::ErrorKind::UnknownArgument
        && matches!(error.get(ContextKind::InvalidArg), Some(ContextValue::String(word)) if !word.starts_with('-'))
    {
        error.insert(ContextKind::InvalidArg, ContextValue::String(MASK.to_owned()));
        let tip = "each parameter is one word after its own flag: -p A=1 -p B=2";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
}
