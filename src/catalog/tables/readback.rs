//! How services return what they were sent, beyond what `propertyTransform` says.
//!
//! Most entries are endings of property names, since services share their habits. Many of the
//! habits were first observed by the cdk-real-drift project.

/// Lists whose order has a meaning, whatever their schemas say. Services reorder others freely.
pub const ORDERED: &[&str] = &[
    // A command line, or a script.
    "Args",
    "Arguments",
    "Command",
    "Commands",
    "EntryPoint",
    "Entrypoint",
    // Each item comes after, or overrides, the one before.
    "CacheBehaviors",
    "Columns",
    "Functions",
    "Layers",
    "PartitionKeys",
    "PlacementStrategies",
    "PlacementStrategy",
    "Processors",
    "Stages",
    "Steps",
    "Transformations",
    "TransformerConfig",
    // Each item is tried before the next.
    "DnsServers",
    "DomainNameServers",
    "SearchDomains",
];

/// Other such lists.
pub const ORDERED_IN: &[(&str, &str)] = &[
    // The primary origin, and then its stand-in.
    ("CloudFront::Distribution", "DistributionConfig/OriginGroups/Items/*/Members/Items"),
];

/// Sets that are named like an ordered list.
pub const UNORDERED_IN: &[(&str, &str)] = &[
    ("Cassandra::Table", "RegularColumns"),
    ("CleanRooms::ConfiguredTable", "AllowedColumns"),
    ("InspectorV2::Filter", "FilterCriteria/LambdaFunctionLayers"),
];

/// Lists of named settings, which come back with every setting that the service has.
pub const FILLED: &[&str] = &["Attributes", "Parameters", "Schema", "Settings"];

/// Other lists to which a service adds items of its own.
pub const ADDED_TO: &[(&str, &str)] = &[
    // The certificate's own domain.
    ("CertificateManager::Certificate", "SubjectAlternativeNames"),
    // Enough zones to make three.
    ("DocDB::DBCluster", "AvailabilityZones"),
    ("Neptune::DBCluster", "AvailabilityZones"),
    ("RDS::DBCluster", "AvailabilityZones"),
    // The image's disks, and the primary address.
    ("EC2::Instance", "BlockDeviceMappings"),
    ("EC2::Instance", "Volumes"),
    ("EC2::NetworkInterface", "PrivateIpAddresses"),
    // The default TLS policy, and whatever Auto Scaling or ECS registers.
    ("ElasticLoadBalancing::LoadBalancer", "Instances"),
    ("ElasticLoadBalancing::LoadBalancer", "Policies"),
    ("ElasticLoadBalancingV2::TargetGroup", "Targets"),
    // Every feature that GuardDuty has, on or off.
    ("GuardDuty::Detector", "Features"),
    ("GuardDuty::Detector", "Features/*/AdditionalConfiguration"),
];

/// What names an item of a list, the likeliest first.
pub const ITEM_NAMES: &[&[&str]] = &[
    &["Namespace", "OptionName"],
    &["Key"],
    &["TagKey"],
    &["Name"],
    &["ParameterName"],
    &["ParameterKey"],
    &["PolicyName"],
    &["IndexName"],
    &["Id"],
];

/// Maps to which no service adds a key, so that one more was put there by somebody.
pub const EXHAUSTIVE_MAPS: &[&str] = &["Tags", "Variables"];

/// Documents in which one more key changes the meaning. IAM policies are known by their shape.
pub const EXHAUSTIVE_DOCUMENTS: &[&str] = &["DefinitionString", "FilterPolicy", "Pattern"];

/// Tags that no template declares: those that callers may not write, and the mark of `--fast`.
pub const SYSTEM_TAG_PREFIXES: &[&str] = &["aws:", "cloudlane:", "elasticbeanstalk:"];

/// Tags that a service puts on a resource as any caller could.
pub const SERVICE_TAGS: &[&str] = &["AmazonECSManaged", "AWSBatchServiceTag", "LogDeliveryEnabled"];

/// Text that services accept in any case, and return in their own.
pub const CASELESS: &[&str] = &[
    // Names in DNS and HTTP.
    "AlternativeNames",
    "DNSName",
    "DomainName",
    "Headers",
    // Names that the database services store in lower case.
    "GroupName",
    "Identifier",
    // Hexadecimal digits.
    "ThumbprintList",
    // Words from a fixed list, where the schema does not give the list.
    "Engine",
    "EngineName",
    "Family",
    "Format",
    "Level",
    "Mode",
    "Protocol",
    "Status",
    "Strategy",
    "Type",
    "Types",
    "Window",
];

/// WAF stores everything inside these in lower case.
pub const CASELESS_PARENTS: &[&str] = &["SingleHeader", "SingleQueryArgument"];

/// Places that gain or lose a dot or a slash at their end.
pub const LOCATIONS: &[&str] = &["Location", "ResourceRecords", "Subdirectory", "Uri", "Url"];

/// Properties that take text with or without a prefix, and return it without.
pub const DROPPED_PREFIXES: &[(&str, &str)] =
    &[("BasePath", "(none)"), ("HostedZoneId", "/hostedzone/"), ("Url", "https://")];

/// Numbers that travel as text, and may gain a fraction of zero.
pub const AMOUNTS: &[&str] = &["Amount", "Cost", "Price"];

/// Text that is only ever stored, so that no two spellings of it are the same.
pub const VERBATIM: &[&str] = &["Description", "Password", "Value"];

/// Keys that come back under another name: GuardDuty spells out its comparisons.
pub const SYNONYMS: &[(&str, &str)] = &[
    ("Eq", "Equals"),
    ("Gt", "GreaterThan"),
    ("Gte", "GreaterThanOrEqual"),
    ("Lt", "LessThan"),
    ("Lte", "LessThanOrEqual"),
    ("Neq", "NotEquals"),
];

/// Lists that get a default item when they are declared empty.
pub const DEFAULTED_WHEN_EMPTY: &[(&str, &str)] = &[
    // All management events.
    ("CloudTrail::Trail", "EventSelectors"),
    // All traffic.
    ("EC2::SecurityGroup", "SecurityGroupEgress"),
];

/// Values that a read does not give back, though the schema does not call them write-only.
pub const NOT_RETURNED: &[(&str, &str)] = &[
    // Instructions for the create, of which only the outcome is kept.
    ("Budgets::Budget", "NotificationsWithSubscribers"),
    ("CertificateManager::Certificate", "DomainValidationOptions"),
    ("EC2::ClientVpnEndpoint", "TagSpecifications"),
    // A document is stored as JSON, whatever it was written in.
    ("SSM::Document", "DocumentFormat"),
];
