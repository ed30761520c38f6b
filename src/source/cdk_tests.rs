use serde_json::{Value as Json, json};

use super::{AppStacks, Selection};
use crate::assembly::tests::reading::{stack, stack_with, stage};
use crate::assembly::tests::{Folder, assert_says, bad_input, environment};
use crate::assembly::{Bundling, Closure, Pattern};
use crate::aws::fake::{FakeAws, Reply};
use crate::aws::{Cloud, Identities};
use crate::error::Result;
use crate::names::{AccountId, Environment, Region};
use crate::template::Parameters;

fn app(artifacts: Json) -> Folder {
    let folder = Folder::new();
    folder.write("manifest.json", json!({"artifacts": artifacts}));
    folder.write("app.template.json", json!({"Parameters": {"Size": {"Type": "String"}}, "Resources": {}}));
    folder
}

/// `words` are as on the command line, with `=NAME` for `--stack NAME`.
fn selection(folder: &Folder, words: &str) -> Selection {
    let mut selection = Selection::of(folder.path());
    for word in words.split_whitespace() {
        match (word, word.strip_prefix('=')) {
            (_, Some(name)) => selection.stacks.push(name.to_owned()),
            ("--all", _) => selection.picks.top_level = true,
            ("-e", _) => selection.picks.exclusively = true,
            _ => selection.picks.patterns.push(Pattern::new(word, word).unwrap()),
        }
    }
    selection
}

async fn select(folder: &Folder, words: &str, closure: Closure) -> Result<AppStacks> {
    selection(folder, words).app_stacks(&environment(), Cloud::Offline, Bundling::All, closure).await
}

async fn selected(folder: &Folder, words: &str, closure: Closure) -> String {
    let keys = select(folder, words, closure).await.unwrap().keys();
    keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

async fn refusal(folder: &Folder, words: &str) -> String {
    bad_input(selection(folder, words).sources(&environment(), Cloud::Offline, &Parameters::new()).await.map(drop))
}

fn placed(name: &str, environment: &str) -> Json {
    let mut stack = stack_with("environment", json!(environment));
    stack["properties"]["stackName"] = json!(name);
    stack["properties"]["assumeRoleArn"] = json!("arn:${AWS::Partition}:iam::${AWS::AccountId}:role/deploy");
    stack
}

#[tokio::test]
async fn selection_follows_dependencies_in_either_direction() {
    let app = app(json!({"Web": stack(&["Data"]), "Net": stack(&[]), "Data": stack(&["Net"]), "Other": stack(&[])}));
    let cases = [
        ("", Closure::Alone, "Net Data Web Other"),
        ("=Web", Closure::WithDependencies, "Net Data Web"),
        ("Web", Closure::WithDependencies, "Net Data Web"),
        ("Web -e", Closure::WithDependencies, "Web"),
        ("=Web =Net", Closure::WithDependents, "Net Web"),
        ("Net", Closure::WithDependents, "Net Data Web"),
        ("Net -e", Closure::WithDependents, "Net"),
    ];
    for (words, closure, expected) in cases {
        assert_eq!(selected(&app, words, closure).await, expected, "{words}");
    }
    for words in ["=Dat", "Dat"] {
        assert_says(&refusal(&app, words).await, &["no stack Dat", "did you mean Data?"]);
    }
}

#[tokio::test]
async fn a_stack_in_a_stage_answers_to_its_names_and_to_the_cdks_patterns() {
    let app = app(json!({"Tools": stack(&[]), "assembly-Prod": stage("assembly-Prod")}));
    let mut api = stack_with("displayName", json!("Prod/Api"));
    api["properties"]["stackName"] = json!("Prod-Api");
    app.write("assembly-Prod/manifest.json", json!({"artifacts": {"ProdApi1A2B": api}}));
    let named = "=Prod-Api =ProdApi1A2B =Prod/Api =Prod/* =*Api =P*d*A*i =Prod/** Prod/* **/Api Prod-Api !Tools";
    for words in named.split(' ') {
        assert_eq!(selected(&app, words, Closure::Alone).await, "Prod-Api", "{words}");
    }
    for (words, expected) in [("*", "Tools"), ("--all", "Tools"), ("{Tools,X}", "Tools"), ("**", "Tools Prod-Api")] {
        assert_eq!(selected(&app, words, Closure::Alone).await, expected, "{words}");
    }
    for words in ["=Tools*s", "*Api"] {
        assert_says(&refusal(&app, words).await, &["no stack"]);
    }
    let everything = select(&app, "", Closure::Alone).await.unwrap();
    assert_eq!(everything.iter().last().unwrap().0.template, app.join("assembly-Prod/app.template.json"));
    assert_says(&everything.stages_warning().unwrap().message, &["Prod/Api"]);
    assert!(select(&app, "**", Closure::Alone).await.unwrap().stages_warning().is_none());
}

#[tokio::test]
async fn two_stacks_cannot_be_deployed_under_one_name() {
    let named = stack_with("properties", json!({"templateFile": "t", "stackName": "shop"}));
    let app = app(json!({"Blue": named, "Green": named}));
    assert_says(&refusal(&app, "").await, &["Blue and Green are both named shop"]);
    assert_eq!(selected(&app, "=Green", Closure::Alone).await, "shop");
}

#[tokio::test]
async fn namesakes_are_printed_selected_and_given_parameters_apart() {
    let app = app(json!({"East": placed("shop", "aws://1/east"), "West": placed("shop", "aws://1/west")}));
    assert_eq!(selected(&app, "=shop", Closure::Alone).await, "shop@east shop@west");
    for words in ["West", "shop@west", "=shop@west", "=shop@1/west"] {
        assert_eq!(selected(&app, words, Closure::Alone).await, "shop@west", "{words}");
    }
    let parameters = [("shop:Size", "both"), ("shop@west:Size", "large")];
    let parameters = parameters.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
    let sources = selection(&app, "").sources(&environment(), Cloud::Offline, &parameters).await.unwrap();
    let sizes: Vec<&str> =
        sources.iter().map(|source| secrecy::ExposeSecret::expose_secret(&source.given["Size"])).collect();
    assert_eq!(sizes, ["both", "large"]);
}

#[tokio::test]
async fn an_assembly_that_is_empty_or_lacks_context_stops_the_run() {
    assert_says(&refusal(&app(json!({})), "").await, &["no stacks"]);
    let app = app(json!({"App": stack(&[]), "S": stage("s")}));
    app.write("s/manifest.json", json!({"missing": [{"key": "vpc:main", "provider": "vpc-provider", "props": {}}]}));
    assert_says(&refusal(&app, "").await, &["vpc:main", "synth", "cdk.context.json"]);
}

#[tokio::test]
async fn an_error_annotation_stops_only_a_deploy_of_its_stack() {
    let warning = json!({"/Good/Fn": [{"type": "aws:cdk:warning", "data": "old runtime"}]});
    let bad = stack_with("additionalMetadataFile", json!("more.json"));
    let app = app(json!({"Bad": bad, "Good": stack_with("metadata", warning)}));
    app.write("more.json", json!({"/Bad/Queue": [{"type": "aws:cdk:error", "data": "too slow"}]}));
    assert_says(&refusal(&app, "").await, &["Bad/Queue: too slow"]);
    assert_eq!(selection(&app, "Bad").keys(&environment(), Cloud::Offline).await.unwrap().0.len(), 1);
    let good = selection(&app, "Good").sources(&environment(), Cloud::Offline, &Parameters::new()).await.unwrap();
    assert_eq!(good[0].warnings[0].message, "Good/Fn: old runtime");
}

#[tokio::test]
async fn another_account_is_entered_only_if_selected_and_by_its_profile_before_its_role() {
    let app = app(json!({"Dev": stack(&[]), "Prod": placed("Prod", "aws://999/west")}));
    let aws = FakeAws::replying([Reply::query_error("AccessDenied", "not trusted")]);
    let identities = Identities::new(aws.session(), environment().account);
    let keys = async |words| selection(&app, words).keys(&environment(), Cloud::Aws(&identities)).await.map(drop);
    assert_says(&bad_input(keys("").await), &["Prod in 999", "'**'"]);
    assert!(aws.calls().is_empty());
    assert_says(&keys("**").await.unwrap_err().to_string(), &["arn:aws:iam::999:role/deploy", "nothing was changed"]);

    let asked = aws.calls().len();
    identities.add_profile(AccountId::new("999"), aws.session());
    keys("**").await.unwrap();
    let prod = Environment { account: AccountId::new("999"), region: Region::new("west") };
    assert_eq!((identities.session(&prod).unwrap().region(), aws.calls().len()), (&prod.region, asked));
}
