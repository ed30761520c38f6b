use serde_json::{Value as Json, json};

use super::{Folder, assert_says, bad_input, environment};
use crate::assembly::{Bootstrap, check_bootstrap};
use crate::aws::fake::{FakeAws, Reply};
use crate::names::Region;

pub fn stack(dependencies: &[&str]) -> Json {
    json!({
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": "app.template.json"},
        "dependencies": dependencies,
    })
}

pub fn stack_with(field: &str, value: Json) -> Json {
    let mut stack = stack(&[]);
    stack[field] = value;
    stack
}

pub fn stage(folder: &str) -> Json {
    json!({"type": "cdk:cloud-assembly", "properties": {"directoryName": folder}})
}

#[test]
fn a_stack_has_its_settings_and_unknown_keys_are_ignored() {
    let assembly = Folder::new().assembly(json!({
        "Novel": {"type": "cdk:not-invented-yet", "properties": 7},
        "Api": stack(&["Data", "Novel"]),
        "Data": {
            "type": "aws:cloudformation:stack",
            "environment": "aws://111122223333/us-west-2",
            "novelty": [],
            "properties": {
                "templateFile": "data.json", "stackName": "shop-data", "terminationProtection": true, "novelty": 1,
                "tags": {"team": "shop"}, "parameters": {"Size": "2"}, "notificationArns": ["arn:topic"],
                "requiresBootstrapStackVersion": 6, "bootstrapStackVersionSsmParameter": "/version",
            },
        },
    }));
    let [data, api] = assembly.unwrap().stacks.try_into().unwrap();
    assert_eq!((data.account.unwrap().as_str(), data.termination_protection), ("111122223333", true));
    assert_eq!([&data.tags["team"], &data.parameters["Size"], &data.notification_arns[0]], ["shop", "2", "arn:topic"]);
    assert_eq!(data.bootstrap, Some(Bootstrap { parameter: "/version".into(), least_version: 6 }));
    assert_eq!(
        (data.name.as_str(), data.region, api.dependencies),
        ("shop-data", Some(Region::new("us-west-2")), vec![0])
    );
    assert_eq!((api.account, api.region, api.bootstrap), (None, None, None));
}

#[test]
fn a_broken_assembly_is_refused() {
    let folder = Folder::new();
    let refusal = |artifacts| bad_input(folder.assembly(artifacts));
    assert_says(&refusal(json!({"A": stack(&["B"]), "B": stack(&["A"])})), &["depends on itself"]);
    assert_says(&refusal(json!({"A": stack(&["A"])})), &["A depends on itself"]);
    assert_says(&refusal(json!({"A": stack(&["Gone"])})), &["A depends on Gone"]);
    assert_says(&refusal(json!({"Loop": stage(".")})), &["twice"]);
    assert_says(&refusal(json!({"a/b": stack(&[])})), &["a/b is not a stack name"]);
    assert_says(&refusal(json!({"A": stack_with("environment", json!("aws://1/${Token[7]}"))})), &["environment"]);
    assert_says(&refusal(json!({"A": stack_with("properties", json!({}))})), &["templateFile"]);
    for depth in 1..40 {
        folder.write(&format!("{}manifest.json", "s/".repeat(depth)), json!({"artifacts": {"S": stage("s")}}));
    }
    assert_says(&refusal(json!({"S": stage("s")})), &["nested more than 32 deep"]);
}

#[test]
fn metadata_gives_tags_and_tells_apart_equal_logical_ids() {
    let id = |id: &str| json!([{"type": "aws:cdk:logicalId", "data": id}]);
    let metadata = json!({
        "/App": [{"type": "aws:cdk:stack-tags", "data": [{"Key": "team", "Value": "shop"}]}],
        "/App/Queue/Resource": id("Queue1"),
        "/App/Jobs.NestedStack/Jobs.NestedStackResource": id("Jobs2"),
        "/App/Jobs/Queue/Resource": id("Queue1"),
    });
    let assembly = Folder::new().assembly(json!({"App": stack_with("metadata", metadata)})).unwrap();
    let app = &assembly.stacks[0];
    assert_eq!(app.construct_paths["Queue1"], "App/Queue/Resource");
    assert_eq!(app.construct_paths["Jobs2/Queue1"], "App/Jobs/Queue/Resource");
    assert_eq!(app.tags["team"], "shop");
}

#[test]
fn templates_are_found_on_disk_and_not_published() {
    let folder = Folder::new();
    let file =
        |path, key| json!({"source": {"path": path}, "destinations": {"d": {"bucketName": "b", "objectKey": key}}});
    folder.assets(json!({"files": {
        "own": file("app.template.json", "0a.json"),
        "child": file("Child.nested.template.json", "${AWS::Region}/1b.json"),
        "raw": file("asset.2c.yaml", "2c.yaml"),
    }}));
    let assets = json!({"type": "cdk:asset-manifest", "properties": {"file": "app.assets.json"}});
    let assembly = folder.assembly(json!({"App.assets": assets, "App": stack(&["App.assets"])})).unwrap();
    let app = &assembly.stacks[0];
    assert_eq!(app.assets.iter().map(|asset| &asset.label).collect::<Vec<_>>(), ["raw"]);
    let behind =
        |key: &str| crate::assets::file_at(&app.plain_files, &format!("https://s3.eu-west-1.amazonaws.com/b/{key}"));
    assert_eq!(behind("eu-west-1/1b.json"), Some(folder.join("Child.nested.template.json")));
    assert_eq!(behind("2c.yaml"), Some(folder.join("asset.2c.yaml")));
    assert_eq!(behind("other-2c.yaml"), None);
}

#[tokio::test]
async fn the_bootstrap_must_be_there_and_new_enough() {
    let check = async |reply| {
        let needed = Bootstrap { parameter: "/cdk-bootstrap/q/version".into(), least_version: 6 };
        check_bootstrap(&FakeAws::replying([reply]).session(), &environment(), &needed).await
    };
    let version = |text: &str| Reply::ok(json!({"Parameter": {"Value": text, "Type": "String"}}));
    let fix = "cdk bootstrap aws://111122223333/eu-west-1";
    check(version("6")).await.unwrap();
    assert_says(&bad_input(check(version("5")).await), &["version 5", "needs 6", fix]);
    assert_says(&bad_input(check(version("six")).await), &["not a version number", fix]);
    assert_says(
        &bad_input(check(Reply::json_error("ParameterNotFound", "")).await),
        &["not been bootstrapped", "cloudlane bootstrap aws://111122223333/eu-west-1"],
    );
}
