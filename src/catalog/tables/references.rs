//! Where `Ref` and `Fn::GetAtt` depart from the schema.
//!
//! `Ref` is the Cloud Control identifier, but for types that had another before the registry
//! existed. No rule tells which: about half of the composite identifiers are returned whole.

use RefValue::{DomainName, EventRule, Property, SecurityGroup, Underscored};

#[derive(Clone, Copy, Debug)]
pub enum RefValue {
    Property(&'static str),
    /// A property, without the dot at its end.
    DomainName(&'static str),
    /// `<first>_<second>`
    Underscored(&'static str, &'static str),
    /// The group's name if it was declared without a VPC, and otherwise its id.
    SecurityGroup,
    /// The rule's name, after `<bus>|` on a custom bus.
    EventRule,
}

pub const EXCEPTIONS: &[(&str, RefValue)] = &[
    // As AWS documents it.
    ("EC2::VPNGatewayRoutePropagation", Property("VpnGatewayId")),
    // One part of the identifier, as seen on resources that CloudFormation made.
    ("ApiGateway::Authorizer", Property("AuthorizerId")),
    ("ApiGateway::Deployment", Property("DeploymentId")),
    ("ApiGateway::DocumentationPart", Property("DocumentationPartId")),
    ("ApiGateway::Model", Property("Name")),
    ("ApiGateway::RequestValidator", Property("RequestValidatorId")),
    ("ApiGateway::Resource", Property("ResourceId")),
    ("ApiGateway::Stage", Property("StageName")),
    ("ApiGatewayV2::ApiMapping", Property("ApiMappingId")),
    ("ApiGatewayV2::Authorizer", Property("AuthorizerId")),
    ("ApiGatewayV2::Deployment", Property("DeploymentId")),
    ("ApiGatewayV2::Integration", Property("IntegrationId")),
    ("ApiGatewayV2::IntegrationResponse", Property("IntegrationResponseId")),
    ("ApiGatewayV2::Model", Property("ModelId")),
    ("ApiGatewayV2::Route", Property("RouteId")),
    ("ApiGatewayV2::RouteResponse", Property("RouteResponseId")),
    ("ApiGatewayV2::Stage", Property("StageName")),
    ("AppConfig::ConfigurationProfile", Property("ConfigurationProfileId")),
    ("AppConfig::Deployment", Property("DeploymentNumber")),
    ("AppConfig::Environment", Property("EnvironmentId")),
    ("AppConfig::HostedConfigurationVersion", Property("VersionNumber")),
    ("ApplicationAutoScaling::ScalingPolicy", Property("Arn")),
    ("AutoScaling::LifecycleHook", Property("LifecycleHookName")),
    ("AutoScaling::ScheduledAction", Property("ScheduledActionName")),
    ("CodeDeploy::DeploymentGroup", Property("DeploymentGroupName")),
    ("Cognito::UserPoolClient", Property("ClientId")),
    ("Cognito::UserPoolDomain", Property("Domain")),
    ("Cognito::UserPoolGroup", Property("GroupName")),
    ("Cognito::UserPoolIdentityProvider", Property("ProviderName")),
    ("Cognito::UserPoolResourceServer", Property("Identifier")),
    ("Cognito::UserPoolUser", Property("Username")),
    ("EC2::ClientVpnTargetNetworkAssociation", Property("AssociationId")),
    ("EC2::EIP", Property("PublicIp")),
    ("EC2::VPCCidrBlock", Property("Id")),
    ("ECS::Service", Property("ServiceArn")),
    ("ElasticBeanstalk::ApplicationVersion", Property("Id")),
    ("ElasticBeanstalk::ConfigurationTemplate", Property("TemplateName")),
    ("Glue::Connection", Property("Name")),
    ("Glue::Table", Property("Name")),
    ("GuardDuty::Filter", Property("Name")),
    ("GuardDuty::IPSet", Property("Id")),
    ("GuardDuty::PublishingDestination", Property("Id")),
    ("GuardDuty::ThreatIntelSet", Property("Id")),
    ("Lambda::Permission", Property("Id")),
    ("Logs::LogStream", Property("LogStreamName")),
    ("Logs::MetricFilter", Property("FilterName")),
    ("Logs::SubscriptionFilter", Property("FilterName")),
    ("SES::ConfigurationSetEventDestination", Property("Id")),
    ("SES::ReceiptRule", Property("RuleName")),
    ("SSM::MaintenanceWindowTarget", Property("WindowTargetId")),
    ("SSM::MaintenanceWindowTask", Property("WindowTaskId")),
    // Seen likewise, and no part of the identifier.
    ("AppSync::ApiKey", Property("Arn")),
    ("Batch::JobDefinition", Property("JobDefinitionArn")),
    // Seen likewise, each with a form of its own.
    ("EC2::SecurityGroup", SecurityGroup),
    (
        "EC2::TransitGatewayRouteTablePropagation",
        Underscored("TransitGatewayAttachmentId", "TransitGatewayRouteTableId"),
    ),
    ("Events::Rule", EventRule),
    ("Route53::RecordSet", DomainName("Name")),
    // By the CloudFormation User Guide alone.
    ("Config::AggregationAuthorization", Property("AggregationAuthorizationArn")),
    ("EMR::InstanceFleetConfig", Property("InstanceFleetId")),
    ("EMR::InstanceGroupConfig", Property("InstanceGroupId")),
    ("GuardDuty::Master", Property("MasterId")),
    ("GuardDuty::Member", Property("MemberId")),
    ("ServiceDiscovery::Instance", Property("InstanceId")),
];

/// Attributes that CloudFormation offers under a name that the schema lacks, and the schema's name.
pub const RENAMED_ATTRIBUTES: &[(&str, (&str, &str))] = &[
    // Before the registry, each type had an `Id` that was its `Ref`.
    ("DocDB::DBCluster", ("Id", "DBClusterIdentifier")),
    ("DocDB::DBInstance", ("Id", "DBInstanceIdentifier")),
    ("Elasticsearch::Domain", ("Id", "DomainName")),
    ("Redshift::Cluster", ("Id", "ClusterIdentifier")),
    // A string cannot have a member, so the schema joins the last two words.
    ("ElastiCache::ReplicationGroup", ("ReadEndPoint.Addresses.List", "ReadEndPoint.AddressesList")),
    ("ElastiCache::ReplicationGroup", ("ReadEndPoint.Ports.List", "ReadEndPoint.PortsList")),
];

/// The name of an event bus that is given by name or by ARN, unless it is the default one.
pub fn custom_bus(bus: &str) -> Option<&str> {
    Some(bus.split_once(":event-bus/").map_or(bus, |(_, name)| name)).filter(|name| !matches!(*name, "default" | ""))
}
