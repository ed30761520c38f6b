//! `cargo bench --features internals`

mod workload;

use std::num::NonZeroUsize;
use std::time::Duration;

use cloudlane::internals::{self, Account};
use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;
use workload::{TYPE, Workload};

const SIZES: [usize; 2] = [500, 5_000];

/// Its clock jumps whenever every task waits, so an operation of minutes takes no time.
fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn parsing(criterion: &mut Criterion) {
    for size in SIZES {
        let template = Workload::new(size).template("v1");
        criterion.bench_function(&format!("parse/{size}"), |bencher| bencher.iter(|| internals::parse(&template)));
    }
}

fn planning(criterion: &mut Criterion) {
    for size in SIZES {
        let (workload, runtime) = (Workload::new(size), runtime());
        let (same, edited) = (workload.template("v1"), workload.template("v2"));
        let sandbox = runtime.block_on(Account::default().connect());
        let first = runtime.block_on(sandbox.prepare(&same));
        runtime.block_on(sandbox.deploy(&same));
        let [unchanged, all_changed] = [&same, &edited].map(|template| runtime.block_on(sandbox.prepare(template)));
        for (name, planning, changes) in
            [("first", first, size), ("unchanged", unchanged, 0), ("all changed", all_changed, size)]
        {
            criterion.bench_function(&format!("plan/{name}/{size}"), |bencher| {
                bencher.iter(|| assert_eq!(planning.plan(), changes))
            });
        }
        criterion.bench_function(&format!("text to plan/{size}"), |bencher| {
            bencher.iter(|| runtime.block_on(sandbox.prepare(&edited)))
        });
    }
}

fn patching(criterion: &mut Criterion) {
    let topic = |number: usize, note: &str| json!({"DisplayName": number.to_string(), "Tags": [{"Key": "team", "Value": "shop"}, {"Key": "note", "Value": note}]});
    for size in SIZES {
        let (pairs, changed) =
            (Vec::from_iter((0..size).map(|number| (topic(number, "v1"), topic(number, "v2")))), ["/Tags".to_owned()]);
        criterion.bench_function(&format!("patch/{size}"), |bencher| {
            bencher.iter(|| {
                assert!(pairs.iter().all(|(before, after)| internals::patch(TYPE, before, after, &changed) == 1))
            });
        });
    }
}

fn scheduling(criterion: &mut Criterion) {
    for size in SIZES {
        let (graph, runtime) = (Workload::new(size).graph(), runtime());
        criterion.bench_function(&format!("schedule/{size}"), |bencher| {
            bencher.iter(|| assert!(runtime.block_on(internals::schedule(&graph))));
        });
    }
}

/// Measures time on the cloud's clock, not the processor's.
fn deploying(criterion: &mut Criterion) {
    const RESOURCES: usize = 80;
    let workload = Workload::new(RESOURCES);
    let strategies = [
        ("graph", workload.template("v1"), NonZeroUsize::MAX),
        ("level by level", workload.template_in_levels(), NonZeroUsize::MAX),
        ("one at a time", workload.template("v1"), NonZeroUsize::MIN),
    ];
    let mut group = criterion.benchmark_group("deploy");
    group.sampling_mode(SamplingMode::Flat);
    for (name, template, concurrency) in &strategies {
        let deploy = async || {
            let account =
                Account::default().with_round_trip(Duration::from_millis(30)).with_durations(Workload::duration);
            let (sandbox, began) = (account.connect().await.with_concurrency(*concurrency), Instant::now());
            sandbox.deploy(template).await;
            began.elapsed()
        };
        group.bench_function(BenchmarkId::new(*name, RESOURCES), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| runtime().block_on(deploy())).sum());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(3));
    targets = parsing, planning, patching, scheduling, deploying
}
criterion_main!(benches);
