//! One pass over a template and its nested stacks.
//!
//! A [`Run`] holds what the whole pass gathers, and a [`Scope`] the names of one template. Each
//! file here gives `Scope` one part of the language. A step that cannot go on records why and
//! returns [`Halt`], which silences all that depends on it while everything else is still checked.

mod conditions;
mod constraints;
mod declarations;
mod diagnostics;
mod evaluate;
mod expansions;
mod for_each;
mod functions;
mod graph;
mod guesses;
mod ignored;
mod known;
mod mappings;
mod nested;
mod no_echo;
mod outputs;
mod parameters;
mod references;
mod resources;
mod rules;
mod scope;
mod sections;
mod update_policy;

use std::collections::{BTreeMap, BTreeSet};
use std::{panic, thread};

pub(super) use functions::{Piece, pieces, substitution_parts};
pub use known::{Known, write_out};
pub use parameters::{default_of, no_echo_parameters};
pub use resources::is_in_registry;

use super::limits::{self, Size};
use super::{Compilation, Compiled, Facts, Inputs, Need, Template};
use crate::error::{Diagnostic, Error, ErrorKind, Location, Result};
use crate::names::{ExportName, StackKey};
use crate::stack::{Assumption, Stack};
use crate::value::{Reference, Value};
use diagnostics::Diagnostics;
use scope::{Place, Scope, Traced};

/// An error carries all the mistakes that were found.
pub fn compile(template: &Template, inputs: &Inputs, facts: &Facts) -> Result<Compilation> {
    on_large_stack(|| one_pass(template, inputs, facts))
}

/// Evaluation recurses, so it gets a call stack of a known size, whatever the caller's is.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|threads| {
        let thread = thread::Builder::new().stack_size(limits::CALL_STACK_BYTES);
        let pass = thread.spawn_scoped(threads, work);
        let pass = pass.map_err(|error| Error::failed(format!("cannot start a thread: {error}")))?;
        pass.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

fn one_pass(template: &Template, inputs: &Inputs, facts: &Facts) -> Result<Compilation> {
    let mut run = Run::new(inputs, facts);
    let mut scope = Scope::new(&mut run, template, Place::root(inputs));
    if scope.check_sections().is_ok() {
        let arguments = scope.root_arguments();
        scope.compile(arguments);
    }
    run.finish(template)
}

/// The cause is already recorded: as a mistake, a need or an exceeded limit.
#[derive(Clone, Copy, Debug)]
struct Halt;

type Step<T = Value> = Result<T, Halt>;

struct Run<'a> {
    inputs: &'a Inputs<'a>,
    facts: &'a Facts,
    needs: BTreeSet<Need>,
    diagnostics: Diagnostics,
    /// The first limit that was passed. It ends the run, and is all that is reported.
    exceeded: Option<Diagnostic>,
    spent: Size,
    level: usize,
    declared_resources: usize,
    nested_stacks: usize,
    stack: Stack,
    graph: graph::Graph,
    no_echo: no_echo::NoEcho,
    patterns: constraints::Patterns,
    assumptions: Vec<Assumption>,
    /// The indexes of those that some resource carries.
    checked_assumptions: BTreeSet<usize>,
    /// With the value, if a nested stack exports it.
    exports: BTreeMap<ExportName, Option<Traced<Value>>>,
    external_reads: BTreeMap<Reference, Location>,
}

impl<'a> Run<'a> {
    fn new(inputs: &'a Inputs<'a>, facts: &'a Facts) -> Self {
        let key = StackKey::new(inputs.name.clone(), inputs.environment);
        Self {
            inputs,
            facts,
            needs: BTreeSet::new(),
            diagnostics: Diagnostics::default(),
            exceeded: None,
            spent: Size::default(),
            level: 0,
            declared_resources: 0,
            nested_stacks: 0,
            stack: Stack { settings: inputs.settings.clone(), ..Stack::empty(key) },
            graph: graph::Graph::default(),
            no_echo: no_echo::NoEcho::default(),
            patterns: constraints::Patterns::default(),
            assumptions: Vec::new(),
            checked_assumptions: BTreeSet::new(),
            exports: BTreeMap::new(),
            external_reads: BTreeMap::new(),
        }
    }

    fn finish(mut self, template: &Template) -> Result<Compilation> {
        if let Some(exceeded) = self.exceeded {
            return Err(exceeded.into_error(ErrorKind::BadInput));
        }
        if !self.needs.is_empty() {
            return Ok(Compilation::Needs(self.needs));
        }
        self.graph.link(&mut self.stack, &mut self.diagnostics, &template.document.source.name)?;
        let warnings = self.diagnostics.finish()?;
        self.no_echo.check_growth(&self.stack)?;
        let no_echo = self.no_echo.hash_into(&mut self.stack, self.inputs)?;
        let unread_no_echo = self.no_echo.without(&no_echo);
        let external_reads = self.external_reads.into_iter().collect();
        Ok(Compilation::Done(Box::new(Compiled {
            stack: self.stack,
            no_echo,
            unread_no_echo,
            warnings,
            external_reads,
        })))
    }
}

/// Like `collect`, but it goes on after a halt, so that every item's mistakes are found.
fn all<T>(steps: impl IntoIterator<Item = Step<T>>) -> Step<Vec<T>> {
    let steps = steps.into_iter();
    let mut results = Ok(Vec::with_capacity(steps.size_hint().0));
    for step in steps {
        match (&mut results, step) {
            (Ok(results), Ok(result)) => results.push(result),
            _ => results = Err(Halt),
        }
    }
    results
}

/// Stands for a value that will never be known: a mistaken one, or that of an assumed parameter.
/// Of all unknowns, only this one names no resource and nothing outside the stack.
fn placeholder() -> Value {
    Reference::StackId.into()
}
