//! A config in the making: its text, and what augspec's checks say of it.

use super::step::Step;
use crate::config::diagnostic::ConfigError;
use crate::config::language::Language;
use crate::config::load::{Layer, Loaded, load};
use crate::config::own::{OwnStep, Signature};
use crate::config::yaml::inline;
use crate::graph::{StepCall, StepError};
use serde_json::{Map, Value as Json, json};
use std::sync::Arc;

/// Fields by name, in the words of `inputs` or `outputs`.
pub type Fields = Map<String, Json>;

/// An own step, for checking types only.
struct StandIn(Signature);

impl OwnStep for StandIn {
    fn signature(&self) -> Signature {
        self.0.clone()
    }

    fn apply(&self, _: &mut StepCall) -> Result<(), StepError> {
        Err("a draft is never run".into())
    }
}

pub fn section(name: &str, fields: &Fields) -> Vec<String> {
    let line = |(field, keys): (&String, &Json)| format!("  {}: {}", inline(&field.as_str().into()), inline(keys));
    (!fields.is_empty()).then(|| format!("{name}:")).into_iter().chain(fields.iter().map(line)).collect()
}

pub fn steps_section(steps: &[Step]) -> Vec<String> {
    let mut lines = vec![if steps.is_empty() { "steps: []" } else { "steps:" }.to_string()];
    steps.iter().for_each(|step| step.write(2, &mut lines));
    lines
}

/// `own` has the signatures of the own steps.
pub fn compile(lines: &[String], own: &[Json]) -> Result<Loaded, ConfigError> {
    let signatures = own.iter().filter_map(|signature| serde_json::from_value(signature.clone()).ok());
    let steps: Vec<_> = signatures.map(|signature| Arc::new(StandIn(signature)) as Arc<dyn OwnStep>).collect();
    load(&[Layer::Text { name: "<config>".to_string(), text: lines.join("\n") }], Language::new(&steps)?)
}

/// For its types. Sizes may differ between samples.
pub fn check(inputs: &Fields, steps: &[Step], own: &[Json]) -> Result<Loaded, ConfigError> {
    let lines = [section("inputs", inputs), steps_section(steps)].concat();
    compile(&lines, own).or_else(|_| {
        let rasters =
            inputs.iter().filter(|(_, input)| ["image", "mask", "map"].iter().any(|kind| input["kind"] == *kind));
        let unstacked = rasters.map(|(name, _)| (name.clone(), json!({"stack": false}))).collect();
        compile(&[lines, section("outputs", &unstacked)].concat(), own)
    })
}
