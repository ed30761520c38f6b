//! What a service does as its caller, and the handlers' schemas leave out.

use super::{EVERYTHING, Policy};
use crate::catalog::Schema;
use crate::names::Region;
use crate::value::Value;

/// A role that the service makes on its first use in an account.
struct LinkedRole {
    /// Without `.amazonaws.com`.
    service: &'static str,
    /// The setting that needs it, where most resources of the type do not.
    only_with: Option<&'static str>,
}

const fn of(service: &'static str) -> LinkedRole {
    LinkedRole { service, only_with: None }
}

const fn with(setting: &'static str, service: &'static str) -> LinkedRole {
    LinkedRole { service, only_with: Some(setting) }
}

const LINKED_ROLES: &[(&str, LinkedRole)] = &[
    ("ApiGateway::DomainName", of("ops.apigateway")),
    ("ApiGateway::VpcLink", of("ops.apigateway")),
    ("ApiGatewayV2::DomainName", of("ops.apigateway")),
    ("CloudFront::Distribution", with("LambdaFunctionAssociations", "logger.cloudfront")),
    ("CloudFront::Distribution", with("LambdaFunctionAssociations", "replicator.lambda")),
    ("CodeStarNotifications::NotificationRule", of("codestar-notifications")),
    ("DAX::Cluster", of("dax")),
    ("DocDB::DBCluster", of("rds")),
    ("DocDB::DBInstance", of("rds")),
    ("EC2::EC2Fleet", of("ec2fleet")),
    ("EC2::EC2Fleet", of("spot")),
    ("EC2::SpotFleet", of("spot")),
    ("EC2::SpotFleet", of("spotfleet")),
    ("EC2::TransitGatewayAttachment", of("transitgateway")),
    ("EC2::TransitGatewayVpcAttachment", of("transitgateway")),
    ("EC2::VPNConnection", of("s2svpn")),
    ("ECS::Service", of("ecs")),
    ("EFS::MountTarget", of("elasticfilesystem")),
    ("ElastiCache::ServerlessCache", of("elasticache")),
    ("ElastiCache::SubnetGroup", of("elasticache")),
    ("ElasticBeanstalk::Environment", of("elasticbeanstalk")),
    ("ElasticLoadBalancing::LoadBalancer", of("elasticloadbalancing")),
    ("ElasticLoadBalancingV2::LoadBalancer", of("elasticloadbalancing")),
    ("ElasticLoadBalancingV2::TargetGroup", of("elasticloadbalancing")),
    ("Elasticsearch::Domain", of("es")),
    ("FSx::FileSystem", of("fsx")),
    ("FSx::FileSystem", with("ImportPath", "s3.data-source.lustre.fsx")),
    ("GlobalAccelerator::Accelerator", of("globalaccelerator")),
    ("GlobalAccelerator::EndpointGroup", of("globalaccelerator")),
    ("KMS::Key", with("MultiRegion", "mrk.kms")),
    ("KMS::ReplicaKey", of("mrk.kms")),
    ("MSK::ServerlessCluster", of("kafka")),
    ("Macie::Session", of("macie")),
    ("OpenSearchService::Domain", of("opensearchservice")),
    ("RDS::DBProxy", of("rds")),
    ("RedshiftServerless::Workgroup", of("redshift")),
    ("SecurityHub::Hub", of("securityhub")),
];

/// Elastic Load Balancing looks at the account and its network before it makes anything.
const BALANCER_READS: &[&str] = &[
    "ec2:DescribeAccountAttributes",
    "ec2:DescribeInternetGateways",
    "ec2:DescribeSecurityGroups",
    "ec2:DescribeSubnets",
    "ec2:DescribeVpcs",
];

const READS: &[(&str, &[&str])] = &[
    ("ElasticLoadBalancing::LoadBalancer", BALANCER_READS),
    ("ElasticLoadBalancingV2::LoadBalancer", BALANCER_READS),
    ("ElasticLoadBalancingV2::TargetGroup", BALANCER_READS),
];

/// `policy` is that of whoever makes the resource.
pub fn allow(policy: &mut Policy, schema: &Schema, properties: &Value, region: &Region) {
    let is_set = |setting| properties.walk().any(|value| value.get(setting).is_some());
    let roles = schema.entries(LINKED_ROLES).filter(|role| role.only_with.is_none_or(is_set));
    let partition = region.partition().name;
    let arns =
        roles.map(|role| format!("arn:{partition}:iam::*:role/aws-service-role/{}.amazonaws.com/*", role.service));
    policy.allow("ServiceLinkedRoles", ["iam:CreateServiceLinkedRole"], arns);
    policy.allow("ResourceHandlers", schema.entry(READS).copied().unwrap_or_default(), [EVERYTHING]);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::bundled;
    use crate::names::TypeName;
    use crate::value::Json;

    fn statements(short_name: &str, properties: &Json) -> Json {
        let (mut policy, schema) = (Policy::default(), bundled(&TypeName::new(format!("AWS::{short_name}"))).unwrap());
        allow(&mut policy, &schema, &properties.into(), &Region::new("cn-north-1"));
        policy.document(str::to_owned)["Statement"].clone()
    }

    #[test]
    fn a_first_load_balancer_may_make_its_own_role_and_no_other() {
        let allowed = statements("ElasticLoadBalancingV2::LoadBalancer", &json!({}));
        let role = "arn:aws-cn:iam::*:role/aws-service-role/elasticloadbalancing.amazonaws.com/*";
        assert_eq!(allowed[0]["Action"], json!(["iam:CreateServiceLinkedRole"]));
        assert_eq!(allowed[0]["Resource"], json!([role]));
        assert_eq!(allowed[1]["Action"], json!(BALANCER_READS));
    }

    #[test]
    fn a_role_for_one_setting_comes_only_with_that_setting() {
        assert_eq!(statements("KMS::Key", &json!({})), json!([]));
        for (name, role) in LINKED_ROLES {
            let properties = json!({"Inner": [{role.only_with.unwrap_or("Any"): true}]});
            assert!(statements(name, &properties).to_string().contains(role.service), "{name}");
        }
    }
}
