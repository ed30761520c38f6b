//! What a change lets somebody do that they could not do before, by IAM or through a security group.
//!
//! What cannot be shown to be covered by the earlier access counts as wider.

mod network;
mod statement;
#[cfg(test)]
mod tests;

use self::statement::Statement;
use super::{Action, Disposal, PropertyChange, RemovalReason, Target};
use crate::names::TypeName;
use crate::redact::MASK;
use crate::state::{Config, Record};
use crate::value::Value;

/// Lists whose every item brings permissions along, with the words for a new one.
const ATTACHMENTS: [(&str, &str, &str); 8] = [
    ("AWS::IAM::Group", "ManagedPolicyArns", "attaches policy"),
    ("AWS::IAM::Role", "ManagedPolicyArns", "attaches policy"),
    ("AWS::IAM::User", "ManagedPolicyArns", "attaches policy"),
    ("AWS::IAM::User", "Groups", "joins group"),
    ("AWS::IAM::UserToGroupAddition", "GroupName", "gives members to group"),
    ("AWS::IAM::UserToGroupAddition", "Users", "adds to the group user"),
    ("AWS::SSO::Assignment", "PrincipalId", "assigns a permission set to"),
    ("AWS::SSO::PermissionSet", "ManagedPolicies", "attaches policy"),
];
const BOUNDARY: &str = "PermissionsBoundary";

struct Widening {
    text: String,
    has_unknown: bool,
}

impl Widening {
    fn of<'a>(text: String, values: impl IntoIterator<Item = &'a Value>) -> Self {
        Self { text, has_unknown: values.into_iter().any(Value::has_unknown) }
    }
}

/// A line for each way in which `wanted` gives more than the existing resource does.
pub(super) fn widened(existing: Option<&Record>, wanted: &Config, changes: &[PropertyChange]) -> Vec<String> {
    let type_name = &wanted.declared.type_name;
    let existing = existing.filter(|record| record.type_name() == type_name);
    let before = existing.map(|record| as_found(record.applied(), changes)).unwrap_or_default();
    let mut found = compare(type_name, &before, wanted.applied());
    // An unedited grant that follows a replaced resource is the grant that it was.
    if found.iter().any(|widening| widening.has_unknown)
        && existing
            .is_some_and(|old| compare(type_name, &old.declared().properties, &wanted.declared.properties).is_empty())
    {
        found.retain(|widening| !widening.has_unknown);
    }
    found.into_iter().map(|widening| widening.text).collect()
}

/// The denials that go with a deleted policy, unless all that it is attached to goes too.
pub(super) fn widened_by_removal(record: &Record, action: &Action, target: &Target) -> Vec<String> {
    let is_deleted =
        matches!(action, Action::Remove { why: RemovalReason::Undeclared, disposal: Disposal::Delete, .. });
    let attached_to = &record.declared().depends_on;
    let outlived = attached_to.is_empty() || attached_to.iter().any(|other| target.stack.resources.contains_key(other));
    if !is_deleted || !outlived || !statement::is_policy(record.type_name()) {
        return Vec::new();
    }
    compare(record.type_name(), record.applied(), &Value::Null).into_iter().map(|widening| widening.text).collect()
}

/// Where drift is reverted, a change starts from the live value and not from the recorded one.
fn as_found(recorded: &Value, changes: &[PropertyChange]) -> Value {
    let drifted = changes.iter().filter(|change| recorded.pointer(&change.path) != change.before.as_ref());
    let patched = drifted.fold(None, |json: Option<crate::value::Json>, change| {
        let mut json = json.or_else(|| recorded.to_json())?;
        *json.pointer_mut(&change.path)? = change.before.as_ref().and_then(Value::to_json).unwrap_or_default();
        Some(json)
    });
    patched.map_or_else(|| recorded.clone(), |json| Value::from(&json))
}

fn compare(type_name: &TypeName, before: &Value, after: &Value) -> Vec<Widening> {
    let mut found = Statement::widenings(&Statement::all(type_name, before), &Statement::all(type_name, after));
    found.extend(network::widenings(type_name, before, after));
    for (_, property, words) in ATTACHMENTS.iter().filter(|(owner, ..)| *owner == type_name.as_str()) {
        let added = items(after.get(property)).iter().filter(|item| !items(before.get(property)).contains(item));
        found.extend(added.map(|item| Widening::of(format!("{words} {}", text(item)), [item])));
    }
    if let Some(boundary) = before.get(BOUNDARY).filter(|boundary| after.get(BOUNDARY) != Some(boundary)) {
        found.push(Widening::of(format!("drops the permissions boundary {}", text(boundary)), after.get(BOUNDARY)));
    }
    found
}

/// A list, or one value in place of a list.
fn items(value: Option<&Value>) -> &[Value] {
    value.map_or(&[], |value| value.as_list().unwrap_or(std::slice::from_ref(value)))
}

fn text(value: &Value) -> String {
    let pieces = value.walk().map(|piece| match piece {
        Value::Unknown(read) => format!("${{{read}}}"),
        Value::Secret(_) => MASK.to_owned(),
        other => other.as_text().unwrap_or_default().to_owned(),
    });
    pieces.collect()
}

/// `true` and `"true"` are one value to IAM and to EC2.
fn is_same(one: &Value, other: &Value) -> bool {
    one == other || one.as_text().is_some_and(|text| other.as_text() == Some(text))
}
