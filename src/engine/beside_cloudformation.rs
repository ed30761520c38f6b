//! What a run must know of the CloudFormation stacks in its region.

use futures::future::join_all;

use super::Engine;
use super::export_moves::ExportMoves;
use super::external_values::ExternalValues;
use crate::aws::lookup;
use crate::error::{Diagnostic, Error, Result};
use crate::state::State;

impl Engine<'_> {
    /// A first deploy would make everything a second time. This is only a hint, so no failure counts.
    pub(super) async fn namesakes_in_cloudformation(&self, states: &[State]) -> Vec<Diagnostic> {
        let looks = states.iter().filter(|state| state.stored_id().is_none()).map(async |State { key, .. }| {
            lookup::cloudformation_outputs(&self.accounts.of(key).ok()?.session, &key.name).await.ok()??;
            let message = format!("CloudFormation has a stack {key} too, whose resources this plan knows nothing of");
            let help = format!("to take them over instead, run `cloudlane import --from-cloudformation --stack {key}`");
            Some(Diagnostic::warning(message).help(help))
        });
        join_all(looks).await.into_iter().flatten().collect()
    }
}

impl ExportMoves {
    /// Our exports are looked up first, so a second one of a name would quietly take over its
    /// importers. Gives a warning if the list cannot be had, since earlier policies did not allow it.
    pub(super) async fn check_against_cloudformation(
        &self,
        external: &ExternalValues<'_>,
    ) -> Result<Option<Diagnostic>> {
        if self.exports.is_empty() {
            return Ok(None);
        }
        let stack = &self.stack;
        let theirs = match external.cloudformation_exports(stack).await {
            Ok(theirs) => theirs,
            Err(error) => {
                let unchecked =
                    format!("the new exports of stack {stack} may shadow some of CloudFormation's: {error}");
                return Ok(Some(Diagnostic::warning(unchecked).help("allow cloudformation:ListExports")));
            }
        };
        let mut namesakes = self.exports.iter().filter_map(|name| theirs.get_key_value(name));
        let Some((name, export)) = namesakes.find(|(_, export)| !self.origins.contains(&export.stack)) else {
            return Ok(None);
        };
        let other = export.stack.as_str().split('/').nth(1).unwrap_or(export.stack.as_str());
        Err(Error::bad_input(format!("stack {stack} exports {name}, but so does the CloudFormation stack {other}")).help(
            format!("choose another name, or take that stack over with `cloudlane import --from-cloudformation --stack {other}`"),
        ))
    }
}
