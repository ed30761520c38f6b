//! SSM parameters that can be read only once an earlier stack of the run has written them.

use std::collections::BTreeSet;

use super::pass::Pass;
use crate::aws::lookup;
use crate::error::Result;
use crate::plan::StackIndex;
use crate::value::Reference;

impl Pass<'_> {
    pub(super) async fn read_late(&self, stack: StackIndex, reads: BTreeSet<&Reference>) -> Result<()> {
        let target = &self.goal.targets[stack];
        for read in reads {
            if let Reference::SsmParameter(name) = read
                && !target.external.contains_key(read)
                && !self.late_reads.borrow().contains_key(&(stack, read.clone()))
                && let Some(text) =
                    lookup::ssm_parameter(&self.context.accounts.of(target.key())?.session, name).await?
            {
                let value = self.context.held_secrets.conceal(&target.stack, read, text.into())?;
                self.late_reads.borrow_mut().insert((stack, read.clone()), value);
            }
        }
        Ok(())
    }
}
