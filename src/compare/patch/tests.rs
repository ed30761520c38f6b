use serde_json::json;

use super::*;
use crate::compare::tests::{attached, schema};

#[derive(Default)]
struct Update {
    before: Json,
    after: Json,
    live: Json,
    changed: &'static [&'static str],
    reverted: &'static [&'static str],
    untouched: &'static [&'static str],
    attached: Attached,
}

impl Update {
    fn with_input<T>(&self, work: impl FnOnce(&PatchInput) -> T) -> T {
        let owned = |pointers: &[&str]| pointers.iter().map(|pointer| pointer.to_string()).collect::<Vec<_>>();
        let input = PatchInput {
            live: &self.live,
            desired: &self.after,
            previous: &[&Value::from(&self.before)],
            changed: &owned(self.changed),
            reverted: &owned(self.reverted),
            untouched: &owned(self.untouched),
            attached: &self.attached,
        };
        work(&input)
    }

    fn patch(&self, schema: &Schema) -> Option<Patch> {
        self.with_input(|input| patch(schema, input))
    }

    fn kept(&self, short_name: &str) -> Vec<String> {
        self.with_input(|input| left_as_they_are(&schema(short_name), input))
    }

    /// The model that the handler would be given.
    fn result(&self, short_name: &str) -> Option<Json> {
        let mut model = self.live.clone();
        json_patch::patch(&mut model, &self.patch(&schema(short_name))?).unwrap();
        Some(model)
    }
}

fn update(before: Json, after: Json, live: Json, changed: &'static [&'static str]) -> Update {
    Update { before, after, live, changed, ..Update::default() }
}

fn tags(pairs: &[(&str, &str)]) -> Json {
    json!({"Tags": pairs.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Json>()})
}

#[test]
fn only_declared_values_change() {
    let before = json!({"Timeout": 3, "Description": "old", "Environment": {"Variables": {"a/b": "1"}}});
    let after = json!({"Timeout": 9, "Environment": {"Variables": {"c~": "2"}}});
    let live = json!({"Timeout": 3, "Description": "old", "MemorySize": 256, "Environment": {"Variables": {"a/b": "1", "x": "0"}}});
    let changed = &["/Timeout", "/Description", "/Environment/Variables/a~1b", "/Environment/Variables/c~0"];
    let expected = json!({"Timeout": 9, "MemorySize": 256, "Environment": {"Variables": {"x": "0", "c~": "2"}}});
    assert_eq!(update(before, after, live, changed).result("Lambda::Function"), Some(expected));
}

#[test]
fn what_the_template_did_not_change_keeps_its_live_value_and_is_named() {
    let function = |release, paused, memory| json!({"MemorySize": memory, "Environment": {"Variables": {"RELEASE": release, "PAUSED": paused}}});
    let (before, after) = (function("1", "no", 128), function("2", "no", 128));
    let mut live = function("1", "yes", 512);
    let changed = &["/Environment/Variables/RELEASE"];
    let edit = update(before.clone(), after.clone(), live.clone(), changed);
    assert_eq!(edit.result("Lambda::Function"), Some(function("2", "yes", 512)));
    assert_eq!(edit.kept("Lambda::Function"), ["/MemorySize", "/Environment/Variables/PAUSED"]);

    live["Environment"]["Variables"] = json!({"RELEASE": "1"});
    let result = update(before, after, live, changed).result("Lambda::Function").unwrap();
    assert_eq!(result["Environment"]["Variables"], json!({"RELEASE": "2"}));
}

#[test]
fn an_edit_of_one_named_item_leaves_the_others_as_they_are() {
    let (before, after) = (tags(&[("a", "1"), ("b", "1"), ("c", "1")]), tags(&[("a", "2"), ("b", "1"), ("c", "1")]));
    let edit = update(before, after, tags(&[("b", "9"), ("a", "7")]), &["/Tags"]);
    assert_eq!(edit.result("SQS::Queue"), Some(tags(&[("a", "2"), ("b", "9")])));
    assert_eq!(edit.kept("SQS::Queue"), ["/Tags/b/Value", "/Tags/c"]);

    let index = |name, reads| json!({"IndexName": name, "ProvisionedThroughput": {"ReadCapacityUnits": reads}});
    let table = |indexes: &[Json]| json!({"GlobalSecondaryIndexes": indexes});
    let (before, after) = (table(&[index("old", 5)]), table(&[index("old", 5), index("new", 5)]));
    let edit = update(before, after, table(&[index("old", 400)]), &["/GlobalSecondaryIndexes"]);
    assert_eq!(edit.result("DynamoDB::Table"), Some(table(&[index("old", 400), index("new", 5)])));
}

#[test]
fn an_edit_of_one_key_of_a_document_leaves_the_others_as_they_are() {
    let rule = |pattern: Json| json!({"EventPattern": pattern});
    let (before, after) = (rule(json!({"a": [1], "b": [1], "c": [1]})), rule(json!({"a": [2], "b": [1]})));
    let live = rule(json!({"a": [1], "b": [9], "c": [1], "d": [9]}));
    let edit = update(before, after, live, &["/EventPattern/a", "/EventPattern/c"]);
    assert_eq!(edit.result("Events::Rule"), Some(rule(json!({"a": [2], "b": [9], "d": [9]}))));
}

#[test]
fn an_edit_is_sent_even_if_the_live_value_would_pass_for_it() {
    let (before, after) = (json!({"Targets": [{"Id": "a", "Input": "x"}]}), json!({"Targets": [{"Id": "a"}]}));
    assert_eq!(
        update(before.clone(), after.clone(), before.clone(), &["/Targets"]).result("Events::Rule"),
        Some(after.clone())
    );
    assert_eq!(update(after.clone(), after, before, &[]).result("Events::Rule"), None);

    let (before, after) = (json!({"EventPattern": r#"{"a": [1], "b": [2]}"#}), json!({"EventPattern": {"a": [1]}}));
    let live = json!({"EventPattern": {"a": [1], "b": [2]}});
    assert_eq!(update(before, after.clone(), live, &["/EventPattern"]).result("Events::Rule"), Some(after));
}

#[test]
fn write_only_values_ride_along_but_are_no_reason_to_send() {
    let function = |timeout| json!({"Timeout": timeout, "Code": {"ZipFile": "x"}, "SnapStart": {"ApplyOn": "None"}});
    let patch = update(function(3), function(9), json!({"Timeout": 3, "Code": {}}), &["/Timeout"])
        .patch(&schema("Lambda::Function"));
    let expected = json!([
        {"op": "add", "path": "/Timeout", "value": 9},
        {"op": "add", "path": "/SnapStart", "value": {"ApplyOn": "None"}},
    ]);
    assert_eq!(json!(patch), expected);

    let live = json!({"Timeout": 3, "Code": {}});
    let result = |after, changed| update(function(3), after, live.clone(), changed).result("Lambda::Function");
    assert_eq!(result(function(3), &[]), None);
    assert_eq!(result(json!({"Timeout": 3}), &["/SnapStart", "/Code"]), None);
    assert_eq!(result(function(3), &["/Code/ZipFile"]), Some(function(3)));
}

#[test]
fn code_goes_whole_and_only_with_a_change_that_needs_it() {
    let sent = |code: &Json, property: &str, value: Json, changed| {
        let (before, mut after) = (json!({"Code": code}), json!({"Code": code, "Timeout": 9}));
        after[property] = value;
        update(before, after, json!({"Code": {}}), changed).result("Lambda::Function").unwrap()["Code"].clone()
    };
    let (package, inline) = (json!({"S3Bucket": "builds", "S3Key": "1.zip"}), json!({"ZipFile": "x"}));
    let next = json!({"S3Bucket": "builds", "S3Key": "2.zip"});
    assert_eq!(sent(&package, "Code", next.clone(), &["/Code/S3Key"]), next);
    assert_eq!(sent(&package, "Architectures", json!(["arm64"]), &["/Architectures"]), package);
    assert_eq!(sent(&package, "Runtime", json!("python3.13"), &["/Runtime"]), json!({}));
    assert_eq!(sent(&inline, "Runtime", json!("python3.13"), &["/Runtime"]), inline);
}

#[test]
fn a_write_only_value_returns_to_its_item_of_a_list() {
    let bucket = |rules: Json, lock| json!({"LifecycleConfiguration": {"Rules": rules}, "ObjectLockEnabled": lock});
    let declared =
        json!([{"Id": "a", "Status": "Enabled"}, {"Id": "b", "Status": "Enabled", "ExpiredObjectDeleteMarker": true}]);
    let mut rules = json!([{"Id": "b", "Status": "Enabled", "Prefix": ""}, {"Id": "a", "Status": "Enabled"}]);
    let (before, after) = (bucket(declared.clone(), false), bucket(declared, true));
    let result = update(before, after, bucket(rules.clone(), false), &["/ObjectLockEnabled"]).result("S3::Bucket");
    rules[0]["ExpiredObjectDeleteMarker"] = json!(true);
    assert_eq!(result, Some(bucket(rules, true)));
}

#[test]
fn a_secret_is_generated_again_only_when_its_recipe_changes() {
    let secret = |note, length| json!({"Description": note, "GenerateSecretString": {"PasswordLength": length, "IncludeSpace": true}});
    let result = |after, changed| {
        update(secret("a", 8), after, json!({"Description": "a"}), changed).result("SecretsManager::Secret")
    };
    assert_eq!(result(secret("b", 8), &["/Description"]), Some(json!({"Description": "b"})));
    assert_eq!(result(secret("a", 9), &["/GenerateSecretString/PasswordLength"]), Some(secret("a", 9)));
}

#[test]
fn create_only_values_are_left_as_they_are_read() {
    let before = json!({"Name": "Main", "KubernetesNetworkConfig": {"ElasticLoadBalancing": {"Enabled": true}}});
    let live = json!({"Name": "main", "KubernetesNetworkConfig": {"ElasticLoadBalancing": {"Enabled": true}, "IpFamily": "ipv4"}});
    let result = update(before, json!({"Name": "Main"}), live, &["/KubernetesNetworkConfig"]).result("EKS::Cluster");
    assert_eq!(result, Some(json!({"Name": "main", "KubernetesNetworkConfig": {"IpFamily": "ipv4"}})));
}

#[test]
fn a_strangers_tag_outlasts_an_edit_but_not_a_revert_and_aws_tags_outlast_both() {
    let (before, live) = (tags(&[("a", "1")]), tags(&[("aws:x", "0"), ("cost", "7"), ("a", "1")]));
    let result = |after| update(before.clone(), after, live.clone(), &["/Tags"]).result("SQS::Queue");
    assert_eq!(result(tags(&[("b", "2")])), Some(tags(&[("b", "2"), ("aws:x", "0"), ("cost", "7")])));
    assert_eq!(result(json!({})), Some(tags(&[("aws:x", "0"), ("cost", "7")])));
    let revert = Update { reverted: &["/Tags"], ..update(before.clone(), before.clone(), live.clone(), &["/Tags"]) };
    assert_eq!(revert.result("SQS::Queue"), Some(tags(&[("a", "1"), ("aws:x", "0")])));
    assert_eq!(update(before.clone(), json!({}), before.clone(), &["/Tags"]).result("SQS::Queue"), Some(json!({})));
    assert_eq!(update(tags(&[]), before.clone(), json!({}), &["/Tags"]).result("SQS::Queue"), Some(before));
}

#[test]
fn a_siblings_item_outlasts_its_parents_list() {
    let role =
        |names: &[&str]| json!({"Policies": names.iter().map(|name| json!({"PolicyName": name})).collect::<Json>()});
    let attached =
        attached(&schema("IAM::Role"), "IAM::RolePolicy", json!({"RoleName": "parent", "PolicyName": "sibling"}));
    let edit = Update { attached, ..update(role(&["own"]), role(&["new"]), role(&["sibling", "own"]), &["/Policies"]) };
    assert_eq!(edit.result("IAM::Role"), Some(role(&["new", "sibling"])));
    assert_eq!(Update { after: json!({}), ..edit }.result("IAM::Role"), Some(role(&["sibling"])));
}

#[test]
fn a_value_that_cannot_be_had_stays_as_it_is() {
    let rule = |input, arn| json!({"Description": input, "Targets": [{"Id": "a", "Arn": arn, "Input": input}]});
    let edit = update(rule("****", "1"), rule("****", "2"), rule("live", "1"), &["/Targets"]);
    let edit = Update { untouched: &["/Description", "/Targets/0/Input"], ..edit };
    assert_eq!(edit.result("Events::Rule"), Some(rule("live", "2")));
}

#[test]
fn a_key_that_the_service_renamed_is_not_sent_twice() {
    let filter = |key: &str, least| json!({"FindingCriteria": {"Criterion": {"severity": {key: least}}}});
    let result = |least, changed| {
        update(filter("Gte", 4), filter("Gte", least), filter("GreaterThanOrEqual", 4), changed)
            .result("GuardDuty::Filter")
    };
    assert_eq!(result(4, &[]), None);
    assert_eq!(result(7, &["/FindingCriteria/Criterion/severity/Gte"]), Some(filter("Gte", 7)));
}

#[test]
fn a_read_that_breaks_its_schema_is_repaired_along_the_way() {
    let retries = |count| json!({"MaximumRetryAttempts": count});
    let live = json!({"MaximumRetryAttempts": 1, "MaximumEventAgeInSeconds": "60", "New": 1});
    let edit = update(retries(1), retries(2), live.clone(), &["/MaximumRetryAttempts"]);
    let expected = json!({"MaximumRetryAttempts": 2, "MaximumEventAgeInSeconds": 60, "New": 1});
    assert_eq!(edit.result("Lambda::EventInvokeConfig"), Some(expected));
    assert_eq!(update(retries(1), retries(1), live, &[]).result("Lambda::EventInvokeConfig"), None);

    let current = Schema::parse(&schema("Lambda::EventInvokeConfig").document().to_string()).unwrap();
    assert_eq!(edit.patch(&current), edit.patch(&schema("Lambda::EventInvokeConfig")));
}
