//! Where the pixels of a warp read their source.

use crate::kernels::simd::{COUNTING, Isa, LANES, Lanes, Vector};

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
    /// From one column to the next: 1 or -1.
    direction: f32,
    at: [Vec<Lanes>; 2],
    /// The `(x, y)` at which the source begins.
    origin: [f32; 2],
    /// For a lattice: each column's cell, and two rows of nodes spread over the columns, by their numbers.
    cells: Vec<(usize, f32)>,
    spread: [(usize, [Vec<Lanes>; 2]); 2],
}

impl<'a> Places<'a> {
    pub fn new(mapping: &'a Mapping, scale: usize, origin: [f32; 2], columns: std::ops::Range<usize>) -> Places<'a> {
        let at = [0; 2].map(|_| vec![[0.0; LANES]; columns.len().div_ceil(LANES)]);
        let scale = scale as f64;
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
            direction: 1.0,
            origin,
            cells,
            spread: [0; 2].map(|_| (usize::MAX, at.clone())),
            at,
        }
    }

    /// The same `width` columns, from right to left.
    pub fn mirrored(mut self, width: usize) -> Self {
        self.cells.reverse();
        Places { first_column: self.first_column + width - 1, direction: -1.0, ..self }
    }

    pub fn find(&mut self, isa: Isa, y: usize) -> &[Vec<Lanes>; 2] {
        let mut down = [0.0; 2];
        let y = y as f64 + 0.5;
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
        if self.origin != [0.0; 2] {
            for (row, origin) in self.at.iter_mut().zip(self.origin) {
                row.as_flattened_mut().iter_mut().for_each(|at| *at -= origin);
            }
        }
        &self.at
    }
}

kernel! {
    fn find(places: &mut Places, y: f64, down: [f32; 2]) {
        let [xs, ys] = &mut places.at;
        let scale = places.scale;
        let mut x = V::load(&COUNTING) * V::splat(places.direction) + V::splat(places.first_column as f32 + 0.5);
        let step = V::splat(LANES as f32 * places.direction);
        macro_rules! each {
            ($i:ident => $place:expr) => {
                for ($i, (to_x, to_y)) in xs.iter_mut().zip(ys).enumerate() {
                    let [source_x, source_y]: [V; 2] = $place;
                    *to_x = source_x.lanes();
                    *to_y = source_y.lanes();
                    x = x + step;
                }
            };
        }
        match places.mapping {
            Mapping::Projective(rows) => {
                let [[xx, x1], [yx, y1], [wx, w1]] = [0, 1, 2].map(|i| {
                    let [a, b, c] = rows[i];
                    let unit = if i == 2 { scale } else { 1.0 };
                    [(a / unit) as f32, ((b * y + c * scale) / unit) as f32]
                });
                let xx = V::splat(xx);
                let x1 = V::splat(x1);
                let yx = V::splat(yx);
                let y1 = V::splat(y1);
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
                let [width, height] = sides.map(|side| side * scale);
                let k = V::splat(*k as f32);
                let centre = V::splat(width as f32 / 2.0);
                let dy = V::splat((y - height / 2.0) as f32);
                let v = V::splat((y / height - 0.5) as f32);
                each!(_i => {
                    let u = (x - centre) * V::splat(1.0 / width as f32);
                    let square = u.mul_add(u, v * v);
                    let excess = k * square.mul_add(square, square);
                    [(x - centre).mul_add(excess, x), dy.mul_add(excess, V::splat(y as f32))]
                });
            }
            Mapping::Lattice(_) => {
                let [(_, even), (_, odd)] = &places.spread;
                let [of_even, of_odd] = [V::splat(down[0]), V::splat(down[1])];
                each!(i => [
                    V::load(&odd[0][i]).mul_add(of_odd, V::load(&even[0][i]).mul_add(of_even, x)),
                    V::load(&odd[1][i]).mul_add(of_odd, V::load(&even[1][i]).mul_add(of_even, V::splat(y as f32))),
                ]);
            }
        }
    }
}
