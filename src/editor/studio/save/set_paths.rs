//! The names that `set` has for a value.

use crate::config::Config;
use crate::editor::studio::edits::PathKey::{self, Index, Name};
use crate::editor::studio::edits::value_at;
use serde_json::Value as Json;

pub struct SetPaths<'p> {
    path: &'p [PathKey],
    /// How many keys of the path lead to its step's keys. 0 if it is in no step.
    step_depth: usize,
    /// The names of that step, the best first.
    step_names: Vec<String>,
}

pub fn joined(path: &[PathKey]) -> String {
    path.iter().map(PathKey::to_string).collect::<Vec<_>>().join(".")
}

/// The depth of the innermost step on the path, and that step's name by its place.
fn innermost_step(path: &[PathKey]) -> (usize, String) {
    let mut depth = 0;
    let mut parts = Vec::new();
    loop {
        match &path[depth..] {
            [Name(list), Index(place), Name(_), ..] if list == "steps" => {
                parts.push(format!("steps.{place}"));
                depth += 3;
            }
            [Name(list), Index(_), Index(_), Name(_), ..] if list == "each" => {
                parts.push(joined(&path[depth..depth + 4]));
                depth += 4;
            }
            _ => return (depth, parts.join(".")),
        }
    }
}

impl<'p> SetPaths<'p> {
    pub fn to(path: &'p [PathKey], config: &Config, document: &Json) -> SetPaths<'p> {
        let (step_depth, by_place) = innermost_step(path);
        let mut step_names = Vec::new();
        if let [.., Name(operator)] = &path[..step_depth] {
            let id = value_at(document, &path[..step_depth])["id"].as_str();
            let is_only_one = config.all_steps().filter(|step| step.op.name() == operator).count() == 1;
            let names = id.into_iter().chain(is_only_one.then_some(operator.as_str()));
            step_names.extend(names.map(|name| format!("steps.{name}")));
        }
        step_names.push(by_place);
        SetPaths { path, step_depth, step_names }
    }

    fn name(&self, step: &str, depth: usize) -> String {
        format!("{step}.{}", joined(&self.path[self.step_depth..depth])).trim_matches('.').to_string()
    }

    /// Those of the value and of all that hold it, each with how many keys of the path it stands for.
    pub fn all(&self) -> impl Iterator<Item = (usize, String)> {
        let depths = self.step_depth..=self.path.len();
        depths.flat_map(move |depth| self.step_names.iter().map(move |step| (depth, self.name(step, depth))))
    }

    /// For a new entry. A list is set whole, as that reads best.
    pub fn best(&self) -> (usize, String) {
        let names = self.path[self.step_depth..].iter().take_while(|key| matches!(key, Name(_)));
        let depth = self.step_depth + names.count();
        (depth, self.name(&self.step_names[0], depth))
    }
}
