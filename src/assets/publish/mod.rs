//! Puts assets where the templates expect them.

mod docker;
mod files;
mod images;
mod targets;
#[cfg(all(test, unix))]
mod tests;

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use self::docker::Docker;
use self::targets::Targets;
pub use self::targets::{how_to_bootstrap, resolve};
use super::Artifact;
use super::asset::{Asset, Source, StoreKind, distinct};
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
/// Lambda adds itself to the policy of a function's repository, as the caller.
const OWN_REPOSITORY_ACTIONS: &[&str] = &["ecr:CreateRepository", "ecr:GetRepositoryPolicy", "ecr:SetRepositoryPolicy"];
const ROLE_ACTIONS: &[&str] = &["sts:AssumeRole"];

type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// Publishes the assets of the stacks in one environment.
pub struct Publisher {
    docker: Docker,
    targets: Targets,
    file_slots: Semaphore,
    image_slots: Semaphore,
}

impl Publisher {
    /// Assumes the roles that publishing takes. Also gives the assets to publish, each once.
    pub async fn open(session: &Session, environment: &Environment, assets: &[Asset]) -> Result<(Self, Vec<Asset>)> {
        let assets = distinct(&resolve(assets, environment));
        let destinations: Vec<_> = assets.iter().flat_map(|asset| &asset.destinations).collect();
        let publisher = Self {
            docker: Docker::from_environment(),
            targets: Targets::open(session, environment, &destinations).await?,
            file_slots: Semaphore::new(FILES_AT_ONCE),
            image_slots: Semaphore::new(IMAGES_AT_ONCE),
        };
        Ok((publisher, assets))
    }

    /// What is already there is left alone.
    pub async fn publish(&self, Asset { label, source, destinations }: &Asset, progress: Progress<'_>) -> Result<()> {
        let targets = self.targets.of(destinations);
        let published = match source {
            Source::File(source) => {
                let _slot = self.file_slots.acquire().await;
                files::publish(label, source, targets, progress).await
            }
            Source::Image(source) => {
                let _slot = self.image_slots.acquire().await;
                images::publish(&self.docker, label, source, targets, progress).await
            }
        };
        published.map_err(|error| error.context(format!("cannot publish asset {label}")))
    }
}

/// Those of the artifacts that are no longer where they were published.
pub async fn unpublished(
    session: &Session,
    environment: &Environment,
    artifacts: &[Artifact],
) -> Result<Vec<Artifact>> {
    let destinations: Vec<_> = artifacts.iter().map(Artifact::destination).collect();
    let targets = Targets::open(session, environment, &destinations).await?;
    let checks = stream::iter(artifacts).map(async |artifact| {
        let Some(target) = targets.of(std::slice::from_ref(artifact.destination())).pop() else { return Ok(None) };
        let exists = match artifact {
            Artifact::Object(_) => files::exists(target).await?,
            Artifact::Image(_) => images::exists(&target).await?,
        };
        Ok::<_, Error>((!exists).then(|| artifact.clone()))
    });
    let found: Vec<Option<Artifact>> = checks.buffered(FILES_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// The IAM actions that publishing takes, each group with its resources. Either the roles or the
/// rest is enough.
pub fn asset_permissions(assets: &[Asset], environment: &Environment) -> Vec<(Vec<&'static str>, Vec<String>)> {
    let [mut buckets, mut objects, mut registries, mut repositories, mut own, mut roles] =
        [const { BTreeSet::new() }; 6];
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
                    let account = destination.registry.as_deref().unwrap_or(account.as_str());
                    let repository = format!("arn:{partition}:ecr:{region}:{account}:repository/{store}");
                    own.extend((destination.kind == StoreKind::Own).then(|| repository.clone()));
                    repositories.insert(repository);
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
        (OWN_REPOSITORY_ACTIONS, own),
        (ROLE_ACTIONS, roles),
    ];
    let needed = groups.into_iter().filter(|(_, resources)| !resources.is_empty());
    needed.map(|(actions, resources)| (actions.to_vec(), resources.into_iter().collect())).collect()
}

/// The id of an image that this machine's Docker has, which follows from its contents.
pub async fn image_id(image: &str) -> Result<String> {
    Docker::from_environment().id_of(image).await
}
