//! What one sample's passes remember, and how a pass gets its input into memory.

use super::pixels::Pixels;
use crate::array::{Buffer, DType, Format, Region, Shape, ViewMut};
use crate::exec::pixel_cache::{PixelCache, not_asked_for};
use crate::exec::render::{Render, Rendered, scratch};
use crate::interrupt;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::simd::Isa;
use crate::plan::rewrite::fuse::fuse;
use crate::plan::{Demand, Image, Liveness, Pass, Rewrites, Selection, Storage};
use rustc_hash::FxHashMap;
use std::rc::{Rc, Weak};

/// A pass that holds its inputs, and waits for a place to write. That place is taken only now, so a long chain
/// of passes has two images in memory, and not one for each.
pub type Job<'a> = Box<dyn FnOnce(&mut Fused<'a>, ViewMut) -> Rendered + 'a>;

/// What is known beforehand of the place that a job will write.
#[derive(Clone, Copy)]
pub struct Destination {
    pub dtype: DType,
    pub planar: bool,
    /// The job fills all of it, so its rows are adjacent.
    pub is_packed: bool,
}

pub struct Fused<'a> {
    pub isa: Isa,
    pub rewrites: Rewrites,
    pub cache: &'a PixelCache<'a>,
    outputs: &'a [(&'a Image, Region)],
    /// Worked out when the first image is kept.
    demand: Option<Demand<'a>>,
    liveness: Liveness,
    /// The images that were computed for others to read, by their identities.
    computed: FxHashMap<usize, (Weak<Buffer>, Format, Region)>,
    /// Holds those whose readers are not all served.
    kept: FxHashMap<usize, Rc<Buffer>>,
    /// By an image's identity, and whether only its mean is wanted.
    pub moments: FxHashMap<(usize, bool), Rc<[Moments]>>,
}

impl<'a> Render<'a> for Fused<'a> {
    fn render(&mut self, image: &'a Image, region: Region, out: ViewMut) -> Rendered {
        let destination = Destination { dtype: out.format.dtype, planar: out.format.is_planar(), is_packed: true };
        let job = self.job(self.fuse(image, Selection::of(region)), &[], destination)?;
        self.serve(image);
        job(self, out)
    }
}

impl<'a> Fused<'a> {
    pub fn new(isa: Isa, rewrites: Rewrites, cache: &'a PixelCache, outputs: &'a [(&'a Image, Region)]) -> Fused<'a> {
        let liveness = Liveness::of(outputs.iter().map(|(image, _)| *image), rewrites);
        let (computed, kept, moments) = Default::default();
        Fused { isa, rewrites, cache, outputs, demand: None, liveness, computed, kept, moments }
    }

    pub fn is_kept(&self, image: &Image) -> bool {
        self.liveness.keeps(image)
    }

    /// Reading it computes nothing that is not kept anyway.
    pub fn is_at_hand(&self, image: &Image) -> bool {
        image.is_in_memory() || self.is_kept(image)
    }

    pub fn fuse(&self, image: &'a Image, selection: Selection) -> Pass<'a> {
        fuse(image, selection, |image| self.is_kept(image))
    }

    fn serve(&mut self, reader: &Image) {
        self.liveness.serve(reader).iter().for_each(|identity| _ = self.kept.remove(identity));
    }

    /// All that any pass needs of an image, in memory. `planar` is a wish, which the first to ask gets.
    pub fn pixels(&mut self, image: &'a Image, planar: bool) -> Rendered<(Pixels<'a>, Region)> {
        if image.is_in_memory() {
            return self.cache.view_of(image).map(|(view, region)| (Pixels::Borrowed(view), region));
        }
        let identity = image.identity();
        let is_whole = image.storage() == Storage::Whole;
        if let Some((buffer, format, region)) = self.computed.get(&identity)
            && let Some(buffer) = buffer.upgrade()
        {
            return Ok((Pixels::Computed(buffer, *format), *region));
        }
        let region = if is_whole { Region::whole(image.size()) } else { self.demanded(image)? };
        let destination = Destination { dtype: image.dtype, planar: planar && !is_whole, is_packed: true };
        let job = self.first_job(image, region, destination)?;
        self.serve(image);
        let (buffer, format) = self.run(job, Shape::new(region.size, image.channels()), destination)?;
        self.computed.insert(identity, (Rc::downgrade(&buffer), format, region));
        if self.is_kept(image) {
            self.kept.insert(identity, buffer.clone());
        }
        Ok((Pixels::Computed(buffer, format), region))
    }

    fn demanded(&mut self, image: &Image) -> Rendered<Region> {
        let whole = Region::whole(image.size());
        if self.outputs.iter().any(|&(output, region)| output.identity() == image.identity() && region == whole) {
            return Ok(whole);
        }
        let demand = self.demand.get_or_insert_with(|| Demand::of(self.outputs, self.rewrites, Image::is_in_memory));
        demand.region(image).ok_or_else(not_asked_for)
    }

    /// As `pixels`, with the selection of that memory which is this selection of the image.
    pub fn selected(
        &mut self,
        image: &'a Image,
        selection: Selection,
        planar: bool,
    ) -> Rendered<(Pixels<'a>, Selection)> {
        match self.pixels(image, planar)? {
            (pixels, region) if region.size == image.size() => Ok((pixels, selection)),
            (pixels, region) if region.contains(selection.hull()) => Ok((pixels, selection.relative_to(region.corner))),
            _ => Err(not_asked_for()),
        }
    }

    fn run(&mut self, job: Job<'a>, shape: Shape, to: Destination) -> Rendered<(Rc<Buffer>, Format)> {
        interrupt::poll()?;
        let mut buffer = scratch(shape, to.dtype)?;
        let format = Format::packed(shape, to.dtype, to.planar);
        job(self, ViewMut { bytes: buffer.bytes_mut(), format })?;
        Ok((Rc::new(buffer), format))
    }

    /// A selection of an image in new memory, packed and interleaved.
    pub fn compute(&mut self, image: &'a Image, selection: Selection, dtype: DType) -> Rendered<Pixels<'a>> {
        let shape = Shape::new(selection.size(), image.channels());
        let destination = Destination { dtype, planar: false, is_packed: true };
        let job = self.job(self.fuse(image, selection), &[], destination)?;
        self.run(job, shape, destination).map(|(buffer, format)| Pixels::Computed(buffer, format))
    }

    /// Interleaved memory, and the selection of it that is this selection of the image.
    pub fn source(&mut self, image: &'a Image, selection: Selection) -> Rendered<(Pixels<'a>, Selection)> {
        let pass = self.fuse(image, selection.clone());
        if pass.maps.is_empty() && self.is_at_hand(pass.head) {
            let (pixels, selection) = self.selected(pass.head, pass.selection, false)?;
            if !pixels.view().format.is_planar() {
                return Ok((pixels, selection));
            }
        }
        let whole = Selection::whole(selection.size());
        Ok((self.compute(image, selection, image.dtype)?, whole))
    }
}
