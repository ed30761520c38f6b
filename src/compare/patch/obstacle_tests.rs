use json_patch::Patch;
use serde_json::json;

use super::Draft;
use crate::catalog::Schema;
use crate::compare::tests::schema;
use crate::value::Json;

/// What is left out of a read that is `declared` with `added` merged into it.
fn left_out_of(schema: &Schema, declared: &Json, added: &Json, refusals: &[&str]) -> Vec<String> {
    let mut live = declared.clone();
    json_patch::merge(&mut live, added);
    let refusals: Vec<String> = refusals.iter().map(ToString::to_string).collect();
    let cleared = Draft { schema, live: &live, desired: declared, patch: &Patch::default() }.clear(&refusals);
    let mut sent = live.clone();
    json_patch::patch(&mut sent, &cleared.patch).unwrap();
    assert_eq!(sent == live, cleared.left_out.is_empty());
    cleared.left_out.iter().map(ToString::to_string).collect()
}

#[track_caller]
fn check(short_name: &str, declared: Json, added: Json, refusals: &[&str], expected: &[&str]) {
    assert_eq!(left_out_of(&schema(short_name), &declared, &added, refusals), expected);
}

#[test]
fn an_empty_value_goes_if_the_schema_refuses_it() {
    check("WAFv2::IPSet", json!({}), json!({"Description": "", "Addresses": []}), &[], &["/Description"]);
    check("KinesisVideo::Stream", json!({}), json!({"Tags": []}), &[], &["/Tags"]);
    check("KinesisVideo::Stream", json!({"Tags": []}), json!({}), &[], &[]);
    let destinations = json!({"DestinationConfig": {"OnSuccess": {}}, "New": 1});
    check("Lambda::EventInvokeConfig", json!({}), destinations, &[], &["/DestinationConfig/OnSuccess"]);
    let rules = |rule| json!({"LifecycleConfiguration": {"Rules": [rule]}});
    let (declared, read) = (json!({"Status": "Enabled"}), json!({"Status": "Enabled", "TagFilters": [null]}));
    check("S3::Bucket", rules(declared), rules(read), &[], &["/LifecycleConfiguration/Rules/*/TagFilters/*"]);
}

#[test]
fn the_undeclared_half_of_a_pair_goes_though_the_live_schema_does_not_know_the_pair() {
    let document = schema("AutoScaling::AutoScalingGroup").document().to_string();
    let current = Schema::parse(&document.replace("requiredXor", "unknown")).unwrap();
    let declared = json!({"LaunchTemplate": {"LaunchTemplateName": "workers", "Version": "1"}});
    let added = json!({"LaunchTemplate": {"LaunchTemplateId": "lt-1"}, "Cooldown": "45"});
    assert_eq!(left_out_of(&current, &declared, &added, &[]), ["/LaunchTemplate/LaunchTemplateId"]);
}

#[test]
fn a_fact_applies_only_under_its_condition_and_never_to_what_is_declared() {
    let speed = || json!({"Iops": 3000, "Throughput": 125});
    check("EC2::Volume", json!({"VolumeType": "gp2"}), speed(), &[], &["/Iops", "/Throughput"]);
    check("EC2::Volume", json!({"VolumeType": "gp3"}), speed(), &[], &[]);
    check("EC2::Volume", json!({"VolumeType": "gp2", "Iops": 1}), json!({}), &[], &[]);
    let capacity = json!({"MaxCapacity": 2, "AllocatedCapacity": 2});
    check("Glue::Job", json!({}), capacity.clone(), &[], &["/AllocatedCapacity"]);
    check("Glue::Job", json!({"AllocatedCapacity": 2}), capacity, &[], &["/MaxCapacity"]);

    let features =
        |names: &[&str]| json!({"Features": Json::from_iter(names.iter().map(|name| json!({"Name": name})))});
    let both = features(&["EKS_RUNTIME_MONITORING", "RUNTIME_MONITORING"]);
    check("GuardDuty::Detector", json!({}), both.clone(), &[], &["/Features/EKS_RUNTIME_MONITORING"]);
    check("GuardDuty::Detector", features(&["EKS_RUNTIME_MONITORING"]), both, &[], &["/Features/RUNTIME_MONITORING"]);
}

#[test]
fn a_declared_certificate_displaces_the_default_one_and_its_dedicated_addresses() {
    let viewer = |certificate| json!({"DistributionConfig": {"ViewerCertificate": certificate}});
    let added = viewer(json!({"CloudFrontDefaultCertificate": true, "SslSupportMethod": "vip"}));
    let expected = [
        "/DistributionConfig/ViewerCertificate/SslSupportMethod",
        "/DistributionConfig/ViewerCertificate/CloudFrontDefaultCertificate",
    ];
    check("CloudFront::Distribution", viewer(json!({"AcmCertificateArn": "arn"})), added, &[], &expected);
}

#[test]
fn a_refusal_removes_what_it_names_and_nothing_else() {
    let added = json!({
        "Layers": [], "MemorySize": 256, "Description": "theirs", "KmsKeyArn": "arn", "New": 1,
        "LoggingConfig": {"LogFormat": "Text", "SystemLogLevel": "INFO"},
    });
    let cases: [(&str, &[&str]); 9] = [
        ("Value '[]' at 'layers' failed to satisfy constraint", &["/Layers"]),
        ("System log level is not supported when LogFormat is Text", &["/LoggingConfig/SystemLogLevel"]),
        ("loggingConfig.systemLogLevel cannot be set", &["/LoggingConfig/SystemLogLevel"]),
        ("Model validation failed (#: extraneous key [New] is not permitted)", &["/New"]),
        ("Timeout cannot be set", &[]),
        ("The request is not supported", &[]),
        ("MemorySize is too small for this Timeout", &[]),
        ("Timeout cannot be set to more than MemorySize allows", &[]),
        ("KmsKeyArn cannot be used here", &[]),
    ];
    for (refusal, expected) in cases {
        check("Lambda::Function", json!({"Timeout": 3}), added.clone(), &[refusal], expected);
    }
}

#[test]
fn a_refusal_can_name_an_item_of_a_list() {
    let attributes = |keys: &[&str]| json!({"TargetGroupAttributes": Json::from_iter(keys.iter().map(|key| json!({"Key": key, "Value": "1"})))});
    let (declared, read) =
        (attributes(&["stickiness.enabled"]), attributes(&["stickiness.enabled", "slow_start.seconds"]));
    let refusal = "Target group attribute key 'slow_start.seconds' is not recognized";
    let expected = ["/TargetGroupAttributes/slow_start.seconds"];
    check("ElasticLoadBalancingV2::TargetGroup", declared, read, &[refusal], &expected);
}
