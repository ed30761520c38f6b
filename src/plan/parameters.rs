//! A `{{resolve:ssm:…}}` with no version follows its parameter. State keeps the version that each
//! resource was given, and never the value.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::InstanceId;
use crate::state::{ParameterVersion, Record};
use crate::value::{DynamicReference, FunctionError, Secret, Value};

/// What is known, before a plan, of the parameters that a stack's resources follow.
#[derive(Default)]
pub struct FollowedParameters {
    pub latest: BTreeMap<String, ParameterVersion>,
    /// Those that an earlier stack of the run is about to write.
    pub changing: BTreeSet<String>,
    /// Resources with no version in state, whose live values are not the latest.
    pub outdated: BTreeSet<InstanceId>,
}

impl FollowedParameters {
    /// The properties with the old versions and with the new ones spelt out, if any has moved.
    pub(super) fn before_and_after(&self, record: &Record) -> Option<(Value, Value)> {
        let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
        for name in followed_parameters(record.applied()) {
            let (Some(latest), given) = (self.latest.get(&name), record.config.parameters.get(&name)) else { continue };
            let is_changing = self.changing.contains(&name);
            if is_changing || given.map_or_else(|| self.outdated.contains(&record.instance), |given| given != latest) {
                let number = latest.number.saturating_add(is_changing.into());
                // A parameter that was deleted and made again counts from 1.
                old.extend(given.filter(|given| given.number != number).map(|given| (name.clone(), given.number)));
                new.insert(name, number);
            }
        }
        (!new.is_empty()).then(|| (pinned(record.applied(), &old), pinned(record.applied(), &new)))
    }
}

/// A reference that is tied to the stack's own parameter follows that resource instead.
pub fn followed_parameters(value: &Value) -> BTreeSet<String> {
    match value {
        Value::List(items) => items.iter().flat_map(followed_parameters).collect(),
        Value::Map(entries) => entries.values().flat_map(followed_parameters).collect(),
        _ if !value.is_opaque() || value.secrets().any(|secret| matches!(secret, Secret::Version { .. })) => {
            BTreeSet::new()
        }
        _ => value.secrets().flat_map(unversioned).map(|(_, name)| name).collect(),
    }
}

/// Each name, after the text of its reference.
fn unversioned(secret: &Secret) -> Vec<(&str, String)> {
    let Secret::Reference(text) = secret else { return Vec::new() };
    let has_version = |name: &str| name.rsplit_once(':').is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    let found = DynamicReference::find_all(text).unwrap_or_default().into_iter();
    let plain = found.filter_map(|(span, reference)| match reference {
        DynamicReference::Ssm { name, secure: false } if !has_version(&name) => Some((text.get(span)?, name)),
        _ => None,
    });
    plain.collect()
}

fn pinned(properties: &Value, versions: &BTreeMap<String, u64>) -> Value {
    let pin = |secret: &Secret| {
        let Secret::Reference(text) = secret else { return None };
        let text =
            unversioned(secret).into_iter().fold(text.clone(), |text, (reference, name)| match versions.get(&name) {
                Some(number) => text.replace(reference, &format!("{{{{resolve:ssm:{name}:{number}}}}}")),
                None => text,
            });
        Some(Secret::Reference(text).into())
    };
    let pinned = properties
        .substitute::<FunctionError>(&mut |leaf| Ok(if let Value::Secret(secret) = leaf { pin(secret) } else { None }));
    pinned.unwrap_or_else(|_| properties.clone())
}
