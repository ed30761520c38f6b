//! Write-only values that are sent only when they change.
//!
//! Every other one goes into each patch, because the handler would otherwise see it as removed. A
//! handler compares with a read, which has none of them, so it takes each one that it gets for new.

type Paths = &'static [&'static str];

/// The values, and the other properties whose change brings them along. An object goes whole.
pub const ACTS_WHEN_SENT: &[(&str, (Paths, Paths))] = &[
    // Each would overwrite a secret that is in use, and that may have been rotated since.
    ("ElastiCache::ReplicationGroup", (&["AuthToken"], &["TransitEncryptionEnabled"])),
    ("RDS::DBInstance", (&["TdeCredentialPassword"], &["TdeCredentialArn"])),
    ("RedshiftServerless::Namespace", (&["AdminUserPassword"], &["AdminUsername"])),
    ("SecretsManager::Secret", (&["GenerateSecretString", "SecretString"], &[])),
    // The handler cannot see that the nonce is the old one, and would restart every task, or search again.
    ("ECS::Service", (&["ForceNewDeployment"], &[])),
    ("MediaLive::SignalMap", (&["ForceRediscovery"], &[])),
    // The package may be gone, or other code deployed since. Only a call with code takes an architecture,
    ("Lambda::Function", (&["Code"], &["Architectures"])),
    // and inline code is packed into a file that is named for its runtime.
    ("Lambda::Function", (&["Code/ZipFile"], &["Handler", "Runtime"])),
    // Where the resource came from. Sent again, it asks for another restore or copy.
    ("ApiGateway::RestApi", (&["CloneFrom"], &[])),
    ("CloudFront::KeyValueStore", (&["ImportSource"], &[])),
    ("CodeCommit::Repository", (&["Code"], &[])),
    ("DocDB::DBCluster", (&["RestoreToTime", "RestoreType", "UseLatestRestorableTime"], &[])),
    ("DynamoDB::GlobalTable", (&["GlobalTableSourceArn"], &[])),
    (
        "RDS::DBInstance",
        (
            &[
                "DBSnapshotIdentifier",
                "RestoreTime",
                "SourceDBInstanceAutomatedBackupsArn",
                "SourceDBInstanceIdentifier",
                "SourceDbiResourceId",
                "UseLatestRestorableTime",
            ],
            &[],
        ),
    ),
    (
        "RedshiftServerless::Workgroup",
        (&["RecoveryPointId", "SnapshotArn", "SnapshotName", "SnapshotOwnerAccount"], &[]),
    ),
];

/// An optional master password of any type would be set again, which undoes a rotation.
pub const PASSWORD_ENDINGS: &[&str] = &["AdminPassword", "AdminUserPassword", "MasterPassword", "MasterUserPassword"];
