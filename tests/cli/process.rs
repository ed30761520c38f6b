//! Signals, locks and pipes.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Map, json};

use crate::sandbox::*;

const DEPLOY: &str = "deploy long.json --stack app --yes";

/// A deploy that has begun, and has far more left to do than any test waits for.
struct Running {
    child: Child,
    messages: Lines<BufReader<ChildStderr>>,
}

impl Running {
    fn start(sandbox: &Sandbox) -> Self {
        let topics = (0..1_000).map(|number| (format!("T{number}"), json!({"Type": "AWS::SNS::Topic"})));
        sandbox.write("long.json", json!({"Resources": topics.collect::<Map<_, _>>()}));
        let mut command = sandbox.command(&format!("{DEPLOY} --concurrency 1"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut running = Self { messages: BufReader::new(child.stderr.take().unwrap()).lines(), child };
        running.wait_for("created T");
        running
    }

    #[track_caller]
    fn wait_for(&mut self, phrase: &str) {
        assert!(self.messages.any(|line| line.unwrap().contains(phrase)), "it ended without saying {phrase:?}");
    }

    fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn exit_code(&mut self) -> Option<i32> {
        self.messages.by_ref().for_each(drop);
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_signal_winds_the_run_down_and_leaves_nothing_unsettled() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let mut running = Running::start(&sandbox);
        running.send(signal);
        running.wait_for("Interrupted");
        assert_eq!(running.exit_code(), Some(FAILED));
        let stack = &sandbox.ok("state list --json").json()["stacks"][0];
        assert_eq!(
            [&stack["outcome"], &stack["unsettled"], &stack["lock"]],
            [&json!("interrupted"), &json!(0), &json!(null)]
        );
    }
}

#[test]
fn a_signal_ends_a_wait_for_the_lock() {
    let sandbox = Sandbox::new();
    let _holder = Running::start(&sandbox);
    let mut command = sandbox.command(&format!("{DEPLOY} --lock-timeout 1h"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut waiting = Running { messages: BufReader::new(child.stderr.take().unwrap()).lines(), child };
    waiting.wait_for("waiting for the lock");
    waiting.send(Signal::INT);
    assert!(matches!(waiting.exit_code(), Some(FAILED | LOCKED)));
}

#[test]
fn a_held_lock_refuses_others_until_it_is_broken() {
    let sandbox = Sandbox::new();
    let mut running = Running::start(&sandbox);
    sandbox.run(DEPLOY, LOCKED).says("--lock-timeout");
    sandbox.ok("state show --stack app").says("Locked by");
    sandbox.run("state unlock --stack app", BAD_INPUT).says("--yes");
    assert_eq!(sandbox.ok("state unlock --stack app --yes --json").json()["unlocked"]["pid"], running.child.id());
    assert!(matches!(running.exit_code(), Some(FAILED | LOCKED)));
}

#[test]
fn a_killed_run_is_shown_and_then_taken_over() {
    let sandbox = Sandbox::new();
    drop(Running::start(&sandbox));
    sandbox.ok("state show --stack app").says("which has ended");
    sandbox.ok("destroy --stack app --yes");
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn a_closed_pipe_stops_nothing() {
    let sandbox = Sandbox::new();
    let commands =
        ["deploy shop.yaml --stack shop --yes", "plan chain.yaml --stack new --json", "completions bash", "--help"];
    for words in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = sandbox.command(words).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(DONE), "{words}");
    }
    assert_eq!(sandbox.resources("shop").len(), 7);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_is_lost_is_a_failure() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let sandbox = Sandbox::new();
    finish(sandbox.command("plan chain.yaml --stack app --json").stdout(full), FAILED).says("stdout cannot be written");
}
