//! Allocates a batch's outputs and computes every sample straight into them.

use super::batch::{Field, Sample, SamplePlan};
use super::collate::{Content, Part, Share, share, sizes};
use super::context::Engine;
use super::error::DataError;
use super::exec::pixel_cache::PixelCache;
use super::exec::render::{Render, Rendered, scratch};
use super::interrupt;
use super::threads::Threads;
use crate::array::dtype::convert_exactly;
use crate::array::{DType, Fault, Format, Region, Tensor, ViewMut};
use crate::graph::{ANY_LENGTH, Kind, OutputSpec, limits};
use crate::plan::{Image, Value};
use std::sync::{Mutex, PoisonError};

/// One output, with a share from each sample.
struct Column {
    name: String,
    stack: bool,
    size_advice: Option<&'static str>,
    shares: Vec<Share>,
}

/// For the fields whose shape no `resize` or crop changes.
fn shape_advice(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Keypoints => Some(
            "give every object in every sample equally many keypoints, all with a visibility or none, and visibility 0 \
             for a missing one",
        ),
        Kind::Label => Some("give it one shape in all samples, or `of` if it has a row for each object"),
        _ => None,
    }
}

fn columns(specs: &[OutputSpec], samples: &[Sample], plans: &[SamplePlan]) -> Result<Vec<Column>, DataError> {
    let mut columns = Vec::with_capacity(specs.len());
    for spec in specs {
        let values = || plans.iter().filter_map(|plan| plan.fields.get(&spec.name));
        let padded = spec.padding.map(|multiple| {
            let sizes = || values().flat_map(Value::leaves).filter_map(Value::canvas);
            [0, 1].map(|axis| {
                (sizes().map(|size| size[axis]).max().unwrap_or(1) * spec.field.scale).next_multiple_of(multiple[axis])
            })
        });
        let shares = plans.iter().map(|plan| {
            share(spec, &plan.fields, padded).map_err(|problem| samples[plan.place].error(Some(plan.place), problem))
        });
        let shares: Vec<Option<Share>> = shares.collect::<Result<_, _>>()?;
        if let Some(lacking) = shares.iter().position(Option::is_none) {
            if shares.iter().all(Option::is_none) {
                continue;
            }
            return Err(samples[plans[lacking].place].error(
                None,
                Fault::mismatch(format!("`{}` is missing; give it for all samples or for none", spec.name)),
            ));
        }
        let shares: Vec<Share> = shares.into_iter().flatten().collect();
        let owner_is_counted = spec.field.of.as_ref().map(|owner| specs.iter().any(|other| other.name == *owner));
        let counts = (spec.field.kind.is_annotation() || owner_is_counted == Some(false))
            .then(|| shares.iter().map(Share::counts).collect());
        columns.push(Column {
            name: spec.name.clone(),
            stack: spec.stack,
            size_advice: spec.field.size_advice.or(shape_advice(spec.field.kind)),
            shares,
        });
        let sizes = padded.map(|_| values().map(|value| sizes(spec, value)).collect());
        for (ending, shares) in [("count", counts), ("size", sizes)] {
            // Clips of different lengths have no common array of counts either.
            let stack = spec.stack || ending == "size" || spec.field.frames() != Some(ANY_LENGTH);
            columns.extend(shares.map(|shares| Column {
                name: format!("{} {ending}", spec.name),
                stack,
                size_advice: None,
                shares,
            }));
        }
    }
    Ok(columns)
}

/// The dtype and the shape of one sample in an array that holds all of `shares`, which start at sample `first`.
fn common_shape(
    Column { name, size_advice, .. }: &Column,
    shares: &[Share],
    first: usize,
    samples: &[&Sample],
) -> Result<(DType, Vec<usize>), DataError> {
    let parts = || (first..).zip(shares).flat_map(|(place, share)| share.parts.iter().map(move |part| (place, part)));
    if let Some((place, other)) = (first..).zip(shares).find(|(_, other)| other.views != shares[0].views) {
        let [frames, expected] = [other, &shares[0]].map(|share| share.views.last().copied().unwrap_or(1));
        return Err(samples[place].error(None, Fault::mismatch(format!(
            "`{name}` has {frames} frames, but in {} it has {expected}, so they cannot be stacked; add a `sample frames` \
             step, or set `outputs: {{{name}: {{stack: false}}}}`", samples[first].label()))));
    }
    // An empty list says nothing about the dtype or the width of its rows.
    let telling = || parts().filter(|(_, part)| part.rows != Some(0) || matches!(part.content, Content::Ids(..)));
    let (model_place, model) = telling().next().unwrap_or((first, &shares[0].parts[0]));
    if let Some((place, other)) =
        telling().find(|(_, other)| (&other.shape, other.dtype) != (&model.shape, model.dtype))
    {
        let unstack = format!("or set `outputs: {{{name}: {{stack: false}}}}`");
        let fix = match size_advice {
            _ if other.dtype != model.dtype => format!("declare its `dtype` in `inputs.{name}`"),
            Some(advice) => format!("{advice}, leave `{name}` out with `keep`, {unstack}"),
            None => {
                format!("end with a `resize` or a crop to one size, use batches of 1, {unstack} or `{{stack: pad}}`")
            }
        };
        let model_label = samples[model_place].label();
        let shapes = [other, model].map(|part| format!("{} {:?}", part.dtype, part.shape));
        return Err(samples[place].error(
            None,
            Fault::mismatch(format!(
                "`{name}` is {}, but in {model_label} it is {}, so they cannot be stacked; {fix}",
                shapes[0], shapes[1]
            )),
        ));
    }
    let rows = parts().filter_map(|(_, part)| part.rows).max();
    Ok((model.dtype, shares[0].views.iter().copied().chain(rows).chain(model.shape.iter().copied()).collect()))
}

fn allocate(engine: &Engine, columns: &[Column], samples: &[&Sample]) -> Result<Vec<Vec<Tensor>>, DataError> {
    let mut total = 0usize;
    let mut plan = |column: &Column| {
        let groups = column.shares.chunks(if column.stack { samples.len() } else { 1 }).enumerate();
        let layout = |(first, shares): (usize, &[Share])| {
            let (dtype, mut shape) = common_shape(column, shares, first, samples)?;
            let fault_of = |fault: Fault| fault.within(format_args!("`{}` would be {dtype} {shape:?}", column.name));
            if let Some(part) = shares[0].parts.iter().find(|part| !part.images().is_empty()) {
                limits::IMAGE
                    .admit(&[part.shape.iter().fold(dtype.size(), |len, &axis| len.saturating_mul(axis))])
                    .map_err(fault_of)?;
            }
            shape.splice(0..0, column.stack.then_some(shares.len()));
            let len = shape.iter().fold(dtype.size(), |len, &axis| len.saturating_mul(axis));
            total = total.saturating_add(len);
            limits::BATCH.admit(&[total]).map_err(|problem| {
                DataError::from(problem.within(format_args!("`{}` would be {dtype} {shape:?}", column.name)))
            })?;
            Ok((dtype, shape, len))
        };
        groups.map(layout).collect::<Result<Vec<_>, DataError>>()
    };
    let layouts = columns.iter().map(&mut plan).collect::<Result<Vec<_>, _>>()?;
    let tensor = |(dtype, shape, len)| Tensor { dtype, shape, buffer: engine.pool.take(len) };
    Ok(layouts.into_iter().map(|layouts| layouts.into_iter().map(tensor).collect()).collect())
}

/// Returns the bytes that it wrote.
pub fn write_part<'a>(executor: &mut dyn Render<'a>, part: &'a Part, out: &mut [u8]) -> Rendered<usize> {
    let row_len = part.shape.iter().product::<usize>() * part.dtype.size();
    let out = &mut out[..row_len * part.rows.unwrap_or(1)];
    match &part.content {
        Content::Array(array) => convert_exactly(array.dtype, array.bytes(), part.dtype, out)?,
        Content::Pixels { image, planar } => executor.render(
            image,
            Region::whole(image.size()),
            ViewMut { bytes: out, format: Format::packed(image.shape, part.dtype, *planar) },
        )?,
        Content::Ids(masks, dtype) => {
            for (mask, bytes) in masks.iter().zip(out.chunks_exact_mut(row_len)) {
                let format = Format::packed(mask.shape, DType::U8, false);
                let whole = Region::whole(mask.size());
                if *dtype == part.dtype {
                    executor.render(mask, whole, ViewMut { bytes, format })?;
                } else {
                    let mut ids = scratch(mask.shape, DType::U8)?;
                    executor.render(mask, whole, ViewMut { bytes: ids.bytes_mut(), format })?;
                    convert_exactly(*dtype, &ids.bytes()[..mask.shape.elements()], part.dtype, bytes)?;
                }
            }
        }
    }
    Ok(out.len())
}

/// `count` equal slices, which may be empty.
fn equal_slices(mut bytes: &mut [u8], count: usize) -> impl Iterator<Item = &mut [u8]> {
    let len = bytes.len() / count;
    (0..count).filter_map(move |_| bytes.split_off_mut(..len))
}

/// The images that the sample at `place` writes.
fn outputs_of(columns: &[Column], place: usize) -> impl Iterator<Item = (&Image, Region)> {
    let images = columns.iter().flat_map(move |column| &column.shares[place].parts).flat_map(Part::images);
    images.map(|image| (image, Region::whole(image.size())))
}

pub fn write_outputs(
    engine: &Engine,
    specs: &[OutputSpec],
    samples: &[Sample],
    plans: &[SamplePlan],
) -> Result<Vec<(String, Field)>, DataError> {
    let owners: Vec<&Sample> = plans.iter().map(|plan| &samples[plan.place]).collect();
    let columns = columns(specs, samples, plans)?;
    // Samples that read each other have one pixel cache. Any other is decoded just before it is used.
    let common = if plans.iter().any(|plan| plan.reads_others) {
        let outputs: Vec<_> = (0..plans.len()).flat_map(|place| outputs_of(&columns, place)).collect();
        Some(engine.fill_cache(samples, &outputs, &engine.threads)?)
    } else {
        None
    };
    let mut tensors = allocate(engine, &columns, &owners)?;
    let mut slices: Vec<Vec<&mut [u8]>> = plans.iter().map(|_| Vec::with_capacity(columns.len())).collect();
    for tensors in &mut tensors {
        let count = plans.len() / tensors.len();
        let each = tensors.iter_mut().flat_map(|tensor| equal_slices(tensor.buffer.bytes_mut(), count));
        slices.iter_mut().zip(each).for_each(|(slices, slice)| slices.push(slice));
    }
    let finished = Mutex::new(Vec::new());
    let outcome = engine.threads.try_map(slices.into_iter().enumerate(), |(place, slices)| {
        interrupt::poll()?;
        let targets = columns.iter().zip(slices).flat_map(|(column, slice)| {
            let parts = &column.shares[place].parts;
            parts.iter().zip(equal_slices(slice, parts.len())).map(move |(part, out)| (column, part, out))
        });
        let retry_cache = owners[place].retry_cache.as_deref().filter(|retry_cache| retry_cache.stands_alone);
        if let Some(earlier) = retry_cache.and_then(|retry_cache| retry_cache.written.get()) {
            for ((.., out), bytes) in targets.zip(earlier) {
                out[..bytes.len()].copy_from_slice(bytes);
                out[bytes.len()..].fill(0);
            }
            return Ok(());
        }
        // What planning decoded, it will need again.
        let planning_decoded = retry_cache.map_or(0, |retry_cache| retry_cache.decoded().len());
        let outputs: Vec<_> = outputs_of(&columns, place).collect();
        let has_files = owners[place].fields.iter().any(|(_, array)| array.is_deferred());
        let own = if has_files && common.is_none() {
            engine.fill_cache(samples, &outputs, &Threads::new(Some(1)))?
        } else {
            PixelCache::new(samples)
        };
        let mut executor = engine.executor.start(common.as_ref().unwrap_or(&own), &outputs);
        let mut parts: Vec<&[u8]> = Vec::new();
        for (column, part, out) in targets {
            let written = write_part(executor.as_mut(), part, out);
            let written = written.map_err(|problem| owners[place].error(None, problem.in_field(&column.name)))?;
            out[written..].fill(0);
            if retry_cache.is_some() {
                parts.push(&out[..written]);
            }
        }
        if let Some(retry_cache) = retry_cache {
            retry_cache.decoded().truncate(planning_decoded);
            finished.lock().unwrap_or_else(PoisonError::into_inner).push((retry_cache, parts));
        }
        Ok::<_, DataError>(())
    });
    for (retry_cache, parts) in finished.into_inner().unwrap_or_else(PoisonError::into_inner) {
        if outcome.is_err() || retry_cache.is_on_trial() {
            retry_cache.written.get_or_init(|| parts.into_iter().map(<[u8]>::to_vec).collect());
        }
    }
    outcome?;
    let field = |(column, mut tensors): (Column, Vec<Tensor>)| {
        (column.name, if column.stack { Field::Stacked(tensors.remove(0)) } else { Field::List(tensors) })
    };
    Ok(columns.into_iter().zip(tensors).map(field).collect())
}
