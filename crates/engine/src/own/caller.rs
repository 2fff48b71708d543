//! From the plans to a step's calls.

use super::clips::stacked;
use super::reordering::Objects;
use super::results::{Arrays, Results, drop_lost_objects, rows_of};
use crate::array::{DType, Fault, Tensor};
use crate::batch::{Field, Sample, SamplePlan};
use crate::context::Engine;
use crate::error::DataError;
use crate::graph::{
    ANY, Argument, Calls, FieldType, Kind, Node, OutputSpec, RandomKey, StepCall, WHOLE_NUMBERS, hash_bytes,
};
use crate::plan::image::colour::rescale;
use crate::plan::{Fields, LEVELS, Value};
use crate::timing::{Part, Timer};
use crate::write::write_outputs;
use serde_json::{Map, Value as Json};

/// In levels.
const NEARLY_BLACK: f64 = 16.0;

/// What a sample drew for the step.
pub struct CallDraws {
    pub keys: Map<String, Json>,
    seed: u64,
}

impl CallDraws {
    /// Each key has a generator of its own, as those of built-in steps have.
    pub fn draw(calls: &Calls, key: RandomKey) -> CallDraws {
        let drawn = |(name, argument): &(String, Argument)| {
            let mut rng = key.part(hash_bytes(name.as_bytes())).generator();
            let value = match argument {
                Argument::Float(number) => number.draw(&mut rng, ANY).into(),
                Argument::Int(number) => number.draw_integer(&mut rng, WHOLE_NUMBERS).into(),
                Argument::Fixed(value) => value.clone(),
            };
            (name.clone(), value)
        };
        CallDraws { keys: calls.arguments.iter().map(drawn).collect(), seed: key.generator().bits() }
    }
}

pub struct Caller<'a> {
    pub engine: &'a Engine,
    pub samples: &'a [Sample<'a>],
    pub node: &'a Node,
    pub calls: &'a Calls,
    /// Its name and line.
    pub step: String,
    /// For a plan that is only looked at: the step is not called, and its results are blank.
    pub pretends: bool,
}

impl Caller<'_> {
    pub fn call(&self, plans: &mut [SamplePlan], all_draws: &[CallDraws]) -> Result<(), DataError> {
        for group in &self.calls.groups {
            let results = Results { calls: self.calls, after: &self.node.types_after, group, isa: self.engine.isa };
            let views: usize = self.calls.before[&group[0]].views().iter().product();
            // A view is a call of its own, with its sample's draws.
            let mut parts: Vec<SamplePlan> = Vec::with_capacity(plans.len() * views);
            for plan in plans.iter() {
                parts.extend((0..views).map(|view| SamplePlan {
                    fields: one_view(&plan.fields, self.calls, group, view),
                    trace: Vec::new(),
                    ..*plan
                }));
            }
            for part in &mut parts {
                if let Some(name) = group.iter().find(|name| part.fields.get(name).is_none()) {
                    let message = format!("it reads `{name}`, which is missing; give that field");
                    return Err(self.blame(part, Fault::mismatch(message)));
                }
                drop_lost_objects(&mut part.fields, group, &self.calls.before);
            }
            let given = match self.calls.definition.reads_batch {
                _ if self.pretends => parts.iter().map(|part| results.blanks(&part.fields)).collect(),
                true => self.call_on_batch(group, &mut parts, all_draws, &results)?,
                false if self.calls.definition.reads_clip => self.call_on_clips(group, &parts, all_draws, &results)?,
                false => self.call_on_each(group, &parts, all_draws, views)?,
            };
            for (part, arrays) in parts.iter_mut().zip(given) {
                results.seems_rescaled(&arrays).map(|name| self.check_units(name, part)).transpose()?;
                let taken = results.take(&mut part.fields, arrays, self.pretends);
                taken.map_err(|fault| self.blame(part, Fault::step(fault)))?;
            }
            for (plan, parts) in plans.iter_mut().zip(parts.chunks(views)) {
                for (name, _) in &parts[0].fields.0 {
                    let axes = self.node.types_after[&**name].views();
                    // Each frame has a copy of what is for the whole clip.
                    let copies = views / axes.iter().product::<usize>();
                    let mut leaves = parts.iter().step_by(copies).filter_map(|part| part.fields.get(name).cloned());
                    nested(&mut leaves, axes).into_iter().for_each(|value| plan.fields.set(name, value));
                }
            }
        }
        Ok(())
    }

    /// No such error has a culprit, so `on error` never hides it.
    fn blame(&self, plan: &SamplePlan, fault: Fault) -> DataError {
        self.samples[plan.place].error(None, fault.within(&self.step))
    }

    /// For an image that came back within ±1. That is right only if it was nearly black before.
    fn check_units(&self, name: &str, part: &SamplePlan) -> Result<(), DataError> {
        let given = self.arguments(&[name.to_string()], std::slice::from_ref(part), false)?;
        if given.iter().all(|field| field.sample(0).values().all(|value| value.abs() < NEARLY_BLACK || value.is_nan()))
        {
            return Ok(());
        }
        let message = format!(
            "it gave `{name}` as fractions, and `{name}` is {}; give it in the units that it came in, or declare its \
             `dtype` and `range` in `returns`",
            self.calls.before[name]
        );
        Err(self.blame(part, Fault::step(message)))
    }

    /// Computes the fields of `group`, in memory that nothing else holds.
    fn arguments(&self, group: &[String], parts: &[SamplePlan], stack: bool) -> Result<Vec<Field>, DataError> {
        let before = &self.calls.before;
        let mut parts = parts.to_vec();
        let is_in_bytes = |name: &String| self.calls.definition.in_bytes && before[name].kind.holds_colours();
        for name in group.iter().filter(|name| is_in_bytes(name)) {
            for value in parts.iter_mut().filter_map(|part| part.fields.get_mut(name)) {
                value.for_each_image(&mut |image| *image = rescale(image, before[name].black_and_white(), LEVELS));
            }
        }
        let spec = |name: &String| {
            let field = FieldType { nodata: None, ..before[name].clone() };
            let computed = if is_in_bytes(name) { DType::U8 } else { DType::F32 };
            let dtype = if before[name].kind.is_computed() { Some(computed) } else { before[name].dtype };
            OutputSpec::plain(name, field, dtype, stack)
        };
        let written = write_outputs(self.engine, &group.iter().map(spec).collect::<Vec<_>>(), self.samples, &parts);
        let written =
            written.map_err(|error| DataError { message: format!("{}, for {}", error.message, self.step), ..error })?;
        Ok(written.into_iter().filter(|(name, _)| group.contains(name)).map(|(_, field)| field).collect())
    }

    fn new_call(
        &self,
        group: &[String],
        arrays: impl Iterator<Item = Tensor>,
        CallDraws { keys, seed }: &CallDraws,
    ) -> StepCall {
        let fields = self.calls.definition.reads.iter().cloned().zip(arrays).collect();
        let texts = (0..group.len()).filter(|&place| self.calls.before[&group[place]].kind == Kind::Text).collect();
        StepCall { texts, fields, keys: keys.clone(), seed: *seed, changed: Vec::new() }
    }

    /// `parts` has the sample of each call.
    fn run(&self, mut calls: Vec<StepCall>, parts: &[SamplePlan]) -> Result<Vec<Arrays>, DataError> {
        let definition = &self.calls.definition;
        let size = if definition.is_serial { calls.len() } else { 1 };
        self.engine.threads.try_map(calls.chunks_mut(size).zip(parts.chunks(size)), |(calls, parts)| {
            let _timer = Timer::start(Part::Own(&self.node.label));
            (definition.function)(calls).map_err(|(place, cause)| {
                let error = self.blame(&parts[place], Fault::step(&cause));
                DataError { cause: Some(cause.into()), ..error }
            })
        })?;
        let changed = |StepCall { mut fields, changed, .. }| {
            fields.retain(|name, _| changed.contains(name));
            fields
        };
        Ok(calls.into_iter().map(changed).collect())
    }

    fn call_on_each(
        &self,
        group: &[String],
        parts: &[SamplePlan],
        all_draws: &[CallDraws],
        views: usize,
    ) -> Result<Vec<Arrays>, DataError> {
        let fields = self.arguments(group, parts, false)?;
        let mut lists: Vec<_> = fields.into_iter().map(|field| field.into_tensors().into_iter()).collect();
        let draws = all_draws.iter().flat_map(|draws| std::iter::repeat_n(draws, views));
        self.run(
            draws.map(|draws| self.new_call(group, lists.iter_mut().filter_map(Iterator::next), draws)).collect(),
            parts,
        )
    }

    /// `parts` has each frame of each view of each sample.
    fn call_on_clips(
        &self,
        group: &[String],
        parts: &[SamplePlan],
        all_draws: &[CallDraws],
        results: &Results,
    ) -> Result<Vec<Arrays>, DataError> {
        let frames = self.calls.before[&group[0]].frames().unwrap_or(1);
        let clips: Vec<SamplePlan> = parts.iter().step_by(frames).cloned().collect();
        let fields = self.arguments(group, parts, false)?;
        let mut lists: Vec<_> = fields.into_iter().map(|field| field.into_tensors().into_iter()).collect();
        let draws = all_draws.iter().flat_map(|draws| std::iter::repeat_n(draws, clips.len() / all_draws.len()));
        let new_call = |(draws, clip)| {
            let stack = |(list, name): (&mut std::vec::IntoIter<Tensor>, &String)| {
                let frames: Vec<Tensor> = list.take(frames).collect();
                stacked(&frames, self.calls.before[name].kind).map_err(|fault| self.blame(clip, fault.in_field(name)))
            };
            let arrays = lists.iter_mut().zip(group).map(stack).collect::<Result<Vec<_>, _>>()?;
            Ok(self.new_call(group, arrays.into_iter(), draws))
        };
        let calls = draws.zip(&clips).map(new_call).collect::<Result<_, DataError>>()?;
        let mut rows = Vec::with_capacity(parts.len());
        for (given, parts) in self.run(calls, &clips)?.into_iter().zip(parts.chunks(frames)) {
            results.check_clip(&given, frames).map_err(|fault| self.blame(&parts[0], fault))?;
            for (frame, part) in parts.iter().enumerate() {
                rows.push(results.frame(&given, frame, &part.fields).map_err(|fault| self.blame(part, fault))?);
            }
        }
        Ok(rows)
    }

    /// The fields whose rows are counted: each one's name, its array, and its value in each sample.
    fn owners<'g>(
        &self,
        group: &'g [String],
        stacked: &[Tensor],
        parts: &[SamplePlan],
    ) -> Vec<(&'g String, Objects, Vec<Value>)> {
        let is_counted = |field: &FieldType| field.kind.is_annotation() && field.of.is_none();
        let owner = |(name, array): (&'g String, _)| {
            let values: Vec<Value> = parts.iter().filter_map(|part| part.fields.get(name).cloned()).collect();
            (name, Objects::new(array, values.iter().map(rows_of).collect()), values)
        };
        group.iter().zip(stacked).filter(|(name, _)| is_counted(&self.calls.before[*name])).map(owner).collect()
    }

    /// With `per sample`, each sample gets a call on the whole batch, and keeps its own row of the result.
    ///
    /// Objects that the step moves to another sample move in `parts` too, which have their counts and visibilities.
    fn call_on_batch(
        &self,
        group: &[String],
        parts: &mut [SamplePlan],
        all_draws: &[CallDraws],
        results: &Results,
    ) -> Result<Vec<Arrays>, DataError> {
        if let Some(name) = group.iter().find(|name| self.calls.before[*name].kind == Kind::Text) {
            let message = format!("`{name}` is text, which cannot be stacked; read it in a step without `batch`");
            return Err(self.blame(&parts[0], Fault::step(message)));
        }
        let mut stacked: Vec<Tensor> =
            self.arguments(group, parts, true)?.into_iter().flat_map(Field::into_tensors).collect();
        let owners = self.owners(group, &stacked, parts);
        let mut rows = Vec::with_capacity(parts.len());
        for (first, draws) in all_draws.iter().enumerate().take(if self.node.per_sample { parts.len() } else { 1 }) {
            let arrays = if self.node.per_sample {
                stacked.iter().map(|array| array.view().to_tensor()).collect()
            } else {
                std::mem::take(&mut stacked)
            };
            let given =
                self.run(vec![self.new_call(group, arrays.into_iter(), draws)], &parts[first..=first])?.remove(0);
            let places = if self.node.per_sample { first..first + 1 } else { 0..parts.len() };
            for (name, objects, values) in &owners {
                let Some(result) = results.given(&given, name) else { continue };
                let origins = objects.origins(name, result).map_err(|fault| self.blame(&parts[first], fault))?;
                for place in places.clone() {
                    parts[place].fields.set(name, values[origins[place]].clone());
                }
            }
            for place in places {
                let row = results.row(&given, [place, parts.len()], &parts[place].fields);
                rows.push(row.map_err(|fault| self.blame(&parts[place], fault))?);
            }
        }
        Ok(rows)
    }
}

/// One view of the fields that a call reads, and of those that lie in the same views.
fn one_view(fields: &Fields, calls: &Calls, group: &[String], view: usize) -> Fields {
    let views = calls.before[&group[0]].views();
    let alike =
        fields.0.iter().filter(|(name, _)| calls.before.get(&**name).is_some_and(|field| field.views() == views));
    Fields(alike.filter_map(|(name, value)| Some((name.clone(), (*value.leaves().get(view)?).clone()))).collect())
}

fn nested(leaves: &mut impl Iterator<Item = Value>, views: &[usize]) -> Option<Value> {
    match views {
        [] => leaves.next(),
        [count, inner @ ..] => (0..*count).map(|_| nested(leaves, inner)).collect::<Option<_>>().map(Value::Views),
    }
}
