//! Reads the versions of the SSM parameters that resources follow.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};

use super::SecretResolver;
use super::operation::Task;
use crate::aws::{Session, Urgency, lookup};
use crate::compare::{self, Attached};
use crate::error::{Error, Result};
use crate::plan::{FollowedParameters, Target, followed_parameters};
use crate::provider::Live;
use crate::state::{Config, ParameterVersion, Record};
use crate::value::pointers_overlap;

/// SSM allows 40 reads a second by default.
const READS_SIDE_BY_SIDE: usize = 8;

/// A parameter that is gone is left out: only an update that needs its value can fail for it.
async fn versions(session: &Session, names: BTreeSet<String>) -> Result<BTreeMap<String, ParameterVersion>> {
    let reads = stream::iter(names).map(async |name| {
        let version = lookup::ssm_version(session, &name).await?;
        Ok::<_, Error>(version.map(|(number, modified)| (name, ParameterVersion { number, modified })))
    });
    let read: Vec<_> = reads.buffer_unordered(READS_SIDE_BY_SIDE).try_collect().await?;
    Ok(read.into_iter().flatten().collect())
}

pub(super) async fn read_followed(secrets: &SecretResolver<'_>, target: &Target) -> Result<FollowedParameters> {
    let staying = target.state.resources.iter().filter(|(address, _)| target.stack.resources.contains_key(*address));
    let followers: Vec<_> = staying.map(|(_, record)| (record, followed_parameters(record.applied()))).collect();
    let names = followers.iter().flat_map(|(_, names)| names).cloned().collect();
    let latest = versions(&secrets.accounts.of(target.key())?.session, names).await?;
    let mut followed = FollowedParameters { latest, ..FollowedParameters::default() };
    for (record, names) in followers {
        let lacks_version = names.iter().any(|name| !record.config.parameters.contains_key(name));
        if lacks_version && is_outdated(secrets, target, record).await? {
            followed.outdated.insert(record.instance.clone());
        }
    }
    Ok(followed)
}

/// For a resource that was imported, or deployed before versions were kept.
async fn is_outdated(secrets: &SecretResolver<'_>, target: &Target, record: &Record) -> Result<bool> {
    let (regional, schema) = (secrets.accounts.of(target.key())?, target.catalog.get(record.type_name())?);
    let live = regional.providers.get(record.provider).read(record.type_name(), &record.identifier, Urgency::default());
    let Ok(Live::Model(live)) = live.await else { return Ok(false) };
    let (desired, unavailable) = secrets.reveal(target.key(), &schema, record.applied()).await;
    let differences = compare::drift(&schema, desired.expose(), live.expose(), &Attached::default()).differences;
    Ok(record.applied().opaque_parts().into_iter().any(|(pointer, value)| {
        !followed_parameters(value).is_empty()
            && unavailable.iter().all(|(lacking, _)| *lacking != pointer)
            && differences.iter().any(|difference| pointers_overlap(&difference.path, &pointer))
    }))
}

impl Task<'_> {
    /// `config` with the versions that the plan saw, or else the present ones. The values are
    /// read later, so a version in state is never newer than what was sent.
    pub(super) async fn with_versions(&self, config: &Config, followed: &FollowedParameters) -> Result<Config> {
        let (mut config, mut unseen) = (config.clone(), BTreeSet::new());
        for name in followed_parameters(config.applied()) {
            match followed.latest.get(&name).filter(|_| !followed.changing.contains(&name)) {
                Some(version) => drop(config.parameters.insert(name, version.clone())),
                None => drop(unseen.insert(name)),
            }
        }
        config.parameters.extend(versions(&self.regional.session, unseen).await?);
        Ok(config)
    }
}
