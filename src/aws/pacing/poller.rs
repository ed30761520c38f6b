//! Noticing soon, and with few calls, that operations have ended.
//!
//! A status call looks at one operation. A sweep lists everything that runs, a hundred a call, and
//! only what is missing from it needs a status call. Listings may lag, so only a status call is
//! believed to say that an operation has ended.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sdk_cloudcontrol::types::{Operation, OperationStatus, ProgressEvent};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Limiter;
use super::cadence::{self, Ending};
use crate::aws::{CallError, Urgency};
use crate::names::{Ticket, TypeName};

pub const PAGE_SIZE: u8 = 100;
/// What each operation adds to the budget that all of them poll from.
const CALLS_EARNED: usize = 24;
/// In a hurry, operations are looked at as if this many looks were always left, while the quota allows.
const HURRIED_LOOKS: usize = 100;
/// A sweep is worth it if each of its pages saves more than this many status calls.
const PAGE_WORTH: usize = 2;
/// The shares of a known quota that sweeps may take, while other calls wait and while none does.
const CONTESTED_SHARE: f64 = 0.05;
const UNCONTESTED_SHARE: f64 = 0.25;
/// In case the listing is stale, a listed operation gets a status call at this age, and whenever
/// its age has doubled since.
const FIRST_DOUBT: Duration = Duration::from_secs(10);
/// `RetryAfter` is a time on the service's clock, which may be far from ours.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);
/// How long status calls may keep failing, and how long a failed sweep is not tried again.
const OUTAGE: Duration = Duration::from_secs(60);

#[async_trait]
pub trait Requests: Send + Sync {
    async fn status(&self, ticket: &Ticket, urgency: Urgency) -> Result<ProgressEvent, CallError>;

    async fn running(&self, next: Option<String>) -> Result<Page, CallError>;
}

pub struct Page {
    pub events: Vec<ProgressEvent>,
    pub next: Option<String>,
}

pub struct Watch<'a> {
    pub ticket: &'a Ticket,
    pub kind: Kind,
    pub urgency: Urgency,
}

/// Operations of one kind tend to take about as long as each other.
type Kind = (TypeName, Operation);

pub fn has_ended(event: &ProgressEvent) -> bool {
    use OperationStatus::{CancelComplete, Failed, Success};
    matches!(event.operation_status, Some(Success | Failed | CancelComplete))
}

#[derive(Clone)]
pub struct Poller(Arc<Shared>);

struct Shared {
    requests: Arc<dyn Requests>,
    limiter: Limiter,
    state: Mutex<State>,
    /// `None` after a sweep that gave no complete listing.
    listings: watch::Sender<Option<Listing>>,
}

struct Listing {
    asked: Instant,
    running: HashSet<Ticket>,
}

#[derive(Default)]
struct State {
    watched: usize,
    budget: usize,
    is_hurried: bool,
    endings: HashMap<Kind, Ending>,
    sweeps: Sweeps,
    last_sweep: Option<Instant>,
    /// Of the last sweep. It lists the whole account's requests, not only ours.
    pages: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Sweeps {
    #[default]
    Idle,
    UnderWay,
    FailedAt(Instant),
    Refused,
}

impl State {
    fn sweep_cost(&self) -> usize {
        self.pages.max(self.watched.div_ceil(PAGE_SIZE.into())).max(1)
    }

    fn sweeps_pay(&self) -> bool {
        let possible = match self.sweeps {
            Sweeps::Idle | Sweeps::UnderWay => true,
            Sweeps::FailedAt(time) => time.elapsed() > OUTAGE,
            Sweeps::Refused => false,
        };
        possible && self.watched > PAGE_WORTH * self.sweep_cost()
    }

    fn spend(&mut self, calls: usize) {
        self.budget = self.budget.saturating_sub(calls);
    }
}

impl Poller {
    pub fn new(requests: Arc<dyn Requests>, limiter: Limiter) -> Self {
        Self(Arc::new(Shared { requests, limiter, state: Mutex::default(), listings: watch::Sender::new(None) }))
    }

    /// Spends more calls from now on, to notice an end within about 3% of the operation's time.
    pub fn hurry(&self) {
        self.state().is_hurried = true;
    }

    /// The operation's last event, or the error that keeps its status from being read.
    pub async fn wait(&self, watch: Watch<'_>) -> Result<ProgressEvent, CallError> {
        let mut watcher = Watcher::new(self, &watch);
        let mut failing_since = None;
        loop {
            watcher.until_status_call().await;
            self.state().spend(1);
            let asked = Instant::now();
            match self.0.requests.status(watch.ticket, watch.urgency).await {
                Ok(event) if has_ended(&event) => {
                    watcher.ended();
                    return Ok(event);
                }
                Ok(event) => {
                    failing_since = None;
                    watcher.still_runs(asked, retry_after(&event));
                }
                Err(error)
                    if error.is_transient() && failing_since.get_or_insert_with(Instant::now).elapsed() < OUTAGE => {}
                // A new request may be unknown for a moment.
                Err(error) if error.is("RequestTokenNotFoundException") && watcher.started.elapsed() < FIRST_DOUBT => {
                    watcher.still_runs(asked, Duration::ZERO);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// A listing, or the lack of one, is published after every call of this.
    fn ask_for_sweep(&self) {
        let mut state = self.state();
        if state.sweeps != Sweeps::UnderWay {
            state.sweeps = Sweeps::UnderWay;
            tokio::spawn(self.clone().sweep());
        }
    }

    async fn sweep(self) {
        let (last, cost) = {
            let state = self.state();
            (state.last_sweep, state.sweep_cost())
        };
        if let Some(last) = last {
            sleep_until(last + self.pause_for_each_page().mul_f64(cost as f64)).await;
        }
        let asked = Instant::now();
        let listed = self.list().await;
        let mut state = self.state();
        state.last_sweep = Some(asked);
        state.sweeps = match &listed {
            Ok(_) => Sweeps::Idle,
            Err(error) if error.is_transient() => Sweeps::FailedAt(Instant::now()),
            Err(_) => Sweeps::Refused,
        };
        drop(state);
        self.0.listings.send_replace(listed.ok().flatten().map(|running| Listing { asked, running }));
    }

    fn pause_for_each_page(&self) -> Duration {
        let fair = self.0.limiter.scarcity().map(|scarcity| {
            let share = if scarcity.calls_waiting > 0 { CONTESTED_SHARE } else { UNCONTESTED_SHARE };
            Duration::from_secs_f64(1.0 / (share * scarcity.calls_per_second))
        });
        fair.unwrap_or_default().max(cadence::SHORTEST)
    }

    /// `None` if others have so much running that the listing costs more than it saves.
    async fn list(&self) -> Result<Option<HashSet<Ticket>>, CallError> {
        let (mut running, mut next, mut pages) = (HashSet::new(), None, 0);
        loop {
            let page = self.0.requests.running(next).await?;
            let events = page.events.into_iter().filter(|event| !has_ended(event));
            running.extend(events.filter_map(|event| event.request_token).map(Ticket::new));
            (next, pages) = (page.next, pages + 1);
            let mut state = self.state();
            state.spend(1);
            state.pages = pages + usize::from(next.is_some());
            if next.is_none() {
                return Ok(Some(running));
            } else if state.watched <= PAGE_WORTH * state.pages {
                return Ok(None);
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn retry_after(event: &ProgressEvent) -> Duration {
    let time = event.retry_after.and_then(|time| SystemTime::try_from(time).ok());
    time.and_then(|time| time.duration_since(SystemTime::now()).ok()).unwrap_or_default().min(LONGEST_RETRY_AFTER)
}

/// What is known of one operation.
struct Watcher<'a> {
    poller: &'a Poller,
    watch: &'a Watch<'a>,
    listings: watch::Receiver<Option<Listing>>,
    started: Instant,
    last_seen_running: Instant,
    no_status_call_before: Instant,
    listings_trusted_until: Instant,
    /// The last listing lacked it. If it still runs, listings cannot speak for it until one has it.
    unlisted: bool,
}

impl<'a> Watcher<'a> {
    fn new(poller: &'a Poller, watch: &'a Watch<'a>) -> Self {
        let mut state = poller.state();
        state.watched += 1;
        state.budget += CALLS_EARNED;
        let now = Instant::now();
        Self {
            poller,
            watch,
            listings: poller.0.listings.subscribe(),
            started: now,
            last_seen_running: now,
            no_status_call_before: now,
            listings_trusted_until: now + FIRST_DOUBT,
            unlisted: false,
        }
    }

    async fn until_status_call(&mut self) {
        if self.no_status_call_before > Instant::now() {
            sleep_until(self.no_status_call_before).await;
        }
        loop {
            let due = self.next_look();
            let listed_first = tokio::select! {
                biased;
                _ = self.listings.changed() => true,
                () = sleep_until(due) => false,
            };
            if !listed_first {
                if !self.poller.state().sweeps_pay() {
                    return;
                }
                self.poller.ask_for_sweep();
                if self.unlisted || self.listings.changed().await.is_err() {
                    return;
                }
            }
            if self.listing_calls_for_status() {
                return;
            }
        }
    }

    fn next_look(&self) -> Instant {
        let scarce = self.poller.0.limiter.scarcity().is_some();
        let state = self.poller.state();
        let looks_left = if state.sweeps_pay() && !self.unlisted {
            state.budget / state.sweep_cost()
        } else if scarce {
            0
        } else {
            state.budget / state.watched
        };
        let looks_are_cheap = !scarce && (state.sweeps_pay() && !self.unlisted || state.watched <= PAGE_WORTH);
        let looks_left = if state.is_hurried && looks_are_cheap { looks_left.max(HURRIED_LOOKS) } else { looks_left };
        let age = self.last_seen_running - self.started;
        self.last_seen_running + cadence::pause(age, looks_left, state.endings.get(&self.watch.kind).copied())
    }

    fn listing_calls_for_status(&mut self) -> bool {
        let listing = self.listings.borrow_and_update();
        let Some(listing) = listing.as_ref().filter(|listing| listing.asked > self.last_seen_running) else {
            return false;
        };
        if listing.running.contains(self.watch.ticket) {
            (self.last_seen_running, self.unlisted) = (listing.asked, false);
            listing.asked >= self.listings_trusted_until
        } else {
            !std::mem::replace(&mut self.unlisted, true)
        }
    }

    fn still_runs(&mut self, asked: Instant, retry_after: Duration) {
        self.last_seen_running = asked;
        self.no_status_call_before = Instant::now() + retry_after;
        self.listings_trusted_until = asked + (asked - self.started).max(FIRST_DOUBT);
    }

    fn ended(&self) {
        let ending = Ending { earliest: self.last_seen_running - self.started, latest: self.started.elapsed() };
        self.poller.state().endings.entry(self.watch.kind.clone()).or_insert(ending).widen(ending);
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.poller.state().watched -= 1;
    }
}
