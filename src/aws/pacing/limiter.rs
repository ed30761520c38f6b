//! Lets calls go in order of urgency, as fast as the quota allows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::quota::Quota;
use crate::aws::retry::{Resend, bounded, retry_with};
use crate::aws::{CallError, Fault, Urgency};

const FEWEST_IN_FLIGHT: usize = 32;
const MOST_IN_FLIGHT: usize = 128;
/// This many accepted calls make room for one more in flight.
const CALLS_PER_PLACE: usize = 8;
/// Timers fire late. Turns missed by up to this much are made up for.
const CATCH_UP: Duration = Duration::from_millis(10);

#[derive(Clone, Default)]
pub struct Limiter(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Most urgent first, then in order of arrival.
    waiting: BTreeMap<Place, Waiter>,
    arrivals: u64,
    in_flight: usize,
    accepted_in_a_row: usize,
    quota: Quota,
    /// When the last call had its turn, while a rate is in force.
    last_turn: Option<Instant>,
    alarm: Option<Instant>,
}

type Place = (Reverse<Urgency>, u64);

struct Waiter {
    need: Need,
    turn: oneshot::Sender<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Optional,
}

/// How the quota presses, once throttling has shown that there is one.
#[derive(Clone, Copy)]
pub struct Scarcity {
    pub calls_per_second: f64,
    pub calls_waiting: usize,
}

impl Limiter {
    /// Retries the call. Each attempt takes a turn of its own.
    pub async fn call<T, E, F>(&self, urgency: Urgency, call: impl Fn() -> F) -> Result<T, CallError>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        self.call_with(Resend::Always, urgency, call).await
    }

    pub async fn call_with<T, E, F>(
        &self,
        resend: Resend,
        urgency: Urgency,
        call: impl Fn() -> F,
    ) -> Result<T, CallError>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        let no_turn = || Err(CallError::new(Fault::Throttled, "the call got no turn"));
        retry_with(resend, || async { self.attempt(urgency, Need::Required, &call).await.unwrap_or_else(no_turn) })
            .await
    }

    /// One attempt, or none if calls become scarce before its turn.
    pub async fn call_if_plentiful<T, E, F>(
        &self,
        urgency: Urgency,
        call: impl FnOnce() -> F,
    ) -> Option<Result<T, CallError>>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        self.attempt(urgency, Need::Optional, call).await
    }

    pub fn scarcity(&self) -> Option<Scarcity> {
        let state = self.state();
        let calls_per_second = state.quota.rate(Instant::now())?;
        Some(Scarcity { calls_per_second, calls_waiting: state.waiting.len() })
    }

    async fn attempt<T, E, F>(
        &self,
        urgency: Urgency,
        need: Need,
        call: impl FnOnce() -> F,
    ) -> Option<Result<T, CallError>>
    where
        E: Into<CallError>,
        F: Future<Output = Result<T, E>>,
    {
        let mut claim = self.join(urgency, need)?;
        claim.granted = (&mut claim.turn).await.is_ok();
        if !claim.granted {
            return None;
        }
        let sent = Instant::now();
        let reply = bounded(call()).await;
        self.state().learn(sent, reply.as_ref().err().map(|error| error.fault));
        Some(reply)
    }

    fn join(&self, urgency: Urgency, need: Need) -> Option<Claim<'_>> {
        let mut state = self.state();
        if need == Need::Optional && state.quota.rate(Instant::now()).is_some() {
            return None;
        }
        let (sender, turn) = oneshot::channel();
        state.arrivals += 1;
        let place = (Reverse(urgency), state.arrivals);
        state.waiting.insert(place, Waiter { need, turn: sender });
        self.give_turns(&mut state);
        Some(Claim { limiter: self, place, turn, granted: false })
    }

    fn give_turns(&self, state: &mut State) {
        let now = Instant::now();
        let room = (FEWEST_IN_FLIGHT + state.accepted_in_a_row / CALLS_PER_PLACE).min(MOST_IN_FLIGHT);
        while state.in_flight < room && !state.waiting.is_empty() {
            if let Some(rate) = state.quota.rate(now) {
                let turn = state.last_turn.map_or(now, |last| last + Duration::from_secs_f64(1.0 / rate));
                if turn > now {
                    return self.set_alarm(state, turn);
                }
                state.last_turn = Some(if now - turn > CATCH_UP { now } else { turn });
            }
            if state.waiting.pop_first().is_some_and(|(_, waiter)| waiter.turn.send(()).is_ok()) {
                state.in_flight += 1;
            }
        }
    }

    fn set_alarm(&self, state: &mut State, time: Instant) {
        // The rate creeps up all the time, which must not set an alarm for every caller.
        if state.alarm.is_some_and(|alarm| alarm <= time + CATCH_UP) {
            return;
        }
        state.alarm = Some(time);
        let limiter = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep_until(time).await;
            let mut state = limiter.state();
            state.alarm.take_if(|alarm| *alarm == time);
            limiter.give_turns(&mut state);
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn learn(&mut self, sent: Instant, fault: Option<Fault>) {
        let now = Instant::now();
        match fault {
            Some(Fault::Throttled) => {
                if self.quota.rate(now).is_none() {
                    self.waiting.retain(|_, waiter| waiter.need == Need::Required);
                    self.last_turn = Some(now);
                }
                self.accepted_in_a_row = 0;
                self.quota.throttled(sent, now);
            }
            Some(Fault::Credentials | Fault::Unreachable | Fault::Unanswered) => {}
            None | Some(Fault::Denied | Fault::Refused) => {
                self.accepted_in_a_row += 1;
                self.quota.accepted(sent, now);
            }
        }
    }
}

/// A place in the queue, and then in flight. Dropping it frees either, so a caller may be cancelled.
struct Claim<'a> {
    limiter: &'a Limiter,
    place: Place,
    turn: oneshot::Receiver<()>,
    granted: bool,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = self.limiter.state();
        state.waiting.remove(&self.place);
        if self.granted || self.turn.try_recv().is_ok() {
            state.in_flight -= 1;
            // Claims are also dropped while the runtime shuts down, when no alarm can be set.
            if tokio::runtime::Handle::try_current().is_ok() {
                self.limiter.give_turns(&mut state);
            }
        }
    }
}
