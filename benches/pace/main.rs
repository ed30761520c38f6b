//! `cargo bench --features internals --bench pace`: how long three everyday stacks take on the local
//! cloud at AWS's pace. The clock is simulated, so the figures do not depend on the machine.

use std::time::Duration;

use cloudlane::internals::{Account, Speed};
use tokio::time::Instant;

const STACKS: [(&str, &str); 3] = [
    ("serverless", include_str!("serverless.yaml")),
    ("wide", include_str!("wide.yaml")),
    ("servers", include_str!("servers.yaml")),
];

async fn seconds(run: impl Future<Output = ()>) -> String {
    let start = Instant::now();
    run.await;
    format!("{:.1} s", start.elapsed().as_secs_f64())
}

/// The times of a first deploy, of new code if the stack has any, and of a destroy.
async fn life_of(template: &str, speed: Speed) -> [String; 3] {
    let sandbox = Account::at_aws_pace().connect().await.with_speed(speed);
    let deploy = seconds(sandbox.deploy(template)).await;
    if speed.no_wait {
        return [deploy, String::new(), String::new()];
    }
    // State times the IAM wait by the wall clock, which is not simulated. By now it has passed.
    let sandbox = sandbox.with_speed(Speed { iam_wait: Duration::ZERO, ..speed });
    let edited = template.replace("Default: first", "Default: second");
    let new_code = if edited == template { String::new() } else { seconds(sandbox.deploy(&edited)).await };
    [deploy, new_code, seconds(sandbox.destroy()).await]
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let usual = Speed::default();
    let modes = [
        ("no early starts", Speed { early_starts: false, ..usual }),
        ("default", usual),
        ("--fast", Speed { fast: true, ..usual }),
        ("--fast --no-wait", Speed { fast: true, no_wait: true, ..usual }),
    ];
    println!("{:<12}{:<18}{:>8}{:>10}{:>9}", "stack", "mode", "deploy", "new code", "destroy");
    for (stack, template) in STACKS {
        for (mode, speed) in modes {
            let [deploy, new_code, destroy] = life_of(template, speed).await;
            println!("{stack:<12}{mode:<18}{deploy:>8}{new_code:>10}{destroy:>9}");
        }
    }
}
