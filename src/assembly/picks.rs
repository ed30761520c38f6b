//! Stacks as the CDK's command line selects them.

use globset::GlobBuilder;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Picks {
    pub patterns: Vec<Pattern>,
    /// `--all`: the stacks that are in no stage.
    pub top_level: bool,
    /// No other stack comes along.
    pub exclusively: bool,
}

impl Picks {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && !self.top_level
    }
}

/// A glob over construct paths. `*` stops at a `/` and `**` does not, and a leading `!` negates.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// What messages call it.
    shown: String,
    glob: globset::GlobMatcher,
}

impl Pattern {
    pub fn new(text: &str, shown: &str) -> Result<Self> {
        let glob = GlobBuilder::new(text.strip_prefix('!').unwrap_or(text)).literal_separator(true).build();
        let glob = glob.map_err(|cause| Error::bad_input(format!("{shown} is not a pattern: {}", cause.kind())))?;
        Ok(Self { text: text.to_owned(), shown: shown.to_owned(), glob: glob.compile_matcher() })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn matches(&self, path: &str) -> bool {
        path == self.text || self.glob.is_match(path) != self.text.starts_with('!')
    }
}
