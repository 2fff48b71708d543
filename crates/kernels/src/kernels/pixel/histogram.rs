//! Equalising 8-bit levels, over a whole image or tile by tile.

use crate::kernels::sample::points::mirror;

type Table = [u8; 256];

/// Four values at a time go to tables of their own, so that a run of equal levels does not wait on one counter.
#[inline(always)]
fn count(levels: &[u8], channels: usize) -> Vec<[u32; 256]> {
    let period = if channels < 3 { 4 } else { channels };
    let mut counts = vec![[0; 256]; period];
    let groups = levels.chunks_exact(period);
    let mut add = |group: &[u8]| {
        counts[..period].iter_mut().zip(group).for_each(|(counts, &level)| counts[usize::from(level)] += 1)
    };
    add(groups.remainder());
    groups.for_each(add);
    (0..channels)
        .map(|channel| {
            std::array::from_fn(|level| counts[channel..].iter().step_by(channels).map(|counts| counts[level]).sum())
        })
        .collect()
}

/// Pillow's and torchvision's table.
fn equalising(counts: &[u32; 256]) -> Table {
    let below_top: u64 =
        counts.iter().rev().skip_while(|&&count| count == 0).skip(1).map(|&count| u64::from(count)).sum();
    let step = below_top / 255;
    let mut seen = 0;
    std::array::from_fn(|level| {
        let before = seen;
        seen += u64::from(counts[level]);
        (before + step / 2).checked_div(step).map_or(level as u8, |mapped| mapped.min(255) as u8)
    })
}

#[inline(always)]
fn equalize_channels(levels: &[u8], holes: Option<&[bool]>, channels: usize, out: &mut [u8]) {
    let mut counts = count(levels, channels);
    for (place, _) in holes.into_iter().flatten().enumerate().filter(|(_, is_hole)| **is_hole) {
        counts[place % channels][usize::from(levels[place])] -= 1;
    }
    let tables: Vec<Table> = counts.iter().map(equalising).collect();
    for (pixel, out) in levels.chunks_exact(channels).zip(out.chunks_exact_mut(channels)) {
        pixel
            .iter()
            .zip(&tables[..channels])
            .zip(out)
            .for_each(|((&level, table), out)| *out = table[usize::from(level)]);
    }
}

/// Each of the interleaved channels by itself. Holes are not counted.
pub fn equalize(levels: &[u8], holes: Option<&[bool]>, channels: usize, out: &mut [u8]) {
    match channels {
        3 => equalize_channels(levels, holes, 3, out),
        _ => equalize_channels(levels, holes, channels, out),
    }
}

/// What follows from the number of values in a tile.
#[derive(Clone, Copy)]
struct Clipping {
    /// The most that a level may count.
    most: u32,
    /// From a running count to a level.
    scale: f32,
}

impl Clipping {
    fn new(limit: f64, area: usize) -> Clipping {
        Clipping { most: ((limit * area as f64 / 256.0) as u32).max(1), scale: 255.0 / area as f32 }
    }
}

/// OpenCV's mapping for one tile: counts above the limit are spread over all levels.
trait Curve {
    /// From the tile's counts, and the levels that were counted. It leaves the counts at zero.
    fn new(counts: &mut [u32; 256], levels: impl Iterator<Item = u8>, clipping: Clipping) -> Self;
    fn at(&self, level: u8) -> f32;
}

impl Curve for [f32; 256] {
    fn new(counts: &mut [u32; 256], _: impl Iterator<Item = u8>, Clipping { most, scale }: Clipping) -> Self {
        let excess: u32 = counts.iter().map(|count| count.saturating_sub(most)).sum();
        counts.iter_mut().for_each(|count| *count = most.min(*count) + excess / 256);
        let rest = excess as usize % 256;
        counts.iter_mut().step_by(256 / rest.max(1)).take(rest).for_each(|count| *count += 1);
        let mut seen = 0;
        std::mem::replace(counts, [0; 256]).map(|count| {
            seen += count;
            f32::from(whole_level(seen as f32 * scale))
        })
    }

    #[inline(always)]
    fn at(&self, level: u8) -> f32 {
        self[usize::from(level)]
    }
}

const FEW: usize = 16;

/// For a tile of up to `FEW` pixels, which would read too little of a table to pay for it.
struct FewLevels {
    levels: [u8; FEW],
    /// Each level's clipped count, at its first place.
    counts: [u8; FEW],
    excess: u32,
    scale: f32,
}

impl Curve for FewLevels {
    fn new(counts: &mut [u32; 256], levels: impl Iterator<Item = u8>, Clipping { most, scale }: Clipping) -> Self {
        let mut few = FewLevels { levels: [0; FEW], counts: [0; FEW], excess: 0, scale };
        for (i, level) in levels.enumerate() {
            let count = std::mem::take(&mut counts[usize::from(level)]);
            few.levels[i] = level;
            few.counts[i] = count.min(most) as u8;
            few.excess += count.saturating_sub(most);
        }
        few
    }

    #[inline(always)]
    fn at(&self, level: u8) -> f32 {
        let kept: u8 =
            self.levels.iter().zip(self.counts).map(|(&other, count)| u8::from(other <= level) * count).sum();
        let spread = 256u32.checked_div(self.excess).map_or(0, |step| self.excess.min(u32::from(level) / step + 1));
        f32::from(whole_level((u32::from(kept) + spread) as f32 * self.scale))
    }
}

/// Rounds ties to even, without the library call that baseline x86 needs for it.
#[inline(always)]
fn whole_level(level: f32) -> u8 {
    (level + (1 << 23) as f32).to_bits() as u8
}

/// OpenCV's CLAHE, on each of the interleaved channels. Holes are not counted.
pub fn equalize_locally(
    levels: &[u8],
    holes: Option<&[bool]>,
    size: [usize; 2],
    tiles: [usize; 2],
    clip_limit: f64,
    out: &mut [u8],
) {
    let is_even = size[0].is_multiple_of(tiles[0]) && size[1].is_multiple_of(tiles[1]);
    let tile = [0, 1].map(|axis| size[axis] / tiles[axis] + usize::from(!is_even));
    let blend =
        if tile[0] * tile[1] <= FEW && holes.is_none() { blend_tiles::<FewLevels> } else { blend_tiles::<[f32; 256]> };
    blend(levels, holes, size, tiles, tile, clip_limit, out)
}

/// Only the tiles that a pixel reads get a curve, and only two rows of them are held.
fn blend_tiles<C: Curve>(
    levels: &[u8],
    holes: Option<&[bool]>,
    [height, width]: [usize; 2],
    tiles: [usize; 2],
    tile: [usize; 2],
    clip_limit: f64,
    out: &mut [u8],
) {
    let whole = Clipping::new(clip_limit, tile[0] * tile[1]);
    let channels = levels.len() / (height * width);
    let between = |axis: usize, at: usize| {
        let place = at as f32 * (1.0 / tile[axis] as f32) - 0.5;
        (
            [place.max(0.0) as usize, ((place + 1.0) as usize).min(tiles[axis] - 1)],
            place + 1.0 - (place + 1.0) as usize as f32,
        )
    };
    let across: Vec<_> = (0..width).map(|x| between(1, x)).collect();
    let tiles_across = across[width - 1].0[1] + 1;
    let columns: Vec<usize> = (0..tile[1] * tiles_across).map(|x| mirror(x as isize, width) * channels).collect();
    let mut counts = vec![[0; 256]; tiles_across];
    for channel in 0..channels {
        let mut curves_of = |tile_row: usize| -> Vec<C> {
            let starts =
                (tile_row * tile[0]..).take(tile[0]).map(|y| mirror(y as isize, height) * width * channels + channel);
            let rows: Vec<&[u8]> = starts.clone().map(|start| &levels[start..]).collect();
            for row in &rows {
                for (counts, columns) in counts.iter_mut().zip(columns.chunks_exact(tile[1])) {
                    columns.iter().for_each(|&at| counts[usize::from(row[at])] += 1);
                }
            }
            let curve = |(counts, columns): (&mut [u32; 256], &[usize])| {
                let clipping = holes.map_or(whole, |holes| {
                    let places = starts.clone().flat_map(|start| columns.iter().map(move |at| start + at));
                    places.filter(|&place| holes[place]).for_each(|place| counts[usize::from(levels[place])] -= 1);
                    if *counts == [0; 256] {
                        // A flat histogram, whose curve changes nothing.
                        *counts = [1; 256];
                    }
                    Clipping::new(clip_limit, counts.iter().sum::<u32>() as usize)
                });
                C::new(counts, rows.iter().flat_map(|row| columns.iter().map(|&at| row[at])), clipping)
            };
            counts.iter_mut().zip(columns.chunks_exact(tile[1])).map(curve).collect()
        };
        // Rows of tiles take turns in the two places.
        let mut held = [Vec::new(), Vec::new()];
        let mut built = 0;
        for (y, (row, out)) in
            levels.chunks_exact(width * channels).zip(out.chunks_exact_mut(width * channels)).enumerate()
        {
            let (rows, down) = between(0, y);
            while built <= rows[1] {
                held[built % 2] = curves_of(built);
                built += 1;
            }
            let [upper, lower] = rows.map(|row| &held[row % 2][..]);
            for (x, &([left, right], share)) in across.iter().enumerate() {
                let level = row[x * channels + channel];
                let line = |curves: &[C]| curves[left].at(level) * (1.0 - share) + curves[right].at(level) * share;
                out[x * channels + channel] = whole_level(line(upper) * (1.0 - down) + line(lower) * down);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_levels_map_as_a_table_does() {
        for (area, most, distinct) in
            [(1, 1, 1), (4, 1, 1), (6, 2, 2), (15, 1, 4), (16, 1, 1), (16, 3, 5), (16, 99, 16)]
        {
            let levels = (0..area).map(|i: usize| (255 - i % distinct * 17) as u8);
            let clipping = Clipping { most, scale: 255.0 / area as f32 };
            let mut counts = [0; 256];
            levels.clone().for_each(|level| counts[usize::from(level)] += 1);
            let table = <[f32; 256]>::new(&mut counts.clone(), levels.clone(), clipping);
            let few = FewLevels::new(&mut counts, levels, clipping);
            assert_eq!((table, counts), (std::array::from_fn(|level| few.at(level as u8)), [0; 256]));
        }
    }

    #[test]
    fn more_tiles_than_pixels_give_opencvs_levels() {
        let levels = [0, 40, 40, 200, 90, 255, 10, 130, 77, 77, 3, 180];
        let equalized = |tiles| {
            let mut out = [0; 12];
            equalize_locally(&levels, None, [3, 4], tiles, 2.0, &mut out);
            out
        };
        assert_eq!(equalized([256, 256]), [255, 255, 255, 255, 255, 255, 64, 191, 128, 128, 64, 255]);
        assert_eq!(equalized([2, 256]), [128, 128, 192, 255, 255, 255, 64, 192, 128, 128, 32, 223]);
        assert_eq!(equalized([256, 1]), [102, 153, 153, 255, 153, 255, 102, 204, 128, 128, 76, 230]);
    }
}
