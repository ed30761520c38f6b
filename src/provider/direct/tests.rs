use std::collections::BTreeSet;

use super::*;
use crate::aws::fake::{FakeAws, Reply};
use crate::catalog::{self, Route};
use crate::local::LocalCloud;
use crate::provider::Cause;
use crate::provider::testing::Subject;

fn subject(type_name: &str, replies: impl Into<Vec<Reply>>) -> (FakeAws, Subject) {
    let aws = FakeAws::replying(replies);
    (aws.clone(), Subject::new(aws.session(), type_name))
}

#[test]
fn the_catalog_routes_exactly_the_registered_types_here() {
    let catalog = super::with_direct_types(catalog::Catalog::default());
    let is_routed_here = |name: &&str| catalog.find(&TypeName::new(name)).unwrap().route() == Route::Direct;
    let routed: BTreeSet<_> = catalog::bundled_names().filter(is_routed_here).collect();
    assert_eq!(routed, PROVIDERS.iter().map(|(name, _)| *name).chain([crate::provider::WAIT_CONDITION]).collect());
}

const ACL_ENTRY: &str = "AWS::EC2::NetworkAclEntry";

fn https_rule() -> Json {
    let ports = json!({"From": 443, "To": 443});
    json!({"NetworkAclId": "acl-1", "RuleNumber": 7, "Protocol": 6, "RuleAction": "allow", "PortRange": ports})
}

fn acl_with(number: u8, port: u16) -> Reply {
    Reply::ok(format!(
        "<R><entrySet><item><ruleNumber>{number}</ruleNumber><egress>false</egress><protocol>6</protocol>\
         <ruleAction>allow</ruleAction><portRange><from>{port}</from><to>443</to></portRange></item></entrySet></R>"
    ))
}

#[tokio::test(start_paused = true)]
async fn an_acl_entry_is_created_in_a_free_slot() {
    let (aws, entry) = subject(ACL_ENTRY, [acl_with(8, 443), Reply::ok("<R/>")]);
    let outcome = entry.create(https_rule()).await.unwrap();
    assert_eq!(outcome.data.unwrap().attributes.expose(), &json!({"Id": "acl-1|7|false"}));
    let sent = "Action=CreateNetworkAclEntry&Version=2016-11-15&NetworkAclId=acl-1&RuleNumber=7&Egress=false\
                &Protocol=6&RuleAction=allow&PortRange.From=443&PortRange.To=443";
    assert_eq!(aws.calls()[1].body, sent);
}

#[tokio::test(start_paused = true)]
async fn an_acl_entry_in_the_way_is_ours_only_if_we_may_have_sent_just_that() {
    let taken = || Reply::query_error("NetworkAclEntryAlreadyExists", "It already exists.");
    let cases = [
        (false, vec![acl_with(7, 443)], false),
        (true, vec![acl_with(7, 443)], true),
        (true, vec![acl_with(7, 80)], false),
        (false, vec![acl_with(8, 443), taken(), acl_with(7, 443)], false),
        (false, vec![acl_with(8, 443), Reply::Lost, taken(), acl_with(7, 443)], true),
    ];
    for (index, (resumed, replies, is_ours)) in cases.into_iter().enumerate() {
        let (_, mut entry) = subject(ACL_ENTRY, replies);
        entry.resumed = resumed;
        let failure = entry.create(https_rule()).await.err().map(|failure| (failure.cause, failure.identifier));
        assert_eq!(failure, (!is_ours).then_some((Cause::AlreadyExists, None)), "case {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_acl_entry_counts_as_deleted_but_cannot_be_updated() {
    let (_, entry) = subject(ACL_ENTRY, [Reply::query_error("InvalidNetworkAclEntry.NotFound", "no")]);
    assert!(entry.delete(https_rule()).await.is_ok());
    assert_eq!(entry.update(https_rule(), https_rule()).await.unwrap_err().cause, Cause::NotFound);
}

#[tokio::test(start_paused = true)]
async fn members_join_before_others_leave() {
    let (aws, users) = subject("AWS::IAM::UserToGroupAddition", [Reply::ok("<R/>")]);
    let group = |users: [&str; 2]| json!({"GroupName": "staff", "Users": users});
    let outcome = users.update(group(["a", "b"]), group(["b", "c"])).await.unwrap();
    assert_eq!(outcome.identifier, Some(Identifier::new("old")));
    let calls: Vec<_> = aws.calls().iter().map(|call| call.action() + " " + &call.field("UserName").unwrap()).collect();
    assert_eq!(calls, ["AddUserToGroup b", "AddUserToGroup c", "RemoveUserFromGroup a"]);
    assert_eq!(aws.calls()[0].scope(), "us-east-1/iam");
}

#[tokio::test(start_paused = true)]
async fn a_create_that_added_some_members_can_be_cleaned_up() {
    let replies = [Reply::ok("<R/>"), Reply::query_error("CertificateNotFound", "no")];
    let (aws, certificates) = subject("AWS::ElasticLoadBalancingV2::ListenerCertificate", replies);
    let properties = json!({"ListenerArn": "l", "Certificates": [{"CertificateArn": "a"}, {"CertificateArn": "b"}]});
    assert!(certificates.create(properties.clone()).await.unwrap_err().identifier.is_some());
    assert!(certificates.delete(properties).await.is_ok());
    assert_eq!(aws.calls()[3].field("Certificates.member.1.CertificateArn").unwrap(), "b");
}

#[tokio::test(start_paused = true)]
async fn a_graphql_schema_is_awaited() {
    let status = |status| Reply::ok(json!({"status": status, "details": "line 1"}));
    let properties = json!({"ApiId": "api", "Definition": "type"});
    let (aws, schema) = subject("AWS::AppSync::GraphQLSchema", ["PROCESSING", "PROCESSING", "SUCCESS"].map(status));
    assert_eq!(schema.create(properties.clone()).await.unwrap().identifier, Some(Identifier::new("apiGraphQLSchema")));
    let call = &aws.calls()[0];
    assert_eq!((&*call.path, call.json()), ("/v1/apis/api/schemacreation", json!({"definition": "dHlwZQ=="})));

    let (_, schema) = subject("AWS::AppSync::GraphQLSchema", ["PROCESSING", "FAILED"].map(status));
    assert!(schema.create(properties).await.unwrap_err().message.contains("line 1"));
}

#[tokio::test(start_paused = true)]
async fn attachments_can_be_sent_twice_to_the_local_cloud() {
    let session = Session::over(LocalCloud::in_memory().http_client(), LocalCloud::default_region());
    let samples = [
        ("AWS::AppSync::GraphQLSchema", json!({"ApiId": "api", "Definition": "type"})),
        (ACL_ENTRY, https_rule()),
        (
            "AWS::ElasticLoadBalancingV2::ListenerCertificate",
            json!({"ListenerArn": "l", "Certificates": [{"CertificateArn": "a"}]}),
        ),
        ("AWS::IAM::UserToGroupAddition", json!({"GroupName": "staff", "Users": ["a"]})),
    ];
    for (type_name, properties) in samples {
        let subject = Subject::new(session.clone(), type_name);
        let first = subject.create(properties.clone()).await.unwrap();
        let subject = subject.resumed();
        assert_eq!(subject.create(properties.clone()).await.unwrap().identifier, first.identifier);
        subject.update(properties.clone(), properties.clone()).await.unwrap();
        for _ in 0..2 {
            subject.delete(properties.clone()).await.unwrap();
        }
    }
}
