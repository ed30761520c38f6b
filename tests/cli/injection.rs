//! Text from a template stays text.

use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::*;

#[track_caller]
fn assert_inert(ran: &Ran) {
    let acts = |character: char| (character.is_control() && character != '\n') || character == '\u{202e}';
    assert!(!ran.text().contains(acts), "{:?}", ran.text());
}

#[test]
fn no_command_lets_a_control_character_through() {
    let sandbox = Sandbox::new();
    let plans = ["", "--json", "--markdown"].map(|format| format!("plan hostile.yaml --stack app {format}"));
    let others = [
        "deploy hostile.yaml --stack app --yes",
        "outputs --stack app",
        "outputs --stack app --json",
        "state show --stack app",
        "state show --stack app --json",
    ];
    for words in plans.iter().map(String::as_str).chain(others) {
        assert_inert(sandbox.ok(words).says("202e"));
    }
    assert_eq!(sandbox.ok("outputs --stack app --json").json()["Text"], "\x1b]0;title\x07\u{202e}");
}

#[test]
fn markdown_keeps_it_inside_a_fence() {
    assert_snapshot!(Sandbox::new().ok("plan hostile.yaml --stack app --markdown").seen());
}

#[test]
fn snippets_and_quoted_arguments_are_escaped() {
    let sandbox = Sandbox::new();
    sandbox.edit("mistakes.yaml", "VisibiltyTimeout: 60", "\"Visib\u{202e}\\e[2J\": 60 # \u{202e}");
    assert_inert(sandbox.run("validate mistakes.yaml", BAD_INPUT).says("mistakes.yaml:5:7").says("\\u{202e}"));
    assert_inert(&sandbox.run("plan 'a\x1b[2J.yaml' --stack app", BAD_INPUT));
    assert_inert(&sandbox.run("plan '--\u{9b}2J\u{202e}'", BAD_INPUT));
}

#[test]
fn a_name_cannot_be_mermaid_syntax() {
    let sandbox = Sandbox::new();
    let value = json!({"Fn::ImportValue": "\"]) --> x\nclick n0 <img> `%%"});
    let resource = json!({"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": value}});
    sandbox.write("graph.json", json!({"Resources": {"end": resource}}));
    assert_snapshot!(sandbox.ok("graph graph.json").seen());
}
