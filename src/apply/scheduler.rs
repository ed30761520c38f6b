//! Runs a graph of steps, each the moment that those before it have come far enough. It knows nothing of AWS.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroUsize;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use petgraph::Direction::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// How far a step has come. Each moment implies those before it, and a step may skip any but the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// The service has taken the request, and will carry it out by itself.
    Accepted,
    /// The resource exists and is ours, so a policy can name it.
    Named,
    Usable,
    Finished,
}

/// Tells the scheduler of the moments that a step reaches before its end.
pub struct Announcer {
    step: NodeIndex,
    moments: UnboundedSender<(NodeIndex, Moment)>,
}

impl Announcer {
    pub fn announce(&self, moment: Moment) {
        // The receiver outlives every step.
        let _ = self.moments.send((self.step, moment));
    }
}

pub struct Schedule {
    reached: Vec<Option<Moment>>,
    /// For each step, the one whose progress let it start.
    released_by: Vec<Option<NodeIndex>>,
    ended: Vec<NodeIndex>,
}

impl Schedule {
    pub fn succeeded(&self, step: NodeIndex) -> bool {
        self.reached[step.index()] == Some(Moment::Finished)
    }

    /// The chain that led to the last step that `counts`, from that step backwards.
    pub fn critical_chain(&self, counts: impl Fn(NodeIndex) -> bool) -> impl Iterator<Item = NodeIndex> {
        let last = self.ended.iter().copied().rfind(|step| counts(*step));
        std::iter::successors(last, |step| self.released_by[step.index()])
    }
}

/// An edge points at the step that waits, and `need` says for which moment. `execute` is told how
/// long the longest chain from its step is expected to take, and says whether it succeeded. When
/// only `limit` steps may run, the longest chains go first.
pub async fn run<S>(
    graph: &DiGraph<S, ()>,
    estimate: impl Fn(&S) -> Duration,
    need: impl Fn(&S, &S) -> Moment,
    limit: NonZeroUsize,
    execute: impl AsyncFn(NodeIndex, Duration, Announcer) -> bool,
) -> Schedule {
    let remaining = longest_chains(graph, estimate);
    let ranked = |step: NodeIndex| (remaining[step.index()], Reverse(step));
    let mut waiting_for: Vec<usize> =
        graph.node_indices().map(|step| graph.neighbors_directed(step, Incoming).count()).collect();
    let mut ready: BinaryHeap<_> = graph.externals(Incoming).map(ranked).collect();
    let mut running = FuturesUnordered::new();
    let steps = graph.node_count();
    let mut schedule = Schedule { reached: vec![None; steps], released_by: vec![None; steps], ended: Vec::new() };
    let (execute, mut failed) = (&execute, vec![false; steps]);
    let (moments, mut announced) = unbounded_channel();
    loop {
        while running.len() < limit.get()
            && let Some((remaining, Reverse(step))) = ready.pop()
        {
            // A step that let this one go early may have failed since.
            if !graph.neighbors_directed(step, Incoming).any(|earlier| failed[earlier.index()]) {
                let announcer = Announcer { step, moments: moments.clone() };
                running.push(async move { (step, execute(step, remaining, announcer).await) });
            }
        }
        let (step, moment) = tokio::select! {
            biased;
            Some(reached) = announced.recv() => reached,
            ended = running.next() => {
                let Some((step, succeeded)) = ended else { return schedule };
                schedule.ended.push(step);
                failed[step.index()] = !succeeded;
                if !succeeded {
                    continue;
                }
                (step, Moment::Finished)
            }
        };
        let before = schedule.reached[step.index()];
        schedule.reached[step.index()] = before.max(Some(moment));
        let is_met_now = |need: Moment| before < Some(need) && need <= moment;
        for next in graph.neighbors(step).filter(|next| is_met_now(need(&graph[step], &graph[*next]))) {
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

    /// A step of this length needs only the first half of those before it.
    const EAGER: u64 = 7;

    /// Runs steps of the given seconds, and gives the second at which each started.
    async fn starts(seconds: &[u64], edges: &[(u32, u32)], limit: usize, failing: u32) -> (Vec<Option<u64>>, Schedule) {
        let mut graph = DiGraph::new();
        for seconds in seconds {
            graph.add_node(Duration::from_secs(*seconds));
        }
        graph.extend_with_edges(edges);
        let (began, starts) = (Instant::now(), RefCell::new(vec![None; seconds.len()]));
        let execute = async |step: NodeIndex, _, announcer: Announcer| {
            starts.borrow_mut()[step.index()] = Some(began.elapsed().as_secs());
            sleep(graph[step] / 2).await;
            announcer.announce(Moment::Usable);
            sleep(graph[step] / 2).await;
            step != failing.into()
        };
        let need =
            |_: &Duration, later: &Duration| if later.as_secs() == EAGER { Moment::Usable } else { Moment::Finished };
        let schedule = run(&graph, |seconds| *seconds, need, NonZeroUsize::new(limit).unwrap(), execute).await;
        (starts.into_inner(), schedule)
    }

    #[tokio::test(start_paused = true)]
    async fn a_step_waits_only_for_its_own_inputs() {
        let (starts, schedule) = starts(&[9, 1, 1, 1], &[(1, 2), (2, 3), (0, 3)], 8, 99).await;
        assert_eq!(starts, [Some(0), Some(0), Some(1), Some(9)]);
        assert_eq!(schedule.critical_chain(|_| true).map(NodeIndex::index).collect::<Vec<_>>(), [3, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_early_start_is_taken_once_and_never_after_a_failure() {
        let (early, _) = starts(&[10, EAGER, 1], &[(0, 1), (0, 2), (1, 2)], 8, 99).await;
        assert_eq!(early, [Some(0), Some(5), Some(12)]);
        // With one at a time, the step that was let go gets its turn only after the failure.
        assert_eq!(starts(&[10, EAGER], &[(0, 1)], 1, 0).await.0, [Some(0), None]);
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
