//! Queues, topics, their policies, and rules.

use serde_json::{Map, Value as Json, json};

use super::{Kind, members, numbered, parse_members, parsed, tag_map, tags_in, tags_of};
use crate::local::schema::{items, text};
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::{ACCOUNT, Context};

const QUEUE: Kind = Kind("AWS::SQS::Queue", "QueueDoesNotExist");
const QUEUE_POLICY: Kind = Kind("AWS::SQS::QueueInlinePolicy", "QueueDoesNotExist");
const TOPIC: Kind = Kind("AWS::SNS::Topic", "NotFound");
const TOPIC_POLICY: Kind = Kind("AWS::SNS::TopicInlinePolicy", "NotFound");
const RULE: Kind = Kind("AWS::Events::Rule", "ResourceNotFoundException");

/// The attributes that are text in a model too.
const TEXTS: [&str; 7] = [
    "DeduplicationScope",
    "DisplayName",
    "FifoThroughputLimit",
    "FifoThroughputScope",
    "KmsMasterKeyId",
    "SignatureVersion",
    "TracingConfig",
];

fn named(mut attributes: Map<String, Json>, property: &str, name: &str) -> Json {
    parse_members(&mut attributes, |attribute| !TEXTS.contains(&attribute));
    attributes.insert(property.to_owned(), name.into());
    attributes.into()
}

fn policy_text(context: &Context<'_>, kind: Kind, owner: &str) -> Option<String> {
    kind.get(context, owner).ok()?.model.get("PolicyDocument").map(text)
}

pub fn queues(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let (url, attributes) = (|| call.required("QueueUrl"), call.body.get("Attributes"));
    let answer = match call.action.as_str() {
        "CreateQueue" => {
            let attributes = attributes.and_then(Json::as_object).cloned().unwrap_or_default();
            let model = named(attributes, "QueueName", call.required("QueueName")?);
            Ok(json!({ "QueueUrl": QUEUE.create(context, model, tags_in(call), None)?.key.identifier }))
        }
        "ListQueueTags" => Ok(json!({ "Tags": tag_map(&*QUEUE.get(context, url()?)?) })),
        "TagQueue" => QUEUE.tag(context, url()?, tags_in(call)),
        "DeleteQueue" => QUEUE.remove(context, url()?),
        "GetQueueAttributes" => Ok(json!({ "Attributes": { "Policy": policy_text(context, QUEUE_POLICY, url()?) } })),
        "SetQueueAttributes" => match attributes.and_then(|attributes| attributes.get("Policy")?.as_str()) {
            None => return Ok(None),
            Some("") => QUEUE_POLICY.remove(context, url()?),
            Some(policy) => QUEUE_POLICY.put(context, json!({ "Queue": url()?, "PolicyDocument": parsed(policy) })),
        },
        _ => return Ok(None),
    };
    answer.map(Some)
}

pub fn topics(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let arn = || call.required("TopicArn").or_else(|_| call.required("ResourceArn"));
    let answer = match call.action.as_str() {
        "CreateTopic" => {
            let attributes = numbered(call, "Attributes.entry", ["key", "value"]);
            let attributes = attributes.map(|(name, value)| (name.to_owned(), value.into())).collect();
            let model = named(attributes, "TopicName", call.required("Name")?);
            Ok(json!({ "TopicArn": TOPIC.create(context, model, tags_in(call), None)?.key.identifier }))
        }
        "GetTopicAttributes" => match policy_text(context, TOPIC_POLICY, arn()?) {
            Some(policy) => Ok(json!({ "Attributes": { "entry": { "key": "Policy", "value": policy } } })),
            None => TOPIC.get(context, arn()?).map(|_| json!({ "Attributes": {} })),
        },
        "SetTopicAttributes" if call.text("AttributeName") == Some("Policy") => {
            let policy = parsed(call.required("AttributeValue")?);
            if policy.get("Id").is_some_and(|id| id == "__default_policy_ID") {
                TOPIC_POLICY.remove(context, arn()?)
            } else {
                TOPIC_POLICY.put(context, json!({ "TopicArn": arn()?, "PolicyDocument": policy }))
            }
        }
        "ListTagsForResource" => Ok(json!({ "Tags": { "member": tags_of(&*TOPIC.get(context, arn()?)?) } })),
        "TagResource" => TOPIC.tag(context, arn()?, tags_in(call)),
        "DeleteTopic" => TOPIC.remove(context, arn()?).or_else(|_| Ok(json!({}))),
        _ => return Ok(None),
    };
    answer.map(Some)
}

pub fn rules(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let arn = &rule_arn(context, call);
    let targets = |context: &Context<'_>| RULE.get(context, arn).map(|rule| items(rule.model.get("Targets")).to_vec());
    let answer = match call.action.as_str() {
        "PutRule" => put_rule(context, call, arn),
        "DescribeRule" => RULE.get(context, arn).map(|_| json!({ "Arn": arn })),
        "ListTagsForResource" => Ok(json!({ "Tags": tags_of(&*RULE.get(context, arn)?) })),
        "TagResource" => RULE.tag(context, arn, tags_in(call)),
        "ListTargetsByRule" => Ok(json!({ "Targets": targets(context)? })),
        "PutTargets" | "RemoveTargets" => {
            let (new, ids) = (items(call.body.get("Targets")), items(call.body.get("Ids")));
            let leaving: Vec<&Json> = new.iter().filter_map(|target| target.get("Id")).chain(ids).collect();
            let leaves = |target: &Json| target.get("Id").is_some_and(|id| leaving.contains(&id));
            RULE.relist(context, (arn, "Targets"), leaves, new.iter().cloned())
        }
        "DeleteRule" if !targets(context)?.is_empty() => {
            Err(Refusal::invalid("Rule can't be deleted since it has targets."))
        }
        "DeleteRule" => RULE.remove(context, arn),
        _ => return Ok(None),
    };
    answer.map(Some)
}

fn custom_bus(call: &Call) -> Option<&str> {
    call.text("EventBusName").filter(|bus| *bus != "default")
}

fn rule_arn(context: &Context<'_>, call: &Call) -> String {
    let (region, name) = (context.region, call.text("Name").or_else(|| call.text("Rule")).unwrap_or_default());
    let bus = custom_bus(call).map(|bus| format!("{bus}/")).unwrap_or_default();
    let by_name = || format!("arn:{}:events:{region}:{ACCOUNT}:rule/{bus}{name}", region.partition().name);
    call.text("ResourceARN").map_or_else(by_name, str::to_owned)
}

/// On a taken name it overwrites the settings, and leaves the tags and the targets.
fn put_rule(context: &mut Context<'_>, call: &Call, arn: &str) -> Answer {
    let mut settings =
        members(call, &["Name", "Description", "EventPattern", "RoleArn", "ScheduleExpression", "State"]);
    parse_members(&mut settings, |name| name == "EventPattern");
    settings.extend(call.text("EventBusName").map(|bus| ("EventBusName".to_owned(), bus.into())));
    if RULE.get(context, arn).is_ok() {
        RULE.edit(context, arn, |model| model.extend(settings))?;
    } else {
        RULE.create(context, settings.into(), tags_in(call), None)?;
    }
    Ok(json!({ "RuleArn": arn }))
}
