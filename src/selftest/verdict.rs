//! What trying an assumption comes to.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Serialize;

use crate::aws::CallError;
use crate::error::Error;
use crate::provider::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Holds,
    Broken,
    Untested,
}

#[derive(Debug)]
pub struct Finding {
    pub assumption: &'static str,
    pub verdict: Verdict,
    /// Names no account, role or user.
    pub detail: String,
    pub took: Duration,
    /// What to do without a broken assumption.
    pub advice: Option<&'static str>,
}

/// What was seen, if the assumption holds.
pub(super) type Trial = Result<String, Doubt>;

/// Only an answer that contradicts an assumption breaks it. Any other failure leaves it untested.
pub(super) enum Doubt {
    Broken(String),
    Untested(String),
}

pub(super) fn broken<T>(seen: impl Into<String>) -> Result<T, Doubt> {
    Err(Doubt::Broken(seen.into()))
}

/// A broken part outweighs an untested one.
pub(super) fn all_of<T>(parts: impl IntoIterator<Item = Result<T, Doubt>>) -> Result<Vec<T>, Doubt> {
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|part| !matches!(part, Err(Doubt::Broken(_))));
    parts.into_iter().collect()
}

impl From<Failure> for Doubt {
    fn from(failure: Failure) -> Self {
        Self::Untested(failure.message)
    }
}

impl From<Error> for Doubt {
    fn from(error: Error) -> Self {
        Self::Untested(error.to_string())
    }
}

impl From<CallError> for Doubt {
    fn from(error: CallError) -> Self {
        Self::Untested(error.to_string())
    }
}

/// A denial quotes the caller's ARN, which may hold a person's name.
pub(super) fn anonymised(text: &str) -> String {
    static PRIVATE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"arn:[^\s"',)]+|s3://\S+|\d{12}"#).ok());
    PRIVATE.as_ref().map(|private| private.replace_all(text, "[withheld]").into_owned()).unwrap_or_default()
}

pub(super) fn seconds(time: Duration) -> String {
    format!("{:.1} s", time.as_secs_f64())
}
