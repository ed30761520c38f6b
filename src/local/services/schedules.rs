//! Scheduler's own calls, which alone can reach a schedule outside the default group.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::Context;
use crate::local::schema::Path;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::names::Identifier;

const TYPE: &str = "AWS::Scheduler::Schedule";

/// Where a new resource is kept. Cloud Control reports only a schedule's name, and so cannot find it there.
pub fn place(Resource { key, model, .. }: &Resource) -> Key {
    match model["GroupName"].as_str().filter(|group| key.type_name.as_str() == TYPE && *group != "default") {
        Some(group) => Key { identifier: Identifier::new(format!("{group}/{}", key.identifier)), ..key.clone() },
        None => key.clone(),
    }
}

pub fn answer(context: &mut Context<'_>, call: &Call) -> Answer {
    let (method, name) = call.action.split_once(" /schedules/").ok_or_else(|| Refusal::not_simulated(call))?;
    let group = call.text("GroupName").or_else(|| call.text("groupName")).filter(|group| *group != "default");
    let identifier = group.map_or_else(|| name.to_owned(), |group| format!("{group}/{name}"));
    let schedule = existing(context, TYPE, &identifier, "ResourceNotFoundException")?;
    match method {
        "GET" => return Ok(with_dates_as_numbers(schedule.model.clone())),
        "DELETE" => context.world.commit(Change::Remove(schedule.key.clone())),
        "PUT" => {
            let mut model = call.body.clone();
            ["Arn", "Name"].into_iter().for_each(|key| Path::parse(key).set(&mut model, schedule.model[key].clone()));
            context.world.put(Resource { model, ..Resource::clone(&schedule) });
        }
        _ => return Err(Refusal::not_simulated(call)),
    }
    Ok(json!({}))
}

fn with_dates_as_numbers(mut schedule: Json) -> Json {
    for key in ["StartDate", "EndDate"] {
        if let Some(time) = schedule[key].as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok()) {
            Path::parse(key).set(&mut schedule, time.as_duration().as_secs_f64().into());
        }
    }
    schedule
}
