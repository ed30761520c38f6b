//! What recovery assumes of client tokens and of the history of requests.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::lab::{Lab, lag_of};
use super::verdict::{Doubt, Trial, broken, seconds};
use crate::names::Token;
use crate::provider::{Cause, Inquiry, Progress, Verb};

/// Recovery needs the history only once a token has expired, and polling does without it.
const LISTING_LAG: Duration = Duration::from_secs(60);
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);

pub(super) async fn is_replayed(lab: &Lab<'_>) -> Trial {
    let (parameter, token) = (lab.parameter("replay"), Token::random());
    let first = lab.created_under(&token, &parameter).await?;
    lab.delete(&parameter.made).await?;
    // With the resource gone, a second run of the request could not hide behind a taken name.
    match lab.start_create(&token, &parameter).await? {
        Progress::Running(second) if second != first => {
            lab.finish(&token, Verb::Create, &parameter.made, Progress::Running(second)).await?;
            broken("the same request under the same token ran again")
        }
        _ if lab.exists(&parameter.made).await? => broken("the same request under the same token ran again"),
        _ => Ok("the first request's result came back, and nothing was made again".into()),
    }
}

pub(super) async fn conflicts(lab: &Lab<'_>) -> Trial {
    let (token, other) = (Token::random(), lab.parameter("conflict-2"));
    let first = lab.created_under(&token, &lab.parameter("conflict-1")).await?;
    match lab.start_create(&token, &other).await {
        Ok(Progress::Running(named)) if named == first => Ok("the refusal named the first request".into()),
        Ok(progress) => {
            lab.finish(&token, Verb::Create, &other.made, progress).await?;
            broken("another request was accepted under a used token")
        }
        Err(failure) if failure.message.contains("ClientTokenConflict") => {
            broken(format!("the refusal does not name the first request: {}", failure.message))
        }
        Err(failure) => Err(failure.into()),
    }
}

pub(super) async fn probe_finds_sent(lab: &Lab<'_>) -> Trial {
    let (parameter, token) = (lab.parameter("probe-sent"), Token::random());
    let first = lab.created_under(&token, &parameter).await?;
    match lab.inquire(&token, &parameter.made).await? {
        Inquiry::Sent(ticket) if ticket == first => Ok("a delete of another type conflicted with the create".into()),
        Inquiry::Sent(_) => broken("the probe named another request"),
        Inquiry::NeverSent => broken("the probe was accepted under a token that a create had used"),
        Inquiry::CannotTell => Err(Doubt::Untested("the probe was refused".into())),
    }
}

pub(super) async fn probe_uses_up_unsent(lab: &Lab<'_>) -> Trial {
    let (parameter, token) = (lab.parameter("probe-unsent"), Token::random());
    match lab.inquire(&token, &parameter.made).await? {
        Inquiry::NeverSent => {}
        Inquiry::Sent(_) => return broken("the probe found a request under a new token"),
        Inquiry::CannotTell => return Err(Doubt::Untested("the probe was refused".into())),
    }
    let progress = lab.start_create(&token, &parameter).await?;
    match lab.finish(&token, Verb::Create, &parameter.made, progress).await {
        Ok(_) => broken("a create still ran under the token"),
        Err(failure) if failure.cause == Cause::Transient => Ok("a late create under the token did not run".into()),
        Err(failure) => Err(failure.into()),
    }
}

pub(super) async fn request_is_listed(lab: &Lab<'_>) -> Trial {
    let (parameter, since) = (lab.parameter("listing"), Timestamp::now().checked_sub(CLOCK_SKEW));
    let ticket = lab.created_under(&Token::random(), &parameter).await?;
    let (type_name, since) = (&parameter.made.type_name, since.unwrap_or(Timestamp::MIN));
    let is_listed = || async {
        let history = lab.regional.providers.request_history(type_name, Verb::Create, since).await?;
        Ok(history.iter().any(|request| request.ticket == ticket && request.identifier.is_some()))
    };
    match lag_of(is_listed, LISTING_LAG).await? {
        Some(lag) => Ok(format!("it was listed, with its identifier, after {}", seconds(lag))),
        None => broken(format!("it was not listed with its identifier after {}", seconds(LISTING_LAG))),
    }
}
