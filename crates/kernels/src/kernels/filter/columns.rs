//! A large convolution, column by column. Every column of weights is run down the same aligned rows, so each row is
//! loaded once for several of them, and only the last sum reads across cache lines.

use crate::kernels::simd::{Lanes, Vector};

/// The columns that share each load. With two vectors at a time, their sums fill the registers of AVX2.
const TOGETHER: usize = 3;

pub struct Columns {
    /// The different columns, in groups, each group row by row.
    groups: Vec<Vec<[f32; TOGETHER]>>,
    /// For each column of the stencil, the line that has its sums.
    pub lines: Vec<usize>,
}

impl Columns {
    /// `weights` go row by row. Equal columns, as on both sides of a round kernel, share a line.
    pub fn new(weights: &[f32], [height, width]: [usize; 2]) -> Columns {
        let mut different = Vec::new();
        let column = |x: usize| weights[x..].iter().step_by(width);
        let line_of = |x: usize| {
            different.iter().position(|&other| column(other).eq(column(x))).unwrap_or_else(|| {
                different.push(x);
                different.len() - 1
            })
        };
        let lines = (0..width).map(line_of).collect();
        let group = |xs: &[usize]| {
            (0..height).map(|y| std::array::from_fn(|k| xs.get(k).map_or(0.0, |x| weights[y * width + x]))).collect()
        };
        Columns { groups: different.chunks(TOGETHER).map(group).collect(), lines }
    }

    pub fn line_count(&self) -> usize {
        self.groups.len() * TOGETHER
    }
}

kernel! {
    /// Fills the lines, which lie `stride` apart, with the sums of `rows`. Those have one length, which is even.
    pub fn column_sums(columns: &Columns, rows: &[&[Lanes]], stride: usize, lines: &mut [Lanes]) {
        for i in (0..rows[0].len()).step_by(2) {
            for (group, weights) in columns.groups.iter().enumerate() {
                let mut sums = [[V::splat(0.0); 2]; TOGETHER];
                for (row, weights) in rows.iter().zip(weights) {
                    let pair = &row[i..i + 2];
                    let (left, right) = (V::load(&pair[0]), V::load(&pair[1]));
                    for k in 0..TOGETHER {
                        let weight = V::splat(weights[k]);
                        sums[k] = [left.mul_add(weight, sums[k][0]), right.mul_add(weight, sums[k][1])];
                    }
                }
                for (k, [left, right]) in sums.into_iter().enumerate() {
                    let pair = &mut lines[(group * TOGETHER + k) * stride + i..][..2];
                    pair[0] = left.lanes();
                    pair[1] = right.lanes();
                }
            }
        }
    }
}
