//! Keys of `data` that cannot work with the rest of a config.

use super::data::Data;
use super::sampling::{Metadata, Repeats};
use crate::graph::{Action, Graph, Kind, LABEL, Node, Problem, WayBack};

fn lack_of_matrix(graph: &Graph) -> Option<String> {
    let is_obstacle = |node: &&Node| matches!(&node.action, Action::Operator { operator, .. } if operator.way_back() != WayBack::Matrix);
    match (graph.first_picture(), graph.all_nodes().find(is_obstacle)) {
        (None, _) => Some("`source matrix` needs a picture among the outputs".to_string()),
        (_, step) => step.map(|step| format!("after `{}` no matrix leads back to the input", step.label)),
    }
}

impl Data {
    #[doc(hidden)]
    pub fn is_balanced(&self) -> bool {
        self.weights.as_deref() == Some("balanced")
    }

    pub(super) fn check_sampling(&self, graph: &Graph) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut refuse = |key, message: &str, fix: &str| problems.push(Problem::new(message, fix).at(key).at("data"));
        let has_class = graph.inputs.get(LABEL).is_some_and(|field| field.kind == Kind::Label && field.of.is_none());
        if self.is_balanced() && !has_class {
            let fix = "set `labels: folders`, declare `label: {kind: label}` in `inputs`, or name a column of weights";
            refuse("weights", "`balanced` needs one `label` for each sample", fix);
        }
        let is_random = self.shuffle || self.shuffle_buffer.is_some() || self.weights.is_some();
        if !is_random && self.repeats.map(Repeats::options).is_some_and(|repeats| repeats.together) {
            let message = "`together` keeps the epoch's length, so without shuffling the last samples never come";
            refuse("repeats", message, "set `shuffle: true`, or remove `together`");
        }
        let pictures = || graph.inputs.iter().filter(|(_, field)| field.kind.is_raster());
        if self.windows.is_some() {
            if pictures().next().is_none() {
                refuse("windows", "there is no picture to cut into windows", "declare an image in `inputs`");
            } else if let Some((name, _)) = pictures().find(|(_, field)| field.size().is_some()) {
                let message = format!("`{name}` has a declared size, but the steps get windows of it");
                refuse("windows", &message, "remove `size` from `inputs`");
            }
        }
        for &item in self.metadata.iter().flatten() {
            let name = item.field();
            if graph.outputs.iter().any(|spec| spec.name == name) {
                refuse("metadata", &format!("`metadata` adds the field `{name}`, and there is one"), "rename yours");
            } else if matches!(item, Metadata::Size | Metadata::Window) && pictures().next().is_none() {
                refuse("metadata", &format!("`{name}` needs a picture"), "declare an image in `inputs`");
            } else if item == Metadata::Matrix
                && let Some(message) = lack_of_matrix(graph)
            {
                refuse("metadata", &message, "remove `matrix`, or use a config for evaluation");
            }
        }
        problems
    }
}
