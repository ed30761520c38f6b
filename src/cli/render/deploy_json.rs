//! `deploy --json`. Scripts rely on these fields: more may be added, but none may go.

use serde_json::json;

use super::outputs;
use crate::apply::StackReport;
use crate::error::{Diagnostic, Error};
use crate::names::Address;
use crate::redact::Redactor;
use crate::state::RunOutcome;
use crate::value::Json;

/// `error` is what the command ends with, which may have come before any stack was known.
pub fn document(stacks: &[StackReport], error: Option<&Error>, redactor: &Redactor) -> Json {
    let stacks = stacks.iter().map(|stack| {
        let has_succeeded = stack.outcome == RunOutcome::Succeeded && stack.errors.is_empty();
        json!({
            "name": stack.key.name,
            "account": stack.key.account,
            "region": stack.key.region,
            "status": if has_succeeded { "succeeded" } else { "failed" },
            "outcome": stack.outcome,
            "outputs": outputs::values(&stack.outputs, redactor),
            "failures": failures(&stack.errors, redactor),
        })
    });
    json!({"stacks": stacks.collect::<Json>(), "errors": failures(error, redactor)})
}

fn failures<'a>(errors: impl IntoIterator<Item = &'a Error>, redactor: &Redactor) -> Json {
    let failure = |diagnostic: &Diagnostic| {
        json!({
            "logicalId": diagnostic.resource.as_ref().map(Address::declared),
            "code": diagnostic.code,
            "message": redactor.scrub(&diagnostic.message),
            "help": diagnostic.help.as_deref().map(|help| redactor.scrub(help)),
        })
    };
    errors.into_iter().flat_map(|error| &error.diagnostics).filter(|it| it.is_error()).map(failure).collect()
}
