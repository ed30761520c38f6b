//! What particular types do that their schemas do not say. Tables leave out the `AWS::` prefix.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::generate;
use super::schema::{Path, strings};
use crate::names::TypeName;

/// Milliseconds, in the same order as on AWS, so that a deploy shows what runs side by side.
const DURATIONS: &[(&str, u64)] = &[
    ("AutoScaling::AutoScalingGroup", 250),
    ("CloudFront::Distribution", 450),
    ("DocDB::DBCluster", 300),
    ("DocDB::DBInstance", 450),
    ("DynamoDB::Table", 120),
    ("EC2::Instance", 200),
    ("EC2::NatGateway", 300),
    ("EC2::VPC", 100),
    ("EC2::VPCEndpoint", 200),
    ("ECS::Service", 300),
    ("EFS::MountTarget", 250),
    ("EKS::Cluster", 500),
    ("ElastiCache::ReplicationGroup", 450),
    ("ElasticLoadBalancingV2::LoadBalancer", 350),
    ("IAM::InstanceProfile", 250),
    ("IAM::Role", 120),
    ("KMS::Key", 150),
    ("Lambda::Function", 80),
    ("OpenSearchService::Domain", 500),
    ("RDS::DBCluster", 300),
    ("RDS::DBInstance", 450),
    ("Redshift::Cluster", 450),
    ("S3::Bucket", 100),
];

/// Properties that together must be unique, where the identifier does not already see to it.
const UNIQUE_NAMES: &[(&str, &[&str])] = &[
    ("AppRunner::Service", &["ServiceName"]),
    ("CloudFront::CachePolicy", &["CachePolicyConfig/Name"]),
    ("CloudFront::OriginAccessControl", &["OriginAccessControlConfig/Name"]),
    ("CodeCommit::Repository", &["RepositoryName"]),
    ("EC2::LaunchTemplate", &["LaunchTemplateName"]),
    ("EC2::SecurityGroup", &["VpcId", "GroupName"]),
    ("EC2::Subnet", &["VpcId", "CidrBlock"]),
    ("EC2::SubnetRouteTableAssociation", &["SubnetId"]),
    ("ElasticLoadBalancingV2::Listener", &["LoadBalancerArn", "Port"]),
    ("ElasticLoadBalancingV2::ListenerRule", &["ListenerArn", "Priority"]),
    ("ElasticLoadBalancingV2::LoadBalancer", &["Name"]),
    ("ElasticLoadBalancingV2::TargetGroup", &["Name"]),
    ("IAM::ManagedPolicy", &["ManagedPolicyName"]),
    ("SecretsManager::Secret", &["Name"]),
    ("WAFv2::WebACL", &["Scope", "Name"]),
];

/// The properties through which a resource occupies a VPC, a subnet or a security group. A mere
/// mention, as in a launch template or a parameter, does not stop a delete.
const HOLDS: &[(&str, &[&str])] = &[
    ("AutoScaling::AutoScalingGroup", &["VPCZoneIdentifier"]),
    ("DocDB::DBCluster", &["VpcSecurityGroupIds"]),
    ("EC2::EgressOnlyInternetGateway", &["VpcId"]),
    ("EC2::Instance", &["SubnetId", "SecurityGroupIds", "NetworkInterfaces"]),
    ("EC2::NatGateway", &["SubnetId"]),
    ("EC2::NetworkAcl", &["VpcId"]),
    ("EC2::NetworkInterface", &["SubnetId", "GroupSet"]),
    ("EC2::RouteTable", &["VpcId"]),
    ("EC2::SecurityGroup", &["VpcId", "SecurityGroupIngress", "SecurityGroupEgress"]),
    ("EC2::SecurityGroupEgress", &["DestinationSecurityGroupId"]),
    ("EC2::SecurityGroupIngress", &["SourceSecurityGroupId"]),
    ("EC2::Subnet", &["VpcId"]),
    ("EC2::VPCEndpoint", &["VpcId", "SubnetIds", "SecurityGroupIds"]),
    ("EC2::VPCGatewayAttachment", &["VpcId"]),
    ("ECS::Service", &["NetworkConfiguration"]),
    ("EFS::MountTarget", &["SubnetId", "SecurityGroups"]),
    ("EKS::Cluster", &["ResourcesVpcConfig"]),
    ("ElastiCache::ReplicationGroup", &["SecurityGroupIds"]),
    ("ElasticLoadBalancing::LoadBalancer", &["Subnets", "SecurityGroups"]),
    ("ElasticLoadBalancingV2::LoadBalancer", &["Subnets", "SubnetMappings", "SecurityGroups"]),
    ("Lambda::Function", &["VpcConfig"]),
    ("OpenSearchService::Domain", &["VPCOptions"]),
    ("RDS::DBCluster", &["VpcSecurityGroupIds"]),
    ("RDS::DBInstance", &["VPCSecurityGroups"]),
    ("Redshift::Cluster", &["VpcSecurityGroupIds"]),
];

/// Types that can be held, and how their ids begin.
const HELD: &[(&str, &str)] = &[("EC2::VPC", "vpc-"), ("EC2::Subnet", "subnet-"), ("EC2::SecurityGroup", "sg-")];

/// The read-only property that changes with every update.
const VERSIONS: &[(&str, &str)] = &[
    ("Backup::BackupPlan", "VersionId"),
    ("CodePipeline::Pipeline", "Version"),
    ("EC2::LaunchTemplate", "LatestVersionNumber"),
    ("StepFunctions::StateMachine", "StateMachineRevisionId"),
];

pub fn lookup<T: Copy>(table: &[(&str, T)], type_name: &TypeName) -> Option<T> {
    let wanted = type_name.as_str().strip_prefix("AWS::")?;
    table.iter().find(|(name, _)| *name == wanted).map(|(_, fact)| *fact)
}

pub fn duration(type_name: &TypeName) -> Duration {
    Duration::from_millis(lookup(DURATIONS, type_name).unwrap_or(40))
}

pub fn unique_name(type_name: &TypeName) -> Option<Vec<Path>> {
    Some(lookup(UNIQUE_NAMES, type_name)?.iter().copied().map(Path::parse).collect())
}

pub fn held_by(type_name: &TypeName, model: &Json) -> Vec<String> {
    let properties = lookup(HOLDS, type_name).unwrap_or_default().iter().filter_map(|property| model.get(property));
    let is_an_id = |text: &&str| HELD.iter().any(|(_, prefix)| text.starts_with(prefix));
    properties.flat_map(strings).filter(is_an_id).map(str::to_owned).collect()
}

pub fn can_be_held(type_name: &TypeName) -> bool {
    lookup(HELD, type_name).is_some()
}

/// The property that forbids deleting this resource, if one is turned on.
pub fn deletion_protection(model: &Json) -> Option<&'static str> {
    let is_on = |value: &Json| *value == true || *value == "ACTIVE";
    let switches = ["DeletionProtection", "DeletionProtectionEnabled", "DisableApiTermination"];
    switches.into_iter().find(|switch| model.get(switch).is_some_and(is_on))
}

pub fn advance_version(type_name: &TypeName, model: &mut Json, rng: &mut Rng) {
    let Some(version) = lookup(VERSIONS, type_name).and_then(|property| model.get_mut(property)) else { return };
    *version = match version.as_str().map(str::parse::<u32>) {
        Some(Ok(number)) => json!(number.saturating_add(1).to_string()),
        _ => json!(generate::uuid(rng)),
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::local::recipes::RECIPES;
    use crate::local::schema::ResourceType;

    #[test]
    fn the_tables_name_only_properties_that_exist() {
        let lists = UNIQUE_NAMES.iter().chain(HOLDS).flat_map(|(name, paths)| paths.iter().map(|path| (*name, *path)));
        let recipes = RECIPES.iter().flat_map(|(name, recipes)| recipes.iter().map(|(path, _)| (*name, *path)));
        let types = DURATIONS.iter().map(|(name, _)| (*name, ""));
        let exists = |(name, path): &(&str, &str)| {
            let found = ResourceType::find(&TypeName::new(format!("AWS::{name}")));
            found.is_some_and(|found| found.root().at(&Path::parse(path)).is_some())
        };
        let all = lists.chain(recipes).chain(types).chain(VERSIONS.iter().copied());
        assert_eq!(all.filter(|entry| !exists(entry)).collect::<Vec<_>>(), []);
    }
}
