//! Secrets Manager: generating a secret, and GetSecretValue.

use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use crate::local::schema::text;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{HandlerFailure, Key, Resource};
use crate::local::{Context, generate};
use crate::names::TypeName;

pub const TYPE: &str = "AWS::SecretsManager::Secret";
const NOT_FOUND: &str = "ResourceNotFoundException";

/// Every `GenerateSecretString` that arrives makes a new value, as it may on AWS.
pub fn new_value(secret: &Resource, rng: &mut Rng) -> Result<Option<String>, HandlerFailure> {
    let invalid = |message| HandlerFailure::new("InvalidRequest", message);
    let rules = match (secret.text("/SecretString"), secret.model.get("GenerateSecretString")) {
        (Some(_), Some(_)) => return Err(invalid("Can only specify either SecretString or GenerateSecretString.")),
        (given, None) => return Ok(given.map(str::to_owned)),
        (None, Some(rules)) => rules,
    };
    let password = password(rules, rng).ok_or_else(|| invalid("No password fits GenerateSecretString."))?;
    let setting = |name| rules.get(name).and_then(Json::as_str);
    match (setting("SecretStringTemplate"), setting("GenerateStringKey")) {
        (None, None) => Ok(Some(password)),
        (Some(template), Some(key)) => {
            let mut fields: Map<String, Json> =
                serde_json::from_str(template).map_err(|_| invalid("SecretStringTemplate is not a JSON object."))?;
            fields.insert(key.to_owned(), password.into());
            Ok(Some(Json::Object(fields).to_string()))
        }
        _ => Err(invalid("SecretStringTemplate and GenerateStringKey must both be set or removed.")),
    }
}

fn password(rules: &Json, rng: &mut Rng) -> Option<String> {
    let is_set = |rule| rules.get(rule).is_some_and(|value| value == true);
    let excluded = rules.get("ExcludeCharacters").and_then(Json::as_str).unwrap_or_default();
    let class = |c: char| match c {
        'a'..='z' => "ExcludeLowercase",
        'A'..='Z' => "ExcludeUppercase",
        '0'..='9' => "ExcludeNumbers",
        _ => "ExcludePunctuation",
    };
    let characters = ('!'..='~').filter(|c| !is_set(class(*c))).chain(is_set("IncludeSpace").then_some(' '));
    let alphabet: String = characters.filter(|c| !excluded.contains(*c)).collect();
    let length = rules.get("PasswordLength").map_or(Some(32), Json::as_u64)?;
    ((1..=4096).contains(&length) && !alphabet.is_empty()).then(|| generate::random(rng, &alphabet, length as usize))
}

pub fn get(context: &Context<'_>, call: &Call) -> Answer {
    let id = call.required("SecretId")?;
    let Context { world, region, .. } = context;
    // An ARN may leave out its random suffix.
    let name = id.split_once(":secret:").map_or(id, |(_, name)| name);
    let secret =
        world.resource(&Key::new(region, TYPE, id)).or_else(|| world.named(region, &TypeName::new(TYPE), name));
    let Some(secret) = secret else {
        let message = format!("the local cloud has no secret {id}; deploy an {TYPE} with that Name with --local first");
        return managed_by_rds(context, id).ok_or_else(|| Refusal::new(NOT_FOUND, message));
    };

    let mut newest_first = secret.versions.iter().rev();
    let version = match (call.text("VersionId"), call.text("VersionStage").unwrap_or("AWSCURRENT")) {
        (Some(wanted), _) => newest_first.find(|version| version.id == wanted),
        (None, "AWSCURRENT") => newest_first.next(),
        (None, "AWSPREVIOUS") => newest_first.nth(1),
        (None, _) => None,
    };
    let version = version.ok_or_else(|| Refusal::new(NOT_FOUND, format!("the secret {id} has no such version")))?;
    Ok(json!({
        "ARN": secret.key.identifier,
        "Name": secret.text("/Name"),
        "VersionId": version.id,
        "SecretString": with_connection(context, secret, &version.value).unwrap_or_else(|| version.value.clone()),
    }))
}

/// A target attachment adds the way to reach its database to the secret.
fn with_connection(Context { world, region, .. }: &Context<'_>, secret: &Resource, value: &str) -> Option<String> {
    const FIELDS: [(&str, &str); 6] = [
        ("engine", "/Engine"),
        ("host", "/Endpoint/Address"),
        ("host", "/Endpoint"),
        ("port", "/Endpoint/Port"),
        ("port", "/Port"),
        ("dbname", "/DBName"),
    ];
    let attachment = Key::new(region, "AWS::SecretsManager::SecretTargetAttachment", secret.key.identifier.as_str());
    let attachment = world.resource(&attachment)?;
    let database = world.resource(&Key::new(region, attachment.text("/TargetType")?, attachment.text("/TargetId")?))?;
    let mut fields: Map<String, Json> = serde_json::from_str(value).ok()?;
    for (field, pointer) in FIELDS {
        if let Some(found) = database.model.pointer(pointer) {
            fields.entry(field).or_insert_with(|| text(found).into());
        }
    }
    Some(Json::Object(fields).to_string())
}

/// The secret behind `ManageMasterUserPassword`, which is no resource of its own.
fn managed_by_rds(Context { world, region, .. }: &Context<'_>, arn: &str) -> Option<Json> {
    let mut databases =
        ["AWS::RDS::DBInstance", "AWS::RDS::DBCluster"].into_iter().flat_map(|kind| world.resources_of(region, kind));
    let database = databases.find(|database| database.text("/MasterUserSecret/SecretArn") == Some(arn))?;
    let value = json!({ "username": database.text("/MasterUsername"), "password": generate::digest(arn, 28) });
    Some(json!({ "ARN": arn, "SecretString": value.to_string() }))
}
