//! Chooses each pass's route, by the primitive at its head. The passes that it reads from are run meanwhile.

use super::chain::maps_bytes;
use super::gather::runs;
use super::in_place::InPlace;
use super::names::statistics_for;
use super::pass::{
    Conversion, Destination, Gathering, Pass, Pixels, Resampled, Route, Source, Statistics, Steps, WarpSource, Warping,
    Window,
};
use super::state::Fused;
use super::warp::tiles;
use crate::array::{DType, Fault, Region, Shape};
use crate::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::resample::linear;
use crate::kernels::sample::nearest::Nearest;
use crate::kernels::sample::separable::Separable;
use crate::kernels::sample::warp::Sampling;
use crate::plan::rewrite::fuse::{fuse, push_map, thin, trim};
use crate::plan::{Filter, Folded, Image, Map, Primitive, Reading, Rewrite, Selection, Stencil, Storage, Warp};
use crate::timing::Timer;

/// A computed source of this size stays in a core's own cache.
const CACHED_BYTES: usize = 512 << 10;
/// Tiles are tried in these shapes: bands suit a warp that keeps the rows, and squares one that turns them.
const TILES: [[usize; 2]; 2] = [[48, usize::MAX], [128, 128]];
/// The sources of tiles overlap. They may add up to so many percent of the whole source.
const MOST_WORK: usize = 125;
/// Float32 holds every coordinate, and half a pixel more, up to this side.
const LONGEST_CANVAS: usize = 1 << 22;

/// An image, the selection of it, and the `[top, left]` where that goes.
type Piece<'a> = (&'a Image, Selection, [usize; 2]);

impl<'a> Fused<'a> {
    /// The maps of `tail` come after the image's own.
    pub fn choose(&mut self, image: &'a Image, wanted: Selection, tail: &[Map], to: Destination) -> Rendered<Pass<'a>> {
        self.pass(image, self.fuse(image, wanted), tail, to, true)
    }

    /// The pass that makes an image for `pixels`, and so must not ask `pixels` for it.
    pub fn choose_first(&mut self, image: &'a Image, region: Region, to: Destination) -> Rendered<Pass<'a>> {
        let is_another = |other: &Image| other.identity() != image.identity();
        let folded = fuse(image, Selection::of(region), |other| is_another(other) && self.is_kept(other));
        let may_read_head = is_another(folded.head);
        self.pass(image, folded, &[], to, may_read_head)
    }

    fn pass(
        &mut self,
        last: &'a Image,
        folded: Folded<'a>,
        tail: &[Map],
        to: Destination,
        may_read_head: bool,
    ) -> Rendered<Pass<'a>> {
        let maps = self.maps(&folded, tail)?;
        let Folded { head, selection, .. } = folded;
        let shape = Shape::new(selection.size(), head.channels());
        let has_its_format = to.is_packed && !to.wants_planes && to.dtype == head.dtype;
        let is_exactly_it = has_its_format && maps.is_empty() && selection == Selection::whole(head.size());
        let goes_straight = is_exactly_it && self.rewrites.allow(Rewrite::ComputeInOutput);
        let is_stored = self.is_kept(head) || (head.storage() == Storage::Whole && !goes_straight);
        let route = match may_read_head && is_stored {
            true => self.selected(head, selection, to.wants_planes).map(|source| self.read(source, &maps, to)),
            false => self.route(head, selection, &maps, to),
        }?;
        Ok(Pass { steps: Steps { head, last }, shape, route, maps })
    }

    /// The maps in order, with reduces resolved and levels merged, then those of `tail`.
    fn maps(&mut self, folded: &Folded<'a>, tail: &[Map]) -> Rendered<Vec<Map>> {
        let mut maps = Vec::new();
        let rewrites = self.rewrites;
        for &node in folded.maps.iter().rev() {
            if let Primitive::Reduce { of, mean_only, maps: from_moments, .. } = &node.primitive {
                let _timer = Timer::start(statistics_for(node));
                from_moments(&self.moments(of, *mean_only)?).iter().for_each(|map| push_map(&mut maps, map, rewrites));
            } else if let Primitive::Map(_, map) = &node.primitive {
                push_map(&mut maps, map, rewrites);
            }
        }
        tail.iter().for_each(|map| push_map(&mut maps, map, rewrites));
        Ok(maps)
    }

    fn route(&mut self, head: &'a Image, wanted: Selection, maps: &[Map], to: Destination) -> Rendered<Route<'a>> {
        use Primitive::{Convolve, Input, Map, Noise, Reduce, Select, Shared, Stored, Unread, Voxels, Warp};
        match (&head.primitive, wanted.as_region()) {
            (Input { .. } | Unread { .. } | Stored(..) | Shared { .. } | Select(..) | Map(..) | Reduce { .. }, _) => {
                self.selected(head, wanted, to.wants_planes).map(|source| self.read(source, maps, to))
            }
            (Warp(input, warp), Some(region)) => self.warp(input, warp, Window { region, is_mirrored: false }),
            (Convolve(input, stencil), Some(region)) => self.convolve(input, stencil, region),
            (Voxels(input, sampler), Some(region)) => {
                self.window(input, Region::whole(input.size())).map(|source| Route::Voxels(source, sampler, region))
            }
            (Noise(noise), Some(region)) => Ok(Route::Noise(*noise, region.corner)),
            (Warp(input, warp), None) if wanted.is_mirrored_window() && self.rewrites.allow(Rewrite::MirroredWarp) => {
                self.warp(input, warp, Window { region: wanted.hull(), is_mirrored: true })
            }
            // They compute plain windows only. Any other selection is read from the window around it.
            (Warp(..) | Voxels(..) | Convolve(..) | Noise(_), None) => {
                let hull = wanted.hull();
                let window = self.compute(head, Selection::of(hull), head.dtype)?;
                Ok(self.read(Source { selection: wanted.relative_to(hull.corner), ..window }, maps, to))
            }
            (Primitive::Fill(colour), _) => Ok(Route::Fill(colour)),
            (Primitive::Resample(input, filters), _) => self.resample(input, filters, &wanted, maps, to),
            (Primitive::Combine(terms, how), _) => {
                let terms = terms.iter().map(|term| self.term(term, wanted.clone()));
                Ok(Route::Combine(terms.collect::<Rendered<_>>()?, how))
            }
            (Primitive::Overlay { under, over, stencil, corner }, _) => {
                self.overlay([under, over, stencil], *corner, wanted, maps, to)
            }
            (Primitive::Paste(pieces), _) => self.pieces(pasted(pieces, &wanted), maps, to),
            (Primitive::Grid { tiles, columns }, _) => self.pieces(tiled(tiles, *columns, &wanted), maps, to),
            (Primitive::Gather { input, positions, reading }, _) => {
                Ok(Route::Gather(input, positions.buffer.elements(), self.gathering(input, reading)?))
            }
            (Primitive::Opaque(input, function), _) => {
                let whole = Selection::whole(input.size());
                let source = match input.is_in_memory() && input.dtype == head.dtype {
                    true => self.selected(input, whole, false),
                    false => self.compute(input, whole, head.dtype),
                };
                Ok(Route::Opaque(source?, function))
            }
        }
    }

    fn read(&self, source: Source<'a>, maps: &[Map], to: Destination) -> Route<'a> {
        let format = source.format();
        let keeps_format = format.dtype == to.dtype && format.is_planar() == to.is_planar();
        let is_interleaved = !format.is_planar() && !to.is_planar();
        let only_levels = is_interleaved && to.dtype == DType::F32 && matches!(maps, [Map::Levels(_)]);
        let is_bytes = keeps_format && is_interleaved && to.dtype == DType::U8;
        let is_window = source.selection.as_region().is_some();
        let conversion = if maps.is_empty() && keeps_format && self.rewrites.allow(Rewrite::CopyBytes) {
            Conversion::CopyBytes
        } else if only_levels && self.rewrites.allow(Rewrite::LevelsFromStored) {
            Conversion::LevelsFromStored
        } else if is_bytes && is_window && maps_bytes(maps, format.channels) && self.rewrites.allow(Rewrite::MapBytes) {
            Conversion::MapBytes
        } else {
            Conversion::ThroughRows
        };
        Route::Read(source, conversion)
    }

    fn resample(
        &mut self,
        input: &'a Image,
        filters: &[Filter; 2],
        wanted: &Selection,
        maps: &[Map],
        to: Destination,
    ) -> Rendered<Route<'a>> {
        let shape = Shape::new(wanted.size(), input.channels());
        let rewrites = self.rewrites;
        let transposed = wanted.transposed;
        let [down, across] = wanted.orient([&filters[0], &filters[1]]);
        let mut down = down.taps(wanted.rows.iter());
        let mut across = across.taps(wanted.columns.iter());
        // The resampler's rows.
        limits::IMAGE.admit(&[2 * down.longest() + 32, shape.width, shape.channels, 4])?;
        let needed = Selection { rows: trim(&mut down), columns: trim(&mut across), transposed };
        let input = if !transposed
            && rewrites.allow(Rewrite::ResampleInPlace)
            && let folded = self.fuse(input, needed.clone())
            && let Some(in_place) = InPlace::new(&folded, self.cache, &across)?
        {
            limits::IMAGE.admit(&[across.longest() + 16, shape.width + 16, 8])?;
            let steps = Steps { head: folded.head, last: input };
            let writes_sums = maps.is_empty() && to.dtype == DType::F32 && !to.wants_planes;
            if writes_sums && linear::suits(shape.channels, [&down, &across]) && rewrites.allow(Rewrite::ResizeLinearly)
            {
                return Ok(Route::ResizeLinearly(in_place, steps, [down, across]));
            }
            Resampled::InPlace(in_place, steps)
        } else {
            // Skipping a row is free, but picking columns costs a copy of each pixel.
            let rows = thin(&mut down, needed.rows, 1, rewrites);
            let columns = thin(&mut across, needed.columns, 4, rewrites);
            // Its columns for sixteen outputs.
            limits::IMAGE.admit(&[columns.len(), shape.channels, 64])?;
            Resampled::Transposing(self.source(input, Selection { rows, columns, transposed })?)
        };
        let levels_planes = matches!(maps, [Map::Levels(_)]) && (to.wants_planes || to.channels == 1);
        let stores_from_ring =
            to.dtype == DType::F32 && (maps.is_empty() || levels_planes) && rewrites.allow(Rewrite::StoreFromRing);
        Ok(Route::Resample { input, taps: [down, across], stores_from_ring })
    }

    fn convolve(&mut self, input: &'a Image, stencil: &'a Stencil, wanted: Region) -> Rendered<Route<'a>> {
        let source = self.source(input, Selection::of(stencil.reach(wanted)))?;
        Ok(match stencil {
            Stencil::Dense(size, weights) if self.rewrites.allow(Rewrite::ConvolveByColumns) => {
                Route::ConvolveByColumns(source, weights, *size)
            }
            _ => Route::Convolve(source, stencil),
        })
    }

    fn warp(&mut self, input: &'a Image, warp: &'a Warp, window: Window) -> Rendered<Route<'a>> {
        let wanted = window.region;
        let read = |region: Region| warp.reach(region, input.size()).area();
        let is_large = !input.is_view() && read(wanted) * input.channels() * input.dtype.size() > CACHED_BYTES;
        let pays = |&tile: &[usize; 2]| 100 * tiles(wanted, tile).map(read).sum::<usize>() <= MOST_WORK * read(wanted);
        if is_large
            && self.rewrites.allow(Rewrite::WarpInTiles)
            && self.is_cheap_in_parts(input, 0)
            && let Some(tile) = TILES.into_iter().find(pays)
        {
            return Ok(Route::WarpInTiles { input, warp, window, tile });
        }
        self.warp_at_once(input, warp, wanted).map(|(source, warping)| Route::Warp(source, window, warping))
    }

    /// Its parts cost no more than the whole, and need no kept image to stay.
    fn is_cheap_in_parts(&self, image: &Image, depth: usize) -> bool {
        use Primitive::{Fill, Map, Paste, Resample, Select};
        let mut is_cheap = depth < 12
            && !self.is_kept(image)
            && matches!(image.primitive, Select(..) | Resample(..) | Map(..) | Paste(_) | Fill(_));
        image.for_each_input(|input| is_cheap = is_cheap && self.is_cheap_in_parts(input, depth + 1));
        is_cheap || image.is_in_memory()
    }

    /// A region in memory, which 32-bit offsets reach all of.
    fn window(&mut self, input: &'a Image, region: Region) -> Rendered<Source<'a>> {
        let mut source = self.source(input, Selection::of(region))?;
        if source.selection.as_region().is_none() {
            source = self.compute(input, Selection::of(region), input.dtype)?;
        }
        if region.size[0] * source.format().row_stride > u32::MAX as usize {
            return Err(Fault::limit("an image of more than 4 GiB cannot be warped; crop or resize it first"));
        }
        Ok(source)
    }

    pub fn warp_at_once(
        &mut self,
        input: &'a Image,
        warp: &'a Warp,
        wanted: Region,
    ) -> Rendered<(WarpSource<'a>, Warping)> {
        let region = warp.reach(wanted, input.size());
        let source = self.window(input, region)?;
        let format = source.format();
        let source = WarpSource { source, region, size: input.size(), warp };
        let keeps_axes = warp.sampling != Sampling::Bicubic && warp.deformation.is_separable();
        let is_separable = keeps_axes && Separable::takes(format.dtype, format.channels);
        let warping = if Nearest::new(&source.input(), 0).is_some() && self.rewrites.allow(Rewrite::NearestWarp) {
            Warping::Nearest
        } else if is_separable && self.rewrites.allow(Rewrite::SeparableWarp) {
            Warping::Separable
        } else {
            Warping::General
        };
        Ok((source, warping))
    }

    /// One term of a combination.
    fn term(&mut self, last: &'a Image, wanted: Selection) -> Rendered<Pass<'a>> {
        let folded = self.fuse(last, wanted);
        let Folded { head, ref selection, .. } = folded;
        let goes_by_rows = |input: &Image, warp: &Warp| {
            let keeps_axes = warp.sampling == Sampling::Bilinear && warp.deformation.is_separable();
            let needs_no_pass = self.is_at_hand(input) && !self.is_kept(head);
            keeps_axes && needs_no_pass && Separable::takes(input.dtype, input.channels())
        };
        let route = match (&head.primitive, selection.as_region()) {
            (Primitive::Noise(noise), Some(region)) if self.rewrites.allow(Rewrite::NoiseInRows) => {
                Route::Noise(*noise, region.corner)
            }
            (Primitive::Warp(input, warp), Some(region))
                if goes_by_rows(input, warp) && self.rewrites.allow(Rewrite::WarpInRows) =>
            {
                let (source, _) = self.warp_at_once(input, warp, region)?;
                Route::Warp(source, Window { region, is_mirrored: false }, Warping::Separable)
            }
            _ if self.is_at_hand(head) => {
                Route::Read(self.selected(head, selection.clone(), false)?, Conversion::ThroughRows)
            }
            _ => Route::Read(self.compute(head, selection.clone(), head.dtype)?, Conversion::ThroughRows),
        };
        let shape = Shape::new(selection.size(), head.channels());
        Ok(Pass { steps: Steps { head, last }, shape, route, maps: self.maps(&folded, &[])? })
    }

    fn pieces(&mut self, pieces: Vec<Piece<'a>>, maps: &[Map], to: Destination) -> Rendered<Route<'a>> {
        let to = Destination { is_packed: false, ..to };
        let passes = pieces.into_iter().map(|(image, part, at)| Ok((at, self.choose(image, part, maps, to)?)));
        passes.collect::<Rendered<_>>().map(Route::Pieces)
    }

    /// Both images are finished as the destination wants them, so only bytes are chosen.
    fn overlay(
        &mut self,
        [under, over, stencil]: [&'a Image; 3],
        corner: [usize; 2],
        wanted: Selection,
        maps: &[Map],
        to: Destination,
    ) -> Rendered<Route<'a>> {
        let mut patches = Vec::new();
        for (at, part) in wanted.within(Region { corner, size: over.size() }) {
            let holes = self.compute(stencil, part.clone(), DType::U8)?;
            patches.push((at, holes, self.choose(over, part, maps, Destination { is_packed: true, ..to })?));
        }
        Ok(Route::Overlay(Box::new(self.choose(under, wanted, maps, to)?), patches))
    }

    fn gathering(&mut self, image: &'a Image, reading: &'a Reading) -> Rendered<Gathering<'a>> {
        let whole = Selection::whole(image.size());
        match reading {
            Reading::Value => {
                let Folded { head, selection, maps } = self.fuse(image, whole.clone());
                let steps = Steps { head, last: image };
                let is_plain = maps.is_empty() && runs(&selection).is_some();
                let is_small = head.size().iter().all(|&side| side <= LONGEST_CANVAS);
                let is_in_place = is_plain && is_small && self.rewrites.allow(Rewrite::GatherInPlace);
                let filters_points = self.rewrites.allow(Rewrite::GatherResampled);
                Ok(match head.storage() {
                    Storage::Tiles if is_in_place => Gathering::Tiles { steps, selection, filters_points },
                    Storage::Memory if is_in_place => {
                        let source = Source { steps, ..self.selected(head, selection, false)? };
                        Gathering::Values(source, self.cache.view_of(head)?.1.size)
                    }
                    _ => Gathering::Values(self.compute(image, whole, image.dtype)?, image.size()),
                })
            }
            Reading::Sobel => {
                if self.is_kept(image)
                    && image.dtype == DType::F32
                    && let (pixels @ Pixels::Computed(_), held) = self.pixels(image, false)?
                    && held.size == image.size()
                    && !pixels.view().format.is_planar()
                {
                    return Ok(Gathering::Sobel(Source::of(image, pixels, whole)));
                }
                self.compute(image, whole, DType::F32).map(Gathering::Sobel)
            }
            Reading::Blur { kernels, levels } => {
                let to = Destination { is_packed: false, ..Destination::packed(image, DType::F32, false) };
                Ok(Gathering::Blur { inside: Box::new(self.choose(image, whole, &[], to)?), kernels, levels })
            }
        }
    }

    pub fn choose_statistics(&mut self, image: &'a Image, mean_only: bool) -> Rendered<Statistics<'a>> {
        let mut folded = self.fuse(image, Selection::whole(image.size()));
        if !self.is_at_hand(folded.head) {
            folded = fuse(image, Selection::whole(image.size()), |_| true);
        }
        let steps = Steps { head: folded.head, last: image };
        let source = Source { steps, ..self.selected(folded.head, folded.selection.clone(), true)? };
        let maps = self.maps(&folded, &[])?;
        let has_planes = source.format().dtype == DType::F32 && source.format().is_planar();
        let is_unchanged = maps.is_empty() && folded.selection == Selection::whole(folded.head.size());
        let reads_planes = has_planes && is_unchanged && self.rewrites.allow(Rewrite::ReducePlanes);
        Ok(Statistics { source, maps, mean_only, reads_planes })
    }
}

fn pasted<'a>(pieces: &'a [([usize; 2], Image)], selection: &Selection) -> Vec<Piece<'a>> {
    let seen = |(corner, piece): &'a ([usize; 2], Image)| {
        selection
            .within(Region { corner: *corner, size: piece.size() })
            .into_iter()
            .map(move |(at, part)| (piece, part, at))
    };
    pieces.iter().flat_map(seen).collect()
}

fn tiled<'a>(tiles: &'a [Image], tiles_across: usize, selection: &Selection) -> Vec<Piece<'a>> {
    let [height, width] = selection.orient(tiles[0].size());
    let mut seen = Vec::new();
    let columns = selection.columns.by_tile(width);
    for (y, down, rows) in selection.rows.by_tile(height) {
        for (x, across, columns) in &columns {
            let [down, across] = selection.orient([down, *across]);
            let part = Selection { rows: rows.clone(), columns: columns.clone(), ..*selection };
            seen.push((&tiles[down * tiles_across + across], part, [y, *x]));
        }
    }
    seen
}
