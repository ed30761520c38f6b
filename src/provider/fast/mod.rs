//! The route of `--fast`: calls straight to the services of types that Cloud Control has too.
//!
//! A resource made here has Cloud Control's identifier, and is Cloud Control's to read and update.
//! To add a type, implement [`resource::Resource`] in a file, and list its `Kind` in [`coverage`].

mod api;
mod bucket;
mod coverage;
mod function_code;
mod iam;
mod instance_profile;
mod log_group;
mod managed_policy;
mod named;
mod queue;
mod resource;
mod role;
mod role_policy;
mod rule;
mod table;
mod topic;

use async_trait::async_trait;
use serde_json::json;

pub use self::coverage::{Candidate, covers, permissions, shape};

use self::api::Api;
use self::function_code::NewCode;
use self::named::{Named, Owner, unsure};
use super::cloud_control::CloudControlProvider;
use super::{Cause, Data, Failure, Mutation, Outcome, Progress, Provider, Request, Verb};
use crate::aws::{CallError, Fault};
use crate::names::{Identifier, InstanceId, TypeName};
use crate::value::{Attribute, Json, Revealed};

pub struct FastProvider {
    /// It finishes a create whose later calls are denied.
    pub(super) cloud_control: CloudControlProvider,
}

/// The resource that a mutation is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub type_name: &'a TypeName,
    /// With any generated name, and no secret.
    pub properties: &'a Json,
    pub instance: &'a InstanceId,
    pub name_is_generated: bool,
}

impl<'a> Subject<'a> {
    fn of(request: &Request<'a>, properties: &'a Revealed) -> Self {
        let Request { type_name, instance, name_is_generated, .. } = *request;
        Self { type_name, properties: properties.expose(), instance, name_is_generated }
    }
}

/// Each `prepare` comes before the journal's entry, so that the entry vouches for what it saw.
impl FastProvider {
    /// Why no direct call may be made here at all.
    pub fn obstacle(&self) -> Option<&'static str> {
        self.cloud_control.role_arn.as_ref().map(|_| "only Cloud Control acts as the role of --role-arn")
    }

    /// The identifier that a create will get, by either route.
    pub async fn predict_identifier(&self, subject: Subject<'_>) -> Option<Identifier> {
        Some(self.named(subject).await.ok()?.identifier)
    }

    /// Fails unless the name is free.
    pub async fn prepare_create(&self, subject: Subject<'_>) -> Result<(), Failure> {
        let named = self.named(Subject { name_is_generated: false, ..subject }).await?;
        match named.owner_doubting(&[Owner::Another]).await.map_err(|error| unreadable(&error))? {
            Owner::Nobody => Ok(()),
            Owner::Us | Owner::Another => Err(named.taken()),
        }
    }

    /// `subject` is as it was last applied. Cloud Control's patch is what spares changes made by hand.
    pub async fn prepare_update(&self, subject: Subject<'_>, identifier: &Identifier) -> Result<(), Failure> {
        if subject.type_name.as_str() == function_code::TYPE_NAME {
            let function = function_code::describe(&self.api(subject.type_name).await?, identifier.as_str()).await;
            return function.map(drop).map_err(|error| unreadable(&error));
        }
        match self.recorded(subject, identifier).await?.owner().await.map_err(|error| unreadable(&error))? {
            Owner::Us => Ok(()),
            Owner::Nobody | Owner::Another => Err(declined("it is not as it was left")),
        }
    }

    pub async fn prepare_delete(&self, subject: Subject<'_>, identifier: &Identifier) -> Result<(), Failure> {
        match self.recorded(subject, identifier).await?.make_recognisable().await {
            Ok(true) => Ok(()),
            Ok(false) => Err(declined("it is not as it was left")),
            Err(error) => Err(unreadable(&error)),
        }
    }

    async fn api(&self, type_name: &TypeName) -> Result<Api, Failure> {
        let session = self.cloud_control.session.clone();
        let caller = session.caller().await.map_err(|error| Failure::new(Cause::InDoubt, error.to_string()))?;
        Ok(Api { session, account: caller.account, type_name: type_name.clone() })
    }

    async fn named<'a>(&self, subject: Subject<'a>) -> Result<Named<'a>, Failure> {
        Named::new(self.api(subject.type_name).await?, subject)
    }

    async fn recorded<'a>(&self, subject: Subject<'a>, identifier: &Identifier) -> Result<Named<'a>, Failure> {
        let named = self.named(subject).await?;
        if named.identifier == *identifier { Ok(named) } else { Err(declined("its properties do not give its name")) }
    }

    /// A resumed create makes nothing new. It only finishes what the earlier run began.
    async fn claim(&self, request: &Request<'_>, properties: &Revealed) -> Result<Outcome, Failure> {
        let named = self.named(Subject::of(request, properties)).await?;
        let known = if request.resumed {
            match named.owner_doubting(&[Owner::Nobody, Owner::Another]).await.map_err(|error| unsure(&error))? {
                Owner::Us => Json::Null,
                Owner::Another => return Err(named.taken()),
                Owner::Nobody => return Err(Failure::rejected("its run was cut short before it was made")),
            }
        } else {
            named.claim().await?
        };
        let wanted = request.wanted.iter().filter_map(|attribute| match attribute {
            Attribute::Named(name) => Some((name.clone(), known.get(name).filter(|value| !value.is_null())?.clone())),
            Attribute::Ref | Attribute::Version => None,
        });
        let data = Data { attributes: Revealed::new(Json::Object(wanted.collect())), no_echo: false };
        Ok(Outcome { identifier: Some(named.identifier), data: Some(data) })
    }

    /// The resource stays, since readers may have its name. The request's token is still unused.
    async fn complete_by_patch(
        &self,
        request: &Request<'_>,
        named: &Named<'_>,
        properties: &Json,
    ) -> Result<(), Failure> {
        let later =
            named.kind.set_later.iter().filter_map(|name| {
                Some(json!({"op": "add", "path": format!("/{name}"), "value": properties.get(name)?}))
            });
        let patch = serde_json::from_value(later.collect()).map_err(|error| Failure::rejected(error.to_string()))?;
        let request = Request { verb: Verb::Update, others: Vec::new(), ..*request };
        match self
            .cloud_control
            .start(&request, &Mutation::Patch { identifier: &named.identifier, patch: &patch })
            .await?
        {
            Progress::Running(ticket) => self.cloud_control.finish(&request, &ticket).await.map(drop),
            Progress::Done(_) | Progress::Named(_) => Ok(()),
        }
    }

    /// Both kinds of update set a whole value, so one that may have run is simply tried again.
    async fn update(&self, request: &Request<'_>, identifier: &Identifier, after: &Revealed) -> Result<(), Failure> {
        let sent = if request.type_name.as_str() == function_code::TYPE_NAME {
            let code = NewCode::parse(after.expose()).map_err(|uncovered| declined(uncovered.reason))?;
            code.send(&self.api(request.type_name).await?, identifier.as_str()).await
        } else {
            self.recorded(Subject::of(request, after), identifier).await?.overwrite().await
        };
        sent.map_err(|mut error| match error.is("ResourceConflictException") {
            true => Failure::new(Cause::Conflict, error.to_string()),
            false => {
                error.may_have_run = false;
                failed(Verb::Update, &error)
            }
        })
    }

    /// A resumed delete is only finished. A resource that is still whole is for the next plan to decide on.
    async fn delete(&self, request: &Request<'_>, properties: &Revealed) -> Result<(), Failure> {
        let named = self.named(Subject::of(request, properties)).await?;
        if request.resumed {
            if named.owner_doubting(&[Owner::Another]).await.map_err(|error| unsure(&error))? != Owner::Us {
                return Ok(());
            }
            if !named.may_be_half_deleted().await.map_err(|error| unsure(&error))? {
                return Err(Failure::rejected("its run was cut short before it was deleted"));
            }
        }
        named.delete().await.map_err(|error| failed(Verb::Delete, &error))
    }
}

#[async_trait]
impl Provider for FastProvider {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        let done = |()| Progress::Done(Outcome::default());
        request
            .within_timeout(async {
                match *mutation {
                    Mutation::Create { properties } => self.claim(request, properties).await.map(Progress::Named),
                    Mutation::Update { identifier, after, .. } => {
                        self.update(request, identifier, after).await.map(done)
                    }
                    Mutation::Delete { properties, .. } => self.delete(request, properties).await.map(done),
                    Mutation::Patch { .. } => Err(declined("only Cloud Control takes a patch")),
                }
            })
            .await
    }

    async fn complete(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<(), Failure> {
        let Mutation::Create { properties } = *mutation else { return Ok(()) };
        let named = self.named(Subject::of(request, properties)).await?;
        let completed = request.within_timeout(async {
            match named.complete().await {
                Err(error) if error.fault == Fault::Denied => {
                    self.complete_by_patch(request, &named, properties.expose()).await
                }
                completed => completed.map_err(|error| Failure::of_mutation(Verb::Update, &error)),
            }
        });
        // Whatever went wrong, the resource is there, and is ours.
        completed.await.map_err(|failure| {
            let cause = match failure.cause {
                Cause::InDoubt => Cause::InDoubt,
                Cause::Transient | Cause::Conflict => Cause::Transient,
                _ => Cause::Rejected,
            };
            Failure { cause, identifier: Some(named.identifier.clone()), ..failure }
        })
    }
}

fn declined(reason: impl Into<String>) -> Failure {
    Failure::new(Cause::Declined, reason)
}

/// Nothing has been sent, so whatever stopped the look, Cloud Control may fare better.
fn unreadable(error: &CallError) -> Failure {
    declined(format!("a direct call failed: {error}"))
}

/// A policy may allow a call only when Cloud Control makes it, with the condition `aws:CalledVia`.
fn failed(verb: Verb, error: &CallError) -> Failure {
    if error.fault == Fault::Denied && !error.may_have_run {
        declined(format!("a direct call was denied: {error}"))
    } else {
        Failure::of_mutation(verb, error)
    }
}
