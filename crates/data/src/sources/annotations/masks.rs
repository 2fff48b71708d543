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
    fn columns(&self) -> impl Iterator<Item = Region> {
        self.runs.iter().flat_map(|runs| runs.columns(self.size[0] / runs.size[0]))
    }
}

impl Deferred for ObjectMask {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let mut pixels = Tensor::zeros(self.dtype, vec![wanted.size[0], wanted.size[1], 1]);
        let size = self.dtype.size();
        let mut ones = vec![0; wanted.size[1] * size];
        (0..wanted.size[1]).for_each(|x| self.dtype.write(&mut ones, x, 1.0));
        let rows = self.outlines.iter().flat_map(|outline| stretches(outline, wanted.along(0), self.size[1]));
        for part in rows.chain(self.columns()).filter_map(|part| Some(part.overlap(wanted)?.relative_to(wanted.corner)))
        {
            let ones = &ones[..part.size[1] * size];
            for y in part.along(0) {
                pixels.buffer.bytes_mut()[(y * wanted.size[1] + part.corner[1]) * size..][..ones.len()]
                    .copy_from_slice(ones);
            }
        }
        Ok(Decoded { region: wanted, pixels })
    }

    fn support(&self, _: Region) -> Option<Region> {
        let bounds = bounds_of(self.outlines.iter().flatten().copied());
        let span = |axis: usize| {
            first_pixel(bounds[1 - axis] - 1.0, self.size[axis])..first_pixel(bounds[3 - axis] + 1.0, self.size[axis])
        };
        Region::spanning([0, 1].map(span)).into_iter().chain(self.columns()).reduce(Region::hull)
    }
}
