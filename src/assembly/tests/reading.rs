use serde_json::{Value as Json, json};

use super::{Folder, assert_says, bad_input, environment};
use crate::assembly::{Assembly, Bootstrap, Closure, check_bootstrap};
use crate::aws::fake::{FakeAws, Reply};
use crate::names::{Region, StackName};

fn stack(dependencies: &[&str]) -> Json {
    json!({
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": "app.template.json"},
        "dependencies": dependencies,
    })
}

fn stack_with(field: &str, value: Json) -> Json {
    let mut stack = stack(&[]);
    stack[field] = value;
    stack
}

fn stage(folder: &str) -> Json {
    json!({"type": "cdk:cloud-assembly", "properties": {"directoryName": folder}})
}

fn selected(assembly: &Assembly, names: &[&str], closure: Closure) -> Vec<String> {
    let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
    assembly.select(&names, closure, &environment()).unwrap().iter().map(|stack| stack.name.to_string()).collect()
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
    assert_eq!(api.after, [(StackName::new("shop-data"), Some(Region::new("us-west-2")))]);
    assert_eq!((api.account, api.region, api.bootstrap), (None, None, None));
}

#[test]
fn selection_follows_dependencies_in_either_direction() {
    let artifacts = json!({"Web": stack(&["Data"]), "Net": stack(&[]), "Data": stack(&["Net"]), "Other": stack(&[])});
    let assembly = Folder::new().assembly(artifacts).unwrap();
    assert_eq!(selected(&assembly, &[], Closure::Alone), ["Net", "Data", "Web", "Other"]);
    assert_eq!(selected(&assembly, &["Web"], Closure::WithDependencies), ["Net", "Data", "Web"]);
    assert_eq!(selected(&assembly, &["Web", "Net"], Closure::Alone), ["Net", "Web"]);
    assert_says(
        &bad_input(assembly.select(&["Dat".into()], Closure::Alone, &environment())),
        &["no stack Dat", "did you mean Data?"],
    );
}

#[test]
fn a_stack_in_a_stage_answers_to_each_of_its_names() {
    let folder = Folder::new();
    let mut api = stack_with("displayName", json!("Prod/Api"));
    api["properties"]["stackName"] = json!("Prod-Api");
    folder.write("assembly-Prod/manifest.json", json!({"artifacts": {"ProdApi1A2B": api}}));
    let assembly = folder.assembly(json!({"Tools": stack(&[]), "assembly-Prod": stage("assembly-Prod")})).unwrap();
    for name in ["Prod-Api", "ProdApi1A2B", "Prod/Api", "Prod/*", "*Api", "P*d*A*i", "Prod/**"] {
        assert_eq!(selected(&assembly, &[name], Closure::Alone), ["Prod-Api"], "{name}");
    }
    assert!(assembly.select(&["Tools*s".into()], Closure::Alone, &environment()).is_err());
    assert_eq!(assembly.stacks[1].template, folder.join("assembly-Prod/app.template.json"));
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
    assert_says(
        &bad_input(folder.assembly(json!({})).unwrap().select(&[], Closure::Alone, &environment())),
        &["no stacks"],
    );
}

#[test]
fn two_stacks_cannot_be_deployed_under_one_name() {
    let named = stack_with("properties", json!({"templateFile": "t", "stackName": "shop"}));
    let assembly = Folder::new().assembly(json!({"Blue": named, "Green": named})).unwrap();
    assert_says(
        &bad_input(assembly.select(&[], Closure::Alone, &environment())),
        &["Blue and Green are both named shop"],
    );
    assert_eq!(selected(&assembly, &["Green"], Closure::Alone), ["shop"]);
}

#[test]
fn context_that_a_stage_lacks_stops_the_run() {
    let folder = Folder::new();
    folder.write("s/manifest.json", json!({"missing": [{"key": "vpc:main", "provider": "vpc-provider", "props": {}}]}));
    let assembly = folder.assembly(json!({"App": stack(&[]), "S": stage("s")})).unwrap();
    assert_says(
        &bad_input(assembly.select(&[], Closure::Alone, &environment())),
        &["vpc:main", "cdk synth", "cdk.context.json"],
    );
}

#[test]
fn an_error_annotation_stops_only_a_deploy_of_its_stack() {
    let folder = Folder::new();
    folder.write("more.json", json!({"/Bad/Queue": [{"type": "aws:cdk:error", "data": "too slow"}]}));
    let warning = json!({"/Good/Fn": [{"type": "aws:cdk:warning", "data": "old runtime"}]});
    let bad = stack_with("additionalMetadataFile", json!("more.json"));
    let artifacts = json!({"Bad": bad, "Good": stack_with("metadata", warning)});
    let assembly = folder.assembly(artifacts).unwrap();
    assert_says(&bad_input(assembly.select(&[], Closure::WithDependencies, &environment())), &["Bad/Queue: too slow"]);
    assert_eq!(selected(&assembly, &["Bad"], Closure::Alone), ["Bad"]);
    let good = assembly.select(&["Good".into()], Closure::WithDependencies, &environment()).unwrap();
    assert_eq!(good[0].warnings[0].message, "Good/Fn: old runtime");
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
    assert_says(&bad_input(check(Reply::json_error("ParameterNotFound", "")).await), &["not been bootstrapped", fix]);
}
