use insta::assert_snapshot;

use crate::sandbox::*;

fn deployed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy chain.yaml --stack app --yes --tag team=shop");
    sandbox.ok("deploy chain.yaml --stack app --yes -p Delay=3");
    sandbox
}

#[test]
fn list_show_and_history_tell_what_is_recorded() {
    let sandbox = deployed();
    let seen =
        ["list", "show --stack app", "history --stack app"].map(|action| sandbox.ok(&format!("state {action}")).seen());
    assert_snapshot!(seen.concat());
    assert_snapshot!("show_json", sandbox.ok("state --stack app show --json").seen());
    assert_eq!(column(&sandbox.ok("state history --stack app --json").json()["runs"], "outcome"), ["succeeded"; 2]);
    sandbox.ok("state unlock --stack app").says("is not locked");
}

#[test]
fn a_forgotten_resource_outlives_its_stack() {
    let sandbox = deployed();
    sandbox.run("state forget Where --stack app", BAD_INPUT).says("--yes");
    sandbox.run("state forget Were --stack app --yes", BAD_INPUT).says("did you mean Where?");
    sandbox.ok("state forget Where --stack app --yes").says("Forgot Where");
    sandbox.ok("destroy --stack app --yes");
    sandbox.run("deploy clash.yaml --stack other --yes", FAILED).says("already exists");
}

#[test]
fn a_replaced_resource_that_cannot_be_deleted_is_shown_as_deposed() {
    let sandbox = Sandbox::new();
    sandbox.edit("shop.yaml", "      BillingMode:", "      DeletionProtectionEnabled: true\n      BillingMode:");
    sandbox.ok("deploy shop.yaml --stack shop --yes");
    sandbox.run("deploy shop.yaml --stack shop --yes -p TableName=other --force-stateful-recreation", FAILED);
    sandbox.ok("state show --stack shop").says("Deposed resources");
    assert_eq!(column(&sandbox.ok("state show --stack shop --json").json()["deposed"], "identifier"), ["orders"]);
}

#[test]
fn damaged_state_is_named() {
    let sandbox = deployed();
    sandbox.write(".cloudlane/state/stacks/123456789012/us-east-1/app/state.json", "{");
    sandbox.run("deploy chain.yaml --stack app --yes", FAILED).says("app/state.json");
}
