//! Resources that show up as items in the model of another resource.

use Adds::{Fields, Identifier, Property};

pub struct Sibling {
    /// The type of the resource that is added to.
    pub parent: &'static str,
    /// The parent's list.
    pub list: &'static str,
    /// The sibling's properties that may name a parent, or list several.
    pub links: &'static [&'static str],
    pub adds: Adds,
}

pub enum Adds {
    /// A map that holds at least these properties of the sibling.
    Fields(&'static [&'static str]),
    /// The value of a property, or each of its items.
    Property(&'static str),
    /// The sibling's own identifier.
    Identifier,
}

const fn to(parent: &'static str, list: &'static str, links: &'static [&'static str], adds: Adds) -> Sibling {
    Sibling { parent, list, links, adds }
}

const POLICY: Adds = Fields(&["PolicyName"]);
const RULE: Adds = Fields(&[
    "IpProtocol",
    "FromPort",
    "ToPort",
    "CidrIp",
    "CidrIpv6",
    "DestinationPrefixListId",
    "DestinationSecurityGroupId",
    "SourcePrefixListId",
    "SourceSecurityGroupId",
]);

pub const SIBLINGS: &[(&str, Sibling)] = &[
    // IAM keeps one set of inline policies for a principal, however they were put there.
    ("IAM::GroupPolicy", to("IAM::Group", "Policies", &["GroupName"], POLICY)),
    ("IAM::RolePolicy", to("IAM::Role", "Policies", &["RoleName"], POLICY)),
    ("IAM::UserPolicy", to("IAM::User", "Policies", &["UserName"], POLICY)),
    ("IAM::Policy", to("IAM::Group", "Policies", &["Groups"], POLICY)),
    ("IAM::Policy", to("IAM::Role", "Policies", &["Roles"], POLICY)),
    ("IAM::Policy", to("IAM::User", "Policies", &["Users"], POLICY)),
    // An attachment can be declared at either end, and shows at both.
    ("IAM::ManagedPolicy", to("IAM::Group", "ManagedPolicyArns", &["Groups"], Identifier)),
    ("IAM::ManagedPolicy", to("IAM::Role", "ManagedPolicyArns", &["Roles"], Identifier)),
    ("IAM::ManagedPolicy", to("IAM::User", "ManagedPolicyArns", &["Users"], Identifier)),
    ("IAM::Group", to("IAM::ManagedPolicy", "Groups", &["ManagedPolicyArns"], Identifier)),
    ("IAM::Role", to("IAM::ManagedPolicy", "Roles", &["ManagedPolicyArns"], Identifier)),
    ("IAM::User", to("IAM::ManagedPolicy", "Users", &["ManagedPolicyArns"], Identifier)),
    ("IAM::UserToGroupAddition", to("IAM::User", "Groups", &["Users"], Property("GroupName"))),
    // Each is the stand-alone form of something that its parent can declare inline.
    (
        "AccessAnalyzer::ArchiveRule",
        to("AccessAnalyzer::Analyzer", "ArchiveRules", &["AnalyzerName"], Fields(&["RuleName"])),
    ),
    (
        "AutoScaling::LifecycleHook",
        to(
            "AutoScaling::AutoScalingGroup",
            "LifecycleHookSpecificationList",
            &["AutoScalingGroupName"],
            Fields(&["LifecycleHookName"]),
        ),
    ),
    (
        "EC2::NetworkInterfaceAttachment",
        to("EC2::Instance", "NetworkInterfaces", &["InstanceId"], Fields(&["NetworkInterfaceId"])),
    ),
    ("EC2::SecurityGroupEgress", to("EC2::SecurityGroup", "SecurityGroupEgress", &["GroupId"], RULE)),
    ("EC2::SecurityGroupIngress", to("EC2::SecurityGroup", "SecurityGroupIngress", &["GroupId", "GroupName"], RULE)),
    ("EC2::VolumeAttachment", to("EC2::Instance", "Volumes", &["InstanceId"], Fields(&["VolumeId"]))),
    (
        "ECS::ClusterCapacityProviderAssociations",
        to("ECS::Cluster", "CapacityProviders", &["Cluster"], Property("CapacityProviders")),
    ),
    (
        "ECS::ClusterCapacityProviderAssociations",
        to(
            "ECS::Cluster",
            "DefaultCapacityProviderStrategy",
            &["Cluster"],
            Property("DefaultCapacityProviderStrategy"),
        ),
    ),
    (
        "ElasticLoadBalancingV2::ListenerCertificate",
        to("ElasticLoadBalancingV2::Listener", "Certificates", &["ListenerArn"], Property("Certificates")),
    ),
    ("SNS::Subscription", to("SNS::Topic", "Subscription", &["TopicArn"], Fields(&["Protocol", "Endpoint"]))),
];
