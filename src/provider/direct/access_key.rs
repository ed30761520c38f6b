//! `AWS::IAM::AccessKey`
//!
//! IAM shows a key's secret once, and takes no idempotency token. A key whose reply was lost is of
//! no use to anybody and fills one of its user's two places, so it is found and deleted.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Created, DirectProvider, Job, required, text};
use crate::aws::{Call, CallError, Service, Session, xml};
use crate::names::Identifier;
use crate::provider::{Cause, Data, Failure};
use crate::value::{Json, Revealed};

const NO_SUCH_ENTITY: &str = "NoSuchEntity";
const ACTIVE: &str = "Active";
/// How long a new key may take to be listed.
const LISTING_LAG: Duration = Duration::from_secs(3);
/// A key made later than this after an attempt began is somebody else's.
const ATTEMPT_SPAN: SignedDuration = SignedDuration::from_mins(10);

pub struct AccessKey;

/// The keys that this process has made, which state may not show yet.
pub type MadeKeys = BTreeSet<String>;

async fn keys_of(session: &Session, user: &str) -> Result<Vec<xml::Record>, CallError> {
    match session.call_query(Service::Iam, "ListAccessKeys", &[("UserName", user)]).await {
        Err(error) if error.is(NO_SUCH_ENTITY) => Ok(Vec::new()),
        listed => xml::records(&listed?, "AccessKeyMetadata"),
    }
}

async fn set_status(job: &Job<'_>, user: &str, id: &str, status: &str) -> Result<(), CallError> {
    let fields = [("UserName", user), ("AccessKeyId", id), ("Status", status)];
    job.session.call_query(Service::Iam, "UpdateAccessKey", &fields).await.map(drop)
}

async fn delete_key(job: &Job<'_>, user: &str, id: &str) -> Result<(), CallError> {
    match job.session.call_query(Service::Iam, "DeleteAccessKey", &[("UserName", user), ("AccessKeyId", id)]).await {
        Err(error) if !error.is(NO_SUCH_ENTITY) => Err(error),
        _ => Ok(()),
    }
}

/// Deletes the key that an unanswered call made, if it made one: one that appeared during the
/// attempt, that nothing here owns, and that has never been used.
async fn delete_lost_key(job: &Job<'_>, user: &str, made: &MadeKeys) -> Result<(), Failure> {
    let in_doubt = |error: CallError| Failure::new(Cause::InDoubt, error.to_string());
    tokio::time::sleep(LISTING_LAG).await;
    let mut suspects = Vec::new();
    for key in keys_of(job.session, user).await.map_err(in_doubt)? {
        let Some(id) = key.get("AccessKeyId") else { continue };
        let created = key.get("CreateDate").and_then(|date| date.parse::<Timestamp>().ok());
        let is_later = created.is_some_and(|created| created.duration_since(job.request.began) > ATTEMPT_SPAN);
        if is_later || made.contains(id) || job.request.others.iter().any(|other| other.as_str() == id) {
            continue;
        }
        let used = job.session.call_query(Service::Iam, "GetAccessKeyLastUsed", &[("AccessKeyId", id)]).await;
        if xml::text(&used.map_err(in_doubt)?, "LastUsedDate").is_none() {
            suspects.push(id.clone());
        }
    }
    match suspects.as_slice() {
        [] => Ok(()),
        [lost] => delete_key(job, user, lost).await.map_err(in_doubt),
        several => Err(Failure::new(
            Cause::InDoubt,
            format!(
                "an unanswered call may have made the access key {} of user {user}; delete those that nobody has",
                several.join(" or ")
            ),
        )),
    }
}

#[async_trait]
impl DirectProvider for AccessKey {
    fn create_only(&self) -> &[&'static str] {
        &["UserName", "Serial"]
    }

    fn permissions(&self) -> &[&'static str] {
        &[
            "iam:CreateAccessKey",
            "iam:DeleteAccessKey",
            "iam:GetAccessKeyLastUsed",
            "iam:ListAccessKeys",
            "iam:UpdateAccessKey",
        ]
    }

    async fn lookalikes(&self, session: &Session, properties: &Json) -> Result<Option<Vec<Identifier>>, Failure> {
        let keys = keys_of(session, &required(properties, "/UserName")?).await;
        let keys = keys.map_err(|error| Failure::of_call(&error))?;
        Ok(Some(keys.iter().filter_map(|key| key.get("AccessKeyId")).map(Identifier::new).collect()))
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let user = required(properties, "/UserName")?;
        // One at a time, so that no key is taken for another call's lost one.
        let mut made = job.made_keys.lock().await;
        if job.request.resumed {
            delete_lost_key(job, &user, &made).await?;
            // The plan decides whether a key is still wanted, and for which readers.
            return Err(Failure::rejected("the run ended before the key's secret was received"));
        }
        let call = Call::query(Service::Iam, "CreateAccessKey", &[("UserName", &user)]).once();
        let reply = match job.session.send(&call).await {
            Ok(reply) => reply.text(),
            Err(error) if error.may_have_run => String::new(),
            Err(error) => return Err(job.failed(&error)),
        };
        let Some((id, secret)) = xml::text(&reply, "AccessKeyId").zip(xml::text(&reply, "SecretAccessKey")) else {
            delete_lost_key(job, &user, &made).await?;
            return Err(Failure::new(Cause::Transient, "the reply with the key's secret was lost"));
        };
        made.insert(id.clone());
        drop(made);

        let identifier = Identifier::new(&id);
        if let Some(status) = text(properties, "/Status").filter(|status| status != ACTIVE)
            && let Err(error) = set_status(job, &user, &id, &status).await
        {
            // A new key takes a moment to reach every part of IAM.
            let cause = if error.is(NO_SUCH_ENTITY) { Cause::Transient } else { Failure::of_call(&error).cause };
            return Err(Failure { identifier: Some(identifier), ..Failure::new(cause, error.to_string()) });
        }
        let data = Data { attributes: Revealed::new(json!({"SecretAccessKey": secret})), no_echo: true };
        Ok(Created { identifier, data })
    }

    async fn update(&self, job: &Job<'_>, _: &Json, after: &Json) -> Result<(), Failure> {
        let status = text(after, "/Status").unwrap_or_else(|| ACTIVE.to_owned());
        let updated = set_status(job, &required(after, "/UserName")?, job.identifier()?, &status).await;
        updated.map_err(|error| job.failed_or_gone(&error, NO_SUCH_ENTITY))
    }

    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure> {
        delete_key(job, &required(properties, "/UserName")?, job.identifier()?)
            .await
            .map_err(|error| job.failed(&error))
    }
}
