//! An object's mask, which stays outlines and run lengths until some of its pixels are needed.

use super::run_lengths::RunLengths;
use crate::array::{DType, Decoded, Deferred, Fault, Region, Tensor};
use crate::plan::image::warp::bounds_of;

/// It is 1 in the union of them all.
pub struct ObjectMask {
    /// In its own pixels.
    pub outlines: Vec<Vec<[f64; 2]>>,
    /// They may be coarser than it.
    pub runs: Vec<RunLengths>,
    /// Stretches of the canvas's pixels, each of which is `scale` of its own along a side.
    pub pixels: Vec<Region>,
    pub scale: usize,
    pub size: [usize; 2],
    pub dtype: DType,
}

/// The first pixel whose centre is not before a coordinate.
fn first_pixel(at: f64, len: usize) -> usize {
    ((at - 0.5).ceil() as usize).min(len)
}

/// The stretches of pixels in these rows whose centres lie inside the outline.
fn stretches(outline: &[[f64; 2]], rows: std::ops::Range<usize>, width: usize) -> impl Iterator<Item = Region> {
    let mut crossings = Vec::new();
    for (a, b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        let [top, bottom] = [a[1].min(b[1]), a[1].max(b[1])].map(|at| first_pixel(at, rows.end));
        let crossing = |y: usize| first_pixel(a[0] + (y as f64 + 0.5 - a[1]) / (b[1] - a[1]) * (b[0] - a[0]), width);
        crossings.extend((top.max(rows.start)..bottom).map(|y| (y, crossing(y))));
    }
    crossings.sort_unstable();
    (0..crossings.len() / 2).filter_map(move |i| {
        let [(y, left), (_, right)] = [crossings[2 * i], crossings[2 * i + 1]];
        Region::spanning([y..y + 1, left..right])
    })
}

impl ObjectMask {
    /// All that it has beside its outlines.
    pub fn rectangles(&self) -> impl Iterator<Item = Region> {
        let finer = |lengths: [usize; 2]| lengths.map(|length| length * self.scale);
        let pixels = self.pixels.iter().map(move |part| Region { corner: finer(part.corner), size: finer(part.size) });
        let columns = self.runs.iter().flat_map(|runs| runs.columns(self.size[0] / runs.size[0]));
        columns.chain(pixels.filter_map(|part| part.overlap(Region::whole(self.size))))
    }

    /// Writes `id` wherever it lies in `pixels`, which are those of `wanted`.
    pub fn paint(&self, id: f64, wanted: Region, pixels: &mut Tensor) {
        let size = self.dtype.size();
        let mut line = vec![0; wanted.size[1] * size];
        (0..wanted.size[1]).for_each(|x| self.dtype.write(&mut line, x, id));
        let rows = self.outlines.iter().flat_map(|outline| stretches(outline, wanted.along(0), self.size[1]));
        let parts = rows.chain(self.rectangles()).filter_map(|part| part.overlap(wanted));
        for part in parts.map(|part| part.relative_to(wanted.corner)) {
            let line = &line[..part.size[1] * size];
            for y in part.along(0) {
                pixels.buffer.bytes_mut()[(y * wanted.size[1] + part.corner[1]) * size..][..line.len()]
                    .copy_from_slice(line);
            }
        }
    }
}

impl Deferred for ObjectMask {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let mut pixels = Tensor::zeros(self.dtype, vec![wanted.size[0], wanted.size[1], 1]);
        self.paint(1.0, wanted, &mut pixels);
        Ok(Decoded { region: wanted, pixels })
    }

    fn support(&self, _: Region) -> Option<Region> {
        let bounds = bounds_of(self.outlines.iter().flatten().copied());
        let span = |axis: usize| {
            first_pixel(bounds[1 - axis] - 1.0, self.size[axis])..first_pixel(bounds[3 - axis] + 1.0, self.size[axis])
        };
        Region::spanning([0, 1].map(span)).into_iter().chain(self.rectangles()).reduce(Region::hull)
    }
}
