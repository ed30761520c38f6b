//! The variables that set how long a run waits, and how fast the local cloud is.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::context::variable;
use crate::apply::Speed;
use crate::error::{Error, Result};

const IAM_WAIT_SECONDS: RangeInclusive<f64> = 0.0..=3600.0;
const LOCAL_PACE: RangeInclusive<f64> = 0.0..=100.0;

/// `pace` is the share of AWS's time that the cloud takes, and scales the usual wait for IAM.
pub fn with_variables(speed: Speed, pace: f64) -> Result<Speed> {
    let iam_wait = number("CLOUDLANE_IAM_WAIT_SECONDS", IAM_WAIT_SECONDS)?.map(Duration::from_secs_f64);
    let early_starts = match variable("CLOUDLANE_EARLY_STARTS").as_deref().map(str::trim) {
        None => speed.early_starts,
        Some("on" | "true" | "1") => true,
        Some("off" | "false" | "0") => false,
        Some(text) => {
            return Err(Error::bad_input(format!("CLOUDLANE_EARLY_STARTS is {text:?}")).help("set it to on or off"));
        }
    };
    Ok(Speed { early_starts, iam_wait: iam_wait.unwrap_or(speed.iam_wait.mul_f64(pace)), ..speed })
}

pub fn local_pace() -> Result<Option<f64>> {
    number("CLOUDLANE_LOCAL_PACE", LOCAL_PACE)
}

fn number(name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
    let Some(text) = variable(name) else { return Ok(None) };
    match text.trim().parse() {
        Ok(number) if range.contains(&number) => Ok(Some(number)),
        _ => Err(Error::bad_input(format!("{name} is {text:?}")).help(format!(
            "set it to a number from {} to {}, such as 0.5",
            range.start(),
            range.end()
        ))),
    }
}
