//! The life of a request: its client token, its progress, its cancellation and its history.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::de::{Deserialize, DeserializeOwned};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::handlers::{self, Decision};
use super::input;
use super::lag;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Operation, Status, Verb};
use crate::local::{Context, ForcedFailure, generate, wall_clock};

pub fn start(context: &mut Context<'_>, call: &Call, verb: Verb, forced: Option<ForcedFailure>) -> Answer {
    let client_token = call.text("ClientToken");
    let fingerprint = fingerprint(call);
    if let Some(token) = client_token
        && let Some(first) = context.world.first_use_of(context.region, token, context.now)
    {
        if first.fingerprint == fingerprint {
            return Ok(progress(context, first));
        }
        let first = &first.request_token;
        let message =
            format!("ClientToken {token} is already associated with an existing operation with RequestToken {first}");
        return Err(Refusal::new("ClientTokenConflictException", message));
    }

    let Decision { key, identifier_was_given, duration, outcome } = match verb {
        Verb::Create => handlers::create(context, call)?,
        Verb::Update => handlers::update(context, call)?,
        Verb::Delete => handlers::delete(context, call)?,
    };
    let outcome = lag::refusal(context, call, verb, &key).map_or(outcome, Err);
    let (mut effect, failure) = match (outcome, forced) {
        (Err(failure), _) => (None, Some(failure)),
        (Ok(effect), None) => (Some(effect), None),
        (Ok(effect), Some(forced)) => (forced.takes_effect.then_some(effect), Some(forced.failure)),
    };
    let made_nothing = verb == Verb::Create && effect.is_none();
    let names_another = failure.as_ref().is_some_and(|failure| failure.code == "AlreadyExists");
    // A new resource takes its name at once. Any other change shows when the operation ends.
    if let Some(creation) = effect.take_if(|_| verb == Verb::Create) {
        context.world.commit(creation);
    }
    let operation = Arc::new(Operation {
        serial: context.world.next_serial(),
        request_token: generate::uuid(context.rng),
        client_token: client_token.map(str::to_owned),
        fingerprint,
        verb,
        region: context.region.clone(),
        type_name: key.type_name.clone(),
        identifier: (!made_nothing || identifier_was_given || names_another).then(|| key.identifier.clone()),
        identifier_was_given,
        readable_at: context.readable_at(&key.type_name).filter(|_| verb == Verb::Create),
        occupies: (!made_nothing).then_some(key),
        status: Status::InProgress,
        failure,
        at_end: Vec::from_iter(effect),
        started: context.now,
        ends: context.now.saturating_add(duration),
        event_time: wall_clock(),
    });
    context.world.commit(Change::Operation(Arc::clone(&operation)));
    Ok(progress(context, &operation))
}

/// Payloads are compared as bytes, the stricter of the two ways in which AWS might do it.
fn fingerprint(call: &Call) -> String {
    let fields = ["TypeName", "Identifier", "DesiredState", "PatchDocument", "RoleArn"].map(|field| call.text(field));
    hex::encode(Sha256::digest(json!([call.action, fields]).to_string()))
}

pub fn status(context: &Context<'_>, call: &Call) -> Answer {
    Ok(progress(context, requested(context, call)?))
}

/// As on AWS, cancelling undoes nothing.
pub fn cancel(context: &mut Context<'_>, call: &Call) -> Answer {
    let operation = requested(context, call)?;
    let finished =
        |status| Refusal::invalid(format!("Request {} is already in status {status}", operation.request_token));
    match operation.status {
        Status::Success => Err(finished("SUCCESS")),
        Status::Failed => Err(finished("FAILED")),
        Status::CancelInProgress | Status::CancelComplete => Ok(progress(context, operation)),
        Status::Pending | Status::InProgress => {
            let cancelled = Arc::new(Operation { status: Status::CancelInProgress, ..operation.clone() });
            context.world.commit(Change::Operation(Arc::clone(&cancelled)));
            Ok(progress(context, &cancelled))
        }
    }
}

pub fn list(context: &Context<'_>, call: &Call) -> Answer {
    let size = call.body.get("MaxResults").map_or(Some(20), Json::as_u64).filter(|size| (1..=100).contains(size));
    let size = size.ok_or_else(|| input::unsatisfied("MaxResults", "be between 1 and 100"))? as usize;
    let last = call.text("NextToken").map_or(Ok(u64::MAX), str::parse);
    let last = last.map_err(|_| input::unsatisfied("NextToken", "come from an earlier page"))?;
    let (verbs, statuses) = (filter::<Verb>(call, "Operations")?, filter::<Status>(call, "OperationStatuses")?);

    let newest_in = |status| {
        let history = context.world.history(context.region, status, last, context.now);
        history.filter(|operation| verbs.is_empty() || verbs.contains(&operation.verb)).take(size + 1)
    };
    let statuses = Status::ALL.into_iter().filter(|status| statuses.is_empty() || statuses.contains(status));
    let mut found: Vec<_> = statuses.flat_map(newest_in).collect();
    found.sort_by_key(|operation| Reverse(operation.serial));
    let page: Vec<Json> = found.iter().take(size).map(|operation| event(context, operation)).collect();
    let next = found.get(size).map(|operation| operation.serial.to_string());
    Ok(json!({ "ResourceRequestStatusSummaries": page, "NextToken": next }))
}

fn filter<T: DeserializeOwned>(call: &Call, field: &str) -> Result<Vec<T>, Refusal> {
    let given = call.body.get("ResourceRequestStatusFilter").and_then(|filter| filter.get(field));
    given.map_or(Ok(Vec::new()), Vec::deserialize).map_err(|_| input::unsatisfied(field, "satisfy enum value set"))
}

fn requested<'a>(context: &'a Context<'_>, call: &Call) -> Result<&'a Operation, Refusal> {
    let token = call.required("RequestToken")?;
    let unknown = || Refusal::new("RequestTokenNotFoundException", format!("Request with token {token} was not found"));
    context.world.request(context.region, token, context.now).map(Arc::as_ref).ok_or_else(unknown)
}

fn progress(context: &Context<'_>, operation: &Operation) -> Json {
    json!({ "ProgressEvent": event(context, operation) })
}

/// There is no `ResourceModel`, since AWS often leaves it out and no caller may count on it.
fn event(context: &Context<'_>, operation: &Operation) -> Json {
    let shows_identifier = operation.identifier_was_given
        || !operation.status.is_running()
        || operation.readable_at.is_some_and(|time| time <= context.now);
    let failure = operation.failure.as_ref().filter(|_| operation.status == Status::Failed);
    json!({
        "TypeName": operation.type_name,
        "Identifier": operation.identifier.as_ref().filter(|_| shows_identifier),
        "RequestToken": operation.request_token,
        "Operation": operation.verb,
        "OperationStatus": operation.status,
        "EventTime": operation.event_time.as_secs_f64(),
        "ErrorCode": failure.map(|failure| &failure.code),
        "StatusMessage": failure.map(|failure| &failure.message),
    })
}
