//! Corrections to what schemas say about replacement. An entry wins over any schema, live or bundled.

use Change::{InPlace, Replaces};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Replaces,
    InPlace,
}

pub const OVERRIDES: &[(&str, (Change, &[&str]))] = &[
    // UpdateTable takes neither a key schema nor local indexes.
    ("DynamoDB::GlobalTable", (Replaces, &["KeySchema", "LocalSecondaryIndexes"])),
    ("DynamoDB::Table", (Replaces, &["KeySchema", "LocalSecondaryIndexes"])),
    // UpdateSchedule finds a schedule by its group, so it cannot move one.
    ("Scheduler::Schedule", (Replaces, &["GroupName"])),
    // UpdateAutoScalingGroup takes these. They replace a group only under an UpdatePolicy, which
    // CloudFormation carries out and the handler does not.
    (
        "AutoScaling::AutoScalingGroup",
        (InPlace, &["LaunchConfigurationName", "LaunchTemplate", "MixedInstancesPolicy", "VPCZoneIdentifier"]),
    ),
    // ModifyDBInstance takes these. At worst the instance restarts.
    (
        "Neptune::DBInstance",
        (InPlace, &["AutoMinorVersionUpgrade", "DBParameterGroupName", "PreferredMaintenanceWindow"]),
    ),
    (
        "RDS::DBInstance",
        (
            InPlace,
            &[
                "AutoMinorVersionUpgrade",
                "BackupRetentionPeriod",
                "DBParameterGroupName",
                "MultiAZ",
                "PreferredMaintenanceWindow",
            ],
        ),
    ),
];
