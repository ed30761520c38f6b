//! Attributes that come late or that another resource changes, and failures that pass.

use serde_json::json;

use super::templates::*;
use super::world::{World, deploy, destroy};
use crate::error::ErrorKind::Failed;
use crate::local::controls::{Fault, Status};
use crate::value::Json;

const INSTANCE: &str = "AWS::EC2::Instance";
const BLOCK: &str = "AWS::EC2::VPCCidrBlock";

fn failures(world: &World) -> usize {
    world.cloud.mutations().iter().filter(|mutation| mutation.status == Status::Failed).count()
}

async fn settled(world: &World, stack: &Json) {
    world.deploy(stack, &[]).await.assert_ok();
    assert!(!world.plan(&deploy(stack, &[])).await.stacks[0].needs_applying());
}

#[tokio::test(start_paused = true)]
async fn a_reader_waits_for_what_a_first_read_lacks() {
    let warehouse =
        json!({"DBName": "sales", "MasterUsername": "admin", "ClusterType": "single-node", "NodeType": "ra3.large"});
    let cases = [
        (INSTANCE, json!({"ImageId": "ami-0123"}), "PublicIp"),
        ("AWS::Kinesis::Stream", json!({"ShardCount": 1}), "Arn"),
        ("AWS::Redshift::Cluster", warehouse, "Endpoint.Address"),
    ];
    for (type_name, properties, attribute) in cases {
        let (world, read) = (World::new(), json!({"Fn::GetAtt": ["It", attribute]}));
        settled(&world, &template(json!({"It": resource(type_name, properties), "Where": parameter(read)}))).await;
        let pointer = format!("/{}", attribute.replace('.', "/"));
        assert_eq!(Some(&world.only(PARAMETER)["Value"]), world.only(type_name).pointer(&pointer));
    }
}

fn dual_stack() -> Json {
    let first = |list| json!({"Fn::Select": [0, list]});
    let share = first(json!({"Fn::Cidr": [first(json!({"Fn::GetAtt": "Vpc.Ipv6CidrBlocks"})), 4, 64]}));
    let block = resource(BLOCK, json!({"VpcId": {"Ref": "Vpc"}, "AmazonProvidedIpv6CidrBlock": true}));
    with(with(network(0), "/Resources/Six", block), "/Resources/Subnet/Properties/Ipv6CidrBlock", share)
}

#[track_caller]
fn assert_has_its_share(world: &World) {
    let block = world.only(BLOCK)["Ipv6CidrBlock"].as_str().unwrap().replace("/56", "/64");
    assert_eq!(world.only(SUBNET)["Ipv6CidrBlock"], block);
}

#[tokio::test(start_paused = true)]
async fn a_subnet_gets_its_share_of_a_block_that_it_does_not_name() {
    let world = World::new();
    settled(&world, &dual_stack()).await;
    assert_has_its_share(&world);
}

#[tokio::test(start_paused = true)]
async fn a_block_can_be_added_to_a_vpc_whose_empty_list_is_in_state() {
    let blocks = json!({"Blocks": {"Value": {"Fn::Join": [",", {"Fn::GetAtt": "Vpc.Ipv6CidrBlocks"}]}}});
    let world = World::new();
    settled(&world, &with(network(0), "/Outputs", blocks.clone())).await;
    settled(&world, &with(dual_stack(), "/Outputs", blocks)).await;
    assert_has_its_share(&world);
    let output = world.state("app").await.outputs["Blocks"].value.to_json();
    assert_eq!(output.as_ref(), Some(&world.only(BLOCK)["Ipv6CidrBlock"]));
}

#[tokio::test(start_paused = true)]
async fn a_reader_follows_an_address_that_comes_and_goes() {
    let host = resource(INSTANCE, json!({"ImageId": "ami-0123"}));
    let plain = template(json!({"Host": host, "Where": parameter(json!({"Fn::GetAtt": "Host.PublicIp"}))}));
    let fixed = with(plain.clone(), "/Resources/Ip", resource("AWS::EC2::EIP", json!({"InstanceId": {"Ref": "Host"}})));
    let world = World::new();
    settled(&world, &plain).await;
    settled(&world, &fixed).await;
    assert_eq!(world.only(PARAMETER)["Value"], world.only("AWS::EC2::EIP")["PublicIp"]);
    // The address goes last, so only the next deploy can see what follows it.
    world.deploy(&plain, &[]).await.assert_ok();
    settled(&world, &plain).await;
    assert_eq!(world.only(PARAMETER)["Value"], world.only(INSTANCE)["PublicIp"]);
}

#[tokio::test(start_paused = true)]
async fn vague_words_about_a_role_count_only_while_the_role_is_new() {
    let selection = |name, role| {
        let selection = json!({"SelectionName": name, "IamRoleArn": role});
        resource("AWS::Backup::BackupSelection", json!({"BackupPlanId": "plan", "BackupSelection": selection}))
    };
    let arn = json!({"Fn::GetAtt": "Role.Arn"});
    let stack = template(json!({"Role": role("worker", "/"), "Some": selection("some", &arn)}));
    let world = World::new();
    world.deploy(&stack, &[]).await.assert_ok();
    assert_eq!(failures(&world), 1);

    world.inject("CreateResource", "more", 1, Fault::fail("InvalidRequest", "IAM Role has insufficient privileges."));
    let more = with(stack, "/Resources/More", selection("more", &arn));
    world.deploy(&more, &[]).await.assert_fails(Failed, "insufficient privileges");
}

#[tokio::test(start_paused = true)]
async fn a_delete_waits_until_a_deleted_user_has_let_go() {
    let name = "api.shop.example";
    let stack = template(json!({
        "Cert": resource("AWS::CertificateManager::Certificate", json!({"DomainName": name})),
        "Api": resource("AWS::ApiGateway::DomainName", json!({"DomainName": name, "RegionalCertificateArn": {"Ref": "Cert"}})),
    }));
    let world = World::new();
    world.deploy(&stack, &[]).await.assert_ok();
    world.run(&destroy("app")).await.assert_ok();
    assert!(failures(&world) > 0 && world.inventory().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_rollback_doubts_a_stale_read_of_a_list_that_holds_a_secret() {
    let world = World::new();
    world.cloud.plant(SECRET, json!({"Name": "shared", "SecretString": "hush-hush"}));
    let noting = |note: &str| {
        let tags =
            json!([{"Key": "note", "Value": note}, {"Key": "key", "Value": "{{resolve:secretsmanager:shared}}"}]);
        template(json!({"News": resource(TOPIC, json!({"Tags": tags}))}))
    };
    world.deploy(&noting("old"), &[]).await.assert_ok();
    let stale = Fault::Reply(json!({"ResourceDescription": {"Properties": world.only(TOPIC).to_string()}}));
    let mut script =
        vec![("GetResource", stale), ("UpdateResource", Fault::fail_after_effect("NotStabilized", "never ready"))];
    world.on_call(move |call| script.pop_if(|(action, _)| call.action == *action).map(|(_, fault)| fault));

    world.deploy(&noting("new"), &[]).await.assert_fails(Failed, "never ready");
    assert!(world.only(TOPIC)["Tags"].as_array().unwrap().contains(&json!({"Key": "note", "Value": "old"})));
}
