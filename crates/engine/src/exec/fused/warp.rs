//! The pass of a warp.

use super::chain::stream;
use super::pixels::Pixels;
use super::state::{Fused, Job};
use crate::array::{Buffer, Fault, Region, Shape, ViewMut};
use crate::exec::render::Rendered;
use crate::kernels::pixel::convert::widen;
use crate::kernels::sample::bicubic;
use crate::kernels::sample::nearest::Nearest;
use crate::kernels::sample::places::Places;
use crate::kernels::sample::separable::Separable;
use crate::kernels::sample::warp::{Sampling, WarpInput, bytes_ahead, read_row};
use crate::kernels::simd::{Isa, Lanes};
use crate::plan::{Image, Map, Primitive, Rewrite, Selection, Warp};

/// A computed source of this size stays in a core's own cache.
const CACHED_BYTES: usize = 512 << 10;
/// Tiles are tried in these shapes: bands suit a warp that keeps the rows, and squares one that turns them.
const TILES: [[usize; 2]; 2] = [[48, usize::MAX], [128, 128]];
/// The sources of tiles overlap. They may add up to so many percent of the whole source.
const MOST_WORK: usize = 125;

fn tiles(region: Region, [height, width]: [usize; 2]) -> impl Iterator<Item = Region> + Clone {
    let cut = move |axis: usize, side: usize| {
        region.along(axis).step_by(side).map(move |start| start..start.saturating_add(side).min(region.along(axis).end))
    };
    cut(0, height)
        .flat_map(move |rows| cut(1, width).filter_map(move |columns| Region::spanning([rows.clone(), columns])))
}

/// A rectangle of a warp's result.
#[derive(Clone, Copy)]
pub struct Window {
    pub region: Region,
    /// Its columns go from right to left.
    pub is_mirrored: bool,
}

/// The pixels that a warp reads.
pub struct WarpSource<'a> {
    pixels: Pixels<'a>,
    /// Where `region` starts in `pixels`.
    corner: [usize; 2],
    region: Region,
    size: [usize; 2],
    pub warp: &'a Warp,
}

impl WarpSource<'_> {
    pub fn input(&self) -> WarpInput<'_> {
        let mut view = self.pixels.view();
        let Warp { sampling, border, fill, .. } = self.warp;
        view.bytes = &view.bytes[view.format.offset(self.corner[0], self.corner[1])..];
        WarpInput { view, region: self.region, size: self.size, sampling: *sampling, border: *border, fill }
    }
}

/// Writes the row of this number, of a warp that keeps the axes. `columns` has the places of the wanted columns.
pub fn separable_rows<'r>(
    isa: Isa,
    source: &'r WarpInput<'r>,
    warp: &'r Warp,
    columns: &mut Places,
) -> impl FnMut(usize, &mut [Lanes]) + use<'r> {
    let mut separable = Separable::new(isa, source, &columns.find(isa, 0)[0]);
    let mut column = warp.places(0..1);
    move |y, planes| separable.read_row(isa, column.find(isa, y)[1][0][0], planes)
}

impl<'a> Fused<'a> {
    pub fn warp(&mut self, input: &'a Image, warp: &'a Warp, window: Window, maps: Vec<Map>) -> Rendered<Job<'a>> {
        let wanted = window.region;
        let read = |region: Region| warp.reach(region, input.size()).area();
        if !input.is_view()
            && read(wanted) * input.channels() * input.dtype.size() > CACHED_BYTES
            && self.is_cheap_in_parts(input, 0)
            && let Some(size) = TILES
                .into_iter()
                .find(|&size| 100 * tiles(wanted, size).map(read).sum::<usize>() <= MOST_WORK * read(wanted))
            && self.rewrites.allow(Rewrite::WarpInTiles)
        {
            return Ok(Box::new(move |fused, mut out| {
                tiles(wanted, size).try_for_each(|tile| {
                    let [y, x] = tile.relative_to(wanted.corner).corner;
                    let x = if window.is_mirrored { wanted.size[1] - tile.size[1] - x } else { x };
                    fused.warp_at_once(input, warp, Window { region: tile, ..window }, maps.clone())?(
                        fused,
                        out.at(y, x),
                    )
                })
            }));
        }
        self.warp_at_once(input, warp, window, maps)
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

    pub fn warp_source(&mut self, input: &'a Image, warp: &'a Warp, wanted: Region) -> Rendered<WarpSource<'a>> {
        let region = warp.reach(wanted, input.size());
        let (pixels, selection) = self.source(input, Selection::of(region))?;
        let (pixels, corner) = match selection.as_region() {
            Some(held) => (pixels, held.corner),
            None => (self.compute(input, Selection::of(region), input.dtype)?, [0, 0]),
        };
        if region.size[0] * pixels.view().format.row_stride > u32::MAX as usize {
            return Err(Fault::limit("an image of more than 4 GiB cannot be warped; crop or resize it first"));
        }
        Ok(WarpSource { pixels, corner, region, size: input.size(), warp })
    }

    fn warp_at_once(&mut self, input: &'a Image, warp: &'a Warp, window: Window, maps: Vec<Map>) -> Rendered<Job<'a>> {
        let source = self.warp_source(input, warp, window.region)?;
        Ok(Box::new(move |fused, out| {
            fused.read_rows(&source.input(), warp, window, &maps, out);
            Ok(())
        }))
    }

    fn read_rows(
        &self,
        source: &WarpInput,
        warp: &Warp,
        Window { region: wanted, is_mirrored }: Window,
        maps: &[Map],
        out: ViewMut,
    ) {
        let isa = self.isa;
        let format = source.view.format;
        let places = warp.places(wanted.along(1));
        let mut places = if is_mirrored { places.mirrored(wanted.size[1]) } else { places };
        let shape = Shape::new(wanted.size, format.channels);
        let rows = wanted.along(0).enumerate();
        if let Some(mut nearest) = Nearest::new(source, shape.width)
            && self.rewrites.allow(Rewrite::NearestWarp)
        {
            let len = shape.width * format.pixel_stride();
            let mut read = |y: usize, bytes: &mut [u8]| nearest.read_row(isa, places.find(isa, y), &mut bytes[..len]);
            if maps.is_empty() && out.format.dtype == format.dtype && !out.format.is_planar() {
                return rows.for_each(|(i, y)| read(y, &mut out.bytes[i * out.format.row_stride..]));
            }
            let mut picked = Buffer::scratch(len);
            return stream(isa, shape, maps, out, |row, emit| {
                for (i, y) in rows {
                    read(y, picked.bytes_mut());
                    widen(isa, format.dtype, picked.bytes(), row.reset(shape.channels, false));
                    emit(i, row);
                }
            });
        }
        let is_cubic = source.sampling == Sampling::Bicubic;
        let mut separable = (!is_cubic
            && warp.deformation.is_separable()
            && Separable::takes(format.dtype, format.channels)
            && self.rewrites.allow(Rewrite::SeparableWarp))
        .then(|| separable_rows(isa, source, warp, &mut places));
        let ahead = bytes_ahead(isa, format, &mut places, wanted.corner[0]);
        stream(isa, shape, maps, out, |row, emit| {
            for (i, y) in rows {
                let planes = row.reset(shape.channels, true);
                match &mut separable {
                    Some(read) => read(y, planes),
                    None if is_cubic => bicubic::read_row(isa, source, places.find(isa, y), planes),
                    None => read_row(isa, source, places.find(isa, y), ahead, planes),
                }
                emit(i, row);
            }
        });
    }
}
