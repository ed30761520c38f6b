//! The types on which CloudFormation allows the Snapshot policy.

use crate::stack::Policy;

/// With the `DeletionPolicy` that applies when a template gives none.
pub const DEFAULT_POLICY: &[(&str, Policy)] = &[
    ("DocDB::DBCluster", Policy::Delete),
    ("EC2::Volume", Policy::Delete),
    ("ElastiCache::CacheCluster", Policy::Delete),
    ("ElastiCache::ReplicationGroup", Policy::Delete),
    ("Neptune::DBCluster", Policy::Delete),
    ("RDS::DBCluster", Policy::Snapshot),
    ("RDS::DBInstance", Policy::Snapshot),
    ("Redshift::Cluster", Policy::Delete),
];
