//! `cargo bench --bench sam`: what SAM and packaging add to a command. It runs the binary on the
//! local cloud, and needs Linux and Python.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use tempfile::TempDir;

const FUNCTIONS: usize = 20;
const PLANS: usize = 11;
const MOST_EXTRA_TIME: Duration = Duration::from_millis(300);

const FILES: usize = 20_000;
/// Random, so that the zip is larger than the limit on memory.
const FILE_BYTES: usize = 10 << 10;
const MOST_MEBIBYTES: u64 = 150;

/// It outlives a run, so that the translator is set up only once.
const CACHE: &str = env!("CARGO_TARGET_TMPDIR");

fn main() {
    let (sam, expanded) = second_plans();
    let extra = sam.saturating_sub(expanded);
    println!("plan of an unchanged SAM app, {FUNCTIONS} functions: {sam:.0?}");
    println!("plan of its expanded template: {expanded:.0?}");
    println!("difference: {extra:.0?} (target: under {MOST_EXTRA_TIME:?})");
    let (mebibytes, took) = packaging();
    println!("deploy of {FILES} files: {took:.1?}, peak memory {mebibytes} MiB (target: under {MOST_MEBIBYTES} MiB)");
    assert!(extra < MOST_EXTRA_TIME && mebibytes < MOST_MEBIBYTES, "a target was missed");
}

fn cloudlane(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cloudlane"));
    command.args(words.split(' ')).args(["--stack", "app", "--local"]).current_dir(folder);
    command.env("XDG_CACHE_HOME", CACHE).stdout(Stdio::null());
    command
}

fn timed(folder: &Path, words: &str) -> Duration {
    let began = Instant::now();
    let output = cloudlane(folder, words).output().unwrap();
    assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
    began.elapsed()
}

fn write(file: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}

/// The median for the SAM template, and for what it expands to. `--check` shows that they are the same stack.
fn second_plans() -> (Duration, Duration) {
    let folder = TempDir::new().unwrap();
    let mut template = "Transform: AWS::Serverless-2016-10-31\nResources:\n".to_owned();
    for number in 0..FUNCTIONS {
        let route = format!("{{Type: Api, Properties: {{Path: /{number}, Method: get}}}}");
        let runs = format!("CodeUri: code/{number}, Runtime: python3.13, Handler: 0.handler, AutoPublishAlias: live");
        let function = format!("{{Type: AWS::Serverless::Function, Properties: {{{runs}, Events: {{Get: {route}}}}}}}");
        writeln!(template, "  Work{number}: {function}").unwrap();
        for file in 0..10 {
            write(&folder.path().join(format!("code/{number}/{file}.py")), format!("# {number}\n").repeat(1_000));
        }
    }
    write(&folder.path().join("sam.yaml"), template);

    let answers = Path::new(CACHE).join("cloudlane/sam/expanded");
    let _ = fs::remove_dir_all(&answers);
    timed(folder.path(), "deploy sam.yaml --yes");
    let answer = fs::read(answers.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    let answer: Json = serde_json::from_slice(&answer).unwrap();
    write(&folder.path().join("expanded.json"), answer["template"].to_string());

    let median = |file: &str| {
        let mut times = Vec::from_iter((0..PLANS).map(|_| timed(folder.path(), &format!("plan {file} --check"))));
        times.sort();
        times[PLANS / 2]
    };
    (median("sam.yaml"), median("expanded.json"))
}

/// Peak memory and time of a deploy that hashes, zips and uploads one folder.
fn packaging() -> (u64, Duration) {
    let (folder, mut bytes) = (TempDir::new().unwrap(), vec![0; FILE_BYTES]);
    for number in 0..FILES {
        fastrand::fill(&mut bytes);
        write(&folder.path().join(format!("code/package{}/module{number}.js", number / 100)), &bytes);
    }
    let layer = "Resources: {Code: {Type: AWS::Lambda::LayerVersion, Properties: {Content: code}}}";
    write(&folder.path().join("layer.yaml"), layer);

    let began = Instant::now();
    let mut deploy = cloudlane(folder.path(), "deploy layer.yaml --yes").stderr(Stdio::null()).spawn().unwrap();
    let mut kibibytes = 0;
    // The kernel keeps the high-water mark, so a sample misses only what comes after the last.
    while deploy.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", deploy.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kibibytes = peak.unwrap_or(kibibytes);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(deploy.wait().unwrap().success() && kibibytes > 0);
    (kibibytes >> 10, began.elapsed())
}
