//! One pass of the scheduler over one plan: a deploy, a destroy, or the rollback of a deploy.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use petgraph::graph::NodeIndex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::operation::Task;
use super::steps::{self, Step};
use super::{Event, Rig, Span, StackReport, Vault, scheduler};
use crate::aws::Urgency;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::model::Siblings;
use crate::names::{Identifier, TypeName};
use crate::plan::{Change, Goal, Known, Place, Plan, Purpose, Wiring, check_exports};
use crate::state::{Entry, Journal, Record, RunOutcome, State};
use crate::value::{Attribute, Read, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// Start nothing more in that stack or in those that depend on it, since they will be rolled back.
    Halt,
    GoOn,
}

pub struct Pass<'a> {
    pub rig: &'a Rig<'a>,
    pub goal: &'a Goal,
    pub wiring: Wiring<'a>,
    pub journals: &'a [&'a Journal],
    /// The planned change of each declared resource that has one.
    pub changes: HashMap<Place<'a>, &'a Change>,
    /// The resources made with no predecessor left standing, perhaps under its name.
    pub remade: RefCell<HashSet<Place<'a>>>,
    /// SSM parameters that could be read only once an earlier stack had written them.
    pub late_reads: RefCell<HashMap<(usize, Read), Value>>,
    plan: &'a Plan,
    vault: Vault<'a>,
    wanted: HashMap<Place<'a>, Vec<Attribute>>,
    stacks: Vec<StackRun>,
    on_failure: OnFailure,
    began: Instant,
}

#[derive(Default)]
struct StackRun {
    halt: CancellationToken,
    committed: Cell<bool>,
    errors: RefCell<Vec<Error>>,
    siblings: OnceCell<Siblings>,
    /// What the declared resources are, once they have all converged.
    in_use: OnceCell<HashSet<(TypeName, Identifier)>>,
}

pub struct PassEnd {
    pub stacks: Vec<StackReport>,
    pub spans: Vec<Span>,
}

impl<'a> Pass<'a> {
    pub fn new(
        rig: &'a Rig<'a>,
        goal: &'a Goal,
        plan: &'a Plan,
        journals: &'a [&'a Journal],
        on_failure: OnFailure,
        began: Instant,
    ) -> Result<Self> {
        let wiring = Wiring::new(&goal.targets)?;
        let changes = plan.stacks.iter().enumerate().flat_map(|(stack, planned)| {
            let kept = planned.changes.iter().filter(|change| !change.action.is_removal());
            kept.map(move |change| (Place { stack, address: &change.address }, change))
        });
        let stacks = journals.iter().map(|_| StackRun { halt: rig.interrupt.child_token(), ..StackRun::default() });
        Ok(Self {
            rig,
            goal,
            wanted: wiring.wanted(),
            wiring,
            journals,
            changes: changes.collect(),
            remade: RefCell::default(),
            late_reads: RefCell::default(),
            plan,
            vault: Vault::new(rig.account, journals),
            stacks: stacks.collect(),
            on_failure,
            began,
        })
    }

    pub async fn run(self) -> PassEnd {
        let states: Vec<State> = self.journals.iter().map(|journal| journal.state()).collect();
        let graph = steps::graph(&self.wiring, self.plan, &states);
        drop(states);
        self.store_settings();
        self.rig
            .observer
            .notify(Event::Applying { changes: self.plan.stacks.iter().map(|stack| stack.changes.len()).sum() });

        let spans: RefCell<HashMap<NodeIndex, Vec<Span>>> = RefCell::default();
        let execute = async |node: NodeIndex, remaining: Duration| {
            let step_spans = RefCell::default();
            let succeeded = self.execute(graph[node], Urgency(remaining), &step_spans).await;
            spans.borrow_mut().extend(Some((node, step_spans.into_inner())).filter(|(_, spans)| !spans.is_empty()));
            succeeded
        };
        let schedule = scheduler::run(&graph, |step| self.estimate(step), self.rig.concurrency, execute).await;

        let mut spans = spans.into_inner();
        let chain: Vec<NodeIndex> = schedule.critical_chain(|node| spans.contains_key(&node)).collect();
        for node in chain {
            spans.get_mut(&node).into_iter().flatten().for_each(|span| span.critical = true);
        }
        let mut spans: Vec<Span> = spans.into_values().flatten().collect();
        spans.sort_by_key(|span| (span.start, span.end));

        let unswept: HashSet<usize> = (graph.node_indices().filter(|node| !schedule.succeeded(*node)))
            .filter_map(|node| if let Step::Sweep(place) = graph[node] { Some(place.stack) } else { None })
            .collect();
        let stacks = (0..self.stacks.len()).map(|stack| self.report(stack, unswept.contains(&stack))).collect();
        PassEnd { stacks, spans }
    }

    /// Written ahead, so that a parameter given to a run that is killed still holds for the next.
    fn store_settings(&self) {
        for (journal, target) in
            self.journals.iter().zip(&self.goal.targets).filter(|_| self.goal.purpose != Purpose::Destroy)
        {
            let (settings, after) = (&target.stack.settings, &target.stack.after);
            if journal.read(|state| (&state.settings, &state.after) != (settings, after)) {
                journal.record([Entry::Configure { settings: settings.clone(), after: after.clone() }]);
            }
        }
    }

    fn estimate(&self, step: &Step<'a>) -> Duration {
        match step {
            Step::Converge(place, declared) if self.changes.contains_key(place) => {
                let schema = self.goal.targets[place.stack].catalog.find(&declared.type_name);
                schema.map(|schema| schema.typical_duration()).unwrap_or_default()
            }
            Step::Sweep(_) => Duration::from_secs(1),
            _ => Duration::ZERO,
        }
    }

    async fn execute(&self, step: Step<'a>, urgency: Urgency, spans: &RefCell<Vec<Span>>) -> bool {
        let stack = match step {
            Step::Gate => return true,
            Step::Converge(place, _) | Step::Sweep(place) => place.stack,
            Step::Commit(stack) => stack,
        };
        if self.stacks[stack].halt.is_cancelled() {
            return false;
        }
        let work = async {
            match step {
                Step::Converge(place, declared) => {
                    let converged = Box::pin(self.converge(&self.task(place, urgency, spans)?, place, declared)).await;
                    self.changes.get(&place).inspect(|_| self.rig.observer.notify(Event::Advanced));
                    converged
                }
                Step::Sweep(place) => Box::pin(self.sweep(&self.task(place, urgency, spans)?, place)).await,
                Step::Commit(stack) => self.commit(stack),
                Step::Gate => Ok(()),
            }
        };
        // Without a journal there is no point in waiting: the next run will learn the outcome.
        let result = tokio::select! {
            biased;
            error = self.journals[stack].broken() => Err(error),
            result = work => result,
        };
        result.map_err(|error| self.fail(stack, error)).is_ok()
    }

    fn task<'t>(&'t self, place: Place<'t>, urgency: Urgency, spans: &'t RefCell<Vec<Span>>) -> Result<Task<'t>> {
        let target = &self.goal.targets[place.stack];
        Ok(Task {
            rig: self.rig,
            vault: &self.vault,
            journal: self.journals[place.stack],
            regional: self.rig.account.region(&target.key().region)?,
            catalog: &target.catalog,
            address: place.address,
            wanted: self.wanted.get(&place).map_or(&[], Vec::as_slice),
            halt: &self.stacks[place.stack].halt,
            urgency,
            began: self.began,
            spans,
        })
    }

    fn fail(&self, stack: usize, error: Error) {
        let run = &self.stacks[stack];
        let mut errors = run.errors.borrow_mut();
        if errors.iter().all(|known| known.to_string() != error.to_string()) {
            errors.push(error);
        }
        if self.on_failure == OnFailure::Halt && !run.committed.get() {
            self.halt(stack);
        }
    }

    fn halt(&self, stack: usize) {
        if !self.stacks[stack].halt.is_cancelled() {
            self.stacks[stack].halt.cancel();
            let dependents =
                (0..self.stacks.len()).filter(|other| self.wiring.upstream(*other).any(|earlier| earlier == stack));
            dependents.for_each(|dependent| self.halt(dependent));
        }
    }

    fn commit(&self, stack: usize) -> Result<()> {
        let journal = self.journals[stack];
        let outputs = self.wiring.resolve_outputs(stack, self)?;
        let unknown = outputs.iter().find_map(|(name, output)| Some((name, output.value.reads().pop_first()?)));
        if let Some((name, read)) = unknown.filter(|_| self.goal.purpose == Purpose::Deploy) {
            return Err(Error::failed(format!(
                "output {name} of stack {} reads {read}, which has no value",
                journal.key()
            )));
        }
        if self.goal.purpose == Purpose::Deploy {
            let refusals = journal.read(|state| check_exports(self.goal, state, &outputs, |_| false));
            if !refusals.is_empty() {
                return Err(Error::new(ErrorKind::Refused, refusals));
            }
        }
        if journal.read(|state| state.outputs != outputs) {
            journal.record([Entry::Publish(outputs)]);
        }
        self.stacks[stack].committed.set(true);
        Ok(())
    }

    async fn sweep(&self, task: &Task<'_>, place: Place<'a>) -> Result<()> {
        let in_use = self.stacks[place.stack].in_use.get_or_init(|| {
            let declared = &self.goal.targets[place.stack].stack.resources;
            task.journal.read(|state| {
                let kept = state.resources.iter().filter(|(address, _)| declared.contains_key(*address));
                kept.map(|(_, record)| (record.type_name().clone(), record.identifier.clone())).collect()
            })
        });
        for removal in task.journal.read(|state| self.goal.removals(place, state))? {
            let record = &removal.record;
            if in_use.contains(&(record.type_name().clone(), record.identifier.clone())) {
                task.journal.record([Entry::release(place.address, record)]);
            } else {
                let removed = task.remove(record, removal.disposal).await;
                removed.map_err(|setback| setback.into_error(self.goal, place, record.declared(), "deleted"))?;
            }
        }
        let changes = &self.plan.stacks[place.stack].changes;
        let from_here = changes.iter().skip(changes.partition_point(|change| change.address < *place.address));
        let removals =
            from_here.take_while(|change| change.address == *place.address).filter(|change| change.action.is_removal());
        removals.for_each(|_| self.rig.observer.notify(Event::Advanced));
        Ok(())
    }

    pub fn siblings(&self, stack: usize) -> &Siblings {
        self.stacks[stack].siblings.get_or_init(|| {
            let run: Vec<State> = self.journals.iter().map(|journal| journal.state()).collect();
            super::attributes::siblings(run.iter().chain(&self.goal.bystanders), &self.journals[stack].key().region)
        })
    }

    fn report(&self, stack: usize, unswept: bool) -> StackReport {
        let (run, journal) = (&self.stacks[stack], self.journals[stack]);
        let errors = run.errors.take();
        let has_leftovers = || {
            journal.read(|state| {
                let declared = &self.goal.targets[stack].stack.resources;
                !state.deposed.is_empty() || state.resources.keys().any(|address| !declared.contains_key(address))
            })
        };
        let outcome = match (run.committed.get(), errors.is_empty()) {
            (true, true) if !unswept || !has_leftovers() => RunOutcome::Succeeded,
            _ if self.rig.interrupt.is_cancelled() => RunOutcome::Interrupted,
            (_, false) if self.goal.purpose == Purpose::Destroy => RunOutcome::Failed,
            (true, true) if self.goal.purpose == Purpose::Destroy => RunOutcome::Skipped,
            (true, _) => RunOutcome::CleanupIncomplete,
            (false, true) => RunOutcome::Skipped,
            (false, false) => RunOutcome::Failed,
        };
        if outcome == RunOutcome::CleanupIncomplete {
            let kept =
                Diagnostic::warning(format!("stack {} still holds resources that it no longer needs", journal.key()));
            self.rig
                .observer
                .notify(Event::Warning(&kept.help("they stay in its state, and the next deploy deletes them")));
        }
        StackReport {
            key: journal.key().clone(),
            outcome,
            errors,
            outputs: journal.read(|state| state.outputs.clone()),
        }
    }
}

impl Known for Pass<'_> {
    fn attribute(&self, place: Place<'_>, attribute: &Attribute) -> Option<Value> {
        self.record(place)?.attributes.get(attribute).cloned()
    }

    fn record(&self, place: Place<'_>) -> Option<Arc<Record>> {
        self.journals[place.stack].read(|state| state.resources.get(place.address).cloned())
    }

    fn other(&self, stack: usize, read: &Read) -> Option<Value> {
        match read {
            Read::StackId => Some(self.journals[stack].read(|state| state.id.as_str().into())),
            _ => self.late_reads.borrow().get(&(stack, read.clone())).cloned(),
        }
    }
}
