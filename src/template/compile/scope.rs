//! One template in one place: its names, and the means to report on it and to stay within limits.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::conditions::Condition;
use super::mappings::Mappings;
use super::outputs::Outputs;
use super::parameters::{Arguments, Parameter};
use super::resources::Resource;
use super::{Halt, Run, Step};
use crate::error::{Diagnostic, Location, nearest};
use crate::names::{Address, StackName};
use crate::stack::{Policy, Tags};
use crate::template::limits::{self, Size};
use crate::template::tree::{Entry, Node, Span};
use crate::template::{Inputs, MissingParameters, Need, Template};
use crate::value::{Reference, Value};

/// What a template's resources get from the stack that they are in.
pub struct Place {
    /// `None` for the root stack.
    pub address: Option<Address>,
    pub name: StackName,
    pub id: Value,
    pub tags: Tags,
    pub notification_arns: Value,
    pub least_deletion_policy: Policy,
    /// What all of its resources wait for and assume.
    pub trace: Trace,
    /// Where its template came from, after those of its ancestors.
    pub lineage: Vec<String>,
}

impl Place {
    pub fn root(inputs: &Inputs) -> Self {
        Self {
            address: None,
            name: inputs.name.clone(),
            id: inputs.stack_id.map_or_else(|| Reference::StackId.into(), |id| id.as_str().into()),
            tags: inputs.settings.tags.clone(),
            notification_arns: Value::list(inputs.settings.notification_arns.iter().map(|arn| arn.as_str().into())),
            least_deletion_policy: Policy::Delete,
            trace: Trace::default(),
            lineage: Vec::new(),
        }
    }

    pub fn address_of(&self, name: &str) -> Address {
        self.address.as_ref().map_or_else(|| Address::new(name), |stack| stack.child(name))
    }
}

/// What a result rests on that its value does not show.
#[derive(Clone, Default)]
pub struct Trace {
    /// Declared resources that must come first.
    pub after: BTreeSet<Address>,
    /// Indexes into the run's assumptions.
    pub assumptions: BTreeSet<usize>,
}

impl Trace {
    pub fn include(&mut self, other: &Self) {
        self.after.extend(other.after.iter().cloned());
        self.assumptions.extend(&other.assumptions);
    }
}

#[derive(Clone)]
pub struct Traced<T> {
    pub value: T,
    pub trace: Trace,
}

impl<T> From<T> for Traced<T> {
    fn from(value: T) -> Self {
        Self { value, trace: Trace::default() }
    }
}

/// The part of the template that is being evaluated, which decides what may be referred to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Rules,
    Conditions,
    Resources,
}

pub struct Scope<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub template: &'a Template,
    pub place: Place,
    pub context: Context,
    pub has_language_extensions: bool,
    pub parameters: HashMap<&'a str, Parameter<'a>>,
    pub mappings: Mappings<'a>,
    pub conditions: IndexMap<Arc<str>, Condition>,
    pub resources: IndexMap<Arc<str>, Resource>,
    /// A loop could not be expanded, so an unknown name may be one that it would have made.
    pub lacks_names: bool,
    /// The conditions being decided or the resources being built, each waiting for the next.
    pub in_progress: Vec<Arc<str>>,
    /// Of the evaluation under way.
    pub trace: Trace,
}

impl<'r, 'a> Scope<'r, 'a> {
    pub fn new(run: &'r mut Run<'a>, template: &'a Template, place: Place) -> Self {
        Self {
            run,
            template,
            place,
            context: Context::Conditions,
            has_language_extensions: false,
            parameters: HashMap::new(),
            mappings: Mappings::new(),
            conditions: IndexMap::new(),
            resources: IndexMap::new(),
            lacks_names: false,
            in_progress: Vec::new(),
            trace: Trace::default(),
        }
    }

    pub fn compile(mut self, arguments: Arguments) -> Outputs {
        self.bind_parameters(arguments);
        self.index_mappings();
        self.decide_conditions();
        self.context = Context::Rules;
        self.check_rules();
        self.context = Context::Resources;
        self.compile_resources();
        self.compile_outputs()
    }

    pub fn assumes_parameters(&self) -> bool {
        self.run.inputs.missing_parameters == MissingParameters::Assume
    }

    /// Runs `step` with a trace of its own.
    pub fn traced<T>(&mut self, step: impl FnOnce(&mut Self) -> Step<T>) -> Step<Traced<T>> {
        let outer = std::mem::take(&mut self.trace);
        let value = step(self);
        let trace = std::mem::replace(&mut self.trace, outer);
        Ok(Traced { value: value?, trace })
    }

    /// Makes the evaluation under way rest on what `traced` rests on.
    pub fn adopt<T>(&mut self, traced: Traced<T>, span: Span) -> Step<T> {
        self.spend(Size::values(traced.trace.after.len() + traced.trace.assumptions.len()), span)?;
        self.trace.include(&traced.trace);
        Ok(traced.value)
    }

    /// The names from `name`, which is in progress, back to itself.
    pub fn cycle_through(&self, name: &str) -> String {
        let members = self.in_progress.iter().map(|member| &**member).skip_while(|member| *member != name);
        members.chain([name]).collect::<Vec<_>>().join(" → ")
    }

    pub fn need(&mut self, need: Need) -> Halt {
        self.run.needs.insert(need);
        Halt
    }

    pub fn locate(&self, span: Span) -> Location {
        self.template.locate(span)
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.locate(span))
    }

    pub fn report(&mut self, diagnostic: Diagnostic) -> Halt {
        self.run.diagnostics.add(diagnostic);
        Halt
    }

    pub fn mistake(&mut self, span: Span, message: impl Into<String>) -> Halt {
        self.report(self.error(span, message))
    }

    pub fn mistake_with_help(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Halt {
        self.report(self.error(span, message).help(help))
    }

    /// An error about a name that is not among `known`.
    pub fn unknown<'n>(
        &self,
        span: Span,
        message: String,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Diagnostic {
        self.run.diagnostics.suggest(self.error(span, message), name, known)
    }

    /// The entries of a map that has only `known` keys. `owner` names it in messages.
    pub fn fields<'n>(&mut self, node: &'n Node, owner: &str, known: &[&str]) -> Step<&'n [Entry]> {
        let entries = self.entries(node, owner)?;
        for Entry { key, key_span, .. } in entries.iter().filter(|entry| !known.contains(&&*entry.key)) {
            let error = self.error(*key_span, format!("{owner} cannot have {key}"));
            let error = error.help(format!("it may have {}", known.join(", ")));
            self.report(self.run.diagnostics.suggest(error, key, known.iter().copied()));
        }
        Ok(entries)
    }

    pub fn entries<'n>(&mut self, node: &'n Node, owner: &str) -> Step<&'n [Entry]> {
        node.as_map().ok_or_else(|| self.mistake(node.span, format!("{owner} must be a map, but is {}", node.kind())))
    }

    /// The value under `key`. Its absence goes unreported where a misspelling of it was reported.
    pub fn required<'n>(&mut self, entry: &'n Entry, owner: &str, key: &str) -> Step<&'n Node> {
        entry.value.get(key).ok_or_else(|| {
            let others = entry.value.as_map().unwrap_or_default().iter().map(|entry| &*entry.key);
            match nearest(key, others.filter(|other| *other != key)) {
                Some(_) => Halt,
                None => self.mistake(entry.key_span, format!("{owner} has no {key}")),
            }
        })
    }

    pub fn exceed(&mut self, span: Span, problem: &str) -> Halt {
        if self.run.exceeded.is_none() {
            self.run.exceeded = Some(self.error(span, format!("{} {problem}", self.template.document.source.name)));
        }
        Halt
    }

    /// Halts once any limit has been passed, so that all work soon stops.
    pub fn spend(&mut self, size: Size, span: Span) -> Step<()> {
        if self.run.exceeded.is_some() {
            return Err(Halt);
        }
        self.run.spent.add(size);
        match self.run.spent.excess(limits::COMPILATION) {
            Some(excess) => Err(self.exceed(span, &format!("expands to {excess}"))),
            None => Ok(()),
        }
    }

    /// Accounts for a value that was just made or copied.
    pub fn admit(&mut self, value: Value, span: Span) -> Step {
        self.account_for(&value, span)?;
        Ok(value)
    }

    pub fn account_for(&mut self, value: &Value, span: Span) -> Step<()> {
        if self.run.exceeded.is_some() {
            return Err(Halt);
        }
        let (size, levels) = Size::of_value(value);
        if levels > limits::LEVELS {
            return Err(self.too_deep(span));
        }
        self.spend(size, span)
    }

    pub fn too_deep(&mut self, span: Span) -> Halt {
        self.exceed(span, &format!("builds a value more than {} levels deep", limits::LEVELS))
    }

    /// Every recursion goes through here, which keeps it from overflowing the call stack.
    pub fn descend<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        if self.run.level >= limits::EVALUATION_LEVELS {
            return Err(self.exceed(span, "has too long a chain of functions, conditions or nested stacks"));
        }
        self.spend(Size::values(1), span)?;
        self.run.level += 1;
        let result = step(self);
        self.run.level -= 1;
        result
    }
}
