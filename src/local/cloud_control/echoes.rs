//! Values that a service adds to a model, and then refuses to be sent in an update.

use serde_json::{Value as Json, json};

use crate::local::schema::{Path, items};
use crate::local::world::HandlerFailure;
use crate::names::TypeName;

struct Echo {
    type_name: &'static str,
    add: fn(&mut Json),
    is_refused: fn(&Json) -> bool,
    message: &'static str,
}

const ECHOES: &[Echo] = &[
    Echo {
        type_name: "AWS::ApiGatewayV2::Stage",
        add: |model| add_if(model["AutoDeploy"] == true, model, "DeploymentId", json!("local1")),
        is_refused: |model| model["AutoDeploy"] == true && has(model, "DeploymentId"),
        message: "Deployment ID cannot be set on this stage because AutoDeploy is enabled.",
    },
    Echo {
        type_name: "AWS::AutoScaling::AutoScalingGroup",
        add: |model| {
            add_if(
                has(model, "LaunchTemplate"),
                model,
                "LaunchTemplate/LaunchTemplateId",
                json!("lt-0123456789abcdef0"),
            );
            add_if(has(model, "LaunchTemplate"), model, "LaunchTemplate/LaunchTemplateName", json!("local"));
        },
        is_refused: |model| {
            has(model, "LaunchTemplate/LaunchTemplateId") && has(model, "LaunchTemplate/LaunchTemplateName")
        },
        message: "Valid requests must contain either launchTemplateId or LaunchTemplateName",
    },
    Echo {
        type_name: "AWS::CloudFront::Distribution",
        add: |model| {
            let certificate = json!({"CloudFrontDefaultCertificate": true, "SslSupportMethod": "vip"});
            add(model, "DistributionConfig/ViewerCertificate", certificate);
        },
        is_refused: |model| {
            let certificate = &model["DistributionConfig"]["ViewerCertificate"];
            certificate["CloudFrontDefaultCertificate"] == true
                && ["SslSupportMethod", "AcmCertificateArn", "IamCertificateId"].iter().any(|key| has(certificate, key))
        },
        message: "The default certificate takes neither an SslSupportMethod nor another certificate.",
    },
    Echo {
        type_name: "AWS::EC2::Volume",
        add: |model| add_if(model["VolumeType"] == "gp3", model, "Iops", json!(3000)),
        is_refused: |model| model["VolumeType"] == "gp2" && has(model, "Iops"),
        message: "The parameter iops is not supported for gp2 volumes.",
    },
    Echo {
        type_name: "AWS::ECS::Service",
        add: |model| add_if(model["SchedulingStrategy"] == "DAEMON", model, "DesiredCount", json!(1)),
        is_refused: |model| model["SchedulingStrategy"] == "DAEMON" && has(model, "DesiredCount"),
        message: "The daemon scheduling strategy does not support a desired count for services.",
    },
    Echo {
        type_name: "AWS::ElasticLoadBalancingV2::TargetGroup",
        add: |model| add_if(model["HealthCheckProtocol"] == "HTTP", model, "Matcher", json!({"HttpCode": "200"})),
        is_refused: |model| model["HealthCheckProtocol"] == "TCP" && has(model, "Matcher"),
        message: "Health check matchers are not supported for TCP health checks",
    },
    Echo {
        type_name: "AWS::Glue::Job",
        add: |model| ["AllocatedCapacity", "MaxCapacity"].iter().for_each(|key| add(model, key, json!(10))),
        is_refused: |model| {
            ["AllocatedCapacity", "MaxCapacity", "WorkerType"].iter().filter(|key| has(model, key)).count() > 1
        },
        message: "Please set only one of Allocated Capacity, Max Capacity and Worker Type.",
    },
    Echo {
        type_name: "AWS::GuardDuty::Detector",
        add: |model| {
            let off = |name| json!({"Name": name, "Status": "DISABLED"});
            add(model, "DataSources", json!({"S3Logs": {"Enable": true}}));
            add(model, "Features", json!([off("EKS_RUNTIME_MONITORING"), off("RUNTIME_MONITORING")]));
        },
        is_refused: |model| {
            let names = items(model.get("Features")).iter().filter_map(|feature| feature["Name"].as_str());
            has(model, "Features") && has(model, "DataSources")
                || names.filter(|name| name.ends_with("RUNTIME_MONITORING")).count() > 1
        },
        message: "A deprecated setting and its successor cannot be provided in the same request.",
    },
    Echo {
        type_name: "AWS::KinesisVideo::Stream",
        add: |model| add(model, "Tags", json!([])),
        is_refused: |model| model["Tags"] == json!([]),
        message: "Model validation failed (#/Tags: expected minimum item count: 1, found: 0)",
    },
    Echo {
        type_name: "AWS::Lambda::EventInvokeConfig",
        add: |model| add(model, "DestinationConfig/OnSuccess", json!({})),
        is_refused: |model| model["DestinationConfig"]["OnSuccess"] == json!({}),
        message: "Model validation failed (#/DestinationConfig/OnSuccess: required key [Destination] not found)",
    },
    Echo {
        type_name: "AWS::Lambda::EventSourceMapping",
        add: |model| add_if(has(model, "StartingPosition"), model, "DestinationConfig/OnFailure", json!({})),
        is_refused: |model| model["DestinationConfig"]["OnFailure"] == json!({}),
        message: "The Destination field is required for an OnFailure configuration.",
    },
    Echo {
        type_name: "AWS::OpenSearchService::Domain",
        add: |model| add(model, "AdvancedOptions/override_main_response_version", json!("false")),
        is_refused: |model| has(model, "AdvancedOptions/override_main_response_version"),
        message: "Unrecognized advanced option 'override_main_response_version'",
    },
    Echo {
        type_name: "AWS::SQS::Queue",
        add: |model| add_if(!has(model, "KmsMasterKeyId"), model, "SqsManagedSseEnabled", json!(true)),
        is_refused: |model| model["SqsManagedSseEnabled"] == true && has(model, "KmsMasterKeyId"),
        message: "You can use one type of server-side encryption (SSE) at one time.",
    },
    Echo {
        type_name: "AWS::VpcLattice::Rule",
        add: |model| add_if(has(model, "Match/HttpMatch"), model, "Match/HttpMatch/HeaderMatches", json!([])),
        is_refused: |model| model["Match"]["HttpMatch"]["HeaderMatches"] == json!([]),
        message: "Value '[]' at 'match.httpMatch.headerMatches' failed to satisfy constraint",
    },
    Echo {
        type_name: "AWS::WAFv2::WebACL",
        add: |model| add(model, "Description", json!("")),
        is_refused: |model| model["Description"] == "",
        message: "Model validation failed (#/Description: failed validation constraint for keyword [pattern])",
    },
];

fn of(type_name: &TypeName) -> Option<&'static Echo> {
    ECHOES.iter().find(|echo| echo.type_name == type_name.as_str())
}

pub fn add_to(type_name: &TypeName, model: &mut Json) {
    if let Some(echo) = of(type_name) {
        (echo.add)(model);
    }
}

pub fn refusal(type_name: &TypeName, desired: &Json) -> Option<HandlerFailure> {
    of(type_name)
        .filter(|echo| (echo.is_refused)(desired))
        .map(|echo| HandlerFailure::new("InvalidRequest", echo.message))
}

fn has(model: &Json, path: &str) -> bool {
    Path::parse(path).first(model).is_some()
}

fn add(model: &mut Json, path: &str, value: Json) {
    add_if(true, model, path, value);
}

fn add_if(applies: bool, model: &mut Json, path: &str, value: Json) {
    if applies && !has(model, path) {
        Path::parse(path).set(model, value);
    }
}
