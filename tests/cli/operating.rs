//! What scripts rely on, the right account, and the way out.

use serde_json::{Value as Json, json};

use crate::sandbox::*;

const TABLE: &str = "
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: !Ref Key, AttributeType: S}]
      KeySchema: [{AttributeName: !Ref Key, KeyType: HASH}]";

fn with_tables() -> Sandbox {
    let sandbox = Sandbox::new();
    let head = "Parameters: {Key: {Type: String, Default: id}}\nOutputs: {Key: {Value: !Ref Key}}";
    sandbox.write("tables.yaml", format!("{head}\nResources:\n  Cache:{TABLE}\n  Orders:{TABLE}"));
    sandbox.ok("deploy tables.yaml --stack app --yes");
    sandbox
}

#[test]
fn a_plan_names_its_account_and_another_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("deploy queue.yaml --stack app --yes --account 111122223333", REFUSED).says("123456789012");
    assert!(sandbox.stacks().is_empty());
    sandbox.ok("deploy queue.yaml --stack app --yes --account 123456789012").says("account 123456789012");
    for format in ["", "--json", "--markdown"] {
        assert!(sandbox.ok(&format!("plan queue.yaml --stack app {format}")).stdout.contains("123456789012"));
    }
}

#[test]
fn data_is_lost_only_in_the_resources_that_are_named() {
    let sandbox = with_tables();
    let deploy = "deploy tables.yaml --stack app --yes -p Key=other --force-stateful-recreation=Cache";
    sandbox.run(deploy, REFUSED).says("]: Orders").never_says("]: Cache");
    sandbox.run(&format!("{deploy} --force-stateful-recreation=Order"), BAD_INPUT).says("did you mean Orders?");
    sandbox.run(&format!("{deploy} --force-stateful-recreation="), BAD_INPUT);
    sandbox.ok(&format!("{deploy} --force-stateful-recreation=app:Orders"));

    sandbox.edit("tables.yaml", &format!("  Cache:{TABLE}\n"), "");
    sandbox.ok(deploy).says("deleted Cache");
    sandbox.ok(deploy).says("No changes.");
}

#[test]
fn a_parameter_goes_back_to_its_default() {
    let (sandbox, deploy) = (with_tables(), "deploy tables.yaml --stack app --yes --force-stateful-recreation");
    sandbox.ok(&format!("{deploy} -p Key=other"));
    assert_eq!(sandbox.ok("outputs Key --stack app").stdout, "other\n");
    sandbox.run(&format!("{deploy} --reset-parameter Kez"), BAD_INPUT).says("did you mean Key?");
    sandbox.ok(&format!("{deploy} --reset-parameter Key"));
    assert_eq!(sandbox.ok("outputs Key --stack app").stdout, "id\n");
    sandbox.run("outputs Kez --stack app", BAD_INPUT).says("did you mean Key?");
}

#[test]
fn a_deploy_is_told_in_json_whatever_its_exit_code() {
    let sandbox = with_tables();
    let told = |words: &str, code| sandbox.run(&format!("deploy {words} --yes --json"), code).json();
    let unchanged = &told("tables.yaml --stack app", DONE)["stacks"][0];
    assert_eq!([&unchanged["status"], &unchanged["outputs"]], [&json!("succeeded"), &json!({"Key": "id"})]);
    let refused = &told("tables.yaml --stack app -p Key=other", REFUSED)["stacks"][0];
    assert_eq!([&refused["status"], &refused["failures"][0]["code"]], ["failed", "STATEFUL_REPLACE_BLOCKED"]);
    assert_eq!(told("absent.yaml --stack app", BAD_INPUT)["errors"][0]["message"], "absent.yaml does not exist");

    sandbox.write("logs.yaml", "Resources: {Logs: {Type: 'AWS::Logs::LogGroup', Properties: {LogGroupName: taken}}}");
    assert_eq!(told("logs.yaml --stack first", DONE)["stacks"][0]["status"], "succeeded");
    let failed = &told("logs.yaml --stack second", FAILED)["stacks"][0];
    assert_eq!([&failed["status"], &failed["failures"][0]["logicalId"]], ["failed", "Logs"]);
}

#[test]
fn a_saved_plan_is_shown_as_it_was_made_with_no_account() {
    let sandbox = with_tables();
    let made = sandbox.ok("plan tables.yaml --stack app -p Key=other --out saved.plan --json").json();
    let show = |format| finish(&mut sandbox.bare_command(&format!("show saved.plan {format}")), DONE);
    let shown = show("--json").json();
    assert_eq!([&shown["digest"], &shown["stacks"]], [&made["digest"], &made["stacks"]]);
    show("").says("± replace Orders").says("STATEFUL_REPLACE_BLOCKED");
    show("--markdown").says("**A deploy would be refused:**");
}

#[test]
fn a_deploy_comes_back_without_its_files() {
    let sandbox = Sandbox::new();
    let first = sandbox.read("chain.yaml");
    sandbox.ok("plan chain.yaml --stack app --out first.plan");
    sandbox.ok("deploy --plan first.plan");
    sandbox.ok("deploy chain.yaml --stack app --yes -p Delay=9 --termination-protection");
    sandbox.write("chain.yaml", "");
    assert_eq!(sandbox.ok("state template --stack app --run 1").stdout, first);
    sandbox.ok("rollback --stack app --yes").says("Going back to run 1").says("9 →");
    assert_eq!(column(&sandbox.ok("state history --stack app --json").json()["runs"], "command")[0], "rollback");
    sandbox.run("destroy --stack app --yes", REFUSED).says("TERMINATION_PROTECTED");
}

#[test]
fn a_role_that_only_plans_may_change_nothing() {
    let policy = Sandbox::new().ok("permissions shop.yaml --read-only").json();
    let actions = policy["Statement"].as_array().unwrap().iter().flat_map(|it| it["Action"].as_array().unwrap());
    let verbs: Vec<&str> = actions.map(|action| action.as_str().unwrap().split_once(':').unwrap().1).collect();
    assert!(verbs.contains(&"GetResource") && verbs.contains(&"GetObject") && verbs.contains(&"DescribeTable"));
    assert!(
        verbs.iter().all(|verb| ["Decrypt", "Describe", "Get", "List"].iter().any(|it| verb.starts_with(it))),
        "{verbs:?}"
    );
}

const LEAVING: &str = "
Parameters: {Token: {Type: String, NoEcho: true}}
Resources:
  Seed: {Type: 'Custom::Seed', Properties: {ServiceToken: 'arn:aws:lambda:us-east-1:123456789012:function:seed'}}
  Child: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: child.yaml}}
  Note:
    Type: AWS::SSM::Parameter
    Properties: {Type: String, Value: !Sub '${Child.Outputs.Arn} ${Seed.Word} ${Token}'}
Outputs: {Name: {Value: !Ref Note, Export: {Name: note}}}";

#[test]
fn a_stack_leaves_for_cloudformation() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "child.yaml",
        "Resources: {Logs: {Type: 'AWS::Logs::LogGroup'}}\nOutputs: {Arn: {Value: !GetAtt Logs.Arn}}",
    );
    sandbox.write("template.json", LEAVING);
    sandbox.ok("deploy template.json --stack app --yes -p Token=hunter22");
    sandbox.run("export --stack app --out .", BAD_INPUT).says("would be overwritten");
    let exported = sandbox.ok("export --stack app --out 'the out'");
    exported.says("Seed (Custom::Seed) is left out").says("'file://the out/template.json'").says("ParameterKey=Token");

    let [template, after, listed] = ["template", "template-after-import", "resources-to-import"]
        .map(|name| sandbox.read(&format!("the out/{name}.json")).parse::<Json>().unwrap());
    let logs = &template["Resources"]["ChildLogs"];
    let identifier = json!({"LogGroupName": logs["Properties"]["LogGroupName"].as_str().unwrap()});
    assert_eq!(listed[0]["ResourceIdentifier"], identifier);
    assert_eq!(column(&listed, "LogicalResourceId"), ["ChildLogs", "Note"]);
    assert_eq!([&logs["DeletionPolicy"], &after["Resources"]["ChildLogs"]["DeletionPolicy"]], ["Retain", "Delete"]);
    assert_eq!([&template["Outputs"], &after["Outputs"]["Name"]["Export"]["Name"]], [&Json::Null, &json!("note")]);
    let value = template["Resources"]["Note"]["Properties"]["Value"].to_string();
    let parts = [r#"{"Fn::GetAtt":["ChildLogs","Arn"]}"#, "simulated-Seed-Word", r#"{"Ref":"Token"}"#];
    assert!(parts.iter().all(|part| value.contains(part)), "{value}");
    sandbox.ok("validate 'the out/template-after-import.json'");

    sandbox.run("state release --stack app", BAD_INPUT).says("--yes");
    sandbox.ok("state release --stack app --yes").says("3 resources");
    assert!(sandbox.stacks().is_empty());
    let name = identifier["LogGroupName"].as_str().unwrap();
    sandbox.ok(&format!("import child.yaml --stack again --resource Logs={name} --yes"));
}
