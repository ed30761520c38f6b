//! One resource under one name, and the proof of whose it is.
//!
//! These calls take no client token. So the call that takes a name also tags the resource with its
//! instance id, and after a lost reply or a kill that tag says whether the resource is ours.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::api::{Api, Called, is_missing, is_taken, patiently, unless_missing, while_busy, while_lagging};
use super::coverage::kind_of;
use super::resource::{Evidence, Kind, Resource, Tag, TakenName};
use super::{Subject, declined, failed};
use crate::aws::CallError;
use crate::catalog::Catalog;
use crate::compare::{self, Attached};
use crate::names::Identifier;
use crate::provider::{Cause, Failure, Verb};
use crate::value::Json;

const MARK: &str = "cloudlane:instance";
/// A new tag, or a delete, may take a moment to show.
const SECOND_LOOKS: [Duration; 3] = [Duration::from_millis(250), Duration::from_millis(750), Duration::from_secs(2)];
const SENDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Nobody,
    Us,
    Another,
}

pub struct Named<'a> {
    pub api: Api,
    pub kind: &'static Kind,
    pub resource: Box<dyn Resource>,
    pub identifier: Identifier,
    subject: Subject<'a>,
}

impl<'a> Named<'a> {
    pub fn new(api: Api, subject: Subject<'a>) -> Result<Self, Failure> {
        let kind = kind_of(subject.type_name).ok_or_else(|| declined("there are no direct calls for its type"))?;
        let resource = (kind.parse)(subject.properties).map_err(|uncovered| declined(uncovered.reason))?;
        let identifier = resource.identifier(&api).ok_or_else(|| declined("it is in another account or region"))?;
        Ok(Self { api, kind, resource, identifier: Identifier::new(identifier), subject })
    }

    fn mark(&self) -> Tag {
        Tag { key: MARK.to_owned(), value: self.subject.instance.to_string() }
    }

    pub async fn owner(&self) -> Called<Owner> {
        let is_ours = match self.resource.look(&self.api).await? {
            None => return Ok(Owner::Nobody),
            // Nobody else would have hit on it.
            Some(_) if self.subject.name_is_generated => true,
            Some(Evidence::Tags(tags)) => tags.get(MARK) == Some(&self.mark().value),
            Some(Evidence::Document(live)) => self.has_document(&live),
        };
        Ok(if is_ours { Owner::Us } else { Owner::Another })
    }

    /// Services respell a policy when they store it.
    fn has_document(&self, live: &Json) -> bool {
        let (sent, live) = (self.subject.properties.get("PolicyDocument"), json!({"PolicyDocument": live}));
        Catalog::default().find(self.subject.type_name).is_some_and(|schema| {
            compare::drift(&schema, &json!({"PolicyDocument": sent}), &live, &Attached::default())
                .differences
                .is_empty()
        })
    }

    /// Looks again for a while if the owner is one that a stale read could give.
    pub async fn owner_doubting(&self, doubted: &[Owner]) -> Called<Owner> {
        for pause in SECOND_LOOKS {
            match self.owner().await? {
                owner if doubted.contains(&owner) => sleep(pause).await,
                owner => return Ok(owner),
            }
        }
        self.owner().await
    }

    pub fn taken(&self) -> Failure {
        let message = format!("{} {} already exists", self.kind.type_name, self.identifier);
        Failure { identifier: Some(self.identifier.clone()), ..Failure::new(Cause::AlreadyExists, message) }
    }

    /// Takes the name, and gives the attributes that are known by then.
    pub async fn claim(&self) -> Result<Json, Failure> {
        let (mark, mut in_doubt) = (self.mark(), None);
        let patience = |error: &CallError| match error {
            _ if error.may_have_run || is_taken(error) => Duration::ZERO,
            _ => while_lagging(error).max(while_busy(error)),
        };
        for _ in 0..SENDS {
            let error = match patiently(patience, || self.resource.claim(&self.api, &mark)).await {
                Ok(attributes) => return self.confirm().await.map(|()| attributes),
                Err(error) => error,
            };
            if error.may_have_run {
                in_doubt = Some(error.clone());
            } else if in_doubt.is_none() {
                return Err(if is_taken(&error) { self.taken() } else { failed(Verb::Create, &error) });
            }
            match self.owner_doubting(&[Owner::Nobody, Owner::Another]).await.map_err(|error| unsure(&error))? {
                Owner::Us => return Ok(Json::Null),
                Owner::Another => return Err(self.taken()),
                Owner::Nobody if error.may_have_run || is_taken(&error) => {}
                Owner::Nobody => return Err(failed(Verb::Create, &error)),
            }
        }
        Err(Failure::new(Cause::InDoubt, in_doubt.map(|error| error.to_string()).unwrap_or_default()))
    }

    /// Where success does not prove it, checks that nobody took the name since it was seen to be free.
    async fn confirm(&self) -> Result<(), Failure> {
        if self.kind.on_taken_name != TakenName::Accepted || self.subject.name_is_generated {
            return Ok(());
        }
        match self.owner_doubting(&[Owner::Nobody, Owner::Another]).await.map_err(|error| unsure(&error))? {
            Owner::Us => Ok(()),
            Owner::Another => Err(self.taken()),
            Owner::Nobody => Err(Failure::new(Cause::InDoubt, "it was made, but cannot be found yet")),
        }
    }

    pub async fn complete(&self) -> Called<()> {
        let patience = |error: &CallError| while_lagging(error).max(while_busy(error));
        patiently(patience, || self.resource.complete(&self.api)).await
    }

    /// Replaces a policy's document.
    pub async fn overwrite(&self) -> Called<()> {
        let mark = self.mark();
        patiently(while_busy, || self.resource.claim(&self.api, &mark)).await.map(drop)
    }

    /// A delete that is cut short is sent again later, when the name may have changed hands. So the
    /// resource must be one that can be told from a namesake. False if it cannot be made so.
    pub async fn make_recognisable(&self) -> Called<bool> {
        if self.subject.name_is_generated || self.owner().await? != Owner::Another {
            return Ok(true);
        }
        Ok(unless_missing(self.resource.mark(&self.api, &self.mark()).await)?.unwrap_or(true))
    }

    pub async fn may_be_half_deleted(&self) -> Called<bool> {
        self.resource.may_be_half_deleted(&self.api).await
    }

    pub async fn delete(&self) -> Called<()> {
        match patiently(while_busy, || self.resource.delete(&self.api)).await {
            Err(error) if is_missing(&error) => Ok(()),
            deleted => deleted,
        }
    }
}

pub fn unsure(error: &CallError) -> Failure {
    Failure::new(Cause::InDoubt, format!("there is no telling whose it is: {error}"))
}
