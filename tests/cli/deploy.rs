use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_stack_is_created_updated_and_destroyed() {
    let sandbox = Sandbox::new();
    assert_snapshot!("create", sandbox.ok("deploy chain.yaml --stack app --yes").seen());
    assert_eq!(sandbox.ok("deploy chain.yaml --stack app").stdout, "No changes.\n");
    assert_snapshot!("update", sandbox.ok("deploy chain.yaml --stack app --yes -p Delay=5").seen());
    sandbox.run("destroy --stack app", BAD_INPUT).says("--yes");
    assert_snapshot!("destroy", sandbox.ok("destroy --stack app --yes").seen());
    assert!(sandbox.stacks().is_empty());
    sandbox.ok("destroy --stack app --yes").says("Nothing to destroy");
}

#[test]
fn the_examples_deploy_settle_and_go() {
    let (sandbox, names) = (Sandbox::new(), ["shop", "network", "service"]);
    for name in names {
        sandbox.ok(&format!("deploy {name}.yaml --stack {name} --yes")).never_says("warning");
        sandbox.ok(&format!("plan {name}.yaml --stack {name} --check"));
        sandbox.ok(&format!("drift --stack {name}"));
    }
    sandbox.ok("destroy --stack shop --stack network --stack service --yes");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn a_failure_is_rolled_back_unless_that_is_declined() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy chain.yaml --stack first --yes");
    assert_snapshot!(sandbox.run("deploy clash.yaml --stack app --yes", FAILED).seen());
    sandbox.run("deploy clash.yaml --stack app --yes --no-rollback", FAILED).says("what succeeded is kept");
    assert_eq!(sandbox.resources("app"), ["News"]);
}

#[test]
fn the_timeline_is_drawn_after_success_and_after_failure() {
    let sandbox = Sandbox::new();
    let bars = |file: &str| -> Vec<String> {
        let svg = sandbox.read(file);
        let svg = roxmltree::Document::parse(&svg).unwrap();
        let rows = svg.descendants().filter(|node| node.has_tag_name("g"));
        rows.flat_map(|row| {
            row.children().find(|node| node.has_tag_name("rect"))?.attribute("class").map(str::to_owned)
        })
        .collect()
    };
    sandbox.ok("deploy chain.yaml --stack first --yes --timeline made.svg");
    assert_eq!(bars("made.svg"), ["create chain", "create chain"]);
    sandbox.run("deploy clash.yaml --stack app --yes --timeline failed.svg", FAILED);
    assert!(bars("failed.svg")[1].starts_with("failed"));
    sandbox.ok("destroy --stack first --yes --timeline gone.svg");
    assert_eq!(bars("gone.svg"), ["delete chain", "delete chain"]);
}

#[test]
fn a_flag_beats_the_parameter_file_and_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.write("values.json", json!({"Delay": "7"}));
    for (flags, delay) in [("--parameters values.json", "7"), ("-p Delay=9 --parameters values.json", "9"), ("", "9")] {
        sandbox.ok(&format!("deploy chain.yaml --stack app --yes {flags}"));
        assert_eq!(sandbox.ok("outputs --stack app --json").json()["Delay"], json!(delay));
    }
}

#[test]
fn tags_are_kept_replaced_and_cleared() {
    let sandbox = Sandbox::new();
    let steps = [
        ("--tag a=1 --tag b=x=y", json!({"a": "1", "b": "x=y"})),
        ("", json!({"a": "1", "b": "x=y"})),
        ("--tag c=3", json!({"c": "3"})),
        ("--clear-tags", json!({})),
    ];
    for (flags, tags) in steps {
        sandbox.ok(&format!("deploy chain.yaml --stack app --yes {flags}"));
        assert_eq!(sandbox.ok("state show --stack app --json").json()["tags"], tags);
    }
}

#[test]
fn a_nested_stacks_outputs_are_not_the_parents() {
    let sandbox = Sandbox::new();
    sandbox.ok("deploy parent.yaml --stack app --yes").says("created Child/News");
    assert_eq!(sandbox.ok("outputs --stack app --json").json(), json!({"Topic": "news"}));
    assert_eq!(sandbox.ok("outputs --stack app").stdout, "Topic  news\n");
}
