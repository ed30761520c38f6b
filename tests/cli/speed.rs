use serde_json::json;

use crate::sandbox::*;

const PACE: &str = "CLOUDLANE_LOCAL_PACE";

fn with_template(resources: serde_json::Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.json", json!({"Resources": resources}));
    sandbox
}

fn storage() -> Sandbox {
    with_template(json!({
        "Files": {"Type": "AWS::S3::Bucket", "Properties": {"VersioningConfiguration": {"Status": "Enabled"}}},
        "Site": {"Type": "AWS::S3::Bucket", "Properties": {"WebsiteConfiguration": {"IndexDocument": "index.html"}}},
        "Jobs": {"Type": "AWS::SQS::Queue"},
    }))
}

#[test]
fn a_plan_and_a_deploy_say_what_fast_leaves_to_cloud_control() {
    let (sandbox, reason) = (storage(), "the direct calls do not cover WebsiteConfiguration");
    sandbox.ok("plan app.json --stack app --fast").says(&format!("Site: {reason}"));
    let listed = &sandbox.ok("plan app.json --stack app --fast --json").json()["throughCloudControl"];
    assert_eq!(*listed, json!([{"stack": "app", "logicalId": "Site", "part": null, "reason": reason}]));

    sandbox.ok("deploy app.json --stack app --yes --fast").says(reason).never_says("Files: goes through");
    sandbox.ok("drift --stack app");
    sandbox.ok("destroy --stack app --yes --fast").never_says("Files: goes through");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn permissions_list_the_direct_calls_only_when_they_would_be_made() {
    let sandbox = storage();
    sandbox.ok("permissions app.json --fast").says("FastCalls");
    sandbox.ok("permissions app.json").never_says("FastCalls");
    sandbox.ok("permissions app.json --fast --role-arn arn:aws:iam::123456789012:role/Deploy").never_says("FastCalls");
}

#[test]
fn at_the_pace_of_aws_a_summary_points_to_fast_only_where_it_helps() {
    let hint = "With --fast this might have taken";
    let paced = |sandbox: Sandbox| finish(sandbox.command("deploy app.json --stack app --yes").env(PACE, "0.1"), DONE);
    paced(storage()).says(hint);
    paced(with_template(json!({"Address": {"Type": "AWS::EC2::EIP"}}))).never_says(hint);
}

#[test]
fn wait_collects_what_no_wait_left() {
    let sandbox =
        with_template(json!({"Nat": {"Type": "AWS::EC2::NatGateway", "Properties": {"SubnetId": "subnet-1"}}}));
    let deployed = finish(sandbox.command("deploy app.json --stack app --yes --no-wait").env(PACE, "0.02"), DONE);
    deployed.says("1 operation left running: `cloudlane wait --stack app`");
    sandbox.ok("wait --stack app").says("1 operation ended well");
    sandbox.ok("wait --stack app").says("Nothing is running");
    assert_eq!(sandbox.resources("app"), ["Nat"]);
    sandbox.run("wait --stack ap", BAD_INPUT).says("there is no stack ap");
}

#[test]
fn a_setting_that_makes_no_sense_is_named() {
    let sandbox = storage();
    let settings = [
        ("CLOUDLANE_IAM_WAIT_SECONDS", "-1"),
        ("CLOUDLANE_IAM_WAIT_SECONDS", "NaN"),
        ("CLOUDLANE_EARLY_STARTS", "maybe"),
        (PACE, "aws"),
    ];
    for (name, value) in settings {
        finish(sandbox.command("deploy app.json --stack app --yes").env(name, value), BAD_INPUT).says(name);
    }
}
