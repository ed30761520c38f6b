use insta::assert_snapshot;

use crate::sandbox::*;

const QUEUE: &str = "https://sqs.us-east-1.amazonaws.com/123456789012/jobs";

#[test]
fn an_imported_resource_is_not_made_again() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy queue.yaml --stack old --yes");
    sandbox.ok("state forget Same --stack old --yes");
    let import = format!("import chain.yaml --stack app --resource Jobs={QUEUE}");
    sandbox.run(&import, BAD_INPUT).says("--yes");
    assert_snapshot!(sandbox.ok(&format!("{import} --yes")).seen());
    let planned = sandbox.ok("plan chain.yaml --stack app --json").json();
    assert_eq!(column(&planned["stacks"][0]["changes"], "logicalId"), ["Where"]);
}

#[test]
fn in_an_app_the_named_stack_gets_the_resource() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy chain.yaml --stack old --yes");
    sandbox.ok("deploy app --stack Data --yes");
    sandbox.run("import app --stack Api --resource Where=/jobs/arn --yes", BAD_INPUT).says("stack old already holds");
    sandbox.ok("state forget Where --stack old --yes");
    sandbox.ok("import app --stack Api --resource Where=/jobs/arn --yes");
    assert_eq!(sandbox.resources("Api"), ["Where"]);
}

#[test]
fn what_does_not_exist_is_not_imported() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("import chain.yaml --stack app --resource Jobs={QUEUE} --yes"), BAD_INPUT).says("there is no");
    sandbox.run("import chain.yaml --stack app --resource Job=x --yes", BAD_INPUT).says("did you mean Jobs?");
    sandbox.run("import --from-cloudformation --stack app --yes", BAD_INPUT).says("CloudFormation");
    sandbox.run("import chain.yaml --from-cloudformation --stack app", BAD_INPUT).says("takes one --stack NAME");
    assert!(sandbox.stacks().is_empty());
}
