//! Computes samples straight into a batch's outputs.

use super::batch::{Field, Sample, SamplePlan};
use super::collate::{Content, Part};
use super::context::Engine;
use super::error::DataError;
use super::exec::pixel_cache::PixelCache;
use super::exec::render::{Render, Rendered, scratch};
use super::interrupt;
use super::layout::{Column, Layout, columns, equal_slices};
use super::patches::write_patches;
use super::threads::Threads;
use crate::array::dtype::convert_exactly;
use crate::array::{DType, Format, Region, Tensor, View, ViewMut};
use crate::graph::OutputSpec;
use crate::plan::Image;
use crate::plan::field::ragged;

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
        Content::Patches { image, planar, patches } => {
            let format = Format::packed(image.shape, part.dtype, *planar);
            let mut picture = scratch(image.shape, part.dtype)?;
            executor.render(image, Region::whole(image.size()), ViewMut { bytes: picture.bytes_mut(), format })?;
            write_patches(View { bytes: picture.bytes(), format }, image.shape, *patches, out);
        }
        Content::Ones([height, width]) => {
            let mut line = vec![0; part.shape[part.shape.len() - 1] * part.dtype.size()];
            convert_exactly(DType::U8, &vec![1; *width], part.dtype, &mut line[..width * part.dtype.size()])?;
            let (inside, below) = out.split_at_mut(height * line.len());
            inside.chunks_exact_mut(line.len()).for_each(|row| row.copy_from_slice(&line));
            below.fill(0);
        }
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

/// As [`write_part`], for rows that NaN fills up to `shape`.
fn write_filled_up(array: &Tensor, shape: &[usize], dtype: DType, out: &mut [u8]) -> Rendered<usize> {
    let filled_up = ragged::joined(&[(array, shape.to_vec())])?;
    convert_exactly(filled_up.dtype, filled_up.bytes(), dtype, out)?;
    Ok(out.len())
}

/// The images that the sample at `place` writes.
fn outputs_of(columns: &[Column], place: usize) -> impl Iterator<Item = (&Image, Region)> {
    let images = columns.iter().flat_map(move |column| &column.shares[place].parts).flat_map(Part::images);
    images.map(|image| (image, Region::whole(image.size())))
}

/// Columns, with the samples that their images read.
pub struct Writer<'a> {
    pub engine: &'a Engine,
    pub samples: &'a [Sample<'a>],
    pub columns: &'a [Column],
    /// For samples that read each other. Any other is decoded just before it is used, while that is in the cache.
    pub common: Option<PixelCache<'a>>,
}

impl Writer<'_> {
    /// Writes `owner`'s share, which is at `place` in the columns, into one slice for each column.
    pub fn write<'o>(
        &self,
        owner: &Sample,
        place: usize,
        slices: impl IntoIterator<Item = &'o mut [u8]>,
    ) -> Result<(), DataError> {
        interrupt::poll()?;
        let outputs: Vec<_> = outputs_of(self.columns, place).collect();
        let has_files = owner.fields.iter().any(|(_, array)| array.is_deferred());
        let own = if has_files && self.common.is_none() {
            self.engine.fill_cache(self.samples, &outputs, &Threads::new(Some(1)))?
        } else {
            PixelCache::new(self.samples)
        };
        let mut executor = self.engine.executor.start(self.common.as_ref().unwrap_or(&own), &outputs);
        for (column, slice) in self.columns.iter().zip(slices) {
            let parts = &column.shares[place].parts;
            let ragged_shape = column.ragged_shape(place);
            for (part, out) in parts.iter().zip(equal_slices(slice, parts.len())) {
                let written = match (&ragged_shape, &part.content) {
                    (Some(shape), Content::Array(array)) => write_filled_up(array, shape, part.dtype, out),
                    _ => write_part(executor.as_mut(), part, out),
                };
                let written = written.map_err(|problem| owner.error(None, problem.in_field(&column.name)))?;
                out[written..].fill(0);
            }
        }
        Ok(())
    }

    /// Allocates each column's arrays, and writes all the `owners` on all threads.
    pub fn write_all(&self, owners: &[&Sample]) -> Result<Vec<Vec<Tensor>>, DataError> {
        let mut total = 0;
        let layouts = self.columns.iter().map(|column| column.layouts(owners, &mut total));
        let allocate = |layouts: Vec<Layout>| layouts.into_iter().map(|one| one.allocate(&self.engine.pool)).collect();
        let mut tensors: Vec<Vec<Tensor>> = layouts.collect::<Result<Vec<_>, _>>()?.into_iter().map(allocate).collect();
        let mut slices: Vec<Vec<&mut [u8]>> = owners.iter().map(|_| Vec::with_capacity(tensors.len())).collect();
        for (column, tensors) in self.columns.iter().zip(&mut tensors) {
            slices.iter_mut().zip(column.slices(tensors)).for_each(|(slices, slice)| slices.push(slice));
        }
        let write = |(place, slices): (usize, Vec<&mut [u8]>)| self.write(owners[place], place, slices);
        self.engine.threads.try_map(slices.into_iter().enumerate(), write)?;
        Ok(tensors)
    }
}

pub fn write_outputs(
    engine: &Engine,
    specs: &[OutputSpec],
    samples: &[Sample],
    plans: &[SamplePlan],
) -> Result<Vec<(String, Field)>, DataError> {
    let owners: Vec<&Sample> = plans.iter().map(|plan| &samples[plan.place]).collect();
    let columns = columns(specs, samples, plans)?;
    // An own step has a plan for each frame, and a video is still to be decoded in one pass.
    let has_clip = |sample: &Sample| {
        sample.fields.iter().any(|(_, array)| array.deferred_at(0).is_some_and(|frame| frame.clip().is_some()))
    };
    let shares_clip = plans.windows(2).any(|pair| pair[0].place == pair[1].place && has_clip(&samples[pair[0].place]));
    let common = (shares_clip || plans.iter().any(|plan| plan.reads_others)).then(|| {
        let outputs: Vec<_> = (0..plans.len()).flat_map(|place| outputs_of(&columns, place)).collect();
        engine.fill_cache(samples, &outputs, &engine.threads)
    });
    let tensors = Writer { engine, samples, columns: &columns, common: common.transpose()? }.write_all(&owners)?;
    Ok(columns.into_iter().zip(tensors).map(|(column, tensors)| column.into_field(tensors)).collect())
}
