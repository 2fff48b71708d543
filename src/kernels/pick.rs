//! Copying whole pixels, whatever their type: flips, turns and nearest sampling.

use super::simd::Isa;

/// Where the pixels of a row lie, in bytes from the row's start.
pub enum Columns {
    Adjacent,
    Reversed,
    At(Vec<usize>),
}

/// Fills `out` with pixels of `size` bytes.
pub fn pick(isa: Isa, row: &[u8], columns: &Columns, size: usize, out: &mut [u8]) {
    match columns {
        Columns::Adjacent => out.copy_from_slice(&row[..out.len()]),
        Columns::Reversed => reverse(isa, row, size, out),
        Columns::At(offsets) => gather(isa, row, offsets, size, out),
    }
}

/// Moves `N` bytes for each pixel: what spills over is overwritten by the next pixel.
#[inline(always)]
fn move_wide<const N: usize>(row: &[u8], offsets: impl Iterator<Item = usize>, size: usize, out: &mut [u8]) {
    let mut to = 0;
    for from in offsets {
        match (row.get(from..from + N), out.get_mut(to..to + N)) {
            (Some(wide), Some(slot)) if size <= N => slot.copy_from_slice(wide),
            _ => out[to..to + size].copy_from_slice(&row[from..from + size]),
        }
        to += size;
    }
}

#[inline(always)]
fn move_pixels(row: &[u8], offsets: impl Iterator<Item = usize>, size: usize, out: &mut [u8]) {
    match size {
        1 => out.iter_mut().zip(offsets).for_each(|(slot, from)| *slot = row[from]),
        2 => move_wide::<2>(row, offsets, 2, out),
        3 => move_wide::<4>(row, offsets, 3, out),
        4 => move_wide::<4>(row, offsets, 4, out),
        5..=16 => move_wide::<16>(row, offsets, size, out),
        17..=32 => move_wide::<32>(row, offsets, size, out),
        _ => move_wide::<64>(row, offsets, size, out),
    }
}

kernel! {
    fn gather(row: &[u8], offsets: &[usize], size: usize, out: &mut [u8]) {
        move_pixels(row, offsets.iter().copied(), size, out);
    }
}

#[inline(always)]
fn reverse_sized<const N: usize>(row: &[u8], out: &mut [u8]) {
    let pixels = row[..out.len()].as_chunks::<N>().0;
    for (slot, pixel) in out.as_chunks_mut::<N>().0.iter_mut().zip(pixels.iter().rev()) {
        *slot = *pixel;
    }
}

/// The compiler turns this into byte shuffles, which it does not do for three-byte arrays.
#[inline(always)]
fn reverse_triples(row: &[u8], out: &mut [u8]) {
    let pixels = row[..out.len()].as_chunks::<3>().0;
    for (slot, pixel) in out.as_chunks_mut::<3>().0.iter_mut().zip(pixels.iter().rev()) {
        (slot[0], slot[1], slot[2]) = (pixel[0], pixel[1], pixel[2]);
    }
}

kernel! {
    fn reverse(row: &[u8], size: usize, out: &mut [u8]) {
        match size {
            1 => reverse_sized::<1>(row, out),
            2 => reverse_sized::<2>(row, out),
            3 => reverse_triples(row, out),
            4 => reverse_sized::<4>(row, out),
            _ => move_pixels(row, (0..out.len() / size).rev().map(|x| x * size), size, out),
        }
    }
}
