//! Final snapshots, for the `Snapshot` deletion and replacement policies.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::aws::{Service, Session, xml};
use crate::names::{Address, Identifier, TypeName};
use crate::provider::Failure;

/// How long a resource may be too busy for a snapshot, and a new snapshot may be unknown.
const SETTLING: Duration = Duration::from_secs(600);
const LONGEST_WAIT: Duration = Duration::from_secs(12 * 3600);

pub struct Recipe {
    service: Service,
    create: &'static str,
    source_field: &'static str,
    naming: Naming,
    describe: &'static str,
    status_element: &'static str,
    /// Error codes, without any `Fault` at the end.
    source_gone: &'static str,
    source_busy: &'static str,
    pub permissions: &'static [&'static str],
    /// The property by which a resource keeps its data in a cluster, and so has no snapshot of its own.
    pub cluster_property: Option<&'static str>,
}

enum Naming {
    /// The field that takes the name, in both calls.
    ByCaller(&'static str),
    /// EC2 picks an id, and the name becomes the description.
    ByEc2,
}

const DB_CLUSTER: Recipe = Recipe {
    service: Service::Rds,
    create: "CreateDBClusterSnapshot",
    source_field: "DBClusterIdentifier",
    naming: Naming::ByCaller("DBClusterSnapshotIdentifier"),
    describe: "DescribeDBClusterSnapshots",
    status_element: "Status",
    source_gone: "DBClusterNotFound",
    source_busy: "InvalidDBClusterState",
    permissions: &["rds:CreateDBClusterSnapshot", "rds:DescribeDBClusterSnapshots"],
    cluster_property: None,
};

/// Cloud Control's delete of a standalone instance takes a snapshot too, but that is not documented
/// and its name is not reported, so it is not relied on.
const DB_INSTANCE: Recipe = Recipe {
    create: "CreateDBSnapshot",
    source_field: "DBInstanceIdentifier",
    naming: Naming::ByCaller("DBSnapshotIdentifier"),
    describe: "DescribeDBSnapshots",
    source_gone: "DBInstanceNotFound",
    source_busy: "InvalidDBInstanceState",
    permissions: &["rds:CreateDBSnapshot", "rds:DescribeDBSnapshots"],
    cluster_property: Some("DBClusterIdentifier"),
    ..DB_CLUSTER
};

const CACHE_CLUSTER: Recipe = Recipe {
    service: Service::ElastiCache,
    create: "CreateSnapshot",
    source_field: "CacheClusterId",
    naming: Naming::ByCaller("SnapshotName"),
    describe: "DescribeSnapshots",
    status_element: "SnapshotStatus",
    source_gone: "CacheClusterNotFound",
    source_busy: "InvalidCacheClusterState",
    permissions: &["elasticache:CreateSnapshot", "elasticache:DescribeSnapshots"],
    cluster_property: None,
};

const REPLICATION_GROUP: Recipe = Recipe {
    source_field: "ReplicationGroupId",
    source_gone: "ReplicationGroupNotFound",
    source_busy: "InvalidReplicationGroupState",
    ..CACHE_CLUSTER
};

const REDSHIFT_CLUSTER: Recipe = Recipe {
    service: Service::Redshift,
    create: "CreateClusterSnapshot",
    source_field: "ClusterIdentifier",
    naming: Naming::ByCaller("SnapshotIdentifier"),
    describe: "DescribeClusterSnapshots",
    status_element: "Status",
    source_gone: "ClusterNotFound",
    source_busy: "InvalidClusterState",
    permissions: &["redshift:CreateClusterSnapshot", "redshift:DescribeClusterSnapshots"],
    cluster_property: None,
};

const VOLUME: Recipe = Recipe {
    service: Service::Ec2,
    create: "CreateSnapshot",
    source_field: "VolumeId",
    naming: Naming::ByEc2,
    describe: "DescribeSnapshots",
    status_element: "status",
    source_gone: "InvalidVolume.NotFound",
    source_busy: "SnapshotCreationPerVolumeRateExceeded",
    permissions: &["ec2:CreateSnapshot", "ec2:DescribeSnapshots"],
    cluster_property: None,
};

impl Recipe {
    pub fn of(type_name: &TypeName) -> Option<&'static Self> {
        match type_name.as_str() {
            "AWS::DocDB::DBCluster" | "AWS::Neptune::DBCluster" | "AWS::RDS::DBCluster" => Some(&DB_CLUSTER),
            "AWS::EC2::Volume" => Some(&VOLUME),
            "AWS::ElastiCache::CacheCluster" => Some(&CACHE_CLUSTER),
            "AWS::ElastiCache::ReplicationGroup" => Some(&REPLICATION_GROUP),
            "AWS::RDS::DBInstance" => Some(&DB_INSTANCE),
            "AWS::Redshift::Cluster" => Some(&REDSHIFT_CLUSTER),
            _ => None,
        }
    }

    /// The finished snapshot's name, or `None` if the resource is gone.
    pub async fn take(
        &self,
        session: &Session,
        source: &Identifier,
        address: &Address,
    ) -> Result<Option<String>, Failure> {
        let Some(snapshot) = self.begin(session, source, fresh_name(address)).await? else { return Ok(None) };
        self.wait_for(session, &snapshot).await?;
        Ok(Some(snapshot))
    }

    async fn begin(&self, session: &Session, source: &Identifier, name: String) -> Result<Option<String>, Failure> {
        let name_field = match self.naming {
            Naming::ByCaller(field) => field,
            Naming::ByEc2 => "Description",
        };
        let (fields, started) = ([(self.source_field, source.as_str()), (name_field, &name)], Instant::now());
        loop {
            let error = match (session.call_query(self.service, self.create, &fields).await, &self.naming) {
                (Ok(_), Naming::ByCaller(_)) => return Ok(Some(name)),
                (Ok(reply), Naming::ByEc2) => {
                    let id = xml::text(&reply, "snapshotId");
                    return id.map(Some).ok_or_else(|| Failure::rejected("EC2 did not name the snapshot"));
                }
                (Err(error), _) => error,
            };
            match error.code.as_deref().unwrap_or_default().trim_end_matches("Fault") {
                code if code == self.source_gone => return Ok(None),
                // The name is new, so it was taken by an attempt whose reply was lost.
                code if code.ends_with("SnapshotAlreadyExists") => return Ok(Some(name)),
                code if code == self.source_busy && started.elapsed() < SETTLING => pause(started).await,
                _ => return Err(Failure::of_call(&error)),
            }
        }
    }

    async fn wait_for(&self, session: &Session, snapshot: &str) -> Result<(), Failure> {
        let field = match self.naming {
            Naming::ByCaller(field) => field,
            Naming::ByEc2 => "SnapshotId.1",
        };
        let started = Instant::now();
        while started.elapsed() < LONGEST_WAIT {
            let status = match session.call_query(self.service, self.describe, &[(field, snapshot)]).await {
                Ok(reply) => xml::text(&reply, self.status_element),
                Err(error) if error.code.as_deref().is_some_and(|code| code.contains("NotFound")) => None,
                Err(error) => return Err(Failure::of_call(&error)),
            };
            match status.as_deref() {
                Some("available" | "completed") => return Ok(()),
                Some(status @ ("error" | "failed" | "deleting" | "deleted" | "cancelled")) => {
                    return Err(Failure::rejected(format!("snapshot {snapshot} has the status {status}")));
                }
                None if started.elapsed() > SETTLING => break,
                _ => pause(started).await,
            }
        }
        Err(Failure::rejected(format!("snapshot {snapshot} did not become ready")))
    }
}

async fn pause(started: Instant) {
    sleep((started.elapsed() / 10).clamp(Duration::from_millis(250), Duration::from_secs(15))).await;
}

/// Within every service's rules: a letter first, lower case, single hyphens, at most 63 characters.
fn fresh_name(address: &Address) -> String {
    let resource: String = address.logical_id().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    format!("final-{}-{time}-{:04x}", resource.to_lowercase(), fastrand::u16(..))
}
