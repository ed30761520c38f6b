use std::path::Path;

use secrecy::ExposeSecret;

use super::file::Layer;
use super::{PROJECT_FILE, Project};
use crate::assembly::tests::{Folder, assert_says, bad_input};
use crate::error::Result;

fn read(text: &str, environment: Option<&str>) -> Result<Project> {
    let folder = Folder::new();
    folder.write(PROJECT_FILE, text);
    Project::read(folder.path(), environment)
}

const LAYERED: &str = r#"
region = "eu-west-1"
tags = { team = "web", tier = "any" }
[stacks.api]
source = "api.yaml"
tags = { tier = "front" }
parameters = { Version = 1.10, Zones = ["a", 2], On = true, Size = "small" }
[stacks.tools]
source = "tools.yaml"
[env.prod]
region = "us-east-2"
prefix = "prod-"
stacks.api.parameters.Size = "large"
stacks.tools.enabled = false
stacks.alarms.source = "alarms.yaml"
"#;

#[test]
fn an_environment_wins_key_by_key() {
    let project = read(LAYERED, Some("prod")).unwrap();
    let names: Vec<&str> = project.members.iter().map(|member| member.name.as_str()).collect();
    assert_eq!(
        (names, project.defaults.region.as_ref().unwrap().as_str()),
        (vec!["prod-api", "prod-alarms"], "us-east-2")
    );
    let api = &project.members[0];
    let values = api.parameters.iter().map(|(name, value)| format!("{name}={}", value.expose_secret()));
    assert_eq!(values.collect::<Vec<_>>(), ["On=true", "Size=large", "Version=1.10", "Zones=a,2"]);
    assert_eq!([&api.tags["team"], &api.tags["tier"]], ["web", "front"]);
}

#[test]
fn a_mistake_is_placed_and_never_quoted() {
    let mistakes = [
        ("parameters = { Password = \"hunter2 }", "cloudlane.toml:1"),
        ("parameters = { Password = { a = \"hunter2\" } }\nstacks.a.source = 'a'", "must be text"),
        ("tags = { 'aws:x' = 'y' }\nstacks.a.source = 'a'", "only AWS"),
        ("stacks.a.source = 'a'\nenv.prod.region = 'EU West'", "cloudlane.toml:2: a region"),
        ("stacks.a_b.source = 'a'", "a stack name"),
        ("env.a.env.b = {}", "cannot hold another"),
        ("", "has no stacks"),
    ];
    for (text, words) in mistakes {
        let said = bad_input(read(text, None).map(drop));
        assert_says(&said, &[words]);
        assert!(!format!("{said:?}").contains("hunter2"));
    }
}

#[test]
fn the_published_schema_follows_the_formats() {
    let mut schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Layer>();
    // TOML has no null, and an editor would offer a default as a value.
    let mut without_defaults =
        schemars::transform::RecursiveTransform(|it: &mut schemars::Schema| drop(it.remove("default")));
    schemars::transform::Transform::transform(&mut without_defaults, &mut schema);
    let (path, text) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("cloudlane.schema.json"), format!("{:#}\n", schema.as_value()));
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "run UPDATE_SCHEMAS=1 cargo test --lib formats");
}
