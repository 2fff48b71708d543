//! Pipelines that differ a little from one that is loaded.

use super::Pipeline;
use crate::array::Fault;
use crate::config::diagnostic::ConfigError;
use crate::config::load::{Layer, load};
use crate::config::phases::{Phase, changed_output};
use crate::config::variables::is_plain;
use crate::config::{Config, Input, InputKind};
use crate::engine::Engine;
use crate::graph::problem::suggest;
use crate::graph::random::combine;
use crate::graph::{Action, LABEL, Node, hash_bytes};
use serde_json::{Map, Value as Json};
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

    /// The same, with other values for some plain variables.
    pub(crate) fn with_variables(&self, values: &Map<String, Json>) -> Result<Pipeline, ConfigError> {
        let refuse = |message: String, fix: &str| Err(ConfigError::about("variables", message, fix));
        let mut document = self.resolved_with_variables();
        for (name, value) in values {
            let known = self.config().variables.iter().flatten();
            match self.config().variables.as_ref().and_then(|variables| variables.get(name)) {
                None => {
                    let fix = suggest(name, known.map(|(name, _)| name.as_str()));
                    return refuse(format!("there is no variable `{name}`"), &fix);
                }
                Some(written) if !is_plain(written) || !is_plain(value) || value.is_null() => {
                    return refuse(
                        format!("`{name}` can only go from one plain value to another"),
                        "load another config",
                    );
                }
                Some(_) => document["variables"][name] = value.clone(),
            }
        }
        let changed = self.loading(Layer::Mapping(document.to_string()))?;
        if changed.config().data != self.config().data {
            return refuse("this would change `data`, which has chosen the samples".into(), "make another loader");
        }
        if let Some(problem) = changed_output(self.graph(), changed.graph()) {
            return refuse(problem.message, &problem.fix);
        }
        Ok(Pipeline { settings: self.settings.clone(), ..changed })
    }

    /// One with no steps, which reads as that part of `data.mix` says.
    pub(crate) fn reader_of_part(&self, name: &str) -> Result<Pipeline, Fault> {
        let Some((_, part, data)) = self.config().data.parts().find(|(other, ..)| *other == name) else {
            return Err(Fault::usage(format!("`data.mix` has no part `{name}`")));
        };
        let mut config = Config::default();
        config.seed = combine(self.config().seed, hash_bytes(name.as_bytes()));
        config.data = data;
        config.inputs = self.config().inputs.clone();
        // A label that another part's keys declare is wanted of this one too.
        if self.graph().inputs.contains_key(LABEL) && config.data.labels.is_none() {
            let mut label = Input::default();
            label.kind = InputKind::Label;
            config.inputs.entry(LABEL.to_string()).or_insert(label);
        }
        config.inputs.retain(|name, _| part.filled().all(|(filled, _)| filled != name));
        for (name, _) in self.graph().inputs.iter().filter(|(name, _)| config.inputs.contains_key(*name)) {
            config.outputs.entry(name.clone()).or_default().stack = false;
        }
        let reader = self.loading(Layer::Built(Box::new(config)));
        reader.map_err(|error| Fault::usage(format!("the part `{name}` cannot be read: {error}")))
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
