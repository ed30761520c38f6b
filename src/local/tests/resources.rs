use super::*;

const GROUP: &str = "AWS::EC2::SecurityGroup";
const PARAMETER: &str = "AWS::SSM::Parameter";
const SUBNET: &str = "AWS::EC2::Subnet";

#[tokio::test]
async fn a_model_is_validated_without_conversion() {
    let api = Api::new();
    for (type_name, properties, complaint) in [
        (QUEUE, json!({ "DelaySeconds": "5" }), "#/DelaySeconds: expected type: Integer, found: String"),
        (QUEUE, json!({ "QueueName": true }), "#/QueueName: expected type: String, found: Boolean"),
        (QUEUE, json!({ "QueueName": null }), "found: Null"),
        (QUEUE, json!({ "Delay": 5 }), "#: extraneous key [Delay] is not permitted"),
        (QUEUE, json!({ "Tags": [{ "Key": "a" }] }), "#/Tags/0: required key [Value] not found"),
        (PARAMETER, json!({ "Type": "Text", "Value": "v" }), "keyword [enum]"),
        ("AWS::Logs::LogGroup", json!({ "LogGroupName": "" }), "keyword [minLength]"),
        ("AWS::KMS::Alias", json!({ "AliasName": "key", "TargetKeyId": "k" }), "keyword [pattern]"),
    ] {
        assert_fails(api.create(type_name, properties).await, "ValidationException", complaint);
    }
    assert!(api.cloud.resources().is_empty());
}

#[tokio::test]
async fn values_follow_from_the_name_and_the_region() {
    let api = Api::over(&LocalCloud::in_memory(), "cn-north-1");
    let url = api.create(QUEUE, json!({ "QueueName": "jobs" })).await.unwrap();
    assert_eq!(url, "https://sqs.cn-north-1.amazonaws.com.cn/123456789012/jobs");
    assert_eq!(api.get(QUEUE, &url).await.unwrap()["Arn"], "arn:aws-cn:sqs:cn-north-1:123456789012:jobs");
    assert_fails(Api::over(&api.cloud, "us-east-1").get(QUEUE, &url).await, "ResourceNotFoundException", "NotFound");
}

#[tokio::test]
async fn a_taken_name_fails_and_names_the_resource_that_has_it() {
    let api = Api::new();
    for (type_name, properties) in [
        ("AWS::S3::Bucket", json!({ "BucketName": "taken" })),
        (QUEUE, json!({ "QueueName": "taken" })),
        ("AWS::SecretsManager::Secret", json!({ "Name": "taken" })),
    ] {
        let first = api.create(type_name, properties.clone()).await.unwrap();
        let second = api.start_create(type_name, &properties, None).await.unwrap();
        assert_fails(api.finish(&second).await, "AlreadyExists", &first);
        assert_eq!(api.poll(&second).await.unwrap().identifier(), Some(first.as_str()));
        api.delete(type_name, &first).await.unwrap();
        assert_fails(api.delete(type_name, &first).await, "NotFound", &first);
        api.create(type_name, properties).await.unwrap();
    }
}

#[tokio::test]
async fn an_identifier_is_joined_parts_or_an_object() {
    let (api, stream) = (Api::new(), "AWS::Logs::LogStream");
    let properties = json!({ "LogGroupName": "g", "LogStreamName": "s" });
    assert_eq!(api.create(stream, properties.clone()).await.unwrap(), "g|s");
    assert_eq!(api.get(stream, &properties.to_string()).await.unwrap(), properties);
    assert_fails(api.get(stream, "s|g").await, "ResourceNotFoundException", "s|g");
    assert_fails(
        api.get(stream, "s").await,
        "ValidationException",
        "[/properties/LogGroupName, /properties/LogStreamName]",
    );
}

#[tokio::test]
async fn a_patch_cannot_touch_what_is_fixed() {
    let api = Api::new();
    let url = api.create(QUEUE, json!({ "QueueName": "jobs" })).await.unwrap();
    let before = api.get(QUEUE, &url).await.unwrap();
    for (patch, code, complaint) in [
        (add("/QueueName", json!("other")), "NotUpdatableException", "createOnlyProperties [/properties/QueueName]"),
        (add("/Arn", json!("other")), "ValidationException", "readOnlyProperties [/properties/Arn]"),
        (add("/DelaySeconds", json!("5")), "ValidationException", "expected type: Integer"),
        (
            json!([{ "op": "replace", "path": "/Tags", "value": [] }]),
            "ValidationException",
            "[REPLACE Operation] noSuchPath",
        ),
        (json!({}), "ValidationException", "Invalid PatchDocument"),
    ] {
        assert_fails(api.update(QUEUE, &url, patch).await, code, complaint);
    }
    assert_eq!(api.get(QUEUE, &url).await.unwrap(), before);
    api.update(QUEUE, &url, add("/DelaySeconds", json!(5))).await.unwrap();
    assert_eq!(api.get(QUEUE, &url).await.unwrap()["DelaySeconds"], 5);
    assert_fails(api.update(QUEUE, "missing", json!([])).await, "ResourceNotFoundException", "missing");
}

#[tokio::test]
async fn a_write_only_value_is_hidden_and_lost_unless_added_again() {
    let api = Api::new();
    let name = api.create(PARAMETER, json!({ "Type": "String", "Value": "1", "Description": "a" })).await.unwrap();
    let stored = || api.cloud.resources_of(PARAMETER)[name.as_str()]["Description"].clone();
    assert_eq!((api.get(PARAMETER, &name).await.unwrap().get("Description"), stored()), (None, json!("a")));

    let replace = json!([{ "op": "replace", "path": "/Description", "value": "b" }]);
    assert_fails(api.update(PARAMETER, &name, replace).await, "ValidationException", "using 'add' operation");
    api.update(PARAMETER, &name, add("/Description", json!("b"))).await.unwrap();
    assert_eq!(stored(), "b");
    api.update(PARAMETER, &name, add("/Value", json!("2"))).await.unwrap();
    assert_eq!(stored(), Json::Null);
}

#[tokio::test]
async fn a_value_both_write_only_and_create_only_stays_and_cannot_be_sent_again() {
    let api = Api::new();
    let id = api.create(VPC, json!({ "Ipv4IpamPoolId": "ipam-pool-1", "Ipv4NetmaskLength": 16 })).await.unwrap();
    assert_fails(api.update(VPC, &id, add("/Ipv4NetmaskLength", json!(16))).await, "NotUpdatableException", "Ipv4");
    api.update(VPC, &id, add("/EnableDnsSupport", json!(true))).await.unwrap();
    assert_eq!(api.cloud.resources_of(VPC)[id.as_str()]["Ipv4NetmaskLength"], 16);
}

#[tokio::test]
async fn a_read_has_defaults_and_reordered_lists() {
    let (api, role) = (Api::new(), "AWS::IAM::Role");
    let (a, b) = (json!({ "Key": "a", "Value": "1" }), json!({ "Key": "b", "Value": "2" }));
    let name = api.create(role, json!({ "AssumeRolePolicyDocument": {}, "Tags": [a, b] })).await.unwrap();
    let live = api.get(role, &name).await.unwrap();
    assert_eq!((&live["Path"], &live["Tags"]), (&json!("/"), &json!([b, a])));
    let reserved = add("/Tags/-", json!({ "Key": "aws:owner", "Value": "me" }));
    assert_fails(api.update(role, &name, reserved).await, "InvalidRequest", "reserved");
}

#[tokio::test]
async fn versions_and_revisions_advance() {
    let (api, template) = (Api::new(), "AWS::EC2::LaunchTemplate");
    let id = api.create(template, json!({ "LaunchTemplateData": {} })).await.unwrap();
    assert_fails(
        api.update(template, &id, json!([])).await,
        "ValidationException",
        "required key [LaunchTemplateData]",
    );
    api.update(template, &id, add("/LaunchTemplateData", json!({ "KeyName": "k" }))).await.unwrap();
    assert_eq!(api.get(template, &id).await.unwrap()["LatestVersionNumber"], "2");

    for revision in ["/web:1", "/web:2"] {
        assert!(api.create("AWS::ECS::TaskDefinition", json!({ "Family": "web" })).await.unwrap().ends_with(revision));
    }
}

#[tokio::test]
async fn a_network_in_use_cannot_be_deleted() {
    let api = Api::new();
    let vpc = api.create(VPC, json!({})).await.unwrap();
    let subnet = api.create(SUBNET, json!({ "VpcId": vpc, "CidrBlock": "10.0.0.0/24" })).await.unwrap();
    let group = api.create(GROUP, json!({ "VpcId": vpc, "GroupDescription": "web" })).await.unwrap();
    let own_members = json!([{ "IpProtocol": "-1", "SourceSecurityGroupId": group }]);
    api.update(GROUP, &group, add("/SecurityGroupIngress", own_members)).await.unwrap();
    let interface = api.create("AWS::EC2::NetworkInterface", json!({ "SubnetId": subnet, "GroupSet": [group] })).await;
    api.create(PARAMETER, json!({ "Type": "String", "Value": vpc })).await.unwrap();

    let network = [(GROUP, &group), (SUBNET, &subnet), (VPC, &vpc)];
    for (type_name, id) in network {
        assert_fails(api.delete(type_name, id).await, "InvalidRequest", "has dependencies and cannot be deleted");
    }
    api.delete("AWS::EC2::NetworkInterface", &interface.unwrap()).await.unwrap();
    for (type_name, id) in network {
        api.delete(type_name, id).await.unwrap();
    }
    let dangling = api.cloud.dangling_references();
    assert!(matches!(&dangling[..], [(key, gone)] if key.type_name.as_str() == PARAMETER && gone.as_str() == vpc));
}

#[tokio::test]
async fn deletion_protection_holds_until_it_is_turned_off() {
    let (api, database) = (Api::new(), "AWS::RDS::DBInstance");
    let id = api.create(database, json!({ "Engine": "postgres", "DeletionProtection": true })).await.unwrap();
    assert_eq!(api.get(database, &id).await.unwrap()["Endpoint"]["Port"], "5432");
    assert_fails(api.delete(database, &id).await, "InvalidRequest", "DeletionProtection");
    api.update(database, &id, add("/DeletionProtection", json!(false))).await.unwrap();
    api.delete(database, &id).await.unwrap();
}

#[tokio::test]
async fn a_listing_is_paged_and_may_need_a_parent() {
    let (api, stream) = (Api::new(), "AWS::Logs::LogStream");
    for number in 0..250 {
        api.cloud.plant(stream, json!({ "LogGroupName": (["even", "odd"][number % 2]) }));
    }
    let list = api.client.list_resources().type_name(stream);
    assert_fails(list.clone().send().await.map_err(describe), "InvalidRequestException", "LogGroupName");
    let pages = list.resource_model(r#"{"LogGroupName":"odd"}"#).into_paginator().send().try_collect().await.unwrap();
    assert_eq!(pages.iter().map(|page| page.resource_descriptions().len()).collect::<Vec<_>>(), [100, 25]);
}
