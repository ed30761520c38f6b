//! Sending a call again after a failure that passes.

use std::time::Duration;

use super::withdrawal::counted;
use super::{CallError, Fault};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// About five seconds of pauses.
const FAILURES_ALLOWED: u32 = 7;
/// About a minute of pauses: throttling says that the service is there and will answer in time.
const THROTTLES_ALLOWED: u32 = 20;
/// Long enough to move the state of the largest stack over a slow line.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resend {
    Always,
    /// Only after a failure which shows that the call had no effect.
    IfNotReceived,
}

/// The call must be safe to repeat, since a lost reply is retried.
pub async fn retry<T, F>(attempt: impl FnMut() -> F) -> Result<T, CallError>
where
    F: Future<Output = Result<T, CallError>>,
{
    retry_with(Resend::Always, attempt).await
}

pub async fn retry_with<T, F>(resend: Resend, mut attempt: impl FnMut() -> F) -> Result<T, CallError>
where
    F: Future<Output = Result<T, CallError>>,
{
    let (mut failures, mut throttles, mut may_have_run) = (0, 0, false);
    loop {
        let error = match attempt().await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        may_have_run |= error.may_have_run;
        let (count, allowed) = match error.fault {
            Fault::Throttled => (&mut throttles, THROTTLES_ALLOWED),
            _ => (&mut failures, FAILURES_ALLOWED),
        };
        if !error.is_transient() || *count == allowed || (may_have_run && resend == Resend::IfNotReceived) {
            return Err(CallError { may_have_run, ..error });
        }
        tracing::debug!(fault = ?error.fault, code = error.code, "a call will be sent again");
        let pause = (FIRST_PAUSE * 2_u32.pow(*count)).min(LONGEST_PAUSE);
        *count += 1;
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }
}

/// One attempt, which cannot hang. It is boxed because the SDK's futures take many kilobytes, which
/// every one of thousands of waiting callers would otherwise reserve.
pub fn bounded<T, E: Into<CallError>>(
    call: impl Future<Output = Result<T, E>>,
) -> impl Future<Output = Result<T, CallError>> {
    let call = Box::pin(call);
    counted(async move {
        match tokio::time::timeout(ATTEMPT_TIMEOUT, call).await {
            Ok(reply) => reply.map_err(Into::into),
            Err(elapsed) => Err(CallError::lost(&elapsed)),
        }
    })
}
