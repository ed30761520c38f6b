//! A resource's `UpdatePolicy`: what of it is carried out, and what is not.

use jiff::SignedDuration;

use super::Step;
use super::scope::Scope;
use crate::catalog::Schema;
use crate::stack::{RolloutKind, UpdatePolicy};
use crate::template::tree::{Entry, Span};
use crate::value::Value;

/// An update leaves a size that the template did not change as it is, which is all that this asks for.
const ALWAYS_HONOURED: &str = "AutoScalingScheduledAction";

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Count,
    Duration,
    Name,
    OptionalName,
    NotHonoured,
}

fn settings_of(kind: RolloutKind) -> &'static [(&'static str, Setting)] {
    match kind {
        RolloutKind::InstanceRefresh => &[
            ("MaxBatchSize", Setting::Count),
            ("MinActiveInstancesPercent", Setting::NotHonoured),
            ("MinInstancesInService", Setting::Count),
            ("MinSuccessfulInstancesPercent", Setting::NotHonoured),
            ("PauseTime", Setting::Duration),
            ("SuspendProcesses", Setting::NotHonoured),
            ("WaitOnResourceSignals", Setting::NotHonoured),
        ],
        RolloutKind::CodeDeploy => &[
            ("AfterAllowTrafficHook", Setting::OptionalName),
            ("ApplicationName", Setting::Name),
            ("BeforeAllowTrafficHook", Setting::OptionalName),
            ("DeploymentGroupName", Setting::Name),
        ],
    }
}

#[derive(Default)]
pub struct WrittenPolicy {
    pub carried_out: Option<Box<UpdatePolicy>>,
    /// The names of the parts that are not.
    pub not_honoured: Vec<String>,
}

impl Scope<'_, '_> {
    pub fn update_policy(&mut self, entry: &Entry, schema: &Schema) -> Step<WrittenPolicy> {
        let mut written = WrittenPolicy::default();
        let Some(node) = entry.value.get("UpdatePolicy") else { return Ok(written) };
        let kind = RolloutKind::for_type(schema.type_name().as_str());
        let policies = match self.evaluate(node)? {
            Value::Map(policies) => policies,
            other if other == Value::Null || self.is_assumed(&other) => return Ok(written),
            _ => return Err(self.mistake(node.span, format!("the UpdatePolicy of {} must be a map", entry.key))),
        };
        for (name, settings) in policies {
            let settings = settings.seal();
            match kind.filter(|kind| kind.policy_name() == name && !settings.has_secret()) {
                Some(kind) => {
                    written.not_honoured.extend(self.check_settings(kind, &settings, node.span)?);
                    written.carried_out = Some(UpdatePolicy { kind, settings }.into());
                }
                None if name == ALWAYS_HONOURED || is_off(&settings) => {}
                None => written.not_honoured.push(name),
            }
        }
        Ok(written)
    }

    /// Gives the names of those that are not honoured.
    fn check_settings(&mut self, kind: RolloutKind, settings: &Value, span: Span) -> Step<Vec<String>> {
        let (policy, known) = (kind.policy_name(), settings_of(kind));
        let given = settings.as_map().ok_or_else(|| self.mistake(span, format!("{policy} must be a map")))?;
        if let Some((name, _)) = known.iter().find(|(name, it)| *it == Setting::Name && !given.contains_key(*name)) {
            return Err(self.mistake(span, format!("{policy} has no {name}")));
        }
        let mut not_honoured = Vec::new();
        for (name, value) in given {
            let text = value.as_text();
            let is_duration = |text: &str| text.parse::<SignedDuration>().is_ok_and(|pause| !pause.is_negative());
            let expected = match known.iter().find(|(known, _)| known == name).map(|(_, setting)| setting) {
                None | Some(Setting::NotHonoured) => {
                    not_honoured.extend((!is_off(value)).then(|| format!("{policy}.{name}")));
                    continue;
                }
                _ if value.is_opaque() => continue,
                Some(Setting::Count) if text.is_none_or(|text| text.parse::<u32>().is_err()) => "a whole number",
                Some(Setting::Duration) if !text.is_some_and(is_duration) => "a duration such as PT5M",
                Some(Setting::Name | Setting::OptionalName) if text.is_none() => "a name",
                Some(_) => continue,
            };
            return Err(self.mistake(span, format!("{policy}.{name} must be {expected}")));
        }
        Ok(not_honoured)
    }
}

/// Whether a setting asks for nothing, as `WillReplace: false` does.
fn is_off(value: &Value) -> bool {
    match value {
        Value::Map(entries) => !entries.is_empty() && entries.values().all(is_off),
        Value::List(items) => items.is_empty(),
        _ => value.as_text().is_some_and(|text| text.eq_ignore_ascii_case("false")),
    }
}
