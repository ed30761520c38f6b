use secrecy::ExposeSecret;
use serde_json::json;

use super::fake::{FakeAws, Reply};
use super::*;
use crate::names::Region;
use crate::value::DynamicReference;

#[tokio::test(start_paused = true)]
async fn passing_failures_are_retried_within_bounds_and_denials_are_not() {
    let cases = [
        (Reply::Lost, Fault::Unanswered, 8),
        (Reply::new(503, "<html>"), Fault::Unanswered, 8),
        (Reply::json_error("ThrottlingException", "no"), Fault::Throttled, 21),
        (Reply::json_error("AccessDeniedException", "no"), Fault::Denied, 1),
        (Reply::query_error("ExpiredToken", "no"), Fault::Credentials, 1),
        (Reply::new(404, "{}").header("x-amzn-errortype", "NotFoundException:http://x"), Fault::Refused, 1),
    ];
    for (reply, fault, attempts) in cases {
        let aws = FakeAws::replying([reply]);
        let error = aws.session().call_json(Service::Ssm, "GetParameter", &json!({})).await.unwrap_err();
        assert_eq!((error.fault, aws.calls().len()), (fault, attempts));
        assert_eq!(error.may_have_run, fault == Fault::Unanswered);
    }
}

#[test]
fn a_service_knows_its_address_in_each_partition() {
    let address = |service: Service, region| service.endpoint(&Region::new(region)).0;
    assert_eq!(address(Service::Iam, "eu-west-1"), "https://iam.amazonaws.com");
    assert_eq!(address(Service::Ecr, "cn-north-1"), "https://api.ecr.cn-north-1.amazonaws.com.cn");
    assert_eq!(address(Service::Rds, "us-gov-east-1"), "https://rds.us-gov-east-1.amazonaws.com");
}

#[tokio::test(start_paused = true)]
async fn the_caller_is_asked_for_once() {
    let result = "<GetCallerIdentityResult><Account>1</Account><Arn>me</Arn></GetCallerIdentityResult>";
    let aws =
        FakeAws::replying([Reply::ok(format!("<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>"))]);
    let session = aws.session();
    assert_eq!(session.caller().await.unwrap().arn, "me");
    assert_eq!(session.in_region(&Region::new("us-east-1")).caller().await.unwrap().account.as_str(), "1");
    assert_eq!(aws.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn zones_with_a_default_subnet_are_preferred() {
    let items = |field: &str, zones: &[&str]| -> String {
        zones.iter().map(|zone| format!("<item><{field}>{zone}</{field}></item>")).collect()
    };
    for (with_subnet, expected) in [(vec!["c", "a"], vec!["a", "c"]), (vec![], vec!["a", "b", "c"])] {
        let (zones, subnets) = (items("zoneName", &["c", "b", "a"]), items("availabilityZone", &with_subnet));
        let reply =
            format!("<R><availabilityZoneInfo>{zones}</availabilityZoneInfo><subnetSet>{subnets}</subnetSet></R>");
        assert_eq!(
            lookup::availability_zones(&FakeAws::replying([Reply::ok(reply)]).session()).await.unwrap(),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_secure_string_is_read_only_as_a_secret() {
    let secure = Reply::ok(json!({"Parameter": {"Type": "SecureString", "Value": "hidden"}}));
    let aws = FakeAws::replying([Reply::json_error("ParameterNotFound", ""), secure]);
    assert_eq!(lookup::ssm_parameter(&aws.session(), "/p").await.unwrap(), None);
    assert!(lookup::ssm_parameter(&aws.session(), "/p").await.is_err());
    let reference = DynamicReference::Ssm { name: "/p:2".into(), secure: true };
    assert_eq!(lookup::dynamic_reference(&aws.session(), &reference).await.unwrap().expose_secret(), "hidden");
    assert_eq!(aws.calls()[2].json(), json!({"Name": "/p:2", "WithDecryption": true}));
}

#[tokio::test(start_paused = true)]
async fn a_secrets_key_is_read_in_the_secrets_region() {
    let aws = FakeAws::replying([Reply::ok(json!({"SecretString": r#"{"port": 5432, "password": "hidden"}"#}))]);
    let read = async |key: &str| {
        let id = "arn:aws:secretsmanager:us-west-2:1:secret:db".to_owned();
        let reference = DynamicReference::SecretsManager { id, key: Some(key.into()), stage: None, version: None };
        lookup::dynamic_reference(&aws.session(), &reference).await
    };
    assert_eq!(read("port").await.unwrap().expose_secret(), "5432");
    assert!(!format!("{:?}", read("user").await.unwrap_err()).contains("hidden"));
    assert_eq!(aws.calls()[0].scope(), "us-west-2/secretsmanager");
}

#[tokio::test(start_paused = true)]
async fn exports_are_read_from_every_page() {
    let page = |name: &str, next: &str| {
        let exports = format!("<Exports><member><Name>{name}</Name><Value>v</Value></member></Exports>{next}");
        Reply::ok(format!(
            "<ListExportsResponse><ListExportsResult>{exports}</ListExportsResult></ListExportsResponse>"
        ))
    };
    let aws = FakeAws::replying([page("a", "<NextToken>2</NextToken>"), page("b", "")]);
    assert_eq!(lookup::cloudformation_exports(&aws.session()).await.unwrap().len(), 2);
    assert_eq!(aws.calls()[1].field("NextToken").unwrap(), "2");
}

#[tokio::test(start_paused = true)]
async fn every_form_of_s3_address_is_understood() {
    let aws = FakeAws::replying([Reply::ok("{}")]);
    let addresses = [
        "s3://my.s3.bucket/a b/t.json",
        "https://my.s3.bucket.s3.amazonaws.com/a%20b/t.json",
        "https://my.s3.bucket.s3-eu-west-1.amazonaws.com/a+b/t.json",
        "https://my.s3.bucket.s3.dualstack.cn-north-1.amazonaws.com.cn/a%20b/t.json",
        "https://s3.eu-west-1.amazonaws.com/my.s3.bucket/a%20b/t.json",
        "http://cloud.invalid/my.s3.bucket/a%20b/t.json?versionId=7",
    ];
    for address in addresses {
        assert_eq!(lookup::template_at(&aws.session(), address).await.unwrap(), "{}");
        let path = aws.calls().pop().unwrap().path;
        assert!(path.starts_with("/my.s3.bucket/a%20b/t.json?"), "{address}: {path}");
        assert_eq!(path.contains("versionId=7"), address.contains("versionId"));
    }
    for address in ["https://example.com/b/t.json", "s3://bucket", "t.json"] {
        assert!(lookup::template_at(&aws.session(), address).await.is_err(), "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_marked_once_is_sent_again_only_if_it_had_no_effect() {
    let aws = FakeAws::replying([Reply::json_error("Throttling", "no"), Reply::Lost, Reply::ok("")]);
    let call = Call::query(Service::Iam, "CreateAccessKey", &[("UserName", "u")]).once();
    assert!(aws.session().send(&call).await.is_err_and(|error| error.may_have_run));
    assert_eq!(aws.calls().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn names_in_a_path_or_a_query_stay_text() {
    let aws = FakeAws::replying([Reply::ok("")]);
    let call = Call::rest(Service::Lambda, http::Method::GET, &["functions", "a/b?"]);
    aws.session().send(&call.parameter("x", "1&y=2").parameter("z", "")).await.unwrap();
    assert_eq!(aws.calls()[0].path, "/functions/a%2Fb%3F?x=1%26y%3D2&z=");
}

#[tokio::test(start_paused = true)]
async fn a_list_ends_with_no_token_an_empty_one_or_a_repeated_one() {
    for last in [None, Some(""), Some("next")] {
        let items = paginate(async |token: Option<String>| {
            let (item, next) = if token.is_none() { (1, Some("next")) } else { (2, last) };
            Ok::<_, CallError>((vec![item], next.map(str::to_owned)))
        });
        assert_eq!(items.await.unwrap(), [1, 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_soon_after_its_condition_holds() {
    let start = tokio::time::Instant::now();
    let ended = wait_for(async || Ok::<_, CallError>(Some(start.elapsed().as_secs()).filter(|&now| now >= 60)));
    assert!((60..=66).contains(&ended.await.unwrap()));
}
