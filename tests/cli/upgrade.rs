//! What release 1 left behind: two stacks, a saved plan for one of them, and a third whose deploy was killed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::sandbox::*;

const TOKEN: &str = "-p Token=not-a-secret";

fn left_by_release_1() -> Sandbox {
    let sandbox = Sandbox::with(&["state-schema/samples/v1/workspace"]);
    std::fs::rename(sandbox.path("local"), sandbox.path(".cloudlane")).unwrap();
    sandbox
}

fn stored(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let paths =
        walkdir::WalkDir::new(sandbox.path(".cloudlane/state")).into_iter().map(|entry| entry.unwrap().into_path());
    let documents = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    documents.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn looking_finds_no_change_and_writes_nothing() {
    let sandbox = left_by_release_1();
    let before = stored(&sandbox);
    sandbox.ok(&format!("plan network.yaml --stack network {TOKEN}")).says("No changes");
    sandbox.ok("plan service.yaml --stack service").says("No changes");
    sandbox.ok(&format!("drift --stack network {TOKEN}")).says("No drift");
    sandbox.ok("plan files.yaml --stack files").says("was cut short");
    assert_eq!(before.len(), 3);
    assert_eq!(stored(&sandbox), before);
}

#[test]
fn a_saved_plan_is_applied() {
    let sandbox = left_by_release_1();
    sandbox.ok("deploy --plan service.plan").says("updated News");
    sandbox.ok("plan service.yaml --stack service -p Note=second").says("No changes");
}

#[test]
fn a_killed_run_is_finished_with_nothing_made_twice() {
    let sandbox = left_by_release_1();
    sandbox.ok("deploy files.yaml --stack files --yes").says("created Third").never_says("creating Second");
    assert_eq!(sandbox.resources("files"), ["First", "Second", "Third"]);
}

#[test]
fn exports_are_still_guarded_and_every_provider_still_deletes() {
    let sandbox = left_by_release_1();
    sandbox.run("destroy --stack network --yes", REFUSED).says("service");
    sandbox.ok("destroy --stack service --yes").says("deleted Thing");
    sandbox.ok("destroy --stack network --yes").says("deleted Entry");
    assert_eq!(sandbox.stacks(), ["files"]);
}
