//! The families of failure that pass. Every service has its own words for them, so each family is
//! a pattern and not a list of messages.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::Verb;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Delay {
    /// The name is still held by a resource that was deleted, and that may not have been ours.
    NameJustFreed,
    /// IAM is eventually consistent: usually within ten seconds, at worst a minute.
    NewIdentity,
    /// A database, a cluster or the like is in the middle of another change, which takes minutes.
    Busy,
    Contention,
    /// Something that used the resource is still going away.
    InUse,
    /// Either a policy that has not spread yet or, more often, one that is missing for good.
    Unauthorized,
}

/// The first match wins.
const SIGNS: &[(Delay, &str)] = &[
    (Delay::NameJustFreed, "wait 60 seconds|scheduled for deletion|queuedeletedrecently"),
    // Roles
    (Delay::NewIdentity, r"(not|n't|unable|fail\w*|error|denied|required)\b.{0,60}\bassum(e|ed|ing|able)\b"),
    (Delay::NewIdentity, "trust (policy|relationship)|trusted entity|execution role|role defined for"),
    (Delay::NewIdentity, "role validation failed|not a valid role|serviceaccessdenied|enhanced_monitoring"),
    // With a service named, the token is the new role's and not the caller's.
    (Delay::NewIdentity, r"security token included in the request is invalid\.? \(service:"),
    // Policies
    (
        Delay::NewIdentity,
        r"\brole\b.{0,200}(not authorized to (access|use|call|create)|(not|n't) have .{0,40}(permission|access))",
    ),
    (Delay::NewIdentity, "not have required permissions|ensure the role can|cannot access stream"),
    (Delay::NewIdentity, "invalid for creategrant|could not deliver test message"),
    // Principals and instance profiles
    (
        Delay::NewIdentity,
        "invalid principal|principalnotfound|invalid value for the parameter policy|the user with name",
    ),
    (Delay::NewIdentity, "(invalid|authorize) (iam )?instance ?profile"),
    (Delay::Busy, r"(not|n't) (currently )?in (the |an? )?.?(available|active|stable|ready).? (state|status)"),
    (Delay::Busy, r"invalid(db|cache)?(instance|cluster|replicationgroup|parametergroup|globalcluster)state"),
    (
        Delay::Busy,
        r"(operation|update|change|modification|request|workflow|deployment)s? (is |are )?(already |currently |still )?(in.progress|running on|ongoing|under ?way)",
    ),
    (
        Delay::Busy,
        r"\b(another|other|previous|prior|ongoing|pending|in.progress) (\w+ )?(operation|update|change|modification)s?\b",
    ),
    (
        Delay::Busy,
        r"(currently|still|is|it's) (being (updated|modified|altered|created|provisioned)|updating|modifying|busy)\b",
    ),
    (
        Delay::Busy,
        r"\b(in|is) (the |an? )?((state|status):? )?.?(creating|updating|modifying|provisioning|rebooting|backing-up).?( state| status|[.,]|$)",
    ),
    (Delay::Busy, "disabled for mutation|rslvr-00705|operationinprogress"),
    (Delay::Contention, r"concurrent\w* ?(update|modif|operation|request|change|access)|modified concurrently"),
    (Delay::Contention, "conflicting (conditional )?operation|operationaborted|priorrequestnotcomplete|state: pending"),
    (
        Delay::Contention,
        r"rate exceeded|too ?many ?requests|request ?limit ?exceeded|\(throttling\)|throttlingexception",
    ),
    (Delay::InUse, r"\bin.use\b|inuse(exception|fault)?\b|(being|still|currently|is) (used|referenced)\b"),
    (Delay::InUse, r"dependency ?violation|deleteconflict|\bha(s|ve) (\w+ )?dependen|can't be deleted since it has"),
    (
        Delay::InUse,
        r"(still|currently|is) (attached|associated)|\b(has|have|with|contains) (some )?(active|attached|associated|mapped|registered) ",
    ),
    (Delay::Unauthorized, "not authorized to"),
];

/// Waiting changes none of these, whatever else the message says.
const FINAL: [&str; 4] = ["explicit deny", "model validation failed", "deletion protection", "protected from deletion"];

impl Delay {
    pub fn behind(verb: Verb, message: &str) -> Option<Self> {
        Self::all_behind(message).find(|delay| *delay != Self::InUse || verb == Verb::Delete).or_else(|| {
            // Kinesis and DynamoDB call a resource "in use" while it is being changed.
            (verb == Verb::Update && message.contains("ResourceInUse")).then_some(Self::InUse)
        })
    }

    pub fn all_behind(message: &str) -> impl Iterator<Item = Self> {
        static PATTERNS: LazyLock<Vec<(Delay, Regex)>> = LazyLock::new(|| {
            SIGNS.iter().filter_map(|(delay, pattern)| Some((*delay, Regex::new(pattern).ok()?))).collect()
        });
        let message = if is_final(message) { String::new() } else { message.to_lowercase() };
        let matching = PATTERNS.iter().filter(move |(_, pattern)| pattern.is_match(&message));
        matching.map(|(delay, _)| *delay)
    }

    pub fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Unauthorized => 15,
            Self::NewIdentity | Self::Contention | Self::NameJustFreed => 90,
            Self::InUse => 120,
            Self::Busy => 600,
        })
    }
}

pub(super) fn is_final(message: &str) -> bool {
    let message = message.to_lowercase();
    FINAL.iter().any(|words| message.contains(words))
}

#[cfg(test)]
mod tests {
    use super::Delay::*;
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        SIGNS.iter().for_each(|(_, pattern)| drop(Regex::new(pattern).unwrap()));
    }

    #[test]
    fn a_family_is_known_in_any_services_words() {
        let cases = [
            (Some(NewIdentity), "Could not assume IAM role <arn:aws:iam::1:role/run>."),
            (Some(NewIdentity), "Firehose is unable to assume role arn:aws:iam::1:role/run"),
            (Some(NewIdentity), "CodeBuild is not authorized to assume the provided role"),
            (Some(NewIdentity), "The state machine IAM Role is not authorized to access the Log Destination"),
            (Some(NewIdentity), "The security token included in the request is invalid. (Service: Glue)"),
            (Some(NewIdentity), "Invalid IAM Instance Profile name"),
            (Some(Busy), "There is an operation running on the Cluster."),
            (Some(Busy), "Cannot update Resolver Rule because it's currently updating."),
            (Some(Busy), "Database instance is not in available state."),
            (Some(Busy), "An update is in progress for resource: work"),
            (Some(Busy), "The file system is in the UPDATING state"),
            (Some(Contention), "ConcurrentModificationException"),
            (Some(Contention), "A conflicting conditional operation is on this bucket"),
            (Some(InUse), "Certificate 0123 in account 1 is in use."),
            (Some(InUse), "The target group is currently in use by a listener"),
            (Some(InUse), "Network vpc-1 has some mapped public address(es)"),
            (Some(InUse), "resource sg-1 has a dependent object"),
            (None, "The security token included in the request is invalid."),
            (None, "The bucket you tried to delete is not empty"),
            (None, "InvalidDBClusterStateFault: turn off deletion protection first"),
            (None, "Model validation failed (#/Role: cannot be assumed)"),
        ];
        for (family, message) in cases {
            assert_eq!(Delay::behind(Verb::Delete, message), family, "{message}");
        }
    }

    #[test]
    fn what_is_in_use_is_no_reason_to_try_a_create_again() {
        assert_eq!(Delay::behind(Verb::Create, "The address is in use"), None);
        assert_eq!(Delay::behind(Verb::Update, "The port is in use"), None);
        assert_eq!(Delay::behind(Verb::Update, "No (ResourceInUseException)"), Some(InUse));
    }
}
