use serde_json::json;

use super::{Lookup, saved};
use crate::assembly::tests::{Folder, assert_says, bad_input, environment};
use crate::aws::fake::{FakeAws, Reply};
use crate::aws::{Cloud, Identities};
use crate::error::Result;
use crate::value::Json;

async fn ask(aws: &FakeAws, provider: &str, mut props: Json) -> Result<Json> {
    for (name, usual) in [("account", "111122223333"), ("region", "us-west-2")] {
        props.as_object_mut().unwrap().entry(name).or_insert(json!(usual));
    }
    let lookup = Lookup { key: "key".into(), provider: provider.into(), props };
    lookup.answer(Cloud::Aws(&Identities::new(aws.session(), environment().account))).await
}

fn fields(fields: &[(&str, &str)]) -> String {
    fields.iter().map(|(name, value)| format!("<{name}>{value}</{name}>")).collect()
}

fn list(name: &str, items: &[String]) -> String {
    fields(&[(name, &items.iter().map(|item| fields(&[("item", item)])).collect::<String>())])
}

fn reply(body: String) -> Reply {
    Reply::ok(fields(&[("Response", &body)]))
}

fn network() -> FakeAws {
    let subnet = |id, zone| fields(&[("subnetId", id), ("availabilityZone", zone), ("cidrBlock", "c")]);
    let table = |id, links: &[String], route: &[(&str, &str)]| {
        fields(&[("routeTableId", id)]) + &list("associationSet", links) + &list("routeSet", &[fields(route)])
    };
    FakeAws::answering(move |call| {
        reply(match (call.action().as_str(), call.field("NextToken")) {
            ("DescribeVpcs", _) => list("vpcSet", &[fields(&[("vpcId", "vpc-1"), ("cidrBlock", "block")])]),
            ("DescribeSubnets", None) => {
                list("subnetSet", &[subnet("web-b", "b"), subnet("app-a", "a")]) + "<nextToken>2</nextToken>"
            }
            ("DescribeSubnets", Some(_)) => list("subnetSet", &[subnet("web-a", "a"), subnet("app-b", "b")]),
            ("DescribeRouteTables", _) => {
                let web = ["web-a", "web-b"].map(|id| fields(&[("subnetId", id)]));
                let out = [("destinationCidrBlock", "0.0.0.0/0"), ("transitGatewayId", "tgw-1")];
                let tables = [
                    table("open", &web, &[("gatewayId", "igw-1")]),
                    table("main", &[fields(&[("main", "true")])], &out),
                ];
                list("routeTableSet", &tables)
            }
            _ => list("vpnGatewaySet", &[fields(&[("vpnGatewayId", "vgw-1")])]),
        })
    })
}

#[tokio::test]
async fn a_vpcs_subnets_are_grouped_by_their_routes_across_pages() {
    let (aws, filter) = (network(), json!({"tag:Name": "shared"}));
    let found = ask(&aws, "vpc-provider", json!({"filter": filter, "returnAsymmetricSubnets": true})).await.unwrap();
    let subnet =
        |id, zone, table| json!({"subnetId": id, "cidr": "c", "availabilityZone": zone, "routeTableId": table});
    let groups = json!([
        {"name": "Public", "type": "Public", "subnets": [subnet("web-a", "a", "open"), subnet("web-b", "b", "open")]},
        {"name": "Private", "type": "Private", "subnets": [subnet("app-a", "a", "main"), subnet("app-b", "b", "main")]},
    ]);
    let expected = json!({"vpcId": "vpc-1", "vpcCidrBlock": "block", "availabilityZones": [], "vpnGatewayId": "vgw-1", "subnetGroups": groups});
    assert_eq!(found, expected);
    let first = &aws.calls()[0];
    assert_eq!([first.scope(), first.field("Filter.1.Name").unwrap()], ["us-west-2/ec2", "tag:Name"]);

    let flat = ask(&aws, "vpc-provider", json!({"filter": filter, "returnVpnGateways": false})).await.unwrap();
    assert_eq!(
        (&flat["availabilityZones"], &flat["privateSubnetIds"]),
        (&json!(["a", "b"]), &json!(["app-a", "app-b"]))
    );
    assert!(flat.get("isolatedSubnetIds").or(flat.get("vpnGatewayId")).is_none());
    let by_tag = ask(&aws, "vpc-provider", json!({"filter": filter, "subnetGroupNameTag": "tier"})).await;
    assert_says(&bad_input(by_tag), &["web-b has no tag tier"]);
}

#[tokio::test]
async fn the_newest_image_is_taken_and_two_groups_are_one_too_many() {
    let image = |id, year| fields(&[("imageId", id), ("creationDate", &format!("{year}-01-01T00:00:00.000Z"))]);
    let aws =
        FakeAws::replying([reply(list("imagesSet", &[image("old", 2020), image("new", 2024), image("mid", 2022)]))]);
    assert_eq!(ask(&aws, "ami", json!({"filters": {"name": ["golden-*"]}})).await.unwrap(), "new");
    let aws = FakeAws::replying([reply(list("securityGroupInfo", &[String::new(), String::new()]))]);
    assert_says(
        &bad_input(ask(&aws, "security-group", json!({"securityGroupName": "web"})).await),
        &["2 of security group web"],
    );
}

#[tokio::test]
async fn an_alias_is_found_on_a_later_page_and_a_default_stands_in_only_if_asked_for() {
    let aws = FakeAws::answering(|call| match call.json().get("Marker") {
        None => Reply::ok(json!({"Aliases": [], "NextMarker": "more"})),
        Some(_) => Reply::ok(json!({"Aliases": [{"AliasName": "alias/a", "TargetKeyId": "id"}]})),
    });
    assert_eq!(ask(&aws, "key-provider", json!({"aliasName": "alias/a"})).await.unwrap(), json!({"keyId": "id"}));
    let absent =
        |ignore| json!({"aliasName": "alias/b", "dummyValue": {"keyId": "x"}, "ignoreErrorOnMissingContext": ignore});
    assert_eq!(ask(&aws, "key-provider", absent(true)).await.unwrap(), json!({"keyId": "x"}));
    assert_says(&bad_input(ask(&aws, "key-provider", absent(false)).await), &["alias/b"]);
}

#[tokio::test]
async fn listed_resources_are_matched_and_counted() {
    let listed = |id: &str, size| json!({"Identifier": id, "Properties": json!({"Spec": {"Size": size}, "Arn": id}).to_string()});
    let aws = FakeAws::replying([Reply::ok(
        json!({"ResourceDescriptions": [listed("a", 1), listed("b", 2), listed("c", 2)]}),
    )]);
    let question = |size| json!({"typeName": "A::B::C", "propertyMatch": {"Spec.Size": size}, "propertiesToReturn": ["Arn"], "expectedMatchCount": "exactly-one"});
    assert_eq!(ask(&aws, "cc-api-provider", question(1)).await.unwrap(), json!([{"Arn": "a", "Identifier": "a"}]));
    assert_says(&bad_input(ask(&aws, "cc-api-provider", question(2)).await), &["there are 2"]);
    assert_says(&bad_input(ask(&aws, "cc-api-provider", question(3)).await), &["there is no"]);
}

#[tokio::test]
async fn the_caller_stands_in_for_a_role_in_its_own_account_only() {
    let aws = FakeAws::answering(|call| match call.action().as_str() {
        "AssumeRole" => Reply::query_error("AccessDenied", "no"),
        _ => Reply::ok(json!({"Parameter": {"Value": "ours"}})),
    });
    let question = |account| json!({"parameterName": "p", "account": account, "lookupRoleArn": "arn:aws:iam::${AWS::AccountId}:role/look"});
    assert_eq!(ask(&aws, "ssm", question("111122223333")).await.unwrap(), "ours");
    assert_says(&ask(&aws, "ssm", question("999")).await.unwrap_err().to_string(), &["arn:aws:iam::999:role/look"]);
}

#[test]
fn answers_are_added_in_the_cdks_layout() {
    let folder = Folder::new();
    folder.write("cdk.context.json", r#"{"z": 1}"#);
    saved::add(folder.path(), json!({"a": ["x"]}).as_object().unwrap()).unwrap();
    assert_eq!(folder.read("cdk.context.json"), "{\n  \"z\": 1,\n  \"a\": [\n    \"x\"\n  ]\n}\n");
}
