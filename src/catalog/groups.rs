//! Schedules outside the default group. Cloud Control creates one, and ever after looks for its name
//! in the default group, so its identifier here is `<group>/<name>`, as in its ARN.

use super::Schema;
use crate::names::{Identifier, TypeName};
use crate::value::Value;

const SCHEDULE: &str = "AWS::Scheduler::Schedule";
const GROUP: &str = "GroupName";
const DEFAULT_GROUP: &str = "default";

impl Schema {
    /// A group that is not known yet counts.
    pub fn may_be_in_group(&self, properties: &Value) -> bool {
        self.type_name().as_str() == SCHEDULE
            && properties.get(GROUP).is_some_and(|group| group.as_str() != Some(DEFAULT_GROUP))
    }
}

/// The identifier that Cloud Control gave, with the group that `properties` name.
pub fn with_group(type_name: &TypeName, identifier: Identifier, properties: &Value) -> Identifier {
    let is_bare = type_name.as_str() == SCHEDULE && group_and_name(type_name, &identifier).is_none();
    match properties.get(GROUP).and_then(Value::as_str) {
        Some(group) if is_bare && group != DEFAULT_GROUP => Identifier::new(format!("{group}/{identifier}")),
        _ => identifier,
    }
}

pub fn group_and_name<'i>(type_name: &TypeName, identifier: &'i Identifier) -> Option<(&'i str, &'i str)> {
    identifier.as_str().split_once('/').filter(|_| type_name.as_str() == SCHEDULE)
}
