//! `AWS::EC2::NetworkAclEntry`

use async_trait::async_trait;

use super::{Created, DirectProvider, Job, required, text};
use crate::aws::{CallError, Service, xml};
use crate::names::Identifier;
use crate::provider::{Cause, Failure};
use crate::value::Json;

const NO_SUCH_ACL: &str = "InvalidNetworkAclID.NotFound";

/// A rule's settings: the property, the field of a call, and the name in a description.
const RULE: [(&str, &str, &str); 8] = [
    ("/Protocol", "Protocol", "protocol"),
    ("/RuleAction", "RuleAction", "ruleAction"),
    ("/CidrBlock", "CidrBlock", "cidrBlock"),
    ("/Ipv6CidrBlock", "Ipv6CidrBlock", "ipv6CidrBlock"),
    ("/PortRange/From", "PortRange.From", "from"),
    ("/PortRange/To", "PortRange.To", "to"),
    ("/Icmp/Type", "Icmp.Type", "type"),
    ("/Icmp/Code", "Icmp.Code", "code"),
];

pub struct NetworkAclEntry;

/// Holds at most one entry.
struct Slot {
    acl: String,
    number: String,
    egress: String,
}

impl Slot {
    fn of(properties: &Json) -> Result<Self, Failure> {
        let egress = text(properties, "/Egress").unwrap_or_else(|| false.to_string());
        Ok(Self { acl: required(properties, "/NetworkAclId")?, number: required(properties, "/RuleNumber")?, egress })
    }

    async fn call(&self, job: &Job<'_>, action: &str, rule: &Json) -> Result<(), CallError> {
        let settings = RULE.map(|(pointer, field, _)| (field, text(rule, pointer)));
        let mut fields = vec![("NetworkAclId", &*self.acl), ("RuleNumber", &*self.number), ("Egress", &*self.egress)];
        fields.extend(settings.iter().filter_map(|(field, value)| Some((*field, value.as_deref()?))));
        job.session.call_query(Service::Ec2, action, &fields).await.map(drop)
    }

    async fn entry(&self, job: &Job<'_>) -> Result<Option<xml::Record>, CallError> {
        let acl = job.session.call_query(Service::Ec2, "DescribeNetworkAcls", &[("NetworkAclId.1", &self.acl)]).await?;
        let is_here = |entry: &xml::Record| {
            entry.get("ruleNumber") == Some(&self.number) && entry.get("egress") == Some(&self.egress)
        };
        Ok(xml::records(&acl, "entrySet")?.into_iter().find(is_here))
    }
}

/// EC2 drops ports that the protocol has no use for, so only what it kept is compared.
fn says_the_same(entry: &xml::Record, properties: &Json) -> bool {
    RULE.iter().all(|(pointer, _, name)| {
        let declared = text(properties, pointer);
        entry.get(*name).is_none_or(|live| declared.is_some_and(|declared| declared.eq_ignore_ascii_case(live)))
    })
}

#[async_trait]
impl DirectProvider for NetworkAclEntry {
    fn create_only(&self) -> &[&'static str] {
        &["NetworkAclId", "RuleNumber", "Egress"]
    }

    fn permissions(&self) -> &[&'static str] {
        &[
            "ec2:CreateNetworkAclEntry",
            "ec2:DeleteNetworkAclEntry",
            "ec2:DescribeNetworkAcls",
            "ec2:ReplaceNetworkAclEntry",
        ]
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let slot = Slot::of(properties)?;
        let Slot { acl, number, egress } = &slot;
        let failed = |error: CallError| match job.failed(&error) {
            // A new ACL takes a moment to reach every part of EC2.
            failure if error.is(NO_SUCH_ACL) => Failure { cause: Cause::Transient, ..failure },
            failure => failure,
        };
        // An entry carries no mark of its owner. It is ours only if we may have sent it, and it says the same.
        let is_ours = match slot.entry(job).await.map_err(failed)? {
            Some(entry) => job.request.resumed && says_the_same(&entry, properties),
            None => match slot.call(job, "CreateNetworkAclEntry", properties).await {
                Ok(()) => true,
                Err(error) if error.is("NetworkAclEntryAlreadyExists") => {
                    let in_doubt = |error: CallError| Failure::new(Cause::InDoubt, error.to_string());
                    let entry = async || slot.entry(job).await.map_err(in_doubt);
                    (error.may_have_run || job.request.resumed)
                        && entry().await?.is_some_and(|entry| says_the_same(&entry, properties))
                }
                Err(error) => return Err(failed(error)),
            },
        };
        if is_ours {
            Ok(Identifier::new(format!("{acl}|{number}|{egress}")).into())
        } else {
            Err(Failure::new(Cause::AlreadyExists, format!("rule {number} of {acl} already exists")))
        }
    }

    async fn update(&self, job: &Job<'_>, _: &Json, after: &Json) -> Result<(), Failure> {
        Slot::of(after)?.call(job, "ReplaceNetworkAclEntry", after).await.map_err(|error| match job.failed(&error) {
            failure if is_gone(&error) => Failure { cause: Cause::NotFound, ..failure },
            failure => failure,
        })
    }

    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure> {
        match Slot::of(properties)?.call(job, "DeleteNetworkAclEntry", &Json::Null).await {
            Err(error) if !is_gone(&error) => Err(job.failed(&error)),
            _ => Ok(()),
        }
    }
}

fn is_gone(error: &CallError) -> bool {
    error.is(NO_SUCH_ACL) || error.is("InvalidNetworkAclEntry.NotFound")
}
