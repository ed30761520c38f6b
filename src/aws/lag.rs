//! Reads that lag behind writes.
//!
//! AWS's control planes are eventually consistent: for a moment, a read may miss a new resource or
//! show an old value. So an answer that would make us skip or forget something is asked for again.

use std::time::Duration;

use tokio::time::sleep;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// How long a surprising answer is doubted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The answer may well be true. Most lags are over in under a second.
    Brief,
    /// The answer contradicts a write that has just succeeded.
    Lasting,
}

impl Doubt {
    /// The pauses before each further read: 1.4 s or 12 s in all.
    pub fn pauses(self) -> impl Iterator<Item = Duration> {
        let count = match self {
            Self::Brief => 3,
            Self::Lasting => 7,
        };
        std::iter::successors(Some(FIRST_PAUSE), |pause| Some((*pause * 2).min(LONGEST_PAUSE))).take(count)
    }

    /// The first answer that is not surprising, or else the last.
    pub async fn reread<T, F>(self, read: impl Fn() -> F, is_surprising: impl Fn(&T) -> bool) -> T
    where
        F: Future<Output = T>,
    {
        for pause in self.pauses() {
            let answer = read().await;
            if !is_surprising(&answer) {
                return answer;
            }
            drop(answer);
            sleep(pause).await;
        }
        read().await
    }
}
