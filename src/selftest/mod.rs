//! Tries, on a real account, each assumption about AWS that the engine's safety or speed rests on.
//!
//! A trial uses the engine's own providers and store wherever it can, so that it tests the code
//! that a deploy runs.

mod assumptions;
mod handlers;
mod lab;
mod register;
mod routes;
mod specimens;
mod storage;
#[cfg(test)]
mod tests;
mod timing;
mod tokens;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use lab::NAME_PREFIX;
pub use verdict::{Finding, Verdict};

use self::assumptions::{ASSUMPTIONS, Assumption};
use self::lab::{Lab, is_denial};
use self::register::{Made, Register};
use self::verdict::{Doubt, anonymised};
use crate::accounts::Regional;
use crate::error::Result;

pub struct Selftest<'a> {
    pub regional: &'a Regional,
    /// The caller's ARN.
    pub caller: &'a str,
    /// How long the engine gives IAM to spread.
    pub iam_wait: Duration,
    /// Ends the trials. What they made is still removed.
    pub interrupt: &'a CancellationToken,
    pub on_finding: &'a dyn Fn(&Finding),
}

pub struct Report {
    pub findings: Vec<Finding>,
    /// What could not be removed, and why. The next self-test tries again.
    pub leftovers: Vec<String>,
}

impl Selftest<'_> {
    pub async fn run(&self) -> Result<Report> {
        let Regional { backend, environment, .. } = self.regional;
        let register = Register::open(Arc::clone(backend.store()), environment, self.caller).await?;
        let lab = Lab::new(self.regional, &register, self.iam_wait);
        let findings = join_all(ASSUMPTIONS.iter().map(|assumption| self.try_out(assumption, &lab))).await;

        let left = remove_resources(&lab).await;
        let mut leftovers: Vec<String> =
            left.iter().map(|(made, why)| format!("{} {}: {why}", made.type_name, made.identifier)).collect();
        let objects = remove_objects(&lab).await;
        let closed = register.close(left.into_keys().collect()).await;
        leftovers.extend([objects, closed].into_iter().filter_map(Result::err).map(|error| error.to_string()));
        Ok(Report { findings, leftovers: leftovers.iter().map(|text| anonymised(text)).collect() })
    }

    async fn try_out(&self, assumption: &Assumption, lab: &Lab<'_>) -> Finding {
        let start = Instant::now();
        let trial = self.interrupt.run_until_cancelled((assumption.trial)(lab)).await;
        let (verdict, detail) = match trial.unwrap_or_else(|| Err(Doubt::Untested("interrupted".into()))) {
            Ok(seen) => (Verdict::Holds, seen),
            Err(Doubt::Broken(seen)) => (Verdict::Broken, seen),
            Err(Doubt::Untested(why)) => (Verdict::Untested, why),
        };
        let finding = Finding {
            assumption: assumption.claim,
            verdict,
            detail: anonymised(&detail),
            took: start.elapsed(),
            advice: (verdict == Verdict::Broken).then_some(assumption.advice),
        };
        (self.on_finding)(&finding);
        finding
    }
}

/// Gives what is left, with the reason. What others are attached to goes last.
async fn remove_resources(lab: &Lab<'_>) -> BTreeMap<Made, String> {
    let listed = lab.register.listed().await.into_iter();
    let (bases, others): (BTreeSet<Made>, _) =
        listed.partition(|made| specimens::BASES.contains(&made.type_name.as_str()));
    let mut left = BTreeMap::new();
    for group in [others, bases] {
        let removals = group.into_iter().map(async |made| {
            let failure = lab.remove(&made).await.err()?;
            let was_never_made = is_denial(&failure) && lab.refused.borrow().contains(&made);
            (!was_never_made).then_some((made, failure.message))
        });
        left.extend(join_all(removals).await.into_iter().flatten());
    }
    left
}

async fn remove_objects(lab: &Lab<'_>) -> Result<()> {
    let (store, folder) = (lab.store(), lab.scratch_folder());
    for name in store.list(&folder).await? {
        store.delete(&format!("{folder}/{name}"), None).await?;
    }
    Ok(())
}
