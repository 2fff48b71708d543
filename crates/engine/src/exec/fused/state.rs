//! What one sample's passes remember, and how a pass gets its input into memory.

use super::pass::{Computed, Destination, Pass, Pixels, Source, Steps};
use crate::array::{DType, Format, Region, Shape, ViewMut};
use crate::exec::pixel_cache::{PixelCache, not_asked_for};
use crate::exec::render::{Render, Rendered, scratch};
use crate::graph::show_size;
use crate::interrupt;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::simd::Isa;
use crate::plan::rewrite::fuse::fuse;
use crate::plan::{Demand, Folded, Image, Liveness, Rewrites, Selection, Storage};
use crate::timing::{Part, Timer};
use rustc_hash::FxHashMap;
use std::rc::{Rc, Weak};

pub struct Fused<'a> {
    pub isa: Isa,
    pub rewrites: Rewrites,
    pub cache: &'a PixelCache<'a>,
    outputs: &'a [(&'a Image, Region)],
    /// Worked out when the first image is kept.
    demand: Option<Demand<'a>>,
    liveness: Liveness,
    /// The images that were computed for others to read, by their identities.
    computed: FxHashMap<usize, (Weak<Computed>, Region)>,
    /// Holds those whose readers are not all served.
    kept: FxHashMap<usize, Rc<Computed>>,
    /// By an image's identity, and whether only its mean is wanted.
    moments: FxHashMap<(usize, bool), Rc<[Moments]>>,
    /// A line for each pass that has run, if they are being listed.
    pub log: Option<Vec<String>>,
}

impl<'a> Render<'a> for Fused<'a> {
    fn render(&mut self, image: &'a Image, region: Region, out: ViewMut) -> Rendered {
        let to = Destination::packed(image, out.format.dtype, out.format.is_planar());
        let (pass, _timer) = self.timed(|fused| fused.choose(image, Selection::of(region), &[], to))?;
        self.serve(image);
        self.logged(pass, |fused, pass| fused.run(pass, out))
    }
}

impl<'a> Fused<'a> {
    pub fn new(isa: Isa, rewrites: Rewrites, cache: &'a PixelCache, outputs: &'a [(&'a Image, Region)]) -> Fused<'a> {
        let liveness = Liveness::of(outputs.iter().map(|(image, _)| *image), rewrites);
        let (computed, kept, moments) = Default::default();
        Fused { isa, rewrites, cache, outputs, demand: None, liveness, computed, kept, moments, log: None }
    }

    /// The timer starts first, since choosing a route includes working out its weights.
    #[inline]
    fn timed(&mut self, choose: impl FnOnce(&mut Self) -> Rendered<Pass<'a>>) -> Rendered<(Pass<'a>, Timer<'a>)> {
        let mut timer = Timer::start(Part::Collate);
        let pass = choose(self)?;
        timer.count_for(|| pass.part());
        Ok((pass, timer))
    }

    /// Every pass that is no part of another runs through here.
    fn logged<P: ToString, T>(&mut self, pass: P, run: impl FnOnce(&mut Self, P) -> T) -> T {
        let line = self.log.is_some().then(|| pass.to_string());
        let result = run(self, pass);
        if let Some(log) = &mut self.log {
            log.extend(line);
        }
        result
    }

    /// Says where the last pass wrote.
    pub fn log_destination(&mut self, place: impl FnOnce() -> String) {
        if let Some(line) = self.log.as_mut().and_then(|log| log.last_mut()) {
            *line += &format!(" → {}", place());
        }
    }

    pub fn is_kept(&self, image: &Image) -> bool {
        self.liveness.keeps(image)
    }

    /// Reading it computes nothing that is not kept anyway.
    pub fn is_at_hand(&self, image: &Image) -> bool {
        image.is_in_memory() || self.is_kept(image)
    }

    pub fn fuse(&self, image: &'a Image, selection: Selection) -> Folded<'a> {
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
        if let Some((computed, region)) = self.computed.get(&identity)
            && let Some(computed) = computed.upgrade()
        {
            return Ok((Pixels::Computed(computed), *region));
        }
        let region = if is_whole { Region::whole(image.size()) } else { self.demanded(image)? };
        let to = Destination::packed(image, image.dtype, planar && !is_whole);
        let (pass, _timer) = self.timed(|fused| fused.choose_first(image, region, to))?;
        self.serve(image);
        let computed = self.store(pass, to)?;
        self.computed.insert(identity, (Rc::downgrade(&computed), region));
        if self.is_kept(image) {
            self.kept.insert(identity, computed.clone());
        }
        Ok((Pixels::Computed(computed), region))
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
    pub fn selected(&mut self, image: &'a Image, selection: Selection, planar: bool) -> Rendered<Source<'a>> {
        let (pixels, region) = self.pixels(image, planar)?;
        match region {
            _ if region.size == image.size() => Ok(Source::of(image, pixels, selection)),
            _ if region.contains(selection.hull()) => {
                Ok(Source::of(image, pixels, selection.relative_to(region.corner)))
            }
            _ => Err(not_asked_for()),
        }
    }

    fn store(&mut self, pass: Pass<'a>, to: Destination) -> Rendered<Rc<Computed>> {
        interrupt::poll()?;
        let shape = Shape::new(pass.shape.size(), to.channels);
        let mut buffer = scratch(shape, to.dtype)?;
        let format = Format::packed(shape, to.dtype, to.wants_planes);
        self.logged(pass, |fused, pass| fused.run(pass, ViewMut { bytes: buffer.bytes_mut(), format }))?;
        self.log_destination(|| format!("{} in memory", show_size(shape.size())));
        Ok(Rc::new(Computed { buffer, format, number: self.log.as_ref().map_or(0, Vec::len) }))
    }

    /// A selection of an image in new memory, packed and interleaved.
    pub fn compute(&mut self, image: &'a Image, selection: Selection, dtype: DType) -> Rendered<Source<'a>> {
        let whole = Selection::whole(selection.size());
        let to = Destination::packed(image, dtype, false);
        let (pass, _timer) = self.timed(|fused| fused.choose(image, selection, &[], to))?;
        Ok(Source::of(image, Pixels::Computed(self.store(pass, to)?), whole))
    }

    /// A selection of an image in interleaved memory, where it lies if it can be.
    pub fn source(&mut self, image: &'a Image, selection: Selection) -> Rendered<Source<'a>> {
        let folded = self.fuse(image, selection.clone());
        if folded.maps.is_empty() && self.is_at_hand(folded.head) {
            let source = self.selected(folded.head, folded.selection, false)?;
            if !source.format().is_planar() {
                return Ok(Source { steps: Steps { head: folded.head, last: image }, ..source });
            }
        }
        self.compute(image, selection, image.dtype)
    }

    pub fn moments(&mut self, image: &'a Image, mean_only: bool) -> Rendered<Rc<[Moments]>> {
        let key = (image.identity(), mean_only);
        if let Some(moments) = self.moments.get(&key) {
            return Ok(moments.clone());
        }
        let statistics = self.choose_statistics(image, mean_only)?;
        let moments = self.logged(statistics, |fused, statistics| fused.measure(&statistics));
        Ok(self.moments.entry(key).or_insert(moments.into()).clone())
    }
}
