//! `cargo bench --features internals --bench project`
//!
//! How many round trips it takes a new process to plan an unchanged project. They are counted on the local cloud's
//! simulated clock, where each call to a service or to the state store takes one.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cloudlane::internals::Account;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

const STACKS: usize = 50;
const RESOURCES: usize = 20;
const ROUND_TRIP: Duration = Duration::from_secs(1);
const TARGET: f64 = 8.0;

/// Each stack imports from an earlier one, and looks up the region's zones.
fn template(number: usize) -> Value {
    let source = match number {
        0 => json!("none"),
        _ => json!({"Fn::ImportValue": format!("topic-{}", (number - 1) / 2)}),
    };
    let tags =
        json!([{"Key": "source", "Value": source}, {"Key": "zone", "Value": {"Fn::Select": [0, {"Fn::GetAZs": ""}]}}]);
    let topic = json!({"Type": "AWS::SNS::Topic", "Properties": {"Tags": tags}});
    let resources: Map<_, _> = (0..RESOURCES).map(|index| (format!("Topic{index}"), topic.clone())).collect();
    let output = json!({"Value": {"Ref": "Topic0"}, "Export": {"Name": format!("topic-{number}")}});
    json!({"Resources": resources, "Outputs": {"Topic": output}})
}

fn write_project(folder: &Path) -> std::io::Result<()> {
    for number in 0..STACKS {
        fs::write(folder.join(format!("{number}.json")), template(number).to_string())?;
    }
    let stacks = (0..STACKS).rev().map(|number| format!("stacks.stack-{number}.source = '{number}.json'\n"));
    fs::write(folder.join("cloudlane.toml"), stacks.collect::<String>())
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    write_project(folder.path())?;
    let account = Account::default();
    account.connect().await.deploy_project(folder.path()).await;

    let account = account.with_round_trip(ROUND_TRIP);
    let began = Instant::now();
    let changes = account.connect().await.prepare_project(folder.path()).await.plan();
    let round_trips = began.elapsed().div_duration_f64(ROUND_TRIP);
    println!(
        "{STACKS} stacks of {RESOURCES} resources, unchanged: {round_trips:.1} round trips (target: under {TARGET})"
    );
    assert!(changes == 0 && round_trips < TARGET);
    Ok(())
}
