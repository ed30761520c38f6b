//! One resource of each type that `--fast` makes or whose readers start early. None grants anything,
//! runs anything or is billed by time.

use serde_json::json;

use super::lab::{Lab, Specimen};
use crate::names::Environment;
use crate::value::Json;

const ROLE: &str = "AWS::IAM::Role";
const QUEUE: &str = "AWS::SQS::Queue";
const TOPIC: &str = "AWS::SNS::Topic";
/// The types that other specimens are attached to.
pub const BASES: [&str; 3] = [ROLE, QUEUE, TOPIC];

/// Specimens that all have one name, and refer to each other by it.
pub struct Family<'a> {
    pub name: String,
    environment: &'a Environment,
}

impl<'a> Family<'a> {
    pub fn new(lab: &'a Lab<'_>, purpose: &str) -> Self {
        Self { name: lab.name(purpose), environment: &lab.regional.environment }
    }

    fn arn(&self, service: &str, kind: &str) -> String {
        let Environment { account, region } = self.environment;
        let in_region = if service == "iam" { "" } else { region.as_str() };
        format!("arn:{}:{service}:{in_region}:{account}:{kind}{}", region.partition().name, self.name)
    }

    fn queue_url(&self) -> String {
        let Environment { account, region } = self.environment;
        format!("https://sqs.{region}.{}/{account}/{}", region.partition().url_suffix, self.name)
    }

    pub fn role_arn(&self) -> String {
        self.arn("iam", "role/")
    }

    pub fn role(&self) -> Specimen {
        let trust =
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "events.amazonaws.com"}});
        let properties = json!({"RoleName": self.name, "AssumeRolePolicyDocument": policy(&trust), "Tags": tags()});
        Specimen::new(ROLE, &self.name, properties)
    }

    pub fn role_policy(&self) -> Specimen {
        let properties = json!({"RoleName": self.name, "PolicyName": self.name, "PolicyDocument": denial()});
        Specimen::new("AWS::IAM::RolePolicy", &format!("{0}|{0}", self.name), properties)
    }

    pub fn managed_policy(&self) -> Specimen {
        let properties = json!({"ManagedPolicyName": self.name, "PolicyDocument": denial(), "Roles": [self.name]});
        Specimen::new("AWS::IAM::ManagedPolicy", &self.arn("iam", "policy/"), properties)
    }

    pub fn instance_profile(&self) -> Specimen {
        let properties = json!({"InstanceProfileName": self.name, "Roles": [self.name]});
        Specimen::new("AWS::IAM::InstanceProfile", &self.name, properties)
    }

    pub fn queue(&self) -> Specimen {
        let properties = json!({"QueueName": self.name, "VisibilityTimeout": 60, "Tags": tags()});
        Specimen::new(QUEUE, &self.queue_url(), properties)
    }

    pub fn queue_policy(&self) -> Specimen {
        let denial =
            json!({"Effect": "Deny", "Principal": "*", "Action": "sqs:SendMessage", "Resource": self.arn("sqs", "")});
        let properties = json!({"Queue": self.queue_url(), "PolicyDocument": policy(&denial)});
        Specimen::new("AWS::SQS::QueueInlinePolicy", &self.queue_url(), properties)
    }

    pub fn topic(&self) -> Specimen {
        let properties = json!({"TopicName": self.name, "DisplayName": "selftest", "Tags": tags()});
        Specimen::new(TOPIC, &self.arn("sns", ""), properties)
    }

    pub fn topic_policy(&self) -> Specimen {
        let topic = self.arn("sns", "");
        let denial = json!({"Effect": "Deny", "Principal": "*", "Action": "sns:Publish", "Resource": topic});
        let properties = json!({"TopicArn": topic, "PolicyDocument": policy(&denial)});
        Specimen::new("AWS::SNS::TopicInlinePolicy", &topic, properties)
    }

    pub fn rule(&self) -> Specimen {
        let properties = json!({"Name": self.name, "ScheduleExpression": "rate(1 day)", "State": "DISABLED"});
        Specimen::new("AWS::Events::Rule", &self.arn("events", "rule/"), properties)
    }

    pub fn rule_to_queue(&self) -> Specimen {
        let mut rule = self.rule();
        rule.properties["Targets"] = json!([{"Id": "queue", "Arn": self.arn("sqs", "")}]);
        rule
    }

    pub fn log_group(&self) -> Specimen {
        let properties = json!({"LogGroupName": self.name, "RetentionInDays": 1, "Tags": tags()});
        Specimen::new("AWS::Logs::LogGroup", &self.name, properties)
    }

    pub fn bucket(&self) -> Specimen {
        let properties =
            json!({"BucketName": self.name, "VersioningConfiguration": {"Status": "Enabled"}, "Tags": tags()});
        Specimen::new("AWS::S3::Bucket", &self.name, properties)
    }

    pub fn table(&self) -> Specimen {
        let properties = json!({
            "TableName": self.name,
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
            "Tags": tags(),
        });
        Specimen::new("AWS::DynamoDB::Table", &self.name, properties)
    }
}

fn policy(statement: &Json) -> Json {
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

fn denial() -> Json {
    policy(&json!({"Effect": "Deny", "Action": "*", "Resource": "*"}))
}

fn tags() -> Json {
    json!([{"Key": "purpose", "Value": "selftest"}])
}
