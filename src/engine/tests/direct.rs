//! The types that Cloud Control lacks, through their whole lives.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::templates::*;
use super::world::{Moment, World, deploy, destroy};
use crate::error::ErrorKind::{Failed, Refused};
use crate::local::controls::Fault;
use crate::provider::{ACCESS_KEY, WAIT_HANDLE};
use crate::value::Json;

const FILE_SYSTEM: &str = "AWS::FSx::FileSystem";

/// Deploys one resource, and gives the calls to its service that were not reads, less their tokens.
async fn calls_for(world: &World, type_name: &str, properties: Json) -> Vec<(String, Json)> {
    let calls = Arc::<Mutex<Vec<_>>>::default();
    let heard = Arc::clone(&calls);
    world.on_call(move |call| {
        let is_own = ["ec2", "fsx", "kinesisanalytics", "mq"].contains(&call.service.as_str());
        if is_own && !call.action.starts_with("Describe") && !call.action.starts_with("GET") {
            let mut body = call.body.clone();
            let dropped = ["Action", "Version", "ClientRequestToken", "CurrentApplicationVersionId", "FileSystemId"];
            body.as_object_mut().unwrap().retain(|key, _| !dropped.contains(&key.as_str()));
            heard.lock().unwrap().push((call.action.clone(), body));
        }
        None
    });
    world.deploy(&template(json!({"It": resource(type_name, properties)})), &[]).await.assert_ok();
    std::mem::take(&mut *calls.lock().unwrap())
}

async fn assert_destroyed(world: &World) {
    world.run(&destroy("app")).await.assert_ok();
    assert!(world.inventory().await.is_empty());
}

fn kept_key(key: Json) -> Json {
    let safe = resource(SECRET, json!({"Name": "safe", "SecretString": {"Fn::GetAtt": "Key.SecretAccessKey"}}));
    template(json!({"Key": resource(ACCESS_KEY, key), "Safe": safe}))
}

fn secret_of(world: &World) -> String {
    world.only(SECRET)["SecretString"].as_str().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn an_access_key_gives_its_secret_to_its_reader_alone_and_rotates_by_serial() {
    let world = World::new();
    world.deploy(&kept_key(json!({"UserName": "ci"})), &[]).await.assert_ok();
    let first = secret_of(&world);
    world.mutations();

    let inactive = kept_key(json!({"UserName": "ci", "Status": "Inactive"}));
    assert_eq!(world.plan(&deploy(&inactive, &[])).await.stacks[0].changes.len(), 1);
    let described = with(inactive, "/Resources/Safe/Properties/Description", "for CI".into());
    world.deploy(&described, &[]).await.assert_ok();
    assert_eq!(world.only(ACCESS_KEY)["Status"], "Inactive");

    let second_reader = parameter(json!({"Fn::GetAtt": "Key.SecretAccessKey"}));
    let refused = world.deploy(&with(described, "/Resources/Copy", second_reader), &[]).await;
    refused.assert_fails(Refused, "--replace=Key");

    world.deploy(&kept_key(json!({"UserName": "ci", "Serial": 2})), &[]).await.assert_ok();
    let second = secret_of(&world);
    assert!(first.len() == 40 && first != second && !world.leaked(&first) && !world.leaked(&second));
    assert_eq!(world.only(ACCESS_KEY)["Status"], "Active");
    assert_destroyed(&world).await;
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_secret_nothing_reads_is_warned_of() {
    let unread = template(json!({"Key": resource(ACCESS_KEY, json!({"UserName": "ci"}))}));
    assert!(World::new().plan(&deploy(&unread, &[])).await.warnings[0].message.contains("nobody will ever have it"));
}

/// With a key of user `ci` that another stack has just made, which leaves room for only one more.
async fn with_another_key() -> (World, String) {
    let (world, other) = (World::new(), template(json!({"Key": resource(ACCESS_KEY, json!({"UserName": "ci"}))})));
    world.run(&crate::engine::Job::Deploy(super::world::deployment(&[("other", &other)], &[]))).await.assert_ok();
    let id = world.only(ACCESS_KEY)["AccessKeyId"].as_str().unwrap().to_owned();
    (world, id)
}

async fn assert_one_key_beside(world: &World, other: &str) {
    let keys = world.cloud.resources_of(ACCESS_KEY);
    let own = world.state("app").await.resources["Key"].identifier.clone();
    assert!(keys.len() == 2 && keys.contains_key(other) && keys.contains_key(&own), "{keys:?}");
    assert!(!world.leaked(&secret_of(world)));
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_leaves_no_second_key() {
    let (world, other) = with_another_key().await;
    world.inject("CreateAccessKey", "ci", 1, Fault::LoseReply);
    world.deploy(&kept_key(json!({"UserName": "ci"})), &[]).await.assert_ok();
    assert_one_key_beside(&world, &other).await;
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_call_leaves_one_key_whose_secret_was_delivered() {
    for call in 0.. {
        let (world, other) = with_another_key().await;
        world.kill_at(call, Moment::After);
        if !world.deploy(&kept_key(json!({"UserName": "ci"})), &[]).await.killed {
            return assert!(call > 8);
        }
        world.deploy(&kept_key(json!({"UserName": "ci"})), &[]).await.assert_ok();
        assert_one_key_beside(&world, &other).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_handle_is_a_url_that_needs_no_flag() {
    let (world, stack) =
        (World::new(), json!({"Handle": {"Type": WAIT_HANDLE}, "Where": parameter(json!({"Ref": "Handle"}))}));
    world.deploy(&template(stack.clone()), &[]).await.assert_ok();
    assert!(world.only(PARAMETER)["Value"].as_str().unwrap().starts_with("https://"));
    assert!(world.plan(&deploy(&template(stack), &[])).await.is_empty());
    assert_destroyed(&world).await;
}

#[tokio::test(start_paused = true)]
async fn route_tables_join_and_leave_a_gateway() {
    let (world, type_name) = (World::new(), "AWS::EC2::VPNGatewayRoutePropagation");
    calls_for(&world, type_name, json!({"VpnGatewayId": "vgw-1", "RouteTableIds": ["rtb-1", "rtb-2"]})).await;
    calls_for(&world, type_name, json!({"VpnGatewayId": "vgw-1", "RouteTableIds": ["rtb-3"]})).await;
    assert_eq!(world.only(type_name), json!({"GatewayId": "vgw-1", "RouteTableId": "rtb-3"}));
    assert_destroyed(&world).await;
}

#[tokio::test(start_paused = true)]
async fn a_broker_is_rebooted_only_for_a_new_configuration() {
    let (world, type_name) = (World::new(), "AWS::AmazonMQ::ConfigurationAssociation");
    let association = |revision| json!({"Broker": "b-1", "Configuration": {"Id": "c-1", "Revision": revision}});
    for revision in [1, 2] {
        let update = ("PUT /v1/brokers/b-1".to_owned(), json!({"configuration": {"id": "c-1", "revision": revision}}));
        let reboot = ("POST /v1/brokers/b-1/reboot".to_owned(), json!({}));
        assert_eq!(calls_for(&world, type_name, association(revision)).await, [update, reboot]);
    }
    world.run(&destroy("app")).await.assert_ok();
    assert_eq!(calls_for(&world, type_name, association(2)).await, []);
}

fn examples() -> [(&'static str, &'static str, Json); 5] {
    let schema =
        json!({"RecordFormat": {"RecordFormatType": "JSON"}, "RecordColumns": [{"Name": "a", "SqlType": "INT"}]});
    let source =
        json!({"ReferenceSchema": schema, "S3ReferenceDataSource": {"BucketARN": "arn:aws:s3:::old", "FileKey": "k"}});
    let output = json!({"DestinationSchema": {"RecordFormatType": "CSV"}, "LambdaOutput": {"ResourceARN": "arn:old"}});
    [
        (
            "AWS::KinesisAnalyticsV2::ApplicationOutput",
            "AddApplicationOutput",
            json!({"ApplicationName": "flow", "Output": output}),
        ),
        (
            "AWS::KinesisAnalyticsV2::ApplicationReferenceDataSource",
            "AddApplicationReferenceDataSource",
            json!({"ApplicationName": "flow", "ReferenceDataSource": source}),
        ),
        (
            "AWS::KinesisAnalyticsV2::ApplicationCloudWatchLoggingOption",
            "AddApplicationCloudWatchLoggingOption",
            json!({"ApplicationName": "flow", "CloudWatchLoggingOption": {"LogStreamARN": "arn:old"}}),
        ),
        (
            "AWS::EC2::NetworkInterfacePermission",
            "CreateNetworkInterfacePermission",
            json!({"NetworkInterfaceId": "eni-old", "AwsAccountId": "111122223333", "Permission": "INSTANCE-ATTACH"}),
        ),
        (
            FILE_SYSTEM,
            "CreateFileSystem",
            json!({"FileSystemType": "LUSTRE", "SubnetIds": ["subnet-1"], "Tags": [{"Key": "age", "Value": "old"}]}),
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_create_happens_once_through_a_lost_reply_or_a_kill_and_can_be_changed_and_undone() {
    for (type_name, action, properties) in examples() {
        let stack = template(json!({"It": resource(type_name, properties.clone())}));
        for kill in [None, Some(Moment::Before), Some(Moment::After)] {
            let world = World::new();
            match kill {
                None => world.inject(action, "", 1, Fault::LoseReply),
                Some(moment) => {
                    world.kill_on(action, "", moment);
                    assert!(world.deploy(&stack, &[]).await.killed);
                }
            }
            world.deploy(&stack, &[]).await.assert_ok();
            assert!(world.only(type_name).to_string().contains("old"));
            calls_for(&world, type_name, properties.to_string().replace("old", "new").parse().unwrap()).await;
            assert!(world.only(type_name).to_string().contains("new"), "{}", world.only(type_name));
            assert_destroyed(&world).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn parts_of_one_application_are_added_side_by_side_and_another_stack_cannot_take_one() {
    let parts = examples().into_iter().take(3).enumerate();
    let parts =
        parts.map(|(number, (type_name, _, properties))| (format!("Part{number}"), resource(type_name, properties)));
    let (world, stack) = (World::new(), template(parts.collect()));
    world.deploy(&stack, &[]).await.assert_ok();
    let rival = crate::engine::Job::Deploy(super::world::deployment(&[("rival", &stack)], &[]));
    world.run(&rival).await.assert_fails(Failed, "already exists in flow");
    assert_eq!(world.inventory().await.len(), 3);
    assert_destroyed(&world).await;
}

#[tokio::test(start_paused = true)]
async fn a_file_system_gets_one_call_for_each_edit_and_keeps_its_attributes() {
    let world = World::new();
    let windows = |capacity, throughput, alias, password| {
        let directory =
            json!({"DomainName": "a.example", "DnsIps": ["10.0.0.2"], "UserName": "u", "Password": password});
        let settings = json!({"ThroughputCapacity": throughput, "Aliases": [alias], "SelfManagedActiveDirectoryConfiguration": directory});
        json!({"FileSystemType": "WINDOWS", "SubnetIds": ["subnet-1"], "StorageCapacity": capacity, "WindowsConfiguration": settings})
    };
    calls_for(&world, FILE_SYSTEM, windows(32, 8, "Old.a.example", "one")).await;
    let login = json!({"SelfManagedActiveDirectoryConfiguration": {"UserName": "u", "Password": "two"}});
    let expected = [
        ("UpdateFileSystem", json!({"StorageCapacity": 64})),
        ("UpdateFileSystem", json!({"WindowsConfiguration": {"ThroughputCapacity": 16}})),
        ("DisassociateFileSystemAliases", json!({"Aliases": ["old.a.example"]})),
        ("AssociateFileSystemAliases", json!({"Aliases": ["new.a.example"]})),
        ("UpdateFileSystem", json!({"WindowsConfiguration": login})),
    ];
    let edited = windows(64, 16, "new.a.example", "two");
    assert_eq!(
        calls_for(&world, FILE_SYSTEM, edited.clone()).await,
        expected.map(|(name, body)| (name.to_owned(), body))
    );

    let stack =
        template(json!({"It": resource(FILE_SYSTEM, edited), "Host": parameter(json!({"Fn::GetAtt": "It.DNSName"}))}));
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(world.only(PARAMETER)["Value"], world.only(FILE_SYSTEM)["DNSName"]);
    let moved = with(stack, "/Resources/It/Properties/WindowsConfiguration/DeploymentType", "MULTI_AZ_1".into());
    world.deploy(&moved, &[]).await.assert_fails(Refused, "STATEFUL_REPLACE_BLOCKED");
}

#[tokio::test(start_paused = true)]
async fn a_file_system_from_a_backup_changes_its_routes_and_its_root_volume() {
    let world = World::new();
    let zfs = |table, volume| {
        let settings = json!({
            "DeploymentType": "MULTI_AZ_1", "ThroughputCapacity": 160, "RouteTableIds": [table],
            "RootVolumeConfiguration": volume, "Options": ["DELETE_CHILD_VOLUMES_AND_SNAPSHOTS"],
        });
        json!({"FileSystemType": "OPENZFS", "BackupId": "backup-0123456789", "SubnetIds": ["subnet-1"], "OpenZFSConfiguration": settings})
    };
    let [(action, body)] =
        calls_for(&world, FILE_SYSTEM, zfs("rtb-1", json!({"ReadOnly": true}))).await.try_into().unwrap();
    assert_eq!(action, "CreateFileSystemFromBackup");
    assert!(body.get("FileSystemType").is_none() && body.pointer("/OpenZFSConfiguration/Options").is_none());
    calls_for(&world, FILE_SYSTEM, zfs("rtb-2", json!({"RecordSizeKiB": 64}))).await;
    let live = world.only(FILE_SYSTEM)["OpenZFSConfiguration"].clone();
    assert_eq!(live["RouteTableIds"], json!(["rtb-2"]));
    assert_eq!(live["RootVolumeConfiguration"], json!({"ReadOnly": false, "RecordSizeKiB": 64}));
    assert_destroyed(&world).await;
}
