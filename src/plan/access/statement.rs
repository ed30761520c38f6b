//! The statements of policy documents, wherever a resource holds them, and which cover which.

use std::collections::BTreeMap;

use super::{Widening, items, text};
use crate::names::{TypeName, fits_wildcards};
use crate::value::{Json, Value};

/// The properties by which a policy names what it is attached to.
const HOLDERS: [&str; 12] = [
    "Bucket",
    "FunctionName",
    "GroupName",
    "Groups",
    "Queues",
    "ResourceArn",
    "RoleName",
    "Roles",
    "SecretId",
    "Topics",
    "UserName",
    "Users",
];
/// Types whose properties are themselves one statement that allows.
const PERMISSIONS: [&str; 3] =
    ["AWS::Events::EventBusPolicy", "AWS::Lambda::LayerVersionPermission", "AWS::Lambda::Permission"];
/// What a statement is about, each with the word that leads it in a sentence.
const ASPECTS: [&str; 4] = ["", " on ", " to ", " for "];
const MOST_COMBINATIONS: usize = 10_000;

#[derive(PartialEq)]
pub struct Statement {
    /// The top-level property that holds it. A role's trust policy covers nothing in its own policies.
    place: String,
    denies: bool,
    /// Actions, resources, principals and holders.
    terms: [Term; 4],
    /// By operator and key.
    conditions: BTreeMap<(String, String), Vec<Value>>,
}

#[derive(Clone, PartialEq)]
enum Term {
    Unstated,
    Only(Vec<Item>),
    Except(Vec<Item>),
}

#[derive(Clone, PartialEq)]
struct Item {
    /// Such as `Service`, for a principal.
    kind: String,
    value: Value,
}

pub fn is_policy(type_name: &TypeName) -> bool {
    type_name.as_str().ends_with("Policy")
}

impl Statement {
    pub fn all(type_name: &TypeName, properties: &Value) -> Vec<Self> {
        // A custom resource's properties grant nothing by themselves.
        let Some(entries) = properties.as_map().filter(|_| !type_name.is_custom()) else { return Vec::new() };
        let is_permission = PERMISSIONS.contains(&type_name.as_str());
        let holders = || {
            let named = HOLDERS.iter().filter(|_| is_permission || is_policy(type_name));
            let named = named.flat_map(|kind| items(properties.get(kind)).iter().map(|value| Item::new(kind, value)));
            // With no name it is the policy itself, which others may attach.
            Term::Only([Item::new("", &"".into())].into_iter().chain(named).collect())
        };
        let mut found = Vec::new();
        for (place, property) in entries {
            let written = property.walk().filter_map(Value::as_str).filter(|text| text.contains("\"Statement\""));
            let parsed: Vec<Value> =
                written.filter_map(|text| Some(Value::from(&serde_json::from_str::<Json>(text).ok()?))).collect();
            let documents = [property].into_iter().chain(&parsed).flat_map(Value::walk);
            let bare = Some(property).filter(|_| place == "Statement");
            let statements = documents.flat_map(|document| items(document.get("Statement"))).chain(items(bare));
            found.extend(
                statements.filter(|one| one.get("Effect").is_some()).map(|one| Self::read(place, one, holders())),
            );
        }
        if is_permission && properties.get("Action").is_some() {
            let is_limit = |name: &&String| {
                !["Action", "Principal", "StatementId"].iter().chain(&HOLDERS).any(|other| other == name)
            };
            let limits = entries.iter().filter(|(name, _)| is_limit(name));
            let conditions = limits.map(|(name, value)| ((String::new(), name.clone()), vec![value.clone()])).collect();
            found.push(Self { conditions, ..Self::read("", properties, holders()) });
        }
        found
    }

    fn read(place: &str, statement: &Value, holders: Term) -> Self {
        let operators = statement.get("Condition").and_then(Value::as_map).into_iter().flatten();
        let conditions = operators.flat_map(|(operator, tests)| {
            let tests = tests.as_map().into_iter().flatten();
            tests.map(|(key, values)| ((operator.clone(), key.to_lowercase()), items(Some(values)).to_vec()))
        });
        let [actions, resources, principals] =
            ["Action", "Resource", "Principal"].map(|name| Term::read(statement, name));
        Self {
            place: place.to_owned(),
            denies: statement.get("Effect").and_then(Value::as_str) == Some("Deny"),
            terms: [actions, resources, principals, holders],
            conditions: conditions.collect(),
        }
    }

    /// The grants that no earlier grant covers, and the denials that no later denial does.
    pub(super) fn widenings(before: &[Self], after: &[Self]) -> Vec<Widening> {
        let grants = after.iter().filter(|one| !one.denies).filter_map(|grant| grant.beyond(before, "allows"));
        let denials = before.iter().filter(|one| one.denies).filter_map(|denial| {
            let has_unknown = after.iter().any(|other| other.denies && other.values().any(Value::has_unknown));
            Some(Widening { has_unknown, ..denial.beyond(after, "no longer denies")? })
        });
        grants.chain(denials).collect()
    }

    fn beyond(&self, others: &[Self], verb: &str) -> Option<Widening> {
        let alike =
            |other: &&Self| (&other.place, other.denies) == (&self.place, self.denies) && other.applies_whenever(self);
        let others: Vec<&Self> = others.iter().filter(alike).collect();
        let is_covered = |terms: &[&Term]| {
            others.iter().any(|other| other.terms.iter().zip(terms).all(|(theirs, ours)| theirs.covers(ours)))
        };
        if is_covered(&self.terms.each_ref()) {
            return None;
        }
        let mut parts = self.terms.each_ref().map(Term::split);
        if parts.iter().fold(1, |all: usize, part| all.saturating_mul(part.len())) > MOST_COMBINATIONS {
            parts = self.terms.each_ref().map(|term| vec![term.clone()]);
        }
        let mut uncovered = parts.iter().fold(vec![Vec::new()], |starts: Vec<Vec<&Term>>, part| {
            starts.iter().flat_map(|start| part.iter().map(|term| [start.as_slice(), &[term]].concat())).collect()
        });
        uncovered.retain(|terms| !is_covered(terms));
        uncovered.first()?;

        let mut sentence = format!("{verb} ");
        for (aspect, (lead, part)) in ASPECTS.iter().zip(&parts).enumerate() {
            let is_uncovered = |term: &&Term| uncovered.iter().any(|terms| terms.get(aspect) == Some(term));
            let names: Vec<String> = part.iter().filter(is_uncovered).filter_map(Term::words).collect();
            if !names.is_empty() {
                sentence += &format!("{lead}{}", names.join(", "));
            }
        }
        let condition = if self.conditions.is_empty() { "" } else { ", under a condition" };
        Some(Widening::of(sentence + condition, self.values()))
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.terms.iter().flat_map(Term::items).map(|item| &item.value).chain(self.conditions.values().flatten())
    }

    /// Whether our conditions hold for every request that meets those of `other`.
    fn applies_whenever(&self, other: &Self) -> bool {
        self.conditions.iter().all(|(test, ours)| {
            other.conditions.get(test).is_some_and(|theirs| {
                let (fewer, more) = if test.0.contains("Not") { (ours, theirs) } else { (theirs, ours) };
                fewer.iter().all(|value| more.iter().any(|other| super::is_same(value, other)))
            })
        })
    }
}

impl Term {
    fn read(statement: &Value, name: &str) -> Self {
        let listed = |value: &Value| match value.as_map() {
            Some(kinds) => {
                kinds.iter().flat_map(|(kind, all)| items(Some(all)).iter().map(|one| Item::new(kind, one))).collect()
            }
            None => items(Some(value)).iter().map(|one| Item::new(name, one)).collect(),
        };
        let except =
            || statement.get(&format!("Not{name}")).map_or(Self::Unstated, |value| Self::Except(listed(value)));
        statement.get(name).map_or_else(except, |value| Self::Only(listed(value)))
    }

    fn items(&self) -> &[Item] {
        match self {
            Self::Unstated => &[],
            Self::Only(items) | Self::Except(items) => items,
        }
    }

    fn split(&self) -> Vec<Self> {
        match self {
            Self::Only(items) => items.iter().map(|item| Self::Only(vec![item.clone()])).collect(),
            whole => vec![whole.clone()],
        }
    }

    fn covers(&self, other: &Self) -> bool {
        let among = |item: &Item, items: &[Item]| items.iter().any(|one| one.covers(item));
        match (self, other) {
            (Self::Unstated, _) => true,
            (Self::Only(ours), Self::Only(theirs)) => theirs.iter().all(|item| among(item, ours)),
            (Self::Only(ours), _) => ours.iter().any(Item::is_everything),
            (Self::Except(ours), Self::Except(theirs)) => ours.iter().all(|item| among(item, theirs)),
            (Self::Except(ours), Self::Only(theirs)) => {
                theirs.iter().all(|item| item.is_literal() && !among(item, ours))
            }
            (Self::Except(_), Self::Unstated) => false,
        }
    }

    fn words(&self) -> Option<String> {
        let names = self.items().iter().map(|item| text(&item.value)).collect::<Vec<_>>().join(", ");
        Some(if matches!(self, Self::Except(_)) { format!("all but {names}") } else { names })
            .filter(|words| !words.is_empty())
    }
}

impl Item {
    fn new(kind: &str, value: &Value) -> Self {
        Self { kind: kind.to_owned(), value: value.clone() }
    }

    fn is_everything(&self) -> bool {
        self.value.as_str() == Some("*")
    }

    fn is_literal(&self) -> bool {
        self.value.as_str().is_some_and(|text| !text.contains(['*', '?']))
    }

    fn covers(&self, other: &Self) -> bool {
        self.is_everything()
            || self.kind == other.kind
                && match self.value.as_text().zip(other.value.as_text()) {
                    Some((ours, theirs)) if self.kind == "Action" => {
                        fits_wildcards(&ours.to_lowercase(), &theirs.to_lowercase())
                    }
                    Some((ours, theirs)) => fits_wildcards(ours, theirs),
                    None => self.value == other.value,
                }
    }
}
