//! Write-only values that a handler acts on whenever it gets them, and does not miss when it does not.

use serde_json::Value as Json;

use crate::local::facts::lookup;
use crate::local::schema::Path;
use crate::local::world::HandlerFailure;
use crate::names::TypeName;

const ORIGINS: &[&str] = &[
    "DBSnapshotIdentifier",
    "RestoreTime",
    "SourceDBInstanceAutomatedBackupsArn",
    "SourceDBInstanceIdentifier",
    "SourceDbiResourceId",
];

const KEPT_IF_ABSENT: &[(&str, &[&str])] = &[
    ("Lambda::Function", &["Code"]),
    ("RDS::DBCluster", &["MasterUserPassword"]),
    ("RDS::DBInstance", &["MasterUserPassword"]),
    ("Redshift::Cluster", &["MasterUserPassword"]),
];

/// The handler compares with a read, so to it any origin is a new one.
pub fn refusal(type_name: &TypeName, desired: &Json) -> Option<HandlerFailure> {
    let names_origin = ORIGINS.iter().any(|origin| desired.get(origin).is_some());
    (type_name.as_str() == "AWS::RDS::DBInstance" && names_origin)
        .then(|| HandlerFailure::new("NotUpdatable", "Resource is immutable"))
}

pub fn keep_unsent(type_name: &TypeName, before: &Json, desired: &mut Json) {
    for path in lookup(KEPT_IF_ABSENT, type_name).unwrap_or_default().iter().copied().map(Path::parse) {
        let is_unsent = path.first(desired).is_none_or(|sent| sent.as_object().is_some_and(|sent| sent.is_empty()));
        if let Some(kept) = path.first(before).filter(|_| is_unsent) {
            path.set(desired, kept.clone());
        }
    }
}
