//! One lifecycle: six rounds of an edit and a run, and then a destroy.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::Weather;
use super::checks::{check_matches, check_nothing_is_lost};
use super::design::{Design, SECRET_NAME};
use super::truth::{Shown, Snapshot, change_by_hand};
use super::weather::{Latecomers, brew, clear_skies};
use crate::engine::Job;
use crate::engine::tests::templates::SECRET;
use crate::engine::tests::world::{Ran, World, key};
use crate::local::controls::Key;
use crate::names::Identifier;
use crate::provider::ProviderId;
use crate::state::{RunOutcome, State};

const ROUNDS: usize = 6;
const SECRET_TEXT: &str = "hush-hush";
const FLAGS: &[&str] = &["--replace", "--force-stateful-recreation"];
const REVERT: &str = "--revert-drift";

pub struct Life<'w> {
    world: &'w World,
    rng: Rng,
    weather: Weather,
    stacks: &'static [&'static str],
    /// Whether some of its runs have `--fast`.
    changes_routes: bool,
    secret: Identifier,
    designs: Vec<Design>,
    /// The design that the account is known to match.
    settled: Option<Design>,
    changed_by_hand: BTreeSet<Identifier>,
    taken_down: BTreeSet<Identifier>,
}

impl<'w> Life<'w> {
    pub fn new(world: &'w World, seed: u64, weather: Weather) -> Self {
        world.cloud.seed(seed);
        // Parsing them anew for every run would take most of the time.
        world.deny_schemas();
        clear_skies(world);
        let stacks: &[&str] = if seed % 3 == 2 { &["base", "app"] } else { &["app"] };
        Self {
            world,
            rng: Rng::with_seed(seed),
            weather,
            stacks,
            changes_routes: seed % 4 == 1,
            secret: world.cloud.plant(SECRET, json!({"Name": SECRET_NAME, "SecretString": SECRET_TEXT})),
            designs: Vec::new(),
            settled: None,
            changed_by_hand: BTreeSet::new(),
            taken_down: BTreeSet::new(),
        }
    }

    pub async fn live(mut self) {
        for round in 0..ROUNDS {
            self.meddle(round);
            self.round(round).await;
        }
        let (world, printed_before) = (self.world, self.world.printed().len());
        world.run(&self.destroy()).await.assert_ok();
        settle_doubts(world, &[], printed_before);
        assert_eq!(world.inventory().await, [SECRET]);
        assert!(!world.leaked(SECRET_TEXT), "a secret leaked");
    }

    fn meddle(&mut self, round: usize) {
        if self.rng.u8(..3) == 0 {
            let rotated = format!("{SECRET_TEXT}-{round}");
            self.world.cloud.edit(SECRET, self.secret.as_str(), |model| model["SecretString"] = rotated.into());
        }
        if self.rng.bool() {
            self.changed_by_hand.extend(change_by_hand(self.world, &mut self.rng));
        }
    }

    async fn round(&mut self, round: usize) {
        let world = self.world;
        let is_fast = self.changes_routes && self.rng.bool();
        world.set_speed(|speed| (speed.fast, speed.iam_wait) = (is_fast, Duration::from_millis(100)));
        let stormy = self.weather == Weather::Stormy && self.rng.u8(..5) > 0;
        let (before, printed_before) = (Snapshot::of(world), world.printed().len());
        let mut states = self.states().await;

        // A run that stops dead at some moment, loses its lock, and wakes up after the next one.
        let sleepers_job = (stormy && self.rng.u8(..4) == 0).then(|| self.next_design().deploy(FLAGS));
        let mut sleeper = sleepers_job.as_ref().map(|job| Box::pin(world.run(job)));
        if let Some(run) = &mut sleeper {
            let has_ended = tokio::time::timeout(Duration::from_millis(self.rng.u64(..900)), run).await.is_ok();
            world.expire_locks().await;
            self.settled = None;
            let paused_at = self.states().await;
            // Nothing can stop a direct call that is on its way, so such a run is killed instead.
            let mut open = paused_at.iter().flat_map(|state| state.pending.values());
            sleeper.take_if(|_| has_ended || open.any(|operation| operation.provider == Some(ProviderId::Fast)));
            states.extend(paused_at);
        }

        let design = self.next_design();
        let optional = ["--no-rollback", REVERT].into_iter().filter(|_| self.rng.u8(..4) == 0);
        let flags: Vec<&str> = optional.chain(FLAGS.iter().copied()).collect();
        let destroys = stormy && self.rng.u8(..if sleeper.is_some() { 3 } else { 10 }) == 0;
        let resumed = states.iter().flat_map(|state| state.pending.keys()).map(ToString::to_string).collect();
        let latecomers = if stormy { brew(world, &mut self.rng, resumed) } else { Latecomers::default() };
        let ran = world.run(&if destroys { self.destroy() } else { design.deploy(&flags) }).await;
        clear_skies(world);
        world.print(&format!("round {round}, {flags:?}, fast {is_fast}: {ran:?} of {}", json!(design.templates())));
        let latecomers = latecomers.lock().unwrap().clone();
        assert!(latecomers.is_empty(), "these were sent after an interrupt: {latecomers:?}");

        if flags.contains(&REVERT) && !stormy && ran.error.is_none() {
            self.changed_by_hand.clear();
        }
        self.settle_on((!destroys).then_some(design), &ran);
        if let Some(run) = sleeper {
            states.extend(self.states().await);
            self.wake(run).await;
        }
        let met_doubt = settle_doubts(world, &self.states().await, printed_before);
        assert!(stormy || met_doubt || ran.error.is_none(), "a run without faults failed");

        world.inventory().await;
        let now = self.states().await;
        let shown = Shown { plans: world.shown_plans(), states: [states, now.clone()].concat() };
        before.check_only_changed_as(&shown, world);
        self.taken_down.extend(shown.taken_down());
        check_nothing_is_lost(world, &now, &self.taken_down);
        if let Some(design) = &self.settled {
            check_matches(world, design, &self.changed_by_hand).await;
        }
    }

    /// One that had not taken its locks yet goes on to deploy. Any other must change nothing.
    async fn wake(&mut self, sleeper: impl Future<Output = Ran>) {
        let woke = sleeper.await;
        self.world.print(&format!("the sleeper woke: {woke:?}"));
        let lost_its_lock = woke.error.is_some_and(|error| error.to_string().contains("taken over"));
        if !lost_its_lock {
            self.settled = None;
        }
    }

    fn settle_on(&mut self, deployed: Option<Design>, ran: &Ran) {
        self.settled = match (&ran.error, ran.outcomes.as_slice()) {
            (Some(error), _) if error.to_string().contains("the bucket did not answer") => None,
            (None, _) if !ran.killed => deployed,
            (
                Some(_),
                [RunOutcome::RolledBack] | [RunOutcome::RolledBack, RunOutcome::RolledBack | RunOutcome::Skipped],
            ) => self.settled.take(),
            _ => None,
        };
    }

    /// An edit of the last design, or now and then of an earlier one.
    fn next_design(&mut self) -> Design {
        let base = if self.rng.u8(..4) == 0 { self.rng.choice(&self.designs) } else { self.designs.last() };
        let edits = if base.is_none() { 8 } else { self.rng.usize(..4) };
        let mut design = base.cloned().unwrap_or_else(|| Design::new(self.stacks));
        (0..edits).for_each(|_| design.edit(&mut self.rng));
        self.designs.push(design.clone());
        design
    }

    fn destroy(&self) -> Job {
        Job::Destroy { stacks: self.stacks.iter().copied().map(key).collect(), skip_final_snapshot: false }
    }

    async fn states(&self) -> Vec<State> {
        futures::future::join_all(self.stacks.iter().map(|name| self.world.state(name))).await
    }
}

/// Deletes, as its owner would, each resource that a run said it could not prove to be its own.
/// A stale read may raise the doubt about one that is gone, and a rollback may then use its name.
fn settle_doubts(world: &World, states: &[State], printed_before: usize) -> bool {
    let printed = world.printed().split_off(printed_before);
    let is_doubted = |key: &Key| {
        printed.lines().any(|line| line.starts_with(&format!("{} exists, but may be older", key.identifier)))
    };
    let is_held = |key: &Key| {
        states.iter().flat_map(State::records).any(|(_, held)| held.is_same_resource(&key.type_name, &key.identifier))
    };
    let doubted: Vec<Key> =
        world.cloud.resources().into_keys().filter(|key| is_doubted(key) && !is_held(key)).collect();
    doubted.iter().for_each(|key| world.cloud.remove(key.type_name.as_str(), key.identifier.as_str()));
    !doubted.is_empty()
}
