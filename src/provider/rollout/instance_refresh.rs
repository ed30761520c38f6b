//! `AutoScalingRollingUpdate`, as an instance refresh.

use async_trait::async_trait;
use jiff::SignedDuration;

use super::{RolloutGoal, RolloutService, RolloutStatus, Start, live_text};
use crate::aws::{Call, CallError, Fault, Service, Session, xml};
use crate::names::{Ticket, Token};
use crate::value::Value;

/// A refresh is authorized as if its caller launched the instances.
pub const PERMISSIONS: &[&str] = &[
    "autoscaling:CancelInstanceRefresh",
    "autoscaling:DescribeInstanceRefreshes",
    "autoscaling:StartInstanceRefresh",
    "ec2:CreateTags",
    "ec2:RunInstances",
    "iam:PassRole",
];

/// CloudFormation's default where it waits for signals. No signal comes here, so the whole pause is taken.
const PAUSE_FOR_SIGNALS: SignedDuration = SignedDuration::from_mins(5);

pub struct InstanceRefresh<'a> {
    pub session: &'a Session,
    pub settings: &'a Value,
    pub group: &'a str,
}

impl InstanceRefresh<'_> {
    fn call(&self, action: &str, fields: &[(&str, &str)]) -> Call {
        Call::query(Service::AutoScaling, action, &[&[("AutoScalingGroupName", self.group)], fields].concat())
    }

    /// Newest first.
    async fn describe(&self, filter: (&str, &str)) -> Result<Vec<xml::Record>, CallError> {
        let reply = self.session.send(&self.call("DescribeInstanceRefreshes", &[filter])).await?;
        xml::records(&reply.text(), "InstanceRefreshes")
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.as_text()
    }

    fn preferences(&self, goal: &RolloutGoal<'_>) -> Vec<(&'static str, String)> {
        let size = ["DesiredCapacity", "MinSize"].into_iter().find_map(|name| live_text(goal.live, name)?.parse().ok());
        let count = |name| self.setting(name)?.parse().ok();
        let (in_service, batch) = (count("MinInstancesInService").unwrap_or(0), count("MaxBatchSize").unwrap_or(1));
        let (least, most) = healthy_percentages(size.unwrap_or(1), in_service, batch);
        let awaits_signals = self.setting("WaitOnResourceSignals").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let pause = self.setting("PauseTime").and_then(|text| text.parse().ok());
        let pause = pause.or(awaits_signals.then_some(PAUSE_FOR_SIGNALS));
        let mut preferences = vec![
            ("Preferences.MinHealthyPercentage", least.to_string()),
            ("Preferences.MaxHealthyPercentage", most.to_string()),
            ("Preferences.SkipMatching", (!goal.replaces_all).to_string()),
            // By default a refresh waits an hour for these, and then fails.
            ("Preferences.ScaleInProtectedInstances", "Refresh".to_owned()),
            ("Preferences.StandbyInstances", "Ignore".to_owned()),
        ];
        preferences.extend(pause.map(|pause| ("Preferences.InstanceWarmup", pause.as_secs().to_string())));
        preferences
    }
}

/// The least and the most of a group that is in service. The service rounds its share of instances up.
fn healthy_percentages(size: u32, in_service: u32, batch: u32) -> (u64, u64) {
    let (size, batch) = (u64::from(size.max(1)), u64::from(batch.max(1)));
    let kept = u64::from(in_service).max(size.saturating_sub(batch));
    let least = kept * 100 / size;
    let least = if (least * size).div_ceil(100) < kept { least + 1 } else { least };
    // With no instance to spare, new ones are launched first.
    if least >= 100 { (100, 100 + (batch * 100 / size).clamp(1, 100)) } else { (least, 100) }
}

fn status_of(refresh: &xml::Record) -> RolloutStatus {
    let field = |name: &str| refresh.get(name).map(String::as_str);
    let status = field("Status").unwrap_or_default();
    match status {
        "Successful" => RolloutStatus::Succeeded,
        "Failed" | "Cancelled" | "RollbackFailed" | "RollbackSuccessful" => {
            RolloutStatus::Failed(format!("{status}: {}", field("StatusReason").unwrap_or("no reason was given")))
        }
        _ => RolloutStatus::Running(format!("{status}, {}% done", field("PercentageComplete").unwrap_or("0"))),
    }
}

#[async_trait]
impl RolloutService for InstanceRefresh<'_> {
    async fn start(&self, _: &Token, goal: &RolloutGoal<'_>) -> Result<Start, CallError> {
        let preferences = self.preferences(goal);
        let fields: Vec<_> = preferences.iter().map(|(name, value)| (*name, value.as_str())).collect();
        match self.session.send(&self.call("StartInstanceRefresh", &fields).once()).await {
            Ok(reply) => xml::text(&reply.text(), "InstanceRefreshId")
                .map(|id| Start::Running(Ticket::new(id)))
                .ok_or_else(|| CallError::new(Fault::Unanswered, "the reply names no instance refresh")),
            Err(error) if error.is("InstanceRefreshInProgress") => Ok(Start::Busy),
            Err(error) => Err(error),
        }
    }

    /// A refresh bears no mark of its caller, but a group has one at a time.
    async fn find(&self, _: &Token) -> Result<Option<Ticket>, CallError> {
        let newest = self.describe(("MaxRecords", "1")).await?.into_iter().next();
        let running = newest.filter(|refresh| matches!(status_of(refresh), RolloutStatus::Running(_)));
        Ok(running.and_then(|refresh| refresh.get("InstanceRefreshId").map(Ticket::new)))
    }

    async fn status(&self, ticket: &Ticket) -> Result<RolloutStatus, CallError> {
        let found = self.describe(("InstanceRefreshIds.member.1", ticket.as_str())).await?;
        let forgotten = || RolloutStatus::Failed("Auto Scaling no longer knows of it".to_owned());
        Ok(found.first().map_or_else(forgotten, status_of))
    }

    async fn stop(&self, _: &Ticket) -> Result<(), CallError> {
        match self.session.send(&self.call("CancelInstanceRefresh", &[])).await {
            Err(error) if !error.is("ActiveInstanceRefreshNotFound") => Err(error),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::healthy_percentages;

    #[test]
    fn counts_become_shares_of_the_group() {
        assert_eq!(healthy_percentages(2, 1, 1), (50, 100));
        assert_eq!(healthy_percentages(10, 2, 3), (70, 100));
        assert_eq!(healthy_percentages(1, 0, 1), (0, 100));
        assert_eq!(healthy_percentages(4, 4, 2), (100, 150));
        assert_eq!(healthy_percentages(0, 1, 1), (100, 200));
    }

    #[test]
    fn no_more_is_taken_out_than_the_policy_allows() {
        for (size, in_service, batch) in (1..400).flat_map(|size| [(size, 0, 1), (size, size / 2, size), (size, 1, 7)])
        {
            let kept = (healthy_percentages(size, in_service, batch).0 * u64::from(size)).div_ceil(100);
            assert!(kept >= u64::from(in_service.max(size.saturating_sub(batch))), "{size} {in_service} {batch}");
        }
    }
}
