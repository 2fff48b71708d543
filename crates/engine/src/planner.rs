//! Walks the graph for a batch: draws, and lowers each step to primitives.

use super::batch::{Sample, SamplePlan};
use super::context::Engine;
use super::error::DataError;
use super::intake::intake;
use super::interrupt;
use super::own::{CallDraws, Caller};
use super::threads::Threads;
use super::timing::{self, Part, Timer};
use crate::array::{Cuboid, Fault, Region, Tensor};
use crate::config::phases::Phase;
use crate::config::variables::buckets;
use crate::config::variables::choices::Choice;
use crate::graph::lower::Keys;
use crate::graph::random::combine;
use crate::graph::types::instance_masks;
use crate::graph::{Action, AnyOperator, Calls, Extra, Lower, Node, Peers, RandomKey, Rng, Types, WayBack, limits};
use crate::plan::volume::Move;
use crate::plan::{Fields, Foreground, Geometry, History, Image, Primitive, Value};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// The part of a step's key that decides `p`, so that changing `p` moves no other draw.
const GATE: u64 = u64::MAX;
/// The choice of an operator that is skipped, and has a stand-in.
const STAND_IN: [usize; 1] = [0];

/// What fixes a batch's draws, and what is wanted beside its outputs.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub epoch: u64,
    /// In place of the config's.
    pub seed: Option<u64>,
    /// The index that was planned first, if that sample may have been skipped.
    pub first_index: Option<u64>,
    pub choice: Choice,
    pub trace: bool,
    /// Record how each field moves, and add the field `source matrix`.
    pub records_history: bool,
    /// Apply every step, whatever its `p` and `epochs`, and label the primitives with their steps.
    pub explain: bool,
}

impl Engine {
    /// The graph for a batch that begins with these samples. Without any, the request's choice must be complete.
    pub fn phase(&self, request: Request, samples: &[Sample]) -> &Phase {
        let Request { epoch, seed, first_index, mut choice, .. } = request;
        let loaded = &self.loaded;
        if let [only] = &loaded.phases[..] {
            return only;
        }
        if let Some(first) = samples.first() {
            let shapes = &loaded.choices.shapes;
            let size = || first.canvas(&loaded.phase(0).graph.inputs).filter(|_| !shapes.is_empty());
            choice.bucket = choice.bucket.or_else(|| Some(buckets::nearest(shapes, size()?)));
            choice.global_first = choice.global_first.or(first_index).or(Some(first.index));
        }
        loaded.chosen_phase(choice, seed.unwrap_or(loaded.config.seed), epoch)
    }
}

pub struct Planner<'a> {
    pub engine: &'a Engine,
    pub samples: &'a [Sample<'a>],
    pub request: Request,
}

/// The numbers of the views that the walk is in, from the outermost.
type ViewPath<'v> = &'v [usize];

impl Planner<'_> {
    fn phase(&self) -> &Phase {
        self.engine.phase(self.request, self.samples)
    }

    fn records_history(&self) -> bool {
        self.request.records_history || self.phase().graph.outputs.iter().any(|spec| spec.has(Extra::Matrix))
    }

    /// "`gamma` at train.yaml:3:5"
    fn whereabouts(&self, node: &Node) -> String {
        format!("`{}` at {}", node.label, self.phase().places.get(&node.key).map_or("", String::as_str))
    }

    pub fn plan(&self) -> Result<Vec<SamplePlan>, DataError> {
        let _timer = Timer::start(Part::Intake);
        let nodes = &self.phase().graph.nodes;
        limits::BATCH
            .admit(&[self.samples.len(), self.phase().graph.bytes_at_points])
            .map_err(|fault| fault.within("the batch has too many points"))?;
        let (first, rest) = nodes.split_at(nodes.iter().position(|node| node.waits_for_all).unwrap_or(nodes.len()));
        let mut plans = self.engine.threads.try_map(self.samples.iter().enumerate(), |(place, sample)| {
            interrupt::poll()?;
            let mut fields = intake(&self.phase().graph, sample, place, self.engine.isa)
                .map_err(|problem| sample.error(Some(place), problem))?;
            let source_canvas = fields.values_mut().find_map(|value| value.canvas()).unwrap_or_default();
            for value in fields.values_mut() {
                if self.records_history() {
                    value.for_each_history(&mut |history| *history = History::Moves(Vec::new()));
                }
                if let Some(window) = sample.cuboid() {
                    crop(value, window);
                }
            }
            let mut plan = [SamplePlan { place, fields, source_canvas, ..SamplePlan::default() }];
            self.fit(&mut plan[0], &self.phase().graph.inputs)?;
            self.sequence(first, &mut plan, &[])?;
            let [plan] = plan;
            Ok::<_, DataError>(plan)
        })?;
        self.sequence(rest, &mut plans, &[])?;
        Ok(plans)
    }

    fn fit(&self, plan: &mut SamplePlan, types: &Types) -> Result<(), DataError> {
        if self.request.explain {
            return Ok(());
        }
        let fitted = self.fit_to_masks(&mut plan.fields, types);
        fitted.map_err(|fault| self.samples[plan.place].error((!plan.reads_others).then_some(plan.place), fault))
    }

    /// For the fields that have `fit: mask`.
    fn fit_to_masks(&self, fields: &mut Fields, types: &Types) -> Result<(), Fault> {
        for (owner, _) in types.iter().filter(|(_, field)| field.rules.fit.is_some()) {
            let Some(name) = instance_masks(types, owner) else { continue };
            let Some(mut instances) = fields.get(name).cloned() else { continue };
            let views = fields.get_mut(owner).into_iter().flat_map(Value::leaves_mut).zip(instances.leaves_mut());
            for view in views.filter(|(objects, instances)| objects.canvas() == instances.canvas()) {
                if let (Value::Annotation(objects), Value::Instances { masks, blank, .. }) = view {
                    objects
                        .coordinates
                        .fit(masks, &|mask| Foreground::of(mask, blank, &|image| self.compute(image)))?;
                }
            }
            fields.set(name, instances);
        }
        Ok(())
    }

    fn sequence(&self, nodes: &[Node], plans: &mut [SamplePlan], view: ViewPath) -> Result<(), DataError> {
        for stage in nodes.chunk_by(|a, b| !a.waits_for_all && !b.waits_for_all) {
            if stage[0].waits_for_all || plans.len() == 1 {
                stage.iter().try_for_each(|node| self.step(node, plans, view))?;
            } else {
                self.engine.threads.try_map(plans.chunks_mut(1), |plan| self.sequence(stage, plan, view))?;
            }
        }
        Ok(())
    }

    fn keys(&self, node: &Node, place: usize, view: ViewPath) -> Keys {
        let sample = &self.samples[place];
        let Request { epoch, seed, first_index, .. } = self.request;
        let view = view.iter().fold(0, |outer, &number| combine(outer, number as u64));
        let seed = seed.unwrap_or(self.engine.loaded.config.seed);
        let key = |index| RandomKey { seed, epoch, index, step: node.key, view };
        let batch = key(if node.per_sample { sample.index } else { first_index.unwrap_or(self.samples[0].index) });
        let own = if node.shared { batch } else { key(sample.index) };
        Keys { own, batch, slot: sample.slot.unwrap_or(place as u64), place }
    }

    /// `None` if the step does not apply to the sample. Otherwise the branches that it picks, if it has a choice.
    fn choice(&self, node: &Node, place: usize, view: ViewPath) -> Option<Vec<usize>> {
        let keys = self.keys(node, place, view);
        let key = if node.reads_batch { keys.batch } else { keys.own };
        let in_season = node.epochs.is_none_or(|[first, last]| (first..=last).contains(&self.request.epoch));
        let applies = in_season && (node.chance >= 1.0 || key.part(GATE).generator().chance(node.chance));
        let chosen = (applies || self.request.explain).then(|| branches(&node.action, &mut key.generator()));
        chosen.or_else(|| node.stand_in().map(|_| STAND_IN.to_vec()))
    }

    /// `plans` is one sample, or the whole batch for a step that reads it.
    fn step(&self, node: &Node, plans: &mut [SamplePlan], view: ViewPath) -> Result<(), DataError> {
        let _timer = Timer::start(Part::Plan(&node.label));
        plans.iter_mut().for_each(|plan| plan.reads_others |= node.reads_batch);
        if !node.reads_batch && plans.len() > 1 {
            return self.step_by_choice(node, plans, view);
        } else if !node.per_sample {
            return self
                .choice(node, plans[0].place, view)
                .map_or(Ok(()), |chosen| self.act(node, &chosen, plans, view));
        }
        // Each choice is planned for the whole batch as it stands, and kept by the samples that made it.
        plans
            .iter_mut()
            .filter(|_| !self.request.explain)
            .for_each(|plan| share(plan, &node.types_after, Image::is_view));
        let choices: Vec<_> = plans.iter().map(|plan| self.choice(node, plan.place, view)).collect();
        let before = plans.to_vec();
        for chosen in choices.iter().flatten().collect::<BTreeSet<_>>() {
            let mut after = before.clone();
            self.act(node, chosen, &mut after, view)?;
            let takers =
                plans.iter_mut().zip(after).zip(&choices).filter(|(_, choice)| choice.as_ref() == Some(chosen));
            takers.for_each(|((plan, after), _)| *plan = after);
        }
        Ok(())
    }

    /// The samples that make one choice go on together, so that a step of the user's is called once for them all.
    fn step_by_choice(&self, node: &Node, plans: &mut [SamplePlan], view: ViewPath) -> Result<(), DataError> {
        let mut takers: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for (i, plan) in plans.iter().enumerate() {
            self.choice(node, plan.place, view)
                .into_iter()
                .for_each(|chosen| takers.entry(chosen).or_default().push(i));
        }
        for (chosen, takers) in takers {
            let mut group: Vec<SamplePlan> = takers.iter().map(|&i| std::mem::take(&mut plans[i])).collect();
            self.act(node, &chosen, &mut group, view)?;
            takers.into_iter().zip(group).for_each(|(i, plan)| plans[i] = plan);
        }
        Ok(())
    }

    fn own(&self, node: &Node, calls: &Calls, plans: &mut [SamplePlan], view: ViewPath) -> Result<(), DataError> {
        let keys = |plan: &SamplePlan| self.keys(node, plan.place, view);
        let all_draws: Vec<_> = plans
            .iter()
            .map(|plan| CallDraws::draw(calls, if node.reads_batch { keys(plan).batch } else { keys(plan).own }))
            .collect();
        for (plan, draws) in plans.iter_mut().zip(&all_draws).filter(|_| self.request.trace) {
            plan.trace.push(json!({"step": node.label, "view": view, "draws": draws.keys}));
        }
        let Planner { engine, samples, .. } = *self;
        let step = self.whereabouts(node);
        Caller { engine, samples, node, calls, step, pretends: self.request.explain }.call(plans, &all_draws)?;
        plans.iter_mut().try_for_each(|plan| self.fit(plan, &node.types_after))
    }

    fn act(&self, node: &Node, chosen: &[usize], plans: &mut [SamplePlan], view: ViewPath) -> Result<(), DataError> {
        match &node.action {
            Action::Operator { operator, touched } => {
                let stand_in = if chosen == STAND_IN { node.stand_in() } else { None };
                self.operator(node, stand_in.as_ref().unwrap_or(operator).as_ref(), touched, plans, view)
            }
            Action::Own(calls) => self.own(node, calls, plans, view),
            Action::Sequence(steps) => self.sequence(steps, plans, view),
            Action::OneOf { steps, .. } | Action::SomeOf { steps, .. } => {
                chosen.iter().try_for_each(|&i| self.sequence(&steps[i..=i], plans, view))
            }
            Action::Views { steps, from, exports, branches: runs, has_axis } => {
                let mut made: Vec<Vec<Fields>> = vec![Vec::new(); plans.len()];
                for (number, run) in runs.iter().enumerate() {
                    let mut branches: Vec<SamplePlan> = plans
                        .iter()
                        .map(|plan| SamplePlan { fields: plan.fields.only(from), trace: Vec::new(), ..*plan })
                        .collect();
                    self.sequence(&steps[run.clone()], &mut branches, &[view, &[number]].concat())?;
                    for ((plan, made), branch) in plans.iter_mut().zip(&mut made).zip(branches) {
                        plan.trace.extend(branch.trace);
                        plan.reads_others |= branch.reads_others;
                        made.push(branch.fields);
                    }
                }
                for (plan, made) in plans.iter_mut().zip(made) {
                    for (inside, outside) in exports {
                        let mut values: Vec<Value> =
                            made.iter().filter_map(|fields| fields.get(inside).cloned()).collect();
                        let value =
                            if *has_axis && !values.is_empty() { Some(Value::Views(values)) } else { values.pop() };
                        value.into_iter().for_each(|value| plan.fields.set(outside, value));
                    }
                }
                Ok(())
            }
        }
    }

    fn operator(
        &self,
        node: &Node,
        operator: &dyn AnyOperator,
        touched: &Types,
        plans: &mut [SamplePlan],
        view: ViewPath,
    ) -> Result<(), DataError> {
        let compute = |image: &Image| {
            if timing::is_recording() {
                self.label(image, &node.label);
            }
            self.compute(image)
        };
        let mut peers = Peers { samples: Vec::new(), common: Default::default(), compute: &compute };
        if node.reads_batch {
            let is_computed_again =
                |image: &Image| image.is_view() || (operator.shows_parts() && image.is_resized_view());
            plans.iter_mut().filter(|_| !self.request.explain).for_each(|plan| share(plan, touched, is_computed_again));
            peers.samples = plans.iter().map(|plan| plan.fields.clone()).collect();
        }
        let apply = |plan: &mut SamplePlan| {
            let mut draws = Vec::new();
            let mut lower =
                Lower::new(&mut plan.fields, [touched, &node.types_after], self.keys(node, plan.place, view), &peers);
            let trace = self.request.trace.then_some(&mut draws);
            node.value_keys.apply(operator, &mut lower, trace).map_err(|problem| {
                let message = format!("{}: {}; {}", self.whereabouts(node), problem.message, problem.fix);
                self.samples[plan.place]
                    .error((!node.reads_batch).then_some(plan.place), Fault { kind: problem.kind, message })
            })?;
            plan.trace.extend(draws.into_iter().map(|draws| json!({"step": node.label, "view": view, "draws": draws})));
            if self.records_history() && operator.way_back() == WayBack::None {
                let moved = plan.fields.0.iter_mut().filter(|(name, _)| touched.contains_key(&**name));
                moved.for_each(|(_, value)| value.for_each_history(&mut |history| history.end(&node.label)));
            }
            if self.request.explain || timing::is_recording() {
                plan.fields
                    .values_mut()
                    .for_each(|value| value.for_each_image(&mut |image| self.label(image, &node.label)));
            }
            self.fit(plan, &node.types_after)
        };
        self.engine.threads.try_map(plans.iter_mut(), apply).map(drop)
    }

    /// Names the step in the primitives that it has just made.
    fn label(&self, image: &Image, step: &str) {
        // Such as a blur's margin. It is folded into the pass before, whose time is not the blur's.
        let is_incidental = |input: &Image| !self.request.explain && matches!(input.primitive, Primitive::Select(..));
        let mut waiting = vec![(image, step)];
        while let Some((image, name)) = waiting.pop() {
            if !image.is_in_memory() && image.origin.set(name.to_string()).is_ok() {
                image.for_each_input(|input| waiting.push((input, if is_incidental(input) { "" } else { step })));
            }
        }
    }

    fn compute(&self, image: &Image) -> Result<Tensor, Fault> {
        let whole = Region::whole(image.size());
        // This may be a worker already.
        let cache = self.engine.fill_cache(self.samples, &[(image, whole)], &Threads::new(Some(1)));
        self.engine.render(&cache.map_err(|error| Fault { kind: error.kind, message: error.message })?, image, whole)
    }
}

fn crop(value: &mut Value, window: Cuboid) {
    match (value.grid(), value) {
        (Some(grid), Value::Raster(volume)) => {
            volume.follow(&Move::window(grid, window.corner.map(|at| at as isize), window.size), true)
        }
        (_, value) => Geometry::crop(window.in_plane().corner, window.in_plane().size).apply(value),
    }
}

/// Marks the images that other samples are about to read, so that each is computed once.
fn share(plan: &mut SamplePlan, touched: &Types, is_computed_again: impl Fn(&Image) -> bool) {
    for (_, value) in plan.fields.0.iter_mut().filter(|(name, _)| touched.contains_key(&**name)) {
        value.for_each_image(&mut |image| {
            if !is_computed_again(image) {
                let shared = Primitive::Shared { input: image.clone(), sample: plan.place };
                *image = Image::new(image.shape, image.dtype, shared);
            }
        });
    }
}

fn branches(action: &Action, rng: &mut Rng) -> Vec<usize> {
    match action {
        Action::OneOf { weights, .. } => vec![rng.weighted(weights)],
        Action::SomeOf { steps, count, shuffle } => {
            let count = rng.integer(count[0], count[1]);
            let mut chosen = rng.permutation(steps.len());
            chosen.truncate(count);
            if !shuffle {
                chosen.sort_unstable();
            }
            chosen
        }
        Action::Operator { .. } | Action::Own(_) | Action::Sequence(_) | Action::Views { .. } => Vec::new(),
    }
}
