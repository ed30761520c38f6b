//! Compiling the stacks of a run: side by side, but each after those that it reads.

use std::collections::BTreeMap;

use futures::future::join_all;

use super::compile::Online;
use super::external_values::ExternalValues;
use super::job::{CompiledGoal, state_of};
use super::{Deployment, Engine};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Target;
use crate::source::StackSource;
use crate::state::State;

impl Engine<'_> {
    /// Adds each stack to `compiled_goal`, in the order given. Gives the mistakes of all their templates.
    pub(super) async fn compile_sources(
        &self,
        Deployment { sources, overrides, .. }: &Deployment,
        states: &[State],
        external: &ExternalValues<'_>,
        compiled_goal: &mut CompiledGoal,
    ) -> Result<Vec<Diagnostic>> {
        let mut mistakes = Vec::new();
        for batch in independent_batches(sources) {
            let compiles = batch.iter().map(async |source| {
                let (state, regional) = (state_of(&source.key, states)?, self.accounts.of(&source.key)?);
                let earlier = compiled_goal.goal.targets.iter().filter(|target| source.comes_after(target.key()));
                let earlier = earlier.map(|target| (&target.stack, &target.state)).collect();
                let world = Online { regional, external, state, earlier, nested: BTreeMap::new() };
                let (mut compiled, catalog) = self.compile(source, overrides, &world).await?;
                if world.earlier.iter().any(|(stack, _)| stack.deferred.is_some()) {
                    compiled.stack.hold_back_all(state.records().map(|(address, _)| address));
                }
                Ok::<_, Error>((compiled, catalog, state))
            });
            for result in join_all(compiles).await {
                match result {
                    Ok((compiled, catalog, state)) => {
                        let reads = compiled.external_reads.into_iter();
                        compiled_goal.reads.extend(reads.map(|(read, at)| ((compiled.stack.key.clone(), read), at)));
                        compiled_goal.warnings.extend(compiled.warnings);
                        compiled_goal.goal.targets.push(Target::new(compiled.stack, state.clone(), catalog));
                    }
                    Err(error) if error.kind == ErrorKind::BadInput => mistakes.extend(error.diagnostics),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(mistakes)
    }
}

/// Runs of neighbours that do not need each other, so that their look-ups share round trips.
fn independent_batches(sources: &[StackSource]) -> Vec<Vec<&StackSource>> {
    let mut batches: Vec<Vec<&StackSource>> = Vec::new();
    for source in sources {
        match batches.last_mut().filter(|batch| batch.iter().all(|other| !source.comes_after(&other.key))) {
            Some(batch) => batch.push(source),
            None => batches.push(vec![source]),
        }
    }
    batches
}
