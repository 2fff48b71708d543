//! Pipelines that differ a little from one that is loaded, for tuning it.

use super::Pipeline;
use crate::config::diagnostic::ConfigError;
use crate::config::load::{Layer, load};
use crate::config::phases::Phase;
use crate::engine::Engine;
use crate::graph::random::combine;
use crate::graph::{Action, Node};
use std::sync::Arc;

fn take_keys(nodes: &mut [Node], originals: &[&Node]) {
    for node in nodes {
        match originals.iter().find(|original| original.path == node.path) {
            Some(original) => node.key = original.key,
            // A step that was switched on must not repeat the draws of another.
            None if originals.iter().any(|original| original.key == node.key) => node.key = combine(node.key, 1),
            None => {}
        }
        match &mut node.action {
            Action::Operator { .. } | Action::Own(_) => {}
            Action::Sequence(steps)
            | Action::OneOf { steps, .. }
            | Action::SomeOf { steps, .. }
            | Action::Views { steps, .. } => take_keys(steps, originals),
        }
    }
}

impl Pipeline {
    /// Another config, with the same own steps, threads and memory.
    pub(crate) fn loading(&self, layer: Layer) -> Result<Pipeline, ConfigError> {
        let loaded = Arc::new(load(&[layer], self.engine.loaded.language.clone())?);
        Ok(self.on(Engine { loaded, ..self.engine.clone() }))
    }

    /// Gives a pipeline that has no clones yet the draws and the source lines of the same steps in `original`.
    ///
    /// Steps without an `id` draw by their count among the enabled ones of their operator, so switching one off would
    /// otherwise change the draws of the next.
    pub(crate) fn drawing_as(mut self, original: &Phase) -> Pipeline {
        let originals: Vec<&Node> = original.graph.all_nodes().collect();
        for phase in Arc::get_mut(&mut self.engine.loaded).into_iter().flat_map(|loaded| &mut loaded.phases) {
            take_keys(&mut phase.graph.nodes, &originals);
            phase.places.extend(original.places.clone());
        }
        self
    }
}
