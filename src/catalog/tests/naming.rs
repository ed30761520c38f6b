use super::*;
use crate::names::StackName;

fn name(short_name: &str, stack: &str, logical_id: &str, properties: Json) -> Option<String> {
    let (stack, address) = (StackName::new(stack), Address::new(logical_id));
    schema(short_name).generate_name(&stack, &address, &value(properties)).map(|generated| generated.name)
}

#[test]
fn a_name_says_whose_it_is_in_the_alphabet_of_its_type() {
    let stem = |short_name| name(short_name, "Shop", "Jobs", json!({})).map(|name| name[..name.len() - 12].to_owned());
    assert_eq!(stem("SQS::Queue").unwrap(), "Shop-Jobs-");
    assert_eq!(stem("S3::Bucket").unwrap(), "shop-jobs-");
    assert_eq!(stem("ApiGateway::Model").unwrap(), "ShopJobs");
    assert_eq!(stem("Backup::Framework").unwrap(), "Shop_Jobs_");
    assert!(name("SSM::Parameter", "aws-shop", "Jobs", json!({})).unwrap().starts_with("xaws-shop-"));
    assert!(!name("RDS::DBInstance", "a--b-", "Db", json!({})).unwrap().contains("--"));
}

#[test]
fn long_names_fit_and_differ() {
    let long = "Checkout".repeat(15);
    let queue = || name("SQS::Queue", &long, &long, json!({"FifoQueue": true})).unwrap();
    assert!(queue().len() == 80 && queue().ends_with(".fifo") && queue() != queue());
    assert_eq!(name("ElasticLoadBalancingV2::TargetGroup", "app", &long, json!({})).unwrap().len(), 32);
}

#[test]
fn nothing_is_made_up_that_is_given_or_means_something() {
    assert_eq!(name("SQS::Queue", "app", "Q", json!({"QueueName": "?Other"})), None);
    assert_eq!(name("S3::Bucket", "app", "B", json!({"BucketNamePrefix": "logs"})), None);
    for short_name in ["EC2::VPC", "Route53::HostedZone", "ApiGateway::BasePathMapping", "Lambda::Url", "IAM::Policy"] {
        assert_eq!(name(short_name, "app", "X", json!({})), None, "{short_name}");
    }
}
