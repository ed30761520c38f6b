//! The one graph of steps for all the stacks of a run.
//!
//! Declared resources converge in dependency order. A stack then commits its outputs, after which
//! it is no longer rolled back. What it no longer needs is cleaned up last, in the reverse of the order
//! that state recorded, once the stacks that read it have moved on too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::Direction::Incoming;
use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

use super::{LockedStack, Upload};
use crate::names::TypeName;
use crate::plan::{PerStack, ResourceRef, StackIndex, Wiring, break_cycles};
use crate::stack::{Declaration, resources_at};

use crate::value::Reference;

#[derive(Clone, Copy, Default)]
pub enum Step<'a> {
    Converge(ResourceRef<'a>, &'a Declaration),
    Publish(&'a Upload),
    /// With `--no-wait`: the run stops waiting for what still runs in the stack.
    Leave(StackIndex),
    Commit(StackIndex),
    Cleanup(ResourceRef<'a>),
    /// Lets many steps wait for many others without an edge for each pair.
    #[default]
    Gate,
}

pub type Graph<'a> = DiGraph<Step<'a>, ()>;

type Converges<'a> = HashMap<ResourceRef<'a>, NodeIndex>;

pub(super) fn graph<'a>(wiring: &Wiring<'a>, stacks: &PerStack<LockedStack<'a>>, uploads: &'a [Upload]) -> Graph<'a> {
    let mut graph = Graph::new();
    let commits: PerStack<NodeIndex> = stacks.keys().map(|stack| graph.add_node(Step::Commit(stack))).collect();
    let converges = add_converges(&mut graph, wiring, &commits);
    add_uploads(&mut graph, wiring, uploads, &converges, &commits);

    let gates: PerStack<_> = stacks.iter().map(|_| (graph.add_node(Step::Gate), graph.add_node(Step::Gate))).collect();
    for (stack, &(before, after)) in gates.iter_enumerated() {
        graph.extend_with_edges([(commits[stack], before), (before, after)]);
        if !stacks[stack].plan.holds_cleanup {
            for cleanup in add_cleanups(&mut graph, stack, stacks[stack]) {
                graph.extend_with_edges([(before, cleanup), (cleanup, after)]);
            }
        }
    }
    let mut readers = readers(wiring);
    for edge in readers.edge_references() {
        graph.add_edge(commits[readers[edge.source()]], gates[readers[edge.target()]].0, ());
    }
    break_cycles(&mut readers);
    for edge in readers.edge_references() {
        graph.add_edge(gates[readers[edge.source()]].1, gates[readers[edge.target()]].0, ());
    }
    order_takedowns(&mut graph, wiring, stacks, &converges);
    graph
}

/// Two steps may not work on one resource at once, so a reader that is taken down has its own step
/// before or after, even if it reads that resource no longer.
fn order_takedowns(
    graph: &mut Graph<'_>,
    wiring: &Wiring<'_>,
    stacks: &PerStack<LockedStack<'_>>,
    converges: &Converges<'_>,
) {
    let step = |stack, address| converges.get(&ResourceRef { stack, address }).copied();
    for (stack, locked) in stacks.iter_enumerated() {
        for change in &locked.plan.changes {
            let readers =
                change.takes_down.iter().filter_map(|reader| step(wiring.index(&reader.stack)?, &reader.address));
            for (first, reader) in readers.filter_map(|reader| Some((step(stack, &change.address)?, reader))) {
                if !has_path_connecting(&*graph, reader, first, None) {
                    graph.update_edge(first, reader, ());
                }
            }
        }
    }
}

fn add_uploads<'a>(
    graph: &mut Graph<'a>,
    wiring: &Wiring<'a>,
    uploads: &'a [Upload],
    converges: &Converges<'a>,
    commits: &PerStack<NodeIndex>,
) {
    let before_everything = graph.add_node(Step::Gate);
    for upload in uploads {
        let node = graph.add_node(Step::Publish(upload));
        let waiting = match upload.readers(wiring) {
            Some(readers) => readers.iter().filter_map(|reader| converges.get(reader).copied()).collect(),
            None => vec![before_everything],
        };
        let owners = upload.owners(wiring).map(|stack| commits[stack]);
        graph.extend_with_edges(waiting.into_iter().chain(owners).map(|later| (node, later)));
    }
    if graph.neighbors_directed(before_everything, Incoming).next().is_some() {
        graph.extend_with_edges(converges.values().map(|node| (before_everything, *node)));
    }
}

fn add_converges<'a>(graph: &mut Graph<'a>, wiring: &Wiring<'a>, commits: &PerStack<NodeIndex>) -> Converges<'a> {
    let upstream: PerStack<Vec<StackIndex>> = commits.keys().map(|stack| wiring.upstream(stack).collect()).collect();
    let mut nodes = HashMap::new();
    for (place, declared) in wiring.in_order() {
        let node = graph.add_node(Step::Converge(place, declared));
        let dependencies =
            wiring.dependencies(place, declared).into_iter().filter_map(|place| nodes.get(&place).copied());
        // Reads say what a resource needs of an earlier stack. Where they cannot, it waits for all of it.
        let whole_stacks = upstream[place.stack].iter().filter(|earlier| {
            !wiring.reads_stack(place.stack, **earlier) || reads_by_name(wiring, place.stack, declared)
        });
        for before in dependencies.chain(whole_stacks.map(|earlier| commits[*earlier])) {
            graph.add_edge(before, node, ());
        }
        graph.add_edge(node, commits[place.stack], ());
        nodes.insert(place, node);
    }
    for (stack, upstream) in upstream.iter_enumerated() {
        graph.extend_with_edges(upstream.iter().map(|earlier| (commits[*earlier], commits[stack])));
    }
    nodes
}

/// Whether it looks up a parameter or a secret that an earlier stack may write, itself or through
/// the outputs that it reads.
fn reads_by_name(wiring: &Wiring<'_>, stack: StackIndex, declared: &Declaration) -> bool {
    let (mut waiting, mut seen) =
        (Vec::from_iter(declared.reads().into_iter().map(|read| (stack, read))), BTreeSet::new());
    while let Some((stack, read)) = waiting.pop() {
        match wiring.output(stack, read) {
            Some((_, output)) if output.value.has_reference() => return true,
            Some((source, output)) if seen.insert((stack, read)) => {
                waiting.extend(output.value.reads().into_iter().map(|read| (source, read)));
            }
            None if matches!(read, Reference::SsmParameter(_)) => return true,
            _ => {}
        }
    }
    declared.properties.has_reference()
}

/// An edge from each stack to those that it reads, or has read until now.
fn readers(wiring: &Wiring<'_>) -> DiGraph<StackIndex, ()> {
    let mut graph = DiGraph::new();
    let nodes: PerStack<NodeIndex> = wiring.targets.keys().map(|stack| graph.add_node(stack)).collect();
    for (stack, target) in wiring.targets.iter_enumerated() {
        let state = &target.state;
        let recorded = state.inputs().filter_map(|input| input.from.as_ref()).chain(&state.after);
        let sources: BTreeSet<StackIndex> =
            recorded.filter_map(|key| wiring.index(key)).chain(wiring.upstream(stack)).collect();
        for source in sources {
            graph.add_edge(nodes[stack], nodes[source], ());
        }
    }
    graph
}

/// Any change may leave something behind, so every changed address gets a clean-up step.
fn add_cleanups<'a>(
    graph: &mut Graph<'a>,
    stack: StackIndex,
    LockedStack { target, plan, .. }: LockedStack<'a>,
) -> Vec<NodeIndex> {
    let mut order = Graph::new();
    let mut nodes = BTreeMap::new();
    for change in &plan.changes {
        let address = &change.address;
        nodes.entry(address.clone()).or_insert_with(|| order.add_node(Step::Cleanup(ResourceRef { stack, address })));
    }
    let mut by_type: BTreeMap<&str, Vec<NodeIndex>> = BTreeMap::new();
    for (address, record) in target.state.records() {
        let Some(&node) = nodes.get(address) else { continue };
        let dependencies = record.declared().depends_on.iter().flat_map(|address| resources_at(&nodes, address));
        order.extend_with_edges(dependencies.map(|(_, dependency)| (node, *dependency)));
        by_type.entry(record.type_name().as_str()).or_default().push(node);
    }
    break_cycles(&mut order);
    for (type_name, later) in &by_type {
        let Some(schema) = target.catalog.find(&TypeName::new(type_name)) else {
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
