//! `--reset-parameter`

use std::collections::BTreeSet;

use super::StackSource;
use crate::error::{Diagnostic, ErrorKind, Result};

/// Returns each named parameter to its default. A name is `KEY`, or `STACK:KEY` for one stack.
pub fn reset_parameters(sources: &mut [StackSource], names: &[String]) -> Result<()> {
    let mut declared = BTreeSet::new();
    for source in sources {
        for name in source.template.parameter_names() {
            let spellings = source.key.spellings().map(|stack| format!("{stack}:{name}"));
            let spellings = [spellings.as_slice(), &[name.to_owned()]].concat();
            if spellings.iter().any(|spelling| names.contains(spelling)) {
                source.given.remove(name);
                source.reset.insert(name.to_owned());
            }
            declared.extend(spellings);
        }
    }
    let Some(unknown) = names.iter().find(|name| !declared.contains(*name)) else { return Ok(()) };
    // What follows an equals sign may be a secret.
    let unknown = unknown.split('=').next().unwrap_or_default();
    let mistake = Diagnostic::error(format!("--reset-parameter {unknown} names no parameter"));
    Err(mistake.suggest(unknown, declared.iter().map(String::as_str)).into_error(ErrorKind::BadInput))
}
