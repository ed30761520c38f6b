//! The order in which the resources of a run come to be.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::has_path_connecting;
use petgraph::algo::{greedy_feedback_arc_set, is_cyclic_directed, toposort};
use petgraph::graph::DiGraph;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::{StackIndex, Wiring};
use crate::names::Address;
use crate::stack::{Declaration, resources_at};

/// An address in one of the run's stacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceRef<'a> {
    pub stack: StackIndex,
    pub address: &'a Address,
}

/// An edge points at the resource that waits.
type Dependencies<'a> = DiGraph<(ResourceRef<'a>, &'a Declaration), ()>;

impl<'a> Wiring<'a> {
    pub fn declarations(&self) -> impl Iterator<Item = (ResourceRef<'a>, &'a Declaration)> + use<'a> {
        self.targets.iter_enumerated().flat_map(|(stack, target)| {
            target.stack.resources.iter().map(move |(address, declared)| (ResourceRef { stack, address }, declared))
        })
    }

    /// The declared resources that must be ready before this one.
    pub fn dependencies(&self, place: ResourceRef<'a>, declared: &'a Declaration) -> BTreeSet<ResourceRef<'a>> {
        let stack = place.stack;
        let own =
            declared.depends_on.iter().flat_map(|address| resources_at(&self.targets[stack].stack.resources, address));
        let own = own.map(|(address, _)| ResourceRef { stack, address });
        let read = declared.reads().into_iter().flat_map(|read| self.sources(stack, read)).map(|(source, _)| source);
        let implied = self.implied.get(&place).into_iter().flatten().copied();
        own.chain(read)
            .chain(implied)
            .filter(|source| self.targets[source.stack].stack.resources.contains_key(source.address))
            .collect()
    }

    /// Every declared resource, after those it depends on.
    pub fn in_order(&self) -> Vec<(ResourceRef<'a>, &'a Declaration)> {
        let (mut graph, _) = self.graph();
        break_cycles(&mut graph);
        toposort(&graph, None).unwrap_or_default().into_iter().map(|node| graph[node]).collect()
    }

    /// A resource waits for those that change what it reads, and for those that hold its name, unless
    /// they wait for it.
    pub(super) fn implied_dependencies(&self) -> HashMap<ResourceRef<'a>, Vec<ResourceRef<'a>>> {
        let has_changers = self.changers.iter().any(|changers| !changers.is_empty());
        let mut wished = Vec::new();
        for (place, declared) in self.declarations() {
            let reads = has_changers.then(|| declared.reads()).into_iter().flatten();
            let sources = reads.flat_map(|read| self.sources(place.stack, read));
            let changers = sources.flat_map(|(source, attribute)| self.changers(source, attribute));
            wished.extend(changers.chain(self.yielding_to(place, declared)).map(|earlier| (earlier, place)));
        }
        let mut implied: HashMap<_, Vec<_>> = HashMap::new();
        if wished.is_empty() {
            return implied;
        }
        let (mut graph, nodes) = self.graph();
        for (earlier, later) in wished {
            if let Some((&from, &to)) = nodes.get(&earlier).zip(nodes.get(&later))
                && !has_path_connecting(&graph, to, from, None)
            {
                graph.add_edge(from, to, ());
                implied.entry(later).or_default().push(earlier);
            }
        }
        implied
    }

    fn graph(&self) -> (Dependencies<'a>, HashMap<ResourceRef<'a>, NodeIndex>) {
        let mut graph = DiGraph::new();
        let nodes: HashMap<_, _> = self.declarations().map(|node| (node.0, graph.add_node(node))).collect();
        for node in graph.node_indices() {
            let (place, declared) = graph[node];
            for dependency in self.dependencies(place, declared).iter().filter_map(|place| nodes.get(place)) {
                graph.add_edge(*dependency, node, ());
            }
        }
        (graph, nodes)
    }
}

/// A template has no cycles, but state can: after an unfinished run it holds the dependencies of
/// two templates, which may point opposite ways.
pub fn break_cycles<N>(graph: &mut DiGraph<N, ()>) {
    if is_cyclic_directed(&*graph) {
        let mut back: Vec<_> = greedy_feedback_arc_set(&*graph).map(|edge| edge.id()).collect();
        // Removing an edge renumbers the last one.
        back.sort_unstable();
        for edge in back.into_iter().rev() {
            graph.remove_edge(edge);
        }
    }
}
