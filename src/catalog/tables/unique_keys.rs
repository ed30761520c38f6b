//! The values that two resources of one type cannot share, where the identifier does not show it.

pub struct Key {
    /// All must be declared, or there is no clash to foresee.
    pub names: &'static [&'static str],
    /// What the names are unique within. One that is left out has a fixed default.
    pub scope: &'static [&'static str],
}

const fn key(names: &'static [&'static str], scope: &'static [&'static str]) -> Key {
    Key { names, scope }
}

pub const KEYS: &[(&str, Key)] = &[
    // The service makes up the identifier, and still refuses a name that is taken.
    ("ApiGateway::ApiKey", key(&["Value"], &[])),
    ("ApiGateway::Resource", key(&["PathPart"], &["RestApiId", "ParentId"])),
    ("ApiGatewayV2::Route", key(&["RouteKey"], &["ApiId"])),
    ("AppSync::DataSource", key(&["Name"], &["ApiId"])),
    ("AppSync::Resolver", key(&["TypeName", "FieldName"], &["ApiId"])),
    ("CloudFront::CachePolicy", key(&["CachePolicyConfig/Name"], &[])),
    ("CloudFront::OriginAccessControl", key(&["OriginAccessControlConfig/Name"], &[])),
    ("CloudFront::OriginRequestPolicy", key(&["OriginRequestPolicyConfig/Name"], &[])),
    ("CloudFront::ResponseHeadersPolicy", key(&["ResponseHeadersPolicyConfig/Name"], &[])),
    ("CodeCommit::Repository", key(&["RepositoryName"], &[])),
    ("EC2::LaunchTemplate", key(&["LaunchTemplateName"], &[])),
    ("EC2::SecurityGroup", key(&["GroupName"], &["VpcId"])),
    ("EC2::SubnetNetworkAclAssociation", key(&["SubnetId"], &[])),
    ("EC2::SubnetRouteTableAssociation", key(&["SubnetId"], &[])),
    ("ECS::Service", key(&["ServiceName"], &["Cluster"])),
    ("EKS::Nodegroup", key(&["NodegroupName"], &["ClusterName"])),
    ("ElasticLoadBalancingV2::Listener", key(&["Port"], &["LoadBalancerArn"])),
    ("ElasticLoadBalancingV2::ListenerRule", key(&["Priority"], &["ListenerArn"])),
    ("ElasticLoadBalancingV2::LoadBalancer", key(&["Name"], &[])),
    ("ElasticLoadBalancingV2::TargetGroup", key(&["Name"], &[])),
    ("Glue::Connection", key(&["ConnectionInput/Name"], &["CatalogId"])),
    ("IAM::ManagedPolicy", key(&["ManagedPolicyName"], &[])),
    ("IAM::OIDCProvider", key(&["Url"], &[])),
    ("IoT::Policy", key(&["PolicyName"], &[])),
    ("Lambda::Alias", key(&["Name"], &["FunctionName"])),
    ("Lambda::Url", key(&["TargetFunctionArn"], &["Qualifier"])),
    ("OpenSearchServerless::Collection", key(&["Name"], &[])),
    ("SecretsManager::Secret", key(&["Name"], &[])),
    ("ServiceDiscovery::Service", key(&["Name"], &["NamespaceId", "DnsConfig/NamespaceId"])),
    ("SQS::Queue", key(&["QueueName"], &[])),
    ("WAFv2::IPSet", key(&["Name"], &["Scope"])),
    ("WAFv2::RegexPatternSet", key(&["Name"], &["Scope"])),
    ("WAFv2::RuleGroup", key(&["Name"], &["Scope"])),
    ("WAFv2::WebACL", key(&["Name"], &["Scope"])),
    // These take addresses that one resource alone can have. Blocks clash even if they only overlap.
    ("EC2::Instance", key(&["SubnetId", "PrivateIpAddress"], &[])),
    ("EC2::NatGateway", key(&["AllocationId"], &[])),
    ("EC2::NetworkInterface", key(&["SubnetId", "PrivateIpAddress"], &[])),
    ("EC2::Subnet", key(&["VpcId", "CidrBlock"], &[])),
    ("EFS::MountTarget", key(&["FileSystemId", "SubnetId"], &[])),
    // A second create succeeds and returns the first resource, which clean-up would then delete.
    ("Events::Rule", key(&["Name"], &["EventBusName"])),
    ("SNS::Subscription", key(&["TopicArn", "Protocol", "Endpoint"], &[])),
    ("SNS::Topic", key(&["TopicName"], &[])),
    ("StepFunctions::StateMachine", key(&["StateMachineName"], &[])),
    // Part of the identifier is optional, or is declared under another name.
    ("ApiGateway::BasePathMapping", key(&["DomainName"], &["BasePath"])),
    (
        "EC2::Route",
        key(&["RouteTableId"], &["DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"]),
    ),
    ("Glue::Database", key(&["DatabaseInput/Name"], &["CatalogId"])),
    ("Glue::Table", key(&["TableInput/Name"], &["CatalogId", "DatabaseName"])),
    ("Route53::RecordSet", key(&["Name", "Type"], &["HostedZoneId", "HostedZoneName", "SetIdentifier"])),
    ("Scheduler::Schedule", key(&["Name"], &["GroupName"])),
    // These write to one slot, so deleting the old resource would empty the new one's.
    ("Cognito::IdentityPoolRoleAttachment", key(&["IdentityPoolId"], &[])),
    ("SecretsManager::ResourcePolicy", key(&["SecretId"], &[])),
    ("SecretsManager::RotationSchedule", key(&["SecretId"], &[])),
    ("AppSync::GraphQLSchema", key(&["ApiId"], &[])),
    ("EC2::NetworkAclEntry", key(&["NetworkAclId", "RuleNumber"], &["Egress"])),
    ("ElasticLoadBalancingV2::ListenerCertificate", key(&["ListenerArn", "Certificates"], &[])),
    ("IAM::UserToGroupAddition", key(&["GroupName", "Users"], &[])),
];

/// Whether resources that are known by an ARN may share a name.
pub fn may_repeat(short_name: &str) -> bool {
    // Each create is a new revision under the name.
    const REVISED: &[&str] = &[
        "AppRunner::AutoScalingConfiguration",
        "AppRunner::ObservabilityConfiguration",
        "ECS::TaskDefinition",
        "Lambda::Layer",
        "Lambda::LayerVersion",
    ];
    // In these services a name is only a label.
    const LABELLED: &[&str] = &["GreengrassV2::Deployment", "IVS::", "IVSChat::", "MediaConnect::"];
    // Its name is unique within a parent that no property names.
    const NESTED: &str = "StepFunctions::StateMachineAlias";
    REVISED.contains(&short_name)
        || short_name == NESTED
        || LABELLED.iter().any(|prefix| short_name.starts_with(prefix))
}

/// Optional parts of an identifier that default to a fixed value, not to a made-up one.
pub const DEFAULTED_SCOPES: &[&str] = &["AwsAccountId", "EventBusName"];

/// A create-only property whose name ends so may be what a name is unique within,
pub const SCOPE_ENDINGS: &[&str] = &["Arn", "ARN", "Id", "Identifier", "Name", "Scope", "Version", "Workspace"];
/// unless its name holds one of these.
pub const NEVER_SCOPES: &[&str] = &["Role", "Kms", "KMS", "Encryption"];
