//! Decisions that cannot wait for their operands: guessed now, and checked during the deploy.

use std::collections::BTreeSet;

use super::conditions::same_text;
use super::evaluate::unfit;
use super::graph::resources_read;
use super::resources::Kind;
use super::scope::{Scope, Traced};
use super::{Halt, Run, Step, all};
use crate::names::Address;
use crate::stack::Assumption;
use crate::template::Need;
use crate::template::tree::Span;
use crate::value::{Function, Value};

impl Scope<'_, '_> {
    /// With no guess the two are taken to differ, since most such tests ask whether a value is "".
    pub fn assume_comparison(&mut self, left: Value, right: Value, subject: &str, span: Span) -> Step<bool> {
        let [likely_left, likely_right] = [&left, &right].map(|value| self.guess(value, span));
        let equal = same_text(&likely_left?, &likely_right?).unwrap_or(false);
        self.assume(Assumption { subject: subject.to_owned(), left, right, equal });
        Ok(equal)
    }

    /// Gives an opaque list a length, and leaves its items opaque. With no guess, `owner` is deferred.
    pub fn assume_length(&mut self, owner: &Address, list: Value, subject: &str, span: Span) -> Step {
        let length = match self.guess(&list, span)? {
            Value::List(items) => items.len(),
            _ if self.assumes_parameters() && list.has_unknown() => 1,
            _ if !list.has_unknown() => {
                return Err(self.mistake(span, format!("{subject} must be a list whose length is known")));
            }
            _ if list.has_secret() => return Err(self.mistake(span, unfit(&list, subject, "known"))),
            _ => return Err(self.defer(owner, &list)),
        };
        let items =
            (0..length).map(|index| self.apply(Function::Select, vec![index.to_string().into(), list.clone()], span));
        let items = items.collect::<Step<Vec<_>>>()?;
        let (left, right) = (self.apply(Function::Length, vec![list], span)?, length.to_string().into());
        self.assume(Assumption { subject: format!("the length of {subject}"), left, right, equal: true });
        Ok(Value::List(items))
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.trace.assumptions.insert(self.run.assumptions.len());
        self.run.assumptions.push(assumption);
    }

    /// A copy of an assumption, for a resource that will check it.
    pub fn assumption_to_check(&mut self, index: usize, span: Span) -> Step<Assumption> {
        let assumption = self.run.assumptions.get(index).cloned().ok_or(Halt)?;
        self.account_for(&assumption.left, span)?;
        self.account_for(&assumption.right, span)?;
        self.run.checked_assumptions.insert(index);
        Ok(assumption)
    }

    /// For assumptions that no resource may be there to check. One about a secret never can be.
    pub fn check_before_commit(&mut self, indexes: &BTreeSet<usize>) {
        let assumptions = indexes.iter().filter_map(|index| self.run.assumptions.get(*index));
        for assumption in assumptions.filter(|it| !it.left.has_secret() && !it.right.has_secret()) {
            if !self.run.stack.assumptions.contains(assumption) {
                self.run.stack.assumptions.push(assumption.clone());
            }
        }
    }

    /// A resource that an assumption leaves out cannot check it. If no other does, all in its stack do.
    pub fn guard_omissions(&mut self) -> Step<()> {
        let omitted = self.resources.values().filter_map(|resource| match &resource.kind {
            Ok(Traced { value: Kind::Omitted, trace }) => Some(&trace.assumptions),
            _ => None,
        });
        let unchecked: BTreeSet<usize> =
            omitted.flatten().copied().filter(|index| !self.run.checked_assumptions.contains(index)).collect();
        self.check_before_commit(&(&unchecked | &self.place.trace.assumptions));
        for index in unchecked {
            for position in 0..self.resources.len() {
                let entry = self.resources.get_index(position).ok_or(Halt)?.1.entry.clone();
                let assumption = self.assumption_to_check(index, entry.key_span)?;
                let Some(vertex) = self.run.graph.get_mut(&self.place.address_of(&entry.key)) else { continue };
                for address in &vertex.deployed_as {
                    vertex.after.extend([&assumption.left, &assumption.right].into_iter().flat_map(resources_read));
                    self.run.stack.resources.get_mut(address).ok_or(Halt)?.assumptions.push(assumption.clone());
                }
            }
        }
        Ok(())
    }

    /// The value that this is likely to have. It may hold the text of NoEcho parameters.
    fn guess(&mut self, value: &Value, span: Span) -> Step {
        let likely = self.likely(value, span)?;
        self.reveal(&likely, span)
    }

    /// The value with each read that there is a guess for filled in.
    pub fn likely(&mut self, value: &Value, span: Span) -> Step {
        let guesses = &self.run.facts.guesses;
        if !self.assumes_parameters() {
            let unasked = value.reads().into_iter().filter(|read| !guesses.contains_key(read));
            all(unasked.map(|read| Err::<(), Halt>(self.need(Need::Guess(read.clone())))))?;
        }
        let guess_for = |_: &Run, leaf: &Value| match leaf {
            Value::Unknown(read) => guesses.get(read).cloned().flatten(),
            _ => None,
        };
        // An old value that a function refuses says nothing about the new one.
        Ok(self.supply(value, &guess_for, span)?.unwrap_or_else(|| value.clone()))
    }
}
