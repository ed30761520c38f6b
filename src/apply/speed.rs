//! The choices that trade one kind of waiting for another.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Speed {
    /// `--fast`: go straight to a resource's service where a provider for that exists.
    pub fast: bool,
    /// Readers start once a resource is usable, though its operation still runs.
    pub early_starts: bool,
    /// `--no-wait`: leave running what nothing in the run needs.
    pub no_wait: bool,
    /// How long a change in IAM is given to reach other services, since no call can tell.
    pub iam_wait: Duration,
}

impl Default for Speed {
    fn default() -> Self {
        Self { fast: false, early_starts: true, no_wait: false, iam_wait: Duration::from_secs(15) }
    }
}
