//! `--no-wait`: the moment at which the run has all that it needs of each operation.
//!
//! A stack's creates and updates are left together, at a [`Step::Leave`] that waits for each one's
//! moment. Until then they are watched as usual, so a failure that comes in time is still rolled back.

use std::collections::{HashMap, HashSet};

use petgraph::algo::toposort;
use petgraph::graph::NodeIndex;

use super::LockedStack;
use super::early_starts::is_fixed_at_create;
use super::scheduler::Moment;
use super::steps::{Graph, Step};
use crate::plan::{Action, Change, PerStack, ResourceRef, StackIndex, Wiring};

#[derive(Default)]
pub struct Leaving<'a> {
    moments: HashMap<ResourceRef<'a>, Moment>,
    /// The addresses whose delete no other delete waits for.
    last_deletes: HashSet<ResourceRef<'a>>,
}

/// What [`Leaving`] is worked out from.
pub(super) struct Outline<'o, 'a> {
    pub wiring: &'o Wiring<'a>,
    pub stacks: &'o PerStack<LockedStack<'a>>,
    pub changes: &'o HashMap<ResourceRef<'a>, &'a Change>,
    /// How far the first step must have come for the second to start.
    pub need: &'o dyn Fn(Step<'a>, Step<'a>) -> Moment,
}

impl<'a> Leaving<'a> {
    /// Adds the steps at which operations are left.
    pub(super) fn arrange(graph: &mut Graph<'a>, outline: &Outline<'_, 'a>) -> Self {
        let mut moments = outline.moments(graph);
        let deleting = outline.deleting(&moments);
        let deletes_ahead = leads_to(graph, |step| matches!(step, Step::Cleanup(place) if deleting.contains(&place)));
        let last_deletes = graph.node_indices().filter_map(|node| match graph[node] {
            Step::Cleanup(place) if !graph.neighbors(node).any(|next| deletes_ahead[next.index()]) => Some(place),
            _ => None,
        });
        let last_deletes = last_deletes.collect();
        // What goes must stay until all that takes over from it has succeeded.
        if deleting.is_empty() {
            add_leave_steps(graph, outline);
        } else {
            moments.clear();
        }
        Self { moments, last_deletes }
    }

    pub fn moment(&self, place: ResourceRef<'a>) -> Moment {
        self.moments.get(&place).copied().unwrap_or(Moment::Finished)
    }

    pub fn leaves_delete(&self, place: ResourceRef<'a>) -> bool {
        self.last_deletes.contains(&place)
    }
}

impl<'a> Outline<'_, 'a> {
    fn is_changed(&self, step: Step<'a>) -> bool {
        matches!(step, Step::Converge(place, _) if self.changes.contains_key(&place))
    }

    fn moments(&self, graph: &Graph<'a>) -> HashMap<ResourceRef<'a>, Moment> {
        let changes_ahead = leads_to(graph, |step| self.is_changed(step));
        let mut moments = HashMap::new();
        for node in graph.node_indices().filter(|node| self.is_changed(graph[*node])) {
            let Step::Converge(place, _) = graph[node] else { continue };
            let waiting = graph.neighbors(node).filter(|next| changes_ahead[next.index()]);
            let need = waiting.map(|next| (self.need)(graph[node], graph[next])).max();
            // Only this process takes a rollout from one stage to the next.
            let rolls_out = self.changes.get(&place).is_some_and(|change| change.rollout.is_some());
            moments.insert(place, if rolls_out { Moment::Finished } else { need.unwrap_or(Moment::Accepted) });
        }
        for (stack, LockedStack { target, plan, .. }) in self.stacks.iter_enumerated() {
            let changed = plan.outputs.iter().filter_map(|change| target.stack.outputs.get(&change.name));
            let reads = changed.flat_map(|output| output.value.reads());
            for (source, attribute) in reads.flat_map(|read| self.wiring.sources(stack, read)) {
                let need = if is_fixed_at_create(attribute) { Moment::Usable } else { Moment::Finished };
                moments.entry(source).and_modify(|moment| *moment = need.max(*moment));
            }
        }
        moments
    }

    /// The addresses at which this run must delete something. A replacement that nothing reads is
    /// not among them: if it is left running, whoever collects it deletes the old resource.
    fn deleting(&self, moments: &HashMap<ResourceRef<'a>, Moment>) -> HashSet<ResourceRef<'a>> {
        let changes = self.stacks.iter_enumerated().flat_map(|(stack, locked)| {
            locked.plan.changes.iter().map(move |change| (ResourceRef { stack, address: &change.address }, change))
        });
        let deleting = changes.filter(|(place, change)| match &change.action {
            Action::Replace(replacement) => !replacement.delete_first && moments.get(place) != Some(&Moment::Accepted),
            action => action.is_removal(),
        });
        deleting.map(|(place, _)| place).collect()
    }
}

/// A stack leaves nothing while one that it follows may still fail and take it along.
fn add_leave_steps<'a>(graph: &mut Graph<'a>, outline: &Outline<'_, 'a>) {
    let leaves: PerStack<NodeIndex> = outline.stacks.keys().map(|stack| graph.add_node(Step::Leave(stack))).collect();
    let follows = |later: StackIndex, earlier| outline.wiring.upstream(later).any(|stack| stack == earlier);
    for node in graph.node_indices() {
        let waiting = match graph[node] {
            step @ Step::Converge(place, _) if outline.is_changed(step) => vec![place.stack],
            Step::Commit(earlier) => leaves.keys().filter(|later| follows(*later, earlier)).collect(),
            Step::Publish(upload) => upload.owners(outline.wiring).collect(),
            _ => Vec::new(),
        };
        graph.extend_with_edges(waiting.into_iter().map(|stack| (node, leaves[stack])));
    }
}

/// For each step, whether it or one that waits for it, however indirectly, is `wanted`.
fn leads_to<'a>(graph: &Graph<'a>, wanted: impl Fn(Step<'a>) -> bool) -> Vec<bool> {
    let mut leads = vec![false; graph.node_count()];
    for node in toposort(graph, None).unwrap_or_default().into_iter().rev() {
        leads[node.index()] = wanted(graph[node]) || graph.neighbors(node).any(|next| leads[next.index()]);
    }
    leads
}
