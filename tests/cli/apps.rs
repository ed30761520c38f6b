use insta::assert_snapshot;

use crate::sandbox::*;

#[test]
fn a_selected_stack_brings_its_dependencies() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.ok("deploy app --stack Api --yes").seen());
    sandbox.ok("plan app --check");
    sandbox.ok("destroy app --yes");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn the_current_folder_is_the_default_source() {
    let sandbox = Sandbox::new();
    let in_app = |words: &str| finish(sandbox.command(words).current_dir(sandbox.path("app")), DONE);
    in_app("deploy --yes").says("Stack Api is deployed");
    in_app("destroy --yes").says("Stack Data is destroyed");
}

#[cfg(unix)]
#[test]
fn context_reaches_the_app() {
    let sandbox = Sandbox::new();
    sandbox.write("synth.sh", "echo \"$CDK_CONTEXT_JSON\" > context.json; echo synthesizing; cp app/* \"$CDK_OUTDIR\"");
    sandbox.write("cdk.json", r#"{"app": "sh synth.sh"}"#);
    let planned = finish(sandbox.command("plan --json -c stage=prod").env("PATH", "/usr/bin:/bin"), DONE);
    assert_eq!(column(&planned.json()["stacks"], "name"), ["Data", "Api"]);
    assert!(sandbox.read("context.json").contains(r#""stage":"prod""#));
}
