use super::*;
use crate::names::{AccountId, Environment, Identifier, Region};

const RULE: &str = "arn:aws:events:eu-west-1:1:rule/orders/nightly";

fn reference(short_name: &str, identifier: &str, sent: Json, model: Option<Json>) -> Option<Json> {
    schema(short_name).attribute(&Attribute::Ref, &Identifier::new(identifier), &sent, model.as_ref())
}

fn named(name: &str) -> Attribute {
    Attribute::Named(name.to_owned())
}

#[test]
fn ref_is_what_cloudformation_gives() {
    let cases = [
        ("EC2::Route", "rtb-1|0.0.0.0/0", json!({}), "rtb-1|0.0.0.0/0"),
        ("ApiGateway::Deployment", "d1|api", json!({}), "d1"),
        ("ApiGatewayV2::Deployment", "api|d1", json!({}), "d1"),
        ("EC2::SecurityGroup", "sg-1", json!({"GroupName": "web"}), "web"),
        ("EC2::SecurityGroup", "sg-1", json!({"GroupName": "web", "VpcId": "vpc-1"}), "sg-1"),
        ("EC2::TransitGatewayRouteTablePropagation", "table|attachment", json!({}), "attachment_table"),
        (
            "Events::Rule",
            RULE,
            json!({"EventBusName": "arn:aws:events:eu-west-1:1:event-bus/orders"}),
            "orders|nightly",
        ),
        ("Route53::RecordSet", "a.example.|Z1|A|", json!({}), "a.example"),
    ];
    for (short_name, identifier, sent, expected) in cases {
        assert_eq!(reference(short_name, identifier, sent, None), Some(json!(expected)), "{short_name}");
    }
}

#[test]
fn what_the_identifier_does_not_settle_takes_a_read() {
    assert_eq!(reference("Batch::JobDefinition", "job", json!({}), None), None);
    let model = json!({"JobDefinitionArn": "arn"});
    assert_eq!(reference("Batch::JobDefinition", "job", json!({}), Some(model)), Some(json!("arn")));

    let (database, identifier) = (schema("RDS::DBInstance"), Identifier::new("db"));
    let (sent, model) = (json!({"DBName": "shop"}), json!({"Endpoint": {"Address": "host"}}));
    let attribute = |name, model| database.attribute(&named(name), &identifier, &sent, model);
    assert_eq!((attribute("Endpoint.Address", None), attribute("DBName", None)), (None, None));
    assert_eq!(attribute("DBInstanceIdentifier", None), Some(json!("db")));
    assert_eq!(attribute("Endpoint.Address", Some(&model)), Some(json!("host")));
    assert_eq!(attribute("DBName", Some(&model)), Some(json!("shop")));
}

#[test]
fn an_attribute_is_anything_that_can_be_read() {
    let database = schema("RDS::DBInstance");
    assert!(database.attribute_names().contains(&"Endpoint.Port".to_owned()));
    assert!(!["MasterUserPassword", "Endpoint.Nope", "Nope", ""].iter().any(|name| database.has_attribute(name)));
    assert!(schema("ServiceCatalog::CloudFormationProvisionedProduct").has_attribute("Outputs.Url"));
    assert!(schema("ElastiCache::ReplicationGroup").has_attribute("ReadEndPoint.Addresses.List"));
    let custom = schema("CloudFormation::CustomResource");
    let data = json!({"a.b": 1});
    assert_eq!(custom.attribute(&named("a.b"), &Identifier::new("id"), &json!({}), Some(&data)), Some(json!(1)));
}

#[test]
fn handles_survive_an_update_and_versions_do_not() {
    let survives =
        |short_name, name, changed: &str| schema(short_name).survives_update(&named(name), &[changed.into()]);
    assert!(survives("Lambda::Function", "Arn", "/Code/S3Key"));
    assert!(survives("SSM::Parameter", "Value", "/Description") && !survives("SSM::Parameter", "Value", "/Value"));
    assert!(survives("DynamoDB::Table", "StreamArn", "/Tags"));
    assert!(!survives("DynamoDB::Table", "StreamArn", "/StreamSpecification/StreamViewType"));
    assert!(!survives("EC2::LaunchTemplate", "LatestVersionNumber", "/LaunchTemplateData/ImageId"));
    assert!(!survives("Cognito::IdentityPool", "Name", "/IdentityPoolName"));
    assert!(!schema("Batch::JobDefinition").survives_update(&Attribute::Ref, &["/Timeout".into()]));
}

#[test]
fn only_a_declared_name_can_clash() {
    let key = |short_name, properties| schema(short_name).unique_key(&value(properties));
    let role = |path| key("IAM::Role", json!({"RoleName": "worker", "Path": path})).unwrap();
    assert_eq!(role("/a/"), role("/b/"));
    let group = |vpc| key("EC2::SecurityGroup", json!({"GroupName": "web", "VpcId": vpc})).unwrap();
    assert_ne!(group("vpc-1"), group("vpc-2"));
    assert!(key("SageMaker::Model", json!({"ModelName": "m"})).is_some());
    assert_eq!(key("IAM::Role", json!({"Path": "/"})), None);
    assert_eq!(key("ECS::TaskDefinition", json!({"Family": "web"})), None);
}

#[test]
fn predictions_are_made_only_where_they_are_certain() {
    let identifier = |short_name, properties| schema(short_name).predict_identifier(&properties);
    assert_eq!(
        identifier("IAM::RolePolicy", json!({"RoleName": "r", "PolicyName": "p"})),
        Some(Identifier::new("p|r"))
    );
    assert_eq!(identifier("SQS::Queue", json!({"QueueName": "q"})), None);
    let reference = |short_name, properties| schema(short_name).predict_ref(&value(properties));
    assert_eq!(reference("IAM::Role", json!({"RoleName": "Worker"})), Some("Worker".into()));
    assert_eq!(reference("RDS::DBSubnetGroup", json!({"DBSubnetGroupName": "Mixed"})), None);
}

#[test]
fn a_physical_id_becomes_an_identifier() {
    let environment = Environment { account: AccountId::new("1"), region: Region::new("eu-west-1") };
    let cases = [
        ("EC2::VPC", "vpc-1", json!({}), Some("vpc-1")),
        ("ApiGateway::Stage", "live", json!({"RestApiId": "api"}), Some("api|live")),
        ("Events::Rule", "orders|nightly", json!({}), Some(RULE)),
        ("RDS::DBSubnetGroup", "mixed", json!({"DBSubnetGroupName": "Mixed"}), Some("mixed")),
        ("S3::BucketPolicy", "app-Policy-1A2B", json!({"Bucket": "logs"}), Some("logs")),
        ("EC2::EIP", "192.0.2.1", json!({}), None),
        ("EC2::Route", "app-Route-1A2B", json!({"RouteTableId": "rtb-1"}), None),
    ];
    for (short_name, physical_id, properties, expected) in cases {
        let found = schema(short_name).identifier_from_physical_id(physical_id, &properties, &environment);
        assert_eq!(found, expected.map(Identifier::new), "{short_name}");
    }
}
