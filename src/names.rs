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

impl FromStr for AccountId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
        is_valid.then(|| Self::new(text)).ok_or("an account id has 12 digits")
    }
}

impl FromStr for Region {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
        text.split('-').all(is_word).then(|| Self::new(text)).ok_or("a region is written like eu-west-1")
    }
}

pub fn check_tag_key(key: &str) -> Result<(), &'static str> {
    let is_reserved = key.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"));
    if is_reserved { Err("only AWS may set a tag whose key starts with aws:") } else { Ok(()) }
}

/// Whether an account or a region is fit to be part of an ARN and of a host name.
pub fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `*` stands for any text.
pub fn fits_wildcards(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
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
    #[serde(skip)]
    label: Label,
}

/// How much of a key is printed. It is no part of the key's identity.
#[derive(Clone, Copy, Debug, Default, Eq)]
enum Label {
    #[default]
    Name,
    WithRegion,
    WithEnvironment,
}

impl PartialEq for Label {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Ord for Label {
    fn cmp(&self, _: &Self) -> std::cmp::Ordering {
        std::cmp::Ordering::Equal
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Label {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl StackKey {
    pub fn new(name: StackName, Environment { account, region }: &Environment) -> Self {
        Self { name, region: region.clone(), account: account.clone(), label: Label::Name }
    }

    /// Reads what [`fmt::Display`] writes: `Api`, `Api@REGION` or `Api@ACCOUNT/REGION`.
    pub fn parse(text: &str, default: &Environment) -> Result<Self, String> {
        let Some((name, place)) = text.split_once('@') else { return Ok(Self::new(text.parse()?, default)) };
        let (label, account, region) = match place.split_once('/') {
            Some((account, region)) => (Label::WithEnvironment, account, region),
            None => (Label::WithRegion, default.account.as_str(), place),
        };
        if !is_plain_name(account) || !is_plain_name(region) {
            return Err("after an @ comes REGION or ACCOUNT/REGION".to_owned());
        }
        Ok(Self { name: name.parse()?, region: Region::new(region), account: AccountId::new(account), label })
    }

    /// Makes the keys that share a name print with as much of their environment as tells them apart.
    pub fn tell_apart<'a>(keys: impl IntoIterator<Item = &'a mut Self>) {
        let mut by_name = std::collections::BTreeMap::<StackName, Vec<&mut Self>>::new();
        keys.into_iter().for_each(|key| by_name.entry(key.name.clone()).or_default().push(key));
        for namesakes in by_name.into_values() {
            let Some(first) = namesakes.first().map(|key| key.environment()) else { continue };
            let label = if namesakes.iter().any(|key| key.account != first.account) {
                Label::WithEnvironment
            } else if namesakes.iter().any(|key| key.region != first.region) {
                Label::WithRegion
            } else {
                continue;
            };
            namesakes.into_iter().for_each(|key| key.label = label);
        }
    }

    /// Each way in which a user may write the stack, the most exact last.
    pub fn spellings(&self) -> [String; 3] {
        [Label::Name, Label::WithRegion, Label::WithEnvironment].map(|label| Self { label, ..self.clone() }.to_string())
    }

    pub fn answers_to(&self, text: &str) -> bool {
        self.spellings().iter().any(|spelling| spelling == text)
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
        let Self { name, region, account, label } = self;
        match label {
            Label::Name => name.fmt(f),
            Label::WithRegion => f.pad(&format!("{name}@{region}")),
            Label::WithEnvironment => f.pad(&format!("{name}@{account}/{region}")),
        }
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
    fn namesakes_print_as_they_are_selected() {
        let home = Environment { account: AccountId::new("1"), region: Region::new("east") };
        let key = |text| StackKey::parse(text, &home).unwrap();
        let mut keys = ["Api", "Api@1/west", "Db", "Db@2/east", "Web"].map(key);
        StackKey::tell_apart(&mut keys);
        let printed = keys.each_ref().map(ToString::to_string);
        assert_eq!(printed, ["Api@east", "Api@west", "Db@1/east", "Db@2/east", "Web"]);
        assert_eq!(printed.each_ref().map(|text| StackKey::parse(text, &home).unwrap()), keys);
        assert!(keys[1].answers_to("Api") && keys[1].answers_to("Api@1/west") && !keys[1].answers_to("Api@east"));
        assert!(StackKey::parse("Api@", &home).is_err());
    }

    #[test]
    fn a_region_knows_its_partition() {
        let partition = |region: &str| Region::new(region).partition();
        assert_eq!(partition("cn-north-1").url_suffix, "amazonaws.com.cn");
        assert_eq!(partition("us-isob-east-1").name, "aws-iso-b");
        assert_eq!(partition("eu-west-1").name, "aws");
    }
}
