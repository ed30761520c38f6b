//! What the identifier in a failed create says about whose resource it is.

use crate::names::Environment;
use crate::value::Json;

/// From the properties, or `None` if they leave the name open.
pub type Spelling = fn(&Json, &Environment) -> Option<String>;

/// Types whose service answers a second create of a name with the first resource, and how that
/// name is spelt as an identifier. Only a read beforehand shows that such a resource is new.
pub const RETURNS_EXISTING: &[(&str, Spelling)] = &[
    ("Events::Rule", |properties, environment| {
        super::physical_ids::event_rule(properties.get("Name")?.as_str()?, properties, environment)
    }),
    ("SNS::Topic", |properties, environment| Some(arn("sns", environment, properties.get("TopicName")?.as_str()?))),
    ("SQS::Queue", |properties, Environment { account, region }| {
        let name = properties.get("QueueName")?.as_str()?;
        Some(format!("https://sqs.{region}.{}/{account}/{name}", region.partition().url_suffix))
    }),
    ("StepFunctions::StateMachine", |properties, environment| {
        Some(arn("states", environment, &format!("stateMachine:{}", properties.get("StateMachineName")?.as_str()?)))
    }),
];

/// Services that refuse a second create, and give out an id only for what they have just made.
pub const NAMES_ONLY_WHAT_IT_MADE: &[&str] = &["EC2::", "EFS::"];

fn arn(service: &str, Environment { account, region }: &Environment, resource: &str) -> String {
    format!("arn:{}:{service}:{region}:{account}:{resource}", region.partition().name)
}
