//! A seeded random graph of topics, as a template.

use std::time::Duration;

use petgraph::graph::DiGraph;
use serde_json::{Map, Value, json};

pub const TYPE: &str = "AWS::SNS::Topic";

pub struct Workload {
    /// For each resource, the earlier ones that it reads.
    reads: Vec<Vec<usize>>,
    durations: Vec<Duration>,
}

impl Workload {
    /// Most operations are quick and a few slow.
    pub fn new(resources: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let reads = (0..resources)
            .map(|number| (0..rng.usize(..3).min(number)).map(|_| rng.usize(..number)).collect())
            .collect();
        let durations = (0..resources).map(|_| Duration::from_secs_f64(0.4 * 40_f64.powf(rng.f64().powi(2)))).collect();
        Self { reads, durations }
    }

    pub fn properties(&self, number: usize, note: &str) -> Value {
        let reads = self.reads[number].iter().enumerate();
        let reads =
            reads.map(|(tag, source)| json!({"Key": format!("reads{tag}"), "Value": {"Ref": format!("T{source}")}}));
        let tags: Value = reads.chain([json!({"Key": "note", "Value": note})]).collect();
        json!({"DisplayName": self.durations[number].as_millis().to_string(), "Tags": tags})
    }

    /// Reads back what [`Workload::properties`] wrote.
    pub fn duration(properties: &Value) -> Duration {
        Duration::from_millis(properties["DisplayName"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    pub fn template(&self, note: &str) -> String {
        self.template_with(note, |_| Vec::new())
    }

    /// Each resource waits for the whole level before its own.
    pub fn template_in_levels(&self) -> String {
        let mut levels: Vec<usize> = Vec::new();
        for reads in &self.reads {
            levels.push(reads.iter().map(|source| levels[*source] + 1).max().unwrap_or(0));
        }
        self.template_with("v1", |number| {
            (0..levels.len()).filter(|other| levels[*other] + 1 == levels[number]).collect()
        })
    }

    fn template_with(&self, note: &str, depends_on: impl Fn(usize) -> Vec<usize>) -> String {
        let resources = (0..self.reads.len()).map(|number| {
            let depends_on: Value = depends_on(number).iter().map(|other| format!("T{other}")).collect();
            (
                format!("T{number}"),
                json!({"Type": TYPE, "DependsOn": depends_on, "Properties": self.properties(number, note)}),
            )
        });
        format!("{:#}", json!({"Resources": resources.collect::<Map<_, _>>()}))
    }

    pub fn graph(&self) -> DiGraph<(), ()> {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = self.reads.iter().map(|_| graph.add_node(())).collect();
        for (node, reads) in nodes.iter().zip(&self.reads) {
            graph.extend_with_edges(reads.iter().map(|source| (nodes[*source], *node)));
        }
        graph
    }
}
