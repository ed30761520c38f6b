mod conform;
mod identity;
mod loader;
mod naming;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::expansion::Part;
use super::*;
use crate::names::Address;
use crate::stack::Policy;
use crate::value::{Attribute, Json, Reference, Value};

fn schema(short_name: &str) -> Arc<Schema> {
    Catalog::default().get(&TypeName::new(format!("AWS::{short_name}"))).unwrap()
}

/// The string `?Name` stands for a `Ref` that is not known yet.
fn value(json: Json) -> Value {
    match json {
        Json::String(text) if text.starts_with('?') => {
            Reference::Resource { address: Address::new(&text[1..]), attribute: Attribute::Ref }.into()
        }
        Json::Array(items) => Value::list(items.into_iter().map(value)),
        Json::Object(entries) => Value::map(entries.into_iter().map(|(key, json)| (key, value(json)))),
        scalar => Value::from(&scalar),
    }
}

fn lists(paths: &[PropertyPath], pointer: &str) -> bool {
    paths.contains(&PropertyPath::parse(pointer))
}

#[test]
fn every_bundled_schema_unpacks() {
    assert!(bundled_names().count() > 1900);
    for name in bundled_names() {
        assert_eq!(bundled(&TypeName::new(name)).unwrap().type_name().as_str(), name);
    }
}

#[test]
fn an_unknown_type_gets_a_suggestion() {
    let error = Catalog::default().get(&TypeName::new("AWS::SQS::Queu")).unwrap_err();
    assert_eq!(error.diagnostics[0].help.as_deref(), Some("did you mean AWS::SQS::Queue?"));
}

#[test]
fn each_type_has_its_route() {
    assert_eq!(schema("SQS::Queue").route(), Route::CloudControl);
    assert_eq!(schema("CloudFormation::CustomResource").route(), Route::Custom);
    let direct = Schema::direct(&TypeName::new("AWS::IAM::UserToGroupAddition"), &["GroupName"]).unwrap();
    assert_eq!(direct.route(), Route::Direct);
    assert_eq!(schema("IAM::AccessKey").route(), Route::Unsupported);
    assert!(direct.can_update() && !schema("Lambda::Permission").can_update());
}

#[test]
fn an_expansion_stays_once_its_type_is_provisionable() {
    let mut document = schema("IAM::Policy").document().clone();
    assert!(matches!(schema("IAM::Policy").route(), Route::Expansion(_)));
    document["handlers"]["read"] = json!({"permissions": ["iam:GetRolePolicy"], "timeoutInMinutes": 3});
    let live = Schema::parse(&document.to_string()).unwrap();
    assert!(matches!(live.route(), Route::Expansion(_)));
    assert_eq!(live.permissions(Handler::Read), ["iam:GetRolePolicy"]);
    assert_eq!(live.timeout(Handler::Read), Duration::from_mins(3));
}

#[test]
fn tables_override_what_a_schema_says_of_replacement() {
    let table = schema("DynamoDB::Table");
    assert!(lists(table.create_only(), "KeySchema") && !lists(table.conditional_create_only(), "KeySchema"));
    let database = schema("RDS::DBInstance");
    assert!(
        lists(database.conditional_create_only(), "Engine") && !lists(database.conditional_create_only(), "MultiAZ")
    );
    assert!(lists(schema("Route53::RecordSet").create_only(), "Type"));
}

#[test]
fn a_cluster_member_holds_no_data_and_needs_no_snapshot() {
    let (instance, alone, member) =
        (schema("RDS::DBInstance"), value(json!({})), value(json!({"DBClusterIdentifier": "?C"})));
    assert!(instance.holds_data_as_declared(&alone) && !instance.holds_data_as_declared(&member));
    assert_eq!(instance.default_deletion_policy(&alone), Policy::Snapshot);
    assert_eq!(instance.default_deletion_policy(&member), Policy::Delete);
}

#[test]
fn a_type_that_no_table_knows_is_guarded_by_its_name() {
    let holds =
        |name: &str| Schema::parse(&json!({"typeName": name, "properties": {}}).to_string()).unwrap().holds_data();
    assert!(holds("Acme::Atlas::Database") && !holds("Acme::Atlas::Alert") && !holds("Custom::Database"));
}

#[test]
fn stack_tags_take_the_shape_of_each_type_and_lose_to_its_own() {
    let tags = [("team", "shop"), ("tier", "web")].map(|(key, text)| (key.to_owned(), text.to_owned())).into();
    let tagged = |name, properties| schema(name).with_tags(value(properties), &tags).to_json().unwrap();
    let (team, own) = (json!({"Key": "team", "Value": "shop"}), json!({"Key": "tier", "Value": "own"}));
    assert_eq!(tagged("SQS::Queue", json!({"Tags": [own]})), json!({"Tags": [own, team]}));
    assert_eq!(
        tagged("SSM::Parameter", json!({"Tags": {"tier": "own"}})),
        json!({"Tags": {"tier": "own", "team": "shop"}})
    );
    assert_eq!(tagged("EFS::FileSystem", json!({}))["FileSystemTags"][0], team);
    assert_eq!(tagged("CloudFront::AnycastIpList", json!({}))["Tags"]["Items"][0], team);
    assert_eq!(tagged("AutoScaling::AutoScalingGroup", json!({}))["Tags"][0]["PropagateAtLaunch"], true);
    let specification = &tagged("EC2::ClientVpnEndpoint", json!({}))["TagSpecifications"][0];
    assert_eq!((&specification["ResourceType"], &specification["Tags"][0]), (&json!("client-vpn-endpoint"), &team));
    assert_eq!(tagged("EC2::Route", json!({})), json!({}));
    assert!(schema("SQS::Queue").can_retag() && !schema("EC2::KeyPair").can_retag());
}

#[test]
fn stack_tags_never_make_a_model_invalid() {
    let tags = [("team".to_owned(), "shop".to_owned())].into();
    for schema in bundled_names().filter_map(|name| bundled(&TypeName::new(name))) {
        let empty = value(json!({}));
        let (before, after) = (schema.conform(empty.clone()).1, schema.conform(schema.with_tags(empty, &tags)).1);
        assert!(after.iter().all(|problem| before.contains(problem)), "{schema:?}: {after:?}");
    }
}

fn parts(short_name: &str, properties: Json) -> Result<Vec<Part>, String> {
    let Route::Expansion(expansion) = schema(short_name).route() else { panic!("{short_name} has no expansion") };
    expansion.parts(&value(properties))
}

#[test]
fn a_policy_becomes_one_part_for_each_principal_in_any_order() {
    let policy = |roles| parts("IAM::Policy", json!({"PolicyName": "p", "Roles": roles, "Users": ["ann"]})).unwrap();
    let found = policy(json!(["?Api", "ops", "ops"]));
    assert_eq!(found.iter().map(|part| part.key.as_str()).collect::<Vec<_>>(), ["Api", "ops", "user:ann"]);
    assert_eq!(found[0].properties, value(json!({"PolicyName": "p", "RoleName": "?Api"})));
    assert_eq!(found[2].type_name.as_str(), "AWS::IAM::UserPolicy");
    let namesakes = policy(json!(["?Api", "Api"]));
    assert_ne!(namesakes[0].key, namesakes[1].key);
    assert!(policy(json!(["Api", "?Api"])).iter().all(|part| namesakes.contains(part)));
}

#[test]
fn a_record_inherits_the_zone_of_its_group() {
    let group = |records| parts("Route53::RecordSetGroup", json!({"HostedZoneId": "Z1", "RecordSets": records}));
    let found = group(json!([{"Name": "a.example.", "Type": "A"}])).unwrap();
    assert_eq!((found[0].key.as_str(), found[0].properties.get("HostedZoneId")), ("a.example.:A", Some(&"Z1".into())));
    assert_eq!(group(json!(["a"])).unwrap_err(), "each item of RecordSets must be a map, but one is a string");
}
