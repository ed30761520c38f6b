//! The SAM translator, for the tests that need it.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use crate::sandbox::{FAILED, Ran, Sandbox, finish};

/// What finding Python, and setting the translator up with pip, may depend on.
const INHERITED: [&str; 8] = ["CLOUDLANE_SAM_PYTHON", "HOME", "PATH", "PIP_", "PYENV_", "SSL_CERT_", "HTTP", "http"];

/// Why there is no translator. The first test to ask has it set up, in a cache under `target`.
static LACK: LazyLock<Option<String>> = LazyLock::new(|| {
    let output = WithPython(Sandbox::new()).command("validate notes -p Stage=prod").output().unwrap();
    (output.status.code() == Some(FAILED)).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
});

pub struct WithPython(pub Sandbox);

impl WithPython {
    /// `None` if the test has to be skipped, which it says. In CI nothing may be skipped.
    pub fn or_skip() -> Option<Self> {
        let Some(lack) = &*LACK else { return Some(Self(Sandbox::new())) };
        assert!(std::env::var_os("CI").is_none(), "CI is set, so this test cannot be skipped:\n{lack}");
        let (test, why) = (std::thread::current(), lack.lines().find(|line| line.starts_with("error")));
        // Not `eprintln!`, whose output is hidden for a test that passes.
        let notice = format!("SKIPPED {}: {}\n", test.name().unwrap_or("a test"), why.unwrap_or(lack));
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        None
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = self.0.command(words);
        let is_inherited = |name: &str| INHERITED.iter().any(|start| name.starts_with(start));
        command.envs(std::env::vars_os().filter(|(name, _)| is_inherited(&name.to_string_lossy())));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    #[track_caller]
    pub fn run(&self, words: &str, code: i32) -> Ran {
        finish(&mut self.command(words), code)
    }
}
