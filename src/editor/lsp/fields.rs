//! The fields that a setting can name, their types there, and the steps that made them.

use super::snapshot::{Snapshot, names};
use crate::config::schema::types_of;
use crate::graph::problem::Key;
use crate::graph::{KeyPath, Types};
use crate::ops::compile::StepTypes;

/// The keys whose values are fields that exist already.
const FIELD_KEYS: [&str; 8] = ["fields", "from", "inside", "containing", "field", "of", "like", "keep"];

/// A step that stands directly in `steps` has the path `steps`, index, operator.
const TOP_LEVEL_DEPTH: usize = 3;

/// Whether the keys of the mapping at this path are fields.
pub fn has_fields_as_keys(path: &[Key]) -> bool {
    matches!(names(path)[..], [Some("outputs")] | [Some("data"), Some("source")])
}

fn is_outside_steps(path: &[Key]) -> bool {
    !matches!(names(path)[..], [Some("steps" | "keep" | "outputs"), ..])
}

impl Snapshot<'_> {
    /// Whether the value at this path is the name of a field.
    pub fn takes_field(&self, path: &[Key]) -> bool {
        let key = if let [key @ .., Key::Index(_)] = path { key } else { path };
        let has_field_key = matches!(names(key)[..], [.., Some(name)] if FIELD_KEYS.contains(&name));
        has_field_key && !self.is_own(key) && types_of(self.schema_at(path)).contains(&"string")
    }

    /// The innermost step that holds this path.
    pub fn step_around(&self, path: &[Key]) -> Option<&StepTypes> {
        // The operator is left out, as the compiler has a stand-in for a step that is half typed.
        let holds = |step: &&StepTypes| step.path.0.split_last().is_some_and(|(_, item)| path.starts_with(item));
        self.analysis.typing.steps.iter().rfind(holds)
    }

    /// The steps that have ended before this path.
    fn steps_before(&self, path: &[Key]) -> impl Iterator<Item = &StepTypes> {
        let own = self.step_around(path).map(|step| &step.path);
        let all = if is_outside_steps(path) { &[][..] } else { &self.analysis.typing.steps[..] };
        let is_container_of_own =
            move |step: &StepTypes| !step.path.0.is_empty() && own.is_some_and(|own| own.0.starts_with(&step.path.0));
        all.iter().take_while(move |step| Some(&step.path) != own).filter(move |step| !is_container_of_own(step))
    }

    pub fn fields_at(&self, path: &[Key]) -> Types {
        let step = self.step_around(path);
        let is_in_branch =
            |step: &&StepTypes| names(&step.path.0).iter().rev().skip(1).any(|name| *name == Some("views"));
        if let Some(step) = step.filter(is_in_branch) {
            return step.before.clone();
        }
        // The compiler drops a source of views that no later step names. Naming it here would bring it back.
        let earlier = self.steps_before(path).filter(|step| step.path.0.len() <= TOP_LEVEL_DEPTH);
        let stages = earlier.filter_map(|step| step.after.as_ref()).chain(step.map(|step| &step.before));
        let mut fields = self.analysis.typing.inputs.clone();
        stages.for_each(|types| fields.extend(types.clone()));
        fields
    }

    /// The path of the step that made a field. `None` for an input.
    pub fn maker_of(&self, field: &str, path: &[Key]) -> Option<&KeyPath> {
        let makes_it = |step: &&StepTypes| {
            !step.before.contains_key(field) && step.after.as_ref().is_some_and(|after| after.contains_key(field))
        };
        self.steps_before(path).filter(makes_it).last().map(|step| &step.path)
    }
}
