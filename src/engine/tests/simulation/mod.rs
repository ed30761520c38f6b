//! Seeded lifecycles: random graphs and edits, in one stack or two, with changes made by hand,
//! under random failures, lagging reads, kills, interrupts and pauses.
//!
//! `SIMULATION_LIFECYCLES` sets how many are run, and `SIMULATION_SEED` the first seed.

mod checks;
mod design;
mod lag;
mod life;
mod truth;
mod weather;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::life::Life;
use super::world::World;

const LIFECYCLES: u64 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Weather {
    Calm,
    Stormy,
}

#[test]
fn any_sequence_of_edits_converges() {
    each_seed(LIFECYCLES / 4, Weather::Calm);
}

#[test]
fn nothing_is_lost_under_faults_and_kills() {
    each_seed(LIFECYCLES, Weather::Stormy);
}

fn each_seed(lifecycles: u64, weather: Weather) {
    let setting = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = setting("SIMULATION_SEED");
    let count = setting("SIMULATION_LIFECYCLES").or(first.map(|_| 1)).unwrap_or(lifecycles);
    for seed in (first.unwrap_or(0)..).take(count.try_into().unwrap()) {
        // The engine's own jitter comes from this thread's generator.
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let world = runtime.block_on(async { World::new() });
        let lived = catch_unwind(AssertUnwindSafe(|| runtime.block_on(Life::new(&world, seed, weather).live())));
        assert!(lived.is_ok(), "{}\nreplay with SIMULATION_SEED={seed} cargo test --lib simulation", world.printed());
    }
}
