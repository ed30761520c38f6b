//! A sample of the ways in which AWS is not done when an operation says that it is.
//!
//! An operation's wake lasts as long as the operation did, and at most a second.

use std::time::Duration;

use serde_json::Value as Json;

use crate::local::Context;
use crate::local::facts::lookup;
use crate::local::schema::Path;
use crate::local::wire::Call;
use crate::local::world::{HandlerFailure, Key, Operation, Status, Verb};

const LONGEST_WAKE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Late {
    Resource,
    Missing(&'static str),
    Empty(&'static str),
}

/// What a read lacks in the wake of a create.
const LATE: &[(&str, Late)] = &[
    ("EC2::Instance", Late::Empty("PublicIp")),
    ("Kinesis::Stream", Late::Resource),
    ("Redshift::Cluster", Late::Missing("Endpoint")),
];

/// How these refuse a role in the wake of its create.
const NEW_ROLE: &[(&str, &str)] = &[
    ("Backup::BackupSelection", "IAM Role has insufficient privileges."),
    ("SES::ConfigurationSetEventDestination", "Could not assume IAM role."),
];

fn wakes<'w>(context: &'w Context<'_>, type_name: &'w str) -> impl Iterator<Item = &'w Operation> {
    context.world.operations().map(AsRef::as_ref).filter(move |done| {
        let wake = done.ends.saturating_sub(done.started).min(LONGEST_WAKE);
        done.status == Status::Success && done.type_name.as_str() == type_name && context.now < done.ends + wake
    })
}

fn is_in_wake(context: &Context<'_>, key: &Key, verb: Verb) -> bool {
    let mut wakes = wakes(context, key.type_name.as_str());
    wakes.any(|done| done.verb == verb && done.identifier.as_ref() == Some(&key.identifier))
}

/// What a read finds of `model`, if anything.
pub fn as_read(context: &Context<'_>, key: &Key, mut model: Json) -> Option<Json> {
    match lookup(LATE, &key.type_name).filter(|_| is_in_wake(context, key, Verb::Create)) {
        Some(Late::Resource) => return None,
        Some(Late::Missing(path)) => Path::parse(path).remove(&mut model),
        Some(Late::Empty(path)) => Path::parse(path).set(&mut model, "".into()),
        None => {}
    }
    Some(model)
}

pub fn refusal(context: &Context<'_>, call: &Call, verb: Verb, key: &Key) -> Option<HandlerFailure> {
    let names = |role: &Operation| {
        let ending = role.identifier.as_ref().map(|name| format!("/{name}\""));
        call.text("DesiredState").zip(ending).is_some_and(|(desired, ending)| desired.contains(&ending))
    };
    let message = match (verb, key.type_name.as_str()) {
        (Verb::Create, _) => lookup(NEW_ROLE, &key.type_name).filter(|_| wakes(context, "AWS::IAM::Role").any(names)),
        (Verb::Update, "AWS::Route53Resolver::ResolverRule") => is_in_wake(context, key, Verb::Update)
            .then_some("[RSLVR-00705] Cannot update Resolver Rule because it's currently updating."),
        (Verb::Delete, "AWS::CertificateManager::Certificate") => {
            wakes(context, "AWS::ApiGateway::DomainName").next().map(|_| "The certificate is in use.")
        }
        _ => None,
    };
    message.map(|message| HandlerFailure::new("InvalidRequest", message))
}
