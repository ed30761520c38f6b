//! JSON pointers into values. Like a diff, they go through maps and stop at a list.

use super::Value;

pub fn child_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Whether one of two pointers is at or below the other.
pub fn pointers_overlap(one: &str, other: &str) -> bool {
    one.split('/').zip(other.split('/')).all(|(one, other)| one == other)
}

impl Value {
    pub fn pointer(&self, pointer: &str) -> Option<&Value> {
        pointer.split('/').skip(1).try_fold(self, |value, key| value.get(&key.replace("~1", "/").replace("~0", "~")))
    }

    /// Each opaque value, and each list that holds one.
    pub fn opaque_parts(&self) -> Vec<(String, &Value)> {
        let (mut parts, mut waiting) = (Vec::new(), vec![(String::new(), self)]);
        while let Some((pointer, value)) = waiting.pop() {
            match value {
                Self::Map(entries) => {
                    waiting.extend(entries.iter().map(|(key, value)| (child_pointer(&pointer, key), value)))
                }
                _ if value.walk().any(Self::is_opaque) => parts.push((pointer, value)),
                _ => {}
            }
        }
        parts
    }
}
