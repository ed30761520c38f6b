//! The order among declared resources, turned into an order among deployed ones.
//!
//! A declared resource is deployed as one resource, as several (an expansion), or as none (a nested
//! stack, a wait condition). To depend on one of the last kind is to depend on all that it does,
//! where a nested stack's own address stands for its resources.

use std::collections::{BTreeSet, HashSet};

use indexmap::{IndexMap, IndexSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};

use super::diagnostics::Diagnostics;
use crate::error::{Diagnostic, Error, Location, Result};
use crate::names::Address;
use crate::stack::{Stack, resources_at, resources_within, stacks_before};
use crate::template::limits;
use crate::value::{Reference, Value};

pub struct Vertex {
    /// Declared resources. One that is not in the graph was left out, and is ignored.
    pub after: BTreeSet<Address>,
    /// Those of them that it follows for another reason than a read, such as `DependsOn`.
    pub awaited: BTreeSet<Address>,
    pub deployed_as: Vec<Address>,
    pub location: Location,
}

#[derive(Default)]
pub struct Graph(IndexMap<Address, Vertex>);

pub fn resources_read(value: &Value) -> impl Iterator<Item = Address> {
    value.reads().into_iter().filter_map(|read| match read {
        Reference::Resource { address, .. } => Some(address.clone()),
        _ => None,
    })
}

impl Graph {
    pub fn add(&mut self, address: Address, vertex: Vertex) {
        self.0.insert(address, vertex);
    }

    pub fn get_mut(&mut self, address: &Address) -> Option<&mut Vertex> {
        self.0.get_mut(address)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Those added since the graph had `length` vertices.
    pub fn addresses_from(&self, length: usize) -> impl Iterator<Item = &Address> {
        self.0.keys().skip(length)
    }

    /// Fills in every `depends_on`, reports the cycles, and holds back what comes after something deferred.
    pub fn link(&self, stack: &mut Stack, diagnostics: &mut Diagnostics, file: &str) -> Result<()> {
        let graph = self.edges();
        let mut stands_for = vec![Vec::new(); graph.node_count()];
        let mut dependencies = 0;
        // Components come with what they depend on first.
        for component in kosaraju_scc(&graph) {
            let node = match *component {
                [node] if !graph.contains_edge(node, node) => node,
                _ => {
                    diagnostics.add(cycle(&graph, &component));
                    continue;
                }
            };
            let (declared_at, vertex) = graph[node];
            let earlier = || graph.neighbors(node).map(|earlier| &stands_for[earlier.index()]);
            let resources = earlier().flatten().map(|address| resources_at(&stack.resources, address).count());
            dependencies += resources.sum::<usize>() * vertex.deployed_as.len().max(1);
            if dependencies > limits::DEPENDENCIES {
                let message = format!("{file} has more than {} dependencies between resources", limits::DEPENDENCIES);
                return Err(Error::bad_input(message).help("use less DependsOn between large nested stacks"));
            }
            let depends_on: BTreeSet<Address> = earlier().flatten().cloned().collect();
            let awaited = vertex.awaited.iter().filter_map(|address| self.0.get_index_of(address));
            let awaited = awaited
                .flat_map(|index| &stands_for[index])
                .flat_map(|address| resources_at(&stack.resources, address));
            let awaited: HashSet<Address> = awaited.map(|(address, _)| address.clone()).collect();
            for address in &vertex.deployed_as {
                if let Some(declaration) = stack.resources.get_mut(address) {
                    let read = resources_read(&declaration.properties).filter(|source| awaited.contains(source));
                    let read: BTreeSet<Address> = read.collect();
                    stack.awaited.extend((!read.is_empty()).then(|| (address.clone(), read)));
                    declaration.depends_on = depends_on.clone();
                }
            }
            stands_for[node.index()] = if vertex.deployed_as.is_empty() {
                abridged(depends_on, declared_at, stack)
            } else {
                vertex.deployed_as.clone()
            };
        }
        if let Some(deferred) = &stack.deferred {
            stack.hold_back(self.deployed_after(|address| deferred.is_unexpanded(address)));
        }
        Ok(())
    }

    /// What is deployed for the vertices that `is_start` picks, and for all that come after them.
    fn deployed_after(&self, is_start: impl Fn(&Address) -> bool) -> Vec<Address> {
        let graph = self.edges();
        let mut walk = Dfs::empty(&graph);
        walk.stack.extend(graph.node_indices().filter(|node| is_start(graph[*node].0)));
        walk.iter(Reversed(&graph)).flat_map(|node| graph[node].1.deployed_as.clone()).collect()
    }

    fn edges(&self) -> Edges<'_> {
        let mut graph = DiGraph::new();
        let nodes: Vec<NodeIndex> = self.0.iter().map(|vertex| graph.add_node(vertex)).collect();
        for (node, vertex) in nodes.into_iter().zip(self.0.values()) {
            for earlier in vertex.after.iter().filter_map(|address| self.0.get_index_of(address)) {
                graph.add_edge(node, NodeIndex::new(earlier), ());
            }
        }
        graph
    }
}

/// What to depend on in place of the undeployed resource at `address`.
fn abridged(mut depends_on: BTreeSet<Address>, address: &Address, stack: &Stack) -> Vec<Address> {
    if resources_within(&stack.resources, address).next().is_some() {
        let inside = address.child("");
        let implied: BTreeSet<&Address> = stacks_before(&stack.resources, address).collect();
        depends_on.retain(|other| !other.as_str().starts_with(inside.as_str()) && !implied.contains(other));
        depends_on.insert(address.clone());
    }
    depends_on.into_iter().collect()
}

/// From each resource to those that it depends on.
type Edges<'a> = DiGraph<(&'a Address, &'a Vertex), ()>;

/// Names one cycle in a strongly connected component, by following edges until a member repeats.
fn cycle(graph: &Edges, component: &[NodeIndex]) -> Diagnostic {
    let members: HashSet<NodeIndex> = component.iter().copied().collect();
    let mut path = IndexSet::new();
    let mut next = component.iter().copied().min();
    while let Some(node) = next.filter(|node| path.insert(*node)) {
        next = graph.neighbors(node).filter(|earlier| members.contains(earlier)).min();
    }
    let around = path.into_iter().skip_while(|node| Some(*node) != next).chain(next);
    let names: Vec<&str> = around.map(|node| graph[node].0.as_str()).collect();
    Diagnostic::error(format!("resources depend on each other in a cycle: {}", names.join(" → ")))
        .at(next.map(|node| graph[node].1.location.clone()))
        .help("remove one Ref, Fn::GetAtt or DependsOn between them")
}
