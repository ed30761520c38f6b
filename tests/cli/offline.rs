use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use crate::sandbox::*;

/// With no credentials, no region and no `--local`.
#[track_caller]
fn offline(sandbox: &Sandbox, words: &str, code: i32) -> Ran {
    finish(&mut sandbox.bare_command(words), code)
}

/// The resources on which a policy allows an action.
fn allowed(policy: &Json, action: &str) -> Json {
    let statements = policy["Statement"].as_array().unwrap().iter();
    let granting = statements.filter(|statement| statement["Action"].as_array().unwrap().contains(&json!(action)));
    granting.flat_map(|statement| statement["Resource"].as_array().unwrap().clone()).collect()
}

#[test]
fn validate_reports_every_mistake_in_its_place() {
    let sandbox = Sandbox::new();
    assert_snapshot!(offline(&sandbox, "validate mistakes.yaml", BAD_INPUT).seen());
    offline(&sandbox, "validate shop.yaml", DONE).says("The template is valid: 7 resources");
    offline(&sandbox, "validate secret.yaml", DONE);
    offline(&sandbox, "validate app", DONE).says("Stack Api is valid");
    assert!(!sandbox.path(".cloudlane").exists());
}

#[test]
fn a_mistake_in_a_minified_template_is_shown_briefly() {
    let sandbox = Sandbox::new();
    let text = json!({"Metadata": {"Padding": "x".repeat(200_000)}, "Resources": {"A": {"Type": "AWS::SQS::Qeueu"}}})
        .to_string();
    sandbox.write("long.json", &text);
    let column = text.find("\"AWS::SQS").unwrap() + 1;
    let refused = offline(&sandbox, "validate long.json", BAD_INPUT);
    assert!(refused.says(&format!("long.json:1:{column}\n")).text().len() < 1_000);
}

#[test]
fn the_graph_shows_order_values_and_stacks() {
    let sandbox = Sandbox::new();
    assert_snapshot!("graph_of_a_template", offline(&sandbox, "graph network.yaml", DONE).seen());
    assert_snapshot!("graph_of_an_app", offline(&sandbox, "graph app", DONE).seen());
}

#[test]
fn permissions_cover_the_look_ups_that_are_used() {
    let words = "permissions lookups.yaml --account 111122223333 --region eu-west-1 --state s3://ours/team";
    assert_snapshot!(offline(&Sandbox::new(), words, DONE).seen());
}

#[test]
fn permissions_leave_out_the_look_ups_that_are_not() {
    let policy = offline(&Sandbox::new(), "permissions chain.yaml", DONE).json();
    assert_eq!(allowed(&policy, "sqs:CreateQueue"), json!(["*"]));
    assert_eq!(allowed(&policy, "s3:CreateBucket"), json!(["arn:aws:s3:::cloudlane-state-${aws:PrincipalAccount}-*"]));
    for unused in ["cloudformation:ListExports", "ec2:DescribeAvailabilityZones", "secretsmanager:GetSecretValue"] {
        assert_eq!(allowed(&policy, unused), json!([]));
    }
}

#[test]
fn a_service_role_takes_the_handlers_actions_from_the_caller() {
    let role = "arn:aws:iam::111122223333:role/Deploy";
    let printed = offline(&Sandbox::new(), &format!("permissions shop.yaml --role-arn {role}"), DONE);
    let policies = printed.says("the role's policy allows iam:").json();
    assert_eq!(allowed(&policies["caller"], "iam:PassRole"), json!([role]));
    assert_eq!(allowed(&policies["caller"], "sqs:CreateQueue"), json!([]));
    assert_eq!(allowed(&policies["role"], "sqs:CreateQueue"), json!(["*"]));
    assert_eq!(policies["trust"]["Statement"][0]["Principal"]["Service"], "cloudformation.amazonaws.com");
}
