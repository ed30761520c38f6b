//! The engine's stages, one at a time, for `benches/`. No stable interface: it panics when misused.

mod account;
mod sandbox;

use std::time::Duration;

use petgraph::graph::DiGraph;

pub use self::account::Account;
pub use self::sandbox::{Planning, Sandbox};
pub use crate::apply::Speed;
use crate::apply::scheduler;
use crate::catalog;
use crate::compare::{self, Attached, PatchInput};
use crate::engine::Options;
use crate::names::TypeName;
use crate::template::Template;
use crate::value::{Json, Value};

/// How many resource types the template has.
pub fn parse(template: &str) -> usize {
    read(template).resource_types().len()
}

fn read(template: &str) -> Template {
    Template::parse("template", template.as_bytes()).expect("a template")
}

/// How many operations the patch from `before`, which is also live, to `after` has.
pub fn patch(type_name: &str, before: &Json, after: &Json, changed: &[String]) -> usize {
    let schema = catalog::bundled(&TypeName::new(type_name)).expect("a bundled type");
    let (previous, attached) = (&[&Value::from(before)], &Attached::default());
    let input = PatchInput { live: before, desired: after, previous, changed, reverted: &[], untouched: &[], attached };
    compare::patch(&schema, &input).map_or(0, |patch| patch.len())
}

/// Runs steps that do nothing, and says whether all ran.
pub async fn schedule(graph: &DiGraph<(), ()>) -> bool {
    let (limit, need) = (Options::default().concurrency, |(): &(), (): &()| scheduler::Moment::Finished);
    let schedule = scheduler::run(graph, |()| Duration::from_secs(1), need, limit, async |_, _, _| true).await;
    graph.node_indices().all(|step| schedule.succeeded(step))
}
