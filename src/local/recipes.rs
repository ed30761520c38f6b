//! How common types form the values that AWS makes up. Any other value gets a placeholder.
//!
//! A recipe fills a property that has no value, in the order listed. It is text with fields:
//!
//! | Field | Gives |
//! |---|---|
//! | `{Property}` | that property; without it the recipe gives nothing, unless `{Property\|fallback}` |
//! | `{if:P}` | no text, but the recipe needs `P` to be set and not false |
//! | `{region}`, `{account}`, `{partition}`, `{domain}` | those of the call |
//! | `{arn:service}`, `{global:service}` | an ARN up to the account, with and without the region |
//! | `{name}`, `{uuid}`, `{byte}`, `{ipv6}`, `{hex:N}`, `{digits:N}`, `{lower:N}`, `{upper:N}` | random text |
//! | `{count}` | 1, 2, 3… for each time that the text before it has been made |
//! | `{path:P}`, `{last:P}` | an ARN after its first `/`, or after its last `:` or `/` |
//! | `{function:P}` | a Lambda function's name with any version or alias, from its ARN or as it is |
//! | `{custom:P}` | a name, or the one that ends an ARN; the recipe gives nothing if it is `default` |
//! | `{second:P}`, `{dashed:P}`, `{digest:P}` | the second part of an identifier; dots as dashes; a hash |
//! | `{subnet:P}` | a property of the subnet that the model names |
//! | `{port:P}` | the usual port of a database engine |

use super::facts::lookup;
use crate::names::TypeName;

type Recipes = &'static [(&'static str, &'static str)];

pub fn of(type_name: &TypeName) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    lookup(RECIPES, type_name).unwrap_or_default().iter().copied()
}

pub fn port(engine: &str) -> u16 {
    const PORTS: [(&str, u16); 4] = [("postgres", 5432), ("oracle", 1521), ("sqlserver", 1433), ("memcached", 11211)];
    let usual = if matches!(engine, "redis" | "valkey") { 6379 } else { 3306 };
    PORTS.into_iter().find(|(family, _)| engine.contains(family)).map_or(usual, |(_, port)| port)
}

#[rustfmt::skip]
pub(super) const RECIPES: &[(&str, Recipes)] = &[
    ("AmazonMQ::Broker", &[("Id", "b-{uuid}"), ("Arn", "{arn:mq}:broker:{BrokerName}:{Id}")]),
    ("ApiGateway::BasePathMapping", &[("BasePath", "(none)")]),
    ("ApiGateway::RestApi", &[("RestApiId", "{lower:10}"), ("RootResourceId", "{lower:10}")]),
    ("ApiGatewayV2::Api", &[
        ("ApiId", "{lower:10}"),
        ("ApiEndpoint", "https://{ApiId}.execute-api.{region}.{domain}"),
        ("ExecuteApiArn", "{arn:execute-api}:{ApiId}"),
    ]),
    ("AppRunner::Service", &[
        ("ServiceName", "{name}"), ("ServiceId", "{hex:32}"),
        ("ServiceArn", "{arn:apprunner}:service/{ServiceName}/{ServiceId}"),
        ("ServiceUrl", "{lower:10}.{region}.awsapprunner.com"), ("Status", "RUNNING"),
    ]),
    ("AppSync::Api", &[("ApiId", "{lower:26}"), ("ApiArn", "{arn:appsync}:apis/{ApiId}")]),
    ("AppSync::DataSource", &[("DataSourceArn", "{arn:appsync}:apis/{ApiId}/datasources/{Name}")]),
    ("AppSync::FunctionConfiguration", &[
        ("FunctionId", "{lower:26}"), ("FunctionArn", "{arn:appsync}:apis/{ApiId}/functions/{FunctionId}"),
    ]),
    ("AppSync::GraphQLApi", &[
        ("ApiId", "{lower:26}"), ("Arn", "{arn:appsync}:apis/{ApiId}"),
        ("GraphQLDns", "{lower:26}.appsync-api.{region}.{domain}"), ("GraphQLUrl", "https://{GraphQLDns}/graphql"),
    ]),
    ("AppSync::Resolver", &[("ResolverArn", "{arn:appsync}:apis/{ApiId}/types/{TypeName}/resolvers/{FieldName}")]),
    ("ApplicationAutoScaling::ScalableTarget", &[("Id", "{ResourceId}|{ScalableDimension}|{ServiceNamespace}")]),
    ("ApplicationAutoScaling::ScalingPolicy", &[
        ("ScalableDimension", "{second:ScalingTargetId|ecs:service:DesiredCount}"),
        ("Arn", "{arn:autoscaling}:scalingPolicy:{uuid}:policyName/{PolicyName}"),
    ]),
    ("AutoScaling::AutoScalingGroup", &[(
        "AutoScalingGroupARN", "{arn:autoscaling}:autoScalingGroup:{uuid}:autoScalingGroupName/{AutoScalingGroupName}",
    )]),
    ("AutoScaling::ScalingPolicy", &[
        ("PolicyName", "{name}"),
        ("Arn", "{arn:autoscaling}:scalingPolicy:{uuid}:autoScalingGroupName/{AutoScalingGroupName}:policyName/{PolicyName}"),
    ]),
    ("Backup::BackupPlan", &[("BackupPlanId", "{uuid}"), ("BackupPlanArn", "{arn:backup}:backup-plan:{BackupPlanId}")]),
    ("Backup::BackupSelection", &[("SelectionId", "{uuid}"), ("Id", "{SelectionId}_{BackupPlanId}")]),
    ("Backup::BackupVault", &[("BackupVaultArn", "{arn:backup}:backup-vault:{BackupVaultName}")]),
    ("Batch::JobDefinition", &[("JobDefinitionArn", "{arn:batch}:job-definition/{JobDefinitionName}:{count}")]),
    ("CertificateManager::Certificate", &[("CertificateArn", "{arn:acm}:certificate/{uuid}")]),
    ("CloudFront::CachePolicy", &[("Id", "{uuid}")]),
    ("CloudFront::CloudFrontOriginAccessIdentity", &[("Id", "E{upper:13}"), ("S3CanonicalUserId", "{hex:96}")]),
    ("CloudFront::Distribution", &[("Id", "E{upper:13}"), ("DomainName", "d{lower:13}.cloudfront.net")]),
    ("CloudFront::Function", &[("FunctionARN", "{global:cloudfront}:function/{Name}")]),
    ("CloudFront::OriginAccessControl", &[("Id", "E{upper:13}")]),
    ("CloudTrail::Trail", &[("Arn", "{arn:cloudtrail}:trail/{TrailName}")]),
    ("CloudWatch::Alarm", &[("Arn", "{arn:cloudwatch}:alarm:{AlarmName}")]),
    ("CodeBuild::Project", &[("Arn", "{arn:codebuild}:project/{Name}")]),
    ("CodeCommit::Repository", &[
        ("RepositoryId", "{uuid}"), ("Name", "{RepositoryName}"), ("Arn", "{arn:codecommit}:{Name}"),
        ("CloneUrlHttp", "https://git-codecommit.{region}.{domain}/v1/repos/{Name}"),
        ("CloneUrlSsh", "ssh://git-codecommit.{region}.{domain}/v1/repos/{Name}"),
    ]),
    ("CodePipeline::Pipeline", &[("Arn", "{arn:codepipeline}:{Name}"), ("Version", "1")]),
    ("Cognito::IdentityPool", &[("Id", "{region}:{uuid}")]),
    ("Cognito::UserPool", &[
        ("UserPoolId", "{region}_{upper:9}"), ("Arn", "{arn:cognito-idp}:userpool/{UserPoolId}"),
        ("ProviderName", "cognito-idp.{region}.{domain}/{UserPoolId}"), ("ProviderURL", "https://{ProviderName}"),
    ]),
    ("Cognito::UserPoolClient", &[("ClientId", "{lower:26}")]),
    ("Config::ConfigRule", &[
        ("ConfigRuleId", "config-rule-{lower:6}"), ("Arn", "{arn:config}:config-rule/{ConfigRuleId}"),
        ("Compliance/Type", "INSUFFICIENT_DATA"),
    ]),
    ("DocDB::DBCluster", &[
        ("Port", "27017"), ("PortAsString", "{Port}"), ("ClusterResourceId", "cluster-{upper:26}"),
        ("Endpoint", "{DBClusterIdentifier}.cluster-{lower:12}.{region}.docdb.{domain}"),
        ("ReadEndpoint", "{DBClusterIdentifier}.cluster-ro-{lower:12}.{region}.docdb.{domain}"),
    ]),
    ("DocDB::DBInstance", &[("Port", "27017"), ("Endpoint", "{DBInstanceIdentifier}.{lower:12}.{region}.docdb.{domain}")]),
    ("DynamoDB::GlobalTable", &[("Arn", "{arn:dynamodb}:table/{TableName}"), ("StreamArn", "{Arn}/stream/{digits:13}")]),
    ("DynamoDB::Table", &[("Arn", "{arn:dynamodb}:table/{TableName}"), ("StreamArn", "{Arn}/stream/{digits:13}")]),
    ("EC2::DHCPOptions", &[("DhcpOptionsId", "dopt-{hex:17}")]),
    ("EC2::EIP", &[("PublicIp", "198.18.{byte}.{byte}"), ("AllocationId", "eipalloc-{hex:17}")]),
    ("EC2::EIPAssociation", &[("Id", "eipassoc-{hex:17}")]),
    ("EC2::EgressOnlyInternetGateway", &[("Id", "eigw-{hex:17}")]),
    ("EC2::FlowLog", &[("Id", "fl-{hex:17}")]),
    ("EC2::Instance", &[
        ("InstanceId", "i-{hex:17}"), ("VpcId", "{subnet:VpcId}"), ("VpcId", "vpc-{hex:17}"),
        ("AvailabilityZone", "{subnet:AvailabilityZone}"), ("AvailabilityZone", "{region}a"),
        ("PrivateIp", "{PrivateIpAddress}"), ("PrivateIp", "10.0.{byte}.{byte}"), ("PublicIp", "198.18.{byte}.{byte}"),
        ("PrivateDnsName", "ip-{dashed:PrivateIp}.{region}.compute.internal"),
        ("PublicDnsName", "ec2-{dashed:PublicIp}.{region}.compute.{domain}"),
        ("State/Code", "16"), ("State/Name", "running"),
    ]),
    ("EC2::InternetGateway", &[("InternetGatewayId", "igw-{hex:17}")]),
    ("EC2::KeyPair", &[("KeyPairId", "key-{hex:17}")]),
    ("EC2::LaunchTemplate", &[
        ("LaunchTemplateId", "lt-{hex:17}"), ("LaunchTemplateName", "{name}"),
        ("DefaultVersionNumber", "1"), ("LatestVersionNumber", "1"),
    ]),
    ("EC2::NatGateway", &[("NatGatewayId", "nat-{hex:17}"), ("EniId", "eni-{hex:17}")]),
    ("EC2::NetworkAcl", &[("Id", "acl-{hex:17}")]),
    ("EC2::NetworkInterface", &[
        ("Id", "eni-{hex:17}"), ("VpcId", "{subnet:VpcId}"),
        ("PrimaryPrivateIpAddress", "{PrivateIpAddress}"), ("PrimaryPrivateIpAddress", "10.0.{byte}.{byte}"),
        ("SecondaryPrivateIpAddresses", "10.0.{byte}.{byte},10.0.{byte}.{byte}"),
    ]),
    ("EC2::PrefixList", &[("PrefixListId", "pl-{hex:17}")]),
    ("EC2::Route", &[
        ("CidrBlock", "{DestinationCidrBlock}"), ("CidrBlock", "{DestinationIpv6CidrBlock}"),
        ("CidrBlock", "{DestinationPrefixListId}"),
    ]),
    ("EC2::RouteTable", &[("RouteTableId", "rtb-{hex:17}")]),
    ("EC2::SecurityGroup", &[
        ("Id", "sg-{hex:17}"), ("GroupId", "{Id}"), ("GroupName", "{name}"), ("VpcId", "vpc-0def0000000000000"),
    ]),
    ("EC2::SecurityGroupEgress", &[("Id", "sgr-{hex:17}")]),
    ("EC2::SecurityGroupIngress", &[("Id", "sgr-{hex:17}")]),
    ("EC2::Subnet", &[
        ("SubnetId", "subnet-{hex:17}"), ("NetworkAclAssociationId", "aclassoc-{hex:17}"),
        ("AvailabilityZone", "{region}a"), ("Ipv6CidrBlocks", "{Ipv6CidrBlock|}"),
    ]),
    ("EC2::SubnetCidrBlock", &[("Id", "subnet-cidr-assoc-{hex:17}")]),
    ("EC2::SubnetNetworkAclAssociation", &[("AssociationId", "aclassoc-{hex:17}")]),
    ("EC2::SubnetRouteTableAssociation", &[("Id", "rtbassoc-{hex:17}")]),
    ("EC2::TransitGateway", &[("Id", "tgw-{hex:17}")]),
    ("EC2::VPC", &[
        ("VpcId", "vpc-{hex:17}"), ("CidrBlock", "10.0.0.0/16"), ("CidrBlockAssociations", "vpc-cidr-assoc-{hex:17}"),
        ("DefaultNetworkAcl", "acl-{hex:17}"), ("DefaultSecurityGroup", "sg-{hex:17}"), ("Ipv6CidrBlocks", ""),
    ]),
    ("EC2::VPCCidrBlock", &[
        ("Id", "vpc-cidr-assoc-{hex:17}"), ("Ipv6CidrBlock", "{if:AmazonProvidedIpv6CidrBlock}{ipv6}"),
    ]),
    ("EC2::VPCEndpoint", &[
        ("Id", "vpce-{hex:17}"), ("NetworkInterfaceIds", "eni-{hex:17}"),
        ("DnsEntries", "Z{upper:13}:{Id}.{region}.vpce.{domain}"),
    ]),
    ("EC2::VPCGatewayAttachment", &[("AttachmentType", "{if:VpnGatewayId}VPN"), ("AttachmentType", "IGW")]),
    ("EC2::VPCPeeringConnection", &[("Id", "pcx-{hex:17}")]),
    ("EC2::VPNGateway", &[("VPNGatewayId", "vgw-{hex:17}")]),
    ("EC2::Volume", &[("VolumeId", "vol-{hex:17}")]),
    ("ECR::Repository", &[
        ("Arn", "{arn:ecr}:repository/{RepositoryName}"),
        ("RepositoryUri", "{account}.dkr.ecr.{region}.{domain}/{RepositoryName}"),
    ]),
    ("ECS::Cluster", &[("Arn", "{arn:ecs}:cluster/{ClusterName}")]),
    ("ECS::Service", &[
        ("Cluster", "default"), ("ServiceName", "{name}"), ("Name", "{ServiceName}"),
        ("ServiceArn", "{arn:ecs}:service/{last:Cluster}/{Name}"),
    ]),
    ("ECS::TaskDefinition", &[("Family", "{name}"), ("TaskDefinitionArn", "{arn:ecs}:task-definition/{Family}:{count}")]),
    ("EFS::AccessPoint", &[("AccessPointId", "fsap-{hex:17}"), ("Arn", "{arn:elasticfilesystem}:access-point/{AccessPointId}")]),
    ("EFS::FileSystem", &[("FileSystemId", "fs-{hex:17}"), ("Arn", "{arn:elasticfilesystem}:file-system/{FileSystemId}")]),
    ("EFS::MountTarget", &[("Id", "fsmt-{hex:17}"), ("IpAddress", "10.0.{byte}.{byte}")]),
    ("EKS::Cluster", &[
        ("Arn", "{arn:eks}:cluster/{Name}"), ("ClusterSecurityGroupId", "sg-{hex:17}"),
        ("Endpoint", "https://{hex:32}.gr7.{region}.eks.{domain}"),
        ("OpenIdConnectIssuerUrl", "https://oidc.eks.{region}.{domain}/id/{hex:32}"),
    ]),
    ("EMR::Cluster", &[("Id", "j-{upper:13}")]),
    ("ElastiCache::ReplicationGroup", &[
        ("PrimaryEndPoint/Address", "master.{ReplicationGroupId}.{lower:6}.cache.{domain}"), ("PrimaryEndPoint/Port", "{Port|6379}"),
        ("ReaderEndPoint/Address", "replica.{ReplicationGroupId}.{lower:6}.cache.{domain}"), ("ReaderEndPoint/Port", "{Port|6379}"),
    ]),
    ("ElasticBeanstalk::Environment", &[("EndpointURL", "awseb-{lower:12}.{region}.elb.{domain}")]),
    ("ElasticLoadBalancing::LoadBalancer", &[
        ("DNSName", "{LoadBalancerName}-{digits:9}.{region}.elb.{domain}"), ("CanonicalHostedZoneName", "{DNSName}"),
        ("CanonicalHostedZoneNameID", "Z35SXDOTRQ7X7K"),
    ]),
    ("ElasticLoadBalancingV2::Listener", &[("ListenerArn", "{arn:elasticloadbalancing}:listener/{path:LoadBalancerArn|app}/{hex:16}")]),
    ("ElasticLoadBalancingV2::ListenerRule", &[("RuleArn", "{arn:elasticloadbalancing}:listener-rule/{path:ListenerArn|app}/{hex:16}")]),
    ("ElasticLoadBalancingV2::LoadBalancer", &[
        ("Name", "{name}"), ("LoadBalancerName", "{Name}"), ("LoadBalancerFullName", "app/{Name}/{hex:16}"),
        ("LoadBalancerArn", "{arn:elasticloadbalancing}:loadbalancer/{LoadBalancerFullName}"),
        ("DNSName", "{Name}-{digits:9}.{region}.elb.{domain}"), ("CanonicalHostedZoneID", "Z35SXDOTRQ7X7K"),
        ("SecurityGroups", ""),
    ]),
    ("ElasticLoadBalancingV2::TargetGroup", &[
        ("Name", "{name}"), ("TargetGroupName", "{Name}"), ("TargetGroupFullName", "targetgroup/{Name}/{hex:16}"),
        ("TargetGroupArn", "{arn:elasticloadbalancing}:{TargetGroupFullName}"),
    ]),
    ("Elasticsearch::Domain", SEARCH_DOMAIN),
    ("Events::ApiDestination", &[("Arn", "{arn:events}:api-destination/{Name}/{uuid}")]),
    ("Events::Connection", &[
        ("Arn", "{arn:events}:connection/{Name}/{uuid}"),
        ("SecretArn", "{arn:secretsmanager}:secret:events!connection/{Name}/{uuid}-{lower:6}"),
    ]),
    ("Events::EventBus", &[("Arn", "{arn:events}:event-bus/{Name}")]),
    ("Events::EventBusPolicy", &[("EventBusName", "default")]),
    ("Events::Rule", &[
        ("Name", "{name}"), ("RuleName", "{Name}"),
        ("Arn", "{arn:events}:rule/{custom:EventBusName}/{Name}"), ("Arn", "{arn:events}:rule/{Name}"),
        ("EventBusName", "default"),
    ]),
    ("IAM::Group", &[("Arn", "{global:iam}:group{Path|/}{GroupName}")]),
    ("IAM::InstanceProfile", &[("Arn", "{global:iam}:instance-profile{Path|/}{InstanceProfileName}")]),
    ("IAM::ManagedPolicy", &[
        ("ManagedPolicyName", "{name}"), ("PolicyId", "ANPA{upper:17}"), ("DefaultVersionId", "v1"),
        ("PolicyArn", "{global:iam}:policy{Path|/}{ManagedPolicyName}"),
    ]),
    ("IAM::OIDCProvider", &[("Arn", "{global:iam}:oidc-provider{path:Url}")]),
    ("IAM::Role", &[("Arn", "{global:iam}:role{Path|/}{RoleName}"), ("RoleId", "AROA{upper:17}")]),
    ("IAM::User", &[("Arn", "{global:iam}:user{Path|/}{UserName}")]),
    ("KMS::Key", &[("KeyId", "{uuid}"), ("Arn", "{arn:kms}:key/{KeyId}")]),
    ("Kinesis::Stream", &[("Arn", "{arn:kinesis}:stream/{Name}")]),
    ("KinesisFirehose::DeliveryStream", &[("Arn", "{arn:firehose}:deliverystream/{DeliveryStreamName}")]),
    ("Lambda::Alias", &[("AliasArn", "{arn:lambda}:function:{last:FunctionName}:{Name}")]),
    ("Lambda::EventSourceMapping", &[("Id", "{uuid}"), ("EventSourceMappingArn", "{arn:lambda}:event-source-mapping:{Id}")]),
    ("Lambda::Function", &[("Arn", "{arn:lambda}:function:{FunctionName}")]),
    ("Lambda::LayerVersion", &[("LayerName", "{name}"), ("LayerVersionArn", "{arn:lambda}:layer:{last:LayerName}:{count}")]),
    ("Lambda::Url", &[
        ("FunctionArn", "{arn:lambda}:function:{function:TargetFunctionArn}:{Qualifier}"),
        ("FunctionArn", "{arn:lambda}:function:{function:TargetFunctionArn}"),
        ("FunctionUrl", "https://{lower:32}.lambda-url.{region}.on.aws/"),
    ]),
    ("Lambda::Version", &[("FunctionArn", "{arn:lambda}:function:{last:FunctionName}:{count}"), ("Version", "{last:FunctionArn}")]),
    ("Logs::LogGroup", &[("LogGroupArn", "{arn:logs}:log-group:{LogGroupName}"), ("Arn", "{arn:logs}:log-group:{LogGroupName}:*")]),
    ("MSK::Cluster", &[("Arn", "{arn:kafka}:cluster/{ClusterName}/{uuid}-1")]),
    ("MSK::Configuration", &[("Arn", "{arn:kafka}:configuration/{Name}/{uuid}-1")]),
    ("MSK::ServerlessCluster", &[("Arn", "{arn:kafka}:cluster/{ClusterName}/{uuid}-s1")]),
    ("OpenSearchService::Domain", SEARCH_DOMAIN),
    ("Pipes::Pipe", &[("Arn", "{arn:pipes}:pipe/{Name}")]),
    ("RDS::DBCluster", &[
        ("DBClusterArn", "{arn:rds}:cluster:{DBClusterIdentifier}"), ("DBClusterResourceId", "cluster-{upper:26}"),
        ("Endpoint/Address", "{DBClusterIdentifier}.cluster-{lower:12}.{region}.rds.{domain}"),
        ("Endpoint/Port", "{Port}"), ("Endpoint/Port", "{port:Engine|3306}"),
        ("ReadEndpoint/Address", "{DBClusterIdentifier}.cluster-ro-{lower:12}.{region}.rds.{domain}"),
        ("MasterUserSecret/SecretArn", "{if:ManageMasterUserPassword}{arn:secretsmanager}:secret:rds!cluster-{uuid}-{lower:6}"),
    ]),
    ("RDS::DBInstance", &[
        ("DBInstanceArn", "{arn:rds}:db:{DBInstanceIdentifier}"), ("DbiResourceId", "db-{upper:26}"),
        ("Endpoint/Address", "{DBInstanceIdentifier}.{lower:12}.{region}.rds.{domain}"),
        ("Endpoint/Port", "{Port}"), ("Endpoint/Port", "{port:Engine|3306}"), ("Endpoint/HostedZoneId", "Z2R2ITUGPM61AM"),
        ("MasterUserSecret/SecretArn", "{if:ManageMasterUserPassword}{arn:secretsmanager}:secret:rds!db-{uuid}-{lower:6}"),
    ]),
    ("RDS::DBProxy", &[
        ("DBProxyArn", "{arn:rds}:db-proxy:prx-{hex:17}"),
        ("Endpoint", "{DBProxyName}.proxy-{lower:12}.{region}.rds.{domain}"),
    ]),
    ("RDS::DBProxyEndpoint", &[("DBProxyEndpointArn", "{arn:rds}:db-proxy-endpoint:prx-endpoint-{hex:17}")]),
    ("RDS::DBProxyTargetGroup", &[("TargetGroupArn", "{arn:rds}:target-group:prx-tg-{hex:17}")]),
    ("Redshift::Cluster", &[
        ("Endpoint/Address", "{ClusterIdentifier}.{lower:12}.{region}.redshift.{domain}"), ("Endpoint/Port", "{Port|5439}"),
    ]),
    ("Route53::HostedZone", &[
        ("Id", "Z{upper:20}"),
        ("NameServers", "ns-{byte}.awsdns-01.com,ns-{byte}.awsdns-02.net,ns-{byte}.awsdns-03.org,ns-{byte}.awsdns-04.co.uk"),
    ]),
    // A simple record has no set identifier, and that part of its identifier stays empty.
    ("Route53::RecordSet", &[("HostedZoneId", "Z{digest:HostedZoneName}"), ("SetIdentifier", "{SetIdentifier}")]),
    ("S3::Bucket", &[
        ("Arn", "arn:{partition}:s3:::{BucketName}"), ("DomainName", "{BucketName}.s3.{domain}"),
        ("RegionalDomainName", "{BucketName}.s3.{region}.{domain}"),
        ("DualStackDomainName", "{BucketName}.s3.dualstack.{region}.{domain}"),
        ("WebsiteURL", "http://{BucketName}.s3-website-{region}.{domain}"),
    ]),
    ("SNS::Subscription", &[("Arn", "{TopicArn}:{uuid}")]),
    ("SNS::Topic", &[("TopicName", "{if:FifoTopic}{name}.fifo"), ("TopicName", "{name}"), ("TopicArn", "{arn:sns}:{TopicName}")]),
    ("SQS::Queue", &[
        ("QueueName", "{if:FifoQueue}{name}.fifo"), ("QueueName", "{name}"), ("Arn", "{arn:sqs}:{QueueName}"),
        ("QueueUrl", "https://sqs.{region}.{domain}/{account}/{QueueName}"),
    ]),
    ("SSM::Association", &[("AssociationId", "{uuid}")]),
    ("SSM::MaintenanceWindow", &[("WindowId", "mw-{hex:17}")]),
    ("SSM::MaintenanceWindowTarget", &[("WindowTargetId", "{uuid}")]),
    ("SSM::MaintenanceWindowTask", &[("WindowTaskId", "{uuid}")]),
    ("Scheduler::Schedule", &[("Arn", "{arn:scheduler}:schedule/{GroupName|default}/{Name}")]),
    ("Scheduler::ScheduleGroup", &[("Arn", "{arn:scheduler}:schedule-group/{Name}")]),
    ("SecretsManager::Secret", &[("Name", "{name}"), ("Id", "{arn:secretsmanager}:secret:{Name}-{lower:6}")]),
    ("SecretsManager::SecretTargetAttachment", &[("Id", "{SecretId}")]),
    ("ServiceCatalog::CloudFormationProduct", &[("Id", "prod-{lower:13}"), ("ProductName", "{Name}")]),
    ("StepFunctions::StateMachine", &[
        ("StateMachineName", "{name}"), ("Name", "{StateMachineName}"), ("Arn", "{arn:states}:stateMachine:{Name}"),
    ]),
    ("WAFv2::WebACL", &[("Id", "{uuid}"), ("Arn", "{arn:wafv2}:regional/webacl/{Name}/{Id}")]),
];

const SEARCH_DOMAIN: Recipes = &[
    ("Arn", "{arn:es}:domain/{DomainName}"),
    ("DomainArn", "{Arn}"),
    ("DomainEndpoint", "search-{DomainName}-{lower:26}.{region}.es.{domain}"),
];
