//! Turns a picture as its EXIF orientation says.
//!
//! The pixels are copied, because resampling a picture that lies on its side would add in another order, and so give
//! other bytes than its decoded array does.

use super::picture::DecodeRequest;
use crate::array::{Buffer, DType, Fault, Tensor};
use crate::kernels::jpeg::turn::{ROWS, Rows, mirror, transpose};
use crate::kernels::simd::Isa;
pub use crate::plan::field::geometry::Orientation;

/// Writes stripes of a stored picture into the upright one.
struct Turner {
    isa: Isa,
    turn: Orientation,
    /// As stored: `[height, width]`.
    size: [usize; 2],
    /// In bytes.
    pixel: usize,
}

fn counted(at: usize, len: usize, is_backwards: bool) -> usize {
    if is_backwards { len - 1 - at } else { at }
}

impl Turner {
    /// `stripe` holds up to [`ROWS`] stored rows, from the row `first` on.
    fn write(&self, stripe: &[u8], first: usize, out: &mut [u8]) {
        match (self.turn.transposed, self.pixel) {
            (false, _) => self.write_rows(stripe, first, out),
            (true, 1) => self.write_columns(stripe, first, 1, out),
            (true, 3) => self.write_columns(stripe, first, 3, out),
            (true, pixel) => self.write_columns(stripe, first, pixel, out),
        }
    }

    fn write_rows(&self, stripe: &[u8], first: usize, out: &mut [u8]) {
        let [height, width] = self.size;
        for (y, row) in (first..).zip(stripe.chunks_exact(width * self.pixel)) {
            let out = &mut out[counted(y, height, self.turn.flip_y) * row.len()..][..row.len()];
            match (self.turn.flip_x, self.pixel) {
                (false, _) => out.copy_from_slice(row),
                (true, 1) => out.iter_mut().zip(row.iter().rev()).for_each(|(to, from)| *to = *from),
                (true, 3) => mirror(self.isa, row, out),
                (true, pixel) => {
                    let pairs = out.chunks_exact_mut(pixel).zip(row.chunks_exact(pixel).rev());
                    pairs.for_each(|(to, from)| to.copy_from_slice(from));
                }
            }
        }
    }

    /// Inlined, `pixel` may be a constant.
    #[inline(always)]
    fn write_columns(&self, stripe: &[u8], first: usize, pixel: usize, out: &mut [u8]) {
        let [height, width] = self.size;
        let Orientation { flip_y, flip_x, .. } = self.turn;
        let mut rows: Vec<&[u8]> = stripe.chunks_exact(width * pixel).collect();
        let mut left = first;
        if flip_x {
            left = height - first - rows.len();
            rows.reverse();
        }
        let start_of = |x: usize| (counted(x, width, flip_y) * height + left) * pixel;
        let mut done = 0;
        if pixel == 3
            && let Some(full) = Rows::new(stripe, width * pixel, flip_x)
        {
            let stride = (height * pixel) as isize;
            transpose(self.isa, &full, out, start_of(0), if flip_y { -stride } else { stride });
            done = full.columns();
        }
        for x in done..width {
            let out = out[start_of(x)..].chunks_exact_mut(pixel);
            out.zip(&rows).for_each(|(to, row)| to.copy_from_slice(&row[x * pixel..][..pixel]));
        }
    }

    fn upright_shape(&self, channels: usize) -> [usize; 3] {
        let [height, width] = self.size;
        if self.turn.transposed { [width, height, channels] } else { [height, width, channels] }
    }
}

pub fn whole(pixels: Tensor, turn: Orientation, request: DecodeRequest) -> Tensor {
    if turn == Orientation::default() {
        return pixels;
    }
    let size = [pixels.shape[0], pixels.shape[1]];
    let turner = Turner { isa: request.isa, turn, size, pixel: pixels.shape[2] * pixels.dtype.size() };
    let mut buffer = request.pool.take(pixels.bytes().len());
    for (first, stripe) in (0..).step_by(ROWS).zip(pixels.bytes().chunks(ROWS * turner.size[1] * turner.pixel)) {
        turner.write(stripe, first, buffer.bytes_mut());
    }
    Tensor { dtype: pixels.dtype, shape: turner.upright_shape(pixels.shape[2]).to_vec(), buffer }
}

/// An upright picture of uint8, which a decoder fills row by row as they are stored.
/// Each stripe is turned while it is still in the cache.
pub struct UprightRows {
    turner: Turner,
    pixels: Tensor,
    /// The latest rows, from the row `first` on. `None` if nothing is turned.
    stripe: Option<Buffer>,
    first: usize,
}

impl UprightRows {
    /// `size` is as stored.
    pub fn new(size: [usize; 2], channels: usize, turn: Orientation, request: DecodeRequest) -> Result<Self, Fault> {
        let turner = Turner { isa: request.isa, turn, size, pixel: channels };
        let pixels = request.used_room(DType::U8, turner.upright_shape(channels))?;
        let stripe = (turn != Orientation::default()).then(|| Buffer::scratch(ROWS.min(size[0]) * size[1] * channels));
        Ok(UprightRows { turner, pixels, stripe, first: 0 })
    }

    /// Row `y`, and some that come later. Rows are asked for in order, though perhaps from the first once more.
    pub fn row(&mut self, y: usize) -> &mut [u8] {
        let row_len = self.turner.size[1] * self.turner.pixel;
        let Some(stripe) = &mut self.stripe else { return &mut self.pixels.buffer.bytes_mut()[y * row_len..] };
        if y == self.first + ROWS {
            self.turner.write(stripe.bytes(), self.first, self.pixels.buffer.bytes_mut());
        }
        self.first = y - y % ROWS;
        &mut stripe.bytes_mut()[y % ROWS * row_len..]
    }

    pub fn finish(mut self) -> Tensor {
        if let Some(stripe) = &self.stripe {
            let [height, width] = self.turner.size;
            let last = &stripe.bytes()[..(height - self.first) * width * self.turner.pixel];
            self.turner.write(last, self.first, self.pixels.buffer.bytes_mut());
        }
        self.pixels
    }
}
