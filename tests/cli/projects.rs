//! `examples/project`, and projects made of the other fixtures.

use crate::sandbox::*;

const FILE: &str = "project/cloudlane.toml";

fn output(sandbox: &Sandbox, stack: &str, key: &str) -> String {
    sandbox.ok(&format!("outputs {key} --stack {stack} --region eu-west-1")).stdout
}

fn planned(sandbox: &Sandbox, words: &str) -> Vec<String> {
    column(&sandbox.ok(&format!("plan {words} --json")).json()["stacks"], "name")
}

#[test]
fn each_environment_has_its_own_stacks_and_values() {
    let sandbox = Sandbox::new();
    for (environment, days) in [("dev", "7\n"), ("prod", "365\n")] {
        sandbox.ok(&format!("deploy project --env {environment} --yes")).says("team=web");
        sandbox.ok(&format!("plan project --env {environment} --check"));
        let [app, network] = ["app", "network"].map(|stack| format!("{environment}-{stack}"));
        assert_eq!(output(&sandbox, &app, "VpcId"), output(&sandbox, &network, "VpcId"));
        assert_eq!(output(&sandbox, &app, "RetentionDays"), days);
    }
    sandbox.run("destroy project --env prod --yes", REFUSED).says("TERMINATION_PROTECTED");
    sandbox.ok("destroy project --env dev --yes");
    let left = sandbox.ok("state list --region eu-west-1 --json").json();
    assert_eq!(column(&left["stacks"], "name"), ["prod-app", "prod-network"]);
}

#[test]
fn a_replacement_crosses_stacks_in_one_run() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy project --env dev --yes");
    sandbox.edit(FILE, "10.0.0.0", "10.1.0.0");
    let progress = sandbox.ok("deploy project --env dev --yes").stderr;
    let steps = ["created dev-network:Vpc", "created dev-app:Web", "deleted dev-app:Web", "deleted dev-network:Vpc"];
    assert!(steps.map(|step| progress.find(step).unwrap()).is_sorted(), "{progress}");
}

#[test]
fn a_selected_stack_brings_those_that_it_imports_from() {
    let sandbox = Sandbox::new();
    for selection in ["app", "--stack app", "--stack dev-app", "'a*'"] {
        assert_eq!(planned(&sandbox, &format!("project {selection} --env dev")), ["dev-network", "dev-app"]);
    }
    sandbox.ok("deploy project network --env dev --yes");
    assert_eq!(planned(&sandbox, "project app --exclusively --env dev"), ["dev-app"]);
    sandbox.run("plan project ap --env dev", BAD_INPUT).says("did you mean app?");
}

#[test]
fn flags_win_over_the_file() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy project --env prod --yes -p app:RetentionDays=30");
    assert_eq!(output(&sandbox, "prod-app", "RetentionDays"), "30\n");
    sandbox.ok("deploy project --env prod --yes --reset-parameter RetentionDays");
    assert_eq!(output(&sandbox, "prod-app", "RetentionDays"), "7\n");
    sandbox.ok("plan project --env prod --region us-west-2").says("us-west-2");
    sandbox.run("plan project --env prod -p Stag=x", BAD_INPUT).says("did you mean Stage?");
}

#[test]
fn a_member_may_be_an_app_and_may_wait_for_another() {
    let sandbox = Sandbox::new();
    let stacks = "[stacks.last]\nsource = 'queue.yaml'\ndepends-on = ['cdk']\n[stacks.cdk]\nsource = 'app'";
    sandbox.write("cloudlane.toml", format!("prefix = 'my-'\n{stacks}"));
    assert_eq!(planned(&sandbox, "last"), ["my-Data", "my-Api", "my-last"]);
    sandbox.ok("deploy --yes");
    sandbox.ok("validate").says("Stack my-last is valid");
    sandbox.ok("destroy --yes");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn a_mistake_has_its_line_and_the_nearest_name() {
    let mistakes = [
        ("tags =", "tagz =", "cloudlane.toml:4", "did you mean tags?"),
        ("\"app.yaml\"", "\"ap.yaml\"", "cloudlane.toml:8", "app.yaml?"),
        ("{ Stage = \"dev\" }", "{ Stag = \"dev\" }", "cloudlane.toml:15", "did you mean Stage?"),
        ("Block = \"10.0", "Blok = \"10.0", "cloudlane.toml:16", "did you mean Block?"),
        ("\"111122223333\"", "\"1111\"", "cloudlane.toml:19", "12 digits"),
        ("stacks.app.parameters", "stacks.apq.parameters", "cloudlane.toml:23", "did you mean app?"),
        ("\"app.yaml\"", "\"app.yaml\"\ndepends-on = [\"netwrk\"]", "cloudlane.toml:9", "did you mean network?"),
    ];
    for (right, wrong, place, help) in mistakes {
        let sandbox = Sandbox::new();
        sandbox.edit(FILE, right, wrong);
        sandbox.run("plan project --env dev", BAD_INPUT).says(place).says(help);
    }
    Sandbox::new().run("plan project --env prdo", BAD_INPUT).says("did you mean prod?");
}
