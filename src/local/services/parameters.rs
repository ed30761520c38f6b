//! SSM's GetParameter.

use serde_json::json;

use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::Key;
use crate::local::{ACCOUNT, Context, generate};

pub const TYPE: &str = "AWS::SSM::Parameter";

/// Past anything that a CDK app asks for.
const BOOTSTRAP_VERSION: &str = "99";

pub fn get(context: &Context<'_>, call: &Call) -> Answer {
    let given = call.required("Name")?;
    let path = given.split_once(":parameter").filter(|_| given.starts_with("arn:")).map_or(given, |(_, path)| path);
    let (name, selector) = path.split_once(':').map_or((path, None), |(name, version)| (name, Some(version)));
    // An ARN puts a slash before a name that has none.
    let spellings = [name, name.strip_prefix('/').filter(|rest| !rest.contains('/')).unwrap_or(name)];
    let declared = spellings.iter().find_map(|name| context.world.resource(&Key::new(context.region, TYPE, name)));

    let (kind, version, value) = match declared {
        Some(parameter) => {
            let number = selector.map_or(Some(parameter.versions.len()), |number| number.parse().ok());
            let found = number.and_then(|number| Some((number, parameter.versions.get(number.checked_sub(1)?)?)));
            let unknown = || Refusal::new("ParameterVersionNotFound", format!("{name} has no such version"));
            let (number, version) = found.ok_or_else(unknown)?;
            (parameter.text("/Type").unwrap_or("String"), number, version.value.clone())
        }
        None => ("String", 1, provided_by_aws(name).ok_or_else(|| undeclared(name))?),
    };
    let region = context.region;
    let arn =
        format!("arn:{}:ssm:{region}:{ACCOUNT}:parameter/{}", region.partition().name, name.trim_start_matches('/'));
    Ok(json!({ "Parameter": { "Name": name, "Type": kind, "Value": value, "Version": version, "ARN": arn } }))
}

fn provided_by_aws(name: &str) -> Option<String> {
    if name.starts_with("/cdk-bootstrap/") && name.ends_with("/version") {
        return Some(BOOTSTRAP_VERSION.to_owned());
    }
    let public = name.strip_prefix("/aws/service/")?;
    let prefix = if public.contains("ami") || public.contains("image") { "ami" } else { "local" };
    Some(format!("{prefix}-{}", generate::digest(name, 17)))
}

fn undeclared(name: &str) -> Refusal {
    let message =
        format!("the local cloud has no parameter {name}; deploy an {TYPE} with that Name with --local first");
    Refusal::new("ParameterNotFound", message)
}
