//! Puts bands side by side.

use crate::array::{Element, Region, Tensor, TensorView};

/// So many are written in one pass over the picture.
pub const AT_ONCE: usize = 4;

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

fn write<T: Element, const N: usize>(bands: &[Held; N], wanted: Region, out: &mut Tensor, first: usize) {
    let [width, channels] = [out.shape[1], out.shape[2]];
    let mut bands = bands.each_ref().map(|band| band.rows(wanted));
    // Gathering a row first lets the compiler shuffle whole vectors.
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
    match bands.try_into() {
        Ok(bands) => write::<T, AT_ONCE>(bands, wanted, out, first),
        Err(_) => (first..).zip(bands).for_each(|(at, one)| write::<T, 1>(std::array::from_ref(one), wanted, out, at)),
    }
}

/// Fills the channels of `out`, which is `wanted`, from `first` on. The bands have its dtype.
pub fn interleave(bands: &[Held], wanted: Region, out: &mut Tensor, first: usize) {
    match out.dtype.size() {
        1 => write_all::<u8>(bands, wanted, out, first),
        2 => write_all::<u16>(bands, wanted, out, first),
        _ => write_all::<f32>(bands, wanted, out, first),
    }
}
