//! What Cloud Control's final events and refusals mean.

use aws_sdk_cloudcontrol::types::{Operation, OperationStatus, ProgressEvent};

use crate::aws::{CallError, Fault};
use crate::names::Identifier;
use crate::provider::{Cause, Failure, Outcome, Request, Verb};

/// A probe deletes a log group named after its token. Every region has the type, and its identifier
/// is one free-form name, so the probe passes validation whatever type the token was meant for.
pub const PROBE_TYPE: &str = "AWS::Logs::LogGroup";
pub const PROBE_PREFIX: &str = "cloudlane-token-probe-";

pub fn names_probe(event: &ProgressEvent) -> bool {
    [event.identifier(), event.status_message()].into_iter().flatten().any(|text| text.contains(PROBE_PREFIX))
}

fn is_probe(request: &Request<'_>, event: &ProgressEvent) -> bool {
    let looks_like_one = event.operation == Some(Operation::Delete) && event.type_name() == Some(PROBE_TYPE);
    // A failed event need not name its resource.
    looks_like_one && (names_probe(event) || request.verb != Verb::Delete || request.type_name.as_str() != PROBE_TYPE)
}

pub fn outcome(request: &Request<'_>, event: &ProgressEvent) -> Result<Outcome, Failure> {
    if is_probe(request, event) {
        return Err(Failure::new(Cause::Transient, "the request was never sent, and its token has been used up"));
    }
    let identifier = event.identifier().filter(|text| !text.is_empty()).map(Identifier::new);
    let (cause, message) = match (&event.operation_status, request.verb) {
        (Some(OperationStatus::Success), Verb::Create) if identifier.is_none() => {
            (Cause::InDoubt, "Cloud Control reported success without naming the resource".to_owned())
        }
        (Some(OperationStatus::Success), Verb::Create) => return Ok(Outcome { identifier, data: None }),
        // An update keeps its resource, however the event spells the identifier.
        (Some(OperationStatus::Success), _) => return Ok(Outcome::default()),
        (Some(OperationStatus::CancelComplete), _) => (Cause::Rejected, "somebody cancelled the request".to_owned()),
        _ => {
            let code = event.error_code().map_or("no error code", |code| code.as_str());
            let message = event.status_message().filter(|text| !text.is_empty()).unwrap_or("no reason was given");
            (cause_of(code), format!("{message} ({code})"))
        }
    };
    Err(Failure::ended(request.verb, cause, message, identifier))
}

/// A request that is known not to have been accepted.
pub fn refusal(verb: Verb, error: &CallError) -> Failure {
    match error.fault {
        Fault::Refused => {
            let code = error.code.as_deref().unwrap_or_default();
            Failure::ended(verb, cause_of(code.trim_end_matches("Exception")), error.to_string(), None)
        }
        _ => Failure::of_call(error),
    }
}

/// Handlers' error codes, and the API's own without their `Exception`.
fn cause_of(code: &str) -> Cause {
    match code {
        "NotFound" | "ResourceNotFound" => Cause::NotFound,
        "AlreadyExists" => Cause::AlreadyExists,
        "NotUpdatable" => Cause::NotUpdatable,
        "NotStabilized" => Cause::NotStabilized,
        "ResourceConflict" | "ConcurrentOperation" => Cause::Conflict,
        "Throttling" | "NetworkFailure" | "ServiceInternalError" | "ServiceTimeout" => Cause::Transient,
        _ => Cause::Rejected,
    }
}
