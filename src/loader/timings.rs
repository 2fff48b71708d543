//! Where the time of some samples went, as callers get it.

use crate::engine::timing::Tally;
use crate::graph::{Graph, Node};
use indexmap::IndexMap;
use serde::Serialize;

/// Seconds, summed over all threads. All but `wait` add up to [`Timings::total`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timings {
    /// How many samples they are for.
    pub samples: usize,
    /// Reading files and annotations, or asking a source of your own.
    pub fetch: f64,
    /// From files' bytes to pixels.
    pub decode: f64,
    /// Checking fields, drawing, and moving coordinates.
    pub plan: f64,
    /// Each step's share of `plan`, the slowest first.
    pub plan_by_step: IndexMap<String, f64>,
    /// The slowest first.
    pub passes: Vec<PassTiming>,
    /// Choosing each batch's samples, and putting its arrays together.
    pub collate: f64,
    /// How long a loader's caller had to wait for batches.
    pub wait: f64,
}

/// One loop over pixels, or the function of a step of your own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PassTiming {
    /// Those that it did for any sample, in the config's order. A pass with none only copies or converts.
    pub steps: Vec<String>,
    /// Summed over all threads.
    pub seconds: f64,
    /// It is a step of your own.
    pub own: bool,
}

fn labels(nodes: &[Node]) -> Vec<&str> {
    nodes.iter().flat_map(|node| [node.label.as_str()].into_iter().chain(labels(node.children()))).collect()
}

fn passes(tally: &Tally, graph: &Graph) -> Vec<PassTiming> {
    let labels = labels(&graph.nodes);
    let mut by_steps: IndexMap<Vec<String>, f64> = IndexMap::new();
    for pass in tally.passes.values() {
        let mut steps = pass.steps.clone();
        steps.sort_by_key(|step| labels.iter().position(|label| label == step));
        *by_steps.entry(steps).or_default() += pass.seconds;
    }
    let fused = by_steps.into_iter().map(|(steps, seconds)| PassTiming { steps, seconds, own: false });
    let own = tally.own.iter().map(|(step, &seconds)| PassTiming { steps: vec![step.clone()], seconds, own: true });
    let mut passes: Vec<PassTiming> = fused.chain(own).collect();
    passes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    passes
}

impl Timings {
    pub(crate) fn of(tally: &Tally, graph: &Graph, samples: usize) -> Timings {
        Timings {
            samples,
            fetch: tally.fetch,
            decode: tally.decode,
            plan: tally.intake + tally.plan.values().sum::<f64>(),
            plan_by_step: tally.plan.clone().sorted_by(|_, a, _, b| b.total_cmp(a)).collect(),
            passes: passes(tally, graph),
            collate: tally.collate,
            wait: 0.0,
        }
    }

    /// How long the threads worked.
    pub fn total(&self) -> f64 {
        let passes: f64 = self.passes.iter().map(|pass| pass.seconds).sum();
        self.fetch + self.decode + self.plan + passes + self.collate
    }
}
