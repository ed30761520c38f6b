//! Whole deploys on a paused clock, against a Cloud Control that only keeps time and counts calls.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sdk_cloudcontrol::types::{Operation, OperationStatus, ProgressEvent};
use futures::future::{BoxFuture, FutureExt, Shared, join_all};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::{Limiter, PAGE_SIZE, Page, Poller, Requests, Watch};
use crate::aws::{CallError, Fault, Urgency};
use crate::names::{Ticket, TypeName};

const ROUND_TRIP: f64 = 0.03;

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

#[derive(Clone, Copy, Default)]
struct Behaviour {
    /// Calls a second, and the burst.
    quota: Option<(f64, f64)>,
    listing: Listing,
    others_running: usize,
    retry_after: Option<Duration>,
    status_fault: Option<Fault>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Listing {
    #[default]
    Current,
    Behind(Duration),
    Denied,
}

#[derive(Default)]
struct Ledger {
    /// When each operation starts and ends. Its ticket is its index.
    operations: Vec<(Instant, Instant)>,
    allowance: Option<(f64, Instant)>,
    calls: usize,
    throttled: usize,
    listings: usize,
}

struct Cloud {
    behaviour: Behaviour,
    limiter: Limiter,
    ledger: Mutex<Ledger>,
}

impl Cloud {
    fn new(behaviour: Behaviour) -> Arc<Self> {
        Arc::new(Self { behaviour, limiter: Limiter::default(), ledger: Mutex::default() })
    }

    async fn serve<T>(&self, answer: &impl Fn(&mut Ledger) -> Result<T, CallError>) -> Result<T, CallError> {
        sleep(seconds(ROUND_TRIP / 2.0)).await;
        let reply = self.admit().and_then(|()| answer(&mut self.ledger.lock().unwrap()));
        sleep(seconds(ROUND_TRIP / 2.0)).await;
        reply
    }

    fn admit(&self) -> Result<(), CallError> {
        let mut ledger = self.ledger.lock().unwrap();
        ledger.calls += 1;
        let Some((rate, burst)) = self.behaviour.quota else { return Ok(()) };
        let allowance =
            ledger.allowance.map_or(burst, |(left, at)| burst.min(left + at.elapsed().as_secs_f64() * rate));
        if allowance < 1.0 {
            ledger.throttled += 1;
            return Err(CallError::new(Fault::Throttled, "Rate exceeded"));
        }
        ledger.allowance = Some((allowance - 1.0, Instant::now()));
        Ok(())
    }

    async fn create(&self, duration: f64, urgency: Urgency) -> Ticket {
        let start = |ledger: &mut Ledger| {
            ledger.operations.push((Instant::now(), Instant::now() + seconds(duration)));
            Ok(Ticket::new((ledger.operations.len() - 1).to_string()))
        };
        self.limiter.call(urgency, || self.serve(&start)).await.unwrap()
    }
}

fn event(ticket: impl ToString, status: OperationStatus) -> ProgressEvent {
    ProgressEvent::builder().request_token(ticket.to_string()).operation_status(status).build()
}

#[async_trait]
impl Requests for Cloud {
    async fn status(&self, ticket: &Ticket, urgency: Urgency) -> Result<ProgressEvent, CallError> {
        let answer = |ledger: &mut Ledger| {
            if let Some(fault) = self.behaviour.status_fault {
                return Err(CallError::new(fault, "no status"));
            }
            let (_, end) = ledger.operations[ticket.as_str().parse::<usize>().unwrap()];
            let status = if end <= Instant::now() { OperationStatus::Success } else { OperationStatus::InProgress };
            let mut event = event(ticket, status);
            event.retry_after = self.behaviour.retry_after.map(|delay| (SystemTime::now() + delay).into());
            Ok(event)
        };
        self.limiter.call(urgency, || self.serve(&answer)).await
    }

    async fn running(&self, next: Option<String>) -> Result<Page, CallError> {
        let skipped: usize = next.map_or(0, |next| next.parse().unwrap());
        let answer = |ledger: &mut Ledger| {
            ledger.listings += 1;
            let lag = match self.behaviour.listing {
                Listing::Current => Duration::ZERO,
                Listing::Behind(lag) => lag,
                Listing::Denied => return Err(CallError::new(Fault::Denied, "no listing")),
            };
            let now = Instant::now();
            let ours = ledger.operations.iter().enumerate();
            let ours =
                ours.filter(|(_, (start, end))| (*start + lag..*end + lag).contains(&now)).map(|(index, _)| index);
            let mut running = std::iter::repeat_n(usize::MAX, self.behaviour.others_running).chain(ours).skip(skipped);
            let page = running.by_ref().take(PAGE_SIZE.into());
            let events: Vec<_> = page.map(|ticket| event(ticket, OperationStatus::InProgress)).collect();
            Ok(Page { next: running.next().map(|_| (skipped + events.len()).to_string()), events })
        };
        self.limiter.call(Urgency::GREATEST, || self.serve(&answer)).await
    }
}

fn watch(ticket: &Ticket, urgency: Urgency) -> Watch<'_> {
    Watch { ticket, kind: (TypeName::new("AWS::Test::Thing"), Operation::Create), urgency }
}

#[derive(Clone)]
struct Step {
    seconds: f64,
    after: Vec<usize>,
}

fn independent(count: usize, seconds: f64) -> Vec<Step> {
    vec![Step { seconds, after: Vec::new() }; count]
}

fn chain(count: usize, seconds: f64) -> Vec<Step> {
    (0..count).map(|index| Step { seconds, after: index.checked_sub(1).into_iter().collect() }).collect()
}

/// Most steps are quick and a few slow.
fn random_graph(count: usize, seed: u64) -> Vec<Step> {
    let mut dice = fastrand::Rng::with_seed(seed);
    let step = |index: usize| {
        let inputs = dice.choice([0, 1, 1, 2]).unwrap().min(index);
        let after = (0..inputs).map(|_| dice.usize(..index)).collect();
        Step {
            after,
            seconds: dice.choice([0.4, 0.8, 1.5, 1.5, 2.5, 4.0, 7.0, 14.0]).unwrap() * (0.8 + 0.4 * dice.f64()),
        }
    };
    (0..count).map(step).collect()
}

/// Allows each step one call to start it and one to see it end.
fn critical_path(steps: &[Step]) -> f64 {
    let mut ends: Vec<f64> = Vec::new();
    for step in steps {
        ends.push(step.after.iter().map(|input| ends[*input]).fold(0.0, f64::max) + step.seconds + 2.0 * ROUND_TRIP);
    }
    ends.into_iter().fold(0.0, f64::max)
}

#[derive(Debug)]
struct Cost {
    seconds: f64,
    over_critical_path: f64,
    calls_each: f64,
    share_throttled: f64,
    listings: usize,
}

async fn deploy(behaviour: Behaviour, steps: &[Step]) -> Cost {
    deploy_at_most(steps.len(), behaviour, steps).await
}

async fn deploy_at_most(concurrency: usize, behaviour: Behaviour, steps: &[Step]) -> Cost {
    let (cloud, slots, started) = (Cloud::new(behaviour), Arc::new(Semaphore::new(concurrency)), Instant::now());
    let poller = Poller::new(cloud.clone(), cloud.limiter.clone());
    let mut runs: Vec<Shared<BoxFuture<()>>> = Vec::new();
    for Step { seconds, after } in steps.iter().cloned() {
        let inputs = join_all(after.iter().map(|input| runs[*input].clone()));
        let (cloud, poller, slots) = (cloud.clone(), poller.clone(), slots.clone());
        let run = tokio::spawn(async move {
            inputs.await;
            let _slot = slots.acquire().await;
            let ticket = cloud.create(seconds, Urgency::default()).await;
            poller.wait(watch(&ticket, Urgency::default())).await.unwrap();
        });
        runs.push(run.map(Result::unwrap).boxed().shared());
    }
    join_all(runs).await;
    let (ledger, seconds) = (cloud.ledger.lock().unwrap(), started.elapsed().as_secs_f64());
    Cost {
        seconds,
        over_critical_path: seconds / critical_path(steps),
        calls_each: ledger.calls as f64 / steps.len() as f64,
        share_throttled: ledger.throttled as f64 / ledger.calls as f64,
        listings: ledger.listings,
    }
}

fn quota(rate: f64, burst: f64) -> Behaviour {
    Behaviour { quota: Some((rate, burst)), ..Behaviour::default() }
}

#[tokio::test(start_paused = true)]
async fn a_random_graph_ends_close_to_its_critical_path() {
    for (count, seed) in (0..12).map(|seed| (80, seed)).chain([(30, 1), (30, 2), (300, 1)]) {
        let cost = deploy(Behaviour::default(), &random_graph(count, seed)).await;
        assert!(cost.over_critical_path < 1.03 && cost.calls_each < 24.0, "{count} steps, seed {seed}: {cost:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wide_stack_goes_as_fast_as_its_quota() {
    let shapes = [(25.0, 25.0, 0.08), (5.0, 5.0, 0.12), (10.0, 100.0, 0.14), (25.0, 3.0, 0.12), (100.0, 100.0, 0.12)];
    for (rate, burst, most_throttled) in shapes {
        let cost = deploy(quota(rate, burst), &independent(300, 2.0)).await;
        let two_calls_each = 600.0 / rate;
        assert!(
            cost.seconds < 1.2 * two_calls_each + 1.0 && cost.share_throttled < most_throttled,
            "{rate}, {burst}: {cost:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_quota_is_kept_busy_when_few_operations_may_run_at_once() {
    for concurrency in [50, 100] {
        let cost = deploy_at_most(concurrency, quota(25.0, 25.0), &independent(300, 2.0)).await;
        assert!(cost.seconds < 30.0 && cost.share_throttled < 0.1, "{concurrency}: {cost:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_quota_costs_a_deep_graph_little() {
    let cost = deploy(quota(15.0, 15.0), &random_graph(80, 3)).await;
    assert!(cost.over_critical_path < 1.2 && cost.share_throttled < 0.1, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn a_lone_slow_operation_is_cheap() {
    let cost = deploy(Behaviour::default(), &independent(1, 1200.0)).await;
    assert!(cost.calls_each < 115.0 && cost.seconds < 1216.0, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn in_a_hurry_a_lone_operation_is_noticed_soon() {
    for duration in [8.0, 45.0, 131.0] {
        let (cloud, started) = (Cloud::new(Behaviour::default()), Instant::now());
        let poller = Poller::new(cloud.clone(), cloud.limiter.clone());
        poller.hurry();
        poller.wait(watch(&cloud.create(duration, Urgency::default()).await, Urgency::default())).await.unwrap();
        let calls = cloud.ledger.lock().unwrap().calls;
        assert!(started.elapsed() < seconds(duration * 1.03 + 0.1) && calls < 200, "{duration} s: {calls} calls");
    }
}

#[tokio::test(start_paused = true)]
async fn a_chain_learns_when_its_operations_end() {
    for (duration, bar) in [(0.0, 1.4), (0.5, 1.1), (3.0, 1.04), (40.0, 1.05)] {
        let cost = deploy(Behaviour::default(), &chain(20, duration)).await;
        assert!(cost.over_critical_path < bar && cost.calls_each < 26.0, "{duration} s: {cost:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn thousands_of_operations_take_a_few_calls_each() {
    let cost = deploy_at_most(500, Behaviour::default(), &independent(5000, 3.0)).await;
    assert!(cost.calls_each < 3.0 && cost.seconds < 38.0, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn single_polls_take_over_where_listing_is_denied_or_dear() {
    let denied = Behaviour { listing: Listing::Denied, ..Behaviour::default() };
    let crowded = Behaviour { others_running: 10_000, ..Behaviour::default() };
    for (behaviour, most_listings) in [(denied, 1), (crowded, 60)] {
        let cost = deploy(behaviour, &random_graph(80, 1)).await;
        assert!(cost.listings <= most_listings && cost.over_critical_path < 1.15 && cost.calls_each < 27.0, "{cost:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_lags_is_only_a_hint() {
    let behind = |lag| Behaviour { listing: Listing::Behind(seconds(lag)), ..Behaviour::default() };
    for (lag, bar) in [(0.5, 1.15), (1e6, 1.15)] {
        let cost = deploy(behind(lag), &random_graph(80, 1)).await;
        assert!(cost.over_critical_path < bar && cost.calls_each < 30.0, "{lag} s behind: {cost:?}");
    }
    let cost = deploy(behind(50.0), &independent(10, 60.0)).await;
    assert!(cost.seconds < 105.0, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_up_to_a_bound() {
    let asking = |delay| Behaviour { retry_after: Some(seconds(delay)), ..Behaviour::default() };
    let cost = deploy(asking(10.0), &independent(1, 15.0)).await;
    assert!(cost.calls_each <= 4.0 && cost.seconds < 21.0, "{cost:?}");
    let cost = deploy(asking(86_400.0), &independent(1, 15.0)).await;
    assert!(cost.seconds < 31.0, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn a_status_that_cannot_be_read_ends_the_wait() {
    for (fault, waited) in [(Fault::Denied, 0..1), (Fault::Unanswered, 60..80)] {
        let (cloud, started) =
            (Cloud::new(Behaviour { status_fault: Some(fault), ..Behaviour::default() }), Instant::now());
        let ticket = cloud.create(1.0, Urgency::default()).await;
        let error = Poller::new(cloud.clone(), cloud.limiter.clone()).wait(watch(&ticket, Urgency::default())).await;
        assert_eq!(error.unwrap_err().fault, fault);
        assert!(waited.contains(&started.elapsed().as_secs()), "{fault:?}: {:?}", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn the_most_urgent_call_overtakes_the_queue() {
    let cloud = Cloud::new(quota(10.0, 10.0));
    let crowd = join_all((0..200).map(|_| cloud.create(0.0, Urgency(seconds(1.0)))));
    let urgent = async {
        sleep(seconds(3.0)).await;
        timeout(seconds(0.4), cloud.create(0.0, Urgency(seconds(2.0)))).await
    };
    assert!(tokio::join!(crowd, urgent).1.is_ok());
}

#[tokio::test(start_paused = true)]
async fn optional_calls_are_dropped_while_calls_are_scarce() {
    let cloud = Cloud::new(quota(10.0, 10.0));
    let answer = |_: &mut Ledger| Ok(());
    let optional = || cloud.limiter.call_if_plentiful(Urgency::default(), || cloud.serve(&answer));
    let made = join_all((0..200).map(|_| optional())).await.into_iter().flatten().count();
    assert!(made < 50, "{made}");
    assert!(optional().await.is_none());
    sleep(seconds(60.0)).await;
    assert!(optional().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn cancelled_calls_give_their_places_back() {
    let limiter = Limiter::default();
    let hanging = (0..500).map(|_| limiter.call(Urgency::default(), std::future::pending::<Result<(), CallError>>));
    assert!(timeout(seconds(1.0), join_all(hanging)).await.is_err());
    let next = limiter.call(Urgency::default(), || async { Ok::<_, CallError>(()) });
    assert!(timeout(seconds(0.001), next).await.is_ok());
}
