//! Maps from bytes straight to bytes, for rows that need no other work.

use super::colour::mix;
use super::convert::{STORE_AHEAD, padded};
use super::levels::LevelTable;
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

pub enum ByteMap<'a> {
    /// Made for interleaved rows.
    Levels(&'a LevelTable),
    /// From 3 channels to 3, a row of weights for each.
    Matrix([[f32; 3]; 3]),
    /// The same for every channel.
    Table(Box<[u8; 256]>),
}

impl ByteMap<'_> {
    /// `row` is at least as long as `out`.
    pub fn apply(&self, isa: Isa, row: &[u8], out: &mut [u8]) {
        match self {
            ByteMap::Levels(table) => apply_levels(isa, table.vectors(), row, out),
            ByteMap::Matrix(weights) => apply_matrix(isa, weights, row, out),
            ByteMap::Table(table) => look_up(isa, table, row, out),
        }
    }
}

#[inline(always)]
fn leveled<V: Vector>([gain, bias, low, high]: &[Lanes; 4], bytes: &[u8; LANES]) -> [u8; LANES] {
    let value = V::from_u8(bytes).mul_add(V::load(gain), V::load(bias)).clamp(V::load(low), V::load(high));
    value.max(V::splat(0.0)).min(V::splat(255.0)).to_u8()
}

#[inline(always)]
fn apply_periods<V: Vector>(table: &[[Lanes; 4]], row: &[u8], out: &mut [u8]) {
    let whole = out.len() / (table.len() * LANES) * table.len();
    for (from, to) in
        row.as_chunks().0.chunks_exact(table.len()).zip(out.as_chunks_mut().0[..whole].chunks_exact_mut(table.len()))
    {
        prefetch(&from[0], STORE_AHEAD);
        prefetch(&to[0], STORE_AHEAD);
        for (phase, level) in table.iter().enumerate() {
            to[phase] = leveled::<V>(level, &from[phase]);
        }
    }
    for (phase, to) in out[whole * LANES..].chunks_mut(LANES).enumerate() {
        to.copy_from_slice(&leveled::<V>(&table[phase], &padded(&row[(whole + phase) * LANES..]))[..to.len()]);
    }
}

kernel! {
    fn apply_levels(table: &[[Lanes; 4]], row: &[u8], out: &mut [u8]) {
        match table {
            &[red, green, blue] => apply_periods::<V>(&[red, green, blue], row, out),
            _ => apply_periods::<V>(table, row, out),
        }
    }
}

#[inline(always)]
fn mixed<V: Vector>(weights: &[[f32; 3]; 3], is_grey: bool, pixels: &[u8; 3 * LANES]) -> [u8; 3 * LANES] {
    let channels = V::planes_from_u8(pixels);
    let mut planes = channels;
    for i in 0..3 {
        planes[i] = if is_grey && i > 0 { planes[0] } else { mix(weights[i], channels) };
    }
    V::planes_to_u8(planes)
}

#[inline(always)]
fn mix_row<V: Vector>(weights: [[f32; 3]; 3], is_grey: bool, row: &[u8], out: &mut [u8]) {
    let (whole, rest) = out.as_chunks_mut::<{ 3 * LANES }>();
    for (to, from) in whole.iter_mut().zip(row.as_chunks().0) {
        prefetch(from, STORE_AHEAD);
        prefetch(to, STORE_AHEAD);
        *to = mixed::<V>(&weights, is_grey, from);
    }
    rest.copy_from_slice(&mixed::<V>(&weights, is_grey, &padded(&row[3 * LANES * whole.len()..]))[..rest.len()]);
}

kernel! {
    fn apply_matrix(weights: &[[f32; 3]; 3], row: &[u8], out: &mut [u8]) {
        match weights.iter().all(|other| *other == weights[0]) {
            true => mix_row::<V>(*weights, true, row, out),
            false => mix_row::<V>(*weights, false, row, out),
        }
    }
}

kernel! {
    fn look_up(table: &[u8; 256], row: &[u8], out: &mut [u8]) {
        let table = *table;
        let (whole, rest) = out.as_chunks_mut::<64>();
        for (to, from) in whole.iter_mut().zip(row.as_chunks().0) {
            prefetch(from, STORE_AHEAD);
            prefetch(to, STORE_AHEAD);
            *to = V::look_up(&table, from);
        }
        rest.iter_mut().zip(&row[64 * whole.len()..]).for_each(|(to, &from)| *to = table[usize::from(from)]);
    }
}
