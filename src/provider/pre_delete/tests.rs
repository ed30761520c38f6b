use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::catalog;
use crate::provider::testing::Subject;

const CLUSTER: &str = "AWS::RDS::DBCluster";

async fn snapshot(type_name: &str, replies: impl Into<Vec<Reply>>) -> (FakeAws, Result<Option<String>, Failure>) {
    let aws = FakeAws::replying(replies);
    let Subject { providers, schema, address, .. } = Subject::new(aws.session(), type_name);
    (aws, providers.final_snapshot(&schema, &Identifier::new("db"), &address).await)
}

fn status(status: &str) -> Reply {
    Reply::ok(format!("<R><Status>{status}</Status></R>"))
}

#[test]
fn the_catalog_offers_snapshots_of_the_types_with_a_recipe() {
    let names = catalog::bundled_names().map(TypeName::new).filter(|name| Recipe::of(name).is_some());
    let offered: Vec<bool> = names.map(|name| catalog::bundled(&name).unwrap().supports_snapshot()).collect();
    assert_eq!(offered, [true; 8]);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_outlasts_a_busy_source_and_a_lost_reply() {
    let error = |code| Reply::query_error(code, "no");
    let (busy, exists) = (error("InvalidDBClusterStateFault"), error("DBClusterSnapshotAlreadyExistsFault"));
    let (aws, name) = snapshot(CLUSTER, [busy, Reply::Lost, exists, status("creating"), status("available")]).await;
    let name = name.unwrap().unwrap();
    assert!(name.starts_with("final-thing-"), "{name}");
    let named: Vec<_> = aws.calls().iter().filter_map(|call| call.field("DBClusterSnapshotIdentifier")).collect();
    assert_eq!(named, vec![name; 5]);
}

#[tokio::test(start_paused = true)]
async fn only_a_missing_source_or_a_cluster_member_goes_without() {
    assert_eq!(snapshot(CLUSTER, [Reply::query_error("DBClusterNotFoundFault", "no")]).await.1.unwrap(), None);
    let member = Reply::ok(json!({"ResourceDescription": {"Properties": r#"{"DBClusterIdentifier":"c"}"#}}));
    assert_eq!(snapshot("AWS::RDS::DBInstance", [member]).await.1.unwrap(), None);
    assert!(snapshot(CLUSTER, [Reply::query_error("AccessDenied", "no")]).await.1.is_err());
    assert!(snapshot(CLUSTER, [status("creating"), status("failed")]).await.1.is_err());
    assert!(snapshot(CLUSTER, [status("creating"), Reply::ok("<R/>")]).await.1.is_err());
}

#[tokio::test(start_paused = true)]
async fn ec2_names_a_volumes_snapshot() {
    let replies = ["<R><snapshotId>snap-1</snapshotId></R>", "<R><status>completed</status></R>"].map(Reply::ok);
    assert_eq!(snapshot("AWS::EC2::Volume", replies).await.1.unwrap().unwrap(), "snap-1");
}

#[tokio::test(start_paused = true)]
async fn a_repository_is_emptied_in_passes_and_only_on_request() {
    let images =
        |digests: &[&str]| json!({"imageIds": digests.iter().map(|d| json!({"imageDigest": d})).collect::<Json>()});
    let passes = [images(&["part", "index"]), images(&["index"]), images(&["part"]), images(&["part"]), images(&[])];
    let aws = FakeAws::replying(passes.map(Reply::ok));
    let (type_name, name) = (TypeName::new("AWS::ECR::Repository"), Identifier::new("app"));
    for empty in [false, true] {
        assert!(aws.calls().is_empty());
        before_delete(&aws.session(), &type_name, &name, &Value::from(&json!({"EmptyOnDelete": empty}))).await.unwrap();
    }
    assert_eq!(aws.actions(), ["ListImages", "BatchDeleteImage", "ListImages", "BatchDeleteImage", "ListImages"]);
}
