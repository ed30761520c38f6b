//! Which changes the direct calls cover, as far as the properties can tell.

use super::function_code::{self, NewCode};
use super::resource::{Kind, TakenName, Uncovered};
use super::{bucket, instance_profile, log_group, managed_policy, queue, role, role_policy, rule, table, topic};
use crate::names::TypeName;
use crate::provider::Verb;
use crate::value::{Json, Value, pointers_overlap};

pub(super) const KINDS: &[Kind] = &[
    bucket::KIND,
    instance_profile::KIND,
    log_group::KIND,
    managed_policy::KIND,
    queue::KIND,
    queue::POLICY_KIND,
    role::KIND,
    role_policy::KIND,
    rule::KIND,
    table::KIND,
    topic::KIND,
    topic::POLICY_KIND,
];

pub(super) fn kind_of(type_name: &TypeName) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.type_name == type_name.as_str())
}

/// Whether some change of the type can go by direct calls.
pub fn covers(type_name: &TypeName, verb: Verb) -> bool {
    match (kind_of(type_name), verb) {
        (Some(kind), Verb::Update) => kind.on_taken_name == TakenName::Overwritten,
        (Some(_), _) => true,
        (None, verb) => verb == Verb::Update && type_name.as_str() == function_code::TYPE_NAME,
    }
}

pub fn permissions(type_name: &TypeName) -> &'static [&'static str] {
    match kind_of(type_name) {
        Some(kind) => kind.permissions,
        None if covers(type_name, Verb::Update) => function_code::PERMISSIONS,
        None => &[],
    }
}

/// One change, as a plan or a run sees it. What is not known yet is taken to turn out well.
pub struct Candidate<'a> {
    pub verb: Verb,
    pub type_name: &'a TypeName,
    /// With any generated name.
    pub properties: &'a Value,
    /// The pointers that an update changes.
    pub changed: &'a [String],
}

impl Candidate<'_> {
    /// Why it must go through Cloud Control, if it must.
    pub fn obstacle(&self) -> Option<String> {
        if !covers(self.type_name, self.verb) {
            let has_other_calls = !permissions(self.type_name).is_empty();
            return Some(
                match self.verb {
                    _ if !has_other_calls => "there are no direct calls for its type",
                    Verb::Create => "there are no direct calls to create its type",
                    Verb::Update => "there are no direct calls to update its type",
                    Verb::Delete => "there are no direct calls to delete its type",
                }
                .to_owned(),
            );
        }
        let (sent, parsed) = match kind_of(self.type_name) {
            Some(kind) => (Some(self.properties), (kind.parse)(&self.shape()).map(drop)),
            None if self.changed.iter().all(|pointer| pointers_overlap(pointer, "/Code")) => {
                (self.properties.get("Code"), NewCode::parse(&self.shape()).map(drop))
            }
            None => return Some("more than its code changes".to_owned()),
        };
        // After a kill, only the properties can show what was made, and a secret may be lost by then.
        if sent.is_some_and(Value::has_secret) {
            return Some("its properties hold a secret".to_owned());
        }
        let is_known = |uncovered: &Uncovered| {
            let value = self.properties.pointer(&uncovered.pointer);
            uncovered.is_unknown_property || !value.is_some_and(Value::is_opaque)
        };
        parsed.err().filter(is_known).map(|uncovered| uncovered.reason)
    }

    pub fn shape(&self) -> Json {
        shape(self.properties)
    }
}

/// The properties, with a word in the place of each secret or unknown value.
pub fn shape(properties: &Value) -> Json {
    properties.to_json_with(&|_| Some("unknown".into())).unwrap_or_default()
}
