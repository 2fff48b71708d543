//! The operators that a config may use: the built-in ones, and the caller's own.

use crate::diagnostic::ConfigError;
use crate::graph::Definition;
use crate::model::own::{OwnStep, define};
use crate::ops::own;
use crate::ops::registry::Op;
use crate::ops::step::Step;
use crate::schema::{self, WHOLE};
use crate::syntax::tree::{Entry, Tree};
use indexmap::IndexMap;
use serde_json::Value as Json;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Language {
    pub own: Vec<Arc<Definition>>,
    /// The schema of a step, if there are own ones.
    step: Option<Arc<Json>>,
}

impl Language {
    pub fn new(steps: &[Arc<dyn OwnStep>]) -> Result<Language, ConfigError> {
        let mut own: Vec<Arc<Definition>> = Vec::new();
        for step in steps {
            let about = |name: &str, message, fix: &str| ConfigError::about(&format!("<step {name}>"), message, fix);
            let definition =
                define(step.clone()).map_err(|(name, problem)| about(&name, problem.message, &problem.fix))?;
            if own.iter().any(|other| other.name == definition.name) {
                return Err(about(definition.name, "two steps have this name".to_string(), "rename one"));
            }
            own.push(Arc::new(definition));
        }
        Ok(Language::of(own.into_iter()))
    }

    pub fn of(definitions: impl Iterator<Item = Arc<Definition>>) -> Language {
        let own: IndexMap<&str, _> = definitions.map(|definition| (definition.name, definition)).collect();
        let own: Vec<_> = own.into_values().collect();
        Language { step: (!own.is_empty()).then(|| Arc::new(schema::step(&own))), own }
    }

    pub fn step_schema(&self) -> &Json {
        self.step.as_deref().unwrap_or(&WHOLE["definitions"]["step"])
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Definition>> {
        self.own.iter().find(|definition| definition.name == name)
    }

    /// Marks the own steps in a checked list, so that they are not read as the built-in ones of their names.
    pub fn mark(&self, steps: &mut Tree) {
        for Entry { key, value, .. } in steps.items_mut().iter_mut().flat_map(Tree::entries_mut) {
            if self.find(key).is_some() {
                key.insert(0, own::MARK);
            } else {
                value.get_mut("steps").into_iter().for_each(|inner| self.mark(inner));
                value.get_mut("each").into_iter().flat_map(Tree::items_mut).for_each(|branch| self.mark(branch));
            }
        }
    }

    /// Gives the marked steps their definitions and defaults.
    pub fn bind(&self, steps: &mut [Step]) {
        let mut waiting: Vec<&mut Step> = steps.iter_mut().collect();
        while let Some(step) = waiting.pop() {
            if let Op::Own(own) = &mut step.op
                && let Some(definition) = self.find(&own.written_name)
            {
                own.bind(definition);
            }
            waiting.extend(step.children_mut());
        }
    }
}
