//! A type for each kind of name, so that one cannot be passed for another.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! name {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn new(text: impl AsRef<str>) -> Self {
                Self(text.as_ref().into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                self.as_str()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

name!(AccountId);
name!(Region);
name!(StackName);
name!(ExportName);
name! {
    /// What `AWS::StackId` returns. It also tells a stack from an earlier one of the same name.
    StackId
}
name! {
    /// A resource type, such as `AWS::S3::Bucket` or `Custom::Seed`.
    TypeName
}
name! {
    /// What a provider knows a resource by, exactly as the provider returned it.
    Identifier
}
name! {
    /// A resource's place in its stack: `Queue`, `Child/Queue` in a nested stack, or `Policy[api]`
    /// for one of the parts that a declared resource is deployed as.
    Address
}
name! {
    /// One physical resource. A replacement keeps the address and gets a new instance.
    InstanceId
}
name! {
    /// The idempotency token of one attempt at one mutation.
    Token
}
name! {
    /// A provider's handle on an operation that it has accepted.
    Ticket
}

impl FromStr for StackName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let valid = text.len() <= 128
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let rule = "a stack name starts with a letter, and has at most 128 letters, digits and hyphens";
        valid.then(|| Self::new(text)).ok_or_else(|| rule.to_owned())
    }
}

/// Whether an account or a region is fit to be part of an ARN and of a host name.
pub fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

impl AccountId {
    /// `None` if the text is no ARN, or one without an account.
    pub fn of_arn(arn: &str) -> Option<Self> {
        arn.split(':').nth(4).filter(|account| !account.is_empty()).map(Self::new)
    }
}

impl StackId {
    pub fn random(environment: &Environment, name: &StackName) -> Self {
        let Environment { account, region } = environment;
        let (partition, unique) = (region.partition().name, uuid::Uuid::new_v4());
        Self::new(format!("arn:{partition}:cloudformation:{region}:{account}:stack/{name}/{unique}"))
    }
}

impl TypeName {
    pub fn is_custom(&self) -> bool {
        self.0.starts_with("Custom::") || self.as_str() == "AWS::CloudFormation::CustomResource"
    }
}

impl Address {
    pub fn child(&self, logical_id: &str) -> Self {
        Self::new(format!("{self}/{logical_id}"))
    }

    pub fn with_part(&self, part: &str) -> Self {
        Self::new(format!("{self}[{part}]"))
    }

    /// The address as the template declares it, without any part.
    pub fn declared(&self) -> &str {
        self.0.split_once('[').map_or(&self.0, |(declared, _)| declared)
    }

    pub fn part(&self) -> Option<&str> {
        self.0.split_once('[')?.1.strip_suffix(']')
    }

    pub fn logical_id(&self) -> &str {
        self.declared().rsplit('/').next().unwrap_or_default()
    }

    /// Whether a user who writes `id` means this resource.
    pub fn answers_to(&self, id: &str) -> bool {
        self.as_str() == id || self.declared() == id
    }
}

impl InstanceId {
    pub fn random() -> Self {
        Self::new(format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1))
    }
}

impl Token {
    pub fn random() -> Self {
        Self::new(uuid::Uuid::new_v4().to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub name: &'static str,
    pub url_suffix: &'static str,
}

impl Region {
    pub fn partition(&self) -> Partition {
        const BY_PREFIX: [(&str, &str, &str); 7] = [
            ("cn-", "aws-cn", "amazonaws.com.cn"),
            ("us-gov-", "aws-us-gov", "amazonaws.com"),
            ("us-iso-", "aws-iso", "c2s.ic.gov"),
            ("us-isob-", "aws-iso-b", "sc2s.sgov.gov"),
            ("us-isof-", "aws-iso-f", "csp.hci.ic.gov"),
            ("eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"),
            ("eusc-", "aws-eusc", "amazonaws.eu"),
        ];
        let found = BY_PREFIX.into_iter().find(|(prefix, ..)| self.0.starts_with(prefix));
        let (_, name, url_suffix) = found.unwrap_or(("", "aws", "amazonaws.com"));
        Partition { name, url_suffix }
    }
}

/// An account and a region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    pub account: AccountId,
    pub region: Region,
}

/// What tells a stack from every other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct StackKey {
    pub name: StackName,
    pub region: Region,
    pub account: AccountId,
}

impl StackKey {
    pub fn new(name: StackName, Environment { account, region }: &Environment) -> Self {
        Self { name, region: region.clone(), account: account.clone() }
    }

    pub fn environment(&self) -> Environment {
        Environment { account: self.account.clone(), region: self.region.clone() }
    }

    /// Whether the two stacks share exports, parameters and the names of resources.
    pub fn shares_environment(&self, other: &Self) -> bool {
        self.region == other.region && self.account == other.account
    }
}

impl fmt::Display for StackKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_splits_into_path_and_part() {
        let address = Address::new("Child").child("Policy").with_part("team/api");
        assert_eq!(address.declared(), "Child/Policy");
        assert_eq!((address.logical_id(), address.part()), ("Policy", Some("team/api")));
        assert!(address.answers_to("Child/Policy") && !address.answers_to("Policy"));
    }

    #[test]
    fn a_region_knows_its_partition() {
        let partition = |region: &str| Region::new(region).partition();
        assert_eq!(partition("cn-north-1").url_suffix, "amazonaws.com.cn");
        assert_eq!(partition("us-isob-east-1").name, "aws-iso-b");
        assert_eq!(partition("eu-west-1").name, "aws");
    }
}
