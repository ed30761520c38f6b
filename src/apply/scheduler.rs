//! Runs a graph of steps, each the moment that those before it have succeeded. It knows nothing of AWS.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroUsize;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use petgraph::Direction::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct Schedule {
    succeeded: Vec<bool>,
    /// For each step, the one whose end let it start.
    released_by: Vec<Option<NodeIndex>>,
    ended: Vec<NodeIndex>,
}

impl Schedule {
    pub fn succeeded(&self, step: NodeIndex) -> bool {
        self.succeeded[step.index()]
    }

    /// The chain that led to the last step that `counts`, from that step backwards.
    pub fn critical_chain(&self, counts: impl Fn(NodeIndex) -> bool) -> impl Iterator<Item = NodeIndex> {
        let last = self.ended.iter().copied().rfind(|step| counts(*step));
        std::iter::successors(last, |step| self.released_by[step.index()])
    }
}

/// An edge points at the step that waits. `execute` is told how long the longest chain from its
/// step is expected to take, and says whether it succeeded. When only `limit` steps may run, the
/// longest chains go first.
pub async fn run<S>(
    graph: &DiGraph<S, ()>,
    estimate: impl Fn(&S) -> Duration,
    limit: NonZeroUsize,
    execute: impl AsyncFn(NodeIndex, Duration) -> bool,
) -> Schedule {
    let remaining = longest_chains(graph, estimate);
    let ranked = |step: NodeIndex| (remaining[step.index()], Reverse(step));
    let mut waiting_for: Vec<usize> =
        graph.node_indices().map(|step| graph.neighbors_directed(step, Incoming).count()).collect();
    let mut ready: BinaryHeap<_> = graph.externals(Incoming).map(ranked).collect();
    let mut running = FuturesUnordered::new();
    let steps = graph.node_count();
    let mut schedule = Schedule { succeeded: vec![false; steps], released_by: vec![None; steps], ended: Vec::new() };
    let execute = &execute;
    loop {
        while running.len() < limit.get()
            && let Some((remaining, Reverse(step))) = ready.pop()
        {
            running.push(async move { (step, execute(step, remaining).await) });
        }
        let Some((step, succeeded)) = running.next().await else { return schedule };
        schedule.succeeded[step.index()] = succeeded;
        schedule.ended.push(step);
        for next in graph.neighbors(step).filter(|_| succeeded) {
            waiting_for[next.index()] -= 1;
            if waiting_for[next.index()] == 0 {
                schedule.released_by[next.index()] = Some(step);
                ready.push(ranked(next));
            }
        }
    }
}

fn longest_chains<S>(graph: &DiGraph<S, ()>, estimate: impl Fn(&S) -> Duration) -> Vec<Duration> {
    let mut remaining = vec![Duration::ZERO; graph.node_count()];
    for step in toposort(graph, None).unwrap_or_default().into_iter().rev() {
        let after = graph.neighbors(step).map(|next| remaining[next.index()]).max().unwrap_or_default();
        remaining[step.index()] = estimate(&graph[step]) + after;
    }
    remaining
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tokio::time::{Instant, sleep};

    use super::*;

    /// Runs steps of the given seconds, and gives the second at which each started.
    async fn starts(seconds: &[u64], edges: &[(u32, u32)], limit: usize, failing: u32) -> (Vec<Option<u64>>, Schedule) {
        let mut graph = DiGraph::new();
        for seconds in seconds {
            graph.add_node(Duration::from_secs(*seconds));
        }
        graph.extend_with_edges(edges);
        let (began, starts) = (Instant::now(), RefCell::new(vec![None; seconds.len()]));
        let execute = async |step: NodeIndex, _| {
            starts.borrow_mut()[step.index()] = Some(began.elapsed().as_secs());
            sleep(graph[step]).await;
            step != failing.into()
        };
        let schedule = run(&graph, |seconds| *seconds, NonZeroUsize::new(limit).unwrap(), execute).await;
        (starts.into_inner(), schedule)
    }

    #[tokio::test(start_paused = true)]
    async fn a_step_waits_only_for_its_own_inputs() {
        let (starts, schedule) = starts(&[9, 1, 1, 1], &[(1, 2), (2, 3), (0, 3)], 8, 99).await;
        assert_eq!(starts, [Some(0), Some(0), Some(1), Some(9)]);
        assert_eq!(schedule.critical_chain(|_| true).map(NodeIndex::index).collect::<Vec<_>>(), [3, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_longest_chain_goes_first() {
        assert_eq!(starts(&[2, 1, 5], &[(1, 2)], 1, 99).await.0, [Some(6), Some(0), Some(1)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_stops_only_what_depends_on_it() {
        assert_eq!(starts(&[1, 1, 2, 1], &[(0, 1), (2, 3)], 8, 0).await.0, [Some(0), None, Some(0), Some(2)]);
    }
}
