//! SAM apps, through AWS's own translator.

use serde_json::json;

use crate::python::WithPython;
use crate::sandbox::{BAD_INPUT, DONE, FAILED, Ran, Sandbox, column, finish};

const TEMPLATE: &str = "notes/template.yaml";

fn changed_types(plan: &Ran) -> Vec<String> {
    let mut types = column(&plan.json()["stacks"][0]["changes"], "type");
    types.sort();
    types.dedup();
    types
}

#[test]
fn the_example_deploys_settles_follows_its_code_and_goes() {
    let Some(sam) = WithPython::or_skip() else { return };
    let deployed = sam.run("deploy notes --yes", DONE);
    deployed.says("at Save (AWS::Serverless::Function)").says("at the implicit API").never_says("warning");
    sam.run("plan notes --check", DONE);
    sam.0.edit("notes/src/notes.py", "204", "200");
    let changed = changed_types(&sam.run("plan notes --json", DONE));
    assert!(changed.contains(&"AWS::Lambda::Version".to_owned()), "{changed:?}");
    assert!(!changed.contains(&"AWS::ApiGateway::Deployment".to_owned()), "{changed:?}");
    sam.run("deploy notes --yes", DONE);
    // The alias is named by the parameter that the stack remembers.
    sam.run("plan notes/template.yaml --stack notes --check", DONE);
    sam.run("destroy notes --yes", DONE);
    assert!(sam.0.stacks().is_empty());
}

#[test]
fn the_offline_commands_need_no_parameters_and_no_account() {
    let Some(sam) = WithPython::or_skip() else { return };
    let location =
        "{ApplicationId: 'arn:aws:serverlessrepo:us-east-1:111122223333:applications/a', SemanticVersion: 1.0.0}";
    let application =
        format!("Resources:\n  App: {{Type: AWS::Serverless::Application, Properties: {{Location: {location}}}}}");
    sam.0.edit(TEMPLATE, "Resources:", &application);
    sam.0.edit(TEMPLATE, "TABLE: !Ref Notes", "TABLE: !GetAtt App.Outputs.Table");
    sam.run("validate notes/template.yaml", DONE).says("the template of application App is left out");
    sam.run("graph notes", DONE).says("SaveRole");
    let policy = sam.run("permissions notes --artifact-bucket builds", DONE);
    policy.says("arn:aws:s3:::builds/*").says("serverlessrepo:CreateCloudFormationTemplate");
}

#[test]
fn a_mistake_is_shown_on_its_line() {
    let Some(sam) = WithPython::or_skip() else { return };
    for (right, wrong) in [
        ("Handler: notes.save", "Handlr: notes.save"),
        ("Timeout: 10", "Timeot: 10"),
        ("TABLE: !Ref Notes", "TABLE: !Ref Ntoes"),
        ("CodeUri: src", "CodeUri: source"),
    ] {
        let line = sam.0.read(TEMPLATE).lines().position(|line| line.contains(right)).unwrap() + 1;
        sam.0.edit(TEMPLATE, right, wrong);
        sam.run("validate notes", BAD_INPUT).says(&format!("template.yaml:{line}:")).never_says("Traceback");
        sam.0.edit(TEMPLATE, wrong, right);
    }
}

#[test]
fn a_nested_template_is_expanded_with_what_its_parent_gives_it() {
    let Some(sam) = WithPython::or_skip() else { return };
    let nested = |stage| json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": TEMPLATE, "Parameters": {"Stage": stage}}});
    sam.0.write("both.json", json!({"Resources": {"Dev": nested("dev"), "Prod": nested("prod")}}));
    sam.run("plan both.json --stack both", DONE).says("Dev/SaveAliasdev").says("Prod/SaveAliasprod");
}

#[test]
fn a_no_echo_value_moves_a_version_and_is_kept_nowhere() {
    let Some(sam) = WithPython::or_skip() else { return };
    sam.0.edit(TEMPLATE, "Parameters:", "Parameters:\n  Key: {Type: String, NoEcho: true, Default: first-Zq81xw}");
    sam.0.edit(TEMPLATE, "CodeUri: src", "InlineCode: !Sub KEY = '${Key}'");
    sam.run("deploy notes --yes", DONE);
    sam.run("plan notes --check", DONE);
    let changed = changed_types(&sam.run("plan notes --json -p Key=second-Zq81xw", DONE));
    assert!(changed.contains(&"AWS::Lambda::Version".to_owned()), "{changed:?}");
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cloudlane/sam/expanded");
    for answer in cache.read_dir().into_iter().flatten() {
        assert!(!std::fs::read_to_string(answer.unwrap().path()).unwrap_or_default().contains("Zq81xw"));
    }
}

#[test]
fn without_python_one_sentence_says_so() {
    let sandbox = Sandbox::new();
    finish(sandbox.command("validate notes").env("PATH", "/nowhere"), FAILED).says("needs Python 3.10 or newer");
    let named = finish(sandbox.command("validate notes").env("CLOUDLANE_SAM_PYTHON", "/nowhere/python"), FAILED);
    named.says("CLOUDLANE_SAM_PYTHON names /nowhere/python");
}
