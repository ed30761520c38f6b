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

#[test]
fn a_plain_record_gets_no_set_identifier() {
    assert_eq!(name("Route53::RecordSet", "app", "Www", json!({"Name": "www.example.", "Type": "A"})), None);
}

#[test]
fn a_secret_is_named_so_that_the_cdk_can_find_the_name_in_its_arn() {
    let secret = name("SecretsManager::Secret", "shop-prod", "Db", json!({})).unwrap();
    assert!(matches!(secret.split('-').collect::<Vec<_>>()[..], ["Db", random] if random.len() == 12), "{secret}");
}

#[test]
fn every_name_fits_the_limits_that_a_live_schema_leaves_out() {
    let (mut named, long) = (0, "Checkout".repeat(16));
    for type_name in bundled_names().map(TypeName::new) {
        let snapshot = bundled(&type_name).unwrap();
        let Some(property) = snapshot.name_property() else { continue };
        let mut document = snapshot.document().clone();
        document["properties"][property] = json!({"type": "string"});
        let live = Schema::parse(&document.to_string()).unwrap();
        for (stack, id) in [("svc", "A"), ("tg-1", "Jobs"), (&long, &long)] {
            let generated = live.generate_name(&StackName::new(stack), &Address::new(id), &value(json!({})));
            let Some(GeneratedName { property, name }) = generated else { continue };
            let node = snapshot.root().property(&property);
            let longest = node.keyword("maxLength").and_then(Json::as_u64).unwrap_or(256);
            let pattern = node.keyword("pattern").and_then(|pattern| fancy_regex::Regex::new(pattern.as_str()?).ok());
            assert!(name.len() as u64 <= longest, "{type_name}: {name}");
            assert!(pattern.is_none_or(|pattern| pattern.is_match(&name).unwrap()), "{type_name}: {name}");
            named += 1;
        }
    }
    assert!(named > 750, "{named}");
}
