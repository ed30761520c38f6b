//! Holds what the compiler assumed or deferred against the values that are known.

use std::collections::BTreeMap;

use super::planner::Planner;
use super::{Known, StackIndex, Wiring};
use crate::error::{Diagnostic, Result};
use crate::stack::Assumption;
use crate::value::{Reference, Value};

/// Values that the compiler took wrongly or lacked, and that the plan knows.
#[derive(Clone, Debug, Default)]
pub struct Corrections {
    pub values: BTreeMap<Reference, Value>,
    /// What to report if compiling with them does not help.
    pub mistakes: Vec<Diagnostic>,
    /// Some are known only during the deploy, which may therefore take more than one round.
    pub is_open: bool,
}

impl Wiring<'_> {
    /// False until its operands are known.
    pub fn is_broken(&self, stack: StackIndex, assumption: &Assumption, known: &impl Known) -> Result<bool> {
        let resolve = |value: &Value| value.resolve(|read| self.value_of(stack, read, known));
        let (left, right) = (resolve(&assumption.left)?, resolve(&assumption.right)?);
        Ok(left.as_text().zip(right.as_text()).is_some_and(|(left, right)| (left == right) != assumption.equal))
    }

    fn value_of(&self, stack: StackIndex, read: &Reference, known: &impl Known) -> Result<Option<Value>> {
        Ok(self.input(stack, read, known)?.map(|input| input.value))
    }
}

impl Planner<'_> {
    pub(super) fn review_assumptions(&mut self, stack: StackIndex) -> Result<()> {
        let (wiring, known, target) = (self.wiring, &self.forecasts, &self.goal.targets[stack]);
        if target.baseline.is_some() {
            return Ok(());
        }
        let values_of = |reads: &mut dyn Iterator<Item = &Reference>| {
            let values = reads.map(|read| Ok(wiring.value_of(stack, read, known)?.map(|value| (read.clone(), value))));
            values.collect::<Result<Option<Vec<_>>>>()
        };
        let mut corrections = Corrections { is_open: target.stack.deferred.is_some(), ..Corrections::default() };
        let by_resources = target.stack.resources.values().flat_map(|declared| &declared.assumptions);
        for assumption in by_resources.chain(&target.stack.assumptions) {
            let values = values_of(&mut assumption.reads())?;
            corrections.is_open |= values.is_none();
            if wiring.is_broken(stack, assumption, known)? {
                corrections.values.extend(values.into_iter().flatten());
                let changed = format!("{} depends on a value that has changed", assumption.subject);
                corrections.mistakes = vec![Diagnostic::error(changed).help("plan again from the template")];
            }
        }
        for (address, unexpanded) in target.stack.deferred.iter().flat_map(|deferred| &deferred.unexpanded) {
            if let Some(values) = values_of(&mut unexpanded.awaits.iter())? {
                corrections.values.extend(values);
                corrections.mistakes.extend(unexpanded.mistakes(address));
            }
        }
        self.planned[stack].corrections = corrections;
        self.warn_of_deferred(stack);
        Ok(())
    }

    fn warn_of_deferred(&mut self, stack: StackIndex) {
        let target = &self.goal.targets[stack];
        let Some(deferred) = &target.stack.deferred else { return };
        self.planned[stack].bookkeeping = true;
        let awaiting = deferred.unexpanded.iter();
        let mut parts: Vec<String> =
            awaiting.map(|(address, unexpanded)| format!("{address}, which needs {}", unexpanded.awaited())).collect();
        if parts.is_empty() {
            parts.push("all of it, since an earlier stack is not yet planned whole".to_owned());
        } else {
            let after = deferred.held_back.iter().filter(|address| !deferred.is_unexpanded(address));
            let after: Vec<&str> = after.map(|address| address.as_str()).collect();
            parts.extend((!after.is_empty()).then(|| format!("and what comes after: {}", after.join(", "))));
        }
        let message = format!("this plan of stack {} leaves out {}", target.key(), parts.join("; "));
        let help = "a deploy plans the rest once it has those values, under the same guards; a saved plan stops there";
        self.plan.warnings.push(Diagnostic::warning(message).code("DEFERRED").help(help));
    }
}
