//! What a read returns and the type's own update handler refuses, where the schema does not say so.
//!
//! A row applies only to values that the template does not declare. Rows are tried in order, each on
//! what the earlier ones have left. An item of a list goes by its name.

use When::{Always, Beside, Empty, Where};

pub enum When {
    Always,
    Empty,
    /// One of these is set in the same object or list.
    Beside(&'static [&'static str]),
    /// A path from the same object has one of these values.
    Where(&'static str, &'static [&'static str]),
}

pub const OBSTACLES: &[(&str, (&[&str], When))] = &[
    // The service wants at least one item, or a destination.
    (
        "ImageBuilder::DistributionConfiguration",
        (
            &[
                "Distributions/*/AmiDistributionConfiguration/TargetAccountIds",
                "Distributions/*/FastLaunchConfigurations",
                "Distributions/*/LaunchTemplateConfigurations",
            ],
            Empty,
        ),
    ),
    ("Lambda::EventSourceMapping", (&["DestinationConfig/OnFailure"], Empty)),
    ("VpcLattice::Rule", (&["Match/HttpMatch/HeaderMatches"], Empty)),
    // Retired, and still returned.
    ("OpenSearchService::Domain", (&["AdvancedOptions/override_main_response_version"], Always)),
    // It is read as `vip`, which with a certificate of one's own would order dedicated addresses.
    (
        "CloudFront::Distribution",
        (&["DistributionConfig/ViewerCertificate/SslSupportMethod"], Beside(&["CloudFrontDefaultCertificate"])),
    ),
    // Two views of one setting, of which a request may give one. The older gives way first.
    ("Glue::Job", (&["AllocatedCapacity"], Beside(&["MaxCapacity", "WorkerType"]))),
    ("Glue::Job", (&["MaxCapacity"], Beside(&["AllocatedCapacity", "WorkerType"]))),
    ("Glue::Job", (&["NumberOfWorkers", "WorkerType"], Beside(&["AllocatedCapacity", "MaxCapacity"]))),
    ("GuardDuty::Detector", (&["DataSources"], Beside(&["Features"]))),
    ("GuardDuty::Detector", (&["Features"], Beside(&["DataSources"]))),
    ("GuardDuty::Detector", (&["Features/EKS_RUNTIME_MONITORING"], Beside(&["RUNTIME_MONITORING"]))),
    ("GuardDuty::Detector", (&["Features/RUNTIME_MONITORING"], Beside(&["EKS_RUNTIME_MONITORING"]))),
    // Always on, and not among the features that a request can name.
    ("GuardDuty::Detector", (&["Features/CLOUD_TRAIL", "Features/DNS_LOGS", "Features/FLOW_LOGS"], Always)),
    // The service's own choice, which a request may not make under this setting.
    ("ApiGatewayV2::Stage", (&["DeploymentId"], Beside(&["AutoDeploy"]))),
    ("DynamoDB::Table", (&["ProvisionedThroughput"], Where("BillingMode", &["PAY_PER_REQUEST"]))),
    ("EC2::Volume", (&["Iops"], Where("VolumeType", &["gp2", "sc1", "st1", "standard"]))),
    ("EC2::Volume", (&["Throughput"], Where("VolumeType", &["gp2", "io1", "io2", "sc1", "st1", "standard"]))),
    ("ECS::Service", (&["DesiredCount"], Where("SchedulingStrategy", &["DAEMON"]))),
    ("ElasticLoadBalancingV2::TargetGroup", (&["HealthCheckPath", "Matcher"], Where("HealthCheckProtocol", &["TCP"]))),
    ("Kinesis::Stream", (&["ShardCount"], Where("StreamModeDetails/StreamMode", &["ON_DEMAND"]))),
    ("RDS::DBInstance", (&["Iops"], Where("StorageType", &["gp2", "standard"]))),
    ("RDS::DBInstance", (&["StorageThroughput"], Where("StorageType", &["gp2", "io1", "io2", "standard"]))),
    ("SQS::Queue", (&["SqsManagedSseEnabled"], Beside(&["KmsMasterKeyId"]))),
];

/// A value whose path holds one of these guards data or access. No refusal is reason enough to drop it.
pub const SAFEGUARDS: &[&str] = &[
    "Backup",
    "Encrypt",
    "KMS",
    "Kms",
    "ObjectLock",
    "Policies",
    "Policy",
    "Protect",
    "Retention",
    "SecurityGroup",
    "Tags",
];
