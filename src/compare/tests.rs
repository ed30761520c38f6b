use std::sync::Arc;

use serde_json::json;

use super::drift::Comparison;
use super::*;
use crate::catalog::{PropertyPath, Schema, bundled};
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Value};

pub fn schema(short_name: &str) -> Arc<Schema> {
    bundled(&TypeName::new(format!("AWS::{short_name}"))).unwrap()
}

/// What one sibling attaches to the resource whose identifier is `parent`.
pub fn attached(parent: &Schema, sibling: &str, properties: Json) -> Attached {
    let (type_name, properties) = (TypeName::new(format!("AWS::{sibling}")), Value::from(&properties));
    let siblings = Siblings::new([(&type_name, &properties, &Identifier::new("sibling"))].into_iter());
    siblings.attached_to(parent, &Identifier::new("parent"), &Value::map([]))
}

fn drifted_beside(schema: &Schema, declared: &Json, live: &Json, attached: &Attached) -> Vec<String> {
    drift(schema, declared, live, attached).differences.into_iter().map(|difference| difference.path).collect()
}

/// `declared` may read back as `respelt`, but not as `other`.
#[track_caller]
fn forgives(short_name: &str, property: &str, [declared, respelt, other]: [Json; 3]) {
    let (schema, declared) = (schema(short_name), json!({property: declared}));
    let drifted = |live| drifted_beside(&schema, &declared, &json!({property: live}), &Attached::default());
    assert_eq!(drifted(respelt), [""; 0]);
    assert_eq!(drifted(other).len(), 1);
}

#[test]
fn a_respelt_scalar_is_not_drift() {
    let role = "arn:aws:iam::1:role/crawl";
    let cases = [
        ("Glue::Crawler", "Role", [role, "crawl", "awl"]),
        ("Batch::JobDefinition", "Type", ["Container", "container", "multinode"]),
        ("Neptune::DBCluster", "EngineVersion", ["1.3", "1.3.5.0", "1.30"]),
        ("EC2::Route", "DestinationIpv6CidrBlock", ["2001:DB8:0::/32", "2001:db8::/32", "2001:db9::/32"]),
        ("EC2::KeyPair", "PublicKeyMaterial", ["ssh-rsa AAAA me", "ssh-rsa AAAA key\n", "ssh-rsa AAAB me"]),
        ("Scheduler::Schedule", "ScheduleExpression", ["rate(60 minutes)", "rate(1 hour)", "rate(2 hours)"]),
        ("Route53::RecordSet", "Name", ["*.Example.com", "\\052.example.com.", "a.example.com."]),
        ("CloudTrail::Trail", "CloudWatchLogsLogGroupArn", ["arn:log-group:a:*", "arn:log-group:a", "arn:log-group:b"]),
        ("IAM::OIDCProvider", "Url", ["https://id.example.com", "id.example.com", "http://id.example.com"]),
        ("IAM::OIDCProvider", "ThumbprintList", ["6938FD", "6938fd", "6938fe"]),
        ("Route53::RecordSet", "HostedZoneId", ["/hostedzone/Z1", "Z1", "Z2"]),
        ("ApiGateway::BasePathMapping", "BasePath", ["(none)", "", "v1"]),
        ("SSM::Parameter", "Value", ["Text", "Text", "text"]),
        ("SSM::Parameter", "Value", [r#"{"a":1}"#, r#"{"a":1}"#, r#"{"a":1,"b":2}"#]),
        ("SSM::Document", "Content", ["a:\n  - 1\n", r#"{"a": [1]}"#, r#"{"a": [2]}"#]),
    ];
    cases.into_iter().for_each(|(short_name, property, values)| forgives(short_name, property, values.map(Json::from)));
    forgives("AppConfig::DeploymentStrategy", "GrowthFactor", [33.3, 33.29999923706055, 33.2999].map(Json::from));
    forgives("SQS::Queue", "DelaySeconds", [json!(30), json!("30"), json!(31)]);
    forgives("SQS::Queue", "DelaySeconds", [json!(30), json!(30.0), json!(null)]);
}

#[test]
fn the_transforms_of_the_schema_are_followed() {
    let rule = |protocol| json!([{"IpProtocol": protocol, "FromPort": 22, "ToPort": 22}]);
    forgives("EC2::SecurityGroup", "SecurityGroupIngress", [rule("6"), rule("tcp"), rule("udp")]);
    let revision = |family| json!(format!("arn:aws:ecs:eu-west-1:111122223333:task-definition/{family}:7"));
    forgives("ECS::Service", "TaskDefinition", [json!("web"), revision("web"), revision("api")]);
}

#[test]
fn lists_may_be_reordered_or_filled_unless_that_means_something() {
    forgives(
        "Cognito::UserPoolClient",
        "AllowedOAuthScopes",
        [json!(["a", "b"]), json!(["b", "a"]), json!(["a", "b", "c"])],
    );
    forgives("Lambda::Function", "Layers", [json!(["a", "b"]), json!(["a", "b"]), json!(["b", "a"])]);
    let pair = |key, text| json!({"Key": key, "Value": text});
    let values = [json!([pair("a", "1")]), json!([pair("b", "2"), pair("a", "1")]), json!([pair("a", "2")])];
    forgives("ElasticLoadBalancingV2::TargetGroup", "TargetGroupAttributes", values);
    let values =
        [json!([pair("a", "1")]), json!([pair("aws:b", "2"), pair("a", "1")]), json!([pair("b", "2"), pair("a", "1")])];
    forgives("SQS::Queue", "Tags", values);
}

#[test]
fn each_declared_item_needs_a_live_one_of_its_own() {
    let (wide, narrow) = (json!({"Id": "a"}), json!({"Id": "a", "Input": "x"}));
    let (both, neither) = (json!({"Id": "a", "Input": "x", "Arn": "1"}), json!({"Id": "a", "Arn": "2"}));
    forgives("Events::Rule", "Targets", [json!([wide, narrow]), json!([both, neither]), json!([both])]);
}

#[test]
fn a_policy_may_be_rewritten_but_not_extended() {
    let declared = json!({"Statement": {"Action": ["s3:Get*"], "Principal": {"AWS": "111122223333"}}});
    let mut statement = json!({"Sid": "", "Action": "s3:Get*", "Principal": {"AWS": "arn:aws:iam::111122223333:root"}});
    let respelt = json!({"Version": "2008-10-17", "Statement": [statement]}).to_string();
    statement["Condition"] = json!({"Bool": {"aws:SecureTransport": false}});
    forgives("S3::BucketPolicy", "PolicyDocument", [declared, respelt.into(), json!({"Statement": [statement]})]);
}

#[test]
fn a_principal_may_take_its_other_form() {
    let policy = |principal| json!({"Statement": [{"Principal": principal}]});
    let cloudfront = json!({"AWS": "arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity E1"});
    forgives("S3::BucketPolicy", "PolicyDocument", [json!({"AWS": "*"}), json!("*"), cloudfront.clone()].map(policy));
    forgives(
        "S3::BucketPolicy",
        "PolicyDocument",
        [json!({"CanonicalUser": "ab"}), cloudfront, json!("*")].map(policy),
    );
}

#[test]
fn an_object_may_gain_defaults_but_not_become_another_choice() {
    let values =
        [json!({"Block": {}}), json!({"Block": {"CustomResponse": {"ResponseCode": 403}}}), json!({"Allow": {}})];
    forgives("WAFv2::WebACL", "DefaultAction", values);
    let forward = |groups: &[&str]| {
        let groups: Vec<_> = groups.iter().map(|arn| json!({"TargetGroupArn": arn})).collect();
        json!([{"ForwardConfig": {"TargetGroups": groups}}])
    };
    let values = [json!([{"TargetGroupArn": "blue"}]), forward(&["blue"]), forward(&["green", "blue"])];
    forgives("ElasticLoadBalancingV2::ListenerRule", "Actions", values);
}

#[test]
fn a_report_names_each_property_and_what_it_could_not_check() {
    let declared = json!({"Code": {"ZipFile": "x"}, "Environment": {"Variables": {"A": "1"}}, "Timeout": 3});
    let live = json!({"Environment": {"Variables": {"A": "1", "a/b": "2"}}, "Timeout": 9, "MemorySize": 128});
    let found = drift(&schema("Lambda::Function"), &declared, &live, &Attached::default());
    let difference = |path: &str, expected, actual| Difference { path: path.into(), expected, actual };
    let expected = [
        difference("/Environment/Variables/a~1b", json!(null), json!("2")),
        difference("/Timeout", json!(3), json!(9)),
    ];
    assert_eq!(found, Comparison { differences: expected.into(), unchecked: vec!["/Code/ZipFile".into()] });
}

#[test]
fn what_a_sibling_adds_is_not_drift_and_what_a_stranger_adds_is() {
    let group = schema("EC2::SecurityGroup");
    let rule = |port| json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8"});
    let mut sibling = rule(443);
    sibling["GroupId"] = json!("sg-1");
    let attached = attached(&group, "EC2::SecurityGroupIngress", sibling);
    let drifted = |declared, rules| {
        drifted_beside(&group, &declared, &json!({"GroupId": "sg-1", "SecurityGroupIngress": rules}), &attached)
    };
    assert_eq!(drifted(json!({"SecurityGroupIngress": [rule(80)]}), json!([rule(443), rule(80)])), [""; 0]);
    assert_eq!(drifted(json!({}), json!([rule(443)])), [""; 0]);
    assert_eq!(drifted(json!({}), json!([rule(443), rule(22)])), ["/SecurityGroupIngress"]);
}

#[test]
fn a_create_only_value_has_moved_only_if_it_is_another() {
    let moved = |live| moved_create_only(&schema("RDS::DBInstance"), &live, &json!({"MasterUsername": "ann"}));
    assert_eq!(moved(json!({"MasterUsername": "bob"})), [PropertyPath::parse("MasterUsername")]);
    assert!(moved(json!({"MasterUsername": "ann"})).is_empty() && moved(json!({})).is_empty());
}

#[test]
fn declarations_are_the_same_only_where_no_edit_can_hide() {
    let is_same =
        |short_name, pointer, a: Json, b: Json| same(&schema(short_name), pointer, &(&a).into(), &(&b).into());
    assert!(is_same("EC2::VPCEndpoint", "/SubnetIds", json!(["a", "b"]), json!(["b", "a"])));
    assert!(is_same("Events::Rule", "/EventPattern", json!({"a": [1]}), json!(r#"{ "a": [1] }"#)));
    assert!(!is_same("EC2::VPCEndpoint", "/SubnetIds", json!(["a", "a", "b"]), json!(["a", "b", "b"])));
    assert!(!is_same("Lambda::Function", "/Layers", json!(["a", "b"]), json!(["b", "a"])));
    assert!(!is_same("SSM::Parameter", "/Value", json!(r#"{"a":1}"#), json!(r#"{"a": 1}"#)));
    assert!(!is_same("Batch::JobDefinition", "/Type", json!("Container"), json!("container")));
}

#[test]
fn the_order_of_a_list_can_count_though_its_schema_denies_it() {
    let steps = |first: &str, second: &str| json!([{first: {"WithKeys": ["a"]}}, {second: {"WithKeys": ["a"]}}]);
    let (one, other) = (steps("TrimString", "LowerCaseString"), steps("LowerCaseString", "TrimString"));
    assert!(!same(&schema("Logs::Transformer"), "/TransformerConfig", &(&one).into(), &(&other).into()));
    forgives("Logs::Transformer", "TransformerConfig", [one.clone(), one, other]);
    forgives("CleanRooms::ConfiguredTable", "AllowedColumns", [json!(["a", "b"]), json!(["b", "a"]), json!(["a"])]);
}
