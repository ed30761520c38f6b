//! Load balancers and their listeners.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::query::Describe;
use super::{only, without_nulls};
use crate::aws::Element;
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::value::Json;

/// The most that `DescribeTags` takes.
const ARNS_A_CALL: usize = 20;
const ARN: &str = "LoadBalancerArn";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    load_balancer_type: String,
    load_balancer_arn: Option<String>,
    load_balancer_tags: Option<Vec<Tag>>,
    listener_arn: Option<String>,
    listener_port: Option<u16>,
    listener_protocol: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Tag {
    key: String,
    value: String,
}

impl Question {
    fn subject(&self, noun: &str) -> String {
        format!("{noun} with {}", without_nulls(json!(self)))
    }
}

pub async fn balancer(session: &Session, question: Question) -> Result<Json> {
    let found = only(balancers(session, &question).await?, &question.subject("load balancer"))?;
    Ok(without_nulls(json!({
        "loadBalancerArn": found.text(ARN),
        "loadBalancerCanonicalHostedZoneId": found.text("CanonicalHostedZoneId"),
        "loadBalancerDnsName": found.text("DNSName"),
        "vpcId": found.text("VpcId"),
        "securityGroupIds": found.texts("SecurityGroups").collect::<Json>(),
        "ipAddressType": if found.text("IpAddressType") == Some("ipv4") { "ipv4" } else { "dualstack" },
    })))
}

pub async fn listener(session: &Session, mut question: Question) -> Result<Json> {
    let (subject, describe) = (question.subject("listener"), || Describe::load_balancing("DescribeListeners"));
    let port = |listener: &Element| listener.text("Port").and_then(|port| port.parse::<u16>().ok());
    let mut found = Vec::new();
    if let Some(arn) = &question.listener_arn {
        let listener =
            only(describe().list("ListenerArns.member", [arn]).items(session, "Listeners").await?, &subject)?;
        question.load_balancer_arn = listener.text(ARN).map(str::to_owned);
        found.extend(balancers(session, &question).await?.into_iter().map(|balancer| (listener.clone(), balancer)));
    } else {
        let fits = |listener: &Element| {
            question.listener_port.is_none_or(|wanted| port(listener) == Some(wanted))
                && question.listener_protocol.as_deref().is_none_or(|wanted| listener.text("Protocol") == Some(wanted))
        };
        for balancer in balancers(session, &question).await? {
            let listeners = describe().field(ARN, balancer.text(ARN).unwrap_or_default()).items(session, "Listeners");
            found.extend(listeners.await?.into_iter().filter(fits).map(|listener| (listener, balancer.clone())));
        }
    }
    let (listener, balancer) = only(found, &subject)?;
    Ok(without_nulls(json!({
        "listenerArn": listener.text("ListenerArn"),
        "listenerPort": port(&listener),
        "securityGroupIds": balancer.texts("SecurityGroups").collect::<Json>(),
    })))
}

async fn balancers(session: &Session, question: &Question) -> Result<Vec<Element>> {
    if question.load_balancer_arn.is_none() && question.load_balancer_tags.is_none() {
        return Err(Error::bad_input("it must give an ARN or tags"));
    }
    let call =
        Describe::load_balancing("DescribeLoadBalancers").list("LoadBalancerArns.member", &question.load_balancer_arn);
    let mut found = call.items(session, "LoadBalancers").await?;
    found.retain(|balancer| balancer.text("Type") == Some(&question.load_balancer_type));
    let Some(wanted) = &question.load_balancer_tags else { return Ok(found) };

    let mut tagged = Vec::new();
    for some in found.chunks(ARNS_A_CALL) {
        let call = Describe::load_balancing("DescribeTags")
            .list("ResourceArns.member", some.iter().filter_map(|one| one.text(ARN)));
        tagged.extend(call.items(session, "TagDescriptions").await?);
    }
    let has = |owner: &Element, Tag { key, value }: &Tag| {
        owner
            .items("Tags")
            .iter()
            .any(|tag| tag.text("Key") == Some(key) && tag.text("Value").unwrap_or_default() == value)
    };
    tagged.retain(|owner| wanted.iter().all(|tag| has(owner, tag)));
    found.retain(|balancer| tagged.iter().any(|owner| owner.text("ResourceArn") == balancer.text(ARN)));
    Ok(found)
}
