use std::fs;
use std::path::Path;

use super::*;

fn open(folder: &Path) -> Api {
    let cloud = LocalCloud::open(folder).unwrap();
    cloud.set_durations(|_, _| Duration::ZERO);
    Api::over(&cloud, "us-east-1")
}

#[tokio::test]
async fn an_operation_and_its_token_outlive_the_process() {
    let folder = tempfile::tempdir().unwrap();
    let started = open(folder.path()).start_create(VPC, &json!({}), Some("token")).await.unwrap();
    let id = open(folder.path()).finish(&started).await.unwrap();
    let replay = open(folder.path()).start_create(VPC, &json!({}), Some("token")).await.unwrap();
    assert_eq!(replay.identifier, Some(id));
    assert_eq!(open(folder.path()).cloud.resources().len(), 1);
}

#[tokio::test]
async fn a_kill_in_mid_write_loses_only_the_unanswered_call() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("cloud.jsonl");
    let api = open(folder.path());
    api.create(VPC, json!({})).await.unwrap();
    let answered = fs::read(&log).unwrap().len();
    api.start_create(QUEUE, &json!({}), None).await.unwrap();
    let whole = fs::read(&log).unwrap();

    for length in (answered..whole.len()).step_by(97).chain([whole.len() - 1]) {
        fs::write(&log, &whole[..answered]).unwrap();
        let bystander = open(folder.path());
        fs::write(&log, &whole[..length]).unwrap();
        bystander.create(VPC, json!({})).await.unwrap();
        let after = open(folder.path()).cloud;
        assert_eq!((after.resources_of(VPC).len(), after.resources_of(QUEUE).len()), (2, 0));
    }
}

#[test]
fn writers_side_by_side_lose_nothing_though_each_compacts() {
    let folder = tempfile::tempdir().unwrap();
    let watcher = open(folder.path()).cloud;
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..4 {
                    let cloud = LocalCloud::open(folder.path()).unwrap();
                    (0..5).for_each(|_| drop(cloud.plant("AWS::ECS::TaskDefinition", json!({ "Family": "web" }))));
                }
            });
        }
    });
    assert_eq!(watcher.resources().len(), 60);
}

#[test]
fn a_damaged_log_is_not_taken_for_an_empty_cloud() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).cloud.plant(VPC, json!({}));
    let log = folder.path().join("cloud.jsonl");
    fs::write(&log, fs::read_to_string(&log).unwrap().replace("Put", "Pot")).unwrap();
    assert!(LocalCloud::open(folder.path()).unwrap_err().to_string().contains("cloud.jsonl is damaged"));
}

#[cfg(unix)]
#[test]
fn the_files_are_private_and_ignored_by_git() {
    use std::os::unix::fs::PermissionsExt;

    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("made/on/demand");
    open(&folder);
    assert_eq!(fs::read_to_string(folder.join(".gitignore")).unwrap(), "*\n");
    for file in fs::read_dir(folder).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
