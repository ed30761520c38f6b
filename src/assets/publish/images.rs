//! Builds image assets and pushes them to ECR.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use secrecy::SecretString;
use serde_json::{Value as Json, json};

use super::Progress;
use super::docker::Docker;
use super::targets::Target;
use crate::assets::asset::{ImageSource, StoreKind};
use crate::aws::{CallError, Service};
use crate::error::{Error, ErrorKind, Result};
use crate::files::blocking;

pub async fn publish(
    docker: &Docker,
    label: &str,
    source: &ImageSource,
    targets: Vec<Target<'_>>,
    progress: Progress<'_>,
) -> Result<()> {
    let mut built: Option<String> = None;
    for target in &targets {
        if exists(target).await? {
            continue;
        }
        if target.kind == StoreKind::Own {
            create_repository(target).await?;
        }
        let repository = repository_uri(target).await?;
        let image = format!("{repository}:{}", target.key);
        // Before the build, whose base image or cache may be in the same registry.
        let registry = repository.split('/').next().unwrap_or_default();
        docker.log_in(registry, credentials(target)).await?;

        let local = match built.take() {
            Some(local) => local,
            None => {
                if matches!(source, ImageSource::Folder(..) | ImageSource::Executable(_)) {
                    progress(&format!("building {label}"));
                }
                build(docker, source, &image).await?
            }
        };
        if local != image {
            docker.tag(&local, &image).await?;
        }
        built = Some(local);

        progress(&format!("pushing {label} to {image}"));
        // Tags are immutable, so the push fails if another run has just pushed the same asset.
        if let Err(error) = docker.push(&image).await
            && !exists(target).await.unwrap_or(false)
        {
            return Err(error);
        }
    }
    Ok(())
}

/// Returns the local name of the image.
async fn build(docker: &Docker, source: &ImageSource, preferred_name: &str) -> Result<String> {
    match source.clone() {
        ImageSource::Executable(executable) => blocking(move || executable.run()).await,
        ImageSource::Local(id) => docker.id_of(&id).await.map_err(|error| {
            Error { kind: ErrorKind::Refused, ..error }.help("the plan was made with this image; make it again")
        }),
        ImageSource::Archive(archive) => docker.load(blocking(move || archive.pack()).await?.path()).await,
        ImageSource::Folder(folder, options) => {
            docker.build(&folder, &options, preferred_name).await?;
            Ok(preferred_name.to_owned())
        }
    }
}

pub async fn exists(target: &Target<'_>) -> Result<bool> {
    let request = json!({"repositoryName": target.store, "imageIds": [{"imageTag": target.key}]});
    match call(target, "DescribeImages", request).await {
        Ok(reply) => Ok(reply.pointer("/imageDetails/0").is_some()),
        Err(error) if error.is("ImageNotFoundException") => Ok(false),
        Err(error) if error.is("RepositoryNotFoundException") && target.kind == StoreKind::Own => Ok(false),
        Err(error) => Err(explain(target, error)),
    }
}

/// A tag is the hash of its image, so none may be moved.
async fn create_repository(target: &Target<'_>) -> Result<()> {
    match call(target, "CreateRepository", json!({"repositoryName": target.store, "imageTagMutability": "IMMUTABLE"}))
        .await
    {
        Err(error) if !error.is("RepositoryAlreadyExistsException") => Err(explain(target, error)),
        _ => Ok(()),
    }
}

async fn call(target: &Target<'_>, action: &str, mut request: Json) -> Result<Json, CallError> {
    if let Some((fields, registry)) = request.as_object_mut().zip(target.registry) {
        fields.insert("registryId".to_owned(), registry.into());
    }
    target.session.call_json(Service::Ecr, action, &request).await
}

async fn repository_uri(target: &Target<'_>) -> Result<String> {
    let request = json!({"repositoryNames": [target.store]});
    let reply = call(target, "DescribeRepositories", request).await;
    let reply = reply.map_err(|error| explain(target, error))?;
    let uri = reply.pointer("/repositories/0/repositoryUri").and_then(Json::as_str);
    uri.map(str::to_owned).ok_or_else(|| target.lacks_store("ECR repository"))
}

/// A user name and its password.
async fn credentials(target: &Target<'_>) -> Result<(String, SecretString)> {
    let reply = target.session.call_json(Service::Ecr, "GetAuthorizationToken", &json!({})).await;
    let reply = reply.map_err(|error| error.during("cannot sign in to ECR"))?;
    let token = reply.pointer("/authorizationData/0/authorizationToken").and_then(Json::as_str);
    let token = token.and_then(|token| String::from_utf8(BASE64.decode(token).ok()?).ok()).unwrap_or_default();
    let (user, password) = token.split_once(':').ok_or_else(|| Error::failed("ECR gave no token to sign in with"))?;
    Ok((user.to_owned(), password.into()))
}

fn explain(target: &Target, error: CallError) -> Error {
    if error.is("RepositoryNotFoundException") {
        target.lacks_store("ECR repository")
    } else {
        error.during(format!("ECR repository {}", target.store))
    }
}
