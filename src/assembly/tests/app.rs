use serde_json::{Value as Json, json};

use super::{Folder, assert_says, bad_input, environment};
use crate::assembly::{App, AppOptions, AppSettings, Assembly, Bundling};
use crate::aws::Cloud;
use crate::error::Result;

const SCRIPT: &str = r#"
printf %s "$CDK_CONTEXT_JSON" > seen.json
[ -z "$CONTEXT_OVERFLOW_LOCATION_ENV" ] || cp "$CONTEXT_OVERFLOW_LOCATION_ENV" seen.json
printf %s "$CDK_DEFAULT_ACCOUNT $CDK_DEFAULT_REGION" > seen.txt
cp made.json "$CDK_OUTDIR/manifest.json"
"#;

fn manifest() -> Json {
    json!({"artifacts": {"Shop": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "t.json"}}}})
}

fn project(settings: Json) -> Folder {
    let folder = Folder::new();
    folder.write("cdk.json", settings).write("app.sh", SCRIPT).write("made.json", manifest());
    folder
}

async fn synthesize(folder: &Folder) -> Result<Assembly> {
    let options = AppOptions { context: vec![("d".to_owned(), "argument".to_owned())], ..AppOptions::default() };
    let settings = AppSettings::read_with_home(folder.path(), Some(&folder.join("home")))?;
    App::load(folder.path(), settings, &options, Bundling::All)?.synthesize(Some(&environment()), Cloud::Offline).await
}

fn seen_context(folder: &Folder) -> Json {
    serde_json::from_str(&folder.read("seen.json")).unwrap()
}

#[tokio::test]
async fn the_app_gets_its_environment_and_the_merged_context() {
    let context = json!({"c": "project", "d": "project"});
    let folder =
        project(json!({"app": "sh app.sh", "output": "build/out", "assetMetadata": false, "context": context}));
    folder.write("home/.cdk.json", json!({"context": {"a": "user", "b": "user"}}));
    folder.write("cdk.context.json", json!({"b": "looked up", "c": "looked up"}));
    let assembly = synthesize(&folder).await.unwrap();
    assert_eq!(assembly.stacks[0].template, folder.join("build/out/t.json"));
    assert_eq!(folder.read("seen.txt"), "111122223333 eu-west-1");
    let expected = json!({
        "aws:cdk:enable-path-metadata": true, "aws:cdk:bundling-stacks": ["**"],
        "a": "user", "b": "looked up", "c": "project", "d": "argument",
    });
    assert_eq!(seen_context(&folder), expected);
}

#[tokio::test]
async fn context_too_large_for_a_variable_arrives_in_a_file() {
    let large = "x".repeat(300_000);
    let folder = project(json!({"app": "sh app.sh", "context": {"large": large}}));
    synthesize(&folder).await.unwrap();
    assert_eq!(seen_context(&folder)["large"], large);
}

#[tokio::test]
async fn the_build_command_runs_first_and_the_app_may_be_an_assembly() {
    let folder = project(json!({"build": "mkdir ready && cp made.json ready/manifest.json", "app": "ready"}));
    assert_eq!(synthesize(&folder).await.unwrap().stacks[0].template, folder.join("ready/t.json"));
}

#[tokio::test]
async fn the_output_of_an_earlier_run_is_not_taken_for_new() {
    let folder = project(json!({"app": "true"}));
    folder.write("cdk.out/manifest.json", manifest());
    assert_says(&bad_input(synthesize(&folder).await), &["wrote no cloud assembly"]);
}

#[tokio::test]
async fn two_runs_in_one_folder_take_turns() {
    let folder = project(json!({"app": "mkdir busy && sh app.sh && rmdir busy"}));
    let (first, second) = tokio::join!(synthesize(&folder), synthesize(&folder));
    assert_eq!((first.unwrap().stacks.len(), second.unwrap().stacks.len()), (1, 1));
}

#[tokio::test]
async fn an_app_that_cannot_run_is_bad_input() {
    let refusal = async |settings| bad_input(synthesize(&project(settings)).await);
    assert_says(&refusal(json!({"app": "sh app.sh; exit 3"})).await, &["`sh app.sh; exit 3` failed", "status: 3"]);
    assert_says(&refusal(json!({})).await, &["does not say how to run the app"]);
    assert_says(&refusal(json!({"app": 7})).await, &["cdk.json is not valid", "line 1"]);
}
