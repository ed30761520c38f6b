//! Which write-only values go only when they change.

use super::tables::resending::{ACTS_WHEN_SENT, PASSWORD_ENDINGS};
use super::{PropertyPath, Schema};

impl Schema {
    /// Whether this write-only value has an effect each time that it is sent.
    pub fn acts_when_sent(&self, path: &PropertyPath) -> bool {
        !self.occasions_to_send(path).is_empty()
    }

    /// For a value that acts when it is sent, the properties whose change calls for it.
    pub fn occasions_to_send(&self, path: &PropertyPath) -> Vec<PropertyPath> {
        let rows = self.entries(ACTS_WHEN_SENT);
        let listed = rows.flat_map(|(values, companions)| {
            let covering = values.iter().filter(|value| PropertyPath::parse(value).covers(path));
            covering.flat_map(|value| companions.iter().chain([value]))
        });
        let is_password = path.segments().len() == 1
            && PASSWORD_ENDINGS.iter().any(|ending| path.name().ends_with(ending))
            && !["Manage", "Rotate"].iter().any(|switch| path.name().starts_with(switch))
            && self.is_write_only(path)
            && !self.root().required().contains(path.name());
        listed.map(|pointer| PropertyPath::parse(pointer)).chain(is_password.then(|| path.clone())).collect()
    }
}
