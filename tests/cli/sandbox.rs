//! A folder with the fixtures in it, and commands that run there with an empty environment.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use tempfile::TempDir;

pub const DONE: i32 = 0;
pub const FAILED: i32 = 1;
pub const BAD_INPUT: i32 = 2;
pub const REFUSED: i32 = 3;
pub const LOCKED: i32 = 4;
pub const DIFFERENCES: i32 = 5;

/// What differs from one run to the next, and what it is shown as.
static VOLATILE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r"(?m)^local: .*\n", ""),
        (r"\b[0-9a-f]{64}\b", "[digest]"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[uuid]"),
        (r"\b([a-z]+)-[0-9a-f]{17}\b", "$1-[id]"),
        (r"-[0-9A-Z]{12,13}\b", "-[suffix]"),
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
        (r" +\d+\.\ds\b", " [took]"),
        (r"(user/local on) \S+", "$1 [host]"),
        (r"(?m) +$", ""),
    ];
    patterns.into_iter().map(|(pattern, shown)| (Regex::new(pattern).unwrap(), shown)).collect()
});

pub struct Sandbox(TempDir);

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with(&["examples", "tests/cli/fixtures"])
    }

    /// With the contents of these folders of the repository.
    pub fn with(sources: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        for source in sources.iter().map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join(name)) {
            for entry in walkdir::WalkDir::new(&source).min_depth(1).into_iter().map(Result::unwrap) {
                let copy = folder.path().join(entry.path().strip_prefix(&source).unwrap());
                if entry.file_type().is_dir() { fs::create_dir(copy) } else { fs::copy(entry.path(), copy).map(drop) }
                    .unwrap();
            }
        }
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Puts a stack's state aside for a while.
    pub fn without_state_of(&self, stack: &str, meanwhile: impl FnOnce()) {
        let (kept, aside) =
            (self.path(&format!(".cloudlane/state/stacks/123456789012/us-east-1/{stack}")), self.path("aside"));
        fs::rename(&kept, &aside).unwrap();
        meanwhile();
        fs::rename(aside, kept).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no {from:?}");
        self.write(name, text.replace(from, to));
    }

    /// Without `--local`.
    pub fn bare_command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cloudlane"));
        command.args(shlex::split(words).unwrap()).current_dir(self.0.path()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.0.path()).env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    pub fn command(&self, words: &str) -> Command {
        self.bare_command(&format!("--local {words}"))
    }

    #[track_caller]
    pub fn run(&self, words: &str, code: i32) -> Ran {
        finish(&mut self.command(words), code)
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> Ran {
        self.run(words, DONE)
    }

    /// The logical ids in a stack's state.
    #[track_caller]
    pub fn resources(&self, stack: &str) -> Vec<String> {
        column(&self.ok(&format!("state show --stack {stack} --json")).json()["resources"], "logicalId")
    }

    #[track_caller]
    pub fn stacks(&self) -> Vec<String> {
        column(&self.ok("state list --json").json()["stacks"], "name")
    }
}

#[track_caller]
pub fn finish(command: &mut Command, code: i32) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
    Ran { stdout, stderr }
}

/// One field of each object in an array.
pub fn column(objects: &Json, field: &str) -> Vec<String> {
    objects.as_array().unwrap().iter().map(|object| object[field].as_str().unwrap().to_owned()).collect()
}

impl Ran {
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Both streams, fit for a snapshot.
    pub fn seen(&self) -> String {
        let streams = [("stdout", &self.stdout), ("stderr", &self.stderr)].map(|(name, text)| {
            let text = VOLATILE
                .iter()
                .fold(text.clone(), |text, (pattern, shown)| pattern.replace_all(&text, *shown).into_owned());
            if text.is_empty() { text } else { format!("── {name}\n{text}") }
        });
        streams.concat()
    }

    #[track_caller]
    pub fn says(&self, phrase: &str) -> &Self {
        assert!(self.text().contains(phrase), "{phrase:?} is not in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn never_says(&self, phrase: &str) -> &Self {
        assert!(!self.text().contains(phrase), "{phrase:?} is in:\n{}", self.text());
        self
    }
}
