//! One pass of the scheduler over one plan: a deploy, a destroy, or the rollback of a deploy.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use petgraph::graph::NodeIndex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, info_span};

use super::milestones::{Milestones, Preview, Standing};
use super::operation::Task;
use super::scheduler::{Announcer, Moment};
use super::steps::{self, Step};
use super::takedown::Takedowns;
use super::timing::Timing;
use super::{ApplyContext, Event, LockedStack, SecretResolver, Span, StackReport, Upload, scheduler};
use crate::aws::Urgency;
use crate::compare::Siblings;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, Identifier};
use crate::plan::{Change, Goal, Known, PerStack, Plan, Purpose, ResourceRef, StackIndex, Wiring, check_exports};
use crate::state::{Entry, Journal, Record, RunOutcome, State};
use crate::value::{Attribute, Reference, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// Start nothing more in that stack or in those that depend on it, since they will be rolled back.
    Halt,
    GoOn,
}

pub struct Pass<'a> {
    pub context: &'a ApplyContext<'a>,
    pub goal: &'a Goal,
    pub wiring: Wiring<'a>,
    stacks: PerStack<LockedStack<'a>>,
    /// The planned change of each declared resource that has one.
    pub changes: HashMap<ResourceRef<'a>, &'a Change>,
    pub takedowns: Takedowns<'a>,
    /// SSM parameters that could be read only once an earlier stack had written them.
    pub late_reads: RefCell<HashMap<(StackIndex, Reference), Value>>,
    pub removing_rivals: tokio::sync::Mutex<()>,
    secrets: SecretResolver<'a>,
    wanted: HashMap<ResourceRef<'a>, Vec<Attribute>>,
    progress: PerStack<StackProgress>,
    timing: Timing<'a>,
    on_failure: OnFailure,
    began: Instant,
}

#[derive(Default)]
struct StackProgress {
    halt: CancellationToken,
    committed: Cell<bool>,
    errors: RefCell<Vec<Error>>,
    siblings: OnceCell<Siblings>,
    /// What the declared resources are, once they have all converged.
    in_use: OnceCell<HashMap<Identifier, Vec<Resident>>>,
}

type Resident = (Address, Arc<Record>);

pub struct PassEnd {
    pub reports: PerStack<StackReport>,
    pub spans: Vec<Span>,
}

impl<'a> Pass<'a> {
    pub fn new(
        context: &'a ApplyContext<'a>,
        goal: &'a Goal,
        plan: &'a Plan,
        journals: &'a [&'a Journal],
        on_failure: OnFailure,
        began: Instant,
    ) -> Result<Self> {
        let wiring = Wiring::new(&goal.targets)?;
        let stacks = LockedStack::all(goal, plan, journals)?;
        let changes = stacks.iter_enumerated().flat_map(|(stack, locked)| {
            let kept = locked.plan.changes.iter().filter(|change| !change.action.is_removal());
            kept.map(move |change| (ResourceRef { stack, address: &change.address }, change))
        });
        let changes = changes.collect();
        let progress =
            stacks.iter().map(|_| StackProgress { halt: context.interrupt.child_token(), ..StackProgress::default() });
        Ok(Self {
            context,
            goal,
            wanted: wiring.wanted(),
            timing: Timing::new(super::rounds::speed(context.speed, plan), goal.purpose, &wiring, &changes),
            wiring,
            changes,
            takedowns: Takedowns::default(),
            late_reads: RefCell::default(),
            removing_rivals: Default::default(),
            secrets: context.secrets(journals),
            progress: progress.collect(),
            stacks,
            on_failure,
            began,
        })
    }

    pub async fn run(mut self, uploads: &'a [Upload]) -> PassEnd {
        let mut graph = steps::graph(&self.wiring, &self.stacks, uploads);
        self.timing.arrange_leaving(&mut graph, &self.wiring, &self.stacks, &self.changes);
        self.store_settings();
        self.context
            .observer
            .notify(Event::Applying { changes: self.stacks.iter().map(|stack| stack.plan.changes.len()).sum() });

        let spans: RefCell<HashMap<NodeIndex, Vec<Span>>> = RefCell::default();
        let execute = async |node: NodeIndex, remaining: Duration, announcer: Announcer| {
            let announce = |moment: Moment, preview: Option<Preview>| {
                if let (Step::Converge(place, declared), Some(preview)) = (graph[node], preview) {
                    self.timing.show(place, declared, preview);
                }
                announcer.announce(moment);
            };
            let milestones = self.timing.milestones(graph[node], &self.changes, &announce);
            let step_spans = RefCell::default();
            let step = self.execute(graph[node], Urgency(remaining), &step_spans, &milestones);
            let succeeded = step.instrument(self.tracing_span(graph[node])).await;
            spans.borrow_mut().extend(Some((node, step_spans.into_inner())).filter(|(_, spans)| !spans.is_empty()));
            succeeded
        };
        let need = |earlier: &Step<'a>, later: &Step<'a>| self.timing.need(&self.wiring, *earlier, *later);
        let schedule =
            scheduler::run(&graph, |step| self.estimate(step), need, self.context.concurrency, execute).await;

        let mut spans = spans.into_inner();
        let chain: Vec<NodeIndex> = schedule.critical_chain(|node| spans.contains_key(&node)).collect();
        for node in chain {
            spans.get_mut(&node).into_iter().flatten().for_each(|span| span.critical = true);
        }
        let mut spans: Vec<Span> = spans.into_values().flatten().collect();
        spans.sort_by_key(|span| (span.start, span.end));

        let cleanup_left: HashSet<StackIndex> = (graph.node_indices().filter(|node| !schedule.succeeded(*node)))
            .filter_map(|node| if let Step::Cleanup(place) = graph[node] { Some(place.stack) } else { None })
            .collect();
        let reports = self.stacks.keys().map(|stack| self.report(stack, cleanup_left.contains(&stack))).collect();
        PassEnd { reports, spans }
    }

    /// Written ahead, so that a parameter given to a run that is killed still holds for the next.
    fn store_settings(&self) {
        for LockedStack { journal, target, .. } in self.stacks.iter().filter(|_| self.goal.purpose != Purpose::Destroy)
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
            Step::Cleanup(_) | Step::Publish(_) => Duration::from_secs(1),
            _ => Duration::ZERO,
        }
    }

    fn tracing_span(&self, step: Step<'a>) -> tracing::Span {
        let key = |stack: StackIndex| self.stacks[stack].target.key();
        match step {
            Step::Converge(place, _) => info_span!("converge", stack = %key(place.stack), resource = %place.address),
            Step::Cleanup(place) => info_span!("cleanup", stack = %key(place.stack), resource = %place.address),
            Step::Commit(stack) => info_span!("commit", stack = %key(stack)),
            Step::Publish(upload) => info_span!("publish", asset = upload.asset.label),
            Step::Gate | Step::Leave(_) => tracing::Span::none(),
        }
    }

    async fn publish(&self, upload: &Upload) -> bool {
        if upload.owners(&self.wiring).all(|stack| self.progress[stack].halt.is_cancelled()) {
            return false;
        }
        let observer = self.context.observer;
        let published = upload.publisher.publish(&upload.asset, &|text| observer.notify(Event::Note(text))).await;
        let Err(error) = published else { return true };
        upload.owners(&self.wiring).for_each(|stack| self.fail(stack, error.clone()));
        false
    }

    async fn execute(
        &self,
        step: Step<'a>,
        urgency: Urgency,
        spans: &RefCell<Vec<Span>>,
        milestones: &Milestones<'_>,
    ) -> bool {
        let stack = match step {
            Step::Gate => return true,
            Step::Publish(upload) => return Box::pin(self.publish(upload)).await,
            Step::Converge(place, _) | Step::Cleanup(place) => place.stack,
            Step::Commit(stack) | Step::Leave(stack) => stack,
        };
        if self.progress[stack].halt.is_cancelled() || Box::pin(self.is_put_off(step)).await {
            return false;
        }
        if let Step::Converge(place, declared) = step {
            let (halt, planned) = (&self.progress[stack].halt, self.changes.get(&place).copied());
            if let Some(spread) = self.timing.iam_spreads_at(&self.wiring, place, declared, planned) {
                let waiting = format!("{}: waiting for a change in IAM to spread", place.address);
                self.context.observer.notify(Event::Note(&self.context.accounts.redactor.scrub(&waiting)));
                if halt.run_until_cancelled(sleep_until(spread)).await.is_none() {
                    return false;
                }
            }
        }
        let task = |place: ResourceRef<'a>| {
            self.task(place, urgency, spans).map(|task| Task { milestones: Some(milestones), ..task })
        };
        let work = async {
            match step {
                Step::Converge(place, declared) => {
                    let converged = Box::pin(self.converge(&task(place)?, place, declared)).await;
                    if milestones.standing.get() != Standing::LeftRunning && !spans.borrow().is_empty() {
                        self.timing.ended(place, declared);
                    }
                    self.record(place).inspect(|record| self.secrets.sources.saw(place.address, record));
                    self.changes.get(&place).inspect(|_| self.context.observer.notify(Event::Advanced));
                    converged.map_err(|error| error.about(place.address))
                }
                Step::Cleanup(place) => {
                    let cleaned = Box::pin(self.clean_up(&task(place)?, place)).await;
                    cleaned.map_err(|error| error.about(place.address))
                }
                Step::Leave(stack) => {
                    self.timing.leave(stack);
                    Ok(())
                }
                Step::Commit(stack) => self.commit(stack).await,
                Step::Gate | Step::Publish(_) => Ok(()),
            }
        };
        // Without a journal there is no point in waiting: the next run will learn the outcome.
        let result = tokio::select! {
            biased;
            error = self.stacks[stack].journal.broken() => Err(error),
            result = work => result,
        };
        result.map_err(|error| self.fail(stack, error)).is_ok()
    }

    pub(super) fn journal(&self, stack: StackIndex) -> &'a Journal {
        self.stacks[stack].journal
    }

    pub(super) fn task<'t>(
        &'t self,
        place: ResourceRef<'t>,
        urgency: Urgency,
        spans: &'t RefCell<Vec<Span>>,
    ) -> Result<Task<'t>> {
        let target = &self.goal.targets[place.stack];
        Ok(Task {
            context: self.context,
            secrets: &self.secrets,
            journal: self.stacks[place.stack].journal,
            regional: self.context.accounts.of(target.key())?,
            catalog: &target.catalog,
            address: place.address,
            wanted: self.wanted.get(&place).map_or(&[], Vec::as_slice),
            halt: &self.progress[place.stack].halt,
            urgency,
            began: self.began,
            spans,
            milestones: None,
        })
    }

    fn fail(&self, stack: StackIndex, error: Error) {
        let run = &self.progress[stack];
        let mut errors = run.errors.borrow_mut();
        if !error.diagnostics.is_empty() && errors.iter().all(|known| known.to_string() != error.to_string()) {
            self.context.observer.notify(Event::Failed(&self.context.accounts.redactor.scrub_error(error.clone())));
            errors.push(error);
        }
        if self.on_failure == OnFailure::Halt && !run.committed.get() {
            self.halt(stack);
        }
    }

    fn halt(&self, stack: StackIndex) {
        if !self.progress[stack].halt.is_cancelled() {
            self.progress[stack].halt.cancel();
            let dependents =
                self.stacks.keys().filter(|other| self.wiring.upstream(*other).any(|earlier| earlier == stack));
            dependents.for_each(|dependent| self.halt(dependent));
        }
    }

    async fn commit(&self, stack: StackIndex) -> Result<()> {
        let declared = self.goal.targets[stack].stack.outputs.values();
        let reads: BTreeSet<_> = declared.flat_map(|output| output.value.reads()).collect();
        self.read_late(stack, reads.clone()).await?;
        self.read_at_use(stack, reads, Urgency::default()).await?;
        let journal = self.stacks[stack].journal;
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
        self.progress[stack].committed.set(true);
        Ok(())
    }

    async fn clean_up(&self, task: &Task<'_>, place: ResourceRef<'a>) -> Result<()> {
        let in_use = self.progress[place.stack].in_use.get_or_init(|| {
            let declared = &self.goal.targets[place.stack].stack.resources;
            let mut kept: HashMap<_, Vec<_>> = HashMap::new();
            for (address, record) in task.journal.read(|state| state.resources.clone()) {
                if declared.contains_key(&address) {
                    kept.entry(record.identifier.clone()).or_default().push((address, record));
                }
            }
            kept
        });
        for removal in task.journal.read(|state| self.goal.removals(place, state))? {
            let record = &removal.record;
            let mut namesakes = in_use.get(&record.identifier).into_iter().flatten();
            if namesakes.any(|(address, kept)| kept.is_twin_of(record, address == place.address)) {
                task.journal.record([Entry::release(place.address, record)]);
            } else {
                let removed = task.remove(record, removal.disposal).await;
                removed.map_err(|step_error| step_error.into_error(self.goal, place, record.declared(), "deleted"))?;
            }
        }
        let changes = &self.stacks[place.stack].plan.changes;
        let from_here = changes.iter().skip(changes.partition_point(|change| change.address < *place.address));
        let removals =
            from_here.take_while(|change| change.address == *place.address).filter(|change| change.action.is_removal());
        removals.for_each(|_| self.context.observer.notify(Event::Advanced));
        Ok(())
    }

    pub fn siblings(&self, stack: StackIndex) -> &Siblings {
        self.progress[stack].siblings.get_or_init(|| {
            let run: Vec<State> = self.stacks.iter().map(|stack| stack.journal.state()).collect();
            super::attributes::siblings(run.iter().chain(&self.goal.other_stacks), self.stacks[stack].journal.key())
        })
    }

    fn report(&self, stack: StackIndex, cleanup_left: bool) -> StackReport {
        let (run, journal) = (&self.progress[stack], self.stacks[stack].journal);
        let errors = run.errors.take();
        let has_leftovers = || {
            journal.read(|state| {
                let declared = &self.goal.targets[stack].stack.resources;
                !state.deposed.is_empty() || state.resources.keys().any(|address| !declared.contains_key(address))
            })
        };
        let outcome = match (run.committed.get(), errors.is_empty()) {
            (true, true) if !cleanup_left || !has_leftovers() => RunOutcome::Succeeded,
            _ if self.context.interrupt.is_cancelled() => RunOutcome::Interrupted,
            (_, false) if self.goal.purpose == Purpose::Destroy => RunOutcome::Failed,
            (true, true) if self.goal.purpose == Purpose::Destroy => RunOutcome::Skipped,
            (true, _) => RunOutcome::CleanupIncomplete,
            (false, true) => RunOutcome::Skipped,
            (false, false) => RunOutcome::Failed,
        };
        if outcome == RunOutcome::CleanupIncomplete {
            let kept =
                Diagnostic::warning(format!("stack {} still holds resources that it no longer needs", journal.key()));
            self.context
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
    fn attribute(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Value> {
        self.timing
            .previewed(place, attribute)
            .unwrap_or_else(|| self.record(place)?.attributes.get(attribute).cloned())
    }

    fn record(&self, place: ResourceRef<'_>) -> Option<Arc<Record>> {
        self.stacks[place.stack].journal.read(|state| state.resources.get(place.address).cloned())
    }

    fn other(&self, stack: StackIndex, read: &Reference) -> Option<Value> {
        match read {
            Reference::StackId => Some(self.stacks[stack].journal.read(|state| state.id.as_str().into())),
            _ => self.late_reads.borrow().get(&(stack, read.clone())).cloned(),
        }
    }
}
