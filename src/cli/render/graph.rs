//! The dependencies of stacks as a Mermaid flowchart.
//!
//! Node ids are numbers of our own, and labels are entity-encoded, so no name can be syntax.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use crate::cli::text::escape;
use crate::names::Address;
use crate::redact::Redactor;
use crate::stack::{Stack, resources_at};
use crate::value::Reference;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'a> {
    Stack(usize),
    /// By its declared address, so that the parts of one resource are one node.
    Resource(usize, &'a str),
    ExternalValues(&'a Reference),
}

/// Of two arrows between the same nodes, the later kind is drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrow {
    Order,
    Value,
    AcrossStacks,
}

#[derive(Default)]
struct Chart<'a> {
    nodes: IndexSet<Node<'a>>,
    arrows: BTreeMap<(usize, usize), Arrow>,
}

pub fn mermaid(stacks: &[&Stack], redactor: &Redactor) -> String {
    let label = |text: &str| encode(&redactor.scrub(text));
    let (mut chart, mut lines) = (Chart::default(), vec!["flowchart LR".to_owned()]);
    let is_app = stacks.len() > 1;
    for (number, stack) in stacks.iter().enumerate() {
        if is_app {
            let title = label(&format!("{} ({})", stack.key, stack.key.region));
            lines.push(format!("  subgraph n{}[\"{title}\"]", chart.id(Node::Stack(number))));
        }
        let declared = stack.resources.iter().map(|(address, declared)| (address.declared(), declared.declared_type()));
        for (name, type_name) in declared.collect::<BTreeMap<_, _>>() {
            let (indent, id) = (if is_app { "    " } else { "  " }, chart.id(Node::Resource(number, name)));
            lines.push(format!("{indent}n{id}[\"{}<br>{}\"]", label(name), label(type_name.as_str())));
        }
        lines.extend(is_app.then(|| "  end".to_owned()));
    }
    stacks.iter().enumerate().for_each(|(number, stack)| chart.connect_stack(stacks, number, stack));

    for (id, node) in chart.nodes.iter().enumerate() {
        if let Node::ExternalValues(read) = node {
            lines.push(format!("  n{id}([\"{}\"])", label(&read.to_string())));
        }
    }
    lines.extend(chart.arrows.iter().map(|((from, to), arrow)| match arrow {
        Arrow::Order => format!("  n{from} -.-> n{to}"),
        Arrow::Value => format!("  n{from} --> n{to}"),
        Arrow::AcrossStacks => format!("  n{from} ==> n{to}"),
    }));
    lines.join("\n") + "\n"
}

impl<'a> Chart<'a> {
    fn id(&mut self, node: Node<'a>) -> usize {
        self.nodes.insert_full(node).0
    }

    fn connect(&mut self, from: Node<'a>, to: Node<'a>, arrow: Arrow) {
        if from != to {
            let ends = (self.id(from), self.id(to));
            self.arrows.entry(ends).and_modify(|drawn| *drawn = arrow.max(*drawn)).or_insert(arrow);
        }
    }

    fn connect_stack(&mut self, stacks: &[&'a Stack], number: usize, stack: &'a Stack) {
        let (resource, mut read_stacks) =
            (|address: &'a Address| Node::Resource(number, address.declared()), BTreeSet::new());
        for (address, declared) in &stack.resources {
            for (first, _) in declared.depends_on.iter().flat_map(|first| resources_at(&stack.resources, first)) {
                self.connect(resource(first), resource(address), Arrow::Order);
            }
            for read in declared.reads() {
                if let Reference::Resource { address: source, .. } = read {
                    self.connect(resource(source), resource(address), Arrow::Value);
                } else if let Some((other, sources)) = providers(stacks, number, read) {
                    read_stacks.insert(other);
                    sources.into_iter().for_each(|source| self.connect(source, resource(address), Arrow::AcrossStacks));
                } else if read.is_external() {
                    self.connect(Node::ExternalValues(read), resource(address), Arrow::AcrossStacks);
                }
            }
        }
        for (other, earlier) in stacks.iter().enumerate() {
            if stack.after.contains(&earlier.key) && !read_stacks.contains(&other) {
                self.connect(Node::Stack(other), Node::Stack(number), Arrow::Order);
            }
        }
    }
}

/// The other stack whose output answers a read, and what in it that output comes from.
fn providers<'a>(stacks: &[&'a Stack], reader: usize, read: &Reference) -> Option<(usize, Vec<Node<'a>>)> {
    let region = &stacks.get(reader)?.key.region;
    let (number, output) =
        stacks.iter().enumerate().filter(|(number, _)| *number != reader).find_map(|(number, stack)| {
            let output = match read {
                Reference::Export(name) if stack.key.region == *region => {
                    stack.outputs.values().find(|output| output.export.as_ref() == Some(name))
                }
                Reference::Output { stack: key, name, role: None } if stack.key == *key => stack.outputs.get(name),
                _ => None,
            };
            Some((number, output?))
        })?;
    let resources = output.value.reads().into_iter().filter_map(|read| match read {
        Reference::Resource { address, .. } => Some(Node::Resource(number, address.declared())),
        _ => None,
    });
    let resources: Vec<Node<'a>> = resources.collect();
    Some((number, if resources.is_empty() { vec![Node::Stack(number)] } else { resources }))
}

fn encode(text: &str) -> String {
    let encode = |character: char| match character {
        plain if plain.is_alphanumeric() || " :/-.()".contains(plain) => plain.to_string(),
        other => format!("#{};", u32::from(other)),
    };
    escape(text).chars().map(encode).collect()
}
