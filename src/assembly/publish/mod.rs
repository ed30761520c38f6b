//! Puts assets where the templates expect them.

mod docker;
mod files;
mod images;
mod targets;
#[cfg(all(test, unix))]
mod tests;

use std::collections::BTreeSet;

use futures::future::try_join_all;
use tokio::sync::Semaphore;

use self::docker::Docker;
use self::targets::{Targets, resolve};
use super::asset::{Asset, Source, distinct};
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::names::Environment;

const FILES_AT_ONCE: usize = 8;
/// A build uses every core by itself; a second overlaps it with the first one's push.
const IMAGES_AT_ONCE: usize = 2;

const BUCKET_ACTIONS: &[&str] = &["s3:ListBucket"];
const OBJECT_ACTIONS: &[&str] = &["s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject"];
const REGISTRY_ACTIONS: &[&str] = &["ecr:GetAuthorizationToken"];
const REPOSITORY_ACTIONS: &[&str] = &[
    "ecr:BatchCheckLayerAvailability",
    "ecr:BatchGetImage",
    "ecr:CompleteLayerUpload",
    "ecr:DescribeImages",
    "ecr:DescribeRepositories",
    "ecr:InitiateLayerUpload",
    "ecr:PutImage",
    "ecr:UploadLayerPart",
];
const ROLE_ACTIONS: &[&str] = &["sts:AssumeRole"];

type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// `environment` is that of the stack the assets belong to. What is already there is left alone.
pub async fn publish(
    session: &Session,
    environment: &Environment,
    assets: &[Asset],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<()> {
    publish_with(&Docker::from_environment(), session, environment, assets, progress).await
}

async fn publish_with(
    docker: &Docker,
    session: &Session,
    environment: &Environment,
    assets: &[Asset],
    progress: Progress<'_>,
) -> Result<()> {
    let assets = distinct(&resolve(assets, environment));
    let targets = Targets::open(session, environment, &assets).await?;
    let (file_slots, image_slots) = (Semaphore::new(FILES_AT_ONCE), Semaphore::new(IMAGES_AT_ONCE));
    let publications = assets.iter().map(|asset| async {
        let Asset { label, source, destinations } = &*asset;
        let targets = targets.of(destinations);
        let published = match source {
            Source::File(source) => {
                let _slot = file_slots.acquire().await;
                files::publish(label, source, targets, progress).await
            }
            Source::Image(source) => {
                let _slot = image_slots.acquire().await;
                images::publish(docker, label, source, targets, progress).await
            }
        };
        published.map_err(|error| error.context(format!("cannot publish asset {label}")))
    });
    try_join_all(publications).await.map(drop)
}

/// The IAM actions that publishing takes, each group with its resources. Either the roles or the
/// rest is enough.
pub fn asset_permissions(assets: &[Asset], environment: &Environment) -> Vec<(Vec<&'static str>, Vec<String>)> {
    let [mut buckets, mut objects, mut registries, mut repositories, mut roles] = [const { BTreeSet::new() }; 5];
    let partition = environment.region.partition().name;
    for asset in resolve(assets, environment) {
        for destination in asset.destinations {
            let (store, Environment { account, region }) = (&destination.store, destination.home(environment));
            match asset.source {
                Source::File(_) => {
                    buckets.insert(format!("arn:{partition}:s3:::{store}"));
                    objects.insert(format!("arn:{partition}:s3:::{store}/*"));
                }
                Source::Image(_) => {
                    registries.insert("*".to_owned());
                    repositories.insert(format!("arn:{partition}:ecr:{region}:{account}:repository/{store}"));
                }
            }
            roles.extend(destination.assume_role_arn);
        }
    }
    let groups = [
        (BUCKET_ACTIONS, buckets),
        (OBJECT_ACTIONS, objects),
        (REGISTRY_ACTIONS, registries),
        (REPOSITORY_ACTIONS, repositories),
        (ROLE_ACTIONS, roles),
    ];
    let needed = groups.into_iter().filter(|(_, resources)| !resources.is_empty());
    needed.map(|(actions, resources)| (actions.to_vec(), resources.into_iter().collect())).collect()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::failed(cause.to_string()))?
}
