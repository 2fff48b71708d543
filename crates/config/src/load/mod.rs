//! From files and overrides to a checked config.

pub mod analysis;
pub mod files;
pub mod language;
pub mod layer;
pub mod phases;

use crate::diagnostic::{ConfigError, Diagnostic, Report};
use crate::graph::{KeyPath, Problem, limits};
use crate::model::{Config, VERSION};
use crate::schema::short_form;
use crate::schema::spelling::is_same_name;
use crate::schema::validate::Validator;
use crate::syntax::tree::{Entry, Item, Span, Tree};
use crate::syntax::{text, yaml};
use crate::variables::choices::{Choice, Choices};
use files::Unsaved;
use language::Language;
use phases::{Compiled, Phase, Phases, Typing};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use files::read;

const SHUFFLE: &str = "data.shuffle";
/// The keys of `data` that choose and order samples. What a layer says of them also holds for the inherited parts of a
/// mix, or its validation would get their training samples.
const FOR_ALL_PARTS: [&str; 9] =
    ["only", "where", "split", "windows", "limit", "shuffle", "weights", "repeats", "shuffle buffer"];

#[derive(Clone, Debug)]
pub enum Layer {
    File(PathBuf),
    Built(Box<Config>),
    /// A program's own mapping, as JSON.
    Mapping(String),
    Text {
        name: String,
        text: String,
    },
    /// The value is YAML.
    Override {
        path: String,
        value: String,
    },
}

pub struct Loaded {
    pub config: Config,
    /// For each combination in turn, from epoch 0 on. There is one, unless a variable changes.
    pub phases: Vec<Phase>,
    pub choices: Choices,
    pub language: Language,
    pub warnings: Vec<Diagnostic>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
    /// The inherited keys of `data` that a layer's `shuffle: false` took away.
    pub dropped_sampling: Vec<&'static str>,
    /// `data` and `outputs`, before their variables were filled in.
    written: Vec<Entry>,
}

impl Loaded {
    /// Puts the variables of `data` and `outputs` back into `config` as JSON.
    pub fn restore_variables(&self, config: &mut serde_json::Value) {
        for Entry { key, value, .. } in self.written.iter().filter(|_| self.config.variables.is_some()) {
            config[key] = phases::overlaid(config[key].take(), value);
        }
    }

    /// With the first value of each variable that changes from batch to batch.
    pub fn phase(&self, epoch: u64) -> &Phase {
        self.phase_in(0, epoch)
    }

    /// That of one batch.
    pub fn chosen_phase(&self, choice: Choice, seed: u64, epoch: u64) -> &Phase {
        self.phase_in(self.choices.combination(choice, seed, epoch), epoch)
    }

    fn phase_in(&self, combination: usize, epoch: u64) -> &Phase {
        let is_begun = |phase: &Phase| (phase.combination, phase.first_epoch) <= (combination, epoch);
        &self.phases[self.phases.partition_point(is_begun) - 1]
    }
}

#[derive(Default)]
struct Stack {
    language: Language,
    report: Report,
    tree: Option<Tree>,
    /// The files that are being read, to find cycles.
    chain: Vec<PathBuf>,
    files: Vec<PathBuf>,
    /// Of each file, by its number in spans.
    folders: HashMap<usize, PathBuf>,
    written: Vec<Entry>,
    broken: Vec<KeyPath>,
    dropped_sampling: Vec<&'static str>,
    /// Something was lost that later checks rest on.
    is_incomplete: bool,
    /// Only in an editor.
    unsaved: Option<Unsaved>,
    /// Only in an editor.
    typing: Option<OnceCell<Typing>>,
}

impl Stack {
    fn fail(&mut self, stage: &'static str, span: Span, message: String, fix: &str) {
        self.report.error(stage, span, message, fix);
        self.is_incomplete = true;
    }

    fn add_file(&mut self, path: &Path, named_at: Option<Span>) {
        let name = path.display().to_string();
        let identity = files::identity(path);
        self.files.push(identity.clone());
        let content = match &self.unsaved {
            Some(unsaved) => files::read_in_editor(&identity, unsaved),
            None => read(path),
        };
        let text = match content {
            _ if self.chain.contains(&identity) => {
                Err(("it inherits from itself, in a cycle".to_string(), "remove one `inherit` of the cycle"))
            }
            _ if self.files.len() > limits::CONFIG_FILES => {
                Err((format!("it is past the limit of {} files in a config", limits::CONFIG_FILES), "inherit less"))
            }
            text => text,
        };
        match text {
            Ok(text) => {
                self.chain.push(identity);
                self.add_text(&name, &text, path.parent().unwrap_or(Path::new("")));
                self.chain.pop();
            }
            Err((reason, fix)) => {
                let span = named_at.unwrap_or_else(|| self.report.add_text(&name, ""));
                self.fail("layer", span, format!("cannot read `{name}`: {reason}"), fix);
            }
        }
    }

    fn parse(&mut self, text: &str, is_json: bool, start: Span, span_of_all: Option<Span>) -> Option<Tree> {
        let fail = |(span, problem): (Span, Problem)| {
            self.fail("syntax", span_of_all.unwrap_or(span), problem.message, &problem.fix)
        };
        yaml::parse(text, is_json, start).map_err(fail).ok()
    }

    fn add_text(&mut self, name: &str, text: &str, folder: &Path) {
        let start = self.report.add_text(name, text);
        self.folders.insert(start.file, folder.into());
        if let Some(tree) = self.parse(text, yaml::is_json(name), start, None) {
            self.add_tree(tree, start, folder);
        }
    }

    fn add_mapping(&mut self, json: &str) {
        let start = self.report.next_start();
        let Ok(mut tree) = yaml::parse(json, false, start) else {
            return self.add_text("<config>", json, Path::new(""));
        };
        let mut paths = Vec::new();
        yaml::move_to_paths(&mut tree, "config".to_string(), start, &mut paths);
        self.report.add_text("<config>", &paths.join("\n"));
        self.folders.insert(start.file, PathBuf::new());
        self.add_tree(tree, start, Path::new(""));
    }

    fn add_built(&mut self, config: &Config) {
        let (tree, paths) = yaml::tree_of(config, self.report.next_start());
        self.report.add_text("<config>", &paths);
        let start = tree.span;
        self.add_tree(tree, start, Path::new(""));
    }

    fn add_tree(&mut self, mut tree: Tree, start: Span, folder: &Path) {
        if tree.is_null() {
            let fix = "add `steps`, or `dest size` for cropping";
            return self.fail("structure", start, "the config is empty".into(), fix);
        }
        let is_newer = |version: &&Tree| version.number().is_some_and(|number| number > VERSION.into());
        if let Some(version) = tree.get("version").filter(is_newer) {
            let given = version.to_json();
            let message = format!("this config has version {given}, and this augspec reads up to version {VERSION}");
            return self.fail("structure", version.span, message, "upgrade augspec");
        }
        let broken = self.validate(&mut tree, true);
        self.report.mark_as_in_schema(start.file);
        tree.take("$schema");
        let inherit = tree.take("inherit");
        let set = tree.take("set");
        let bases =
            inherit.iter().flat_map(|one| if one.text().is_some() { std::slice::from_ref(one) } else { one.items() });
        for base in bases {
            self.add_file(&folder.join(base.text().unwrap_or_default()), Some(base.span));
        }
        if tree.get("steps").is_some() {
            self.broken = broken;
        }
        let says_so = |value: Option<&Tree>| value.is_some_and(|value| matches!(value.item, Item::Bool(false)));
        if says_so(tree.get("data").and_then(|data| data.get("shuffle")))
            || says_so(set.as_ref().and_then(|set| set.get(SHUFFLE)))
        {
            self.drop_sampling();
        }
        for entry in tree.get("data").into_iter().flat_map(Tree::entries) {
            self.parts_with(&entry.key)
                .filter_map(|part| part.value.get_mut(&entry.key))
                .for_each(|own| layer::merge(own, entry.value.clone()));
        }
        match &mut self.tree {
            Some(base) => layer::merge(base, tree),
            None => self.tree = Some(tree),
        }
        set.iter().flat_map(Tree::entries).for_each(|entry| self.set(entry.clone()));
    }

    /// A layer that turns shuffling off is for validation, which wants each sample once, and in order.
    fn drop_sampling(&mut self) {
        if let Some(data) = self.tree.as_mut().and_then(|tree| tree.get_mut("data")) {
            let keys = ["weights", "repeats", "shuffle buffer", "shard size", "groups"];
            self.dropped_sampling.extend(keys.into_iter().filter(|key| data.take(key).is_some()));
            phases::with_parts(data, &|part| keys.iter().for_each(|key| _ = part.take(key)));
        }
    }

    /// The parts of the mix so far that have that key, if it is one of `FOR_ALL_PARTS`.
    fn parts_with(&mut self, key: &str) -> impl Iterator<Item = &mut Entry> {
        let mix = self.tree.as_mut().and_then(|tree| tree.get_mut("data")?.get_mut("mix"));
        let parts = mix.filter(|_| FOR_ALL_PARTS.contains(&key)).into_iter().flat_map(Tree::entries_mut);
        parts.filter(move |part| part.value.get(key).is_some())
    }

    /// Returns the steps that are broken.
    fn validate(&mut self, tree: &mut Tree, partial: bool) -> Vec<KeyPath> {
        let keys = |tree: &Tree| tree.entries().iter().map(|entry| entry.key.clone()).collect::<Vec<_>>();
        let before = keys(tree);
        let mut validator = Validator::new(&mut self.report, self.language.step_schema(), partial);
        // Another layer may still bring `variables`.
        validator.allows_variables = partial || tree.get("variables").is_some();
        let is_valid = validator.check_config(tree);
        let after = keys(tree);
        // Types can be checked without these, but not without the others.
        let is_harmless = |key: &String| ["seed", "outputs", "keep", "data"].contains(&key.as_str());
        let is_lost = |key: &String| !after.iter().any(|kept| is_same_name(key, kept));
        let lacks_much = before.is_empty() || before.iter().any(|key| is_lost(key) && !is_harmless(key));
        self.is_incomplete |= !is_valid && lacks_much;
        validator.broken
    }

    fn set(&mut self, entry: Entry) {
        if let Some(path) = entry.key.strip_prefix("data.") {
            let parts = self.parts_with(path.split('.').next().unwrap_or(path));
            let keys: Vec<String> = parts.map(|part| format!("data.mix.{}.{path}", part.key)).collect();
            keys.into_iter().for_each(|key| self.set(Entry { key, ..entry.clone() }));
        }
        // A path into a broken step would only give a second error.
        let is_clouded = self.is_incomplete || !self.broken.is_empty();
        if let Some(tree) = self.tree.as_mut() {
            let mut unheard = Report::default();
            let report = if is_clouded { &mut unheard } else { &mut self.report };
            layer::set(tree, entry, self.language.step_schema(), report);
        }
    }

    fn add_override(&mut self, path: &str, value: &str) {
        let start = self.report.add_text("--set", &format!("{path}={value}"));
        let span = Span { width: path.chars().count(), ..start };
        let value_span = Span { column: span.width + 1, width: value.chars().count(), ..start };
        if let Some(mut value) = self.parse(value, false, start, Some(value_span)) {
            value.move_to(value_span);
            self.set(Entry { key: path.to_string(), span, value });
        }
    }

    fn compile(&mut self) -> Option<Compiled> {
        let mut tree = self.tree.take().filter(|tree| matches!(tree.item, Item::Map(_)))?;
        let mut broken = self.validate(&mut tree, self.is_incomplete);
        broken.append(&mut self.broken);
        if self.is_incomplete {
            return None;
        }
        let fail = |(span, problem): (Span, Problem)| self.fail("structure", span, problem.message, &problem.fix);
        short_form::check(&tree).map_err(fail).ok()?;
        self.written = ["data", "outputs"].iter().filter_map(|key| tree.entry(key)).cloned().collect();
        // Where the input lies depends on the file that named it, which a saved config no longer knows.
        for data in self.written.iter_mut().filter(|entry| entry.key == "data") {
            phases::with_parts(&mut data.value, &|section| _ = section.take("input"));
        }
        let Stack { folders, language, report, typing, .. } = self;
        Phases { tree, folders, language, broken: &broken, report, typing: typing.as_ref() }.compile()
    }
}

pub fn load(layers: &[Layer], language: Language) -> Result<Loaded, ConfigError> {
    if layers.iter().all(|layer| matches!(layer, Layer::Override { .. })) {
        return Err(ConfigError::about("<config>", "no config was given".into(), "give a file or a text"));
    }
    let mut stack = Stack { language, ..Stack::default() };
    let stops_shuffling = |layer: &Layer| matches!(layer, Layer::Override { path, value } if path == SHUFFLE && value.trim().eq_ignore_ascii_case("false"));
    // All overrides count as one layer.
    let first_override = layers.iter().position(|layer| matches!(layer, Layer::Override { .. }));
    for (place, layer) in layers.iter().enumerate() {
        if Some(place) == first_override && layers.iter().any(stops_shuffling) {
            stack.drop_sampling();
        }
        match layer {
            Layer::File(path) => stack.add_file(path, None),
            Layer::Mapping(json) => stack.add_mapping(json),
            Layer::Built(config) => stack.add_built(config),
            Layer::Text { name, text } => stack.add_text(name, &text::tidy(text), Path::new("")),
            Layer::Override { path, value } => stack.add_override(path, value),
        }
    }
    let compiled = stack.compile().filter(|_| stack.report.errors == 0);
    let diagnostics = stack.report.finish();
    match compiled {
        Some((config, phases, choices)) => {
            let Stack { language, files, written, dropped_sampling, .. } = stack;
            Ok(Loaded { config, phases, choices, language, warnings: diagnostics, files, dropped_sampling, written })
        }
        None => Err(ConfigError { diagnostics }),
    }
}
