use insta::assert_snapshot;

use crate::sandbox::*;

/// A second stack that holds the same queue stands in for somebody at the console.
fn with_an_intruder() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy chain.yaml --stack app --yes");
    let url = sandbox.ok("outputs --stack app --json").json()["Url"].clone();
    sandbox.without_state_of("app", || {
        drop(sandbox.ok(&format!("import queue.yaml --stack intruder --resource Same={url} --yes")))
    });
    sandbox
}

#[test]
fn a_changed_value_is_found_and_reverted() {
    let sandbox = with_an_intruder();
    sandbox.ok("drift --stack app").says("No drift");
    sandbox.ok("deploy queue.yaml --stack intruder -p Delay=9 --yes");
    assert_snapshot!("modified", sandbox.run("drift --stack app", DIFFERENCES).seen());
    assert_snapshot!("modified_json", sandbox.run("drift --stack app --json", DIFFERENCES).seen());
    sandbox.run("drift --stack app --revert", BAD_INPUT).says("--yes");
    sandbox.ok("drift --stack app --revert --yes").says("DelaySeconds: 9 → 1");
    sandbox.ok("drift --stack app");
    sandbox.ok("drift --stack app --revert").says("Nothing has drifted");
}

#[test]
fn a_deleted_resource_is_made_again_and_json_stays_json() {
    let sandbox = with_an_intruder();
    sandbox.ok("destroy --stack intruder --yes");
    sandbox.run("drift --stack app", DIFFERENCES).says("- deleted Jobs");
    let found = sandbox.ok("drift --stack app --json --revert --yes").json();
    assert_eq!(column(&found["stacks"][0]["drifted"], "status"), ["deleted"]);
    sandbox.ok("drift --stack app");
}

#[test]
fn a_misspelt_stack_is_not_free_of_drift() {
    let sandbox = with_an_intruder();
    sandbox.run("drift --stack apq", BAD_INPUT).says("did you mean app?");
    sandbox.run("drift --stack apq --revert --yes", BAD_INPUT).says("did you mean app?");
}
