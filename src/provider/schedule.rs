//! Reads, updates and deletes a schedule outside the default group, through Scheduler's own API.

use async_trait::async_trait;
use http::Method;
use jiff::Timestamp;

use super::{Cause, Failure, Live, Mutation, Outcome, Progress, Provider, Request};
use crate::aws::{Call, CallError, Service, Session, Urgency};
use crate::catalog::group_and_name;
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Revealed};

pub const PERMISSIONS: &[&str] =
    &["iam:PassRole", "scheduler:DeleteSchedule", "scheduler:GetSchedule", "scheduler:UpdateSchedule"];

const NOT_FOUND: &str = "ResourceNotFoundException";
/// A model has these as text, and the API as seconds.
const DATES: [&str; 2] = ["StartDate", "EndDate"];
/// The objects whose keys the API begins in lower case.
const LOWER_CASED: [&str; 4] =
    ["CapacityProviderStrategy", "NetworkConfiguration", "PlacementConstraints", "PlacementStrategy"];

pub struct Schedules {
    pub session: Session,
}

struct Schedule<'a> {
    group: &'a str,
    name: &'a str,
}

impl<'a> Schedule<'a> {
    fn of(type_name: &TypeName, identifier: &'a Identifier) -> Result<Self, Failure> {
        let parts = group_and_name(type_name, identifier).map(|(group, name)| Self { group, name });
        parts.ok_or_else(|| Failure::rejected(format!("{identifier} is not a schedule's group and name")))
    }

    fn call(&self, method: Method) -> Call {
        Call::rest(Service::Scheduler, method, &["schedules", self.name])
    }
}

impl Schedules {
    async fn get(&self, schedule: &Schedule<'_>) -> Result<Option<Json>, CallError> {
        match self.session.send(&schedule.call(Method::GET).parameter("groupName", schedule.group)).await {
            Err(error) if error.is(NOT_FOUND) => Ok(None),
            reply => Ok(Some(to_model(reply?.json()?))),
        }
    }

    /// The call that carries the mutation. An update replaces the whole schedule.
    async fn call_for(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Call, Failure> {
        let (identifier, model) = match *mutation {
            Mutation::Create { .. } => return Err(Failure::rejected("a schedule is created by Cloud Control")),
            Mutation::Delete { identifier, .. } => {
                let schedule = Schedule::of(request.type_name, identifier)?;
                let delete = schedule.call(Method::DELETE).parameter("groupName", schedule.group);
                return Ok(delete.parameter("clientToken", request.token.as_str()));
            }
            Mutation::Patch { identifier, patch } => {
                let mut model = self.model(request, identifier).await?;
                json_patch::patch(&mut model, patch)
                    .map_err(|_| Failure::new(Cause::Transient, "the schedule changed while it was being updated"))?;
                (identifier, model)
            }
            // After a kill, when the patch is no longer at hand.
            Mutation::Update { identifier, before, after } => {
                let mut model = self.model(request, identifier).await?;
                let mut edited = model.clone();
                match json_patch::patch(&mut edited, &json_patch::diff(before.expose(), after.expose())) {
                    Ok(()) => model = edited,
                    Err(_) => json_patch::merge(&mut model, after.expose()),
                }
                (identifier, model)
            }
        };
        let schedule = Schedule::of(request.type_name, identifier)?;
        Ok(schedule.call(Method::PUT).body(&to_request(model, schedule.group)?))
    }

    async fn model(&self, request: &Request<'_>, identifier: &Identifier) -> Result<Json, Failure> {
        let found = self.get(&Schedule::of(request.type_name, identifier)?).await;
        let missing = || Failure::new(Cause::NotFound, format!("there is no schedule {identifier}"));
        found.map_err(|error| Failure::of_call(&error))?.ok_or_else(missing)
    }
}

#[async_trait]
impl Provider for Schedules {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        match self.session.send(&self.call_for(request, mutation).await?).await {
            Ok(_) => Ok(Progress::Done(Outcome::default())),
            Err(error) if error.is(NOT_FOUND) => Err(Failure::new(Cause::NotFound, error.to_string())),
            Err(error) => Err(Failure::of_mutation(request.verb, &error)),
        }
    }

    async fn read(&self, type_name: &TypeName, identifier: &Identifier, _: Urgency) -> Result<Live, Failure> {
        let found = self.get(&Schedule::of(type_name, identifier)?).await.map_err(|error| Failure::of_call(&error))?;
        Ok(found.map_or(Live::Gone, |model| Live::Model(Revealed::new(model))))
    }
}

fn to_model(mut schedule: Json) -> Json {
    if let Json::Object(fields) = &mut schedule {
        fields.retain(|key, value| !value.is_null() && key != "CreationDate" && key != "LastModificationDate");
        for (_, date) in fields.iter_mut().filter(|(key, _)| DATES.contains(&key.as_str())) {
            let millis = date.as_f64().map(|seconds| (seconds * 1000.0).round() as i64);
            if let Some(time) = millis.and_then(|millis| Timestamp::from_millisecond(millis).ok()) {
                *date = format!("{time:.3}").into();
            }
        }
    }
    recase(&mut schedule, str::make_ascii_uppercase);
    schedule
}

fn to_request(mut model: Json, group: &str) -> Result<Json, Failure> {
    if let Json::Object(fields) = &mut model {
        fields.retain(|key, _| key != "Arn" && key != "Name");
        fields.insert("GroupName".into(), group.into());
        for (key, date) in fields.iter_mut().filter(|(key, _)| DATES.contains(&key.as_str())) {
            let time = date.as_str().and_then(|text| text.parse::<Timestamp>().ok());
            let invalid = || Failure::rejected(format!("{key} is not a time such as 2030-01-31T09:00:00Z"));
            *date = time.ok_or_else(invalid)?.as_duration().as_secs_f64().into();
        }
    }
    recase(&mut model, str::make_ascii_lowercase);
    Ok(model)
}

fn recase(schedule: &mut Json, case: fn(&mut str)) {
    let ecs = schedule.pointer_mut("/Target/EcsParameters").and_then(Json::as_object_mut).into_iter().flatten();
    for (_, value) in ecs.filter(|(key, _)| LOWER_CASED.contains(&key.as_str())) {
        let objects = match value {
            Json::Array(items) => items.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        for object in objects.iter_mut().filter_map(Json::as_object_mut) {
            let recased = std::mem::take(object).into_iter().map(|(mut key, value)| {
                key.get_mut(..1).into_iter().for_each(case);
                (key, value)
            });
            *object = recased.collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schedule_is_respelt_between_the_api_and_the_model() {
        let target = |ecs| json!({"EcsParameters": ecs});
        let api = json!({"GroupName": "jobs", "StartDate": 86400.5, "Target": target(json!({
            "NetworkConfiguration": {"awsvpcConfiguration": {"Subnets": ["a"]}},
            "PlacementStrategy": [{"type": "random"}],
            "Tags": [{"team": "shop"}],
        }))});
        let model = json!({"GroupName": "jobs", "StartDate": "1970-01-02T00:00:00.500Z", "Target": target(json!({
            "NetworkConfiguration": {"AwsvpcConfiguration": {"Subnets": ["a"]}},
            "PlacementStrategy": [{"Type": "random"}],
            "Tags": [{"team": "shop"}],
        }))});
        assert_eq!(to_model(api.clone()), model);
        assert_eq!(to_request(model, "jobs").unwrap(), api);
        assert!(to_request(json!({"EndDate": "soon"}), "jobs").unwrap_err().message.contains("EndDate"));
    }
}
