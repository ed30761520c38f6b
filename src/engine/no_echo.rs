//! Taking NoEcho values again, for a saved plan or a deployed stack, which hold only their hashes.

use std::collections::HashSet;

use secrecy::{ExposeSecret, SecretString};

use super::Engine;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::template::Parameters;
use crate::value::{Revealed, Secret};

impl Engine<'_> {
    /// Holds the value if it is one of `known`, and says whether it is. It is masked either way.
    pub(super) fn hold_if_known(
        &self,
        stack: &StackKey,
        name: &str,
        text: &SecretString,
        known: &HashSet<&Secret>,
    ) -> Result<bool> {
        let text = text.expose_secret();
        self.accounts.redactor.add(text);
        let secret = Secret::parameter(stack, name, text)?;
        let is_known = known.contains(&secret);
        if is_known {
            self.held_secrets.hold(secret, Revealed::new(text.into()));
        }
        Ok(is_known)
    }

    /// Also makes sure that the stack exists. A value is taken only if it is the one that was deployed.
    pub async fn hold_deployed_values(&self, stack: &StackKey, given: &Parameters) -> Result<()> {
        let stored = self.load(stack).await?;
        let deployed: HashSet<&Secret> =
            stored.state.records().flat_map(|(_, record)| record.applied().secrets()).collect();
        let names = deployed.iter().filter_map(|secret| match secret {
            Secret::Parameter { name, .. } => Some(name.as_str()),
            _ => None,
        });
        let mut mistakes = Vec::new();
        for (name, text) in given {
            if !names.clone().any(|known| known == name) {
                let unknown =
                    Diagnostic::error(format!("no resource of stack {stack} reads a NoEcho parameter {name}"));
                mistakes.push(unknown.help("with drift, -p is only for NoEcho values").suggest(name, names.clone()));
            } else if !self.hold_if_known(stack, name, text, &deployed)? {
                let differs = Diagnostic::error(format!("stack {stack} was deployed with another value of {name}"));
                mistakes.push(differs.help("give that value here; only `cloudlane deploy` changes it"));
            }
        }
        if mistakes.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
    }
}
