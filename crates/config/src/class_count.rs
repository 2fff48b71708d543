//! Which labels `data.classes` speaks of, and the count that it gives them.

use super::data::Data;
use crate::graph::{FieldType, Kind, LABEL, Problem, Types};
use std::collections::HashSet;

impl Data {
    /// The labels that `classes` names: `label` and the classes of annotated objects, or else the only label.
    #[doc(hidden)]
    pub fn class_fields(&self, inputs: &Types) -> Vec<String> {
        let is_annotated = |owner: &String| self.source.get(owner).is_some_and(|own| own.options().format.is_some());
        let is_class = |(name, field): &(&String, &FieldType)| {
            *name == LABEL || (field.of.as_ref().is_some_and(is_annotated) && !self.source.contains_key(*name))
        };
        let labels = || inputs.iter().filter(|(name, field)| field.kind == Kind::Label && !self.is_crowd_field(name));
        let is_alone = labels().count() == 1;
        labels().filter(|label| is_alone || is_class(label)).map(|(name, _)| name.clone()).collect()
    }

    /// Gives the labels their count of classes, if the config lists the names.
    pub(super) fn count_classes(&self, inputs: &mut Types) -> Option<Problem> {
        let names = self.classes.as_ref()?.names()?;
        let problem = |message: String, fix: &str| Some(Problem::new(message, fix).at("classes").at("data"));
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return problem(format!("the class `{name}` is listed twice"), "list each class once");
        }
        if names.is_empty() {
            return problem("the list of classes is empty".into(), "name each class, or write `auto`");
        }
        for name in self.class_fields(inputs) {
            let count = *inputs[&name].classes.get_or_insert(names.len());
            if count != names.len() {
                let message = format!("`{name}` has `classes: {count}`, but this lists {}", names.len());
                return problem(message, "correct the list, or remove the input's `classes`");
            }
        }
        None
    }
}
