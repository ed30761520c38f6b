//! Snapshots of databases, caches and volumes. One is ready as soon as it is looked at.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Key, Resource};
use crate::local::{Context, generate};

/// The words in which one service speaks of snapshots.
struct Dialect {
    service: &'static str,
    /// The actions are `Create<noun>` and `Describe<noun>s`.
    noun: &'static str,
    /// The type that a snapshot is kept under.
    kept_as: &'static str,
    element: &'static str,
    name_field: &'static str,
    status_field: &'static str,
    already_exists: &'static str,
    not_found: &'static str,
    sources: &'static [Source],
}

struct Source {
    field: &'static str,
    types: &'static [&'static str],
    not_found: &'static str,
}

const DIALECTS: [Dialect; 4] = [
    Dialect {
        service: "rds",
        noun: "DBSnapshot",
        kept_as: "AWS::RDS::DBSnapshot",
        element: "DBSnapshot",
        name_field: "DBSnapshotIdentifier",
        status_field: "Status",
        already_exists: "DBSnapshotAlreadyExists",
        not_found: "DBSnapshotNotFound",
        sources: &[Source {
            field: "DBInstanceIdentifier",
            types: &["AWS::RDS::DBInstance"],
            not_found: "DBInstanceNotFound",
        }],
    },
    Dialect {
        service: "rds",
        noun: "DBClusterSnapshot",
        kept_as: "AWS::RDS::DBClusterSnapshot",
        element: "DBClusterSnapshot",
        name_field: "DBClusterSnapshotIdentifier",
        status_field: "Status",
        already_exists: "DBClusterSnapshotAlreadyExistsFault",
        not_found: "DBClusterSnapshotNotFoundFault",
        sources: &[Source {
            field: "DBClusterIdentifier",
            types: &["AWS::RDS::DBCluster", "AWS::DocDB::DBCluster", "AWS::Neptune::DBCluster"],
            not_found: "DBClusterNotFoundFault",
        }],
    },
    Dialect {
        service: "redshift",
        noun: "ClusterSnapshot",
        kept_as: "AWS::Redshift::Snapshot",
        element: "Snapshot",
        name_field: "SnapshotIdentifier",
        status_field: "Status",
        already_exists: "ClusterSnapshotAlreadyExists",
        not_found: "ClusterSnapshotNotFound",
        sources: &[Source {
            field: "ClusterIdentifier",
            types: &["AWS::Redshift::Cluster"],
            not_found: "ClusterNotFound",
        }],
    },
    Dialect {
        service: "elasticache",
        noun: "Snapshot",
        kept_as: "AWS::ElastiCache::Snapshot",
        element: "Snapshot",
        name_field: "SnapshotName",
        status_field: "SnapshotStatus",
        already_exists: "SnapshotAlreadyExistsFault",
        not_found: "SnapshotNotFoundFault",
        sources: &[
            Source {
                field: "CacheClusterId",
                types: &["AWS::ElastiCache::CacheCluster"],
                not_found: "CacheClusterNotFound",
            },
            Source {
                field: "ReplicationGroupId",
                types: &["AWS::ElastiCache::ReplicationGroup"],
                not_found: "ReplicationGroupNotFoundFault",
            },
        ],
    },
];

const VOLUME_SNAPSHOT: &str = "AWS::EC2::Snapshot";

/// None if the call is not about snapshots.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    let dialect = |noun: &str| DIALECTS.iter().find(|known| known.service == call.service && known.noun == noun);
    Some(match (call.service.as_str(), call.action.as_str()) {
        ("ec2", "CreateSnapshot") => create_for_volume(context, call),
        ("ec2", "DescribeSnapshots") => describe_for_volume(context, call),
        (_, action) => match action.strip_prefix("Create") {
            Some(noun) => dialect(noun)?.create(context, call),
            None => dialect(action.strip_prefix("Describe")?.strip_suffix('s')?)?.describe(context, call),
        },
    })
}

impl Dialect {
    fn create(&self, context: &mut Context<'_>, call: &Call) -> Answer {
        let named = self.sources.iter().find_map(|source| Some((source, call.text(source.field)?)));
        let (source, id) = named.ok_or_else(|| Refusal::invalid("The call names nothing to take a snapshot of"))?;
        let mut candidates = source.types.iter().map(|type_name| Key::new(context.region, type_name, id));
        let found = candidates.find(|key| context.world.resource(key).is_some());
        let found = found.ok_or_else(|| Refusal::new(source.not_found, format!("{id} not found")))?;

        let name = call.required(self.name_field)?;
        let key = Key::new(context.region, self.kept_as, name);
        if context.world.resource(&key).is_some() {
            return Err(Refusal::new(self.already_exists, format!("A snapshot named {name} already exists")));
        }
        context.world.put(snapshot(key, &found));
        Ok(self.record(name, "creating"))
    }

    fn describe(&self, context: &Context<'_>, call: &Call) -> Answer {
        let name = call.required(self.name_field)?;
        existing(context, self.kept_as, name, self.not_found)?;
        Ok(json!({ format!("{}s", self.element): self.record(name, "available") }))
    }

    fn record(&self, name: &str, status: &str) -> Json {
        json!({ self.element: { self.name_field: name, self.status_field: status } })
    }
}

fn create_for_volume(context: &mut Context<'_>, call: &Call) -> Answer {
    let volume = existing(context, "AWS::EC2::Volume", call.required("VolumeId")?, "InvalidVolume.NotFound")?;
    let id = format!("snap-{}", generate::digest(&generate::uuid(context.rng), 17));
    context.world.put(snapshot(Key::new(context.region, VOLUME_SNAPSHOT, &id), &volume.key));
    Ok(json!({ "snapshotId": id, "volumeId": volume.key.identifier, "status": "pending" }))
}

fn describe_for_volume(context: &Context<'_>, call: &Call) -> Answer {
    let found = existing(context, VOLUME_SNAPSHOT, call.required("SnapshotId.1")?, "InvalidSnapshot.NotFound")?;
    Ok(json!({ "snapshotSet": { "item": { "snapshotId": found.key.identifier, "status": "completed" } } }))
}

fn snapshot(key: Key, source: &Key) -> Resource {
    Resource::new(key, json!({ "Source": format!("{} {}", source.type_name, source.identifier) }))
}
