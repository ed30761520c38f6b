//! The two loops round a call: through the pages of a list, and until something is so.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A wait ends at most this share of its length late.
const LATENESS: f64 = 0.1;

/// All the items of a list. `page` gets the token that the last page gave, and gives items and the next token.
pub async fn paginate<T, E, F>(mut page: impl FnMut(Option<String>) -> F) -> Result<Vec<T>, E>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), E>>,
{
    let (mut all, mut token) = (Vec::new(), None);
    loop {
        let (items, next) = page(token.clone()).await?;
        all.extend(items);
        // Some services end a list with an empty token, and some by repeating the last.
        match next.filter(|next| !next.is_empty() && Some(next) != token.as_ref()) {
            Some(next) => token = Some(next),
            None => return Ok(all),
        }
    }
}

/// Calls `check` until it gives a value or fails, less often as time passes. The caller sets the time limit.
pub async fn wait_for<T, E, F>(mut check: impl FnMut() -> F) -> Result<T, E>
where
    F: Future<Output = Result<Option<T>, E>>,
{
    let start = Instant::now();
    loop {
        if let Some(value) = check().await? {
            return Ok(value);
        }
        sleep(start.elapsed().mul_f64(LATENESS).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
