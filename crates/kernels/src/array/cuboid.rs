//! Boxes of voxels. All triples are `[z, y, x]`.

use super::fault::Fault;
use super::region::Region;
use std::ops::Range;

/// A box inside a volume. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cuboid {
    pub corner: [usize; 3],
    pub size: [usize; 3],
}

impl Cuboid {
    pub fn whole(size: [usize; 3]) -> Cuboid {
        Cuboid { corner: [0; 3], size }
    }

    /// No range may be empty.
    pub fn spanning(ranges: [Range<usize>; 3]) -> Cuboid {
        Cuboid { corner: ranges.each_ref().map(|range| range.start), size: ranges.map(|range| range.len()) }
    }

    pub fn along(self, axis: usize) -> Range<usize> {
        self.corner[axis]..self.corner[axis] + self.size[axis]
    }

    pub fn ranges(self) -> [Range<usize>; 3] {
        [0, 1, 2].map(|axis| self.along(axis))
    }

    /// `part` counts from this box's corner, and the result as this box does.
    pub fn part(self, part: Cuboid) -> Cuboid {
        Cuboid { corner: [0, 1, 2].map(|axis| self.corner[axis] + part.corner[axis]), ..part }
    }

    /// What it covers of each slice.
    pub fn in_plane(self) -> Region {
        Region { corner: [self.corner[1], self.corner[2]], size: [self.size[1], self.size[2]] }
    }

    /// The numbers of its rows in a volume of this height, whose slices lie one below the other.
    pub fn rows(self, height: usize) -> impl Iterator<Item = usize> {
        self.along(0).flat_map(move |z| self.along(1).map(move |y| z * height + y))
    }
}

/// The height and width of a volume's slices, laid one below the other.
pub fn stacked([depth, height, width]: [usize; 3]) -> [usize; 2] {
    [depth * height, width]
}

/// Runs of whole slices, as regions of the stacked ones. They are thick, since a compressed file is read from its start
/// for each.
pub fn slabs([depth, height, width]: [usize; 3], voxel_bytes: usize) -> impl Iterator<Item = Region> {
    const BYTES: usize = 16 << 20;
    let thickness = (BYTES / (height * width * voxel_bytes)).max(1);
    let slab = move |z: usize| Region { corner: [z * height, 0], size: [thickness.min(depth - z) * height, width] };
    (0..depth).step_by(thickness).map(slab)
}

/// Where a file says that its voxels lie.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VoxelGrid {
    /// From one voxel to the next.
    pub spacing: Option<[f64; 3]>,
    /// From a voxel's `(x, y, z, 1)` to its centre in the scanner's space, row by row.
    pub to_world: Option<[[f64; 4]; 3]>,
    /// For a file that is one slice, in the scanner's space: the steps to the next column and row, and its first pixel.
    pub slice: Option<[[f64; 3]; 3]>,
    /// It is made of a file for each slice.
    pub is_folder: bool,
}

/// Two grids are one if no corner of one lies farther from the other's than this share of a voxel.
const GRID_SLACK: f64 = 0.1;

impl VoxelGrid {
    /// For two named volumes of one size. One that does not say where it lies fits any other.
    pub fn check_same([(name, first), (other, second)]: [(&str, VoxelGrid); 2], size: [usize; 3]) -> Result<(), Fault> {
        let Some((first, second)) = first.to_world.zip(second.to_world) else { return Ok(()) };
        let [depth, height, width] = size;
        let length = |vector: [f64; 3]| vector.iter().map(|along| along * along).sum::<f64>().sqrt();
        let shortest = (0..3).map(|axis| length(first.map(|row| row[axis]))).fold(f64::INFINITY, f64::min);
        let apart = |corner: usize| {
            let at = [(corner & 1) * width, (corner >> 1 & 1) * height, (corner >> 2) * depth, 1].map(|at| at as f64);
            length([0, 1, 2].map(|row| (0..4).map(|k| (first[row][k] - second[row][k]) * at[k]).sum()))
        };
        let farthest = (0..8).map(apart).fold(0.0, f64::max);
        if farthest > GRID_SLACK * shortest {
            return Err(Fault::mismatch(format!(
                "`{name}` and `{other}` lie on different grids: their headers put a corner {farthest:.2} mm apart; \
                 resample one onto the other, or correct the header that is wrong"
            )));
        }
        Ok(())
    }
}
