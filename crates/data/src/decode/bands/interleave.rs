//! Puts bands side by side.

use crate::array::{Element, Fault, Region, Tensor, TensorView};

/// So many are written in one pass over the picture.
const AT_ONCE: usize = 4;

/// Pixels of one band, with the region that they are of.
pub struct Held<'a> {
    pub pixels: TensorView<'a>,
    pub region: Region,
}

impl Held<'_> {
    pub fn rows(&self, wanted: Region) -> impl Iterator<Item = &[u8]> {
        let (inside, size) = (wanted.relative_to(self.region.corner), self.pixels.dtype.size());
        let start = move |y: usize| (y * self.region.size[1] + inside.corner[1]) * size;
        inside.along(0).map(move |y| &self.pixels.bytes()[start(y)..][..wanted.size[1] * size])
    }
}

fn write<T: Element, const N: usize>(bands: [&Held; N], wanted: Region, out: &mut Tensor, first: usize) {
    let [width, channels] = [out.shape[1], out.shape[2]];
    let mut bands = bands.map(|band| band.rows(wanted));
    // Gathering a row first takes a quarter less time.
    let mut gathered = vec![[T::zeroed(); N]; width];
    for out in out.buffer.elements_mut::<T>().chunks_exact_mut(width * channels) {
        let rows = bands.each_mut().map(|rows| &rows.next().unwrap_or_default()[..width * size_of::<T>()]);
        for (x, values) in gathered.iter_mut().enumerate() {
            *values = rows.map(|row| bytemuck::pod_read_unaligned(&row[x * size_of::<T>()..][..size_of::<T>()]));
        }
        for (pixel, values) in out.chunks_exact_mut(channels).zip(&gathered) {
            pixel[first..][..N].copy_from_slice(values);
        }
    }
}

fn write_all<T: Element>(bands: &[Held], wanted: Region, out: &mut Tensor, first: usize) {
    match bands {
        [] => {}
        [a] => write::<T, 1>([a], wanted, out, first),
        [a, b] => write::<T, 2>([a, b], wanted, out, first),
        [a, b, c] => write::<T, 3>([a, b, c], wanted, out, first),
        [a, b, c, d, ..] => write::<T, AT_ONCE>([a, b, c, d], wanted, out, first),
    }
}

/// Fills `out`, which is `wanted`, with a channel for each band. `read` gives one in the dtype of `out`.
pub fn interleave<'a, B>(
    bands: &[B],
    read: impl Fn(&B) -> Result<Held<'a>, Fault>,
    wanted: Region,
    out: &mut Tensor,
) -> Result<(), Fault> {
    for (first, bands) in (0..).step_by(AT_ONCE).zip(bands.chunks(AT_ONCE)) {
        let held = bands.iter().map(&read).collect::<Result<Vec<_>, _>>()?;
        match out.dtype.size() {
            1 => write_all::<u8>(&held, wanted, out, first),
            2 => write_all::<u16>(&held, wanted, out, first),
            _ => write_all::<f32>(&held, wanted, out, first),
        }
    }
    Ok(())
}
