//! What the engine assumes of Cloud Control's creates, reads, patches and deletes.

use std::time::Duration;

use serde_json::json;

use super::lab::{Lab, lag_of};
use super::verdict::{Doubt, Trial, broken, seconds};
use crate::aws::{self, Service, lookup};
use crate::names::Token;
use crate::provider::Cause;

/// How long a change made by other means may take to show.
const SETTLING: Duration = Duration::from_secs(30);

pub(super) async fn taken_name_is_refused(lab: &Lab<'_>) -> Trial {
    let mut parameter = lab.parameter("taken");
    lab.create(&parameter).await?;
    parameter.properties["Value"] = "second".into();
    match lab.create(&parameter).await {
        Err(failure) if failure.cause == Cause::AlreadyExists => {}
        Err(failure) => return Err(failure.into()),
        Ok(_) => return broken("a second create of the name succeeded"),
    }
    if lab.model(&parameter.made).await?["Value"] == "second" {
        return broken("the refused create changed the resource");
    }
    Ok("it ended in AlreadyExists, and the first resource was untouched".into())
}

pub(super) async fn new_resource_is_readable(lab: &Lab<'_>) -> Trial {
    let parameter = lab.parameter("read");
    lab.created_under(&Token::random(), &parameter).await?;
    let (session, made) = (&lab.regional.session, &parameter.made);
    let is_found = || async { Ok(!lookup::is_missing(session, &made.type_name, &made.identifier).await) };
    let patience = aws::Doubt::Lasting.pauses().sum();
    let Some(lag) = lag_of(is_found, patience).await? else {
        return broken(format!("a read still said NotFound after {}", seconds(patience)));
    };
    lab.model(made).await?;
    Ok(format!("it was found after {}", seconds(lag)))
}

pub(super) async fn missing_resource_is_not_found(lab: &Lab<'_>) -> Trial {
    let parameter = lab.parameter("missing");
    // This shows that deletes are allowed, so that any other ending below is a contradiction.
    lab.create(&parameter).await?;
    lab.delete(&parameter.made).await?;
    match lab.delete(&parameter.made).await {
        Err(failure) if failure.cause == Cause::NotFound => Ok("the second delete ended in NotFound".into()),
        Ok(()) => Ok("the second delete succeeded".into()),
        Err(failure) if failure.cause == Cause::Rejected => broken(failure.message),
        Err(failure) => Err(failure.into()),
    }
}

pub(super) async fn patch_starts_from_live_model(lab: &Lab<'_>) -> Trial {
    let group = lab.log_group("base");
    lab.create(&group).await?;
    let by_hand = json!({"logGroupName": group.made.identifier, "retentionInDays": 3});
    lab.regional.session.call_json(Service::Logs, "PutRetentionPolicy", &by_hand).await?;
    let has_change = || async { Ok(lab.model(&group.made).await?["RetentionInDays"] == 3) };
    if lag_of(has_change, SETTLING).await?.is_none() {
        return Err(Doubt::Untested("a change made by the service's own call did not show in a read".into()));
    }
    lab.patch(&group.made, json!([{"op": "add", "path": "/Tags", "value": [{"Key": "patched", "Value": "yes"}]}]))
        .await?;
    if has_change().await? {
        Ok("a value that was changed by other means outlived a patch".into())
    } else {
        broken("a patch reset a value that it did not name")
    }
}

pub(super) async fn create_only_value_is_refused(lab: &Lab<'_>) -> Trial {
    let (parameter, renamed) = (lab.parameter("create-only-1"), lab.parameter("create-only-2"));
    lab.create(&parameter).await?;
    lab.register.add(&renamed.made).await?;
    match lab
        .patch(&parameter.made, json!([{"op": "replace", "path": "/Name", "value": renamed.made.identifier}]))
        .await
    {
        Err(failure) if failure.cause == Cause::NotUpdatable => Ok("it ended in NotUpdatable".into()),
        Err(failure) => Err(failure.into()),
        Ok(()) => broken("a patch of a parameter's name succeeded"),
    }
}

pub(super) async fn write_only_value_is_added(lab: &Lab<'_>) -> Trial {
    let mut parameter = lab.parameter("write-only");
    parameter.properties["AllowedPattern"] = "^[a-z]+$".into();
    lab.create(&parameter).await?;
    let value = |text: &str| json!({"op": "replace", "path": "/Value", "value": text});
    // This shows that patches are allowed, so that a refusal below is a contradiction.
    lab.patch(&parameter.made, json!([value("second")])).await?;
    let resent = json!([value("third"), {"op": "add", "path": "/AllowedPattern", "value": "^[a-z]+$"}]);
    match lab.patch(&parameter.made, resent).await {
        Err(failure) if matches!(failure.cause, Cause::Rejected | Cause::NotUpdatable) => broken(failure.message),
        Err(failure) => Err(failure.into()),
        Ok(()) if lab.model(&parameter.made).await?.get("AllowedPattern").is_some() => {
            Ok("it was accepted, and a read gives the value back".into())
        }
        Ok(()) => Ok("it was accepted, and a read leaves the value out".into()),
    }
}
