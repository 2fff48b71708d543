//! From a pass to its job, by the primitive at its head.

use super::chain::stream;
use super::copy::{copying, filling};
use super::state::{Destination, Fused, Job};
use super::warp::Window;
use crate::array::{Region, Shape};
use crate::exec::noise::noise_row;
use crate::exec::render::Rendered;
use crate::plan::rewrite::fuse::fuse;
use crate::plan::{Image, Map, Noise, Opaque, Pass, Primitive, Rewrite, Selection, Storage};

/// An image, the selection of it, and the `[top, left]` where that goes.
type Piece<'a> = (&'a Image, Selection, [usize; 2]);

impl<'a> Fused<'a> {
    /// The maps of `tail` come after the pass's own.
    pub fn job(&mut self, pass: Pass<'a>, tail: &[Map], to: Destination) -> Rendered<Job<'a>> {
        let maps = self.maps(&pass, tail)?;
        let Pass { head, selection, .. } = pass;
        let is_exactly_it = || {
            maps.is_empty()
                && to.is_packed
                && !to.planar
                && to.dtype == head.dtype
                && selection == Selection::whole(head.size())
        };
        let is_read = self.is_kept(head)
            || (head.storage() == Storage::Whole
                && !(is_exactly_it() && self.rewrites.allow(Rewrite::ComputeInOutput)));
        if is_read { self.copy(head, selection, maps, to) } else { self.primitive(head, selection, maps, to) }
    }

    /// The job that makes an image for `pixels`, and so must not ask `pixels` for it.
    pub fn first_job(&mut self, image: &'a Image, region: Region, to: Destination) -> Rendered<Job<'a>> {
        let pass =
            fuse(image, Selection::of(region), |other| other.identity() != image.identity() && self.is_kept(other));
        if pass.head.identity() == image.identity() {
            self.primitive(image, pass.selection, Vec::new(), to)
        } else {
            self.job(pass, &[], to)
        }
    }

    fn copy(&mut self, image: &'a Image, selection: Selection, maps: Vec<Map>, to: Destination) -> Rendered<Job<'a>> {
        let (pixels, selection) = self.selected(image, selection, to.planar)?;
        Ok(copying(pixels, selection, maps))
    }

    fn primitive(
        &mut self,
        head: &'a Image,
        selection: Selection,
        maps: Vec<Map>,
        to: Destination,
    ) -> Rendered<Job<'a>> {
        match &head.primitive {
            Primitive::Input { .. } | Primitive::Stored(..) | Primitive::Shared { .. } => {
                self.copy(head, selection, maps, to)
            }
            Primitive::Select(..) | Primitive::Map(..) | Primitive::Reduce { .. } => {
                self.job(self.fuse(head, selection), &maps, to)
            }
            Primitive::Fill(colour) => Ok(filling(colour, selection.size(), maps)),
            Primitive::Resample(input, filters) => self.resample(input, filters, &selection, maps),
            Primitive::Combine(terms, how) => self.combine(terms, how, &selection, maps),
            Primitive::Warp(input, warp) => match selection.as_mirrored_region() {
                Some(region) if self.rewrites.allow(Rewrite::MirroredWarp) => {
                    self.warp(input, warp, Window { region, is_mirrored: true }, maps)
                }
                _ => self.windowed(head, &selection, maps, |fused, region, maps| {
                    fused.warp(input, warp, Window { region, is_mirrored: false }, maps)
                }),
            },
            Primitive::Convolve(input, stencil) => self
                .windowed(head, &selection, maps, |fused, region, maps| fused.convolve(input, stencil, region, maps)),
            Primitive::Noise(noise) => self
                .windowed(head, &selection, maps, |_, region, maps| Ok(noisy(*noise, region, head.channels(), maps))),
            Primitive::Overlay { under, over, stencil, corner } => {
                self.overlay([under, over, stencil], *corner, selection, &maps, to)
            }
            Primitive::Paste(pieces) => self.pieces(pasted(pieces, &selection), &maps, to),
            Primitive::Grid { tiles, columns } => self.pieces(tiled(tiles, *columns, &selection), &maps, to),
            Primitive::Gather { input, positions, reading } => self.gather(input, positions.buffer.elements(), reading),
            Primitive::Opaque(input, function) => self.opaque(head, input, function),
        }
    }

    /// For primitives that compute plain windows only. Any other selection is read from the window around it.
    fn windowed(
        &mut self,
        image: &'a Image,
        selection: &Selection,
        maps: Vec<Map>,
        window: impl FnOnce(&mut Self, Region, Vec<Map>) -> Rendered<Job<'a>>,
    ) -> Rendered<Job<'a>> {
        if let Some(region) = selection.as_region() {
            return window(self, region, maps);
        }
        let hull = selection.hull();
        Ok(copying(self.compute(image, Selection::of(hull), image.dtype)?, selection.relative_to(hull.corner), maps))
    }

    fn pieces(&mut self, pieces: Vec<Piece<'a>>, maps: &[Map], to: Destination) -> Rendered<Job<'a>> {
        let to = Destination { is_packed: false, ..to };
        let jobs =
            pieces.into_iter().map(|(image, selection, at)| Ok((at, self.job(self.fuse(image, selection), maps, to)?)));
        let jobs = jobs.collect::<Rendered<Vec<_>>>()?;
        Ok(Box::new(move |fused, mut out| jobs.into_iter().try_for_each(|([y, x], job)| job(fused, out.at(y, x)))))
    }

    fn opaque(&mut self, image: &'a Image, input: &'a Image, function: &'a Opaque) -> Rendered<Job<'a>> {
        let pixels = match input.is_in_memory() && input.dtype == image.dtype {
            true => self.selected(input, Selection::whole(input.size()), false)?.0,
            false => self.compute(input, Selection::whole(input.size()), image.dtype)?,
        };
        let [read, written] = [input, image].map(|one| one.shape.elements() * image.dtype.size());
        Ok(Box::new(move |fused, out| function(fused.isa, &pixels.view().bytes[..read], &mut out.bytes[..written])))
    }
}

fn noisy<'a>(noise: Noise, region: Region, channels: usize, maps: Vec<Map>) -> Job<'a> {
    Box::new(move |fused, out| {
        stream(fused.isa, Shape::new(region.size, channels), &maps, out, |row, emit| {
            for y in 0..region.size[0] {
                noise_row(fused.isa, noise, [region.corner[0] + y, region.corner[1]], channels, row);
                emit(y, row);
            }
        });
        Ok(())
    })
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
