//! What this process has just made or changed, which other parts of AWS may not know of yet.
//!
//! Words alone cannot tell a role that is wrong from one that is too new. Its age can.

use std::time::Duration;

use dashmap::DashMap;
use tokio::time::Instant;

use super::{Cause, Failure, delay};
use crate::names::{Identifier, TypeName};

/// How long a change may take to be seen everywhere.
const SPREAD: Duration = Duration::from_secs(60);

/// Types outside IAM whose names end so also grant access.
const GRANT_ENDINGS: [&str; 5] = ["Policy", "Permission", "Permissions", "Grant", "AccessEntry"];
/// In lower case, as are the next.
const ABOUT_ACCESS: [&str; 10] = [
    "role",
    "permission",
    "privilege",
    "principal",
    "authoriz",
    "denied",
    "forbidden",
    "to access",
    "not access",
    "unable to validate",
];
const ABOUT_ABSENCE: [&str; 7] =
    ["not found", "notfound", "not exist", "n't exist", "no such", "not find", "not be found"];

#[derive(Default)]
pub struct RecentChanges {
    changed: DashMap<(TypeName, Identifier), Instant>,
}

impl RecentChanges {
    pub fn note(&self, type_name: &TypeName, identifier: &Identifier) {
        self.changed.insert((type_name.clone(), identifier.clone()), Instant::now());
    }

    /// When this process last made or changed the resource.
    pub fn time_of(&self, type_name: &TypeName, identifier: &Identifier) -> Option<Instant> {
        self.changed.get(&(type_name.clone(), identifier.clone())).map(|at| *at)
    }

    /// Whether the failure is about access that was just granted, or misses a resource that was just made.
    pub fn may_explain(&self, failure: &Failure) -> bool {
        let may_pass = matches!(failure.cause, Cause::Rejected | Cause::Transient | Cause::NotFound);
        if !may_pass || delay::is_final(&failure.message) {
            return false;
        }
        let message = failure.message.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        let (about_access, about_absence) = (says(&ABOUT_ACCESS), says(&ABOUT_ABSENCE));
        self.changed.iter().filter(|change| change.value().elapsed() < SPREAD).any(|change| {
            let (type_name, identifier) = change.key();
            about_access && grants_access(type_name) || about_absence && names(&failure.message, identifier.as_str())
        })
    }
}

fn grants_access(type_name: &TypeName) -> bool {
    let name = type_name.as_str();
    name.starts_with("AWS::IAM::") || GRANT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn names(message: &str, identifier: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let pieces: Vec<&str> = message.split(identifier).collect();
    pieces
        .iter()
        .zip(pieces.iter().skip(1))
        .any(|(before, after)| !before.ends_with(in_name) && !after.starts_with(in_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_change_that_is_new_and_to_the_point_explains_a_failure() {
        let recent = RecentChanges::default();
        let explains = |message| recent.may_explain(&Failure::rejected(message));
        let (access, absence) = ("Insufficient privileges for this action", "The group 'sg-1' does not exist");
        recent.note(&TypeName::new("AWS::EC2::SecurityGroup"), &Identifier::new("sg-1"));
        assert!(explains(absence) && !explains(access) && !explains("The group 'sg-12' does not exist"));
        recent.note(&TypeName::new("AWS::IAM::RolePolicy"), &Identifier::new("read|worker"));
        assert!(explains(access) && !explains("The CIDR is invalid") && !explains("Access denied by an explicit deny"));
        tokio::time::advance(SPREAD).await;
        assert!(!explains(access) && !explains(absence));
    }
}
