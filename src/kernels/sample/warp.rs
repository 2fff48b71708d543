//! Rows whose pixels each read the source at their own place.

use super::bilinear::{GROUPS, blend, offsets_of};
use crate::array::view::View;
use crate::kernels::simd::{COUNTING, Isa, LANES, Lanes, Vector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What lies outside the picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Border {
    /// `fill`. Masks and maps have their own.
    #[default]
    Constant,
    /// The nearest pixel of the edge.
    Edge,
    /// The picture, mirrored without repeating the edge.
    Mirror,
}

/// Shifts at evenly spaced nodes, the first at the origin, and bilinear between them.
pub struct Lattice {
    /// `[rows, columns]`, at least 2 each.
    pub nodes: [usize; 2],
    /// In pixels, down and across.
    pub spacing: [f64; 2],
    /// Along x, then along y; each row by row.
    pub shifts: [Vec<f32>; 2],
}

impl Lattice {
    /// The node before a coordinate, and the share of the way to the next.
    #[inline]
    pub fn cell(&self, axis: usize, at: f64) -> (usize, f64) {
        let at = (at / self.spacing[axis]).clamp(0.0, (self.nodes[axis] - 1) as f64);
        let node = (at as usize).min(self.nodes[axis] - 2);
        (node, at - node as f64)
    }
}

/// From a point of the result to one of the source.
pub enum Mapping {
    Projective([[f64; 3]; 3]),
    Radial { k: f64, sides: [f64; 2] },
    Lattice(Lattice),
}

/// Finds where the pixels of a row read, as `x` and `y` in source pixels.
pub struct Places<'a> {
    mapping: &'a Mapping,
    scale: f64,
    first_column: usize,
    pub at: [Vec<Lanes>; 2],
    /// For a lattice: each column's cell, and two rows of nodes spread over the columns, by their numbers.
    cells: Vec<(usize, f32)>,
    spread: [(usize, [Vec<Lanes>; 2]); 2],
}

impl<'a> Places<'a> {
    pub fn new(mapping: &'a Mapping, scale: usize, columns: std::ops::Range<usize>) -> Places<'a> {
        let (at, scale) = ([0; 2].map(|_| vec![[0.0; LANES]; columns.len().div_ceil(LANES)]), scale as f64);
        let cells = match mapping {
            Mapping::Lattice(lattice) => columns
                .clone()
                .map(|x| lattice.cell(1, (x as f64 + 0.5) / scale))
                .map(|(node, share)| (node, share as f32))
                .collect(),
            _ => Vec::new(),
        };
        Places {
            mapping,
            scale,
            first_column: columns.start,
            cells,
            spread: [0; 2].map(|_| (usize::MAX, at.clone())),
            at,
        }
    }

    pub fn find(&mut self, isa: Isa, y: usize) {
        let (mut down, y) = ([0.0; 2], y as f64 + 0.5);
        if let Mapping::Lattice(lattice) = self.mapping {
            let (node, share) = lattice.cell(0, y / self.scale);
            for (row, weight) in [(node, 1.0 - share), (node + 1, share)] {
                let (known, planes) = &mut self.spread[row % 2];
                down[row % 2] = (weight * self.scale) as f32;
                for (plane, shifts) in planes.iter_mut().zip(&lattice.shifts).filter(|_| *known != row) {
                    let nodes = &shifts[row * lattice.nodes[1]..];
                    let between = |&(node, share): &(usize, f32)| nodes[node] + (nodes[node + 1] - nodes[node]) * share;
                    plane.as_flattened_mut().iter_mut().zip(&self.cells).for_each(|(slot, cell)| *slot = between(cell));
                }
                *known = row;
            }
        }
        find(isa, self, y, down);
    }
}

kernel! {
    fn find(places: &mut Places, y: f64, down: [f32; 2]) {
        let ([xs, ys], scale) = (&mut places.at, places.scale);
        let (mut x, step) = (V::load(&COUNTING) + V::splat(places.first_column as f32 + 0.5), V::splat(LANES as f32));
        macro_rules! each {
            ($i:ident => $place:expr) => {
                for ($i, (to_x, to_y)) in xs.iter_mut().zip(ys).enumerate() {
                    let [source_x, source_y]: [V; 2] = $place;
                    (*to_x, *to_y, x) = (source_x.lanes(), source_y.lanes(), x + step);
                }
            };
        }
        match places.mapping {
            Mapping::Projective(rows) => {
                let [[xx, x1], [yx, y1], [wx, w1]] = [0, 1, 2].map(|i| {
                    let ([a, b, c], unit) = (rows[i], if i == 2 { scale } else { 1.0 });
                    [(a / unit) as f32, ((b * y + c * scale) / unit) as f32]
                });
                let (xx, x1, yx, y1) = (V::splat(xx), V::splat(x1), V::splat(yx), V::splat(y1));
                if wx == 0.0 && w1 == 1.0 {
                    each!(_i => [x.mul_add(xx, x1), x.mul_add(yx, y1)]);
                } else {
                    each!(_i => {
                        let gain = V::splat(1.0) / x.mul_add(V::splat(wx), V::splat(w1));
                        [x.mul_add(xx, x1) * gain, x.mul_add(yx, y1) * gain]
                    });
                }
            }
            Mapping::Radial { k, sides } => {
                let ([width, height], k) = (sides.map(|side| side * scale), V::splat(*k as f32));
                let (centre, dy, v) = (
                    V::splat(width as f32 / 2.0),
                    V::splat((y - height / 2.0) as f32),
                    V::splat((y / height - 0.5) as f32),
                );
                each!(_i => {
                    let u = (x - centre) * V::splat(1.0 / width as f32);
                    let square = u.mul_add(u, v * v);
                    let excess = k * square.mul_add(square, square);
                    [(x - centre).mul_add(excess, x), dy.mul_add(excess, V::splat(y as f32))]
                });
            }
            Mapping::Lattice(_) => {
                let ([(_, even), (_, odd)], [of_even, of_odd]) =
                    (&places.spread, [V::splat(down[0]), V::splat(down[1])]);
                each!(i => [
                    V::load(&odd[0][i]).mul_add(of_odd, V::load(&even[0][i]).mul_add(of_even, x)),
                    V::load(&odd[1][i]).mul_add(of_odd, V::load(&even[1][i]).mul_add(of_even, V::splat(y as f32))),
                ]);
            }
        }
    }
}

pub struct WarpInput<'a> {
    /// Interleaved.
    pub view: View<'a>,
    pub size: [usize; 2],
    pub nearest: bool,
    pub border: Border,
    /// One for each channel.
    pub fill: &'a [f32],
}

/// Places farther out than this, and NaN, are moved to it. Float32 counts exactly well beyond it.
pub const FARTHEST: f32 = (1 << 22) as f32;

#[inline(always)]
fn along<V: Vector>(source: &WarpInput, at: V, len: usize) -> (V, [V; 2]) {
    let (zero, one, last) = (V::splat(0.0), V::splat(1.0), V::splat((len - 1) as f32));
    let at = at.max(V::splat(-FARTHEST)).min(V::splat(FARTHEST));
    let mut at = if source.nearest { at.floor() } else { at - V::splat(0.5) };
    if source.border == Border::Mirror {
        let period = (last + last).max(one);
        let folded = at - period * (at * (one / period)).floor();
        at = folded.min(period - folded).max(zero - folded);
    }
    if source.border != Border::Constant {
        at = at.max(zero).min(last);
    }
    // Each of two adjacent pixels weighs by its nearness, so one that is too far, or outside, weighs nothing.
    let first = at.floor().max(zero).min((last - one).max(zero));
    let past = at - first;
    let nearness = [(one - past).min(one + past).max(zero), past.min(one + one - past).max(zero)];
    (first, if len == 1 { [nearness[0], zero] } else { nearness })
}

kernel! {
    /// Reads one row into planes.
    pub fn read_row(source: &WarpInput, at: &[Vec<Lanes>; 2], planes: &mut [Lanes]) {
        let (format, len, one) = (source.view.format, at[0].len(), V::splat(1.0));
        let (mut offsets, mut weights, mut outside) =
            ([[0; LANES]; GROUPS], [[[0.0; LANES]; 4]; GROUPS], [one; GROUPS]);
        let has_fill = source.border == Border::Constant && source.fill.iter().any(|&value| value != 0.0);
        for (chunk, (xs, ys)) in at[0].chunks(GROUPS).zip(at[1].chunks(GROUPS)).enumerate() {
            for (group, (x, y)) in xs.iter().zip(ys).enumerate().take(GROUPS) {
                let ((row, down), (column, across)) =
                    (along(source, V::load(y), source.size[0]), along(source, V::load(x), source.size[1]));
                offsets[group] = offsets_of(format, [row.to_i32(), column.to_i32()]);
                for corner in 0..4 {
                    (down[corner / 2] * across[corner % 2]).store(&mut weights[group][corner]);
                }
                outside[group] = one - (down[0] + down[1]) * (across[0] + across[1]);
            }
            let planes = &mut planes[chunk * GROUPS..];
            blend::<V>(format, |i| (source.view.bytes, offsets.as_flattened()[i]), &weights[..xs.len()], planes, len);
            for (channel, &fill) in source.fill.iter().enumerate().filter(|_| has_fill) {
                for (lanes, outside) in planes[channel * len..][..xs.len()].iter_mut().zip(outside) {
                    outside.mul_add(V::splat(fill), V::load(lanes)).store(lanes);
                }
            }
        }
    }
}
