//! From a layered config to a graph for each stretch of epochs in which its variables stay the same, and in it for
//! each combination of those that change from batch to batch.

use super::language::Language;
use crate::diagnostic::Report;
use crate::graph::{Extent, FieldType, Graph, KeyPath, Kind, Problem, Types, limits};
use crate::model::Config;
use crate::model::compile::compile_with;
use crate::ops::compile::{Compiler, StepTypes};
use crate::schema::short_form;
use crate::schema::validate::Validator;
use crate::syntax::tree::{Item, Placed, Tree, wrong};
use crate::variables::choices::Choices;
use crate::variables::{Variables, is_reference};
use indexmap::IndexMap;
use serde_json::Value as Json;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::PathBuf;

pub struct Phase {
    /// Of the values that change from batch to batch.
    pub combination: usize,
    pub first_epoch: u64,
    /// With its variables filled in.
    pub config: Config,
    pub graph: Graph,
    /// `file:line:column` of each step, by its key.
    pub places: HashMap<u64, String>,
}

/// The fields at each point of the first phase, as far as its errors let the compiler tell.
#[derive(Default)]
pub struct Typing {
    pub inputs: Types,
    pub steps: Vec<StepTypes>,
}

pub struct Phases<'a> {
    /// Checked, except where it uses variables.
    pub tree: Tree,
    /// The folder of each file, by its number in spans.
    pub folders: &'a HashMap<usize, PathBuf>,
    pub language: &'a Language,
    pub broken: &'a [KeyPath],
    pub report: &'a mut Report,
    /// Only an editor asks for it.
    pub typing: Option<&'a OnceCell<Typing>>,
}

/// Does the same to `data` and to each part of its `mix`.
pub fn with_parts(data: &mut Tree, change: &dyn Fn(&mut Tree)) {
    change(data);
    data.get_mut("mix").into_iter().flat_map(Tree::entries_mut).for_each(|part| change(&mut part.value));
}

/// The config as it was written, its phases, and what chooses among them.
pub type Compiled = (Config, Vec<Phase>, Choices);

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
        let mut compiler = Compiler::new(broken);
        compiler.step_types = self.typing.filter(|typing| typing.get().is_none()).map(|_| Vec::new());
        let (graph, problems) = compile_with(&mut config, &mut compiler);
        if let Some((typing, steps)) = self.typing.zip(compiler.step_types) {
            typing.get_or_init(|| Typing { inputs: graph.inputs.clone(), steps });
        }
        let top = tree.entry(short_form::MAIN_KEY).map_or(tree.span, |entry| entry.span);
        let locate = |path: &KeyPath| tree.locate(path, top);
        problems.into_iter().for_each(|problem| found.problem((locate(&problem.path), problem)));
        let places = graph.all_nodes().map(|node| (node.key, self.report.place(locate(&node.path)))).collect();
        Some(Phase { combination: 0, first_epoch, config, graph, places })
    }

    /// An `input` starts at the folder of the file that gives it, and then holds from any working folder.
    fn anchor_inputs(&mut self) {
        let folders = self.folders;
        let anchor = |section: &mut Tree| {
            let Some(Tree { item: Item::Text(path), span }) = section.get_mut("input") else { return };
            if let Some(folder) = folders.get(&span.file).filter(|_| !path.is_empty()) {
                *path = std::path::absolute(folder.join(&path))
                    .unwrap_or(PathBuf::from(&path))
                    .to_string_lossy()
                    .into_owned();
            }
        };
        self.tree.get_mut("data").into_iter().for_each(|data| with_parts(data, &anchor));
    }

    /// `None` if it has errors.
    pub fn compile(mut self) -> Option<Compiled> {
        let written = self.tree.clone();
        let section = written.get("variables");
        let variables = section.map(Variables::read).transpose().map_err(|placed| self.report.problem(placed)).ok()?;
        let mut variables = variables.unwrap_or_default();
        for key in ["data", "outputs"].into_iter().filter(|_| section.is_some()) {
            let Some(tree) = self.tree.get_mut(key) else { continue };
            *tree = variables.filled_in_once(tree).map_err(|placed| self.report.problem(placed)).ok()?;
        }
        self.anchor_inputs();
        let (Some(section), Some(steps)) = (section, written.get("steps")) else {
            let mut found = Report::default();
            let phase = self.phase(self.tree.clone(), 0, &mut found);
            self.report.adopt(found, "");
            variables.unused().for_each(|placed| self.report.problem(placed));
            let as_written = |phase: &Phase| Config { variables: section.map(values_of), ..phase.config.clone() };
            return phase.map(|phase| (as_written(&phase), vec![phase], Choices::default()));
        };
        let mut phases = Vec::<Phase>::new();
        let mut waiting = vec![(0, 0)];
        let mut warnings = Report::default();
        while let Some((combination, epoch)) = waiting.pop() {
            variables.choose(combination);
            let mut found = Report::default();
            let phase = self.phase_at(epoch, steps, &mut variables, phases.first(), &mut found);
            let Some(phase) = phase.filter(|_| found.errors == 0) else {
                self.report.adopt(found, &variables.circumstances(epoch));
                return None;
            };
            if phases.is_empty() {
                let later = later_phases(&phase, &mut variables, section);
                waiting = later.map_err(|placed| self.report.problem(placed)).ok()?;
            }
            let is_new = epoch == 0 || phases.last().is_none_or(|last| last.config != phase.config);
            phases.extend(is_new.then_some(Phase { combination, ..phase }));
            // A ramp from 0 passes through values that look like slips. The last ones hold for ever.
            warnings = found;
        }
        self.report.adopt(warnings, "");
        variables.unused().for_each(|placed| self.report.problem(placed));
        let choices = variables.choices();
        if !choices.shapes.is_empty() {
            let first = &phases[0];
            let problem = first.config.data.check_buckets(&first.graph);
            problem
                .into_iter()
                .for_each(|problem| self.report.problem((self.tree.locate(&problem.path, section.span), problem)));
        }
        let written =
            as_written(&phases, section, steps).map_err(|problem| self.report.problem((steps.span, problem))).ok()?;
        Some((written, phases, choices))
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

/// The combination and the epoch of each phase that may follow the first, from the last one back.
fn later_phases(first: &Phase, variables: &mut Variables, section: &Tree) -> Placed<Vec<(usize, u64)>> {
    let changes = variables.changes()?;
    let combinations = variables.choices().combinations();
    let steps = first.config.all_steps().count().max(1);
    let later = (changes.len() + 1).saturating_mul(combinations) - 1;
    if steps.saturating_mul(later) > limits::SCHEDULED_STEPS {
        let (what, fix) = match combinations {
            1 => ("scheduled epochs", "use a few constant values, not a line"),
            _ => ("combinations of values", "give the variables fewer values"),
        };
        let limit = limits::SCHEDULED_STEPS;
        return wrong(
            section.span,
            format!("{steps} steps in each of {later} {what} are past the limit of {limit} in all"),
            fix,
        );
    }
    let epochs = || [0].into_iter().chain(changes.iter().copied());
    let all = (0..combinations).flat_map(|combination| epochs().map(move |epoch| (combination, epoch)));
    Ok(all.rev().take(later).collect())
}

/// What of a type must hold in every batch.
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

pub fn changed_output(first: &Graph, now: &Graph) -> Option<Problem> {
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
        "let a variable change sizes and values, and no other type",
    ))
}

/// `loaded`, with the variables of `written` back in their places.
pub fn overlaid(loaded: Json, written: &Tree) -> Json {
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

fn values_of(variables: &Tree) -> IndexMap<String, Json> {
    variables.entries().iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
}

/// The first phase's config, whose steps remember their variables.
fn as_written(phases: &[Phase], section: &Tree, steps: &Tree) -> Result<Config, Problem> {
    let mut config = phases[0].config.clone();
    if steps.text().is_some() {
        // All of `steps` is one variable, so nothing is left to name it.
        let scheduled = Problem::new(
            "a variable that changes cannot stand for all of `steps`",
            "put it in a `sequence`, as that one's `steps`",
        );
        return if phases.len() > 1 { Err(scheduled) } else { Ok(config) };
    }
    config.variables = Some(values_of(section));
    for (step, written) in config.steps.iter_mut().zip(steps.items()) {
        let loaded = serde_json::to_value(&*step).unwrap_or_default();
        step.written = Some(Box::new([overlaid(loaded.clone(), written), loaded]));
    }
    Ok(config)
}
