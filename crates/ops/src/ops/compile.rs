//! From steps to the typed graph.

use super::{OneOf, Op, SomeOf, Step, StepOptions, Views, volume};
use crate::graph::check::{check_new_name, different_sizes};
use crate::graph::distribution::{check_order, check_weights};
use crate::graph::operator::Touches;
use crate::graph::random::combine;
use crate::graph::types::either;
use crate::graph::{
    Action, AnyOperator, Check, Extent, FieldType, KeyPath, Kind, Node, Outcome, Problem, Types, counted, hash_bytes,
    limits,
};
use std::collections::HashMap;
use std::ops::Range;

/// What a container hands down to its steps.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    fields: Option<&'a [String]>,
    shared: bool,
    per_sample: bool,
    /// The epochs that the containers leave.
    epochs: Option<[u64; 2]>,
}

/// The fields around one step, even a wrong one.
pub struct StepTypes {
    pub path: KeyPath,
    pub before: Types,
    /// `None` if the step is disabled or wrong.
    pub after: Option<Types>,
    /// This step or an earlier one is wrong, so sizes and ranges may be too.
    pub is_uncertain: bool,
}

#[derive(Default)]
pub struct Compiler {
    pub problems: Vec<Problem>,
    /// An editor sets it, and gets every step in the order of writing.
    pub step_types: Option<Vec<StepTypes>>,
    /// Steps that did not parse, and stand as empty sequences.
    broken: Vec<KeyPath>,
    /// A step failed, so the types that follow are guesses.
    uncertain: bool,
    occurrences: HashMap<&'static str, u64>,
    ids: Vec<String>,
    steps: usize,
}

pub fn unknown_field(name: &str, types: &Types) -> Problem {
    Problem::unknown(format!("there is no field `{name}` here"), name, types.keys().map(String::as_str)).inferred()
}

impl Compiler {
    pub fn new(broken: Vec<KeyPath>) -> Compiler {
        Compiler { broken, ..Compiler::default() }
    }

    pub fn report(&mut self, problem: Problem) {
        if !(self.uncertain && problem.is_inferred) {
            self.problems.push(problem);
        }
    }

    fn lose_track(&mut self, types: &mut Types) {
        self.uncertain = true;
        types.values_mut().for_each(|field| field.extent = Extent::Open);
    }

    /// `path` leads to the step's keys. A step that is disabled or wrong gives no node.
    pub fn step(&mut self, step: &Step, path: KeyPath, scope: Scope, types: &mut Types) -> Option<Node> {
        let place = self.step_types.as_mut().map(|steps| {
            steps.push(StepTypes { path: path.clone(), before: types.clone(), after: None, is_uncertain: false });
            steps.len() - 1
        });
        let node = self.usable_node(step, path, scope, types);
        if let Some((steps, place)) = self.step_types.as_mut().zip(place) {
            steps[place].after = node.as_ref().map(|node| node.types_after.clone());
            steps[place].is_uncertain = self.uncertain;
        }
        node
    }

    fn usable_node(&mut self, step: &Step, path: KeyPath, scope: Scope, types: &mut Types) -> Option<Node> {
        if self.broken.iter().any(|broken| path.0.starts_with(&broken.0)) {
            self.lose_track(types);
            return None;
        }
        if !step.options.enabled {
            return None;
        }
        self.node(step, &path, scope, types)
            .map_err(|problem| (self.report(problem.under(&path)), self.lose_track(types)))
            .ok()
    }

    fn node(&mut self, step: &Step, path: &KeyPath, outer: Scope, types: &mut Types) -> Outcome<Node> {
        let options = &step.options;
        let name = step.op.name();
        self.steps += 1;
        if self.steps == limits::STEPS + 1 {
            return Err(Problem::new(format!("this is past the limit of {} steps", limits::STEPS), "use fewer steps"));
        }
        let key = self.key(step)?;
        if let Some(epochs) = options.epochs {
            check_order(epochs.map(|epoch| epoch as f64)).map_err(|problem| problem.at("epochs"))?;
        }
        let named = options.fields.as_ref().map(|fields| fields.as_slice());
        if let Some(name) = named.into_iter().flatten().find(|name| !types.contains_key(*name)) {
            return Err(unknown_field(name, types).at("fields"));
        }
        let scope = self.scope(options, path, outer)?;
        let before = types.clone();
        let action = match (&step.op, step.op.operator()) {
            (_, Some(operator)) => self.operator((&step.op, operator), path, options, scope, types)?,
            (Op::Own(own), _) => Action::Own(own.compile(named, outer.fields, types)?),
            (Op::OneOf(choice), _) => self.one_of(choice, path, scope, types)?,
            (Op::SomeOf(choice), _) => self.some_of(choice, path, scope, types)?,
            (Op::Views(views), _) => self.views(views, path, scope, types)?,
            (Op::Sequence(inner), _) => {
                Action::Sequence(self.sequence(&inner.steps, &path.name("steps"), scope, types))
            }
            _ => unreachable!("every other step is an operator"),
        };
        let label = options.id.as_ref().map_or(name.to_string(), |id| format!("{name} ({id})"));
        let chance = step.chance();
        let epochs = options.epochs;
        let shared = scope.shared;
        let mut node = Node {
            label,
            key,
            path: path.clone(),
            chance,
            epochs,
            shared,
            per_sample: false,
            waits_for_all: false,
            reads_batch: false,
            value_keys: options.values,
            action,
            types_after: Types::new(),
        };
        node.reads_batch = match &node.action {
            Action::Operator { operator, .. } => operator.reads_batch(),
            Action::Own(calls) => calls.definition.reads_batch,
            _ => node.children().iter().any(|child| child.reads_batch),
        };
        node.waits_for_all = node.reads_batch
            || matches!(node.action, Action::Own(_))
            || node.children().iter().any(|child| child.waits_for_all);
        node.per_sample = node.reads_batch && scope.per_sample;
        if options.per_sample == Some(true) && !node.reads_batch && !outer.shared {
            let idle = Problem::new("`per sample` has no effect on a step that reads no other sample", "remove it");
            self.report(idle.at("per sample").warning().under(path));
        }
        if (chance < 1.0 || epochs.is_some()) && node.stand_in().is_none() {
            let key = if chance < 1.0 { "p" } else { "epochs" };
            let whole_batch = shared || (node.reads_batch && !node.per_sample) || chance == 1.0 || chance == 0.0;
            let fix = format!("the step may be skipped, so it must keep the types; remove `{key}`");
            *types = either(types, &before, whole_batch).map_err(|problem| Problem { fix, ..problem }.at(key))?;
        }
        if node.runs() > limits::STEP_RUNS {
            let message =
                format!("with its views, this runs more than the limit of {} steps for one sample", limits::STEP_RUNS);
            return Err(Problem::new(message, "use fewer views"));
        }
        let positions = types.values().filter(|field| field.kind == Kind::Positions);
        if positions.map(FieldType::rows).fold(0, usize::saturating_add) > limits::POINTS {
            let message = format!("with its views, a sample is past the limit of {} points", limits::POINTS);
            return Err(Problem::new(message, "use fewer points or views"));
        }
        node.types_after = types.clone();
        Ok(node)
    }

    fn scope<'a>(&mut self, options: &'a StepOptions, path: &KeyPath, outer: Scope<'a>) -> Outcome<Scope<'a>> {
        let shared = options.shared || (outer.shared && options.per_sample != Some(true));
        let per_sample = options.per_sample.unwrap_or(outer.per_sample && !options.shared);
        if shared && per_sample {
            return Err(Problem::new("a step cannot be both `shared` and `per sample`", "remove one").at("per sample"));
        }
        let mut epochs = options.epochs.or(outer.epochs);
        if let (Some([first, last]), Some([from, to])) = (options.epochs, outer.epochs) {
            epochs = Some([first.max(from), last.min(to)]);
            if from <= to && (first > to || last < from) {
                let message = format!("this step never applies: its container applies only in epochs {from} to {to}");
                self.report(Problem::new(message, "let the two ranges overlap").at("epochs").warning().under(path));
            }
        }
        let fields = options.fields.as_ref().map(|fields| fields.as_slice()).or(outer.fields);
        Ok(Scope { fields, shared, per_sample, epochs })
    }

    fn key(&mut self, step: &Step) -> Outcome<u64> {
        let Some(id) = &step.options.id else {
            let occurrence = self.occurrences.entry(step.op.name()).or_default();
            *occurrence += 1;
            return Ok(combine(hash_bytes(step.op.name().as_bytes()), *occurrence));
        };
        if self.ids.contains(id) {
            return Err(Problem::new(format!("another step has the id `{id}`"), "give each step its own").at("id"));
        }
        self.ids.push(id.clone());
        Ok(combine(hash_bytes(id.as_bytes()), 0))
    }

    fn operator(
        &mut self,
        (op, operator): (&Op, Box<dyn AnyOperator>),
        path: &KeyPath,
        options: &StepOptions,
        scope: Scope,
        types: &mut Types,
    ) -> Outcome<Action> {
        let named = options.fields.as_ref().map(|fields| fields.as_slice());
        let touched = touched_fields(operator.touches(), named, scope, types)?;
        let operator = volume::fitting(op, operator, &touched)?;
        let names: Vec<String> = touched.keys().cloned().collect();
        let mut check = Check { types, touched: &names, shared: scope.shared, problems: Vec::new() };
        let outcome = options.values.check(operator.as_ref(), &mut check);
        check.problems.into_iter().for_each(|problem| self.report(problem.under(path)));
        outcome.map(|()| Action::Operator { operator, touched })
    }

    fn child(&mut self, steps: &[Step], i: usize, list: &KeyPath, scope: Scope, types: &mut Types) -> Option<Node> {
        self.step(&steps[i], list.index(i).name(steps[i].op.name()), scope, types)
    }

    fn sequence(&mut self, steps: &[Step], list: &KeyPath, scope: Scope, types: &mut Types) -> Vec<Node> {
        (0..steps.len()).filter_map(|i| self.child(steps, i, list, scope, types)).collect()
    }

    fn one_of(&mut self, choice: &OneOf, path: &KeyPath, scope: Scope, types: &mut Types) -> Outcome<Action> {
        let mut steps = Vec::new();
        let mut weights = Vec::new();
        check_weights(choice.weights.as_deref(), choice.steps.len(), "step")?;
        for i in 0..choice.steps.len() {
            if let Some(node) = self.child(&choice.steps, i, &path.name("steps"), scope, &mut types.clone()) {
                steps.push(node);
                weights.push(choice.weights.as_ref().map_or(1.0, |weights| weights[i]));
            }
        }
        let Some((first, others)) = steps.split_first() else { return Ok(Action::Sequence(steps)) };
        check_weights(Some(&weights), steps.len(), "step")?;
        let shared = scope.shared || (!scope.per_sample && steps.iter().any(|node| node.reads_batch));
        *types = others
            .iter()
            .try_fold(first.types_after.clone(), |types, node| either(&types, &node.types_after, shared))?;
        Ok(Action::OneOf { steps, weights })
    }

    fn some_of(&mut self, choice: &SomeOf, path: &KeyPath, scope: Scope, types: &mut Types) -> Outcome<Action> {
        let ends = choice.count.as_slice();
        let count = [ends[0], ends[ends.len() - 1]];
        check_order(count.map(|end| end as f64)).map_err(|problem| problem.at("count"))?;
        let enabled = choice.steps.iter().filter(|step| step.options.enabled).count();
        if count[1] > enabled {
            let message = format!("cannot pick {} of {}", count[1], counted(enabled, "step"));
            return Err(Problem::new(message, "lower `count`").at("count"));
        }
        let mut steps = Vec::new();
        for i in 0..choice.steps.len() {
            let before = types.clone();
            if let Some(node) = self.child(&choice.steps, i, &path.name("steps"), scope, types) {
                if count[0] < enabled || choice.shuffle {
                    *types = either(types, &before, scope.shared || (node.reads_batch && !node.per_sample))?;
                }
                steps.push(node);
            }
        }
        Ok(Action::SomeOf { steps, count, shuffle: choice.shuffle })
    }

    fn views(&mut self, views: &Views, path: &KeyPath, scope: Scope, types: &mut Types) -> Outcome<Action> {
        let from = views.from.as_slice();
        let into = views.into.as_slice();
        if from.len() != into.len() {
            let message = format!("`from` has {} and `into` has {}", counted(from.len(), "field"), into.len());
            return Err(Problem::new(message, "give a new name for each field of `from`").at("into"));
        }
        let mut branch = Types::new();
        for name in from {
            let field = types.get(name).ok_or_else(|| unknown_field(name, types).at("from"))?;
            if let Some(owner) = field.of.as_ref().filter(|owner| !from.contains(owner)) {
                let message = format!("`{name}` belongs to `{owner}`");
                return Err(Problem::new(message, format!("add `{owner}` too")).at("from"));
            }
            branch.insert(name.clone(), field.clone());
        }
        let (steps, branches) = self.branches(views, path, scope, &mut branch)?;
        let count = views.each.as_ref().map(Vec::len).or(views.count);
        let outside = |name: &String| match from.iter().position(|source| source == name) {
            Some(i) => into[i].clone(),
            None => format!("{} {name}", into[0]),
        };
        types.retain(|name, _| !(from.contains(name) && into.contains(name)));
        let mut exports = Vec::new();
        for (name, mut field) in branch.clone() {
            let export = outside(&name);
            check_new_name(types, &export).map_err(|problem| problem.at("into"))?;
            field.references().filter(|other| branch.contains_key(*other)).for_each(|other| *other = outside(other));
            field.axes.splice(0..0, count);
            types.insert(export.clone(), field);
            exports.push((name, export));
        }
        Ok(Action::Views { steps, branches, from: from.to_vec(), exports, has_axis: count.is_some() })
    }

    /// The nodes, and which of them each view runs.
    fn branches(
        &mut self,
        views: &Views,
        path: &KeyPath,
        scope: Scope,
        types: &mut Types,
    ) -> Outcome<(Vec<Node>, Vec<Range<usize>>)> {
        let Some(each) = &views.each else {
            let steps = self.sequence(&views.steps, &path.name("steps"), scope, types);
            let branches = vec![0..steps.len(); views.count.unwrap_or(1)];
            return Ok((steps, branches));
        };
        if !views.steps.is_empty() || views.count.is_some() {
            let fix = "remove them; steps after the container apply to every view";
            return Err(Problem::new("`each` stands in place of `steps` and `count`", fix).at("each"));
        }
        let before = types.clone();
        let mut steps = Vec::new();
        let mut branches = Vec::new();
        for (i, branch) in each.iter().enumerate() {
            let start = steps.len();
            let mut after = before.clone();
            steps.extend(self.sequence(branch, &path.name("each").index(i), scope, &mut after));
            branches.push(start..steps.len());
            let alike = |problem| Problem { fix: "end every branch in the same types".into(), ..problem }.at("each");
            *types = if i == 0 { after } else { either(types, &after, false).map_err(alike)? };
        }
        Ok((steps, branches))
    }
}

fn touched_fields(touches: Touches, named: Option<&[String]>, scope: Scope, types: &Types) -> Outcome<Types> {
    if let Some(name) = named.into_iter().flatten().find(|name| !touches.when_named(types[*name].kind)) {
        let message = format!("this step does not apply to `{name}`, whose kind is {}", types[name].kind.name());
        return Err(Problem::new(message, "remove it from `fields`").at("fields"));
    }
    let mut touched = types.clone();
    touched.retain(|name, field| match scope.fields {
        Some(fields) => fields.contains(name) && touches.when_named(field.kind),
        None => touches.by_default(field.kind),
    });
    if touched.is_empty() {
        let fix = "remove it, or name a field in `fields`";
        return Err(Problem::new("there is no field that this step applies to", fix).inferred());
    }
    if matches!(touches, Touches::Geometry | Touches::Layout) {
        check_pair_moves_together(&touched, types)?;
    }
    if matches!(touches, Touches::Geometry | Touches::Everything) {
        if let Some((name, _)) = touched.iter().find(|(_, field)| field.kind == Kind::Positions) {
            let message = format!("`{name}` cannot follow this step; only flips, turns and resizing move points");
            let fix = "move the step before `cropping`, or name the fields to move in `fields`";
            return Err(Problem::new(message, fix));
        }
        let mut sizes = touched.iter().filter_map(|(name, field)| Some((name.as_str(), field.extent.known()?)));
        if let Some(first) = sizes.next()
            && let Some(other) = sizes.find(|other| other.1 != first.1)
        {
            return Err(different_sizes(first, other));
        }
    }
    Ok(touched)
}

/// Flow leads from one picture to another. If only one of them moves, it no longer does.
fn check_pair_moves_together(touched: &Types, types: &Types) -> Outcome {
    let Some((flow, _)) = types.iter().find(|(_, field)| field.holds_shifts()) else { return Ok(()) };
    let images = || types.iter().filter(|(_, field)| field.kind == Kind::Image).map(|(name, _)| name);
    match images().find(|name| touched.contains_key(*name)).zip(images().find(|name| !touched.contains_key(*name))) {
        Some((moved, left)) => Err(Problem::new(
            format!(
                "this step moves `{moved}` and not `{left}`, so `{flow}` would no longer lead from one to the other"
            ),
            "remove `fields`, or name both pictures and the map in it",
        )),
        None if images().count() > 1
            && images().all(|name| touched.contains_key(name))
            && !touched.contains_key(flow) =>
        {
            Err(Problem::new(
                format!(
                    "this step moves the pictures and not `{flow}`, which would no longer lead from one to the other"
                ),
                "remove `fields`, or name the map in it too",
            ))
        }
        None => Ok(()),
    }
}
