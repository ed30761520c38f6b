//! Resources that cannot exist side by side, though they share no unique key.

use super::Schema;
use crate::value::Value;

impl Schema {
    pub fn has_exclusions(&self) -> bool {
        self.short_name() == "Route53::RecordSet"
    }

    /// A CNAME excludes every other type of record of its name, and a plain record excludes those of
    /// its name and type that have a routing policy.
    pub fn excludes(&self, one: &Value, other: &Value) -> bool {
        let share = |key| one.get(key).zip(other.get(key)).is_some_and(|(one, other)| is_same_name(one, other));
        let is_cname = |record: &Value| record.get("Type").and_then(Value::as_str) == Some("CNAME");
        let is_plain = |record: &Value| record.get("SetIdentifier").is_none();
        self.has_exclusions()
            && share("Name")
            && (share("HostedZoneId") || share("HostedZoneName"))
            && if share("Type") { is_plain(one) != is_plain(other) } else { is_cname(one) || is_cname(other) }
    }
}

fn is_same_name(one: &Value, other: &Value) -> bool {
    fn bare(name: &Value) -> Option<&str> {
        Some(name.as_str()?.trim_start_matches("/hostedzone/").trim_end_matches('.'))
    }
    one == other || bare(one).zip(bare(other)).is_some_and(|(one, other)| one.eq_ignore_ascii_case(other))
}
