//! An estimate of a quota that AWS does not publish, made from which calls are throttled.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const MEASURED_OVER: Duration = Duration::from_secs(1);
/// How far under the measured rate to go, so that the service's allowance refills.
const MARGIN: f64 = 0.9;
const LOWEST_RATE: f64 = 1.0;
/// After this long without throttling, the limit is lifted.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Quota {
    /// When each of the latest accepted calls was answered.
    accepted: VecDeque<Instant>,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    since: Instant,
    calls_per_second: f64,
    /// A first guess. A burst shows the size of the service's allowance, not how fast it refills.
    from_burst: bool,
}

impl Quota {
    /// Calls a second, or `None` while nothing is throttled. The rate lingers near the last estimate
    /// and then climbs ever faster, so a true quota is seldom exceeded and a false one soon left.
    pub fn rate(&self, now: Instant) -> Option<f64> {
        let limit = self.limit.filter(|limit| now - limit.since < FORGOTTEN_AFTER)?;
        let seconds = (now - limit.since).as_secs_f64();
        let doubles_after = if limit.from_burst { 2.0 } else { 8.0 };
        Some(limit.calls_per_second * (1.0 + 0.02 * seconds + (seconds / doubles_after).powi(3)))
    }

    pub fn accepted(&mut self, sent: Instant, now: Instant) {
        self.forget_old_calls(now);
        self.accepted.push_back(now);
        if let Some(limit) = self.limit.as_mut().filter(|limit| limit.from_burst && sent < limit.since) {
            limit.calls_per_second = limit.calls_per_second.max(MARGIN * self.accepted.len() as f64);
        }
    }

    pub fn throttled(&mut self, sent: Instant, now: Instant) {
        // A call that was on its way when the rate last fell says nothing about the new rate.
        if self.limit.is_some_and(|limit| sent <= limit.since) {
            return;
        }
        self.forget_old_calls(now);
        let (measured, rate) = (self.accepted.len() as f64 / MEASURED_OVER.as_secs_f64(), self.rate(now));
        let estimate = rate.map_or(measured, |rate| measured.clamp(rate / 2.0, rate));
        let calls_per_second = (MARGIN * estimate).max(LOWEST_RATE);
        self.limit = Some(Limit { since: now, calls_per_second, from_burst: rate.is_none() });
    }

    fn forget_old_calls(&mut self, now: Instant) {
        while self.accepted.pop_front_if(|answered| now - *answered > MEASURED_OVER).is_some() {}
    }
}
