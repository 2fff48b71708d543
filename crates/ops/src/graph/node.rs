//! The typed graph.

use super::call::Definition;
use super::distribution::Random;
use super::operator::AnyOperator;
use super::problem::KeyPath;
use super::types::Types;
use super::value_keys::ValueKeys;
use std::sync::Arc;

pub struct Node {
    /// The operator's name, with its `id` if it has one.
    pub label: String,
    /// The step's part of the key of its draws.
    pub key: u64,
    pub path: KeyPath,
    pub chance: f64,
    pub epochs: Option<[u64; 2]>,
    pub shared: bool,
    /// It reads the batch, but draws for each sample.
    pub per_sample: bool,
    /// It, or a step inside it, reads other samples.
    pub reads_batch: bool,
    /// It, or a step inside it, is planned for all its samples at once.
    pub waits_for_all: bool,
    pub value_keys: ValueKeys,
    pub action: Action,
    pub types_after: Types,
}

pub enum Argument {
    Float(Random),
    Int(Random),
    Fixed(serde_json::Value),
}

/// How a step of the user's own is called.
pub struct Calls {
    pub definition: Arc<Definition>,
    pub arguments: Vec<(String, Argument)>,
    /// A sample gets a call for each: the fields for the step's parameters.
    pub groups: Vec<Vec<String>>,
    /// Every field, before the step.
    pub before: Types,
}

pub enum Action {
    Operator {
        operator: Box<dyn AnyOperator>,
        touched: Types,
    },
    Own(Calls),
    Sequence(Vec<Node>),
    OneOf {
        steps: Vec<Node>,
        weights: Vec<f64>,
    },
    SomeOf {
        steps: Vec<Node>,
        count: [usize; 2],
        shuffle: bool,
    },
    /// The branch sees the fields `from`. Each of its `exports` gets a new name outside.
    Views {
        steps: Vec<Node>,
        from: Vec<String>,
        exports: Vec<(String, String)>,
        /// For each view, the steps that it runs.
        branches: Vec<std::ops::Range<usize>>,
        /// Without it there is one view, which stands by itself.
        has_axis: bool,
    },
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match &self.action {
            Action::Operator { .. } | Action::Own(_) => &[],
            Action::Sequence(steps)
            | Action::OneOf { steps, .. }
            | Action::SomeOf { steps, .. }
            | Action::Views { steps, .. } => steps,
        }
    }

    /// What runs in its place when it is skipped.
    pub fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        if let Action::Operator { operator, .. } = &self.action { operator.stand_in() } else { None }
    }

    /// The most operators that it runs for one sample.
    pub fn runs(&self) -> usize {
        let total = |nodes: &[Node]| nodes.iter().fold(1usize, |runs, child| runs.saturating_add(child.runs()));
        match &self.action {
            Action::Views { steps, branches, .. } => {
                branches.iter().map(|branch| total(&steps[branch.clone()])).fold(0, usize::saturating_add)
            }
            _ => total(self.children()),
        }
    }
}
