//! Equalising 8-bit levels, over a whole image or tile by tile.

use crate::kernels::sample::points::mirror;

type Table = [u8; 256];

/// Four values at a time go to tables of their own, so that a run of equal levels does not wait on one counter.
#[inline(always)]
fn count(levels: &[u8], channels: usize) -> Vec<[u32; 256]> {
    let period = if channels < 3 { 4 } else { channels };
    let (mut counts, groups) = (vec![[0; 256]; period], levels.chunks_exact(period));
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
    let (step, mut seen) = (below_top / 255, 0);
    std::array::from_fn(|level| {
        let before = seen;
        seen += u64::from(counts[level]);
        (before + step / 2).checked_div(step).map_or(level as u8, |mapped| mapped.min(255) as u8)
    })
}

#[inline(always)]
fn equalize_channels(levels: &[u8], channels: usize, out: &mut [u8]) {
    let tables: Vec<Table> = count(levels, channels).iter().map(equalising).collect();
    for (pixel, out) in levels.chunks_exact(channels).zip(out.chunks_exact_mut(channels)) {
        pixel
            .iter()
            .zip(&tables[..channels])
            .zip(out)
            .for_each(|((&level, table), out)| *out = table[usize::from(level)]);
    }
}

/// Each of the interleaved channels by itself.
pub fn equalize(levels: &[u8], channels: usize, out: &mut [u8]) {
    match channels {
        3 => equalize_channels(levels, 3, out),
        _ => equalize_channels(levels, channels, out),
    }
}

/// OpenCV's table for one tile: counts above the limit are spread over all levels.
fn limited(mut counts: [u32; 256], area: usize, clip_limit: f64) -> [f32; 256] {
    let most = ((clip_limit * area as f64 / 256.0) as u32).max(1);
    let excess: u32 = counts.iter().map(|count| count.saturating_sub(most)).sum();
    counts.iter_mut().for_each(|count| *count = most.min(*count) + excess / 256);
    let rest = excess as usize % 256;
    counts.iter_mut().step_by(256 / rest.max(1)).take(rest).for_each(|count| *count += 1);
    let mut seen = 0;
    counts.map(|count| {
        seen += count;
        f32::from(whole_level(seen as f32 * (255.0 / area as f32)))
    })
}

/// Rounds ties to even, without the library call that baseline x86 needs for it.
#[inline(always)]
fn whole_level(level: f32) -> u8 {
    (level + (1 << 23) as f32).to_bits() as u8
}

/// OpenCV's CLAHE, on each of the interleaved channels.
pub fn equalize_locally(levels: &[u8], size: [usize; 2], tiles: [usize; 2], clip_limit: f64, out: &mut [u8]) {
    let ([height, width], channels) = (size, levels.len() / (size[0] * size[1]));
    let is_even = height % tiles[0] == 0 && width % tiles[1] == 0;
    let tile = [0, 1].map(|axis| size[axis] / tiles[axis] + usize::from(!is_even));
    let between = |axis: usize, at: usize| {
        let place = at as f32 * (1.0 / tile[axis] as f32) - 0.5;
        (
            [place.max(0.0) as usize, ((place + 1.0) as usize).min(tiles[axis] - 1)],
            place + 1.0 - (place + 1.0) as usize as f32,
        )
    };
    let across: Vec<_> = (0..width).map(|x| between(1, x)).collect();
    let columns: Vec<usize> = (0..tile[1] * tiles[1]).map(|x| mirror(x as isize, width) * channels).collect();
    for channel in 0..channels {
        let mut counts = vec![[0; 256]; tiles[0] * tiles[1]];
        for y in 0..tile[0] * tiles[0] {
            let row = &levels[mirror(y as isize, height) * width * channels + channel..];
            for (counts, columns) in counts[y / tile[0] * tiles[1]..].iter_mut().zip(columns.chunks_exact(tile[1])) {
                columns.iter().for_each(|&at| counts[usize::from(row[at])] += 1);
            }
        }
        let tables: Vec<_> = counts.into_iter().map(|counts| limited(counts, tile[0] * tile[1], clip_limit)).collect();
        for (y, (row, out)) in
            levels.chunks_exact(width * channels).zip(out.chunks_exact_mut(width * channels)).enumerate()
        {
            let (rows, down) = between(0, y);
            let [upper, lower] = rows.map(|row| &tables[row * tiles[1]..][..tiles[1]]);
            for (x, &([left, right], share)) in across.iter().enumerate() {
                let level = usize::from(row[x * channels + channel]);
                let line = |tables: &[[f32; 256]]| tables[left][level] * (1.0 - share) + tables[right][level] * share;
                out[x * channels + channel] = whole_level(line(upper) * (1.0 - down) + line(lower) * down);
            }
        }
    }
}
