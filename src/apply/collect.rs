//! The last step of a replacement that `--no-wait` left running: the old resource goes once the new
//! one has succeeded. The plan of that run showed the delete, and its guards allowed it.

use std::cell::RefCell;

use futures::future::join_all;

use super::ApplyContext;
use super::operation::Task;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::plan::{Goal, GuardOverrides, Purpose, ResourceRef, StackIndex, Target};
use crate::state::{Journal, State};

/// `before` is the state from before the operations were collected. Gives the deletes that failed.
pub async fn finish_replacements(
    context: &ApplyContext<'_>,
    journal: &Journal,
    catalog: &Catalog,
    before: &State,
) -> Result<Vec<Error>> {
    let now = journal.state();
    let target = Target { baseline: None, ..Target::restoring(&now, now.clone(), &[], catalog.clone()) };
    let goal = Goal {
        purpose: Purpose::Deploy,
        targets: vec![target].into(),
        guard_overrides: GuardOverrides::default(),
        other_stacks: Vec::new(),
    };
    let mut removals = Vec::new();
    for address in before.pending.values().filter(|operation| operation.detached).map(|operation| &operation.address) {
        let (place, old) = (ResourceRef { stack: StackIndex::FIRST, address }, before.resources.get(address));
        let displaced = goal.removals(place, &now)?.into_iter().filter(|removal| {
            let is_in_use = |record: &_| removal.record.is_twin_of(record, false);
            old.is_some_and(|old| old.instance == removal.record.instance)
                && !now.resources.values().any(|record| is_in_use(record))
        });
        removals.extend(displaced.map(|removal| (place, removal)));
    }

    let journals = [journal];
    let (secrets, spans) = (context.secrets(&journals), RefCell::default());
    let deletes = removals.iter().map(async |(place, removal)| {
        let task = Task::outside_a_pass(context, &secrets, journal, catalog, place.address, &spans)?;
        let removed = Box::pin(task.remove(&removal.record, removal.disposal)).await;
        removed.map_err(|step_error| step_error.into_error(&goal, *place, removal.record.declared(), "deleted"))
    });
    Ok(join_all(deletes).await.into_iter().filter_map(Result::err).collect())
}
