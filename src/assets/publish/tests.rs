use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value as Json, json};

use super::docker::Docker;
use super::files::PART_BYTES;
use super::{Publisher, asset_permissions};
use crate::assembly::tests::{Folder, assert_says, bad_input, environment, with_help};
use crate::assets::Asset;
use crate::aws::fake::{Call, FakeAws, Reply};
use crate::error::Result;

const ROLE: &str = "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/publish";
const DOCKER: &str = r#"#!/bin/sh
here=$(dirname "$0")
echo "$*" >> "$here/docker.log"
[ "$1" != login ] || cat > "$here/password"
[ "$1" != build ] || [ -f Dockerfile ] || { echo "no Dockerfile here" >&2; exit 1; }
"#;

/// A project with a fake `docker`. A child process writes the script, since a file that a thread
/// of this process has had open for writing may not be runnable yet.
fn project() -> Folder {
    let folder = Folder::new();
    folder.write("docker.txt", DOCKER).write("data.txt", "hello").write("image/Dockerfile", "FROM scratch");
    let install =
        Command::new("install").args(["-m", "755", "docker.txt", "docker"]).current_dir(folder.path()).status();
    assert!(install.unwrap().success());
    folder
}

fn bucket(key: &str) -> Json {
    json!({"bucketName": "assets-${AWS::AccountId}", "objectKey": key})
}

fn with(mut destination: Json, field: &str, value: &str) -> Json {
    destination[field] = json!(value);
    destination
}

fn file(folder: &Folder, destinations: Json) -> Vec<Asset> {
    folder.assets(json!({"files": {"Data": {"source": {"path": "data.txt"}, "destinations": destinations}}}))
}

fn image(folder: &Folder, source: Json, tags: &[&str]) -> Vec<Asset> {
    let destinations: Json =
        tags.iter().map(|tag| (*tag, json!({"repositoryName": "images", "imageTag": tag}))).collect();
    folder.assets(json!({"dockerImages": {"Web": {"source": source, "destinations": destinations}}}))
}

/// Returns the progress that was reported.
async fn publish(aws: &FakeAws, folder: &Folder, assets: &[Asset]) -> Result<Vec<String>> {
    let lines = Mutex::new(Vec::new());
    let progress = |line: &str| lines.lock().unwrap().push(line.to_owned());
    let (publisher, assets) = Publisher::open(&aws.session(), &environment(), assets).await?;
    let publisher = Publisher { docker: Docker::new(folder.join("docker")), ..publisher };
    futures::future::try_join_all(assets.iter().map(|asset| publisher.publish(asset, &progress))).await?;
    Ok(lines.into_inner().unwrap())
}

/// S3 and ECR, which hold only what is called `present`, and an STS that gives no role.
fn cloud(call: &Call) -> Reply {
    match call.action().as_str() {
        "HEAD" if call.path.ends_with("/present") => Reply::ok(""),
        "HEAD" => Reply::new(404, ""),
        "PUT" => Reply::ok("").header("etag", "tag"),
        "POST" if call.path.contains("uploads") => {
            Reply::ok("<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>")
        }
        "POST" => Reply::ok("<CompleteMultipartUploadResult></CompleteMultipartUploadResult>"),
        "DELETE" => Reply::new(204, ""),
        "AssumeRole" => Reply::query_error("AccessDenied", "not trusted"),
        "DescribeImages" if call.body.contains("present") => Reply::ok(json!({"imageDetails": [{}]})),
        "DescribeImages" => Reply::json_error("ImageNotFoundException", ""),
        "DescribeRepositories" => Reply::ok(json!({"repositories": [{"repositoryUri": "ecr.invalid/images"}]})),
        "GetAuthorizationToken" => {
            Reply::ok(json!({"authorizationData": [{"authorizationToken": "QVdTOnNlc2FtZQ=="}]}))
        }
        other => panic!("unexpected call {other}"),
    }
}

fn cloud_but(action: &'static str, reply: Reply) -> FakeAws {
    FakeAws::answering(move |call| if call.action() == action { reply.clone() } else { cloud(call) })
}

fn puts(aws: &FakeAws) -> Vec<Call> {
    aws.calls().into_iter().filter(|call| call.method == "PUT").collect()
}

#[tokio::test]
async fn a_file_goes_once_to_each_place_that_lacks_it() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    let first = file(&folder, json!({"a": bucket("new"), "b": bucket("present")}));
    let elsewhere = json!({"bucketName": "far", "objectKey": "new", "region": "us-east-2"});
    let second = file(&folder, json!({"a": with(bucket("new"), "region", "eu-west-1"), "b": elsewhere}));
    let progress = publish(&aws, &folder, &[first, second].concat()).await.unwrap();
    assert_eq!(progress, ["uploading Data to s3://assets-111122223333/new", "uploading Data to s3://far/new"]);
    let sent: Vec<_> = puts(&aws).iter().map(|put| format!("{} {}", put.scope(), put.body)).collect();
    assert_eq!(sent, ["eu-west-1/s3 hello", "us-east-2/s3 hello"]);
    assert!(aws.calls().iter().all(|call| call.headers.get("x-amz-expected-bucket-owner") == Some("111122223333")));
}

#[tokio::test]
async fn an_asset_that_is_there_is_not_even_built() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    let entry = json!({"source": {"executable": ["false"]}, "destinations": {"a": bucket("present")}});
    let assets =
        [folder.assets(json!({"files": {"A": entry}})), image(&folder, json!({"directory": "image"}), &["present"])];
    assert!(publish(&aws, &folder, &assets.concat()).await.unwrap().is_empty());
    assert!(!folder.join("docker.log").exists());
}

#[tokio::test]
async fn a_large_file_goes_in_parts_which_a_failure_removes() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    folder.write("data.txt", "a".repeat(PART_BYTES as usize) + "end");
    let assets = file(&folder, json!({"a": bucket("large")}));
    publish(&aws, &folder, &assets).await.unwrap();
    let parts: BTreeSet<_> = puts(&aws).iter().map(|put| (put.path.contains("partNumber=2"), put.body.len())).collect();
    assert_eq!(parts, [(false, PART_BYTES as usize), (true, 3)].into());
    assert_says(&aws.calls().last().unwrap().body, &["<PartNumber>1<", "<PartNumber>2<", "<ETag>tag<"]);

    let aws = cloud_but("PUT", Reply::s3_error(403, "AccessDenied"));
    let error = publish(&aws, &folder, &assets).await.unwrap_err();
    assert_says(&with_help(&error), &["asset Data", "s3://assets-111122223333/large", "owns the bucket"]);
    assert_eq!(aws.actions().last().unwrap(), "DELETE");
}

#[tokio::test]
async fn the_publishing_role_is_assumed_once_and_signs_the_uploads() {
    let keys = "<AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>";
    let credentials = format!("<Credentials>{keys}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>");
    let granted =
        format!("<AssumeRoleResponse><AssumeRoleResult>{credentials}</AssumeRoleResult></AssumeRoleResponse>");
    let (folder, aws) = (project(), cloud_but("AssumeRole", Reply::ok(granted)));
    let destinations =
        json!({"a": with(bucket("a"), "assumeRoleArn", ROLE), "b": with(bucket("b"), "assumeRoleArn", ROLE)});
    publish(&aws, &folder, &file(&folder, destinations)).await.unwrap();
    assert_eq!(aws.actions(), ["AssumeRole", "HEAD", "HEAD", "PUT", "PUT"]);
    assert_eq!(aws.calls()[0].field("RoleArn").unwrap(), "arn:aws:iam::111122223333:role/publish");
    assert!(puts(&aws).iter().all(|put| put.headers.get("authorization").unwrap().contains("ROLEKEY")));
}

#[tokio::test]
async fn the_caller_stands_in_for_a_role_only_in_its_own_account() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    let by_role = |role| file(&folder, json!({"a": with(bucket("a"), "assumeRoleArn", role)}));
    publish(&aws, &folder, &by_role(ROLE)).await.unwrap();
    let error = publish(&aws, &folder, &by_role("arn:aws:iam::444455556666:role/publish")).await.unwrap_err();
    assert_says(&error.to_string(), &["another account", "444455556666"]);
    assert_eq!(puts(&aws).len(), 1);
}

#[tokio::test]
async fn a_missing_bucket_or_repository_points_to_the_bootstrap() {
    let folder = project();
    let aws = cloud_but("PUT", Reply::s3_error(404, "NoSuchBucket"));
    let refusal = bad_input(publish(&aws, &folder, &file(&folder, json!({"a": bucket("a")}))).await);
    assert_says(&refusal, &["no bucket assets-111122223333", "cdk bootstrap"]);
    let aws = cloud_but("DescribeImages", Reply::json_error("RepositoryNotFoundException", ""));
    let refusal = bad_input(publish(&aws, &folder, &image(&folder, json!({"directory": "image"}), &["a"])).await);
    assert_says(&refusal, &["no ECR repository images", "cdk bootstrap"]);
}

#[tokio::test]
async fn an_image_is_built_once_and_pushed_under_each_missing_tag() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    let source = json!({
        "directory": "image", "dockerBuildTarget": "run", "dockerBuildArgs": {"V": "1"}, "cacheDisabled": true,
        "dockerBuildSecrets": {"npm": "env=NPM"}, "cacheFrom": [{"type": "registry", "params": {"ref": "r"}}],
    });
    publish(&aws, &folder, &image(&folder, source, &["a", "present", "b"])).await.unwrap();
    let expected = [
        "login --username AWS --password-stdin ecr.invalid",
        "build --target=run --build-arg=V=1 --secret=id=npm,env=NPM --cache-from=type=registry,ref=r --no-cache \
         --tag ecr.invalid/images:a .",
        "push ecr.invalid/images:a",
        "tag ecr.invalid/images:a ecr.invalid/images:b",
        "push ecr.invalid/images:b",
    ];
    assert_eq!(folder.read("docker.log").lines().collect::<Vec<_>>(), expected);
    assert_eq!(folder.read("password"), "sesame");
}

#[tokio::test]
async fn an_executable_names_the_image_to_push() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    publish(&aws, &folder, &image(&folder, json!({"executable": ["echo", "made:1"]}), &["a"])).await.unwrap();
    assert!(folder.read("docker.log").ends_with("tag made:1 ecr.invalid/images:a\npush ecr.invalid/images:a\n"));
}

#[tokio::test]
async fn a_failed_build_shows_its_output_and_a_missing_docker_the_fix() {
    let (folder, aws) = (project(), FakeAws::answering(cloud));
    let assets = image(&folder, json!({"directory": "."}), &["a"]);
    let error = publish(&aws, &folder, &assets).await.unwrap_err();
    assert_says(&error.to_string(), &["asset Web", "build` failed", "no Dockerfile here"]);
    assert!(!folder.read("docker.log").contains("push"));
    assert_says(&with_help(&publish(&aws, &Folder::new(), &assets).await.unwrap_err()), &["cannot run", "CDK_DOCKER"]);
}

#[test]
fn permissions_name_only_the_places_in_use() {
    let folder = project();
    let resources = |assets: &[Asset]| -> Vec<String> {
        asset_permissions(assets, &environment()).into_iter().flat_map(|(_, resources)| resources).collect()
    };
    let files = file(&folder, json!({"a": with(bucket("a"), "assumeRoleArn", ROLE), "b": bucket("b")}));
    let expected = [
        "arn:aws:s3:::assets-111122223333",
        "arn:aws:s3:::assets-111122223333/*",
        "arn:aws:iam::111122223333:role/publish",
    ];
    assert_eq!(resources(&files), expected);
    let images = image(&folder, json!({"directory": "image"}), &["a"]);
    assert_eq!(resources(&images), ["*", "arn:aws:ecr:eu-west-1:111122223333:repository/images"]);
}
