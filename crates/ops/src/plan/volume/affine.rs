//! Affine maps of places in a volume. A whole number is a voxel's centre.

use crate::array::Cuboid;
use crate::kernels::sample::voxel_places::Rows;

pub type Point = [f64; 3];

/// The lowest and the highest place along each axis.
pub type Bounds = [[f64; 2]; 3];

/// The centres of a box's first and last voxels.
pub fn bounds_of(cuboid: Cuboid) -> Bounds {
    cuboid.ranges().map(|range| [range.start as f64, (range.end - 1) as f64])
}

/// For each axis: the factors on the three, and a shift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine(pub [[f64; 4]; 3]);

impl Affine {
    pub const IDENTITY: Affine = Affine([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);

    pub fn shift([z, y, x]: Point) -> Affine {
        Affine([[1.0, 0.0, 0.0, z], [0.0, 1.0, 0.0, y], [0.0, 0.0, 1.0, x]])
    }

    pub fn scaling([z, y, x]: Point) -> Affine {
        Affine([[z, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, x, 0.0]])
    }

    /// A linear map of two of the axes.
    pub fn in_plane([first, second]: [usize; 2], [[a, b], [c, d]]: [[f64; 2]; 2]) -> Affine {
        let mut rows = Affine::IDENTITY.0;
        [rows[first][first], rows[first][second]] = [a, b];
        [rows[second][first], rows[second][second]] = [c, d];
        Affine(rows)
    }

    pub fn then(self, next: Affine) -> Affine {
        Affine(next.0.map(|row| {
            let entry = |column: usize| (0..3).map(|k| row[k] * self.0[k][column]).sum::<f64>();
            [entry(0), entry(1), entry(2), entry(3) + row[3]]
        }))
    }

    /// This linear map, from the middle of a volume of one size to the middle of another.
    pub fn between_centres(self, from: [usize; 3], to: [usize; 3]) -> Affine {
        let middle = |size: [usize; 3]| size.map(|side| (side as f64 - 1.0) / 2.0);
        Affine::shift(middle(from).map(|at| -at)).then(self).then(Affine::shift(middle(to)))
    }

    pub fn point(self, at: Point) -> Point {
        self.0.map(|row| row[0] * at[0] + row[1] * at[1] + row[2] * at[2] + row[3])
    }

    pub fn bounds(self, bounds: Bounds) -> Bounds {
        self.0.map(|row| {
            let ends = |k: usize| bounds[k].map(|end| row[k] * end);
            (0..3).map(ends).fold([row[3]; 2], |[low, high], [a, b]| [low + a.min(b), high + a.max(b)])
        })
    }

    pub fn inverse(self) -> Affine {
        let entry = |row: usize, column: usize| self.0[row % 3][column % 3];
        let minor =
            |r: usize, c: usize| entry(r + 1, c + 1) * entry(r + 2, c + 2) - entry(r + 1, c + 2) * entry(r + 2, c + 1);
        let determinant: f64 = (0..3).map(|column| entry(0, column) * minor(0, column)).sum();
        let linear =
            [0, 1, 2].map(|row| [minor(0, row), minor(1, row), minor(2, row), 0.0].map(|value| value / determinant));
        Affine::shift(self.0.map(|row| -row[3])).then(Affine(linear))
    }

    /// Without the rounding errors that would make a quarter turn blur.
    pub fn tidied(self) -> Affine {
        let tidy = |value: f64| if (value - value.round()).abs() < 1e-9 { value.round() + 0.0 } else { value };
        Affine(self.0.map(|row| row.map(tidy)))
    }

    /// It only shifts, flips and swaps axes, by whole voxels.
    pub fn is_exact(self) -> bool {
        let takes_one_axis = |row: &[f64; 4]| row[..3].iter().map(|factor| factor.abs()).sum::<f64>() == 1.0;
        self.0.iter().all(takes_one_axis) && self.0.as_flattened().iter().all(|value| value.fract() == 0.0)
    }

    pub fn to_f32(self) -> Rows {
        self.0.map(|row| row.map(|value| value as f32))
    }

    /// As users get it: for `(x, y, z, 1)`, with the first voxel spanning 0 to 1, as a pixel does.
    pub fn for_users(self) -> [[f64; 4]; 4] {
        let Affine([z, y, x]) = Affine::shift([-0.5; 3]).then(self).then(Affine::shift([0.5; 3]));
        // Adding 0 turns -0 into 0.
        let [x, y, z] = [x, y, z].map(|[z, y, x, shift]| [x, y, z, shift].map(|value| value + 0.0));
        [x, y, z, [0.0, 0.0, 0.0, 1.0]]
    }
}
