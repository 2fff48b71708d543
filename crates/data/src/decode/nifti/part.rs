//! A box of voxels: read in the file's order, and then arranged in the array's.

use super::content::Content;
use super::header::Header;
use crate::array::{Buffer, Fault};
use bytemuck::Pod;
use std::ops::Range;

/// Rows with no more than this between them cost less in one read than in two.
const SMALL_GAP: usize = 2 << 10;
/// A read of this size stays in a core's own cache.
const LONGEST_READ: usize = 256 << 10;
/// The side of the cubes in which axes are swapped, so that both orders stay in the cache.
const TILE: usize = 16;

/// Rows of one slice that are read at once.
struct Slab {
    bytes: Range<u64>,
    /// Counted within the box, over all volumes.
    slice: usize,
    rows: Range<usize>,
}

/// Each array goes by the file's axes, `[i, j, k]`.
pub struct Part<'a> {
    pub header: &'a Header,
    pub ranges: [Range<usize>; 3],
    pub flips: [bool; 3],
}

impl Part<'_> {
    fn sides(&self) -> [usize; 3] {
        self.ranges.each_ref().map(Range::len)
    }

    /// The bytes of a row in the box, and in the file.
    fn row_lens(&self) -> [usize; 2] {
        [self.ranges[0].len(), self.header.sides[0]].map(|side| side * self.header.voxel_size())
    }

    /// In the order in which they lie.
    fn slabs(&self) -> impl Iterator<Item = Slab> {
        let [_, height, depth] = self.sides();
        let [left, top, front] = self.ranges.each_ref().map(|range| range.start as u64);
        let [columns, rows, slices] = self.header.sides.map(|side| side as u64);
        let [row_len, stride] = self.row_lens();
        let together = if stride - row_len <= SMALL_GAP { (LONGEST_READ / stride).max(1) } else { 1 };
        let of_slice = move |slice: usize| {
            let in_file = (slice / depth) as u64 * slices + front + (slice % depth) as u64;
            (0..height).step_by(together).map(move |first| {
                let voxel = (in_file * rows + top + first as u64) * columns + left;
                let start = self.header.voxels.start + voxel * self.header.voxel_size() as u64;
                let count = together.min(height - first);
                Slab {
                    bytes: start..start + ((count - 1) * stride + row_len) as u64,
                    slice,
                    rows: first..first + count,
                }
            })
        };
        (0..self.header.volumes * depth).flat_map(of_slice)
    }

    /// `[volume, k, j, i, colour]` in the stored dtype, flipped, and in this machine's byte order.
    pub fn read(&self, content: &mut Content) -> Result<Buffer, Fault> {
        let [_, height, depth] = self.sides();
        let [row_len, stride] = self.row_lens();
        let place = |axis: usize, at: usize| if self.flips[axis] { self.ranges[axis].len() - 1 - at } else { at };
        let mut voxels = Buffer::scratch(self.header.volumes * depth * height * row_len);
        let mut scratch = Buffer::scratch(LONGEST_READ.min(height * stride).max(row_len));
        let _fetched = content.fetch(self.slabs().map(|slab| slab.bytes))?;
        for Slab { bytes, slice, rows } in self.slabs() {
            let stored = &mut scratch.bytes_mut()[..(bytes.end - bytes.start) as usize];
            content.read(bytes.start, stored)?;
            let slice = slice - slice % depth + place(2, slice % depth);
            for (row, stored) in rows.zip(stored.chunks(stride)) {
                let out = &mut voxels.bytes_mut()[(slice * height + place(1, row)) * row_len..][..row_len];
                out.copy_from_slice(&stored[..row_len]);
                self.put_in_order(out);
            }
            if bytes.end == self.header.voxels.end {
                content.check_sum()?;
            }
        }
        Ok(voxels)
    }

    fn put_in_order(&self, row: &mut [u8]) {
        fn each<T: Pod>(row: &mut [u8], [is_flipped, is_swapped]: [bool; 2], swap: impl Fn(T) -> T) {
            let voxels: &mut [T] = bytemuck::cast_slice_mut(row);
            if is_flipped {
                voxels.reverse();
            }
            if is_swapped {
                voxels.iter_mut().for_each(|voxel| *voxel = swap(*voxel));
            }
        }
        // Colours are bytes, which have no order.
        let changes = [self.flips[0], self.header.is_swapped && self.header.colours == 1];
        match self.header.voxel_size() {
            1 => each(row, changes, u8::swap_bytes),
            2 => each(row, changes, u16::swap_bytes),
            3 => each(row, changes, std::convert::identity::<[u8; 3]>),
            4 => each(row, changes, u32::swap_bytes),
            _ => each(row, changes, u64::swap_bytes),
        }
    }

    /// From the order of `read` to `[z, y, x, channel]`. `axes` are the file's for those, and a value has `size` bytes.
    pub fn arrange(&self, values: Buffer, size: usize, axes: [usize; 3]) -> Buffer {
        if axes == [2, 1, 0] && self.header.volumes == 1 {
            return values;
        }
        let mut out = Buffer::scratch(values.bytes().len());
        match size {
            1 => self.transpose::<u8>(values.elements(), axes, out.elements_mut()),
            2 => self.transpose::<u16>(values.elements(), axes, out.elements_mut()),
            4 => self.transpose::<u32>(values.elements(), axes, out.elements_mut()),
            _ => self.transpose::<u64>(values.elements(), axes, out.elements_mut()),
        }
        out
    }

    fn transpose<T: Copy>(&self, values: &[T], axes: [usize; 3], out: &mut [T]) {
        let Header { volumes, colours, .. } = *self.header;
        let channels = volumes * colours;
        let sides = self.sides();
        let strides = [colours, colours * sides[0], colours * sides[0] * sides[1]];
        let volume_len = strides[2] * sides[2];
        let [depth, height, width] = axes.map(|axis| sides[axis]);
        let [z_stride, y_stride, x_stride] = axes.map(|axis| strides[axis]);
        let tiles = |len: usize| (0..len).step_by(TILE).map(move |start| start..(start + TILE).min(len));
        let mut copy_run = |z: usize, y: usize, columns: &Range<usize>| {
            let out = &mut out[((z * height + y) * width + columns.start) * channels..][..columns.len() * channels];
            let first = z * z_stride + y * y_stride + columns.start * x_stride;
            for channel in 0..channels {
                let values = &values[first + channel / colours * volume_len + channel % colours..];
                for x in 0..columns.len() {
                    out[x * channels + channel] = values[x * x_stride];
                }
            }
        };
        for slices in tiles(depth) {
            for rows in tiles(height) {
                for columns in tiles(width) {
                    slices.clone().for_each(|z| rows.clone().for_each(|y| copy_run(z, y, &columns)));
                }
            }
        }
    }
}
