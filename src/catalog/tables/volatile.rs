//! Attributes that an update in place may change. Any other is taken to survive.

/// An attribute with one of these words in its name may move with any update.
pub const WORDS: &[&str] = &[
    "Checksum",
    "Digest",
    "Hash",
    "Last",
    "Latest",
    "Modified",
    "Revision",
    "Sha256",
    "Update",
    "Updated",
    "Version",
    "Versioned",
];

/// So may one whose name ends in one of these.
pub const ENDINGS: &[&str] = &["Count", "ETag", "Etag", "State", "Status"];

type Paths = &'static [&'static str];

/// Every property.
const ANY: Paths = &[""];

/// Attributes that look stable, and the properties that move them.
pub const FOLLOWERS: &[(&str, (Paths, Paths))] = &[
    // The ARN ends in the revision.
    ("Batch::JobDefinition", (&["JobDefinitionArn"], ANY)),
    // A stream that is turned off and on, or changes its view, is a new stream.
    ("DynamoDB::GlobalTable", (&["StreamArn"], &["StreamSpecification"])),
    ("DynamoDB::Table", (&["StreamArn"], &["StreamSpecification"])),
    // These stop and start the instance, which gives it a new public address.
    (
        "EC2::Instance",
        (
            &["PublicIp", "PublicDnsName"],
            &["Affinity", "EbsOptimized", "HostId", "InstanceType", "KernelId", "RamdiskId", "Tenancy", "UserData"],
        ),
    ),
    // The attribute reports what the property asks for.
    ("CloudFront::Function", (&["Stage"], &["AutoPublish"])),
    (
        "EC2::NetworkInterface",
        (&["SecondaryPrivateIpAddresses"], &["PrivateIpAddresses", "SecondaryPrivateIpAddressCount"]),
    ),
    ("EC2::Subnet", (&["Ipv6CidrBlocks"], &["Ipv6CidrBlock"])),
    ("EC2::VPCEndpoint", (&["DnsEntries", "NetworkInterfaceIds"], &["PrivateDnsEnabled", "SubnetIds"])),
    (
        "ElastiCache::ReplicationGroup",
        (&["ReadEndPoint"], &["NodeGroupConfiguration", "NumCacheClusters", "ReplicasPerNodeGroup"]),
    ),
    ("Lambda::Function", (&["SnapStartResponse"], &["SnapStart"])),
    ("NetworkFirewall::Firewall", (&["EndpointIds"], &["SubnetMappings"])),
    ("RDS::DBCluster", (&["Endpoint/Port"], &["Port"])),
    ("RDS::DBInstance", (&["Endpoint/Port"], &["Port"])),
    ("Redshift::Cluster", (&["Endpoint/Port"], &["Port"])),
    // The ARN holds the path or the name, and these can change in place.
    ("CodeCommit::Repository", (&["Arn", "CloneUrlHttp", "CloneUrlSsh"], &["RepositoryName"])),
    ("IAM::Group", (&["Arn"], &["Path"])),
    ("IAM::ServerCertificate", (&["Arn"], &["Path"])),
    ("IAM::User", (&["Arn"], &["Path"])),
    // The service makes and deletes the secret as the setting changes.
    ("RDS::DBCluster", (&["MasterUserSecret"], &["ManageMasterUserPassword"])),
    ("RDS::DBInstance", (&["MasterUserSecret"], &["ManageMasterUserPassword"])),
    ("Redshift::Cluster", (&["MasterPasswordSecretArn"], &["ManageMasterPassword"])),
];
