use insta::assert_snapshot;
use serde_json::{Map, json};

use crate::sandbox::*;

#[test]
fn check_tells_whether_anything_would_change() {
    let sandbox = Sandbox::new();
    sandbox.run("plan chain.yaml --stack app --check", DIFFERENCES);
    assert!(sandbox.stacks().is_empty());
    sandbox.ok("deploy chain.yaml --stack app --yes");
    sandbox.ok("plan chain.yaml --stack app --check").says("No changes.");
    sandbox.edit("chain.yaml", "  Url:", "  Address:");
    sandbox.run("plan chain.yaml --stack app --check", DIFFERENCES).says("2 output changes");
}

#[test]
fn json_has_the_documented_fields_and_a_stable_digest() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy chain.yaml --stack app --yes");
    sandbox.edit("chain.yaml", "QueueName: jobs", "QueueName: work");
    let [first, second] =
        [(); 2].map(|()| sandbox.ok("plan chain.yaml --stack app --json --force-stateful-recreation"));
    assert_eq!(first.stdout, second.stdout);
    assert_snapshot!(first.seen());
}

#[test]
fn lists_text_policies_and_settings_read_as_edits() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy shop.yaml --stack shop --yes");
    sandbox.edit("shop.yaml", "dynamodb:PutItem", "[dynamodb:PutItem, dynamodb:GetItem]");
    sandbox.edit("shop.yaml", "import boto3", "import boto3, json");
    sandbox.edit("shop.yaml", "      Timeout: 10\n", "      MemorySize: 256\n");
    sandbox.edit("shop.yaml", "  Orders:\n", "  Orders:\n    DeletionPolicy: Retain\n    DependsOn: Queue\n");
    assert_snapshot!(sandbox.ok("plan shop.yaml --stack shop --termination-protection").seen());
}

#[test]
fn a_replacement_is_traced_to_its_edit() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy network.yaml --stack network --yes");
    sandbox.edit("network.yaml", "CidrBlock: !Ref Cidr", "CidrBlock: 10.20.0.0/17");
    assert_snapshot!(sandbox.ok("plan network.yaml --stack network").seen());
}

#[test]
fn a_long_chain_of_causes_skips_to_its_start() {
    let sandbox = Sandbox::new();
    let link = |number: usize| {
        let name =
            if number == 0 { json!("first") } else { json!({"Fn::Sub": format!("${{T{}.TopicName}}x", number - 1)}) };
        (format!("T{number}"), json!({"Type": "AWS::SNS::Topic", "Properties": {"TopicName": name}}))
    };
    sandbox.write("links.json", json!({"Resources": (0..7).map(link).collect::<Map<_, _>>()}));
    sandbox.ok("deploy links.json --stack app --yes");
    sandbox.edit("links.json", "first", "second");
    let reasons = &sandbox.ok("plan links.json --stack app --json").json()["stacks"][0]["changes"][6]["reasons"];
    assert_eq!(reasons[3], "and so on, back to T0, which is replaced to change TopicName");
}

#[test]
fn a_moved_and_a_retained_resource_say_what_becomes_of_them() {
    let sandbox = Sandbox::new();
    sandbox.edit("chain.yaml", "  Where:\n", "  Where:\n    DeletionPolicy: Retain\n");
    sandbox.ok("deploy chain.yaml --stack app --yes");
    assert_snapshot!(sandbox.ok("plan queue.yaml --stack app").seen());
}

#[test]
fn markdown_fits_a_comment_and_keeps_the_gravest_change() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy shop.yaml --stack app --yes");
    let topics = (0..2_000).map(|number| (format!("A{number}"), json!({"Type": "AWS::SNS::Topic"})));
    sandbox.write("many.json", json!({"Resources": topics.collect::<Map<_, _>>()}));
    let comment = sandbox.ok("plan many.json --stack app --markdown");
    comment.says("```diff\n- delete Orders (AWS::DynamoDB::Table) [DATA LOSS]").says("more changes are left out");
    assert!(comment.says("A deploy would be refused").stdout.len() < 65_536);
}
