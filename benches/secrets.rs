//! `cargo bench --features internals --bench secrets`
//!
//! How the cost of a deploy grows with the resources that hold a secret. The cloud is in this process and
//! nothing waits, so the time is all the processor's.

use std::time::{Duration, Instant};

use cloudlane::internals::Account;
use serde_json::{Map, json};

const SIZES: [usize; 2] = [200, 2_000];
const RUNS: usize = 3;
const TARGET: f64 = 13.0;

/// Each resource has a text of its own around the secret, and every other one reads that back from the last.
fn template(size: usize, password: &str) -> String {
    let resources = (0..size).map(|number| {
        let value = match number % 2 {
            0 => json!({"Fn::Sub": format!("postgres://app:${{Password}}@db-{number}")}),
            _ => json!({"Fn::GetAtt": [format!("P{}", number - 1), "Value"]}),
        };
        (format!("P{number}"), json!({"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": value}}))
    });
    let parameters = json!({"Password": {"Type": "String", "NoEcho": true, "Default": password}});
    json!({"Parameters": parameters, "Resources": resources.collect::<Map<_, _>>()}).to_string()
}

/// A first deploy, and one with a new secret.
async fn cost(size: usize) -> Duration {
    let (account, templates) = (Account::default(), ["first-password", "second-password"].map(|it| template(size, it)));
    let began = Instant::now();
    for template in &templates {
        account.connect().await.deploy(template).await;
    }
    began.elapsed()
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let mut least = [Duration::MAX; 2];
    for _ in 0..RUNS {
        for (least, size) in least.iter_mut().zip(SIZES) {
            *least = cost(size).await.min(*least);
        }
    }
    let ([few, many], [cheap, dear]) = (SIZES, least);
    let growth = dear.div_duration_f64(cheap);
    println!(
        "{few} resources with secrets: {cheap:.2?}; {many}: {dear:.2?}; {growth:.1} times (target: at most {TARGET})"
    );
    assert!(growth <= TARGET);
}
