//! How long to leave a running operation before looking at it again.

use std::time::Duration;

pub const SHORTEST: Duration = Duration::from_millis(60);
const LONGEST: Duration = Duration::from_secs(15);
/// The first look comes early, since some operations end at once.
const FIRST: Duration = Duration::from_millis(20);
/// The pause as a share of the operation's age, with plenty of looks left and with none.
const DENSE: f64 = 0.02;
const SPARSE: f64 = 0.25;
/// The looks that are left should last until an operation is e³, or twenty, times as old.
const REACH: f64 = 3.0;
/// How much longer the pauses are while no operation of the kind has ever ended so young.
const TOO_EARLY: f64 = 3.0;
const LOOKS_WHERE_LIKELY: u32 = 8;

/// The ages between which the finished operations of one kind ended.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub earliest: Duration,
    pub latest: Duration,
}

impl Ending {
    pub fn widen(&mut self, other: Self) {
        *self = Self { earliest: self.earliest.min(other.earliest), latest: self.latest.max(other.latest) };
    }
}

/// `age` is the operation's age when it was last seen running, and `looks_left` is how many more
/// times the budget could pay for a look at every running operation.
pub fn pause(age: Duration, looks_left: usize, ending: Option<Ending>) -> Duration {
    if age.is_zero() {
        return FIRST;
    }
    let usual = age.mul_f64((REACH / looks_left.max(1) as f64).clamp(DENSE, SPARSE));
    let pause = match ending {
        Some(Ending { earliest, .. }) if age < earliest => usual.mul_f64(TOO_EARLY).min(earliest.saturating_sub(age)),
        Some(Ending { earliest, latest }) if age < latest => {
            usual.min((latest.saturating_sub(earliest) / LOOKS_WHERE_LIKELY).max(age.mul_f64(DENSE)))
        }
        _ => usual,
    };
    pause.clamp(SHORTEST, LONGEST)
}
