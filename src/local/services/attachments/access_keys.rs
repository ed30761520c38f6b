//! IAM's access keys. Their secrets are made up for the reply, and not kept.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::local::{Context, generate};

const TYPE: &str = "AWS::IAM::AccessKey";
const KEYS_PER_USER: usize = 2;

/// None if the call is not about access keys.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    Some(match (call.service.as_str(), call.action.as_str()) {
        ("iam", "CreateAccessKey") => create(context, call),
        ("iam", "ListAccessKeys") => {
            call.required("UserName").map(|user| json!({ "AccessKeyMetadata": { "member": keys_of(context, user) } }))
        }
        ("iam", "UpdateAccessKey" | "DeleteAccessKey" | "GetAccessKeyLastUsed") => on_one_key(context, call),
        _ => return None,
    })
}

fn keys_of(context: &Context<'_>, user: &str) -> Vec<Json> {
    let keys = context.world.resources_of(context.region, TYPE);
    keys.filter(|key| key.text("/UserName") == Some(user)).map(|key| key.model.clone()).collect()
}

fn create(context: &mut Context<'_>, call: &Call) -> Answer {
    let user = call.required("UserName")?;
    if keys_of(context, user).len() >= KEYS_PER_USER {
        let message = format!("Cannot exceed quota for AccessKeysPerUser: {KEYS_PER_USER}");
        return Err(Refusal { status: 409, ..Refusal::new("LimitExceeded", message) });
    }
    let id = format!("AKIA{}", generate::random(context.rng, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16));
    let created = jiff::Timestamp::UNIX_EPOCH.checked_add(context.now).unwrap_or_default();
    let mut key = json!({ "UserName": user, "AccessKeyId": id, "Status": "Active", "CreateDate": created });
    context.world.put(Resource::new(Key::new(context.region, TYPE, &id), key.clone()));
    key["SecretAccessKey"] = generate::digest(&generate::uuid(context.rng), 40).into();
    Ok(json!({ "AccessKey": key }))
}

fn on_one_key(context: &mut Context<'_>, call: &Call) -> Answer {
    let mut key = Resource::clone(&*existing(context, TYPE, call.required("AccessKeyId")?, "NoSuchEntity")?);
    match (call.action.as_str(), call.text("Status")) {
        ("GetAccessKeyLastUsed", _) => {
            return Ok(json!({ "AccessKeyLastUsed": { "Region": "N/A", "ServiceName": "N/A" } }));
        }
        ("DeleteAccessKey", _) => context.world.commit(Change::Remove(key.key)),
        (_, Some(status @ ("Active" | "Inactive"))) => {
            key.model["Status"] = status.into();
            context.world.put(key);
        }
        _ => return Err(Refusal::invalid("Value at 'status' must be Active or Inactive")),
    }
    Ok(json!({}))
}
