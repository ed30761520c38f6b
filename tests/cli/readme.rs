//! The README's commands work in the order given, and print what it shows.

use regex::Regex;

use crate::sandbox::{DONE, Sandbox, finish};

const README: &str = include_str!("../../README.md");
const PROGRAMS: [&str; 2] = ["cloudlane ", "cargo run --locked -- "];

fn code_blocks() -> impl Iterator<Item = (&'static str, &'static str)> {
    README.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn arguments(command: &str) -> Option<&str> {
    PROGRAMS.iter().find_map(|program| command.strip_prefix(program))
}

/// The digest covers the stack's id, which is random.
fn without_digest(text: &str) -> String {
    Regex::new(r"\b[0-9a-f]{64}\b").unwrap().replace_all(text, "[digest]").into_owned()
}

#[test]
fn commands_succeed_and_print_what_is_shown() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("examples")).unwrap();
    sandbox.write("examples/shop.yaml", sandbox.read("shop.yaml"));
    let mut verbs = Vec::new();
    let mut run = |words: &'static str| {
        assert!(words.contains("--local"), "{words:?} would need an AWS account");
        verbs.extend(words.split(' ').next());
        finish(&mut sandbox.bare_command(words), DONE).stdout
    };

    for (language, text) in code_blocks() {
        if language == "console" {
            let (command, shown) = text.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
            assert_eq!(without_digest(&run(arguments(command).unwrap())), without_digest(shown));
        } else {
            text.lines().filter_map(arguments).for_each(|words| drop(run(words)));
        }
    }
    assert_eq!(verbs, ["deploy", "plan", "deploy", "drift", "destroy"]);
    assert!(sandbox.stacks().is_empty());
}
