//! Fills the pixel cache: decodes what the outputs need of each file, then computes what several samples share.

use super::batch::Sample;
use super::context::Engine;
use super::error::DataError;
use super::exec::pixel_cache::PixelCache;
use super::input_array::{check_range, clipping_range};
use super::interrupt;
use super::threads::Threads;
use super::timing::{Part, Timer};
use super::volumes::read_slices;
use crate::array::{Decoded, DeferredClip, Fault, Format, Region, Shape, Tensor, ViewMut};
use crate::graph::limits;
use crate::plan::{Demand, Image, Primitive};
use std::sync::Arc;

/// An image that the cache must hold.
struct Needed<'p> {
    image: &'p Image,
    region: Region,
    /// It reads only parts of earlier stages.
    stage: usize,
    /// The last stage that reads it.
    needed_until: usize,
    /// For a frame of a clip that is decoded in one pass: its sample, its field and its number.
    frame: Option<[usize; 3]>,
}

impl Needed<'_> {
    fn is_decoded_with(&self, other: &Needed) -> bool {
        self.frame.zip(other.frame).is_some_and(|(own, other)| own[..2] == other[..2])
    }
}

fn frame_of(image: &Image, samples: &[Sample]) -> Option<[usize; 3]> {
    let Primitive::Input { sample, field, offset } = image.primitive else { return None };
    let array = &samples[sample].fields[field].1;
    array.deferred_at(offset)?.clip().map(|_| [sample, field, offset / array.slice_len()])
}

fn parts<'p>(demand: &Demand<'p>, outputs: &[(&Image, Region)], samples: &[Sample]) -> Vec<Needed<'p>> {
    let is_shared = |image: &Image| matches!(image.primitive, Primitive::Shared { .. });
    let mut stages = vec![0; demand.images.len()];
    let mut needed_until = vec![0; demand.images.len()];
    for (place, (image, _)) in demand.images.iter().enumerate() {
        image.for_each_input(|input| {
            stages[place] = stages[place].max(stages[demand.place(input)] + usize::from(is_shared(image)))
        });
    }
    outputs.iter().for_each(|(output, _)| needed_until[demand.place(output)] = usize::MAX);
    let mut parts = Vec::new();
    for (place, &(image, region)) in demand.images.iter().enumerate().rev() {
        let Some(region) = region else { continue };
        let reader = if is_shared(image) { stages[place] } else { needed_until[place] };
        image.for_each_input(|input| needed_until[demand.place(input)] = reader.max(needed_until[demand.place(input)]));
        let is_undecoded = matches!(image.primitive, Primitive::Input { sample, field, .. } if samples[sample].fields[field].1.is_deferred());
        if is_shared(image) || is_undecoded || matches!(image.primitive, Primitive::Unread { .. }) {
            let frame = frame_of(image, samples);
            parts.push(Needed { image, region, stage: stages[place], needed_until: needed_until[place], frame });
        }
    }
    parts.reverse();
    parts.sort_by_key(|part| (part.stage, part.frame));
    parts
}

impl Engine {
    /// Everything in memory that these outputs read.
    pub fn fill_cache<'s>(
        &self,
        samples: &'s [Sample],
        outputs: &[(&Image, Region)],
        threads: &Threads,
    ) -> Result<PixelCache<'s>, DataError> {
        let mut cache = PixelCache::new(samples);
        let parts = parts(&Demand::of(outputs, self.executor.rewrites(), |_| false), outputs, samples);
        for stage in parts.chunk_by(|a, b| a.stage == b.stage) {
            if stage[0].stage > 0 {
                let bytes = stage
                    .iter()
                    .map(|part| part.region.area().saturating_mul(part.image.channels() * part.image.dtype.size()));
                limits::BATCH
                    .admit(&[bytes.fold(0, usize::saturating_add)])
                    .map_err(|fault| fault.within("a step that reads other samples keeps their pictures"))?;
            }
            let groups: Vec<&[Needed]> = stage.chunk_by(Needed::is_decoded_with).collect();
            let made = threads.try_map(groups.into_iter(), |group| self.make_all(&cache, group))?;
            cache.parts.extend(stage.iter().map(|part| part.image.identity()).zip(made.into_iter().flatten()));
            for done in parts.iter().filter(|part| part.needed_until == stage[0].stage) {
                cache.parts.remove(&done.image.identity());
            }
        }
        Ok(cache)
    }

    /// `group` is one image, or frames of one clip.
    fn make_all(&self, cache: &PixelCache, group: &[Needed]) -> Result<Vec<Arc<Decoded>>, DataError> {
        if let Some([sample, field, _]) = group[0].frame
            && let (name, array) = &cache.samples[sample].fields[field]
            && let Some(clip) = array.deferred_at(0).and_then(|frame| frame.clip())
        {
            return self.make_frames(name, clip, group).map_err(|fault| {
                cache.samples[sample].error(Some(sample), cache.samples[sample].in_file_of(name, fault))
            });
        }
        Ok(vec![self.make(cache, &group[0])?])
    }

    fn make_frames(&self, name: &str, clip: &dyn DeferredClip, group: &[Needed]) -> Result<Vec<Arc<Decoded>>, Fault> {
        let _timer = Timer::start(Part::Decode);
        let numbers = || group.iter().flat_map(|part| part.frame).map(|[.., number]| number);
        let mut frames: Vec<usize> = numbers().collect();
        frames.dedup();
        let region = group.iter().fold(group[0].region, |all, part| all.hull(part.region));
        let parts = clip.decode_frames(&frames, region).map_err(|fault| fault.in_field(name))?;
        let declared = &self.loaded.phase(0).graph.inputs[name];
        if clipping_range(declared).is_none() {
            parts.iter().try_for_each(|part| check_range(name, declared, &part.pixels.view(), self.isa))?;
        }
        let parts: Vec<Arc<Decoded>> = parts.into_iter().map(Arc::new).collect();
        Ok(numbers().map(|number| parts[frames.partition_point(|&frame| frame < number)].clone()).collect())
    }

    fn make(&self, cache: &PixelCache, &Needed { image, region, .. }: &Needed) -> Result<Arc<Decoded>, DataError> {
        interrupt::poll()?;
        if let Primitive::Input { sample, field, offset } = image.primitive
            && let (name, array) = &cache.samples[sample].fields[field]
            && let Some(file) = array.deferred_at(offset)
        {
            let _timer = Timer::start(Part::Decode);
            let blame =
                |fault| cache.samples[sample].error(Some(sample), cache.samples[sample].in_file_of(name, fault));
            let part = match &cache.samples[sample].retry_cache {
                Some(retry_cache) => retry_cache.decode([field, offset], file, region),
                None => file.decode(region).map(Arc::new),
            };
            let part = part.map_err(|fault| blame(fault.in_field(name)))?;
            let declared = &self.loaded.phase(0).graph.inputs[name];
            if clipping_range(declared).is_none() {
                check_range(name, declared, &part.pixels.view().with_nodata(array.nodata), self.isa).map_err(blame)?;
            }
            return Ok(part);
        }
        if let Primitive::Unread { sample, field, part } = image.primitive {
            let _timer = Timer::start(Part::Decode);
            let (name, array) = &cache.samples[sample].fields[field];
            let read = read_slices(name, &self.loaded.phase(0).graph.inputs[name], array, (part, region), self.isa);
            return read.map(Arc::new).map_err(|fault| {
                cache.samples[sample].error(Some(sample), cache.samples[sample].in_file_of(name, fault))
            });
        }
        let Primitive::Shared { input, sample } = &image.primitive else {
            unreachable!("`parts` lists no other image")
        };
        let pixels = self.render(cache, input, region).map_err(|fault| cache.samples[*sample].error(None, fault))?;
        Ok(Arc::new(Decoded { region, pixels }))
    }

    /// A region of an image, packed and interleaved.
    pub fn render(&self, cache: &PixelCache, image: &Image, region: Region) -> Result<Tensor, Fault> {
        let shape = Shape::new(region.size, image.channels());
        let mut buffer = self.pool.take(limits::IMAGE.admit(&[shape.elements(), image.dtype.size()])?);
        let out = ViewMut { bytes: buffer.bytes_mut(), format: Format::packed(shape, image.dtype, false) };
        self.executor.start(cache, &[(image, region)]).render(image, region, out)?;
        Ok(Tensor { dtype: image.dtype, shape: vec![shape.height, shape.width, shape.channels], buffer })
    }
}
