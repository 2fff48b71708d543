//! What `data` adds to the inputs, and its keys that cannot work with the rest of a config.

use super::raster_checks::{check_bands, check_coverage};
use super::{CROWD, Crowds, Data, LabelFormat, Lines, Metadata, Missing, Repeats, SourceOptions};
use crate::array::DType;
use crate::graph::problem::Key;
use crate::graph::{Action, FieldType, Graph, Kind, LABEL, Node, Problem, Types, WayBack};
use crate::model::fields::Input;
use crate::ops::compile::unknown_field;
use crate::plan::field::annotations::Detail;
use indexmap::IndexMap;
use std::collections::HashSet;

fn lack_of_matrix(graph: &Graph, name: &str) -> Option<String> {
    let is_obstacle = |node: &&Node| matches!(&node.action, Action::Operator { operator, .. } if operator.way_back() != WayBack::Matrix);
    match (graph.first_picture(), graph.all_nodes().find(is_obstacle)) {
        (None, _) => Some(format!("`{name}` needs a picture among the outputs")),
        (_, step) => step.map(|step| format!("after `{}` no matrix leads back to the input", step.label)),
    }
}

impl Data {
    /// Adds the fields that `labels`, `source` and `crowds` make.
    pub(crate) fn declare_fields(&self, inputs: &mut IndexMap<String, Input>) {
        self.parts().for_each(|(.., data)| data.declare_fields(inputs));
        let label = Input { kind: Kind::Label, ..Input::default() };
        if self.labels.is_some() || self.source.contains_key(LABEL) {
            inputs.entry(LABEL.to_string()).or_insert(label.clone());
        }
        for name in self.source.keys().filter(|name| self.keeps_crowds(name)) {
            if inputs.get(name).is_some_and(|input| input.kind.is_annotation() && input.of.is_none()) {
                let flags = Input { dtype: Some(DType::I64), of: Some(name.clone()), ..label.clone() };
                inputs.entry(format!("{name}{CROWD}")).or_insert(flags);
            }
        }
    }

    /// Those of a list that get a number. labelme's own lists start with the label of regions that have no class.
    #[doc(hidden)]
    pub fn numbered_classes(&self, mut names: Vec<String>) -> Vec<String> {
        if self.source.values().any(|source| source.options().format == Some(LabelFormat::Labelme)) {
            names.retain(|name| name != "__ignore__");
        }
        names
    }

    /// Gives the labels their count of classes, if the config lists the names.
    fn count_classes(&self, inputs: &mut Types) -> Option<Problem> {
        let names = self.numbered_classes(self.classes.as_ref()?.names()?);
        let problem = |message: String, fix: &str| Some(Problem::new(message, fix).at("classes"));
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return problem(format!("the class `{name}` is listed twice"), "list each class once");
        }
        if names.is_empty() {
            return problem("the list of classes is empty".into(), "name each class, or write `auto`");
        }
        for name in self.class_fields(inputs).into_iter().filter(|name| !self.is_filled(name)) {
            let count = *inputs[&name].classes.get_or_insert(names.len());
            if count != names.len() {
                let message = format!("`{name}` has `classes: {count}`, but this lists {}", names.len());
                return problem(message, "correct the list, or remove the input's `classes`");
            }
        }
        None
    }

    fn check_crowds(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let SourceOptions { path, format, crowds, .. } = self.source[name].options();
        let crowds = crowds?;
        let flags = format!("{name}{CROWD}");
        let is_taken =
            inputs.get(&flags).is_some_and(|field| field.kind != Kind::Label || field.of.as_ref() != Some(name));
        let problem = match format {
            None | Some(LabelFormat::Yolo) => Problem::new(
                "`crowds` needs a `format` that marks them, such as `coco`",
                "remove it, or set such a format",
            ),
            _ if self.crowds_in(&path) != Some(crowds) => {
                Problem::new("another source reads the same files with other `crowds`", "give both the same")
            }
            _ if crowds == Crowds::Keep && is_taken => {
                Problem::new(format!("the field `{flags}` is made for `{name}`"), "rename yours")
            }
            _ => return None,
        };
        Some(problem.at("crowds"))
    }

    fn check_lines(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let SourceOptions { path, format, lines: own, .. } = self.source[name].options();
        if format != Some(LabelFormat::Yolo) {
            let problem = Problem::new("`lines` is only for `format: yolo`", "remove it, or set that format");
            return own.map(|_| problem.at("lines"));
        }
        let lines = self.lines_in(&path)?;
        if own.is_some_and(|own| own != lines) {
            let message = format!("another source reads the same files with `lines: {}`", lines.name());
            return Some(Problem::new(message, "give both the same").at("lines"));
        }
        let (other, field) = self.filled_by(name, inputs).find(|(_, field)| !lines.give(field.kind))?;
        let wanted = if field.kind.detail() == Detail::Outline { Lines::Polygons } else { Lines::Poses };
        let problem = Problem::new(
            format!("lines of {} cannot fill `{other}`", lines.name()),
            format!("use `lines: {}`, or remove `{other}`", wanted.name()),
        );
        Some(if own.is_some() { problem.at("lines") } else { problem })
    }

    fn check_format(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let problem = |message: &str, fix: &str| Some(Problem::new(message, fix).at("format"));
        let (format, lines) = match self.source[name].options().format? {
            _ if inputs.get(name)?.volume.is_some() => {
                return problem("these files describe pictures, and the field is a volume", "give it a mask's files");
            }
            _ if inputs.get(name)?.is_clip => {
                return problem("these files describe single pictures, and the field has `frames`", "give it arrays");
            }
            LabelFormat::Voc => ("VOC", Lines::Boxes),
            LabelFormat::Dota => ("DOTA", Lines::Oriented),
            LabelFormat::CocoPanoptic if inputs[name].is_mask_of_ids() && inputs[name].fill.is_none() => {
                let fix = format!("add the id for them to `inputs.{name}`, as in `fill: 255`");
                return problem("these files leave some pixels without a class", &fix);
            }
            LabelFormat::CocoPanoptic => {
                let (other, _) = self.filled_by(name, inputs).find(|(_, field)| field.kind == Kind::Keypoints)?;
                let fix = format!("remove `{other}`, or give it another source");
                return problem(&format!("these files hold segments, and cannot fill `{other}`"), &fix);
            }
            LabelFormat::Yolo | LabelFormat::Coco | LabelFormat::Labelme => return None,
        };
        let (other, _) = self.filled_by(name, inputs).find(|(_, field)| !lines.give(field.kind))?;
        let message = format!("{format}'s files hold boxes and their classes, and cannot fill `{other}`");
        problem(&message, &format!("remove `{other}`, or give it another source"))
    }

    /// A source's own field, and those of it that have no source.
    fn filled_by<'a>(&self, name: &String, inputs: &'a Types) -> impl Iterator<Item = (&'a String, &'a FieldType)> {
        inputs.iter().filter(move |(other, field)| {
            *other == name || (field.of.as_ref() == Some(name) && !self.source.contains_key(*other))
        })
    }

    /// Whether the source suits the kind of its field.
    fn check_kind(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let source = &self.source[name];
        let SourceOptions { path, format, missing, pattern, separator, .. } = source.options();
        Some(match inputs.get(name).map(|field| field.kind) {
            None => unknown_field(name, inputs),
            _ if format == Some(LabelFormat::Coco) && path.is_empty() => {
                Problem::new("`path` is missing", "name COCO's file, as in `path: annotations.json`")
            }
            _ if pattern.is_some_and(|pattern| !pattern.contains('*')) => {
                Problem::new("the pattern has no place for the cell", "mark it with `*`, as in `images/*`")
                    .at("pattern")
            }
            Some(kind) if separator.is_some() && (kind != Kind::Label || inputs[name].of.is_some()) => {
                Problem::new("`separator` is for a label of the whole sample", "remove it").at("separator")
            }
            Some(kind)
                if source.columns().is_some_and(|names| names.is_empty() || kind.is_raster() || kind == Kind::Text) =>
            {
                Problem::new(format!("this list of columns cannot fill `{name}`"), "name one column")
            }
            Some(kind) if kind.is_annotation() => {
                let labels = self.filled_by(name, inputs).filter(|(_, field)| field.kind == Kind::Label);
                let (second, _) = format.and(labels.filter(|(label, _)| !self.is_crowd_field(label)).nth(1))?;
                let message =
                    format!("these files give one label for each object, its class, and `{second}` is a second");
                Problem::new(message, format!("remove `{second}`, or give it a source of its own"))
            }
            _ if inputs[name].is_mask_of_ids() && format.is_some_and(LabelFormat::paints_classes) => return None,
            Some(Kind::Mask) if format.is_some() => {
                let message = format!("these files give a mask only for each of their objects, and not `{name}` alone");
                Problem::new(message, "give this source to boxes or polygons, and declare the mask `of` them")
                    .at("format")
            }
            _ if format.is_some() => {
                let message = format!("`format` is for boxes, polygons, keypoints and masks, and `{name}` is none");
                Problem::new(message, "remove it").at("format")
            }
            Some(kind) if missing == Missing::Empty && kind != Kind::Text => {
                Problem::new("only boxes, polygons, keypoints and text can be `empty`", "use `skip` or `error`")
                    .at("missing")
            }
            _ => return None,
        })
    }

    /// It also gives the labels their count of classes.
    pub(crate) fn check(&self, inputs: &mut Types) -> Vec<Problem> {
        let mut problems = self.check_mix(inputs);
        problems.extend(self.in_each_part(|data| data.check_reading(&mut inputs.clone())));
        problems.extend(self.check_reading(inputs));
        problems.into_iter().map(|problem| problem.at("data")).collect()
    }

    /// What is wrong with the parts' own keys. Their other keys are checked where they stand.
    fn in_each_part(&self, check: impl Fn(&Data) -> Vec<Problem>) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (name, part, data) in self.parts() {
            let is_own = |problem: &Problem| matches!(problem.path.0.first(), Some(Key::Name(key)) if part.keys.contains_key(key));
            problems.extend(check(&data).into_iter().filter(is_own).map(|problem| problem.at(name).at("mix")));
        }
        problems
    }

    fn check_reading(&self, inputs: &mut Types) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.count_classes(inputs));
        problems.extend(self.check_remote());
        if self.labels.is_some() && inputs[LABEL].kind != Kind::Label {
            let message = "`labels` fills the field `label`, which is of another kind";
            problems.push(Problem::new(message, "rename that input").at("labels"));
        }
        problems.extend(self.split.as_ref().and_then(|split| Some(split.options().check()?.at("split"))));
        for name in self.source.keys() {
            let of_format = self.check_crowds(name, inputs).or_else(|| self.check_format(name, inputs));
            let of_kind = self.check_kind(name, inputs).or_else(|| check_bands(name, &self.source[name], inputs));
            let found = [self.check_lines(name, inputs), of_format, of_kind];
            problems.extend(found.into_iter().flatten().map(|problem| problem.at(name).at("source")));
        }
        problems
    }

    /// For a config with a variable `by aspect`.
    pub(crate) fn check_buckets(&self, graph: &Graph) -> Option<Problem> {
        let has_windows = self.windows.is_some() || self.parts().any(|(.., data)| data.windows.is_some());
        let (key, message, fix) = if self.groups.is_some() {
            (
                "groups",
                "a group's samples may lie in several buckets, and a batch comes from one",
                "remove `groups` or `by aspect`",
            )
        } else if has_windows {
            (
                "windows",
                "windows all have one shape, so there is nothing to put into buckets",
                "remove `windows` or `by aspect`",
            )
        } else if graph.has_volumes() {
            return Some(
                Problem::new("`by aspect` goes by a picture, and not by a volume", "remove it").at("variables"),
            );
        } else if graph.inputs.values().all(|field| !field.kind.is_raster()) {
            return Some(Problem::new("`by aspect` goes by a picture", "declare an image in `inputs`").at("variables"));
        } else {
            return None;
        };
        Some(Problem::new(message, fix).at(key).at("data"))
    }

    fn check_groups(&self, has_class: bool) -> Option<Problem> {
        let groups = self.groups.as_ref()?;
        let rivals = [
            ("mix", self.mix.is_some()),
            ("weights", self.weights.is_some()),
            ("shuffle buffer", self.shuffle_buffer.is_some()),
            ("together", self.repeats.is_some_and(|repeats| repeats.options().together)),
        ];
        if let Some((key, _)) = rivals.iter().find(|(_, is_set)| *is_set) {
            let message = format!("`groups` draws each batch from all over one dataset, so it cannot follow `{key}`");
            return Some(Problem::new(message, "remove one of them"));
        }
        let fix = "set `labels: folders`, declare `label: {kind: label}` in `inputs`, or name a column in `by`";
        (groups.by == LABEL && !has_class).then(|| Problem::new("these groups need one `label` for each sample", fix))
    }

    pub(crate) fn check_sampling(&self, graph: &Graph) -> Vec<Problem> {
        let problems = [self.check_order(graph), self.in_each_part(|data| data.check_order(graph))];
        problems.into_iter().flatten().map(|problem| problem.at("data")).collect()
    }

    fn check_order(&self, graph: &Graph) -> Vec<Problem> {
        let has_class = graph.inputs.get(LABEL).is_some_and(|field| field.kind == Kind::Label && field.of.is_none());
        let mut problems = Vec::from_iter(self.check_groups(has_class).map(|problem| problem.at("groups")));
        let coverage = self.windows.as_ref().and_then(|windows| windows.coverage.as_ref());
        problems.extend(
            coverage.and_then(|coverage| Some(check_coverage(coverage, &graph.inputs)?.at("where").at("windows"))),
        );
        for (key, size) in
            self.windows.iter().flat_map(|windows| [("size", Some(windows.size)), ("stride", windows.stride)])
        {
            let suits =
                size.map(|size| if graph.has_volumes() { size.of_volume().map(drop) } else { size.check_flat() });
            problems.extend(suits.and_then(Result::err).map(|problem| problem.at(key).at("windows")));
        }
        let mut refuse = |key, message: &str, fix: &str| problems.push(Problem::new(message, fix).at(key));
        if self.is_balanced() && !has_class {
            let fix = "set `labels: folders`, declare `label: {kind: label}` in `inputs`, or name a column of weights";
            refuse("weights", "`balanced` needs one `label` for each sample", fix);
        }
        let is_random = self.shuffle || self.shuffle_buffer.is_some() || self.weights.is_some();
        if !is_random && self.repeats.map(Repeats::options).is_some_and(|repeats| repeats.together) {
            let message = "`together` keeps the epoch's length, so without shuffling the last samples never come";
            refuse("repeats", message, "set `shuffle: true`, or remove `together`");
        }
        if self.shard_size.is_some() && self.shuffle_buffer.is_none() {
            refuse("shard size", "`shard size` is for `shuffle buffer`", "add that, or remove it");
        }
        let pictures = || graph.inputs.iter().filter(|(_, field)| field.kind.is_raster());
        if self.windows.is_some() {
            if pictures().next().is_none() {
                refuse("windows", "there is no picture to cut into windows", "declare an image in `inputs`");
            } else if let Some((name, _)) = pictures().find(|(_, field)| field.has_known_size()) {
                let message = format!("`{name}` has a declared size, but the steps get windows of it");
                refuse("windows", &message, "remove `size` from `inputs`");
            }
        }
        for &item in self.metadata.iter().flatten() {
            let name = item.field();
            if matches!(item, Metadata::Size | Metadata::Window) && pictures().next().is_none() {
                refuse("metadata", &format!("`{name}` needs a picture"), "declare an image in `inputs`");
            } else if item == Metadata::Part && self.mix.is_none() {
                refuse("metadata", "`part` tells the parts of a mix apart, and there is no `mix`", "remove it");
            } else if item.needs_matrix()
                && let Some(message) = lack_of_matrix(graph, name)
            {
                let word = if item == Metadata::Matrix { "matrix" } else { "georeference" };
                refuse("metadata", &message, &format!("remove `{word}`, or use a config for evaluation"));
            }
        }
        problems
    }
}
