//! Short ways to write a template.

use serde_json::json;

use crate::value::Json;

pub const VPC: &str = "AWS::EC2::VPC";
pub const SUBNET: &str = "AWS::EC2::Subnet";
pub const GROUP: &str = "AWS::EC2::SecurityGroup";
pub const QUEUE: &str = "AWS::SQS::Queue";
pub const TOPIC: &str = "AWS::SNS::Topic";
pub const PARAMETER: &str = "AWS::SSM::Parameter";
pub const LOGS: &str = "AWS::Logs::LogGroup";
pub const ROLE: &str = "AWS::IAM::Role";
pub const ROLE_POLICY: &str = "AWS::IAM::RolePolicy";
pub const SECRET: &str = "AWS::SecretsManager::Secret";

pub fn template(resources: Json) -> Json {
    json!({"Resources": resources})
}

pub fn resource(type_name: &str, properties: Json) -> Json {
    json!({"Type": type_name, "Properties": properties})
}

/// `base` with `value` at a path of keys, such as `/Resources/Vpc/DependsOn`.
pub fn with(mut base: Json, path: &str, value: Json) -> Json {
    *path.split('/').skip(1).fold(&mut base, |json, key| &mut json[key]) = value;
    base
}

pub fn parameter(value: Json) -> Json {
    resource(PARAMETER, json!({"Type": "String", "Value": value}))
}

pub fn role(name: &str, path: &str) -> Json {
    resource(ROLE, json!({"RoleName": name, "Path": path, "AssumeRolePolicyDocument": {"Statement": []}}))
}

pub fn policy(name: &str, roles: Json) -> Json {
    resource("AWS::IAM::Policy", json!({"PolicyName": name, "PolicyDocument": {"Statement": []}, "Roles": roles}))
}

/// Another `block` replaces the VPC, and so the subnet, and updates the parameter.
pub fn network(block: u8) -> Json {
    template(json!({
        "Vpc": resource(VPC, json!({"CidrBlock": format!("10.{block}.0.0/16")})),
        "Subnet": resource(SUBNET, json!({"VpcId": {"Ref": "Vpc"}, "CidrBlock": format!("10.{block}.1.0/24")})),
        "Where": parameter(json!({"Ref": "Subnet"})),
    }))
}

/// With a last resource, for a test to make fail.
pub fn then_a_topic(template: Json) -> Json {
    let all: Vec<&String> = template["Resources"].as_object().unwrap().keys().collect();
    let last = json!({"Type": TOPIC, "DependsOn": all, "Properties": {"DisplayName": "last"}});
    with(template, "/Resources/Last", last)
}
