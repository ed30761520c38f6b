use insta::assert_snapshot;

use crate::sandbox::*;

#[test]
fn data_is_lost_only_by_its_own_flag() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy shop.yaml --stack shop --yes");
    let rename = "shop.yaml --stack shop -p TableName=orders-2";
    assert_snapshot!(sandbox.ok(&format!("plan {rename}")).seen());
    assert_eq!(
        column(&sandbox.ok(&format!("plan {rename} --json")).json()["refusals"], "code"),
        ["STATEFUL_REPLACE_BLOCKED"]
    );
    for flag in ["", "--replace", "--replace=Orders"] {
        sandbox.run(&format!("deploy {rename} --yes {flag}"), REFUSED).says("error[STATEFUL_REPLACE_BLOCKED]");
    }
    sandbox.ok(&format!("deploy {rename} --yes --force-stateful-recreation")).says("deleted Orders");
}

#[test]
fn a_fixed_name_is_freed_only_by_replace() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy network.yaml --stack network --yes");
    sandbox.edit(
        "service.yaml",
        "      SecurityGroups:",
        "      Name: web\n      Scheme: internal\n      SecurityGroups:",
    );
    sandbox.ok("deploy service.yaml --stack service --yes");
    sandbox.edit("service.yaml", "internal", "internet-facing");
    sandbox.run("deploy service.yaml --stack service --yes", REFUSED).says("NAME_COLLISION").says("--replace=Balancer");
    sandbox.ok("deploy --replace service.yaml --stack service --yes").says("before the new one is made");
}

#[test]
fn an_export_in_use_holds_its_stack() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy app --yes");
    sandbox.run("destroy --stack Data --yes", REFUSED).says("Api");
    assert_eq!(sandbox.resources("Data"), ["Jobs"]);
}

#[test]
fn termination_protection_lasts_until_it_is_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy --termination-protection chain.yaml --stack app --yes");
    sandbox.ok("deploy chain.yaml --stack app --yes -p Delay=2");
    sandbox.run("destroy --stack app --yes", REFUSED).says("TERMINATION_PROTECTED");
    sandbox.ok("deploy chain.yaml --stack app --yes --termination-protection=false");
    sandbox.ok("destroy --stack app --yes");
}

#[test]
fn signals_are_skipped_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.edit("queue.yaml", "    Properties:", "    CreationPolicy: {ResourceSignal: {Count: 1}}\n    Properties:");
    sandbox.run("deploy queue.yaml --stack app --yes", BAD_INPUT).says("--without-signals");
    sandbox.ok("deploy queue.yaml --stack app --yes --without-signals");
}
