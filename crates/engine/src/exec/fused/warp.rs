//! The pass of a warp.

use super::chain::stream;
use super::pass::{WarpSource, Warping, Window};
use crate::array::{Buffer, Region, Shape, ViewMut};
use crate::kernels::pixel::convert::widen;
use crate::kernels::sample::bicubic;
use crate::kernels::sample::nearest::Nearest;
use crate::kernels::sample::places::Places;
use crate::kernels::sample::separable::Separable;
use crate::kernels::sample::warp::{Sampling, WarpInput, bytes_ahead, read_row};
use crate::kernels::simd::{Isa, Lanes};
use crate::plan::{Map, Warp};

pub fn tiles(region: Region, [height, width]: [usize; 2]) -> impl Iterator<Item = Region> + Clone {
    let cut = move |axis: usize, side: usize| {
        region.along(axis).step_by(side).map(move |start| start..start.saturating_add(side).min(region.along(axis).end))
    };
    cut(0, height)
        .flat_map(move |rows| cut(1, width).filter_map(move |columns| Region::spanning([rows.clone(), columns])))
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

pub fn warp_rows(isa: Isa, source: &WarpSource, window: Window, warping: Warping, maps: &[Map], out: ViewMut) {
    let Window { region: wanted, is_mirrored } = window;
    let warp = source.warp;
    let source = &source.input();
    let format = source.view.format;
    let places = warp.places(wanted.along(1));
    let mut places = if is_mirrored { places.mirrored(wanted.size[1]) } else { places };
    let shape = Shape::new(wanted.size, format.channels);
    let rows = wanted.along(0).enumerate();
    if warping == Warping::Nearest
        && let Some(mut nearest) = Nearest::new(source, shape.width)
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
    let mut separable = (warping == Warping::Separable).then(|| separable_rows(isa, source, warp, &mut places));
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
