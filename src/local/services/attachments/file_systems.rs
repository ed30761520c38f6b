//! FSx's file systems, each kept as its description. A change is complete at once.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::local::{ACCOUNT, Context, generate};

const TYPE: &str = "AWS::FSx::FileSystem";
const NOT_FOUND: &str = "FileSystemNotFound";
const KINDS: [(&str, &str); 4] = [
    ("LUSTRE", "LustreConfiguration"),
    ("ONTAP", "OntapConfiguration"),
    ("OPENZFS", "OpenZFSConfiguration"),
    ("WINDOWS", "WindowsConfiguration"),
];
const NEVER_DESCRIBED: [&str; 3] = ["ClientRequestToken", "FsxAdminPassword", "Password"];

/// None if the call is to another service.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    (call.service == "fsx").then(|| match call.action.as_str() {
        "CreateFileSystem" | "CreateFileSystemFromBackup" => create(context, call),
        _ => on_existing(context, call),
    })
}

/// The id follows from the token, so a call that is repeated finds what it made.
fn create(context: &mut Context<'_>, call: &Call) -> Answer {
    let unique = generate::digest(call.required("ClientRequestToken")?, 17);
    let (id, region) = (format!("fs-{unique}"), context.region);
    let key = Key::new(region, TYPE, &id);
    if let Some(made) = context.world.resource(&key) {
        return Ok(json!({ "FileSystem": made.model }));
    }
    let by_section = || KINDS.iter().find(|(_, section)| call.body.get(section).is_some()).map(|(kind, _)| *kind);
    let kind = call.text("FileSystemType").or_else(by_section).unwrap_or("LUSTRE");
    let Some((_, section)) = KINDS.iter().find(|(known, _)| *known == kind) else {
        return Err(Refusal::new("BadRequest", format!("{kind} is not a type of file system")));
    };
    if kind != "LUSTRE" && call.body.get(section).is_none() {
        return Err(Refusal::new("MissingFileSystemConfiguration", format!("{section} is required")));
    }
    let given_by_the_service = match kind {
        "LUSTRE" => json!({ "MountName": format!("{unique:.8}") }),
        "ONTAP" => json!({ "Endpoints": { "Intercluster": { "IpAddresses": ["10.0.0.10", "10.0.0.11"] } } }),
        "OPENZFS" => json!({ "RootVolumeId": format!("fsvol-{unique}") }),
        _ => json!({}),
    };
    let partition = region.partition();
    let mut model = json!({
        "FileSystemId": id,
        "FileSystemType": kind,
        "Lifecycle": "AVAILABLE",
        "DNSName": format!("{id}.fsx.{region}.{}", partition.url_suffix),
        "ResourceARN": format!("arn:{}:fsx:{region}:{ACCOUNT}:file-system/{id}", partition.name),
        *section: given_by_the_service,
    });
    merge(&mut model, &call.body);
    context.world.put(Resource::new(key, model.clone()));
    model["Lifecycle"] = "CREATING".into();
    Ok(json!({ "FileSystem": model }))
}

fn on_existing(context: &mut Context<'_>, call: &Call) -> Answer {
    let body = &call.body;
    let mut naming = ["/FileSystemId", "/FileSystemIds/0", "/ResourceARN", "/VolumeId"].into_iter();
    let named = naming.find_map(|at| body.pointer(at)?.as_str()).ok_or_else(|| Refusal::not_simulated(call))?;
    let id = format!("fs-{}", named.rsplit('-').next().unwrap_or_default());
    let mut found = Resource::clone(&*existing(context, TYPE, &id, NOT_FOUND)?);
    let model = &mut found.model;
    match call.action.as_str() {
        "DescribeFileSystems" => return Ok(json!({ "FileSystems": [model] })),
        "DeleteFileSystem" => {
            context.world.commit(Change::Remove(found.key));
            return Ok(json!({ "FileSystemId": id, "Lifecycle": "DELETING" }));
        }
        "UpdateFileSystem" => {
            let shrinks = body["StorageCapacity"].as_u64().zip(model["StorageCapacity"].as_u64());
            if shrinks.is_some_and(|(new, old)| new <= old) && model["FileSystemType"] != "ONTAP" {
                return Err(Refusal::new("BadRequest", "Storage capacity can only be increased."));
            }
            merge(model, body);
        }
        "UpdateVolume" => {
            merge(
                model,
                &json!({ "OpenZFSConfiguration": { "RootVolumeConfiguration": body["OpenZFSConfiguration"] } }),
            );
        }
        "TagResource" => {
            remove(&mut model["Tags"], |tag| items(&body["Tags"]).any(|new| new["Key"] == tag["Key"]));
            add(&mut model["Tags"], items(&body["Tags"]).cloned());
        }
        "UntagResource" => remove(&mut model["Tags"], |tag| items(&body["TagKeys"]).any(|key| *key == tag["Key"])),
        "AssociateFileSystemAliases" => {
            merge(model, &json!({ "WindowsConfiguration": { "Aliases": body["Aliases"] } }))
        }
        "DisassociateFileSystemAliases" => {
            if let Some(aliases) = model.pointer_mut("/WindowsConfiguration/Aliases") {
                remove(aliases, |alias| items(&body["Aliases"]).any(|name| *name == alias["Name"]));
            }
        }
        _ => return Err(Refusal::not_simulated(call)),
    }
    context.world.put(found);
    Ok(json!({}))
}

/// Writes a request's settings into a description.
fn merge(model: &mut Json, request: &Json) {
    if !model.is_object() {
        *model = json!({});
    }
    for (name, value) in request.as_object().into_iter().flatten() {
        match name.as_str() {
            name if NEVER_DESCRIBED.contains(&name) => {}
            "AddRouteTableIds" => add(&mut model["RouteTableIds"], items(value).cloned()),
            "RemoveRouteTableIds" => remove(&mut model["RouteTableIds"], |id| items(value).any(|gone| gone == id)),
            "Aliases" => {
                let names = items(value).filter_map(Json::as_str).map(str::to_lowercase);
                add(&mut model[name], names.map(|name| json!({ "Name": name, "Lifecycle": "AVAILABLE" })));
            }
            _ if value.is_object() => merge(&mut model[name], value),
            _ => model[name] = value.clone(),
        }
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn add(list: &mut Json, more: impl Iterator<Item = Json>) {
    *list = items(list).cloned().chain(more).collect();
}

fn remove(list: &mut Json, is_gone: impl Fn(&Json) -> bool) {
    *list = items(list).filter(|item| !is_gone(item)).cloned().collect();
}
