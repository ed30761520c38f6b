use secrecy::ExposeSecret;

use super::*;
use crate::aws::{Service, Session, lookup};
use crate::catalog::Schema;
use crate::names::StackName;
use crate::value::DynamicReference;

const PARAMETER: &str = "AWS::SSM::Parameter";
const SECRET: &str = "AWS::SecretsManager::Secret";

fn connect() -> (Api, Session) {
    let api = Api::new();
    let session = Session::over(api.cloud.http_client(), LocalCloud::default_region());
    (api, session)
}

async fn secret(session: &Session, id: &str, key: Option<&str>, stage: Option<&str>) -> Outcome<String> {
    let (key, stage) = (key.map(Into::into), stage.map(Into::into));
    let reference = DynamicReference::SecretsManager { id: id.into(), key, stage, version: None };
    let value = lookup::dynamic_reference(session, &reference).await.map_err(|error| error.to_string())?;
    Ok(value.expose_secret().to_owned())
}

#[tokio::test]
async fn the_account_has_a_caller_zones_and_types_but_no_stacks() {
    let (api, session) = connect();
    let assumed = session.assume("arn:aws:iam::123456789012:role/deploy", None).await.unwrap();
    assert_eq!(assumed.caller().await.unwrap().account.as_str(), "123456789012");
    api.create("AWS::EC2::Subnet", json!({ "VpcId": "vpc-1" })).await.unwrap();
    let zones = lookup::availability_zones(&session).await.unwrap();
    assert_eq!(zones, ["us-east-1a", "us-east-1b", "us-east-1c", "us-east-1d"]);

    let describe_type = async |name| session.cloudformation().describe_type().type_name(name).send().await;
    let document = describe_type("AWS::Lambda::Function").await.unwrap().schema.unwrap();
    assert_eq!(Schema::parse(&document).unwrap().type_name().as_str(), "AWS::Lambda::Function");
    assert_fails(describe_type("AWS::No::Such").await.map_err(describe), "TypeNotFoundException", "AWS::No::Such");
    assert!(lookup::cloudformation_exports(&session).await.unwrap().is_empty());
    assert_eq!(lookup::cloudformation_outputs(&session, &StackName::new("app")).await.unwrap(), None);
}

#[tokio::test]
async fn parameters_are_those_deployed_and_those_that_aws_provides() {
    let (api, session) = connect();
    api.create(PARAMETER, json!({ "Name": "/app/size", "Type": "String", "Value": "small" })).await.unwrap();
    api.update(PARAMETER, "/app/size", add("/Value", json!("large"))).await.unwrap();
    let get = async |name| lookup::ssm_parameter(&session, name).await.unwrap();
    assert_eq!(get("/app/size").await.unwrap(), "large");
    assert_eq!(get("/app/size:1").await.unwrap(), "small");
    assert_eq!(get("arn:aws:ssm:us-east-1:123456789012:parameter/app/size").await.unwrap(), "large");
    assert_eq!((get("/app/size:3").await, get("/app/other").await), (None, None));
    assert!(get("/aws/service/ami-amazon-linux-latest/al2023").await.unwrap().starts_with("ami-"));
    assert!(get("/cdk-bootstrap/hnb659fds/version").await.unwrap().parse::<u32>().unwrap() > 5);
}

#[tokio::test]
async fn a_secret_is_generated_again_only_when_its_rules_are_sent_again() {
    let (api, session) = connect();
    let rules = json!({
        "SecretStringTemplate": r#"{"user":"admin"}"#,
        "GenerateStringKey": "password",
        "PasswordLength": 20,
        "ExcludePunctuation": true,
    });
    let arn = api.create(SECRET, json!({ "Name": "db", "GenerateSecretString": rules })).await.unwrap();
    let first = secret(&session, "db", Some("password"), None).await.unwrap();
    assert!(first.len() == 20 && first.chars().all(char::is_alphanumeric));
    assert_eq!(secret(&session, &arn, Some("user"), None).await.unwrap(), "admin");

    api.update(SECRET, &arn, add("/Description", json!("kept"))).await.unwrap();
    assert_eq!(secret(&session, "db", Some("password"), None).await.unwrap(), first);
    api.update(SECRET, &arn, add("/GenerateSecretString", rules)).await.unwrap();
    assert_ne!(secret(&session, "db", Some("password"), None).await.unwrap(), first);
    assert_eq!(secret(&session, "db", Some("password"), Some("AWSPREVIOUS")).await.unwrap(), first);
    assert!(secret(&session, "other", None, None).await.unwrap_err().contains("deploy an AWS::SecretsManager::Secret"));
}

#[tokio::test]
async fn a_database_has_secrets_that_tell_how_to_reach_it() {
    let ((api, session), kind) = (connect(), "AWS::RDS::DBInstance");
    let properties = json!({ "Engine": "mysql", "MasterUsername": "admin", "ManageMasterUserPassword": true });
    let id = api.create(kind, properties).await.unwrap();
    let database = api.get(kind, &id).await.unwrap();
    let managed = database["MasterUserSecret"]["SecretArn"].as_str().unwrap();
    assert_eq!(secret(&session, managed, Some("username"), None).await.unwrap(), "admin");

    let arn = api.create(SECRET, json!({ "SecretString": "{}" })).await.unwrap();
    let attachment = json!({ "SecretId": arn, "TargetType": kind, "TargetId": id });
    let attached = api.create("AWS::SecretsManager::SecretTargetAttachment", attachment).await.unwrap();
    assert_eq!(database["Endpoint"]["Address"], secret(&session, &attached, Some("host"), None).await.unwrap());
}

#[tokio::test]
async fn an_acl_entry_is_made_once_and_deleted_once() {
    let (_, session) = connect();
    let entry = [("NetworkAclId", "acl-1"), ("RuleNumber", "100"), ("Egress", "false")];
    let call = async |action| session.call_query(Service::Ec2, action, &entry).await.err().and_then(|error| error.code);
    assert_eq!(call("CreateNetworkAclEntry").await, None);
    assert_eq!(call("CreateNetworkAclEntry").await.unwrap(), "NetworkAclEntryAlreadyExists");
    assert_eq!(call("DeleteNetworkAclEntry").await, None);
    assert_eq!(call("ReplaceNetworkAclEntry").await.unwrap(), "InvalidNetworkAclEntry.NotFound");
}

#[tokio::test]
async fn any_other_call_says_that_it_is_not_simulated() {
    let (_, session) = connect();
    let query = session.call_query(Service::Ec2, "RunInstances", &[]).await.unwrap_err();
    assert!(query.message.starts_with("ec2 RunInstances is not simulated"), "{query}");
    assert!(session.call_json(Service::Ssm, "SendCommand", &json!({})).await.unwrap_err().is("NotSimulated"));
    let object = session.s3().get_object().bucket("bucket").key("key").send().await;
    assert_fails(object.map_err(describe), "NotSimulated", "s3 GET /bucket/key");
}
