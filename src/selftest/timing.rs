//! What early starts assume of handlers, and of how fast IAM spreads.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::lab::{Lab, Specimen, is_denial, lag_of};
use super::specimens::Family;
use super::verdict::{Doubt, Trial, all_of, broken, seconds};
use crate::apply::is_fixed_at_create;
use crate::aws::{Service, Urgency, wait_for};
use crate::catalog::Catalog;
use crate::names::{Ticket, Token};
use crate::provider::{Descriptor, Live, Progress, Verb};
use crate::value::{Attribute, Json, Value};

/// How much longer IAM is watched once it is late, to say how late.
const OVERTIME: Duration = Duration::from_secs(120);

pub(super) async fn early_start_is_safe(lab: &Lab<'_>) -> Trial {
    let family = Family::new(lab, "early");
    let in_turn = async |first: Specimen, reader: Option<Specimen>, then: Option<Specimen>| {
        let mut gains = vec![start_early(lab, &first, reader.as_ref()).await?];
        if let Some(then) = then {
            gains.push(start_early(lab, &then, None).await?);
        }
        Ok(gains)
    };
    let gains = join_all([
        in_turn(family.role(), Some(family.role_policy()), Some(family.instance_profile())),
        in_turn(family.queue(), Some(family.queue_policy()), Some(family.rule_to_queue())),
        in_turn(family.topic(), Some(family.topic_policy()), None),
        in_turn(family.log_group(), None, None),
    ]);
    let gains: Vec<String> = all_of(gains.await)?.into_iter().flatten().flatten().collect();
    if gains.is_empty() {
        return Err(Doubt::Untested("nothing could be read before its handler ended, so nothing starts early".into()));
    }
    Ok(gains.join("; "))
}

/// Starts `reader` when the engine would. Says how early that was, if it was early at all.
async fn start_early(lab: &Lab<'_>, source: &Specimen, reader: Option<&Specimen>) -> Result<Option<String>, Doubt> {
    let (token, start, type_name) = (Token::random(), Instant::now(), &source.made.type_name);
    let Progress::Running(ticket) = lab.start_create(&token, source).await? else { return Ok(None) };
    let mut ended = Box::pin(async {
        lab.finish(&token, Verb::Create, &source.made, Progress::Running(ticket.clone())).await.map(|_| start.elapsed())
    });
    let early = tokio::select! {
        biased;
        ended = &mut ended => return Ok(ended.map(|_| None)?),
        model = first_usable_model(lab, &token, &ticket, source) => model?,
    };
    let usable = start.elapsed();
    let read = async { if let Some(reader) = reader { lab.create(reader).await.map(drop) } else { Ok(()) } };
    let (ended, read) = tokio::join!(ended, read);
    let ended = ended?;
    match read {
        Err(failure) if is_denial(&failure) => return Err(failure.into()),
        Err(failure) => return broken(format!("an early reader of an {type_name} failed: {}", failure.message)),
        Ok(()) => {}
    }
    let last = lab.model(&source.made).await?;
    let is_shared = |name: &str| is_fixed_at_create(&Attribute::Named(name.to_owned()));
    let moved = early.as_object().into_iter().flatten().find(|(name, value)| {
        is_shared(name) && value.as_str().is_some_and(|text| !text.is_empty()) && last.get(name) != Some(value)
    });
    match moved {
        Some((name, _)) => broken(format!("the {name} of an {type_name} changed after it was first read")),
        None => Ok(Some(format!("{type_name} after {} of {}", seconds(usable), seconds(ended)))),
    }
}

async fn first_usable_model(lab: &Lab<'_>, token: &Token, ticket: &Ticket, source: &Specimen) -> Result<Json, Doubt> {
    let schema = Catalog::default().get(&source.made.type_name)?;
    let (usable, declared) = (Descriptor::of(&schema)?.usable, Value::from(&source.properties));
    let (provider, request) = (lab.cloud_control(), lab.request(token, Verb::Create, &source.made));
    wait_for(|| async {
        let Some(identifier) = provider.identifier_so_far(&request, ticket).await else { return Ok(None) };
        Ok(match provider.read(request.type_name, &identifier, Urgency::default()).await {
            Ok(Live::Model(model)) if usable.is_shown_by(model.expose(), &declared) => Some(model.expose().clone()),
            _ => None,
        })
    })
    .await
}

pub(super) async fn iam_spreads_in_time(lab: &Lab<'_>) -> Trial {
    let family = Family::new(lab, "iam");
    let mut rule = family.rule();
    rule.properties["RoleArn"] = family.role_arn().into();
    lab.create_directly(&family.role()).await?;
    let start = Instant::now();
    lab.register.add(&rule.made).await?;
    let is_accepted = || async {
        match lab.regional.session.call_json(Service::EventBridge, "PutRule", &rule.properties).await {
            Ok(_) => Ok(true),
            Err(error) if error.message.contains("cannot be assumed") => Ok(false),
            Err(error) => Err(error.into()),
        }
    };
    let wait = seconds(lab.iam_wait);
    if lag_of(is_accepted, lab.iam_wait.saturating_sub(start.elapsed())).await?.is_some() {
        return Ok(format!("EventBridge took the role after {}; the wait is {wait}", seconds(start.elapsed())));
    }
    let verb = if lag_of(is_accepted, OVERTIME).await?.is_some() { "took" } else { "still refused" };
    broken(format!("EventBridge {verb} the role after {}; the wait is {wait}", seconds(start.elapsed())))
}
