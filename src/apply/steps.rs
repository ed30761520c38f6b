//! The one graph of steps for all the stacks of a run.
//!
//! Declared resources converge in dependency order. A stack then commits its outputs, after which
//! it is no longer rolled back. What it no longer needs is swept last, in the reverse of the order
//! that state recorded, once the stacks that read it have moved on too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

use crate::names::TypeName;
use crate::plan::{Place, Plan, Wiring, break_cycles};
use crate::stack::Declaration;
use crate::state::State;
use crate::value::Read;

#[derive(Clone, Copy, Default)]
pub enum Step<'a> {
    Converge(Place<'a>, &'a Declaration),
    Commit(usize),
    Sweep(Place<'a>),
    /// Lets many steps wait for many others without an edge for each pair.
    #[default]
    Gate,
}

pub type Graph<'a> = DiGraph<Step<'a>, ()>;

pub fn graph<'a>(wiring: &Wiring<'a>, plan: &'a Plan, states: &[State]) -> Graph<'a> {
    let mut graph = Graph::new();
    let commits: Vec<NodeIndex> = (0..states.len()).map(|stack| graph.add_node(Step::Commit(stack))).collect();
    add_converges(&mut graph, wiring, &commits);

    let gates: Vec<_> = states.iter().map(|_| (graph.add_node(Step::Gate), graph.add_node(Step::Gate))).collect();
    for (stack, &(before, after)) in gates.iter().enumerate() {
        graph.extend_with_edges([(commits[stack], before), (before, after)]);
        if !plan.stacks[stack].holds_cleanup {
            for sweep in add_sweeps(&mut graph, wiring, stack, plan, &states[stack]) {
                graph.extend_with_edges([(before, sweep), (sweep, after)]);
            }
        }
    }
    let mut readers = readers(wiring, states);
    for edge in readers.edge_references() {
        graph.add_edge(commits[edge.source().index()], gates[edge.target().index()].0, ());
    }
    break_cycles(&mut readers);
    for edge in readers.edge_references() {
        graph.add_edge(gates[edge.source().index()].1, gates[edge.target().index()].0, ());
    }
    graph
}

fn add_converges<'a>(graph: &mut Graph<'a>, wiring: &Wiring<'a>, commits: &[NodeIndex]) {
    let upstream: Vec<Vec<usize>> = (0..commits.len()).map(|stack| wiring.upstream(stack).collect()).collect();
    let mut nodes = HashMap::new();
    for (place, declared) in wiring.in_order() {
        let node = graph.add_node(Step::Converge(place, declared));
        let dependencies =
            wiring.dependencies(place, declared).into_iter().filter_map(|place| nodes.get(&place).copied());
        // Reads say what a resource needs of an earlier stack. Where they cannot, it waits for all of it.
        let whole_stacks = upstream[place.stack]
            .iter()
            .filter(|earlier| !wiring.reads_stack(place.stack, **earlier) || reads_by_name(declared));
        for before in dependencies.chain(whole_stacks.map(|earlier| commits[*earlier])) {
            graph.add_edge(before, node, ());
        }
        graph.add_edge(node, commits[place.stack], ());
        nodes.insert(place, node);
    }
    for (stack, upstream) in upstream.iter().enumerate() {
        graph.extend_with_edges(upstream.iter().map(|earlier| (commits[*earlier], commits[stack])));
    }
}

/// Whether it looks up a parameter or a secret that an earlier stack may write.
fn reads_by_name(declared: &Declaration) -> bool {
    declared.properties.has_reference() || declared.reads().iter().any(|read| matches!(read, Read::SsmParameter(_)))
}

/// An edge from each stack to those that it reads, or has read until now.
fn readers(wiring: &Wiring<'_>, states: &[State]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<NodeIndex> = states.iter().map(|_| graph.add_node(())).collect();
    for (stack, state) in states.iter().enumerate() {
        let recorded = state.inputs().filter_map(|input| input.from.as_ref()).chain(&state.after);
        let sources: BTreeSet<usize> =
            recorded.filter_map(|key| wiring.number(key)).chain(wiring.upstream(stack)).collect();
        graph.extend_with_edges(sources.into_iter().map(|source| (nodes[stack], nodes[source])));
    }
    graph
}

/// Any change may leave something behind, so every changed address is swept.
fn add_sweeps<'a>(
    graph: &mut Graph<'a>,
    wiring: &Wiring<'a>,
    stack: usize,
    plan: &'a Plan,
    state: &State,
) -> Vec<NodeIndex> {
    let mut order = Graph::new();
    let mut nodes = BTreeMap::new();
    for change in &plan.stacks[stack].changes {
        let address = &change.address;
        nodes.entry(address).or_insert_with(|| order.add_node(Step::Sweep(Place { stack, address })));
    }
    let mut by_type: BTreeMap<&str, Vec<NodeIndex>> = BTreeMap::new();
    for (address, record) in state.records() {
        let Some(&node) = nodes.get(address) else { continue };
        let dependencies = record.declared().depends_on.iter().filter_map(|address| nodes.get(address));
        order.extend_with_edges(dependencies.map(|dependency| (node, *dependency)));
        by_type.entry(record.type_name().as_str()).or_default().push(node);
    }
    break_cycles(&mut order);
    for (type_name, later) in &by_type {
        let Some(schema) = wiring.targets[stack].catalog.find(&TypeName::new(type_name)) else {
            continue;
        };
        let earlier = schema.deleted_after().iter().filter_map(|type_name| by_type.get(type_name)).flatten();
        add_implicit_order(&mut order, earlier.copied().collect(), later);
    }

    let added: Vec<NodeIndex> = order.node_weights().map(|step| graph.add_node(*step)).collect();
    graph.extend_with_edges(
        order.edge_references().map(|edge| (added[edge.source().index()], added[edge.target().index()])),
    );
    added
}

/// What the template says about the order wins.
fn add_implicit_order(order: &mut Graph<'_>, mut earlier: Vec<NodeIndex>, later: &[NodeIndex]) {
    if earlier.is_empty() {
        return;
    }
    let gate = order.add_node(Step::Gate);
    order.extend_with_edges(later.iter().map(|node| (gate, *node)));
    let mut waiting = Dfs::new(&*order, gate);
    while waiting.next(&*order).is_some() {}
    earlier.retain(|node| !waiting.discovered.contains(node.index()));
    order.extend_with_edges(earlier.into_iter().map(|node| (node, gate)));
}
