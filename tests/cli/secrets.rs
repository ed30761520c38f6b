use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::*;

const SECRET: &str = "opensesame";

#[test]
fn no_command_prints_a_no_echo_value() {
    let sandbox = Sandbox::new();
    let commands = [
        "validate secret.yaml -p Token=opensesame",
        "plan secret.yaml --stack app -p Token=opensesame --json",
        "plan secret.yaml --stack app -p Token=opensesame --markdown",
        "deploy secret.yaml --stack app -p Token=opensesame --yes --timeline run.svg",
        "outputs --stack app",
        "drift --stack app --json",
        "drift --stack app -p Token=opensesame",
        "state show --stack app",
        "state show --stack app --json",
        "state history --stack app",
        "state forget Named --stack app --yes",
        "destroy --stack app --yes",
    ];
    for words in commands {
        finish(sandbox.command(words).env("RUST_LOG", "trace"), DONE).never_says(SECRET).never_says("aws_smithy");
    }
    assert!(!sandbox.read("run.svg").contains(SECRET));
}

#[test]
fn a_new_value_shows_as_a_change_of_its_parameter() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy secret.yaml --stack app -p Token=opensesame --yes");
    assert_eq!(sandbox.ok("outputs --stack app --json").json(), json!({"Token": "****"}));
    assert_snapshot!(sandbox.ok("plan secret.yaml --stack app -p Token=swordfish").seen());
}

#[test]
fn a_failure_that_quotes_the_value_is_scrubbed() {
    let sandbox = Sandbox::new();
    sandbox.edit("secret.yaml", "      Name: /token\n", "");
    sandbox.ok("deploy secret.yaml --stack first -p Token=opensesame --yes");
    sandbox
        .run("deploy secret.yaml --stack app -p Token=opensesame --yes", FAILED)
        .says("identifier '****'")
        .never_says(SECRET);
}

#[test]
fn a_malformed_parameter_is_not_quoted() {
    let sandbox = Sandbox::new();
    for flags in ["-p opensesame", "-p =opensesame", "-p Token opensesame", "-p A=1 Token=opensesame"] {
        sandbox.run(&format!("plan secret.yaml --stack app {flags}"), BAD_INPUT).never_says(SECRET);
    }
    sandbox.run("plan --stack app -p A=1 Token=opensesame", BAD_INPUT).never_says(SECRET);
}

#[test]
fn drift_takes_only_the_deployed_value() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy secret.yaml --stack app -p Token=opensesame --yes");
    sandbox.ok("drift --stack app").says("Stored: Value");
    sandbox.ok("drift --stack app -p Token=opensesame").never_says("Stored: Value");
    sandbox.run("drift --stack app -p Token=swordfish", BAD_INPUT).says("another value").never_says("swordfish");
    sandbox.run("drift --stack app -p Tokn=opensesame", BAD_INPUT).says("did you mean Token?");
}

const HANDLED: &str = "
Parameters: {Token: {Type: String, NoEcho: true}, Stage: {Type: String}}
Resources:
  User:
    Type: Custom::User
    Properties: {ServiceToken: 'arn:aws:sns:us-east-1:123456789012:users', Password: !Ref Token, Stage: !Ref Stage}
";

#[test]
fn the_file_of_a_deploy_serves_every_command_that_takes_parameters() {
    let sandbox = Sandbox::new();
    sandbox.write("user.yaml", HANDLED);
    sandbox.write("values.yaml", "Token: opensesame\nStage: prod\n");
    sandbox.ok("plan user.yaml --stack app --parameters values.yaml --out app.plan");
    sandbox.run("deploy --plan app.plan --parameters values.yaml -p Stage=dev", BAD_INPUT).says("-p Stage cannot");
    sandbox.ok("deploy --plan app.plan --parameters values.yaml");
    sandbox.ok("drift --stack app --parameters values.yaml");
    sandbox.run("drift --stack app -p Stage=dev", BAD_INPUT).says("another value of Stage");
    sandbox.run("destroy --stack app -p Token=swordfish --yes", BAD_INPUT).says("another value of Token");
    for _ in 0..2 {
        sandbox.ok("destroy --stack app --parameters values.yaml --yes").never_says("will lack").never_says(SECRET);
    }
}

#[test]
fn a_plan_says_what_a_delete_request_will_lack() {
    let sandbox = Sandbox::new();
    sandbox.write("user.yaml", HANDLED);
    sandbox.write("unread.yaml", HANDLED.replace("User:", "Other:").replace("Password: !Ref Token, ", ""));
    sandbox.ok("deploy user.yaml --stack app -p Token=opensesame -p Stage=prod --yes");
    for template in ["queue.yaml", "unread.yaml"] {
        sandbox.ok(&format!("plan {template} --stack app -p Token=opensesame")).never_says("will lack");
        sandbox.ok(&format!("plan {template} --stack app -p Token=swordfish")).says("User of stack app will lack");
    }
    sandbox.ok("destroy --stack app --yes").says("the NoEcho parameter Token").says("-p Token=VALUE");
}
