use crate::sandbox::*;

#[test]
fn a_saved_plan_is_applied_once_without_its_template_or_a_question() {
    let sandbox = Sandbox::new();
    sandbox.ok("plan chain.yaml --stack app -p Delay=4 --out app.plan");
    std::fs::remove_file(sandbox.path("chain.yaml")).unwrap();
    sandbox.ok("deploy --plan app.plan").says("+ DelaySeconds: 4").says("Stack app is deployed");
    sandbox.run("deploy --plan app.plan", REFUSED).says("has changed since");
}

#[test]
fn nothing_else_can_change_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("plan chain.yaml --stack app --out app.plan");
    let others =
        "chain.yaml|--stack app|--tag a=b|--clear-tags|--replace|--force-stateful-recreation|--no-rollback|-c a=b";
    for other in others.split('|') {
        sandbox.run(&format!("deploy --plan app.plan {other}"), BAD_INPUT).says("cannot be used with");
    }
    sandbox.run("deploy --plan app.plan -p Delay=2", BAD_INPUT).says("only for NoEcho");
    sandbox.run("deploy --plan app.plan --region eu-west-1", REFUSED).says("us-east-1");
    sandbox.run("deploy --plan chain.yaml", BAD_INPUT).says("plan --out");
    sandbox.edit("app.plan", "/jobs/arn", "/other");
    sandbox.run("deploy --plan app.plan", BAD_INPUT).says("was changed after it was saved");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn saving_does_not_get_around_a_guard() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy shop.yaml --stack shop --yes");
    sandbox.ok("plan shop.yaml --stack shop -p TableName=other --out shop.plan");
    sandbox.run("deploy --plan shop.plan", REFUSED).says("STATEFUL_REPLACE_BLOCKED");
}

#[test]
fn a_no_echo_value_must_be_given_again_unchanged() {
    let sandbox = Sandbox::new();
    sandbox.ok("plan secret.yaml --stack app -p Token=opensesame --out app.plan");
    assert!(!sandbox.read("app.plan").contains("opensesame"));
    sandbox.run("deploy --plan app.plan", BAD_INPUT).says("-p Token=VALUE");
    sandbox.run("deploy --plan app.plan -p Token=another-one", REFUSED).never_says("another-one");
    sandbox.ok("deploy --plan app.plan -p Token=opensesame").never_says("opensesame");
}
