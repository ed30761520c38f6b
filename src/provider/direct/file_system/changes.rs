//! The calls that take a file system from one declaration to another.

use serde_json::json;

use crate::value::Json;

/// What no call can change.
pub const CREATE_ONLY: &[&str] = &[
    "BackupId",
    "FileSystemType",
    "KmsKeyId",
    "SecurityGroupIds",
    "SubnetIds",
    "LustreConfiguration/CopyTagsToBackups",
    "LustreConfiguration/DeploymentType",
    "LustreConfiguration/DriveCacheType",
    "LustreConfiguration/EfaEnabled",
    "LustreConfiguration/ExportPath",
    "LustreConfiguration/ImportPath",
    "LustreConfiguration/ImportedFileChunkSize",
    "OntapConfiguration/DeploymentType",
    "OntapConfiguration/EndpointIpAddressRange",
    "OntapConfiguration/PreferredSubnetId",
    "OpenZFSConfiguration/DeploymentType",
    "OpenZFSConfiguration/EndpointIpAddressRange",
    "OpenZFSConfiguration/PreferredSubnetId",
    "OpenZFSConfiguration/RootVolumeConfiguration/CopyTagsToSnapshots",
    "WindowsConfiguration/ActiveDirectoryId",
    "WindowsConfiguration/CopyTagsToBackups",
    "WindowsConfiguration/DeploymentType",
    "WindowsConfiguration/PreferredSubnetId",
];

const SETTINGS: [&str; 4] = ["StorageCapacity", "StorageType", "FileSystemTypeVersion", "NetworkType"];
const SECTIONS: [&str; 4] =
    ["LustreConfiguration", "OntapConfiguration", "OpenZFSConfiguration", "WindowsConfiguration"];
/// A second-generation ONTAP file system gets a pair and its storage in one call.
const SCALED_TOGETHER: [&str; 3] = ["HAPairs", "ThroughputCapacityPerHAPair", "DiskIopsConfiguration"];

pub struct Change {
    pub action: &'static str,
    pub setting: String,
    pub body: Json,
}

/// What a setting that leaves the template goes back to. Any other keeps its value.
fn default_of(setting: &str) -> Option<Json> {
    Some(match setting {
        "AuditLogConfiguration" => {
            json!({"FileAccessAuditLogLevel": "DISABLED", "FileShareAccessAuditLogLevel": "DISABLED"})
        }
        "AutoImportPolicy" | "DataCompressionType" => "NONE".into(),
        "CopyTagsToBackups" | "CopyTagsToVolumes" => false.into(),
        "DiskIopsConfiguration" => json!({"Mode": "AUTOMATIC"}),
        "FsrmConfiguration" => json!({"FsrmServiceEnabled": false}),
        "LogConfiguration" => json!({"Level": "DISABLED"}),
        _ => return None,
    })
}

/// One object of the model: as it was declared, as it is now, and as FSx describes it.
#[derive(Clone, Copy)]
struct Views<'a> {
    before: &'a Json,
    after: &'a Json,
    live: &'a Json,
}

impl<'a> Views<'a> {
    fn at(self, key: &str) -> Self {
        Self { before: &self.before[key], after: &self.after[key], live: &self.live[key] }
    }

    /// The value to send. What the file system has already is not sent, so a repeat does nothing.
    fn edit(self, key: &str) -> Option<Json> {
        let Self { before, after, live } = self.at(key);
        let wanted = if after.is_null() { default_of(key) } else { Some(after.clone()) };
        // The description has no password to compare.
        wanted.filter(|wanted| before != after && !is_within(wanted, live))
    }

    fn keys(self) -> Vec<&'a str> {
        let keys = |view: &'a Json| view.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        keys(self.after).chain(keys(self.before).filter(|key| self.after.get(key).is_none())).collect()
    }

    /// The members to add and to remove. Those that others added stay.
    fn members(self, live: &[&Json]) -> (Vec<&'a Json>, Vec<&'a Json>) {
        let wanted = items(self.after);
        let removed = items(self.before).into_iter().filter(|item| !wanted.contains(item) && live.contains(item));
        let removed = removed.collect();
        (wanted.into_iter().filter(|item| !live.contains(item)).collect(), removed)
    }
}

fn items(list: &Json) -> Vec<&Json> {
    list.as_array().into_iter().flatten().collect()
}

fn is_within(wanted: &Json, live: &Json) -> bool {
    match wanted {
        Json::Object(fields) => fields.iter().all(|(key, value)| is_within(value, &live[key])),
        other => other == live,
    }
}

/// One setting a call, since FSx refuses some of them together.
pub fn between(before: &Json, after: &Json, live: &Json) -> Vec<Change> {
    let root = Views { before, after, live };
    let update = |setting: &str, mut body: Json| {
        body["FileSystemId"] = live["FileSystemId"].clone();
        Change { action: "UpdateFileSystem", setting: setting.to_owned(), body }
    };
    let ontap = root.at("OntapConfiguration");
    let adds_pairs = ontap.edit("HAPairs").is_some();

    let mut changes = tag_changes(root);
    if adds_pairs {
        let scaled = SCALED_TOGETHER.into_iter().filter_map(|key| Some((key, ontap.after.get(key)?.clone())));
        let scaled: Json = scaled.collect();
        changes.push(update(
            "HAPairs",
            json!({"StorageCapacity": after["StorageCapacity"], "OntapConfiguration": scaled}),
        ));
    }
    for setting in SETTINGS.into_iter().filter(|setting| !adds_pairs || *setting != "StorageCapacity") {
        changes.extend(root.edit(setting).map(|value| update(setting, json!({setting: value}))));
    }
    for name in SECTIONS {
        let section = root.at(name);
        for setting in section.keys() {
            let edit = match setting {
                "Options" => None,
                _ if adds_pairs && SCALED_TOGETHER.contains(&setting) => None,
                "Aliases" => {
                    changes.extend(alias_changes(section.at(setting), &live["FileSystemId"]));
                    None
                }
                "RootVolumeConfiguration" => {
                    changes.extend(root_volume_change(section));
                    None
                }
                "RouteTableIds" => route_table_edit(section.at(setting)),
                "SelfManagedActiveDirectoryConfiguration" => {
                    directory_edit(section.at(setting)).map(|edit| json!({setting: edit}))
                }
                _ => section.edit(setting).map(|value| json!({setting: value})),
            };
            changes.extend(edit.map(|edit| update(setting, json!({name: edit}))));
        }
    }
    changes
}

fn tag_changes(root: Views<'_>) -> Vec<Change> {
    let (tags, arn) = (root.at("Tags"), &root.live["ResourceARN"]);
    let (added, _) = tags.members(&items(tags.live));
    let keys = |list| items(list).into_iter().map(|tag| &tag["Key"]);
    let removed: Vec<&Json> = keys(tags.before).filter(|key| keys(tags.after).all(|kept| kept != *key)).collect();
    let calls = [("UntagResource", "TagKeys", removed), ("TagResource", "Tags", added)];
    let calls = calls.into_iter().filter(|(.., members)| !members.is_empty());
    let change = |(action, field, members): (_, &str, _)| Change {
        action,
        setting: "Tags".to_owned(),
        body: json!({"ResourceARN": arn, field: members}),
    };
    calls.map(change).collect()
}

/// FSx keeps aliases in lower case.
fn alias_changes(aliases: Views<'_>, id: &Json) -> Vec<Change> {
    let lowered =
        |names: Vec<&Json>| -> Json { names.into_iter().filter_map(Json::as_str).map(str::to_lowercase).collect() };
    let (before, after) = (lowered(items(aliases.before)), lowered(items(aliases.after)));
    let live: Vec<&Json> = items(aliases.live).into_iter().map(|alias| &alias["Name"]).collect();
    let (added, removed) = Views { before: &before, after: &after, ..aliases }.members(&live);
    let calls = [("DisassociateFileSystemAliases", removed), ("AssociateFileSystemAliases", added)];
    let calls = calls.into_iter().filter(|(_, names)| !names.is_empty());
    let change = |(action, names)| Change {
        action,
        setting: "Aliases".to_owned(),
        body: json!({"FileSystemId": id, "Aliases": names}),
    };
    calls.map(change).collect()
}

fn route_table_edit(tables: Views<'_>) -> Option<Json> {
    let (added, removed) = tables.members(&items(tables.live));
    let lists = [("AddRouteTableIds", added), ("RemoveRouteTableIds", removed)];
    let edit: serde_json::Map<String, Json> = lists
        .into_iter()
        .filter(|(_, ids)| !ids.is_empty())
        .map(|(field, ids)| (field.to_owned(), json!(ids)))
        .collect();
    (!edit.is_empty()).then_some(Json::Object(edit))
}

/// A user's name and password go together.
fn directory_edit(directory: Views<'_>) -> Option<Json> {
    let is_login = |key: &str| matches!(key, "UserName" | "Password");
    let edited: Vec<&str> = directory.keys().into_iter().filter(|key| directory.edit(key).is_some()).collect();
    let is_sent = |key: &str| edited.contains(&key) || (is_login(key) && edited.iter().any(|other| is_login(other)));
    let fields = directory.after.as_object()?.iter().filter(|(key, _)| is_sent(key));
    (!edited.is_empty()).then(|| fields.map(|(key, value)| (key.clone(), value.clone())).collect())
}

/// The root volume is a resource of its own, which the file system's description only names.
fn root_volume_change(section: Views<'_>) -> Option<Change> {
    const SETTING: &str = "RootVolumeConfiguration";
    let volume = section.at(SETTING);
    let edits = volume.keys().into_iter().filter_map(|key| match key {
        "UserAndGroupQuotas" if volume.after.get(key).is_none() => Some((key.to_owned(), json!([]))),
        "ReadOnly" if volume.after.get(key).is_none() => Some((key.to_owned(), false.into())),
        _ => Some((key.to_owned(), volume.edit(key)?)),
    });
    let edits: serde_json::Map<String, Json> = edits.collect();
    (!edits.is_empty()).then(|| Change {
        action: "UpdateVolume",
        setting: SETTING.to_owned(),
        body: json!({"VolumeId": section.live["RootVolumeId"], "OpenZFSConfiguration": edits}),
    })
}
