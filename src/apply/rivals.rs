//! Deleting what a new resource cannot exist beside.

use std::sync::Arc;

use super::operation::{StepError, Task};
use super::pass::Pass;
use crate::catalog::Schema;
use crate::error::{Error, ErrorKind};
use crate::plan::ResourceRef;
use crate::state::Config;

impl Pass<'_> {
    pub(super) async fn remove_rivals(
        &self,
        task: &Task<'_>,
        place: ResourceRef<'_>,
        schema: &Schema,
        config: &Config,
    ) -> Result<(), StepError> {
        if !schema.has_exclusions() {
            return Ok(());
        }
        // An A and an AAAA record may both follow one CNAME.
        let _turn = self.removing_rivals.lock().await;
        let rivals = task.journal.read(|state| self.goal.rivals(place, state, schema, config.applied()))?;
        let refusals: Vec<_> = rivals.iter().filter_map(|rival| rival.refusal.clone()).collect();
        if !refusals.is_empty() {
            return Err(Error::new(ErrorKind::Refused, refusals).into());
        }
        for rival in &rivals {
            // Nothing is deleted for a create that could not even be sent.
            task.reveal(schema, config.applied()).await?;
            let task = Task { address: &rival.address, regional: Arc::clone(&task.regional), ..*task };
            Box::pin(task.remove(&rival.removal.record, rival.removal.disposal)).await?;
        }
        Ok(())
    }
}
