//! The configuration of an Amazon MQ broker, which stays pending until the broker reboots.

use serde_json::{Value as Json, json};

use crate::local::Context;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Key, Resource};

const TYPE: &str = "AWS::AmazonMQ::ConfigurationAssociation";

/// None if the call is not about a broker.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    let (method, path) = call.action.split_once(" /v1/brokers/").filter(|_| call.service == "mq")?;
    let (broker, verb) = path.split_once('/').unwrap_or((path, ""));
    let key = Key::new(context.region, TYPE, broker);
    let mut configurations = context.world.resource(&key).map_or_else(|| json!({}), |found| found.model.clone());
    match (method, verb) {
        ("GET", "") => {
            return Some(Ok(json!({ "brokerId": broker, "brokerState": "RUNNING", "configurations": configurations })));
        }
        ("PUT", "") if call.body.pointer("/configuration/id").is_some_and(Json::is_string) => {
            configurations["pending"] = call.body["configuration"].clone();
        }
        ("PUT", "") => return Some(Err(Refusal::new("BadRequestException", "Specify the configuration's id."))),
        ("POST", "reboot") => {
            if let Some(pending) = configurations.as_object_mut()?.shift_remove("pending") {
                configurations["current"] = pending;
            }
        }
        _ => return None,
    }
    context.world.put(Resource::new(key, configurations));
    Some(Ok(json!({})))
}
