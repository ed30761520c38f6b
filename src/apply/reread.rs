//! The read that a patch is computed against, taken again if it may be stale.

use super::attributes::TIME_TO_APPEAR;
use super::operation::{StepError, Task};
use super::update::Update;
use crate::aws::Doubt;
use crate::catalog::PropertyPath;
use crate::compare::{self, PatchInput};
use crate::provider::Live;
use crate::state::Record;
use crate::value::{Json, Revealed, Value, pointers_overlap};

/// What a read is held against.
struct Wanted {
    desired: Revealed,
    /// The pointers of the secrets that are left out of the comparison.
    untouched: Vec<String>,
}

impl Task<'_> {
    pub(super) async fn read_to_update(&self, update: &Update<'_>, record: &Record) -> Result<Live, StepError> {
        // A failed update may or may not have left a trace, so no read contradicts it.
        let written = self.regional.providers.recent.time_of(record.type_name(), &record.identifier);
        let was_just_written = record.attempted.is_empty() && written.is_some_and(|at| at.elapsed() < TIME_TO_APPEAR);
        let doubt = if was_just_written { Doubt::Lasting } else { Doubt::Brief };
        let wanted = self.wanted_of(update, record).await;
        let may_be_stale = |read: &Result<Live, StepError>| match read {
            Ok(Live::Model(live)) => {
                !shows_last_write(update, record, live.expose()) && would_skip(update, &wanted, record, live.expose())
            }
            Ok(Live::Gone) => doubt == Doubt::Lasting,
            Ok(Live::Unreadable) | Err(_) => false,
        };
        doubt.reread(|| self.read(record), may_be_stale).await
    }

    /// Fetches secrets only if one is in a list whose other items change.
    async fn wanted_of(&self, Update { schema, config, .. }: &Update<'_>, record: &Record) -> Wanted {
        let desired = config.applied().to_json_with_nulls();
        let is_changed_list = |pointer: &String| {
            let list = desired.pointer(pointer).filter(|part| part.is_array());
            list.is_some() && record.sent_properties().any(|sent| sent.to_json_with_nulls().pointer(pointer) != list)
        };
        let secrets = config.applied().opaque_parts().into_iter().map(|(pointer, _)| pointer);
        let (needed, mut untouched): (Vec<String>, Vec<String>) = secrets.partition(is_changed_list);
        if needed.is_empty() {
            return Wanted { desired: Revealed::new(desired), untouched };
        }
        let (desired, unavailable) = self.secrets.reveal(self.journal.key(), schema, config.applied()).await;
        untouched.extend(unavailable.into_iter().map(|(pointer, _)| pointer));
        Wanted { desired, untouched }
    }
}

fn shows_last_write(Update { schema, changed, .. }: &Update<'_>, record: &Record, live: &Json) -> bool {
    let is_shown = |pointer: &String| match (record.applied().pointer(pointer), live.pointer(pointer)) {
        (Some(written), Some(read)) => compare::same(schema, pointer, written, &read.into()),
        (written, read) => written.is_none() && read.is_none(),
    };
    record.attempted.is_empty() && changed.iter().all(is_shown)
}

/// Whether believing `live` would leave a change unsent, or write one of its values back.
fn would_skip(update: &Update<'_>, wanted: &Wanted, record: &Record, live: &Json) -> bool {
    let Update { schema, changed, reverted, attached, .. } = update;
    let (desired, untouched) = (wanted.desired.expose(), &wanted.untouched);
    let previous: &Vec<&Value> = &record.sent_properties().collect();
    let input = PatchInput { live, desired, previous, changed, reverted, untouched, attached };

    let operations = compare::patch(schema, &input).unwrap_or_default();
    let kept = compare::left_as_they_are(schema, &input);
    let can_be_read_and_set = |pointer: &&String| {
        let path = PropertyPath::parse(pointer);
        let is_fixed_or_hidden = schema.is_create_only(&path) || schema.is_write_only(&path);
        !is_fixed_or_hidden && !untouched.iter().any(|secret| pointers_overlap(secret, pointer))
    };
    changed.iter().filter(can_be_read_and_set).any(|pointer| {
        !operations.iter().any(|operation| pointers_overlap(operation.path().as_str(), pointer))
            || kept.iter().any(|kept| pointers_overlap(kept, pointer))
    })
}
