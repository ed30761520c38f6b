//! An IAM policy, put together from what each part needs.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::json;

use super::EVERYTHING;
use crate::error::Diagnostic;
use crate::value::Json;

pub const VERSION: &str = "2012-10-17";

// In characters, without white space.
const LARGEST_MANAGED_POLICY: usize = 6_144;
const LARGEST_INLINE_POLICIES: usize = 10_240;

type Names = BTreeSet<String>;

/// For each purpose, the actions allowed on each resource.
#[derive(Default)]
pub struct Policy(IndexMap<&'static str, BTreeMap<String, Names>>);

/// What stood in for the names that the user did not give.
#[derive(Default)]
pub struct Placeholders {
    pub account: Option<String>,
    pub region: Option<String>,
    pub stack: Option<String>,
}

impl Policy {
    /// Every action on every resource, so nothing if either is empty.
    pub(super) fn allow(
        &mut self,
        purpose: &'static str,
        actions: impl IntoIterator<Item: AsRef<str>>,
        resources: impl IntoIterator<Item: AsRef<str>>,
    ) {
        // Some schemas list blanks and padded names.
        let actions = actions.into_iter().map(|action| action.as_ref().trim().to_owned());
        let actions: Names = actions.filter(|action| action.contains(':')).collect();
        for resource in resources.into_iter().filter(|_| !actions.is_empty()) {
            self.0.entry(purpose).or_default().entry(resource.as_ref().to_owned()).or_default().extend(actions.clone());
        }
    }

    /// Keeps the actions that `keep` accepts for their purpose.
    pub(super) fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        for (purpose, resources) in &mut self.0 {
            resources.values_mut().for_each(|actions| actions.retain(|action| keep(purpose, action)));
            resources.retain(|_, actions| !actions.is_empty());
        }
    }

    /// Makes the ARNs fit whatever the placeholders stand for.
    pub(super) fn generalise(&mut self, placeholders: &Placeholders) {
        for resources in self.0.values_mut() {
            for (arn, actions) in std::mem::take(resources) {
                resources.entry(placeholders.generalise(&arn)).or_default().extend(actions);
            }
        }
    }

    /// Each purpose and resource, with the actions allowed on it.
    pub(super) fn grants(&self) -> impl Iterator<Item = (&'static str, &str, &Names)> {
        self.0.iter().flat_map(|(purpose, resources)| {
            resources.iter().map(|(resource, actions)| (*purpose, resource.as_str(), actions))
        })
    }

    pub(super) fn unscoped_actions(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|resources| resources.get(EVERYTHING)).flatten().map(String::as_str)
    }

    /// `spell` gives each resource as it is to be printed.
    pub fn document(&self, spell: impl Fn(&str) -> String) -> Json {
        let mut statements = Vec::new();
        for (purpose, resources) in &self.0 {
            let mut alike: IndexMap<&Names, Vec<String>> = IndexMap::new();
            resources.iter().for_each(|(resource, actions)| alike.entry(actions).or_default().push(spell(resource)));
            statements.extend(alike.into_iter().enumerate().map(|(index, (actions, resources))| {
                let id = if index == 0 { (*purpose).to_owned() } else { format!("{purpose}{}", index + 1) };
                json!({"Sid": id, "Effect": "Allow", "Action": actions, "Resource": resources})
            }));
        }
        json!({"Version": VERSION, "Statement": statements})
    }

    pub(super) fn size_warning(&self, owner: &str) -> Option<Diagnostic> {
        let size = self.document(str::to_owned).to_string().chars().count();
        let help = if size > LARGEST_INLINE_POLICIES {
            format!(
                "split its actions among managed policies; a role's inline ones hold only {LARGEST_INLINE_POLICIES}"
            )
        } else {
            "make it a role's inline policy, or split its actions among managed policies".to_owned()
        };
        let message =
            format!("the {owner}'s policy has {size} characters, and a managed policy holds {LARGEST_MANAGED_POLICY}");
        (size > LARGEST_MANAGED_POLICY).then(|| Diagnostic::warning(message).help(help))
    }
}

impl Placeholders {
    fn generalise(&self, arn: &str) -> String {
        const RESOURCE_FIELD: usize = 5;
        let fields = arn.splitn(RESOURCE_FIELD + 1, ':').enumerate().map(|(index, field)| {
            // IAM takes a variable only in the last field. There it keeps others' buckets out.
            let account = if index == RESOURCE_FIELD { "${aws:PrincipalAccount}" } else { "*" };
            let swaps = [(&self.account, account), (&self.region, "*"), (&self.stack, "*")];
            let swaps = swaps.into_iter().filter_map(|(placeholder, general)| Some((placeholder.as_ref()?, general)));
            swaps.fold(field.to_owned(), |field, (placeholder, general)| field.replace(placeholder, general))
        });
        fields.collect::<Vec<_>>().join(":")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_action_spreads_to_another_resource() {
        let mut policy = Policy::default();
        policy.allow("Calls", ["lambda:InvokeFunction"], ["one", "two"]);
        policy.allow("Calls", ["sns:Publish", ""], ["topic"]);
        policy.allow("Nothing", [""], ["*"]);
        let expected = json!([
            {"Sid": "Calls", "Effect": "Allow", "Action": ["lambda:InvokeFunction"], "Resource": ["one", "two"]},
            {"Sid": "Calls2", "Effect": "Allow", "Action": ["sns:Publish"], "Resource": ["topic"]},
        ]);
        assert_eq!(policy.document(str::to_owned)["Statement"], expected);
    }

    #[test]
    fn a_placeholder_account_never_opens_other_accounts_buckets() {
        let placeholders = Placeholders { account: Some("000".into()), ..Placeholders::default() };
        assert_eq!(placeholders.generalise("arn:aws:s3:::state-000/*"), "arn:aws:s3:::state-${aws:PrincipalAccount}/*");
        assert_eq!(placeholders.generalise("arn:aws:ssm:r:000:parameter/a"), "arn:aws:ssm:r:*:parameter/a");
    }

    #[test]
    fn a_policy_is_warned_of_once_it_outgrows_a_limit() {
        let help = |actions: usize| {
            let mut policy = Policy::default();
            policy.allow("All", (0..actions).map(|number| format!("ec2:Action{number:07}")), ["*"]);
            policy.size_warning("caller").and_then(|warning| warning.help)
        };
        assert_eq!(help(290), None);
        assert!(help(310).unwrap().starts_with("make it a role's inline policy"));
        assert!(help(520).unwrap().starts_with("split"));
    }
}
