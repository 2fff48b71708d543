//! From a layered config to a graph for each stretch of epochs in which its variables stay the same.

use super::language::Language;
use crate::diagnostic::Report;
use crate::graph::{Extent, FieldType, Graph, KeyPath, Kind, Problem};
use crate::model::Config;
use crate::model::compile::compile;
use crate::schema::short_form;
use crate::schema::validate::Validator;
use crate::syntax::tree::Tree;
use crate::variables::{Variables, is_reference};
use serde_json::Value as Json;
use std::collections::HashMap;

pub struct Phase {
    pub first_epoch: u64,
    /// With its variables filled in.
    pub config: Config,
    pub graph: Graph,
    /// `file:line:column` of each step, by its key.
    pub places: HashMap<u64, String>,
}

pub struct Phases<'a> {
    /// Checked, except where it uses variables.
    pub tree: &'a Tree,
    pub language: &'a Language,
    pub broken: &'a [KeyPath],
    pub report: &'a mut Report,
}

impl Phases<'_> {
    /// `tree` has no variables in its steps. What is found goes to `found`.
    fn phase(&self, mut tree: Tree, first_epoch: u64, found: &mut Report) -> Option<Phase> {
        let mut validator = Validator::new(found, self.language.step_schema(), false);
        if !validator.check_config(&mut tree) {
            return None;
        }
        let broken = [self.broken, &validator.broken].concat();
        let mut marked = tree.clone();
        marked.take("variables");
        marked.get_mut("steps").into_iter().for_each(|steps| self.language.mark(steps));
        let config = serde_json::from_value::<Config>(marked.to_json());
        let mut config = config
            .map_err(|error| found.error("structure", tree.span, error.to_string(), "correct that value"))
            .ok()?;
        self.language.bind(&mut config.steps);
        let (graph, problems) = compile(&mut config, broken);
        let top = tree.entry(short_form::MAIN_KEY).map_or(tree.span, |entry| entry.span);
        let locate = |path: &KeyPath| tree.locate(path, top);
        problems.into_iter().for_each(|problem| found.problem((locate(&problem.path), problem)));
        let places = graph.all_nodes().map(|node| (node.key, self.report.place(locate(&node.path)))).collect();
        Some(Phase { first_epoch, config, graph, places })
    }

    /// The config as it was written, and its phases. `None` if it has errors.
    pub fn compile(self) -> Option<(Config, Vec<Phase>)> {
        let (Some(section), Some(steps)) = (self.tree.get("variables"), self.tree.get("steps")) else {
            let mut found = Report::default();
            let phase = self.phase(self.tree.clone(), 0, &mut found);
            self.report.adopt(found, "");
            let unused = self.tree.get("variables").and_then(|section| Variables::read(section).ok());
            unused.iter().flat_map(Variables::unused).for_each(|placed| self.report.problem(placed));
            return phase.map(|phase| (phase.config.clone(), vec![phase]));
        };
        let mut variables = Variables::read(section).map_err(|placed| self.report.problem(placed)).ok()?;
        let mut phases = Vec::<Phase>::new();
        let mut epochs = vec![0];
        let mut warnings = Report::default();
        while let Some(epoch) = epochs.pop() {
            let mut found = Report::default();
            let phase = self.phase_at(epoch, steps, &mut variables, phases.first(), &mut found);
            if found.errors > 0 || phase.is_none() {
                let when = if variables.has_schedule() { format!(", at epoch {epoch}") } else { String::new() };
                self.report.adopt(found, &when);
                return None;
            }
            if epoch == 0 {
                let changes = variables.changes().map_err(|placed| self.report.problem(placed)).ok()?;
                epochs.extend(changes.into_iter().rev());
            }
            phases.extend(phase.filter(|phase| phases.last().is_none_or(|last| last.config != phase.config)));
            // A ramp from 0 passes through values that look like slips. The last ones hold for ever.
            warnings = found;
        }
        self.report.adopt(warnings, "");
        variables.unused().for_each(|placed| self.report.problem(placed));
        let written =
            as_written(&phases, section, steps).map_err(|problem| self.report.problem((steps.span, problem))).ok()?;
        Some((written, phases))
    }

    fn phase_at(
        &self,
        epoch: u64,
        steps: &Tree,
        variables: &mut Variables,
        first: Option<&Phase>,
        found: &mut Report,
    ) -> Option<Phase> {
        let mut tree = self.tree.clone();
        let mut checks = Report::default();
        *tree.get_mut("steps")? = variables.filled_in(steps, epoch).map_err(|placed| found.problem(placed)).ok()?;
        let phase = self.phase(tree, epoch, &mut checks);
        // The editor cannot know a variable's value, so whatever is wrong with it is no fault of structure.
        found.adopt(checks.into_type_stage(), "");
        if let Some(problem) =
            first.zip(phase.as_ref()).and_then(|(first, now)| changed_output(&first.graph, &now.graph))
        {
            found.problem((self.tree.entry("variables")?.span, problem));
        }
        phase
    }
}

/// What of a type must hold in every epoch.
fn lasting(field: &FieldType) -> FieldType {
    let channels = if field.kind == Kind::Patches { 0 } else { field.channels };
    FieldType {
        extent: Extent::Open,
        axes: vec![0; field.axes.len()],
        channels,
        before_normalising: Vec::new(),
        ..field.clone()
    }
}

fn changed_output(first: &Graph, now: &Graph) -> Option<Problem> {
    let place = (0..first.outputs.len().max(now.outputs.len())).find(|&place| {
        let [first, now] =
            [first, now].map(|graph| graph.outputs.get(place).map(|spec| (&spec.name, lasting(&spec.field))));
        first != now
    })?;
    let [first, now] = [first, now].map(|graph| {
        graph.outputs.get(place).map_or("nothing".to_string(), |spec| format!("`{}`, {}", spec.name, spec.field))
    });
    Some(Problem::new(
        format!("an output is {first} at first, and {now}"),
        "let a schedule change sizes and values, and no other type",
    ))
}

/// `loaded`, with the variables of `written` back in their places.
fn overlaid(loaded: Json, written: &Tree) -> Json {
    let uses_variables = |tree: &Tree| tree.find(&|inner| inner.text().is_some_and(is_reference)).is_some();
    match loaded {
        _ if !uses_variables(written) => loaded,
        Json::Object(keys) if !written.entries().is_empty() && !written.get("name").is_some_and(uses_variables) => keys
            .into_iter()
            .map(|(key, value)| (key.clone(), written.get(&key).into_iter().fold(value, overlaid)))
            .collect(),
        Json::Array(items) if items.len() == written.items().len() => {
            items.into_iter().zip(written.items()).map(|(item, written)| overlaid(item, written)).collect()
        }
        _ => written.to_json(),
    }
}

/// The first phase's config, whose steps remember their variables.
fn as_written(phases: &[Phase], section: &Tree, steps: &Tree) -> Result<Config, Problem> {
    let mut config = phases[0].config.clone();
    if steps.text().is_some() {
        // All of `steps` is one variable, so nothing is left to name it.
        let scheduled =
            Problem::new("a schedule cannot stand for all of `steps`", "put it in a `sequence`, as that one's `steps`");
        return if phases.len() > 1 { Err(scheduled) } else { Ok(config) };
    }
    config.variables = Some(section.entries().iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect());
    for (step, written) in config.steps.iter_mut().zip(steps.items()) {
        let loaded = serde_json::to_value(&*step).unwrap_or_default();
        step.written = Some(Box::new([overlaid(loaded.clone(), written), loaded]));
    }
    Ok(config)
}
