//! Giving up a mutation that has not gone out yet.
//!
//! A call may wait a long time for its turn, or be throttled again and again. Until one of its
//! attempts may have taken effect, dropping it leaves nothing to find out.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use tokio_util::sync::CancellationToken;

use super::CallError;

tokio::task_local! {
    /// How many attempts of the work in hand are under way, or may have taken effect.
    static SENT: Cell<usize>;
}

/// `None` if `cancel` fired while no call of `work` had got through. After one has, it runs to its end.
pub async fn unless_withdrawn<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    let (mut work, mut cancelled) = (pin!(work), pin!(cancel.cancelled()));
    let watched = poll_fn(|context| {
        let is_cancelled = cancel.is_cancelled() || cancelled.as_mut().poll(context).is_ready();
        let is_withdrawn = || is_cancelled && SENT.try_with(Cell::get).is_ok_and(|sent| sent == 0);
        if is_withdrawn() {
            return Poll::Ready(None);
        }
        match work.as_mut().poll(context) {
            Poll::Pending if is_withdrawn() => Poll::Ready(None),
            polled => polled.map(Some),
        }
    });
    SENT.scope(Cell::new(0), watched).await
}

/// One attempt at a call, as [`unless_withdrawn`] counts them.
pub(super) async fn counted<T>(attempt: impl Future<Output = Result<T, CallError>>) -> Result<T, CallError> {
    SENT.try_with(|sent| sent.update(|count| count + 1)).ok();
    let reply = attempt.await;
    if reply.as_ref().is_err_and(|error| !error.may_have_run) {
        SENT.try_with(|sent| sent.update(|count| count.saturating_sub(1))).ok();
    }
    reply
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aws::Fault;
    use crate::aws::retry::{bounded, retry};

    /// The result and the number of attempts, when the first attempt fails so and is then cancelled.
    async fn cancelled_after(fault: Fault) -> (bool, usize) {
        let (cancel, attempts) = (CancellationToken::new(), Cell::new(0));
        let attempt = async || {
            attempts.update(|count| count + 1);
            cancel.cancel();
            if attempts.get() == 1 { Err(CallError::new(fault, "no")) } else { Ok(()) }
        };
        (unless_withdrawn(&cancel, retry(|| bounded(attempt()))).await.is_some(), attempts.get())
    }

    #[tokio::test(start_paused = true)]
    async fn a_throttled_call_is_withdrawn_and_one_that_may_have_run_is_not() {
        assert_eq!(cancelled_after(Fault::Throttled).await, (false, 1));
        assert_eq!(cancelled_after(Fault::Unanswered).await, (true, 2));
    }
}
