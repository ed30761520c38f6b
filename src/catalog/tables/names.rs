//! Rules for generated names, where the schema states none or states less than the service asks.
//!
//! Any other type with an optional, create-only name gets a rule from its `maxLength` and `pattern`,
//! in the live schema and the bundled one together.

use Alphabet::{Alphanumeric, Hyphens, LowerAlphanumeric, LowerHyphens, LowerUnderscores, Underscores};

/// What a name may hold besides ASCII letters and digits, and whether capitals are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Hyphens,
    LowerHyphens,
    Underscores,
    LowerUnderscores,
    Alphanumeric,
    LowerAlphanumeric,
}

impl Alphabet {
    /// The most readable first.
    pub const ALL: [Self; 6] = [Hyphens, LowerHyphens, Underscores, LowerUnderscores, Alphanumeric, LowerAlphanumeric];

    pub fn separator(self) -> &'static str {
        match self {
            Hyphens | LowerHyphens => "-",
            Underscores | LowerUnderscores => "_",
            Alphanumeric | LowerAlphanumeric => "",
        }
    }

    pub fn is_lowercase(self) -> bool {
        matches!(self, LowerHyphens | LowerUnderscores | LowerAlphanumeric)
    }
}

/// The property, its greatest length, and its alphabet.
pub const RULES: &[(&str, (&str, usize, Alphabet))] = &[
    // The schema lacks the service's limit, or gives that of an ARN.
    ("Batch::ComputeEnvironment", ("ComputeEnvironmentName", 128, Hyphens)),
    ("CloudWatch::Dashboard", ("DashboardName", 255, Hyphens)),
    ("CodePipeline::Pipeline", ("Name", 100, Hyphens)),
    ("DynamoDB::GlobalTable", ("TableName", 255, Hyphens)),
    ("DynamoDB::Table", ("TableName", 255, Hyphens)),
    ("EC2::LaunchTemplate", ("LaunchTemplateName", 128, Hyphens)),
    ("EC2::SecurityGroup", ("GroupName", 255, Hyphens)),
    ("ECS::Cluster", ("ClusterName", 255, Hyphens)),
    ("ECS::Service", ("ServiceName", 255, Hyphens)),
    ("ElasticLoadBalancing::LoadBalancer", ("LoadBalancerName", 32, Hyphens)),
    ("ElasticLoadBalancingV2::LoadBalancer", ("Name", 32, Hyphens)),
    ("ElasticLoadBalancingV2::TargetGroup", ("Name", 32, Hyphens)),
    ("IAM::Group", ("GroupName", 128, Hyphens)),
    ("IAM::InstanceProfile", ("InstanceProfileName", 128, Hyphens)),
    ("IAM::ManagedPolicy", ("ManagedPolicyName", 128, Hyphens)),
    ("IAM::Role", ("RoleName", 64, Hyphens)),
    ("IAM::User", ("UserName", 64, Hyphens)),
    ("Lambda::Function", ("FunctionName", 64, Hyphens)),
    ("Lambda::Layer", ("LayerName", 64, Hyphens)),
    ("Logs::LogGroup", ("LogGroupName", 255, Hyphens)),
    ("PCS::Cluster", ("Name", 40, Hyphens)),
    ("PCS::ComputeNodeGroup", ("Name", 25, Hyphens)),
    ("PCS::Queue", ("Name", 25, Hyphens)),
    ("SNS::Topic", ("TopicName", 256, Hyphens)),
    ("SQS::Queue", ("QueueName", 80, Hyphens)),
    ("SSM::Parameter", ("Name", 255, Hyphens)),
    // The schema allows more than the service's API does.
    ("AccessAnalyzer::Analyzer", ("AnalyzerName", 255, Hyphens)),
    ("CodeBuild::Project", ("Name", 150, Hyphens)),
    ("SageMaker::Endpoint", ("EndpointName", 63, Hyphens)),
    ("SageMaker::NotebookInstance", ("NotebookInstanceName", 63, Hyphens)),
    // The schema's limit is that of an ARN or a path.
    ("IAM::VirtualMFADevice", ("VirtualMfaDeviceName", 64, Hyphens)),
    ("Lambda::CapacityProvider", ("CapacityProviderName", 64, Hyphens)),
    ("Lambda::NetworkConnector", ("Name", 64, Hyphens)),
    // The service refuses hyphens.
    ("ApiGateway::Model", ("Name", 63, Alphanumeric)),
    ("Cassandra::Keyspace", ("KeyspaceName", 48, Underscores)),
    ("Cassandra::Table", ("TableName", 48, Underscores)),
    ("IoT::TopicRule", ("RuleName", 128, Underscores)),
    ("Route53RecoveryReadiness::ResourceSet", ("ResourceSetName", 63, Underscores)),
    // The name is not called after the type.
    ("AppFlow::Connector", ("ConnectorLabel", 255, Hyphens)),
    ("ECS::TaskDefinition", ("Family", 255, Hyphens)),
    ("IoT::RoleAlias", ("RoleAlias", 128, Hyphens)),
    ("Lambda::LayerVersion", ("LayerName", 64, Hyphens)),
    // The name becomes part of a host name, so capitals are refused.
    ("ECR::PublicRepository", ("RepositoryName", 205, LowerHyphens)),
    ("ECR::Repository", ("RepositoryName", 255, LowerHyphens)),
    ("Elasticsearch::Domain", ("DomainName", 28, LowerHyphens)),
    ("OpenSearchService::Domain", ("DomainName", 28, LowerHyphens)),
    ("S3::AccessPoint", ("Name", 50, LowerHyphens)),
    ("S3::Bucket", ("BucketName", 63, LowerHyphens)),
    ("S3Vectors::Index", ("IndexName", 63, LowerHyphens)),
    ("S3Vectors::VectorBucket", ("VectorBucketName", 63, LowerHyphens)),
    ("ServiceDiscovery::Service", ("Name", 63, LowerHyphens)),
    // The database services store names in lower case.
    ("DAX::Cluster", ("ClusterName", 20, LowerHyphens)),
    ("DAX::ParameterGroup", ("ParameterGroupName", 255, LowerHyphens)),
    ("DAX::SubnetGroup", ("SubnetGroupName", 255, LowerHyphens)),
    ("DMS::EventSubscription", ("SubscriptionName", 255, LowerHyphens)),
    ("DMS::ReplicationSubnetGroup", ("ReplicationSubnetGroupIdentifier", 255, LowerHyphens)),
    ("DocDB::DBCluster", ("DBClusterIdentifier", 63, LowerHyphens)),
    ("DocDB::DBClusterParameterGroup", ("Name", 255, LowerHyphens)),
    ("DocDB::DBInstance", ("DBInstanceIdentifier", 63, LowerHyphens)),
    ("DocDB::DBSubnetGroup", ("DBSubnetGroupName", 255, LowerHyphens)),
    ("DocDB::EventSubscription", ("SubscriptionName", 255, LowerHyphens)),
    ("ElastiCache::CacheCluster", ("ClusterName", 40, LowerHyphens)),
    ("ElastiCache::ReplicationGroup", ("ReplicationGroupId", 40, LowerHyphens)),
    ("ElastiCache::SubnetGroup", ("CacheSubnetGroupName", 255, LowerHyphens)),
    ("Neptune::DBCluster", ("DBClusterIdentifier", 63, LowerHyphens)),
    ("Neptune::DBClusterParameterGroup", ("Name", 255, LowerHyphens)),
    ("Neptune::DBInstance", ("DBInstanceIdentifier", 63, LowerHyphens)),
    ("Neptune::DBParameterGroup", ("Name", 255, LowerHyphens)),
    ("Neptune::DBSubnetGroup", ("DBSubnetGroupName", 255, LowerHyphens)),
    ("Neptune::EventSubscription", ("SubscriptionName", 255, LowerHyphens)),
    ("Neptune::GlobalCluster", ("GlobalClusterIdentifier", 63, LowerHyphens)),
    ("NeptuneGraph::Graph", ("GraphName", 63, LowerHyphens)),
    ("RDS::DBCluster", ("DBClusterIdentifier", 63, LowerHyphens)),
    ("RDS::DBClusterParameterGroup", ("DBClusterParameterGroupName", 255, LowerHyphens)),
    ("RDS::DBInstance", ("DBInstanceIdentifier", 63, LowerHyphens)),
    ("RDS::DBParameterGroup", ("DBParameterGroupName", 255, LowerHyphens)),
    ("RDS::DBShardGroup", ("DBShardGroupIdentifier", 63, LowerHyphens)),
    ("RDS::DBSubnetGroup", ("DBSubnetGroupName", 255, LowerHyphens)),
    ("RDS::EventSubscription", ("SubscriptionName", 255, LowerHyphens)),
    ("RDS::GlobalCluster", ("GlobalClusterIdentifier", 63, LowerHyphens)),
    ("RDS::OptionGroup", ("OptionGroupName", 255, LowerHyphens)),
    ("Redshift::Cluster", ("ClusterIdentifier", 63, LowerHyphens)),
    ("Redshift::ClusterParameterGroup", ("ParameterGroupName", 255, LowerHyphens)),
];

/// Types with an optional name that must not be made up.
pub const NEVER: &[&str] = &[
    // The name is a domain, or shows in a URL or at sign-in.
    "ApiGateway::DomainName",
    "ApiGateway::DomainNameV2",
    "ApiGateway::Stage",
    "IdentityStore::User",
    "Route53::HostedZone",
    // It is no name of the resource: it marks a routing policy, or names the database software's cluster.
    "ODB::CloudVmCluster",
    "Route53::RecordSet",
    // In a pool that signs in by e-mail or phone, the name must be one.
    "Cognito::UserPoolUser",
    // The name is a version, or one of a parent's members.
    "IoT::SoftwarePackageVersion",
    "MediaLive::Multiplexprogram",
    // The name is given inside another property, and the two must agree.
    "Glue::Database",
    "Glue::Table",
    "ObservabilityAdmin::TelemetryPipelines",
    // The name must end in a zone's id, which the handler adds.
    "S3Express::AccessPoint",
    "S3Express::DirectoryBucket",
];

/// Types whose names are `<logicalId>-<random>`, as in CloudFormation. The CDK takes a secret's
/// name to be the first two pieces between the hyphens of its ARN.
pub const WITHOUT_STACK: &[&str] = &["SecretsManager::Secret"];

/// Properties from which the handler builds a name of a special form.
pub const NAMED_BY: &[(&str, &str)] = &[("S3::Bucket", "BucketNamePrefix"), ("S3::Bucket", "BucketNamespace")];

/// The flag that makes a name end in `.fifo`.
pub const FIFO_FLAGS: &[(&str, &str)] = &[("SNS::Topic", "FifoTopic"), ("SQS::Queue", "FifoQueue")];

/// Beginnings that a service keeps for itself, in any case, and that a stack's name may well have.
pub const RESERVED_PREFIXES: &[(&str, &[&str])] = &[
    ("EC2::SecurityGroup", &["sg-"]),
    ("ECS::CapacityProvider", &["aws", "ecs", "fargate"]),
    ("ElasticLoadBalancing::LoadBalancer", &["internal-"]),
    ("ElasticLoadBalancingV2::LoadBalancer", &["internal-"]),
    ("S3::Bucket", &["sthree-", "amzn-s3-demo-"]),
    ("SSM::Document", &["aws", "amazon", "amzn"]),
    ("SSM::Parameter", &["aws", "ssm"]),
    ("VpcLattice::Listener", &["listener-"]),
    ("VpcLattice::Rule", &["rule-"]),
    ("VpcLattice::Service", &["svc-"]),
    ("VpcLattice::ServiceNetwork", &["servicenetwork-"]),
    ("VpcLattice::TargetGroup", &["tg-"]),
];
