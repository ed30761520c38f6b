//! The services that are called without their SDKs, each of which takes minutes to build.

use crate::names::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    AppSync,
    AutoScaling,
    CodeDeploy,
    DynamoDb,
    Ec2,
    Ecr,
    ElastiCache,
    ElasticLoadBalancing,
    EventBridge,
    Fsx,
    Iam,
    KinesisAnalyticsV2,
    Kms,
    Lambda,
    Logs,
    Mq,
    /// Neptune and DocumentDB share its API.
    Rds,
    Redshift,
    Route53,
    Scheduler,
    ServerlessRepo,
    Sns,
    Sqs,
    Ssm,
}

pub(super) struct Api {
    pub signing_name: &'static str,
    /// As in `AWS_ENDPOINT_URL_<id>`.
    pub id: &'static str,
    /// The `Version` of a query call, or the prefix of a JSON call's `X-Amz-Target`.
    pub version: &'static str,
}

impl Service {
    pub(super) fn api(self) -> Api {
        let (signing_name, id, version) = match self {
            Self::AppSync => ("appsync", "APPSYNC", "2017-07-25"),
            Self::AutoScaling => ("autoscaling", "AUTO_SCALING", "2011-01-01"),
            Self::CodeDeploy => ("codedeploy", "CODEDEPLOY", "CodeDeploy_20141006"),
            Self::DynamoDb => ("dynamodb", "DYNAMODB", "DynamoDB_20120810"),
            Self::Ec2 => ("ec2", "EC2", "2016-11-15"),
            Self::Ecr => ("ecr", "ECR", "AmazonEC2ContainerRegistry_V20150921"),
            Self::ElastiCache => ("elasticache", "ELASTICACHE", "2015-02-02"),
            Self::ElasticLoadBalancing => ("elasticloadbalancing", "ELASTIC_LOAD_BALANCING_V2", "2015-12-01"),
            Self::EventBridge => ("events", "EVENTBRIDGE", "AWSEvents"),
            Self::Fsx => ("fsx", "FSX", "AWSSimbaAPIService_v20180301"),
            Self::Iam => ("iam", "IAM", "2010-05-08"),
            Self::KinesisAnalyticsV2 => ("kinesisanalytics", "KINESIS_ANALYTICS_V2", "KinesisAnalytics_20180523"),
            Self::Kms => ("kms", "KMS", "TrentService"),
            Self::Lambda => ("lambda", "LAMBDA", "2015-03-31"),
            Self::Logs => ("logs", "CLOUDWATCH_LOGS", "Logs_20140328"),
            Self::Mq => ("mq", "MQ", "2017-11-27"),
            Self::Rds => ("rds", "RDS", "2014-10-31"),
            Self::Redshift => ("redshift", "REDSHIFT", "2012-12-01"),
            Self::Route53 => ("route53", "ROUTE_53", "2013-04-01"),
            Self::Scheduler => ("scheduler", "SCHEDULER", "2021-06-30"),
            Self::ServerlessRepo => ("serverlessrepo", "SERVERLESSAPPLICATIONREPOSITORY", "2017-09-08"),
            Self::Sns => ("sns", "SNS", "2010-03-31"),
            Self::Sqs => ("sqs", "SQS", "AmazonSQS"),
            Self::Ssm => ("ssm", "SSM", "AmazonSSM"),
        };
        Api { signing_name, id, version }
    }

    pub(super) fn json_content_type(self) -> &'static str {
        match self {
            Self::DynamoDb | Self::Sqs => "application/x-amz-json-1.0",
            _ => "application/x-amz-json-1.1",
        }
    }

    /// The address that serves `region`, and the region to sign for.
    pub(super) fn endpoint(self, region: &Region) -> (String, &str) {
        let (partition, region) = (region.partition(), region.as_str());
        let (host, signing_region) = match (self, partition.name) {
            (Self::Iam, "aws") => ("iam".to_owned(), "us-east-1"),
            (Self::Iam, "aws-us-gov") => ("iam.us-gov".to_owned(), "us-gov-west-1"),
            (Self::Iam, "aws-cn") => ("iam.cn-north-1".to_owned(), "cn-north-1"),
            (Self::Iam, "aws-iso") => ("iam.us-iso-east-1".to_owned(), "us-iso-east-1"),
            (Self::Iam, "aws-iso-b") => ("iam.us-isob-east-1".to_owned(), "us-isob-east-1"),
            (Self::Iam, "aws-iso-f") => ("iam.us-isof-south-1".to_owned(), "us-isof-south-1"),
            (Self::Route53, "aws") => ("route53".to_owned(), "us-east-1"),
            (Self::Route53, "aws-us-gov") => ("route53.us-gov".to_owned(), "us-gov-west-1"),
            (Self::Route53, "aws-cn") => ("route53".to_owned(), "cn-northwest-1"),
            (Self::Ecr, _) => (format!("api.ecr.{region}"), region),
            _ => (format!("{}.{region}", self.api().signing_name), region),
        };
        (format!("https://{host}.{}", partition.url_suffix), signing_region)
    }
}
