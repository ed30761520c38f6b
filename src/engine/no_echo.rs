//! Taking NoEcho values again, for a saved plan or a deployed stack, which hold only their hashes.

use std::collections::{BTreeSet, HashSet};

use secrecy::{ExposeSecret, SecretString};

use super::Engine;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::StackKey;
use crate::source::StackSource;
use crate::state::State;
use crate::template::Parameters;
use crate::value::{Secret, Value};

/// The NoEcho parameters that a stack's resources were sent, or may have been.
pub(super) struct SentValues<'a> {
    state: &'a State,
    secrets: HashSet<&'a Secret>,
    pub names: BTreeSet<&'a str>,
}

impl<'a> SentValues<'a> {
    pub fn of(state: &'a State) -> Self {
        let recorded = state.records().flat_map(|(_, record)| record.sent_properties());
        let pending = state.pending.values().filter_map(|operation| Some(operation.work.config()?.applied()));
        let secrets: HashSet<&Secret> = recorded.chain(pending).flat_map(Value::secrets).collect();
        Self { state, names: secrets.iter().filter_map(|secret| secret.parameter_name()).collect(), secrets }
    }
}

impl Engine<'_> {
    /// Holds the values that only resources on their way out still read, since a handler's Delete
    /// gets them. Gives the other parameters, which are for the template.
    pub(super) fn hold_retired_values(&self, source: &StackSource, sent: &SentValues<'_>) -> Result<Parameters> {
        let mut given = source.given.clone();
        let declared: BTreeSet<&str> = source.template.parameter_names().collect();
        for name in sent.names.difference(&declared) {
            if let Some(text) = given.remove(*name) {
                self.held_secrets.hold_parameter(&source.key, name, text.expose_secret())?;
            }
        }
        Ok(given)
    }

    /// For a command that has no template. A value is taken only if it is the one that was deployed.
    /// Gives a diagnostic for each parameter that is of no use, which the caller may or may not mind.
    pub async fn hold_deployed_values(&self, stacks: &[StackKey], given: &Parameters) -> Result<Vec<Diagnostic>> {
        if given.is_empty() {
            return Ok(Vec::new());
        }
        let stored = self.load_all(stacks).await?;
        let sent: Vec<SentValues<'_>> = stored.iter().map(|stored| SentValues::of(&stored.state)).collect();
        let (mut differing, mut useless) = (Vec::new(), Vec::new());
        for (spelling, text) in given {
            let (only, name) = spelling.split_once(':').map_or((None, &**spelling), |(only, name)| (Some(only), name));
            let meant = sent.iter().filter(|sent| only.is_none_or(|only| sent.state.key.answers_to(only)));
            let readers: Vec<&SentValues<'_>> = meant.clone().filter(|sent| sent.names.contains(name)).collect();
            let mut was_sent = false;
            for reader in &readers {
                was_sent |= reader.secrets.contains(&self.held_secrets.hold_parameter(
                    &reader.state.key,
                    name,
                    text.expose_secret(),
                )?);
            }
            match readers.first() {
                Some(reader) if !was_sent => differing.push(deployed_with_another(&reader.state.key, name)),
                Some(_) => {}
                None => useless.extend(why_useless(&meant.collect::<Vec<_>>(), name, text)),
            }
        }
        if differing.is_empty() { Ok(useless) } else { Err(Error::new(ErrorKind::BadInput, differing)) }
    }
}

fn deployed_with_another(stack: &StackKey, name: &str) -> Diagnostic {
    Diagnostic::error(format!("stack {stack} was deployed with another value of {name}"))
        .help("give that value here; only `cloudlane deploy` changes it")
}

/// `None` for a parameter that the deploy was given too, so that one file serves every command.
fn why_useless(stacks: &[&SentValues<'_>], name: &str, text: &SecretString) -> Option<Diagnostic> {
    let remembered = |sent: &&SentValues<'_>| sent.state.settings.parameters.get(name).map(|given| given.value.clone());
    let was_given = |sent: &&SentValues<'_>| {
        sent.state.settings.no_echo_given.contains(name) || remembered(sent).as_deref() == Some(text.expose_secret())
    };
    if stacks.iter().any(was_given) {
        return None;
    }
    Some(match stacks.iter().find(|sent| remembered(sent).is_some()) {
        Some(sent) => deployed_with_another(&sent.state.key, name),
        None => Diagnostic::error(format!("no deployed resource reads a NoEcho parameter {name}"))
            .help("here, -p is only for NoEcho values")
            .suggest(name, stacks.iter().flat_map(|sent| sent.names.iter().copied())),
    })
}
